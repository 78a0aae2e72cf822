"""Weights for a few kinds of evidence, fitted from a starting guess."""

from collections.abc import Sequence

import numpy as np

from handful.core.arrays import Array, log_softmax


def fit_weights(features: Array, truth: Array, guess: Array, spread: Array) -> Array:
    """Return the most probable weights of a softmax over `features @ weights`.

    Args:
        features: (rows, choices, kinds).
        truth: (rows, choices), each row's share of being right.
        guess: (kinds,) the prior's mean, and the answer where there are no rows.
        spread: (kinds, any); the prior is `guess + spread @ standard normals`.
    """
    if not len(features) or features.shape[1] < 2:
        return guess
    from scipy.optimize import minimize

    base, directions = features @ guess, features @ spread
    flat = directions.reshape(-1, spread.shape[1])

    def loss_and_slope(steps: Array) -> tuple[float, Array]:
        logs = log_softmax(base + (flat @ steps).reshape(base.shape))
        slope = (np.exp(logs) * truth.sum(axis=1, keepdims=True) - truth).ravel() @ flat
        return steps @ steps / 2 - (truth * logs).sum(), steps + slope

    start = np.zeros(spread.shape[1])
    # L-BFGS-B would wake SciPy's own BLAS threads, which then spin against NumPy's.
    found = minimize(loss_and_slope, start, jac=True, method="BFGS", options={"gtol": 1e-3})
    return guess + spread @ found.x


def pooled_weights(
    problems: Sequence[tuple[Array, Array]], guess: Sequence[float], worth: float = 30
) -> Array:
    """Fit one set of weights to (features, truth) problems of any sizes, each worth as much."""
    if not problems:
        return np.array(guess, float)
    width = max(features.shape[1] for features, _ in problems)
    stacked, truths = [], []
    for features, truth in problems:
        padding = ((0, 0), (0, width - features.shape[1]))
        absent = np.pad(np.zeros(truth.shape), padding, constant_values=-1e3)
        stacked.append(np.dstack([np.pad(features, (*padding, (0, 0))), absent]))
        truths.append(np.pad(truth * worth / truth[:, 0].size, padding))
    spread = np.eye(len(guess) + 1, len(guess)) * np.maximum(np.abs(guess), 1)
    fitted = fit_weights(np.vstack(stacked), np.vstack(truths), np.append(guess, 1.0), spread)
    return fitted[:-1]


def yes_or_no(features: Array) -> Array:
    """Turn (..., kinds) features of yes-or-no questions into (questions, 2, kinds) choices."""
    yes = features.reshape(-1, features.shape[-1])
    return np.stack([yes, np.zeros_like(yes)], axis=1)


def answers(is_yes: Array) -> Array:
    """Return the (questions, 2) truth that goes with `yes_or_no`."""
    return np.stack([is_yes.ravel(), ~is_yes.ravel()], axis=1).astype(float)
