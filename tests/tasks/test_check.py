import string

import numpy as np
import pytest

from handful import Classifier, DataError, check
from handful.evaluation import metrics

from made_up import PETS, Pixels, Words, write_swatches


def word(random):
    return "".join(random.choice(list(string.ascii_lowercase), 7))


def chatter(count, seed, signal=0.6):
    """Return texts of random words, of which most hold a clue to their class."""
    random, rows = np.random.default_rng(seed), []
    for label in list(PETS) * count:
        clues = np.random.default_rng([len(label), ord(label[0]), random.integers(6)])
        clue = word(clues) if random.random() < signal else "nothing"
        rows.append((f"{clue} {clue} {word(random)} {word(random)}", label))
    return rows


def test_the_interval_holds_the_accuracy_on_new_data():
    held = []
    for seed in range(12):
        model = Classifier(chatter(12, seed), encoder=Words())
        report = check(model)
        held.append(report.low <= check(model, on=chatter(100, 99)).accuracy <= report.high)
        assert report.high - report.low < 0.4
    assert sum(held) >= 10


def test_a_steep_curve_asks_for_more_examples_and_a_flat_one_does_not():
    few, many = (check(Classifier(chatter(n, 0, signal=1), encoder=Words())) for n in (8, 80))
    assert few.curve[0].accuracy < few.curve[-1].accuracy
    assert few.advice.startswith("More examples would help")
    assert many.advice.startswith("More examples can add little")


def test_wrong_labels_and_repeats_are_found():
    examples = PETS | {"dog": [*PETS["dog"], "my cat purrs and naps", "the dog fetches!"]}
    report = check(Classifier(examples, encoder=Words()))
    assert [(s.example.content, s.looks_like) for s in report.suspects] == [
        ("my cat purrs and naps", "cat")
    ]
    assert [{e.content for e in copies} for copies in report.repeats] == [
        {"the dog fetches", "the dog fetches!"}
    ]
    assert (report.classes[0].label, report.confusions[0].taken_for) == ("dog", "cat")


def test_it_says_when_it_cannot_know():
    report = check(Classifier({label: texts[0] for label, texts in PETS.items()}, encoder=Words()))
    assert report.accuracy is None
    assert "one example a class" in report.summary


def test_items_that_were_learned_from_are_not_scored():
    model = Classifier(PETS, encoder=Words())
    report = check(model, on={"CAT": [*PETS["cat"], "my cat", "my dog barks"], "cow": ["moo"]})
    assert (report.tested, report.accuracy) == (2, 0.5)
    assert "Left out 4 items" in " ".join(report.notes)
    with pytest.raises(DataError, match="nothing to check"):
        check(model, on=PETS)


def test_the_page_stands_alone_and_keeps_text_as_text(tmp_path):
    page = tmp_path / "report.html"
    check(Classifier(PETS | {"<script>x</script>": ["<b>a", "<b>b"]}, encoder=Words())).save_html(
        page
    )
    assert "<script>" not in page.read_text()
    assert "&lt;script&gt;" in page.read_text()
    check(Classifier(write_swatches(tmp_path / "colours", 6), encoder=Pixels())).save_html(page)
    assert all(part in page.read_text() for part in ("data:image/jpeg", "<svg", "Confusion matrix"))
    assert "//" not in "".join(line for line in page.read_text().split('"') if "base64" not in line)


def test_metrics_match_worked_examples():
    assert metrics.interval(0.8, 100) == pytest.approx((0.7267, 0.8575), abs=1e-3)
    low, high = metrics.held_out_interval(0.8, 150, shots=4)
    assert (low, high) == pytest.approx((0.7267, metrics.interval(0.84, 100)[1]), abs=1e-3)
    assert metrics.calibration_error(np.full(20, 0.9), np.tile([1, 1], 10)) == pytest.approx(0.1)
    right, weights = np.repeat([1, 0, 1, 0], 10), np.ones(40)
    assert metrics.independent_trials(right, weights, np.arange(40)) == pytest.approx(40)
    assert metrics.independent_trials(right, weights, np.arange(40) // 10) == pytest.approx(4)


def test_it_tells_of_unknowns_and_does_not_count_the_catch_all_as_wrong():
    examples = PETS | {"misc": ["quarterly revenue", "rain tomorrow", "a violin solo"]}
    report = check(Classifier(examples, encoder=Words(), other="misc", threshold=1))
    assert (report.accuracy, report.tested) == (1, 12)
    assert "100% of them would be answered unknown" in report.notes[0]


def test_an_item_with_two_labels_is_one_repeat():
    report = check(Classifier(PETS | {"cow": ["it moos", PETS["cat"][0]]}, encoder=Words()))
    assert [sorted(e.labels for e in copies) for copies in report.repeats] == [[("cat",), ("cow",)]]
