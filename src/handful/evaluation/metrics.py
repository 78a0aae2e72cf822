"""Figures that say how good predictions are."""

from statistics import NormalDist

import numpy as np

from handful.core.arrays import Array

_Z = NormalDist().inv_cdf(0.95)
_DEPENDENCE = 1.5


def interval(share: float, count: float) -> tuple[float, float]:
    """Return Wilson's 90% interval for a share seen in this many independent trials."""
    centre = share + _Z**2 / (2 * count)
    half = _Z * np.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2))
    low, high = np.clip(np.array([centre - half, centre + half]) / (1 + _Z**2 / count), 0, 1)
    return float(low), float(high)


def held_out_interval(share: float, count: float, shots: float) -> tuple[float, float]:
    """Return the interval for a whole model, from examples that were each held out in turn.

    Those predictions share their examples, so they vary more than independent trials would. And
    each was made with its class one example short, so the whole model may do a little better.
    """
    count, better = count / _DEPENDENCE, share + share * (1 - share) / max(shots, 1)
    return interval(share, count)[0], interval(better, count)[1]


def mean_and_margin(values: Array) -> tuple[float, float]:
    """Return the mean of independent values, and half the width of its 95% interval."""
    from scipy.special import stdtrit

    error = values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean()), float(stdtrit(len(values) - 1, 0.975) * error)


def independent_trials(right: Array, weights: Array, groups: Array) -> float:
    """Return how many independent trials these are worth, where a group's rows succeed together."""
    weights = weights / weights.sum()
    share, by_weight = right @ weights, 1 / (weights @ weights)
    variance = (np.bincount(groups, weights * (right - share)) ** 2).sum()
    return float(min(by_weight, share * (1 - share) / variance) if variance > 1e-12 else by_weight)


def calibration_error(confidence: Array, right: Array) -> float:
    """Return the mean gap between confidence and accuracy, over ten bins of equal count."""
    bins = np.array_split(np.argsort(confidence), 10)
    return float(sum(abs((confidence[b] - right[b]).sum()) for b in bins) / len(right))


def f1(given: Array, truth: Array, axis: int | None = None) -> Array:
    """Return F1 for (rows, classes) booleans: micro, or with `axis=0` for each class."""
    return 2 * (given & truth).sum(axis) / np.maximum(given.sum(axis) + truth.sum(axis), 1)
