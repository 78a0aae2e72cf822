"""How accuracy grows with the number of examples."""

from dataclasses import dataclass

import numpy as np

from handful.core.arrays import Array
from handful.core.folds import Folds, evenly
from handful.core.judge import fit_judge
from handful.tasks.panel import Panel

_MOST_TO_LEARN_FROM = 2000
_MOST_TO_TEST_ON = 600


@dataclass(frozen=True)
class Point:
    examples: int
    accuracy: float


def is_right(chances: Array, truth: Array, cut: float | None) -> Array:
    """Say whether each answer is right. With a cut, that means its whole set of labels."""
    if cut is not None:
        return ((chances >= cut) == truth).all(axis=1)
    return truth[np.arange(len(truth)), chances.argmax(axis=1)]


def learning_curve(panel: Panel, folds: Folds) -> list[Point]:
    """Return accuracy with a half, a quarter and an eighth of the examples, fewest first.

    Each is learned afresh and tested on examples that share no fold with those it learned from.
    """
    lesson, probes = panel.lesson, folds.probes
    fewest, random = lesson.seen.sum(), np.random.default_rng(0)
    largest = min(len(probes) // 2, _MOST_TO_LEARN_FROM)
    points = []
    for size in sorted({max(largest // 2**halvings, fewest) for halvings in range(3)}):
        right = []
        for _ in range(int(np.clip(_MOST_TO_TEST_ON // len(probes), 2, 8))):
            # Whole groups come first or last together, so that some remain to be tested on.
            ranks = random.random(lesson.groups.max() + 1)[lesson.groups[probes]]
            shuffled = probes[np.argsort(ranks, kind="stable")]
            learned = np.sort(shuffled[evenly(lesson.members[shuffled], size)])
            apart = [f.probes for f in folds.folds if not np.isin(f.left_out, learned).any()]
            # Those that the model itself was judged on: the pair model has already read them.
            tested = np.intersect1d(np.concatenate([probes[:0], *apart]), panel.judge.held_out.rows)
            if len(tested):
                right += list(_score(panel, learned, tested[:_MOST_TO_TEST_ON]))
        if right:
            points.append(Point(int(size), float(np.mean(right))))
    return points


def _score(panel: Panel, learned: Array, tested: Array) -> Array:
    whole = panel.full_lesson
    lesson = whole.part(learned)
    ask = panel.ask_of_examples(learned) if panel.judge.pair else None
    judge = fit_judge(lesson, panel.constants, ask)
    queries, ask = whole.part(tested), panel.ask_of_examples(tested)
    verdicts = judge.decide(lesson, queries.vectors, ask, queries.head_inputs)
    cut = judge.label_cut if lesson.multi_label else None
    return is_right(verdicts.chances, whole.members[tested], cut)
