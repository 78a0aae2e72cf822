"""How close an input is to the nearest example of each class."""

from itertools import pairwise

import numpy as np
from array_api_compat import array_namespace

from handful.core.arrays import Array, highest
from handful.core.folds import Folds
from handful.core.lesson import Lesson

_CHUNK = 256
_NEAREST = 3
_USUAL_CROWDING, _MOST_CROWDING, _WEIGHT_OF_USUAL = 0.2, 0.5, 5.0


def closest_by_class(cosines: Array, lesson: Lesson) -> Array:
    """Return each query's highest cosine within each seen class. The others' columns are 0."""
    xp, seen = array_namespace(cosines), lesson.seen
    if not seen.any():
        return cosines @ lesson.members.astype(np.float32)
    ordered = xp.take(cosines, xp.asarray(np.concatenate(lesson.rows_of)), axis=1)
    edges = np.append(0, np.cumsum(lesson.counts[seen]))
    if isinstance(cosines, np.ndarray):  # The standard has no such call, and a loop is slow.
        closest = np.maximum.reduceat(ordered, edges[:-1], axis=1)
    else:
        closest = xp.concat([highest(ordered[:, a:b]) for a, b in pairwise(edges.tolist())], axis=1)
    return among_all(closest, seen)


def among_all(values: Array, seen: Array) -> Array:
    """Spread (queries, seen classes) values over all classes, with 0 for the others."""
    xp = array_namespace(values)
    return xp.take(values, xp.asarray(np.maximum(np.cumsum(seen) - 1, 0)), axis=1) * seen


def nearest_of_best(cosines: Array, lesson: Lesson, best: Array) -> tuple[Array, Array]:
    """Return the rows of the best class's few nearest examples, then -1s; and their cosines."""
    nearest = np.full((len(best), _NEAREST), -1)
    similarities = np.zeros(nearest.shape, np.float32)
    for column in np.unique(best):
        queries, rows = np.flatnonzero(best == column), lesson.rows_of[column]
        own = cosines[np.ix_(queries, rows)]
        order = np.argsort(-own, axis=1)[:, :_NEAREST]
        nearest[queries, : len(rows)] = rows[order]
        similarities[queries, : len(rows)] = np.take_along_axis(own, order, axis=1)
    return nearest, similarities


def hold_out(lesson: Lesson, folds: Folds) -> tuple[Array, Array, float]:
    """Return each probe's closest cosines without its fold, and the rows that each class has left.

    Third comes the crowding: the distance to a class's nearest example falls as its size to
    this power.
    """
    members, probes, rows = lesson.members, folds.probes, lesson.counts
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
                distances = 1 - cosines[lesson.rows_of[own]]
                nearing += np.log(distances[distances < 2].mean() / max(distances.min(), 1e-4))
                growth += np.log(max(folds.sizes[own] * left[at, own] / rows[own], 1))
        closest[start : start + _CHUNK] = closest_by_class(chunk, lesson)
    return closest, left, float(np.clip(nearing / growth, 0, _MOST_CROWDING))
