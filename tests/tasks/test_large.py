"""Models too large for the dual solver."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from handful import Classifier, DataError, check, load
from handful.core import ridge
from handful.tasks import knowledge, panel

from made_up import Clusters, Words, same_answers


class Lookup:
    """Each text is the number of a row."""

    def __init__(self, vectors):
        self.vectors = vectors

    def encode(self, items):
        return self.vectors[[int(item.split()[1]) for item in items]]


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.setattr(ridge, "MOST_FOR_DUAL", 100)
    monkeypatch.setattr(ridge, "_RANDOM_FEATURES", 256)
    vectors, labels = Clusters(30, noise=2.2).draw([400] * 2 + [30] * 28)
    return Lookup(vectors), [(f"row {n}", f"c{label}") for n, label in enumerate(labels)]


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_few_more_examples_need_no_new_fit_and_give_its_answers(rows, multi_label, monkeypatch):
    encoder, rows = rows
    first, more, queries = rows[:1400], rows[1400:1404], [text for text, _ in rows[1400:]]
    settings = {"encoder": encoder, "multi_label": multi_label}
    model, fresh = Classifier(first, **settings), Classifier(first + more, **settings)
    before = model.predict(queries)
    with monkeypatch.context() as patch:
        patch.delattr(panel, "fit_judge")
        for text, label in more:
            model.add(label, text)

    found, wanted, stale = (
        np.array([[*result.scores.values(), result.familiarity] for result in results])
        for results in (model.predict(queries), fresh.predict(queries), before)
    )
    # Familiarity is that of the best class, so at a tie it may be either's.
    is_clear = np.diff(np.sort(wanted[:, :-1]))[:, -1] > 0.02
    assert np.abs(found - wanted)[is_clear].max() < 0.02 < np.abs(stale - wanted)[is_clear].max()
    assert check(model).accuracy == pytest.approx(check(fresh).accuracy, abs=0.02)


def test_many_more_examples_a_new_class_or_a_removal_are_fitted_afresh(rows):
    encoder, rows = rows
    model, queries = Classifier(rows[:1000], encoder=encoder), [t for t, _ in rows[1500:]]
    for edit in (
        lambda: model.add(rows[1000:1100]),
        lambda: model.add("c99", rows[1200][0]),
        lambda: model.remove(example=model.examples[0].id),
    ):
        edit()
        fresh = Classifier(model.examples, encoder=encoder)
        same_answers(model.predict(queries), fresh.predict(queries))


def test_many_noisy_classes_do_as_well_as_logistic_regression(monkeypatch):
    monkeypatch.setattr(ridge, "MOST_FOR_DUAL", 100)
    monkeypatch.setattr(ridge, "_RANDOM_FEATURES", 512)
    vectors, labels = Clusters(200, noise=2.2).draw([15] * 200)
    rows = [(f"row {n}", f"c{label}") for n, label in enumerate(labels)]
    peer = (
        LogisticRegression(alpha=0.1, tol=1e-7)
        .fit(vectors[:2400], labels[:2400])
        .score(vectors[2400:], labels[2400:])
    )
    model, (queries, truth) = (
        Classifier(rows[:2400], encoder=Lookup(vectors)),
        zip(*rows[2400:], strict=True),
    )
    assert np.mean([r.best for r in model.predict(queries)] == np.array(truth)) >= peer
    assert model.fitted.home("text").judge.witness.discriminant

    model.add(rows[2400:2401])
    same_answers(
        model.predict(queries[:9]),
        Classifier(rows[:2401], encoder=Lookup(vectors)).predict(queries[:9]),
        0.02,
    )


def test_a_saved_model_takes_an_example_without_a_new_fit(tmp_path, tiny_text, monkeypatch):
    monkeypatch.setattr(ridge, "MOST_FOR_DUAL", 100)
    monkeypatch.setattr(ridge, "_RANDOM_FEATURES", 64)
    examples = {pet: [f"{pet} {n}" for n in range(200)] for pet in ("cat", "dog")}
    Classifier(examples, encoder=tiny_text).save(tmp_path / "pets.handful")
    monkeypatch.delattr(panel, "fit_judge")
    (model := load(tmp_path / "pets.handful")).add("cat", "kitten naps")
    assert model.predict("kitten naps").nearest[0].input == "kitten naps"


def test_a_column_of_ids_is_refused_as_labels_before_any_encoding(monkeypatch):
    monkeypatch.setattr(knowledge, "MOST_CLASSES", 5)
    with pytest.raises(DataError, match="labels and not ids"):
        Classifier([(f"text {n}", f"id{n}") for n in range(6)], encoder=(encoder := Words()))
    assert not encoder.seen
