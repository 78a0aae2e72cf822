"""Fits each preset's constants on training rows: `python -m benchmarks.fit_constants`.

The package gets constants fitted on every set. The accuracy benchmark scores each set with
constants fitted without it, which are written to `benchmarks/held_out/`.
"""

import json
import sys
from collections import defaultdict
from dataclasses import asdict, replace

import numpy as np

from benchmarks import data
from benchmarks.episodes import PICTURE_SETS, TEXT_SETS, draw_episode, load_pool
from benchmarks.memory import remember_outputs
from handful.core import blend, second_opinion
from handful.core.calibration import fit_label_cut, lead_of
from handful.core.constants import SHOTS, Constants
from handful.core.rejection import DEFAULT_RATE, clues_to_cut, fit_scale
from handful.core.weights import answers, pooled_weights, yes_or_no
from handful.models import constants as shipped
from handful.models.catalogue import PRESETS
from handful.models.encoders import PretrainedEncoder

SHIPPED = shipped.FILE
# Sets with a common source stay together.
FOLDS = {
    "a": ["banking77", "nlupp_banking", "sst2", "sst5", "ag_news", "plantvillage", "orl_faces"],
    "b": ["clinc150", "customer_reviews", "emotion", "go_emotions", "grocery"],
    "c": ["trec", "sib200_en", "neu_steel_defects", "cub_birds"],
}
SETTINGS = {
    "text": Constants(3.0, 0.2, 0.12, 3.0, 0.4, 0.5, {}),
    "picture": Constants(1.5, 0.1, 0.04, 0.0, 2.0, 0.5, {}),
}
# What the worst set may lose at one shot. Picture sets are fewer, so a new one strays further.
ONE_SHOT_RATES = {"text": 2 * DEFAULT_RATE, "picture": 1.5 * DEFAULT_RATE}
# A lone class is a subject. A mood or a catch-all news desk can be told only from other classes.
NOT_TOPICS = {"sst2", "sst5", "customer_reviews", "emotion", "trec", "huffpost"}
DRAWS = {"plain": 12, "one class": 6, "unseen": 6, "multi-label": 4}
DRAWS |= {"plain, unnamed": 4, "one class, unnamed": 3}
WIDTHS = {
    "blend": 2, "multi-label blend": 6, "unseen": 3, "pair alone": 1, "pair": 2,
    "multi-label pair": 3, "confidence": 2, "pair confidence": 2, "label cut": 1, "cut": 5,
    "cut for one class": 3, "spread": 1, "cut for names": 2,
}  # fmt: skip


def held_out_file(name):
    """Return the constants that were fitted without this set or its source."""
    source = "sib200_en" if name.startswith("sib200") else name
    fold = next((fold for fold, sets in FOLDS.items() if source in sets), None)
    return data.HERE / "held_out" / f"{fold}.json" if fold else SHIPPED


def as_problem(episode, features):
    if episode.lesson.multi_label:
        return yes_or_no(features), answers(episode.truth)
    return features, episode.truth.astype(float)


def fit_blends(episodes, constants, put):
    for style, table, guess in (
        ("plain", "blend", [10, 10]),
        ("multi-label", "multi-label blend", [5, 5, 1, 1, -1, 0]),
    ):
        problems = []
        for episode in episodes[style]:
            features = blend.features_of(episode.evidence, episode.lesson.multi_label)
            features[..., 1:4:2] *= blend.name_trust(episode.lesson, episode.probes, constants)
            problems.append(as_problem(episode, features))
        put(table, pooled_weights(problems, guess))


def blended(episode, constants):
    """Return the episode's blend, and its logits for the probes and for the queries."""
    lesson = episode.lesson
    fitted = blend.fit_blend(lesson, episode.probes, episode.witness.shots, constants)
    sides = (episode.probes.evidence, episode.evidence)
    return fitted, *(fitted.logits(lesson, side) for side in sides)


