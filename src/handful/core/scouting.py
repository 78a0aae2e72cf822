"""The smaller network answers first, and the larger is asked only about close calls."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from array_api_compat import array_namespace

from handful.core.arrays import Array, highest, unit
from handful.core.judge import Verdicts
from handful.core.lesson import Lesson

# The scout's say fades out over this much confidence or familiarity, so that no rounding error
# can cause a jump.
_RAMP = 0.1

Scores = tuple[Array, Array]
"""(queries, classes) chances, and each query's familiarity."""


def scouts_lesson(lesson: Lesson, width: int) -> Lesson:
    """Return the lesson as the network that gave its last `width` columns sees it."""
    vectors, names = (unit(each[:, -width:]) for each in (lesson.vectors, lesson.names))
    return replace(lesson, vectors=vectors, names=names, rule="ridge")


def say_of(scout: Scores, sure: float, threshold: float) -> Array:
    """Return the scout's share of each answer: all where it is `sure`, none if it is unknown."""
    xp = array_namespace(*scout)
    margin = xp.minimum(highest(scout[0])[:, 0] - sure + _RAMP, scout[1] - max(threshold, 0.5))
    return xp.minimum(xp.maximum(margin / _RAMP, 0.0), 1.0)


def mixed(scout: Scores, both: Scores, say: Array) -> Scores:
    return both[0] + say[:, None] * (scout[0] - both[0]), both[1] + say * (scout[1] - both[1])


def scouted(
    scout: Verdicts, sure: float, threshold: float, ask: Callable[[Array], Verdicts]
) -> Verdicts:
    """Return the scout's verdicts, mixed with what `ask` gives for the rows it is unsure of."""
    chances, familiarity = scout.chances, scout.familiarity
    say = say_of((chances, familiarity), sure, threshold)
    if len(rows := np.flatnonzero(say < 1)):
        both, own = ask(rows), (chances[rows], familiarity[rows])
        chances[rows], familiarity[rows] = mixed(own, (both.chances, both.familiarity), say[rows])
        agree = chances[rows].argmax(axis=1) == both.chances.argmax(axis=1)
        scout.nearest[rows[agree]] = both.nearest[agree]
        scout.similarities[rows[agree]] = both.similarities[agree]
    return scout
