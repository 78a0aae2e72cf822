"""A linear discriminant, which takes ridge's place in a large lesson where it proves the better.

With a thousand noisy classes, each is too small a share of ridge's squared error to be fitted well.
"""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from handful.core.arrays import Array
from handful.core.folds import Folds
from handful.core.lesson import Lesson

_ENOUGH_ROWS, _CHUNK, _PARTS = 50_000, 5000, 3
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Discriminant:
    """Scores a class by the cosine to its mean, once the spread within classes is evened out."""

    centre: Array
    directions: Array
    """(classes, dim)."""

    def scores(self, queries: Array) -> Array:
        """Return (queries, classes), centred over the classes."""
        found = (queries - self.centre) @ self.directions.T
        return found - array_namespace(found).mean(found, axis=1, keepdims=True)


def if_better(lesson: Lesson, folds: Folds, by_ridge: Array) -> tuple[Discriminant, Array] | None:
    """Return the fit and its held-out scores, if those beat ridge's for the same probes."""
    if (
        lesson.multi_label
        or lesson.plain_rule
        or not lesson.seen.all()
        or len(folds.folds) < _PARTS
    ):
        return None
    classes, scores = lesson.members.argmax(axis=1), []
    for part in np.array_split(np.arange(len(folds.folds)), _PARTS):
        is_kept = np.ones(len(classes), bool)
        is_kept[np.concatenate([folds.folds[at].left_out for at in part])] = False
        if not is_kept.any():
            return None
        probes = np.concatenate([folds.folds[at].probes for at in part])
        scores.append(fit_discriminant(lesson, is_kept).scores(lesson.vectors[probes]))
    held_out, truth = np.concatenate(scores), classes[folds.probes]
    own, rival = (np.mean(each.argmax(axis=1) == truth) for each in (held_out, by_ridge))
    if own < rival + _LEAST_GAIN:
        return None
    return fit_discriminant(lesson), held_out


def fit_discriminant(lesson: Lesson, is_kept: Array = True) -> Discriminant:
    is_kept = np.broadcast_to(is_kept, len(vectors := lesson.vectors))
    sample = np.flatnonzero(is_kept)[:_ENOUGH_ROWS]
    chunks = np.split(sample, range(_CHUNK, len(sample), _CHUNK))
    centre = sum(vectors[rows].sum(axis=0) for rows in chunks) / len(sample)
    kept = (rows[is_kept[rows]] for rows in lesson.rows_of)
    means = np.array([vectors[rows].mean(axis=0) if len(rows) else centre for rows in kept])
    offsets = (vectors[rows] - means[lesson.members[rows].argmax(axis=1)] for rows in chunks)
    covariance: Array = sum(each.T @ each for each in offsets) / len(sample)
    covariance[np.diag_indices(len(covariance))] += covariance.diagonal().mean() + 1e-9
    solved = np.linalg.solve(covariance, (means - centre).T).T
    lengths = np.sqrt((solved * (means - centre)).sum(axis=1, keepdims=True) + 1e-12)
    return Discriminant(centre, solved / lengths)
