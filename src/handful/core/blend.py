"""Weighs each kind of evidence by how well it predicts the user's own examples."""

from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from handful.core.arrays import Array, columns_of, highest
from handful.core.constants import Constants
from handful.core.evidence import Evidence, Probes
from handful.core.lesson import Lesson
from handful.core.weights import answers, fit_weights, yes_or_no

_MOST_TRUST = 1.5


@dataclass(frozen=True)
class Blend:
    weights: Array
    name_trust: float
    """How well the names alone predict the examples: 0 for not at all, 1 for as well as usual."""

    unseen_weights: Array

    def logits(self, lesson: Lesson, evidence: Evidence) -> Array:
        logits = features_of(evidence, lesson.multi_label) @ self.weights
        return logits + unseen_features(lesson, evidence, self.name_trust) @ self.unseen_weights


def unseen_features(lesson: Lesson, evidence: Evidence, name_trust: float) -> Array:
    """Return what stands in for the examples that a class lacks, where other classes have some.

    That is a constant level, and how far its name is ahead of those of the classes with examples.
    """
    xp, cosines, seen = array_namespace(evidence.names), evidence.name_cosines, lesson.seen
    lacking = ~seen & seen.any() & (not lesson.multi_label)
    level, ahead = xp.ones_like(cosines) * lacking, xp.zeros_like(cosines)
    if (rivals := seen & lesson.named).any():
        ahead = (cosines - highest(columns_of(cosines, rivals))) * (lesson.named & lacking)
    return xp.stack([level, level / max(int(seen.sum()), 1), name_trust * ahead], axis=-1)


def features_of(evidence: Evidence, multi_label: bool) -> Array:
    """Return (queries, classes, kinds): examples and names in turn, then any constant terms."""
    xp, kinds = array_namespace(evidence.names), [evidence.examples, evidence.names]
    if multi_label:
        # A label that stands alone also needs a level to pass, and gains from being the best.
        kinds += [kind - highest(kind) for kind in kinds]
        ones = xp.ones_like(evidence.examples)
        kinds += [ones, ones * xp.log(xp.sum(ones, axis=1, keepdims=True))]
    return xp.stack(kinds, axis=-1)


def fit_blend(lesson: Lesson, probes: Probes, shots: float, constants: Constants) -> Blend:
    truth, trusted = lesson.members[probes.rows], name_trust(lesson, probes, constants)
    guess = constants.at("multi-label blend" if lesson.multi_label else "blend", shots)
    guess[1:4:2] *= trusted
    features = features_of(probes.evidence[probes.testable], lesson.multi_label)
    weights = refine(lesson, features, truth[probes.testable], guess, constants)
    return Blend(weights, trusted, constants.at("unseen", shots) * weights[0])


def name_trust(lesson: Lesson, probes: Probes, constants: Constants) -> float:
    scores, truth = probes.evidence.name_cosines, lesson.members[probes.rows]
    usual = constants.at("blend", 0)[1]
    return trust(scores[:, lesson.named], truth[:, lesson.named], usual, constants)


def trust(scores: Array, truth: Array, usual: float, constants: Constants) -> float:
    """Return the weight that scores earn alone on these rows, as a share of their usual weight."""
    shares = truth / np.maximum(truth.sum(axis=1, keepdims=True), 1)
    spread = np.array([[constants.doubt]])
    earned = fit_weights(usual * scores[..., None], shares, np.ones(1), spread)[0]
    return float(np.clip(earned, 0.02, _MOST_TRUST))


def refine(
    lesson: Lesson, features: Array, truth: Array, guess: Array, constants: Constants
) -> Array:
    """Move guessed weights toward what held-out rows call for: together freely, apart less so."""
    spread = constants.doubt * np.column_stack([guess, np.diag(guess) * 0.6])
    weights = fit_weights(*choices(lesson, features, truth), guess, spread).copy()
    # By luck a few rows can call for a negative weight, which would turn the evidence around.
    weights[:2] = np.maximum(weights[:2], guess[:2] / 20)
    return weights


def choices(lesson: Lesson, features: Array, truth: Array) -> tuple[Array, Array]:
    """Return held-out rows as choices to fit weights on."""
    # A class with no row here could only ever look wrong, so it is left out where a choice remains.
    counts = truth.sum(axis=0)
    if lesson.multi_label:
        seen = lesson.seen | (len(lesson.members) == 0)
        return yes_or_no(features[:, seen]), answers(truth[:, seen])
    kept = counts > 0 if np.count_nonzero(counts) > 1 else lesson.seen
    # The rows of a large class count for no more than those of a usual one.
    usual = np.exp(np.log(counts[counts > 0]).mean()) if counts.any() else 1
    return features[:, kept], (truth * np.minimum(usual / np.maximum(counts, 1), 1))[:, kept]
