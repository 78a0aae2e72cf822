"""How close an input is to the nearest example of each class."""

import numpy as np

from handful.core.arrays import Array
from handful.core.folds import Folds
from handful.core.lesson import Lesson

_CHUNK = 256
_USUAL_CROWDING, _MOST_CROWDING, _WEIGHT_OF_USUAL = 0.2, 0.5, 5.0


def closest_by_class(cosines: Array, members: Array) -> Array:
    """Return each query's highest cosine within each class, and -1 for a class with no example."""
    closest = np.full((len(cosines), members.shape[1]), -1.0)
    classes, rows = np.nonzero(members.T)
    present, starts = np.unique(classes, return_index=True)
    if len(rows):
        closest[:, present] = np.maximum.reduceat(cosines[:, rows], starts, axis=1)
    return closest


def hold_out(lesson: Lesson, folds: Folds) -> tuple[Array, Array, float]:
    """Return each probe's closest cosines without its fold, and the rows that each class has left.

    Third comes the crowding: the distance to a class's nearest example falls as its size to
    this power.
    """
    members, probes, rows = lesson.members, folds.probes, lesson.members.sum(axis=0)
    left_out = [fold.left_out for fold in folds.folds for _ in fold.probes]
    closest, left = np.zeros((2, len(probes), len(rows)))
    nearing, growth = _USUAL_CROWDING * _WEIGHT_OF_USUAL, _WEIGHT_OF_USUAL
    for start in range(0, len(probes), _CHUNK):
        chunk = lesson.vectors[probes[start : start + _CHUNK]] @ lesson.vectors.T
        for at, cosines in enumerate(chunk, start):
            cosines[left_out[at]] = -1
            left[at] = rows - members[left_out[at]].sum(axis=0)
            own = members[probes[at]].argmax()
            if members[probes[at], own] and left[at, own] > 1:
                distances = 1 - cosines[members[:, own]]
                nearing += np.log(distances[distances < 2].mean() / max(distances.min(), 1e-4))
                growth += np.log(max(folds.sizes[own] * left[at, own] / rows[own], 1))
        closest[start : start + _CHUNK] = closest_by_class(chunk, members)
    return closest, left, float(np.clip(nearing / growth, 0, _MOST_CROWDING))
