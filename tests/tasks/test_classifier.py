import dataclasses
import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from handful import Classifier, DataError, load

from made_up import PET_QUERIES, PETS, Pixels, Words, same_answers, swatch, write_swatches

PAIRS = [(text, label) for label, texts in PETS.items() for text in texts]


def learned(examples=None, labels=None, **settings):
    return Classifier(examples, labels, encoder=Words(), **settings)


@pytest.mark.parametrize(
    "teaching",
    [
        {"labels": list(PETS)},
        {"examples": {label: texts[0] for label, texts in PETS.items()}},
        {"examples": PETS},
        {"examples": {"cat": PETS["cat"], "dog": PETS["dog"][:1], "fish": []}},
        *({"examples": PETS, "rule": rule} for rule in ("nearest", "matching", "prototypes")),
    ],
)
def test_classes_have_a_name_one_example_or_many(teaching):
    assert [result.best for result in learned(**teaching).predict(PET_QUERIES)] == list(PETS)


def test_a_result_is_frozen_and_shows_what_is_behind_it():
    result = learned(PETS).predict("the cat naps a lot")
    assert result.confidence == result.scores["cat"] == max(result.scores.values())
    assert sum(result.scores.values()) == pytest.approx(1)
    assert (result.nearest[0].input, result.nearest[0].label) == ("the cat naps", "cat")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.label = "dog"


def test_unknown_can_be_named_turned_off_or_set_by_hand():
    stranger = "quarterly revenue forecast"
    result = learned(PETS).predict(stranger)
    assert (result.label, result.unknown) == (None, True)
    assert learned(PETS, unknown_rate=0).predict(stranger).label == result.best
    assert learned(PETS, other="Misc").predict(stranger).label == "Misc"
    assert learned(PETS, threshold=result.familiarity * 0.9).predict(stranger).label == result.best


def test_neither_a_code_nor_the_catch_all_is_read_as_a_name():
    encoder = Words()
    examples = {"s01": PETS["cat"], "class 3": PETS["dog"], "other": PETS["fish"]}
    model = Classifier(examples, other="Other", encoder=encoder)
    assert set(encoder.seen) == {text for text, _ in PAIRS}
    assert [result.label for result in model.predict(PET_QUERIES)] == list(examples)


def test_descriptions_speak_for_a_class():
    model = learned(labels={"q1": "barks and howls", "q2": "purrs and meows"})
    assert [result.best for result in model.predict(["it purrs", "it barks"])] == ["q2", "q1"]


def test_spellings_merge_under_the_first(caplog):
    model = learned([("cat naps", "cat "), ("cat purrs", "CAT"), ("dog barks", "Dog")], ["Cat"])
    assert model.labels == ["CAT", "Dog"]
    assert "Merged the labels 'CAT', 'Cat', 'cat' under 'CAT'" in caplog.text


def test_several_labels_or_none():
    both = [
        (f"{cat} {dog}", ["cat", "dog"]) for cat, dog in zip(PETS["cat"], PETS["dog"], strict=True)
    ]
    neither = [(text, []) for text in ("hello there", "good morning", "thanks a lot")]
    model = learned([*PAIRS, *both, *neither], multi_label=True, unknown_rate=0)
    found = model.predict(["cat purrs, dog barks", "fish swims", "hello, good evening"])
    assert [set(result.labels) for result in found] == [{"cat", "dog"}, {"fish"}, set()]


@given(st.permutations(PAIRS), st.permutations(list(PETS)))
def test_answers_depend_on_no_order_and_no_batch(pairs, labels):
    model = learned(list(pairs), labels)
    same_answers(
        [model.predict(text) for text in PET_QUERIES[::-1]][::-1],
        learned(PETS).predict(PET_QUERIES),
    )


@given(st.lists(st.sampled_from([*PAIRS, ("a cat sleeps", "Cat"), *PETS]), max_size=8))
def test_any_edits_equal_learning_afresh(edits):
    kept = {("bird sings", "bird")}
    model = learned(list(kept))
    for edit in edits:
        if isinstance(edit, str):
            if edit in map(str.lower, model.labels):
                model.remove(edit)
                kept = {pair for pair in kept if pair[1].lower() != edit}
        elif edit in kept:
            model.remove(example=next(e.id for e in model.examples if e.content == edit[0]))
            kept.remove(edit)
        else:
            model.add(edit[1], [edit[0]])
            kept.add(edit)
    same_answers(model.predict(PET_QUERIES), learned(list(kept)).predict(PET_QUERIES))


def test_an_edit_encodes_only_what_is_new_and_a_failed_one_changes_nothing():
    encoder = Words()
    model = Classifier(PETS, encoder=encoder)
    encoder.seen.clear()
    model.add("cat", "a sleepy cat")
    assert encoder.seen == ["a sleepy cat"]
    with pytest.raises(DataError, match="both pictures and texts"):
        model.add("cat", [swatch("red")])
    with pytest.raises(DataError, match="no class 'cow'"):
        model.remove("cow")
    assert len(model.examples) == 13


