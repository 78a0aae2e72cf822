"""The short form of the reproduction table: each method learns, and its result serves."""

import csv
import json
import runpy
from dataclasses import replace
from itertools import compress
from unittest.mock import patch

import numpy as np
import pandas
import pytest
from torch import nn

from handful import (
    Classifier,
    DataError,
    ModelError,
    Tagger,
    TrainedEncoder,
    Verifier,
    check,
    evaluate,
    load,
    train,
)
from handful.core.roc import roc_of
from handful.inputs.examples import fingerprint_of
from handful.training import tars, tars_tagger

from made_up import PET_QUERIES, PETS, ROOT, glyphs, same_answers, swatch, write_classes

OLD, NEW = glyphs(range(40)), glyphs(range(100, 120))
QUICK = {"backbone": "small", "size": 16, "steps": 40}


def history(folder):
    return list(map(json.loads, (folder / "history.jsonl").read_text().splitlines()))


def accuracy(encoder):
    return evaluate(NEW, encoder=encoder, ways=10, episodes=30)[0].accuracy


@pytest.mark.parametrize(
    ("method", "rule"),
    [
        ("prototypical", "ridge"),
        ("triplet", "ridge"),
        ("siamese", "learned"),
        ("matching", "learned"),
        ("maml", "learned"),
    ],
)
def test_a_default_recipe_learns_and_then_classifies_new_classes(method, rule, tmp_path):
    encoder = train(method, OLD, tmp_path / "run", **QUICK)
    untrained = train(method, OLD, tmp_path / "none", **QUICK | {"steps": 1})
    (score,) = evaluate(NEW, encoder=tmp_path / "run", ways=10, episodes=30)
    assert score.rule == rule
    assert score.accuracy > max(0.9, accuracy(untrained) + 0.03, accuracy("pixels"))

    taught = list(NEW)[:8]
    model = Classifier({name: NEW[name][:1] for name in taught}, encoder=encoder)
    asked = [(picture, name) for name in taught for picture in NEW[name][1:]]
    results = model.predict([picture for picture, _ in asked])
    right = np.mean([r.best == name for r, (_, name) in zip(results, asked, strict=True)])
    assert np.mean([r.confidence for r in results]) == pytest.approx(right, abs=0.1)
    strangers = model.predict([picture for name in list(NEW)[8:] for picture in NEW[name]])
    assert np.mean([r.unknown for r in results]) < 0.3 < np.mean([r.unknown for r in strangers])
    same_answers([model.predict(picture) for picture, _ in asked[::20]], results[::20], 1e-3)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("siamese", {"recipe": "dense", "steps": 400, "hold_out": "items"}),
        ("siamese", {"recipe": "contrastive", "steps": 100}),
        ("siamese", {"recipe": "convolutional", "steps": 60, "backbone": "conv4"}),
        ("triplet", {"recipe": "paper", "steps": 30, "mining": "hardest", "ways": 10}),
        ("matching", {"recipe": "paper", "steps": 30, "ways": 10}),
        ("prototypical", {"recipe": "paper", "steps": 30, "ways": 10}),
        ("maml", {"recipe": "paper", "steps": 40}),
        ("maml", {"recipe": "paper", "steps": 40, "first_order": True, "backbone": "widening"}),
    ],
)
def test_a_papers_recipe_learns(method, settings, tmp_path):
    encoder = train(method, OLD, tmp_path, size=16, **settings)
    first, *_, last = history(tmp_path)
    assert last["loss"] < 0.97 * first["loss"]
    model = Classifier({name: NEW[name][:3] for name in list(NEW)[:3]}, encoder=encoder)
    asked = [NEW[name][-1] for name in model.labels]
    same_answers([model.predict(picture) for picture in asked], model.predict(asked), 1e-3)


def test_kochs_network_takes_his_pictures_and_refuses_small_ones(tmp_path):
    card = train("siamese", glyphs(range(3), 4), tmp_path / "a", recipe="paper", steps=1).card
    assert (card.network["shape"], card.head["settings"]["width"]) == ([1, 105, 105], 4096)
    with pytest.raises(DataError, match=r"'koch' cannot take pictures of shape \(1, 28, 28\)"):
        train("siamese", OLD, tmp_path / "b", recipe="paper", size=28)


