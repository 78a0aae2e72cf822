import json
import os
import zipfile
from pathlib import Path

import pytest

from handful import Classifier, DataError, ModelError, load
from handful.tasks import panel

from made_up import PET_QUERIES, PETS, Pixels, Words, same_answers, swatch

FILES = Path(__file__).parent.parent / "files"


@pytest.fixture
def saved(tmp_path, tiny_text):
    Classifier(PETS, {"bird": "it sings"}, encoder=tiny_text, other="misc").save(
        tmp_path / "pets.handful"
    )
    return tmp_path / "pets.handful"


def test_a_loaded_model_answers_as_it_did_without_fitting_again(saved, tiny_text, monkeypatch):
    fresh = Classifier(PETS, {"bird": "it sings"}, encoder=tiny_text, other="misc")
    monkeypatch.delattr(panel, "fit_judge")
    same_answers(load(saved).predict(PET_QUERIES), fresh.predict(PET_QUERIES))
    assert load(saved).info() == fresh.info()
    assert list(fresh.info()["revisions"]) == [tiny_text]


def test_the_file_is_json_and_safetensors_and_forgets_what_was_removed(saved):
    model = load(saved)
    gone = next(example for example in model.examples if example.content == "the cat naps")
    assert gone.fingerprint.encode() in saved.read_bytes()
    model.remove(example=gone.id)
    model.save(saved)
    assert b"cat naps" not in saved.read_bytes()
    assert gone.fingerprint.encode() not in saved.read_bytes()
    with zipfile.ZipFile(saved) as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".safetensors"}


def test_another_encoder_learns_again_from_the_examples_in_the_file(saved):
    fresh = Classifier(PETS, {"bird": "it sings"}, encoder=Words(), other="misc")
    same_answers(load(saved, encoder=Words()).predict(PET_QUERIES), fresh.predict(PET_QUERIES))


def test_a_failed_write_leaves_the_old_file_and_no_litter(saved, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before, model = saved.read_bytes(), load(saved)
    model.add("cow", "it moos")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(DataError, match="No space left"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_damaged_or_newer_file_is_refused(saved):
    whole = saved.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole.replace(b"cat naps", b"cat nips")):
        saved.write_bytes(damaged)
        with pytest.raises(ModelError, match=r"pets\.handful: not a handful model, or damaged"):
            load(saved)
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("model.json", json.dumps({"version": 99}))
    with pytest.raises(ModelError, match="a newer handful"):
        load(saved)


def test_a_model_made_with_an_object_asks_for_it(tmp_path):
    Classifier(PETS, encoder=Words()).save(tmp_path / "own.handful")
    with pytest.raises(ModelError, match=r"encoder object \(Words\)"):
        load(tmp_path / "own.handful")


def test_files_of_format_1_open_whole():
    texts = load(FILES / "format-1-texts.handful", encoder=Words())
    assert texts.info()["classes"] == {"bird": 0, "cat": 4, "dog": 4, "fish": 4, "misc": 0}
    assert [r.label for r in texts.predict([*PET_QUERIES, "it sings"])] == [*PETS, "bird"]
    pictures = load(FILES / "format-1-pictures.handful", encoder=Pixels())
    assert pictures.predict(swatch("blue", seed=9)).label == "blue"
    pairs = load(FILES / "format-1-pairs.handful", encoder=Words())
    assert (pairs.info()["examples"], pairs.info()["false_accept_rate"]) == (14, 0.1)
    assert [r.same for r in pairs.compare("cat purrs", ["a cat purrs", "dog barks"])] == [
        True,
        False,
    ]
    numbers = load(FILES / "format-1-numbers.handful")
    assert numbers.predict({"x": 2.5}).value == pytest.approx(5, abs=0.01)
