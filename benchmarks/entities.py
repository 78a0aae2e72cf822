"""The tagger's F1 on sets that it never met, its calibration, and its speed beside a peer."""

import json
import resource
import sys
import time
from unittest.mock import patch

import numpy as np

import handful
from benchmarks import data, processes, tables, tuned_peers
from benchmarks.scoring import DRAWS, with_error
from benchmarks.speed import has_bf16
from benchmarks.tagger.material import PUBLIC, entities, types
from handful.evaluation.metrics import calibration_error
from handful.models.word_reader import WordReader

SETS = ("crossner_politics", "crossner_science", "crossner_music", "mit_restaurant")
TIMED_SENTENCES = 400


def type_names(name):
    return sorted({label for example in entities(name, "train") for label in example.labels})


def drawn(name, shots, seed):
    rows = [(example, "|".join(example.labels)) for example in entities(name, "train")]
    return [example for example, _ in data.draw(rows, shots, seed)]


def scored(model, name):
    """Return micro-F1 on exact spans, and the calibration error of the entities given."""
    test = entities(name, "test")
    results = model.predict([example.content for example in test])
    found = [
        (e.confidence, (e.start, e.end, e.label) in example.marks)
        for result, example in zip(results, test, strict=True)
        for e in result.entities
    ]
    confidence, right = np.reshape(found, (-1, 2)).T
    f1 = 2 * right.sum() / (len(right) + sum(len(example.marks) for example in test))
    return 100 * f1, calibration_error(confidence, right) if found else np.nan


def _remembering(read):
    known = {}

    def recall(reader, sentences, device):
        keys = list(map(tuple, sentences))
        if new := list(set(keys) - known.keys()):
            parts = np.split(read(reader, new, device), np.cumsum(list(map(len, new)))[:-1])
            known.update(zip(new, parts, strict=True))
        return np.concatenate([known[key] for key in keys])

    return recall


def entity_f1(preset="default", shot_counts=(0, 1, 5, 20)):
    tables.start(
        f"Tagging with `{preset}`: micro-F1 on exact spans",
        "Shots",
        *SETS,
        "Mean",
        "Calibration error",
    )
    with patch.object(WordReader, "word_vectors", _remembering(WordReader.word_vectors)):
        for shots in shot_counts:
            found = [
                [
                    scored(
                        handful.Tagger(
                            drawn(name, shots, seed) or None, type_names(name), preset=preset
                        ),
                        name,
                    )
                    for seed in (DRAWS if shots else [0])
                ]
                for name in SETS
            ]
            f1, errors = np.moveaxis(found, -1, 0)
            cells = (with_error(each) if shots else each[0] for each in f1)
            tables.row(shots, *cells, f1.mean(), f"{errors.mean():.2f}")


def fast_entity_f1():
    entity_f1("fast", (0, 5))


def four_types():
    """bert-base-NER knows four types. Both sides are scored on finding entities of any type."""
    tables.start(
        "F1 on exact spans whatever their type, from names, 150 sentences", "Contender", *SETS
    )
    peer, rows = (
        tuned_peers.entity_pipeline("f32", 16),
        {"bert-base-NER": [], "handful, `fast`": []},
    )
    for name in SETS:
        texts = [example.content for example in entities(name, "test")[:150]]
        truth = {(n, *m[:2]) for n, e in enumerate(entities(name, "test")[:150]) for m in e.marks}
        own = handful.Tagger(labels=type_names(name), preset="fast").predict(texts)
        for cells, found in zip(
            rows.values(), (peer(texts), [r.to_dict()["entities"] for r in own]), strict=True
        ):
            spans = {(n, e["start"], e["end"]) for n, each in enumerate(found) for e in each}
            cells.append(200 * len(spans & truth) / (len(spans) + len(truth)))
    for title, cells in rows.items():
        tables.row(title, *cells)


def tars_tagger():
    tables.start("Tagging with TARS", "Shots", *SETS, "Mean", "Calibration error")
    sets = [entities(name, "train") for name in PUBLIC]
    encoder = handful.train("tars-tagger", sets, data.CACHE / "runs" / "tars-tagger", force=True)
    models = ((handful.Tagger(labels=type_names(name), encoder=encoder), name) for name in SETS)
    f1, errors = np.transpose([scored(*each) for each in models])
    tables.row("0, `tars-tagger`", *f1, f1.mean(), f"{errors.mean():.2f}")


def tagging():
    header = ("Contender", "Learning (s)", "Sentences a second", "Peak (GB)")
    tables.start(f"Tagging {TIMED_SENTENCES} sentences of crossner_politics", *header)
    for preset in ("default", "fast"):  # Keeps compiling out of the timings.
        handful.Tagger(labels=["place"], preset=preset)
    for title, *job in (
        ("handful, 10 types", "by_names", 10),
        ("handful, 100 types", "by_names", 100),
        ("handful, from 100 sentences", "by_examples", 100),
        ("handful, `fast`, 10 types", "fast_by_names", 10),
        ("transformers' bert-base-NER pipeline, in sorted batches of 16", "pipeline", "f32"),
        *[("The same, in bf16", "pipeline", "bf16")] * has_bf16(),
    ):
        tables.row(title, *_in_a_fresh_process(*job))


def long_document():
    tables.start("Tagging one document of 1 MB", "Learning (s)", "Sentences a second", "Peak (GB)")
    tables.row(*_in_a_fresh_process("by_names", 10, 10**6))


def _in_a_fresh_process(*job):
    done = processes.run(sys.executable, "-m", "benchmarks.entities", json.dumps(job))
    return json.loads(done.output.splitlines()[-1])


def by_names(count, preset="default"):
    names = type_names(SETS[0]) + sorted({name for t in types().values() for name in t.wordings})
    return lambda: handful.Tagger(labels=list(dict.fromkeys(names))[:count], preset=preset).predict


def fast_by_names(count):
    return by_names(count, "fast")


def by_examples(count):
    examples = entities(SETS[0], "train")[:count]
    return lambda: handful.Tagger(examples).predict


def pipeline(precision):
    from transformers import pipeline  # noqa: F401  Imports are not timed.

    return lambda: tuned_peers.entity_pipeline(precision, 16)


def _trial(contender, setting, characters=0):
    learn = globals()[contender](setting)
    texts = [example.content for example in entities(SETS[0], "dev")[:TIMED_SENTENCES]]
    if characters:
        texts = [example.content for example in entities("few_nerd", "train")]
        texts = texts[: np.searchsorted(np.cumsum([len(text) + 1 for text in texts]), characters)]
    start = time.perf_counter()
    tag = learn()
    tag(["One sentence, for what is loaded on first use."])
    learned = time.perf_counter()
    tag([" ".join(texts)] if characters else texts)
    rate = len(texts) / (time.perf_counter() - learned)
    return learned - start, rate, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


TIMED, SECTIONS = [tagging, long_document], [entity_f1, fast_entity_f1, four_types, tars_tagger]

if __name__ == "__main__":
    print(json.dumps(_trial(*json.loads(sys.argv[1]))))
