import numpy as np
import pytest

from handful.core import ridge, rules
from handful.core.folds import Fold, evenly, make_folds
from handful.core.ridge import fit_ridge

from made_up import Clusters

FOLDS = [
    Fold(np.array([3]), np.array([3])),
    Fold(np.array([9, 4]), np.array([1, 4, 9, 20])),
    Fold(np.array([0]), np.array([0, 1])),
]


@pytest.mark.parametrize(("primal", "largest_fold"), [(False, 4000), (True, 4000), (True, 2)])
def test_held_out_predictions_equal_refitting(primal, largest_fold, monkeypatch):
    monkeypatch.setattr(ridge, "MOST_FOR_DUAL", largest_fold)
    monkeypatch.setattr(ridge, "_RANDOM_FEATURES", 128)
    lesson = Clusters(3).lesson([10, 10, 10])
    support, targets, penalties = lesson.vectors, lesson.members * 1.0, np.linspace(0.1, 1, 30)
    _, held_out = fit_ridge(support, targets, penalties, 2.0, FOLDS, primal)

    refitted = []
    for fold in FOLDS:
        kept = [row for row in range(30) if row not in fold.left_out]
        fit, _ = fit_ridge(support[kept], targets[kept], penalties[kept], 2.0, primal=primal)
        refitted += list(fit.predict(support[fold.probes], support[fold.probes] @ support[kept].T))
    assert held_out == pytest.approx(np.array(refitted), abs=1e-3)


def test_the_dual_solver_is_the_ridge_rule_and_the_primal_agrees_with_it():
    clusters = Clusters(5)
    lesson, (queries, _) = clusters.lesson([40] * 5), clusters.draw([20] * 5)
    support, targets = lesson.vectors, lesson.members * 1.0
    dual, primal = (
        fit_ridge(support, targets, np.full(200, 0.2), 2.0, primal=primal)[0].predict(
            queries, queries @ support.T
        )
        for primal in (False, True)
    )
    assert dual == pytest.approx(rules.ridge(queries, support, targets), abs=1e-4)
    assert (dual.argmax(axis=1) == primal.argmax(axis=1)).all()


def test_near_copies_and_groups_are_left_out_together():
    lesson = Clusters(2).lesson([3, 3])
    vectors, members = (np.concatenate([a, a[:1], a[:1]]) for a in (lesson.vectors, lesson.members))
    folds = make_folds(vectors, members, np.array([0, 1, 1, 3, 4, 5, 6, 7]), copy_distance=0.1)
    found = [(fold.probes.tolist(), fold.left_out.tolist()) for fold in folds.folds]
    assert found == [([0], [0, 6, 7]), ([1, 2], [1, 2]), ([3], [3]), ([4], [4]), ([5], [5])]
    assert folds.sizes == pytest.approx([3, 3])


def test_a_sample_keeps_small_classes_whole():
    members = np.eye(2, dtype=bool)[[0] * 50 + [1] * 2]
    assert members[evenly(members, 10)].sum(axis=0).tolist() == [8, 2]
