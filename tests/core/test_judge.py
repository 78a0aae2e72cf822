from dataclasses import replace

import numpy as np
import pytest

from handful.core import ridge
from handful.core.arrays import softmax, unit
from handful.core.calibration import chances
from handful.core.folds import make_folds
from handful.core.judge import fit_judge
from handful.core.selection import choose_to_label
from handful.evaluation.metrics import calibration_error

from made_up import TEXT_CONSTANTS, Clusters


def decide(lesson, queries):
    return fit_judge(lesson, TEXT_CONSTANTS).decide(lesson, queries, ask=None)


def accuracy(lesson, queries, labels):
    return np.mean(decide(lesson, queries).chances.argmax(axis=1) == labels)


@pytest.mark.parametrize("rate", [0.05, 0.2])
@pytest.mark.parametrize("copies", [1, 6])
def test_the_unknown_rate_holds_even_with_near_copies(rate, copies):
    lost = []
    for seed in range(8):
        clusters = Clusters(10, seed=seed)
        lesson = clusters.lesson([6] * 10)
        jitter = clusters.random.normal(0, 0.01, (60 * copies, 64))
        vectors = unit(np.tile(lesson.vectors, (copies, 1)) + jitter).astype(np.float32)
        members = np.tile(lesson.members, (copies, 1))
        lesson = replace(lesson, vectors=vectors, members=members, groups=np.arange(len(vectors)))
        judge = fit_judge(lesson, TEXT_CONSTANTS)
        familiarity = judge.decide(lesson, clusters.draw([50] * 10)[0], None).familiarity
        lost.append(np.mean(familiarity < judge.rejection.threshold(rate)))
    assert 0.3 * rate < np.mean(lost) < 1.5 * rate


@pytest.mark.parametrize("sizes", [[1, 0, 0], [8, 0, 0], [1, 1, 0], [8, 8, 0]])
def test_strangers_are_unknown_even_to_one_class_or_one_example(sizes):
    clusters = Clusters(3, noise=0.6)
    lesson, known = clusters.lesson(sizes, named=max(sizes) == 1), np.count_nonzero(sizes)
    lesson = replace(
        lesson,
        members=lesson.members[:, :known],
        names=lesson.names[:known],
        attributes=lesson.attributes[:known],
    )
    own = clusters.draw([50, 0, 0])[0]
    strangers = unit(clusters.random.normal(size=(50, 64))).astype(np.float32)
    assert np.mean(decide(lesson, own).familiarity >= 0.5) > 0.85
    assert np.mean(decide(lesson, strangers).familiarity < 0.5) > 0.9


def test_near_copies_are_found_among_classes_that_lie_close_together():
    clusters = Clusters(4, noise=0.5)
    clusters.centres *= 0.05
    clusters.common *= 2
    lesson = clusters.lesson([5] * 4)
    jitter = clusters.random.normal(0, 0.0265, (80, 64))
    vectors = unit(np.tile(lesson.vectors, (4, 1)) + jitter)
    folds = make_folds(vectors, np.tile(lesson.members, (4, 1)), np.arange(80), 0.12)
    assert folds.sizes == pytest.approx(5)


