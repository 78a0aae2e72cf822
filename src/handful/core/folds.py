"""Which examples to leave out together, so that none is judged by its own near-copy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from handful.core.arrays import Array

# More held-out rows than this would sharpen no estimate enough to pay for them.
_MOST_PROBES = 3000
# A near-copy is much nearer to its original than any class is to the next.
_SHARE_OF_CLASS_GAP = 0.4
_CHUNK = 256


@dataclass(frozen=True)
class Fold:
    probes: Array
    """The rows to predict."""
    left_out: Array
    """The sorted rows to predict them without: the probes, their near-copies and their group."""


@dataclass(frozen=True)
class Folds:
    folds: list[Fold]
    sizes: Array
    """How many distinct examples each class has, a set of near-copies counting as one."""
    copies: list[Array]
    """The sets of near-copies that were found."""

    @property
    def probes(self) -> Array:
        return np.concatenate([np.zeros(0, int), *(fold.probes for fold in self.folds)])


def make_folds(vectors: Array, members: Array, groups: Array, copy_distance: float) -> Folds:
    """Choose one probe from each set of near-copies. The rows' order must carry no meaning.

    Args:
        vectors: (examples, dim) unit vectors.
        members: (examples, classes) booleans.
        groups: (examples,) numbers; rows that share one are left out together.
        copy_distance: the largest 1 - cosine that may count as a near-copy.
    """
    strata = _strata(members)
    radius = min(copy_distance, _SHARE_OF_CLASS_GAP * _class_gap(vectors, strata))
    sample = evenly(members, _MOST_PROBES)

    covered = np.zeros(len(vectors), bool)
    shares, copies = [], []
    by_group: dict[int, list[tuple[int, Array]]] = {}
    for row, cosines in zip(sample, cosine_rows(vectors, sample), strict=True):
        cosines[row] = 1
        near = np.flatnonzero(cosines >= 1 - max(radius, 1e-3))
        shares.append(1 / np.count_nonzero(strata[near] == strata[row]))
        if not covered[row]:
            covered[near[strata[near] == strata[row]]] = True
            by_group.setdefault(groups[row], []).append((row, near))
            copies += [near] if len(near) > 1 else []

    folds = [
        Fold(
            np.array([row for row, _ in found]),
            np.unique(np.concatenate([np.flatnonzero(groups == group), *(n for _, n in found)])),
        )
        for group, found in by_group.items()
    ]
    rows, sampled = members.sum(axis=0), members[sample]
    sizes = rows * (np.array(shares) @ sampled) / np.maximum(sampled.sum(axis=0), 1)
    return Folds(folds, np.where(rows > 0, np.maximum(sizes, 1), 0), copies)


def cosine_rows(vectors: Array, rows: Array) -> Iterator[Array]:
    """Yield each row's cosines to all vectors, never holding many at once."""
    for start in range(0, len(rows), _CHUNK):
        yield from vectors[rows[start : start + _CHUNK]] @ vectors.T


def evenly(members: Array, count: int) -> Array:
    """Return up to `count` rows, from each class in turn: small ones whole, large ones cut."""
    strata = _strata(members)
    turns = np.zeros(len(strata), int)
    for stratum in np.unique(strata):
        turns[strata == stratum] = np.arange(np.count_nonzero(strata == stratum))
    return np.sort(np.argsort(turns, kind="stable")[:count])


def _strata(members: Array) -> Array:
    return np.where(members.any(axis=1), members.argmax(axis=1), -1)


def _class_gap(vectors: Array, strata: Array) -> float:
    """Return the usual distance from an example to the nearest one of another class."""
    if len(np.unique(strata)) < 2:
        return np.inf
    rows = np.arange(min(len(vectors), _CHUNK))
    cosines = np.where(strata[rows, None] != strata, vectors[rows] @ vectors.T, -1)
    return float(1 - np.median(cosines.max(axis=1)))
