"""A number and its 90% interval from a few examples: Gaussian processes, checked on themselves."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from handful.core.arrays import Array, inverse_of, softmax, squared_distances
from handful.core.folds import Fold

COVERAGE = 0.9

_ROWS_TO_TUNE_ON = 400
_ROWS_IN_ALL_PROCESSES = 1500
_HOPELESS = 8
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
class Process:
    """One covariance, conditioned on the examples."""

    covariance: Covariance
    inverse: Array
    coefficients: Array
    variance: float
    """What the covariance is multiplied by, to be in the values' units."""

    @classmethod
    def fit(cls, covariance: Covariance, points: Array, values: Array) -> Process:
        inverse = inverse_of(covariance.noisy(points))
        coefficients = inverse @ values
        return cls(covariance, inverse, coefficients, values @ coefficients / (len(values) - 1))

    def predict(self, queries: Array, points: Array) -> tuple[Array, Array]:
        """Return the means and variances."""
        towards = self.covariance.between(queries, points)
        left = self.covariance.own(queries) - ((towards @ self.inverse) * towards).sum(axis=1)
        return towards @ self.coefficients, self.variance * np.maximum(left, self.covariance.noise)

    def hold_out(self, folds: list[Fold]) -> tuple[Array, Array]:
        """Return each probe's error and variance when its fold is left out."""
        errors, variances = [], []
        for fold in folds:
            left_out = np.linalg.inv(self.inverse[np.ix_(fold.left_out, fold.left_out)])
            at = np.searchsorted(fold.left_out, fold.probes)
            errors.append((left_out @ self.coefficients[fold.left_out])[at])
            variances.append(left_out.diagonal()[at])
        return np.concatenate(errors), self.variance * np.concatenate(variances)


@dataclass(frozen=True)
class Curve:
    centre: Array
    scale: Array
    points: Array
    level: float
    processes: list[Process]
    weights: Array
    width: float
    """Half the interval, in standard deviations."""
    errors: Array
    """How far off each held-out example was."""

    def predict(self, queries: Array) -> tuple[Array, Array, Array]:
        """Return the values, half their intervals, and (queries, examples) squared distances."""
        points = (queries - self.centre) / self.scale
        each = [process.predict(points, self.points) for process in self.processes]
        means, deviations = _mixture(each, self.weights)
        return self.level + means, self.width * deviations, squared_distances(points, self.points)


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
    most = max(_ROWS_IN_ALL_PROCESSES // len(points), 1)
    covariances, weights = _likeliest(points[distinct], centred[distinct], most)
    processes = [Process.fit(covariance, points, centred) for covariance in covariances]

    errors, deviations = _mixture([process.hold_out(folds) for process in processes], weights)
    misses, count = np.abs(errors) / (deviations + 1e-300), len(errors)
    # Errors are not quite normal, so their own quantile takes over once there are enough.
    normal = stdtrit(max(count - 2, 1), (1 + COVERAGE) / 2) * max(np.sqrt(np.mean(misses**2)), 1)
    observed = np.quantile(misses, COVERAGE, method="weibull")
    width = np.average([normal, observed], weights=[900, count**2])
    return Curve(centre, scale, points, values.mean(), processes, weights, width, errors)


def _likeliest(points: Array, values: Array, most: int) -> tuple[list[Covariance], Array]:
    """Return the covariances that best explain the values, and their probabilities.

    A few rows fit many curves. Trusting the best one alone would make the interval too narrow.
    """
    candidates = [Covariance(*each) for each in product(_CURVED_SHARES, _REACHES, _NOISES)]
    shapes = product(_CURVED_SHARES, _REACHES)
    surprises = np.concatenate([_surprises(Covariance(*s, 0), points, values) for s in shapes])
    order = np.argsort(surprises, kind="stable")[:most]
    order = order[surprises[order] < surprises.min() + _HOPELESS]
    return [candidates[i] for i in order], softmax(-surprises[order])


def _surprises(noiseless: Covariance, points: Array, values: Array) -> Array:
    """Return minus the log marginal likelihood for each noise, at the best overall scale."""
    # Noise only shifts the eigenvalues, so one decomposition serves for all.
    eigenvalues, axes = np.linalg.eigh(noiseless.between(points, points))
    variances = np.add.outer(_NOISES, eigenvalues.clip(0))
    misfits = ((values @ axes) ** 2 / variances).sum(axis=1) + 1e-300
    return (len(values) - 1) * np.log(misfits) / 2 + np.log(variances).sum(axis=1) / 2


def _mixture(parts: list[tuple[Array, Array]], weights: Array) -> tuple[Array, Array]:
    """Return the means and standard deviations of a mixture of (means, variances)."""
    means, variances = np.swapaxes(parts, 0, 1)
    mean = weights @ means
    return mean, np.sqrt(weights @ (variances + (means - mean) ** 2))
