"""Learns what varies within an identity, and how alike two identities can look."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from handful.core.arrays import Array, sigmoid, squared_distances
from handful.core.episodes import rows_by_class
from handful.core.folds import make_folds
from handful.core.weights import answers, fit_weights, yes_or_no

DEFAULT_FALSE_ACCEPTS = 0.01
FEWEST_IDENTITIES = 4
"""Two to learn from, and two others to tell apart."""

# A direction is played down once it holds more than this share of all variance within identities.
_NEGLIGIBLE = 0.003
_MOST_ROWS, _MOST_ROWS_EACH = 1200, 20
_MOST_SCORES = 20_000

Compare = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Metric:
    """Within-class covariance normalisation (Hatch, Kajarekar and Stolcke 2006), then a cosine."""

    centre: Array
    directions: Array
    """(any, dim) unit vectors along which one identity's items vary."""
    shrinkage: Array
    reach: float
    """The usual distance of an example from the centre."""

    def place(self, vectors: Array) -> Array:
        offsets = vectors - self.centre
        offsets -= (offsets @ self.directions.T * self.shrinkage) @ self.directions
        # Any two items far from all examples lie in one direction from them. Keep them apart.
        lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
        return offsets / np.clip(lengths, 1e-6, self.reach)


def similarities(first: Array, second: Array) -> Array:
    """Return (..., first, second) from -1 to 1. For unit vectors it is their cosine."""
    return np.clip(1 - squared_distances(first, second) / 2, -1, 1)


def fit_metric(vectors: Array, identities: Array) -> Metric:
    same = (identities[:, None] == identities).astype(np.float32)
    residuals = vectors - same @ vectors / same.sum(axis=1, keepdims=True)
    variances, mixes = np.linalg.eigh(residuals @ residuals.T)
    floor = _NEGLIGIBLE * variances.sum() + 1e-6
    kept = variances > floor / 20
    directions = mixes[:, kept].T @ residuals / np.sqrt(variances[kept, None])
    centre = vectors.mean(axis=0)
    reach = max(float(np.median(np.linalg.norm(vectors - centre, axis=1))), 1e-3)
    return Metric(centre, directions, 1 - (1 + variances[kept] / floor) ** -0.5, reach)


@dataclass(frozen=True)
class Examiner:
    """A metric, with the similarities that it gives to identities which it has not learned."""

    metric: Metric | None
    """None where a learned head compares."""
    alike: Array
    unlike: Array
    identities: float
    calibration: Array

    def threshold(self, rate: float) -> float:
        """Return the similarity that this share of pairs of different identities would reach."""
        from scipy.special import stdtrit

        # Pairs share their identities, so it is those that count as the sample.
        spreads = stdtrit(self.identities - 1, 1 - rate) * np.sqrt(1 + 1 / self.identities)
        levels = np.arctanh(np.clip(self.unlike, -0.999, 0.999))
        bound = np.tanh(levels.mean() + spreads * levels.std())
        return float(max(bound, np.quantile(self.unlike, 1 - rate)))

    def chance_alike(self, similarity: Array) -> Array:
        """Return the chance of one identity, where beforehand one was as likely as two."""
        return sigmoid(similarity * self.calibration[0] + self.calibration[1])


def fit_examiner(
    vectors: Array,
    identities: Array,
    groups: Array,
    copy_distance: float,
    head: tuple[Compare, Array] | None = None,
) -> Examiner:
    """Fit on unit vectors, whose order must carry no meaning. `groups` are as for `make_folds`.

    A `head`, with what it reads of each example, has its metric already and needs only a threshold.
    """
    rows = sample_of(identities)
    vectors, identities = vectors[rows], np.unique(identities[rows], return_inverse=True)[1]
    related, count = (
        related_pairs(vectors, identities, groups[rows], copy_distance),
        identities.max() + 1,
    )

    random, scores = np.random.default_rng(0), []
    if head:
        scores.append(pair_scores(head[1][rows], identities, related, head[0]))
    for _ in range(0 if head else np.clip(600 // count, 4, 30)):
        held = np.isin(identities, random.permutation(count)[: max(count // 4, 2)])
        placed = fit_metric(vectors[~held], identities[~held]).place(vectors[held])
        scores.append(pair_scores(placed, identities[held], related[np.ix_(held, held)]))
    alike, unlike = (
        random.permutation(np.concatenate(each))[:_MOST_SCORES]
        for each in zip(*scores, strict=True)
    )
    metric = None if head else fit_metric(vectors, identities)
    return Examiner(metric, alike, unlike, float(count), _calibrate(alike, unlike, count))


def sample_of(identities: Array) -> Array:
    """Return as many rows as pairs can be made of quickly, identities with several rows first."""
    by_class = sorted(rows_by_class(identities), key=lambda rows: (len(rows) == 1, rows[0]))
    most = np.clip(_MOST_ROWS // len(by_class), 4, _MOST_ROWS_EACH)
    return np.sort(np.concatenate([rows[:most] for rows in by_class])[:_MOST_ROWS])


def related_pairs(vectors: Array, identities: Array, groups: Array, copy_distance: float) -> Array:
    """Return which pairs are near-copies or of one group, and so too easy to match."""
    related = groups[:, None] == groups
    members = identities[:, None] == np.unique(identities)
    for copies in make_folds(vectors, members, groups, copy_distance).copies:
        related[np.ix_(copies, copies)] = True
    return related


def pair_scores(
    placed: Array, identities: Array, related: Array, compare: Compare = similarities
) -> tuple[Array, Array]:
    """Return the similarities of unrelated pairs of one identity, and of all pairs of two."""
    scores, same = compare(placed, placed), identities[:, None] == identities
    return scores[np.triu(same & ~related, 1)], scores[np.triu(~same, 1)]


def _calibrate(alike: Array, unlike: Array, identities: int) -> Array:
    """Return the slope and offset from a similarity to the log-odds of one identity."""
    is_alike = np.arange(len(alike) + len(unlike)) < len(alike)
    worth = 2 * identities / np.where(is_alike, max(len(alike), 1), len(unlike))
    features = np.column_stack([np.concatenate([alike, unlike]), np.ones(len(is_alike))])
    # Before any pair of one identity is seen: even odds two spreads above the usual stranger.
    spread = max(unlike.std(), 0.05)
    guess = np.array([1, -unlike.mean() - 2 * spread]) * 2 / spread
    leeway = np.column_stack([guess / 2, [0, 2]])
    truth = answers(is_alike) * worth[:, None] * bool(len(alike))
    return fit_weights(yes_or_no(features), truth, guess, leeway)
