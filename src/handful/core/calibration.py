"""Turns logits into chances that mean what they say."""

import numpy as np
from array_api_compat import array_namespace

from handful.core.arrays import Array, highest, sigmoid, softmax
from handful.core.weights import answers, fit_weights, yes_or_no

_SPREAD = np.diag([0.25, 0.4])
_CUTS = np.linspace(0.05, 0.6, 56)
_ROWS_BEHIND_USUAL_CUT = 20


def lead_of(logits: Array) -> Array:
    """Return (queries, 2): the log-odds of the best class against all others, and a one."""
    xp = array_namespace(logits)
    behind = xp.astype(logits - highest(logits), xp.float64)
    others = xp.sum(xp.exp(behind) * ~_is_best(logits), axis=1)
    return xp.stack([-xp.log(others + np.exp(-40)), xp.ones_like(others)], axis=1)


def _is_best(logits: Array) -> Array:
    xp = array_namespace(logits)
    columns = xp.cumulative_sum(xp.ones_like(logits, dtype=xp.int64), axis=1) - 1
    return columns == xp.argmax(logits, axis=1, keepdims=True)


def fit_calibration(logits: Array, truth: Array, guess: Array) -> Array:
    """Return the slope and offset that turn the best class's lead into its chance."""
    right = truth[np.arange(len(truth)), logits.argmax(axis=1)]
    slope, offset = fit_weights(yes_or_no(lead_of(logits)), answers(right), guess, _SPREAD)
    return np.array([max(slope, 0.1), offset])


def chances(logits: Array, calibration: Array) -> Array:
    """Return chances that sum to one and keep the logits' order, with the best one calibrated."""
    xp, shares = array_namespace(logits), softmax(logits)
    top, even = highest(shares), xp.mean(shares, axis=1, keepdims=True)
    wanted = xp.maximum(sigmoid(lead_of(logits) @ calibration)[:, None], 1.001 * even)
    # Move toward certainty or toward even odds, as far as it takes.
    goal = xp.where(wanted > top, xp.astype(_is_best(logits), even.dtype), even)
    room = highest(goal) - top
    return shares + (goal - shares) * (wanted - top) / xp.where(room == 0, 1.0, room)


def fit_label_cut(logits: Array, truth: Array, guess: float) -> float:
    """Return the chance above which to give a label, for the best micro-F1.

    For calibrated chances that is half the best F1 (Lipton et al. 2014, arXiv:1402.1892), which
    is steadier than the best cut itself.
    """
    best = 0.0
    for cut in _CUTS:
        given = sigmoid(logits) >= cut
        best = max(best, 2 * (given & truth).sum() / max(given.sum() + truth.sum(), 1))
    return float(np.average([best / 2, guess], weights=[len(truth), _ROWS_BEHIND_USUAL_CUT]))