def test_a_group_is_not_judged_by_its_own_members():
    clusters = Clusters(4, noise=2.5)
    sites = clusters.lesson([6] * 4)
    vectors = unit(np.repeat(sites.vectors, 5, axis=0) + clusters.random.normal(0, 0.08, (120, 64)))
    lesson = replace(
        sites, vectors=vectors.astype(np.float32), members=np.repeat(sites.members, 5, axis=0)
    )
    queries = unit(clusters.draw([100] * 4)[0] + clusters.random.normal(0, 0.08, (400, 64))).astype(
        np.float32
    )
    apart, together = (
        np.mean(decide(replace(lesson, groups=groups), queries).familiarity < 0.5)
        for groups in (np.arange(120), np.arange(120) // 5)
    )
    assert together < 0.1
    assert apart > 0.5


def test_confidence_is_calibrated():
    clusters = Clusters(10, noise=3.0)
    lesson, (queries, labels) = clusters.lesson([20] * 10), clusters.draw([200] * 10)
    found = decide(lesson, queries).chances
    right = found.argmax(axis=1) == labels
    assert 0.4 < right.mean() < 0.9
    assert calibration_error(found.max(axis=1), right) < 0.06


@pytest.mark.parametrize("calibration", [(0.3, -2.0), (2.0, 1.0)])
def test_calibrated_chances_sum_to_one_in_the_order_of_the_logits(calibration):
    logits = np.random.default_rng(0).normal(0, 2, (50, 6))
    found = chances(logits, np.array(calibration))
    assert found.sum(axis=1) == pytest.approx(1)
    assert (found.argsort(axis=1) == softmax(logits).argsort(axis=1)).all()


@pytest.mark.parametrize("primal", [False, True])
def test_a_large_class_does_not_drown_a_small_one(primal, monkeypatch):
    monkeypatch.setattr(ridge, "MOST_FOR_DUAL", 100 if primal else 4000)
    clusters = Clusters(2, noise=1.5)
    lesson = clusters.lesson([2, 500])
    assert accuracy(lesson, *clusters.draw([100, 0])) > 0.85
    assert accuracy(lesson, *clusters.draw([0, 100])) > 0.85


def test_a_class_of_one_example_is_not_mostly_unknown_beside_large_ones():
    lost = []
    for seed in range(6):
        clusters = Clusters(6, seed=seed)
        lesson = clusters.lesson([1, 1, 5, 5, 50, 50])
        lost.append(
            np.mean(decide(lesson, clusters.draw([50, 50, 0, 0, 0, 0])[0]).familiarity < 0.5)
        )
    assert np.mean(lost) < 0.15


def test_good_names_help_and_wrong_names_do_no_harm():
    clusters = Clusters(20, noise=2.0)
    named, test = clusters.lesson([1] * 20, named=True), clusters.draw([30] * 20)
    without = accuracy(replace(named, names=named.names * 0), *test)
    assert accuracy(named, *test) > without + 0.15
    assert accuracy(replace(named, names=np.roll(named.names, 1, axis=0)), *test) > without - 0.02


def test_classes_without_examples_are_not_starved():
    clusters = Clusters(8)
    lesson = clusters.lesson([10] * 4 + [0] * 4, named=True)
    assert accuracy(lesson, *clusters.draw([0] * 4 + [50] * 4)) > 0.85
    assert accuracy(lesson, *clusters.draw([50] * 4 + [0] * 4)) > 0.85


def test_attributes_find_a_class_with_no_example_and_no_name():
    clusters = Clusters(9, noise=0.5)
    table = np.array([[*np.eye(3)[i // 3], *np.eye(3)[i % 3]] for i in range(9)])
    clusters.centres = unit(table @ clusters.centres[:6])
    lesson = clusters.lesson([5] * 8 + [0], attributes=table)
    assert accuracy(lesson, *clusters.draw([0] * 8 + [50])) > 0.8
    assert accuracy(lesson, *clusters.draw([10] * 8 + [0])) > 0.9
    assert accuracy(replace(lesson, attributes=table[:, :0]), *clusters.draw([0] * 8 + [50])) < 0.5


class Oracle:
    """A pair model that is right, or that guesses."""

    def __init__(self, truth, skill):
        self.odds = skill * (2.0 * truth - 1) + np.random.default_rng(0).normal(0, 2, truth.shape)
        self.asked = 0

    def __call__(self, wanted):
        self.asked += wanted.sum()
        return self.odds * wanted


def test_the_pair_model_is_asked_only_about_close_calls():
    clusters = Clusters(6, noise=4.0)
    lesson, (queries, labels) = clusters.lesson([8] * 6, True, rule="auto"), clusters.draw([50] * 6)
    judge = fit_judge(lesson, TEXT_CONSTANTS, Oracle(lesson.members, 5))
    oracle = Oracle(np.eye(6)[labels], 5)
    found = judge.decide(lesson, queries, oracle).chances.argmax(axis=1)
    assert np.mean(found == labels) > accuracy(lesson, queries, labels) + 0.1
    assert oracle.asked < 0.9 * 6 * len(queries)


def test_the_pair_model_is_dropped_where_it_guesses_and_never_tried_where_examples_suffice():
    hard = Clusters(6, noise=4.0).lesson([8] * 6, True, rule="auto")
    assert fit_judge(hard, TEXT_CONSTANTS, Oracle(hard.members, 0)).pair is None
    for easy in (
        Clusters(6).lesson([8] * 6, True, rule="auto"),
        Clusters(40).lesson([1] * 40, True, rule="auto"),
    ):
        oracle = Oracle(easy.members, 5)
        assert fit_judge(easy, TEXT_CONSTANTS, oracle).pair is None
        assert oracle.asked == 0


def test_one_large_class_cannot_vouch_that_the_pair_model_is_needless():
    lesson = Clusters(2, noise=1.5).lesson([1, 50], True, rule="auto")
    assert fit_judge(lesson, TEXT_CONSTANTS, Oracle(lesson.members, 5)).pair is not None


def test_suggestions_cover_what_is_unlabelled_whatever_the_order():
    clusters = Clusters(6, noise=0.6)
    lesson, (pool, labels) = (
        clusters.lesson([4, 4, 4, 0, 0, 0], named=True),
        clusters.draw([20] * 6),
    )
    judge = fit_judge(replace(lesson, names=lesson.names * 0), TEXT_CONSTANTS)
    lesson = replace(lesson, names=lesson.names * 0)
    chosen = choose_to_label(judge, lesson, pool, 3)
    assert sorted(labels[chosen]) == [3, 4, 5]
    assert [119 - row for row in choose_to_label(judge, lesson, pool[::-1], 3)] == chosen