def fit_unseen(episodes, constants, put):
    problems = []
    for episode in episodes["unseen"]:
        fitted, _, logits = blended(episode, constants)
        stand_ins = blend.unseen_features(episode.lesson, episode.evidence, fitted.name_trust)
        logits = logits - stand_ins @ fitted.unseen_weights
        problems.append(as_problem(episode, np.dstack([logits, stand_ins * fitted.weights[0]])))
    weights = pooled_weights(problems, [1, 0, 0, 0])
    put("unseen", weights[1:] / weights[0])


def fit_pairs(episodes, constants, put, shots):
    if not shots:
        alone = [e for e in episodes["plain"] if e.query_odds is not None]
        put(
            "pair alone",
            pooled_weights([as_problem(e, e.query_odds[..., None]) for e in alone], [0.5]),
        )
    for style, table in (("plain", "pair"), ("multi-label", "multi-label pair")):
        problems = []
        for episode in (e for e in episodes[style] if e.query_odds is not None):
            lesson, rows, logits = (
                episode.lesson,
                episode.probes.rows,
                blended(episode, constants)[2],
            )
            offsets, _, trust = second_opinion.habits(
                lesson, episode.example_odds[rows], lesson.members[rows], constants
            )
            gates = second_opinion.gates_for(lesson, logits)
            odds = episode.query_odds - offsets
            features = second_opinion.features_of(logits, odds, gates, lesson.multi_label)
            features[..., 1:] *= trust
            problems.append(as_problem(episode, features))
        put(table, pooled_weights(problems, [1, 0.5, 0][: WIDTHS[table]]))


def fit_confidence(episodes, constants, put):
    problems = defaultdict(list)
    for episode in episodes["plain"]:
        lesson, probes = episode.lesson, episode.probes
        _, held_out, logits = blended(episode, constants)
        candidates = {"confidence": logits}
        if episode.query_odds is not None:
            pair, _ = second_opinion.fit_second_opinion(
                lesson,
                held_out,
                episode.example_odds[probes.rows],
                lesson.members[probes.rows],
                probes.testable,
                episode.witness.shots,
                constants,
            )
            if pair:
                gates = second_opinion.gates_for(lesson, logits)
                candidates = {
                    "pair confidence": pair.logits(logits, episode.query_odds, gates, False)
                }
        for table, final in candidates.items():
            right = episode.truth[np.arange(len(final)), final.argmax(axis=1)]
            problems[table].append((yes_or_no(lead_of(final)), answers(right)))
    for table in ("confidence", "pair confidence"):
        put(table, pooled_weights(problems[table], [1, 0]))
    several = [
        (blended(episode, constants)[2], episode.truth) for episode in episodes["multi-label"]
    ]
    put("label cut", [np.mean([fit_label_cut(*each, 0.3) for each in several] or [0.3])])


def fit_cuts(episodes, constants, put, shots, kind):
    for style, table in (("plain", "cut"), ("one class", "cut for one class")):
        clues, scores = [], []
        with_names, without = (
            [e for e in episodes[each] if style == "plain" or e.source not in NOT_TOPICS]
            for each in (style, f"{style}, unnamed")
        )
        drawn = with_names + without
        for episode in drawn:
            lesson, (fitted, _, logits) = episode.lesson, blended(episode, constants)
            scale = fit_scale(lesson, episode.probes, fitted.name_trust, constants)
            clues.append(clues_to_cut(lesson, episode.probes, scale))
            scores.append(scale.scores(lesson, episode.evidence, logits.argmax(axis=1)))
        cuts = np.array([np.quantile(each, DEFAULT_RATE) for each in scores])
        weights = np.linalg.lstsq(np.array(clues), cuts)[0]
        if shots == 1:  # The guess stands alone here, so lower it by what its own error loses.
            gaps = [each - clue @ weights for each, clue in zip(scores, clues, strict=True)]
            count, rate = len(with_names), ONE_SHOT_RATES[kind]
            named = _safe_cut(drawn[:count], gaps[:count], rate)
            unnamed = _safe_cut(drawn[count:], gaps[count:], rate)
            weights[:2] += unnamed, (named - unnamed) / constants.name_familiarity
        put(table, weights)
        if style == "plain":
            put("spread", [np.mean([each.mean() for each in scores] - cuts) / 1.645])


