"""Which examples to leave out together, so that none is judged by its own near-copy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from handful.core.arrays import Array

# More held-out rows than this would sharpen no estimate enough to pay for them.
_MOST_PROBES = 3000
# A near-copy is much nearer to its original than the next class is, or than its class is wide.
_SHARE_OF_CLASS_GAP, _SHARE_OF_CLASS_WIDTH = 0.2, 0.3
_SAME_SPELLING = 0.75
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


def make_folds(
    vectors: Array,
    members: Array,
    groups: Array,
    copy_distance: float,
    sketches: Array | None = None,
) -> Folds:
    """Choose one probe from each set of near-copies. The rows' order must carry no meaning.

    Args:
        vectors: (examples, dim) unit vectors.
        members: (examples, classes) booleans.
        groups: (examples,) numbers; rows that share one are left out together.
        copy_distance: the largest 1 - cosine that may count as a near-copy.
        sketches: for texts, unit vectors of their spelling.
    """
    strata = _strata(members)
    radius = np.clip(_copy_radius(vectors, strata), 1e-3, copy_distance)
    sample = evenly(members, _MOST_PROBES)

    # For each sampled row: which rows are near it, as bits, and how central it is among them.
    near, centrality = np.zeros((len(sample), -(-len(vectors) // 8)), np.uint8), []
    spellings = None if sketches is None else cosine_rows(sketches, sample)
    for at, cosines in enumerate(cosine_rows(vectors, sample)):
        row = sample[at]
        is_near = cosines > 1 - radius
        if spellings:
            is_near |= (next(spellings) > _SAME_SPELLING) & (strata == strata[row])
        is_near[row] = True
        near[at] = np.packbits(is_near)
        centrality.append(cosines[is_near].sum().round(3))

    shares, copies = np.zeros(len(vectors)), dict[bytes, Array]()
    by_group: dict[int, list[tuple[int, Array]]] = {}
    for at in np.argsort(-np.array(centrality), kind="stable"):
        row = sample[at]
        if not shares[row]:
            # Two copies may each be near their original and not near each other: go two steps.
            neighbours = np.unpackbits(near[at])[sample] > 0
            family = np.flatnonzero(np.unpackbits(np.bitwise_or.reduce(near[neighbours])))
            new = family[(strata[family] == strata[row]) & (shares[family] == 0)]
            shares[new] = 1 / len(new)
            by_group.setdefault(groups[row], []).append((row, family))
            if len(family) > 1:
                copies[family.tobytes()] = family  # Copies with two labels are found from each.

    folds = [
        Fold(
            np.array([row for row, _ in found]),
            np.unique(np.concatenate([np.flatnonzero(groups == group), *(n for _, n in found)])),
        )
        for group, found in sorted(by_group.items())
    ]
    rows, sampled = members.sum(axis=0), members[sample]
    sizes = rows * (shares[sample] @ sampled) / np.maximum(sampled.sum(axis=0), 1)
    return Folds(folds, np.where(rows > 0, np.maximum(sizes, 1), 0), list(copies.values()))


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


def _copy_radius(vectors: Array, strata: Array) -> float:
    if len(np.unique(strata)) < 2:
        return np.inf
    rows = np.arange(min(len(vectors), _CHUNK))
    distances, alike = 1 - vectors[rows] @ vectors.T, strata[rows, None] == strata
    gap = np.median(np.where(alike, 2, distances).min(axis=1))
    alike[rows, rows] = False
    width = np.median(distances[alike]) if alike.any() else 0
    return float(max(_SHARE_OF_CLASS_GAP * gap, _SHARE_OF_CLASS_WIDTH * width))
