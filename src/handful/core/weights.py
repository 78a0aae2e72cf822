"""Weights for a few kinds of evidence, fitted from a starting guess."""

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
    return guess + spread @ minimize(loss_and_slope, start, jac=True, method="L-BFGS-B").x


def yes_or_no(features: Array) -> Array:
    """Turn (..., kinds) features of yes-or-no questions into (questions, 2, kinds) choices."""
    yes = features.reshape(-1, features.shape[-1])
    return np.stack([yes, np.zeros_like(yes)], axis=1)


def answers(is_yes: Array) -> Array:
    """Return the (questions, 2) truth that goes with `yes_or_no`."""
    return np.stack([is_yes.ravel(), ~is_yes.ravel()], axis=1).astype(float)
