"""A linear discriminant, which takes ridge's place in a large lesson where it proves the better.

With a thousand noisy classes, each is too small a share of ridge's squared error to be fitted well.
"""

from dataclasses import dataclass, replace

import numpy as np
from array_api_compat import array_namespace

from handful.core.arrays import Array
from handful.core.folds import Folds
from handful.core.lesson import Lesson

_ENOUGH_ROWS, _PARTS = 10_000, 3
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Discriminant:
    """Scores a class by the cosine to its mean, once the spread within classes is evened out."""

    centre: Array
    precision: Array
    directions: Array
    """(classes, dim)."""

    def scores(self, queries: Array) -> Array:
        """Return (queries, classes), centred over the classes."""
        found = (queries - self.centre) @ self.directions.T
        return found - array_namespace(found).mean(found, axis=1, keepdims=True)

    def with_means(self, means: Array, classes: Array) -> Discriminant:
        offsets, directions = means - self.centre, self.directions.copy()
        solved = offsets @ self.precision
        directions[classes] = solved / np.sqrt((solved * offsets).sum(1, keepdims=True) + 1e-12)
        return replace(self, directions=directions)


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
        scores.append(_fit(lesson, classes, is_kept).scores(lesson.vectors[probes]))
    held_out, truth = np.concatenate(scores), classes[folds.probes]
    own, rival = (np.mean(each.argmax(axis=1) == truth) for each in (held_out, by_ridge))
    if own < rival + _LEAST_GAIN:
        return None
    return _fit(lesson, classes, np.ones(len(classes), bool)), held_out


def _fit(lesson: Lesson, classes: Array, is_kept: Array) -> Discriminant:
    vectors, sample = lesson.vectors, np.flatnonzero(is_kept)[:_ENOUGH_ROWS]
    centre, kept = vectors[sample].mean(axis=0), (rows[is_kept[rows]] for rows in lesson.rows_of)
    means = np.array([vectors[rows].mean(axis=0) if len(rows) else centre for rows in kept])
    offsets = vectors[sample] - means[classes[sample]]
    covariance = offsets.T @ offsets / len(sample)
    floor = covariance.diagonal().mean() + np.float32(1e-9)
    precision = np.linalg.inv(covariance + floor * np.eye(len(covariance), dtype=np.float32))
    return Discriminant(centre, precision, means).with_means(means, slice(None))
