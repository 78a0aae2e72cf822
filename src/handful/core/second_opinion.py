"""Adds the pair model's evidence, asking for it only where it can change the answer."""

from dataclasses import dataclass

import numpy as np

from handful.core.arrays import Array, sigmoid, softmax
from handful.core.blend import refine, trust
from handful.core.constants import Constants
from handful.core.lesson import Lesson

MOST_CLASSES = 16
"""With more classes than this, vectors do nearly as well and pairs cost too much."""
MOST_PAIRS_TO_LEARN = 640

# A class is fully in the running up to this far behind the leader, in logits, and out of it at
# the second figure. The ramp between keeps a rounding error from causing a jump.
_IN_THE_RUNNING, _OUT_OF_IT = 2.5, 3.5
_GOOD_ENOUGH_ALONE = 0.9
_LEAST_GAIN = 0.02
_ENOUGH_ROWS = 20
_ROWS_BEHIND_NO_OFFSET = 12


@dataclass(frozen=True)
class SecondOpinion:
    weights: Array
    """For the logits so far, the pair model's log-odds and, for several labels, a constant."""
    offsets: Array
    """How readily the pair model says yes to each class when it is wrong to."""

    def logits(self, logits: Array, odds: Array, gates: Array, multi_label: bool) -> Array:
        return features_of(logits, odds - self.offsets, gates, multi_label) @ self.weights


def gates_for(lesson: Lesson, logits: Array) -> Array:
    """Return (queries, classes) from 0 to 1: how far to heed the pair model. 0 needs no call."""
    if lesson.rule == "pair":
        return np.ones_like(logits)
    behind = np.abs(logits) if lesson.multi_label else logits.max(axis=1, keepdims=True) - logits
    gates = np.clip((_OUT_OF_IT - behind) / (_OUT_OF_IT - _IN_THE_RUNNING), 0, 1)
    if lesson.multi_label:
        return gates * lesson.named
    # A class that the pair model cannot judge is compared with nothing; nor is a lone leader.
    gates = gates * lesson.named
    return gates * (np.count_nonzero(gates, axis=1, keepdims=True) > 1)


def features_of(logits: Array, odds: Array, gates: Array, multi_label: bool) -> Array:
    if multi_label:
        return np.stack([logits, gates * odds, gates], axis=-1)
    mean = (gates * odds).sum(axis=1, keepdims=True) / (gates.sum(axis=1, keepdims=True) + 1e-9)
    return np.stack([logits, gates * (odds - mean)], axis=-1)


def may_help(lesson: Lesson, logits: Array, truth: Array) -> bool:
    """Say whether to try the pair model, given the held-out logits without it."""
    if lesson.rule == "pair":
        return True
    enough_names = lesson.named.sum() >= (1 if lesson.multi_label else 2)
    if lesson.rule != "auto" or not enough_names or len(lesson.names) > MOST_CLASSES:
        return False
    if not _speak_for_all(lesson, truth):
        return True
    if lesson.multi_label:
        right = ((logits > 0) == truth).all(axis=1)
    else:
        right = logits.argmax(axis=1) == truth.argmax(axis=1)
    # Two imagined errors keep a lucky few rows from passing.
    return right.sum() / (len(right) + 2) < _GOOD_ENOUGH_ALONE


def habits(
    lesson: Lesson, odds: Array, truth: Array, constants: Constants
) -> tuple[Array, Array, float]:
    """Return each class's offset, the same without each row in turn, and the trust earned."""
    named = lesson.named
    wrong = ~truth & named
    excess = np.where(wrong, odds - odds[wrong].sum() / max(wrong.sum(), 1), 0)
    total, count = excess.sum(axis=0), wrong.sum(axis=0) + _ROWS_BEHIND_NO_OFFSET
    own_offsets = (total - excess) / (count - wrong)
    usual = constants.at("pair alone", 0)[0]
    trusted = trust((odds - own_offsets)[:, named], truth[:, named], usual, constants)
    return total / count, own_offsets, trusted


def fit_second_opinion(
    lesson: Lesson,
    logits: Array,
    odds: Array,
    truth: Array,
    testable: Array,
    shots: float,
    constants: Constants,
) -> tuple[SecondOpinion | None, Array]:
    """Return the fit, or None where it gains too little, and the held-out logits with it."""
    multi_label = lesson.multi_label
    offsets, own_offsets, trusted = habits(lesson, odds, truth, constants)
    guess = constants.at("multi-label pair" if multi_label else "pair", shots)
    if lesson.rule == "pair":
        guess[:2] = 0, constants.at("pair alone", 0)[0]
    guess[1:] *= trusted

    features = features_of(logits, odds - own_offsets, gates_for(lesson, logits), multi_label)
    weights = refine(lesson, features[testable], truth[testable], guess, constants)
    both = features @ weights
    is_sure = testable.sum() >= _ENOUGH_ROWS and _speak_for_all(lesson, truth[testable])
    if lesson.rule != "pair" and is_sure:
        gain = _rightness(both, truth, multi_label) - _rightness(logits, truth, multi_label)
        if gain[testable].mean() < _LEAST_GAIN:
            return None, logits
    return SecondOpinion(weights, offsets), both


def _speak_for_all(lesson: Lesson, truth: Array) -> bool:
    """Say whether held-out rows cover most classes. Large classes alone are too easy to tell."""
    return truth.any(axis=0).sum() >= 0.75 * len(lesson.names)


def _rightness(logits: Array, truth: Array, multi_label: bool) -> Array:
    """Return the probability that each row's logits give to its whole answer."""
    if multi_label:
        return sigmoid(np.where(truth, logits, -logits)).prod(axis=1)
    return (softmax(logits) * truth).sum(axis=1)
