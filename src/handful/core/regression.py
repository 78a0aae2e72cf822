"""A number and its 90% interval from a few examples: a Gaussian process, checked on itself."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from handful.core.arrays import Array, squared_distances
from handful.core.folds import Fold

COVERAGE = 0.9

_ROWS_TO_TUNE_ON = 400
_CURVED_SHARES = (0.0, 0.5, 1.0)
_REACHES = (0.05, 0.2, 1.0, 4.0)
_NOISES = (1e-6, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
# The prior variance of the overall level: large, so that the data alone set it.
_LEVEL = 10.0


@dataclass(frozen=True)
class Covariance:
    """A straight-line kernel mixed with a Gaussian one."""

    curved_share: float
    reach: float
    noise: float

    def between(self, points: Array, others: Array) -> Array:
        curved = np.exp(-squared_distances(points, others) / (2 * self.reach))
        return _LEVEL + self.curved_share * curved + (1 - self.curved_share) * points @ others.T

    def noisy(self, points: Array) -> Array:
        return self.between(points, points) + self.noise * np.eye(len(points))

    def own(self, points: Array) -> Array:
        straight = (1 - self.curved_share) * (points**2).sum(axis=1)
        return _LEVEL + self.curved_share + straight + self.noise


@dataclass(frozen=True)
class Curve:
    centre: Array
    scale: Array
    points: Array
    covariance: Covariance
    inverse: Array
    level: float
    coefficients: Array
    width: float
    """Half the interval, in the process's standard deviations."""
    errors: Array
    """How far off each held-out example was."""

    def predict(self, queries: Array) -> tuple[Array, Array, Array]:
        """Return the values, half their intervals, and (queries, examples) squared distances."""
        points = (queries - self.centre) / self.scale
        towards = self.covariance.between(points, self.points)
        variances = self.covariance.own(points) - ((towards @ self.inverse) * towards).sum(axis=1)
        halves = self.width * np.sqrt(np.maximum(variances, self.covariance.noise))
        distances = squared_distances(points, self.points)
        return self.level + towards @ self.coefficients, halves, distances


def fit_curve(vectors: Array, values: Array, folds: list[Fold], mixed_units: bool) -> Curve:
    """Fit values to vectors. With `mixed_units`, each column is scaled on its own."""
    from scipy.special import stdtrit

    vectors = vectors.astype(np.float64)
    centre, variances = vectors.mean(axis=0), vectors.var(axis=0)
    scale = np.sqrt(variances * len(variances) if mixed_units else variances.sum(keepdims=True))
    scale[scale < 1e-9 * (np.abs(centre).max() + 1e-30)] = np.inf
    points, centred = (vectors - centre) / scale, values - values.mean()

    # Near-copies would make any curve look free of noise, so each counts once in the choice.
    distinct = np.sort(np.concatenate([fold.probes for fold in folds]))[:_ROWS_TO_TUNE_ON]
    candidates = [Covariance(*each) for each in product(_CURVED_SHARES, _REACHES, _NOISES)]
    covariance = min(candidates, key=lambda c: _surprise(c, points[distinct], centred[distinct]))
    inverse = np.linalg.inv(covariance.noisy(points))
    coefficients = inverse @ centred

    errors, deviations = [], []
    for fold in folds:
        left_out = np.linalg.inv(inverse[np.ix_(fold.left_out, fold.left_out)])
        at = np.searchsorted(fold.left_out, fold.probes)
        errors.append((left_out @ coefficients[fold.left_out])[at])
        deviations.append(np.sqrt(left_out.diagonal()[at]))
    misses = np.abs(np.concatenate(errors) / np.concatenate(deviations))

    # Three settings were chosen on these same rows, which costs degrees of freedom.
    count, freedom = len(misses), max(len(misses) - 3, 1)
    normal = stdtrit(freedom, (1 + COVERAGE) / 2) * np.sqrt((misses**2).sum() / max(count - 1, 1))
    observed = np.quantile(misses, COVERAGE, method="weibull")
    width = np.average([normal, observed], weights=[900, count**2])
    return Curve(
        centre,
        scale,
        points,
        covariance,
        inverse,
        values.mean(),
        coefficients,
        width,
        np.concatenate(errors),
    )


def _surprise(covariance: Covariance, points: Array, values: Array) -> float:
    """Minus the log marginal likelihood, at the best overall scale."""
    matrix = covariance.noisy(points)
    misfit = values @ np.linalg.solve(matrix, values) + 1e-300
    return (len(values) - 1) * np.log(misfit) / 2 + np.linalg.slogdet(matrix)[1] / 2