def test_a_siamese_unit_verifies_with_a_threshold_from_unseen_identities(tmp_path):
    encoder = train("siamese", OLD, tmp_path, **QUICK)
    model = Verifier(OLD, encoder=encoder, false_accept_rate=0.05)
    examiner = model.fitted.home().examiner
    assert examiner.identities == len(encoder.card.validation_classes) == 10
    roc = model.roc(NEW)
    assert roc.auroc > 0.97
    assert roc.errors_at(model.threshold)[0] < 0.15  # Ten identities set it only roughly.

    pair = NEW["g100"][0], NEW["g101"][0]
    by_unit = encoder.head.similarities(*encoder.head.encode(pair)[:, None]).item()
    assert model.compare(*pair).similarity == pytest.approx(by_unit, abs=1e-4)
    assert model.compare(pair[0], pair[0]).similarity == 1
    with pytest.raises(DataError, match="trained on these examples"):
        Verifier({name: OLD[name] for name in encoder.card.classes}, encoder=encoder)


def test_what_was_trained_on_is_never_a_test(tmp_path):
    few = glyphs(range(6), 30)
    encoder = train("prototypical", few, tmp_path, **QUICK | {"steps": 5})
    model = Classifier(few, encoder=encoder)
    tested = [model.examples[row] for row in model.fitted.home("picture").judge.held_out.rows]
    assert tested
    assert not encoder.has_seen([example.fingerprint for example in tested]).any()

    renamed = {f"other {name}": pictures for name, pictures in few.items()}
    with pytest.raises(DataError, match=r"saw 'other g0', .* leaves 0 classes"):
        evaluate(renamed, encoder=["pixels", encoder])
    alone, mixed = (evaluate(each, encoder=encoder, episodes=20) for each in (NEW, NEW | few))
    assert alone == mixed


def test_a_text_encoder_is_adapted_and_predicts_as_it_trained(tiny_text, tmp_path):
    encoder = train("prototypical", PETS, tmp_path / "run", backbone=tiny_text, steps=60)
    first, *_, last = history(tmp_path / "run")
    assert last["loss"] < 0.9 * first["loss"]

    def spread(model):
        lesson = model.fitted.home("text").lesson
        same = lesson.members @ lesson.members.T
        cosines = lesson.vectors @ lesson.vectors.T
        return cosines[same].mean() - cosines[~same].mean()

    adapted = Classifier(PETS, encoder=encoder)
    assert spread(adapted) > spread(Classifier(PETS, encoder=tiny_text))
    assert [result.best for result in adapted.predict(PET_QUERIES)] == list(PETS)
    assert tiny_text not in (tmp_path / "run" / "encoder" / "handful.json").read_text()


def test_a_picture_encoder_is_adapted_with_a_head(tiny_picture, tmp_path):
    colours = {name: [swatch(name, seed) for seed in range(5)] for name in ("red", "green", "blue")}
    encoder = train("siamese", colours, tmp_path / "run", backbone=tiny_picture, steps=10)
    model = Classifier(colours, encoder=encoder)
    assert model.fitted.home("picture").lesson.rule == "learned"
    assert model.predict(swatch("green", 9)).best == "green"
    with pytest.raises(DataError, match="trained on pictures, and these are texts"):
        Classifier(PETS, encoder=encoder)


def test_texts_are_learned_from_scratch_and_then_further(tmp_path):
    first = train("triplet", PETS, tmp_path / "first", backbone="linear", steps=20)
    assert [r.best for r in Classifier(PETS, encoder=first).predict(PET_QUERIES)] == list(PETS)
    birds = {"owl": ["owl hoots", "an owl at night"], "hen": ["hen clucks", "a hen lays"]}
    second = train("triplet", birds, tmp_path / "second", backbone=tmp_path / "first", steps=5)
    assert second.card.classes == ["cat", "dog", "fish", "hen", "owl"]


def test_metafgnet_ranks_like_pictures_first_and_says_what_it_kept(tmp_path):
    colours = {f"={name}": [swatch(name, seed) for seed in range(20)] for name in ("red", "blue")}
    target, others = glyphs(range(100, 104), 5), glyphs(range(8)) | colours
    encoder = train("metafgnet", target, tmp_path, auxiliary=others, **QUICK | {"steps": 30})
    with (tmp_path / "auxiliary.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    like, unlike = (
        np.array([float(row["score"]) for row in rows if row["label"].startswith(start)])
        for start in ("g", "'=")
    )
    assert (len(like), len(unlike)) == (96, 40)
    assert roc_of(like, unlike).auroc > 0.8
    assert [row["kept"] for row in rows] == ["True"] * 109 + ["False"] * 27
    model = Classifier(target, encoder=encoder)
    assert [model.predict(NEW[name][-1]).best for name in target] == list(target)


