"""Brings a large classifier up to date with a few more examples, without fitting it afresh."""

from dataclasses import replace

import numpy as np

from handful.core.arrays import Array
from handful.core.constants import Constants
from handful.core.discriminant import fit_discriminant
from handful.core.evidence import Targets, penalties_of
from handful.core.judge import Judge
from handful.core.lesson import Lesson

# Within these, the blend, the calibration and the cut for unknown would hardly move.
_MOST_GROWTH, _MOST_GROWTH_OF_A_CLASS = 1.003, 1.2
# A class is weighed anew once it has grown by this, which a large one seldom does.
_STALE_WEIGHT = 1.02


def grown(judge: Judge, lesson: Lesson, is_new: Array, constants: Constants) -> Judge | None:
    """Return the judge for a lesson that has gained these rows, or None if it needs a new fit."""
    witness, counts = judge.witness, lesson.counts
    if (
        witness.ridge.inverse is None
        or counts.sum() > _MOST_GROWTH * judge.counts.sum()
        or (counts > _MOST_GROWTH_OF_A_CLASS * judge.counts).any()
        or np.count_nonzero(is_new) > (_MOST_GROWTH - 1) * len(is_new)
    ):
        return None
    is_stale = (counts > _STALE_WEIGHT * judge.weighed_counts) & (not lesson.multi_label)
    weighed = np.where(is_stale, counts, judge.weighed_counts)
    rows = np.flatnonzero(is_new | lesson.members[:, is_stale].any(axis=1))
    before, after = (
        1 / penalties_of(lesson.members[rows], each, witness.shots, lesson.multi_label)
        for each in (judge.weighed_counts, weighed)
    )
    changes = (after - before * ~is_new[rows]) / constants.penalty
    targets = Targets(lesson, witness.name_ridge)[rows]
    ridge = witness.ridge.reweighted(lesson.vectors[rows], targets, changes)
    gained = lesson.members[is_new].sum(axis=0)
    sizes = witness.sizes * counts / np.maximum(counts - gained, 1)
    linear = witness.discriminant and fit_discriminant(lesson)
    return replace(
        judge,
        witness=replace(witness, ridge=ridge, sizes=sizes, discriminant=linear),
        held_out=replace(judge.held_out, rows=np.flatnonzero(~is_new)[judge.held_out.rows]),
        weighed_counts=weighed,
    )