def fit_cut_for_names(episodes, constants, put):
    plain = episodes["plain"]
    best = [episode.evidence.names.argmax(axis=1)[:, None] for episode in plain]
    cosines = [
        np.take_along_axis(e.evidence.name_cosines, b, 1) for e, b in zip(plain, best, strict=True)
    ]
    if plain:
        spread = np.mean([each.std() for each in cosines])
        put("cut for names", [_safe_cut(plain, cosines, DEFAULT_RATE / 2), spread])


def _safe_cut(episodes, scores, rate):
    """Return the highest cut at which no set loses more than `rate`."""
    by_set = defaultdict(list)
    for episode, each in zip(episodes, scores, strict=True):
        by_set[episode.source].append(each)
    return min(np.quantile(np.concatenate(each), rate) for each in by_set.values())


def fit(kind, episodes_by_shots, without):
    constants = replace(SETTINGS[kind], tables=blank_tables())
    for row, shots in enumerate(SHOTS):
        episodes = {
            style: [episode for episode in drawn if episode.source not in without]
            for style, drawn in episodes_by_shots[shots].items()
        }

        def put(table, values, row=row):
            # Later rows start as this one: near-copies can leave an episode between two rows.
            constants.tables[table][row:] = [np.round(np.float64(values), 4).tolist()] * (
                len(SHOTS) - row
            )

        fit_blends(episodes, constants, put)
        fit_pairs(episodes, constants, put, shots)
        fit_confidence(episodes, constants, put)
        if shots:
            fit_unseen(episodes, constants, put)
            fit_cuts(episodes, constants, put, shots, kind)
        else:
            fit_cut_for_names(episodes, constants, put)
    return constants


def blank_tables():
    return {table: [[0.0] * width] * len(SHOTS) for table, width in WIDTHS.items()}


def draw_all(pools, settings):
    blank = replace(settings, tables=blank_tables())
    drawn = {shots: {style: [] for style in DRAWS} for shots in SHOTS}
    for pool in pools:
        for shots, by_style in drawn.items():
            styles = {"multi-label": 12} if pool.multi_label else DRAWS
            for style, draws in styles.items():
                if shots or style in ("plain", "multi-label"):
                    shape, _, unnamed = style.partition(", ")
                    episodes = (
                        draw_episode(pool, shots, seed, blank, shape, named=not unnamed)
                        for seed in range(draws)
                    )
                    by_style[style] += filter(None, episodes)
    return drawn


def main(only):
    remember_outputs()
    encoders = {
        shipped.name_of(shares): (shares, "picture" if "picture" in reader else "text")
        for preset in PRESETS.values()
        for reader, shares in preset.items()
    }
    for name, (shares, kind) in encoders.items():
        if only and name not in only:
            continue
        encoder = PretrainedEncoder(shares, kind, "auto", {})
        pools = [
            load_pool(each, encoder) for each in (TEXT_SETS if kind == "text" else PICTURE_SETS)
        ]
        episodes = draw_all(pools, SETTINGS[kind])
        targets = {held_out_file(sets[0]): sets for sets in FOLDS.values()} | {SHIPPED: []}
        for file, without in targets.items():
            stored = json.loads(file.read_bytes()) if file.exists() else {}
            stored[name] = asdict(fit(kind, episodes, without))
            file.parent.mkdir(exist_ok=True)
            file.write_text(_as_json(stored))
            print(f"{name}: wrote {file.name}", flush=True)


def _as_json(stored):
    """Indent, but keep each table on one line."""
    text = json.dumps(stored, indent=1, sort_keys=True)
    return (
        text.replace("\n     ", "")
        .replace("\n    ]", "]")
        .replace("\n    ", "")
        .replace("\n   ]", "]")
        + "\n"
    )


if __name__ == "__main__":
    main(sys.argv[1:])