def test_tars_reads_labels_and_can_be_trained_further(tiny_text, tmp_path, monkeypatch):
    # An untrained network needs a far higher rate than a pretrained one.
    monkeypatch.setitem(tars.RECIPES, "default", replace(tars.RECIPES["default"], rate=3e-3))
    sounds = {"purrs": PETS["cat"], "barks": PETS["dog"]}
    first = train("tars", [PETS, sounds], tmp_path / "first", backbone=tiny_text, steps=300)
    model = Classifier(labels=list(PETS), encoder=first)
    assert model.fitted.home("text").lesson.rule == "pair"
    texts = [(text, name) for name in PETS for text in PETS[name]]
    taught = list(compress(texts, first.has_seen([fingerprint_of(text) for text, _ in texts])))
    assert [(text, model.predict(text).best) for text, _ in taught] == taught
    model.save(tmp_path / "tars.handful")
    same_answers(load(tmp_path / "tars.handful").predict(PET_QUERIES), model.predict(PET_QUERIES))

    one_each = {"naps": ["the cat naps"], "dives": ["the fish dives"]}
    second = train("tars", one_each, tmp_path / "second", backbone=first)
    assert second.card.classes == ["barks", "cat", "dives", "dog", "fish", "naps", "purrs"]


def test_the_relation_network_plugs_in_from_outside(tmp_path, capsys):
    example = runpy.run_path(str(ROOT / "examples" / "relation_network.py"))
    old, new = write_classes(tmp_path / "old", OLD), write_classes(tmp_path / "new", NEW)
    example["main"]([str(old), str(new), "-o", str(tmp_path / "run"), "--steps", "100"])
    assert "learned" in capsys.readouterr().out

    with pytest.raises(ModelError, match=r"a module of your own \(RelationNetwork\)"):
        Classifier(NEW, encoder=tmp_path / "run")
    modules = {"method": example["RelationNetwork"](), "backbone": example["feature_maps"](1)}
    assert accuracy(TrainedEncoder(tmp_path / "run", **modules)) > 0.7


def test_maml_adapts_any_module_and_no_query_sways_another(tmp_path):
    own = nn.Sequential(nn.Conv2d(1, 8, 5, 3), nn.BatchNorm2d(8), nn.Dropout(), nn.ReLU())
    before = own[0].weight.clone()
    encoder = train("maml", OLD, tmp_path, recipe="paper", backbone=own, steps=20)
    assert own[0].weight.equal(before)
    model = Classifier({name: NEW[name][:2] for name in list(NEW)[:7]}, encoder=encoder)
    crowd = [NEW["g100"][5], *NEW["g101"]]
    same_answers([model.predict(crowd[0])], model.predict(crowd)[:1])


def test_classes_that_training_has_drawn_together_are_not_taken_for_copies(tmp_path):
    own = glyphs(range(4), 8)
    encoder = train("prototypical", own, tmp_path, **QUICK)
    judge = Classifier(own, encoder=encoder).fitted.panel("picture").judge
    assert judge.witness.sizes.tolist() == [8] * 4
    assert len(judge.held_out.rows) == 4


def test_the_tars_tagger_marks_the_type_that_it_is_asked_for(tiny_text, tmp_path):
    words = sorted({word for texts in PETS.values() for text in texts for word in text.split()})
    plain, first, second = np.array_split([word for word in words if word.isalpha()], 3)
    random = np.random.default_rng(0)

    def sentence():
        parts = [f"[{random.choice(first)}](A)", f"[{random.choice(second)}](B)"]
        return " ".join(random.permutation([*parts, *random.choice(plain, 3)]))

    names = pandas.DataFrame({"type": ["A", "B"], "name": [plain[0], plain[1]]})
    with patch.dict(
        tars_tagger.RECIPES, default=replace(tars_tagger.RECIPES["default"], rate=5e-3)
    ):
        examples = [sentence() for _ in range(200)]
        encoder = train(
            "tars-tagger", examples, tmp_path, backbone=tiny_text, labels=names, steps=400
        )
    Tagger(labels=names, encoder=tmp_path).save(tmp_path / "a.handful")
    assert check(load(tmp_path / "a.handful"), [sentence() for _ in range(20)]).micro_f1 > 0.9
    with pytest.raises(DataError, match="only by training"):
        Tagger(examples, encoder=encoder)
    with pytest.raises(DataError, match="trained on marked sentences"):
        Classifier(PETS, encoder=encoder)
