"""The smaller network answers first, and the larger is asked only about close calls."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from array_api_compat import array_namespace

from handful.core.arrays import Array, highest, unit
from handful.core.judge import HeldOut, Verdicts
from handful.core.lesson import Lesson

# The scout's say fades out over this much confidence or familiarity, so that no rounding error
# can cause a jump.
_RAMP = 0.1
_USUAL_SHARE_MENDED = 0.2

Scores = tuple[Array, Array]
"""(queries, classes) chances, and each query's familiarity."""


def scouts_lesson(lesson: Lesson, width: int) -> Lesson:
    """Return the lesson as the network that gave its last `width` columns sees it."""
    vectors, names = (unit(each[:, -width:]) for each in (lesson.vectors, lesson.names))
    return replace(lesson, vectors=vectors, names=names, rule="ridge")


def doubt_allowed(most: float, lesson: Lesson, scout: HeldOut, both: HeldOut) -> float:
    """Return the chance of being wrong up to which the scout answers alone.

    It falls where the larger network mends much of the scout's error, or nothing shows how much.
    """
    if not len(scout.rows) or not len(both.rows):
        return most * _USUAL_SHARE_MENDED
    own, theirs = (1 - each.chances[lesson.members[each.rows]].mean() for each in (scout, both))
    mended = 1 - theirs / max(own, 1e-6)
    return float(most * _USUAL_SHARE_MENDED / max(mended, _USUAL_SHARE_MENDED))


def say_of(scout: Scores, allowed: float, floor: float) -> Array:
    """Return the scout's share of each answer: all if it is sure, none up to a familiarity."""
    xp = array_namespace(*scout)
    sureness = 1 - (1 - highest(scout[0])[:, 0] - allowed) / min(allowed, _RAMP)
    share = xp.minimum(sureness, (scout[1] - floor) / _RAMP)
    return xp.minimum(xp.maximum(share, 0.0), 1.0)


def mixed(scout: Scores, both: Scores, say: Array) -> Scores:
    return both[0] + say[:, None] * (scout[0] - both[0]), both[1] + say * (scout[1] - both[1])


def scouted(
    scout: Verdicts, allowed: float, floor: float, ask: Callable[[Array], Verdicts]
) -> Verdicts:
    """Return the scout's verdicts, mixed with what `ask` gives for the rows it is unsure of."""
    chances, familiarity = scout.chances, scout.familiarity
    say = say_of((chances, familiarity), allowed, floor)
    if len(rows := np.flatnonzero(say < 1)):
        both, own = ask(rows), (chances[rows], familiarity[rows])
        chances[rows], familiarity[rows] = mixed(own, (both.chances, both.familiarity), say[rows])
        agree = chances[rows].argmax(axis=1) == both.chances.argmax(axis=1)
        scout.nearest[rows[agree]] = both.nearest[agree]
        scout.similarities[rows[agree]] = both.similarities[agree]
    return scout