def test_pictures_are_kept_when_their_files_are_gone(tmp_path):
    folder = write_swatches(tmp_path / "colours")
    queries = [swatch(colour, seed=9) for colour in ("red", "green", "blue")]
    afresh = Classifier(folder, encoder=Pixels()).predict(queries)
    assert [result.best for result in afresh] == ["red", "green", "blue"]

    red = shutil.move(folder / "red", tmp_path / "red")
    Classifier(folder, encoder=Pixels()).save(tmp_path / "model.handful")
    shutil.rmtree(folder)
    model = load(tmp_path / "model.handful", encoder=Pixels())
    model.add("red", red)
    same_answers(model.predict(queries), afresh)


def test_one_picture_gets_one_answer_and_many_get_a_list(tmp_path):
    folder = write_swatches(tmp_path / "colours")
    model, path = Classifier(str(folder), encoder=Pixels()), folder / "red" / "1.png"
    for one in (path, str(path), swatch("red"), np.asarray(swatch("red"))):
        assert model.predict(one).best == "red"
    assert [Path(r.input).parent.name for r in model.predict(str(folder))][::3] == [
        "blue",
        "green",
        "red",
    ]
    assert [r.best for r in model.predict(np.stack([swatch("blue"), swatch("red")]))] == [
        "blue",
        "red",
    ]
    assert model.predict([]) == []

    missing, fine = model.predict([str(tmp_path / "gone.jpg"), path])
    assert "gone.jpg" in missing.error
    assert fine.label == "red"
    with pytest.raises(DataError, match=r"gone\.jpg"):
        model.predict(str(tmp_path / "gone.jpg"))


def test_a_file_name_is_never_classified_as_text(tmp_path):
    swatch("red").save(tmp_path / "red.png")
    with pytest.raises(DataError, match="could be a text or a picture's path"):
        learned(labels=list(PETS)).predict("ladle.jpg")
    for picture in (tmp_path / "red.png", str(tmp_path / "red.png"), [swatch("red")]):
        with pytest.raises(DataError, match="takes texts, not pictures"):
            learned(PETS).predict(picture)
    assert learned(labels=list(PETS), kind="text").predict("cat.jpg").best == "cat"


def test_an_endless_stream_yields_answers():
    results = learned(PETS).stream(itertools.cycle(PET_QUERIES))
    assert [result.best for result in itertools.islice(results, 3000)] == list(PETS) * 1000


def test_suggestions_are_new_and_distinct():
    pool = [*PETS["cat"], "a parrot talks", "a parrot talks", "my cat naps"]
    assert [r.input for r in learned(PETS).suggest(pool, 5)] == ["a parrot talks", "my cat naps"]


def test_distilling_learns_the_known_inputs_and_a_real_label_replaces_a_guess():
    teacher = learned(PETS)
    student = teacher.distil([*PET_QUERIES, "quarterly revenue forecast", PETS["cat"][0]])
    guesses = {e.content: e.labels[0] for e in student.examples if e.guessed}
    assert guesses == dict(zip(PET_QUERIES, PETS, strict=True))
    assert (len(teacher.examples), student.info()["rule"]) == (12, "ridge")
    student.add("dog", "my cat purrs")
    assert [e.labels for e in student.examples if e.content == "my cat purrs"] == [("dog",)]


@pytest.mark.parametrize(
    "setting",
    [
        {"rule": "best"},
        {"preset": "slow"},
        {"unknown_rate": 5},
        {"threshold": 2},
        {"device": "tpu"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(DataError, match=str(*setting.values())):
        learned(PETS, **setting)


def test_a_repeated_text_is_encoded_once():
    encoder = Words()
    model = Classifier(PETS, encoder=encoder)
    encoder.seen.clear()
    assert [result.best for result in model.predict(PET_QUERIES * 50)] == list(PETS) * 50
    assert encoder.seen == PET_QUERIES


def test_an_added_table_is_grouped_as_the_first_was():
    table = {"text": ["cat naps", "dog barks"], "label": ["cat", "dog"], "site": ["x", "y"]}
    model = learned(table, group="site")
    model.add(table)
    assert sorted(example.group for example in model.examples) == ["x", "y"]


def test_doubtful_teaching_gets_a_notice(caplog):
    learned(PETS).add("dog", PETS["cat"][0], labels=["s01"])
    assert "'cat purrs softly' as 'cat' (id " in caplog.text
    assert "Nothing says what 's01' may mean" in caplog.text


def test_the_name_of_a_table_or_picture_is_not_taken_for_text(pets_csv, tmp_path):
    swatch("red").save(tmp_path / "red.png")
    with pytest.raises(DataError, match="is a file's name"):
        learned(PETS).predict(str(pets_csv))
    with pytest.raises(DataError, match="both pictures and texts"):
        learned(PETS).add("red", [str(tmp_path / "red.png")])
