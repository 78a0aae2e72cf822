"""How familiar an input is, and below what familiarity to answer "unknown"."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from array_api_compat import array_namespace

from handful.core.arrays import Array, at_best, sigmoid
from handful.core.constants import Constants
from handful.core.evidence import Evidence, Probes
from handful.core.lesson import Lesson

DEFAULT_RATE = 0.05
"""Familiarity is scaled so that this share of in-class inputs falls below one half."""

# How many held-out rows the constants' level and spread are each worth.
_ROWS_BEHIND_LEVEL, _ROWS_BEHIND_SPREAD = 3, 8
_FEW_PROBES = 500
_LEEWAY = 0.7


@dataclass(frozen=True)
class Scale:
    """Adds the evidence for the best class into one raw score."""

    name_weight: float
    usual_name_cosine: float

    def scores(self, lesson: Lesson, evidence: Evidence, best: Array) -> Array:
        named = lesson.named
        contrast = evidence.names - (evidence.names @ (named / max(named.sum(), 1)))[:, None]
        by_name = (evidence.name_cosines - self.usual_name_cosine + contrast) * named
        raw = evidence.closeness + evidence.examples / 2 + self.name_weight * by_name
        return at_best(raw, best)


@dataclass(frozen=True)
class Rejection:
    scale: Scale
    held_out: Array
    """The raw scores of in-class inputs that the model had not learned from."""
    guess: Array
    """The default rate's cut and the scores' spread, from the constants."""
    name_guess: Array
    """The same for a class without examples, whose score is the cosine to its name."""
    leeway: Array
    """For each class, in spreads. A class's few examples may lie at its edge, and the cut comes
    mostly from larger classes."""
    default_cut: float
    spread: float

    def familiarity(self, lesson: Lesson, evidence: Evidence, best: Array) -> Array:
        xp = array_namespace(best)
        by_examples = (self.scale.scores(lesson, evidence, best) - self.default_cut) / self.spread
        by_examples = by_examples + at_best(self.leeway, best)
        cosines = at_best(evidence.name_cosines, best)
        by_name = (cosines - self.name_guess[0]) / max(self.name_guess[1], 1e-6)
        by_name = xp.where(at_best(lesson.named, best), by_name, 1.0)
        return sigmoid(xp.where(at_best(lesson.seen, best), by_examples, by_name))

    def share_below(self, threshold: float) -> float:
        """Return the share of held-out examples whose familiarity is below a threshold."""
        familiarity = sigmoid((self.held_out - self.default_cut) / self.spread)
        return np.count_nonzero(familiarity < threshold) / max(len(familiarity), 1)

    def threshold(self, rate: float) -> float:
        """Return the familiarity below which this share of in-class inputs is expected to fall."""
        if rate in (0, DEFAULT_RATE):
            return 0.5 if rate else 0.0
        cut = _cut(self.held_out, self.guess, rate)[0]
        return float(sigmoid(np.array((cut - self.default_cut) / self.spread)))


def fit_rejection(
    lesson: Lesson,
    probes: Probes,
    best: Array,
    name_trust: float,
    shots: float,
    constants: Constants,
) -> Rejection:
    """Fit the cut for unknown. `best` is each probe's held-out best class."""
    truth = lesson.members[probes.rows]
    scale = fit_scale(lesson, probes, name_trust, constants)
    usable = probes.testable & truth.any(axis=1) & lesson.seen[best]
    held_out = scale.scores(lesson, probes.evidence[usable], best[usable])

    clues = clues_to_cut(lesson, probes, scale)
    table, level = "cut" if len(clues) > 3 else "cut for one class", max(shots, 1)
    guess = np.array([constants.at(table, level) @ clues, constants.at("spread", level)[0]])
    if not constants.fitted and len(held_out) >= _ROWS_BEHIND_LEVEL:
        guess = np.array([held_out.min(), held_out.std() + 1e-3])
    name_guess = constants.at("cut for names", 0)
    leeway = np.maximum(1 / np.maximum(probes.folds.sizes, 1) - 1 / level, 0) * _LEEWAY
    return Rejection(
        scale, held_out, guess, name_guess, leeway, *_cut(held_out, guess, DEFAULT_RATE)
    )


def fit_scale(lesson: Lesson, probes: Probes, name_trust: float, constants: Constants) -> Scale:
    own = probes.evidence.name_cosines[lesson.members[probes.rows] & lesson.named]
    if not len(own):
        return Scale(0.0, 0.0)
    return Scale(constants.name_familiarity * min(name_trust, 1), own.mean())


def clues_to_cut(lesson: Lesson, probes: Probes, scale: Scale) -> Array:
    """Return what hints at the cut without holding anything out.

    Classes that lie close to each other are tight, and so are those that lie close to their names.
    """
    rows = probes.rows[:_FEW_PROBES]
    members = lesson.members[rows].astype(np.float32)
    apart = members @ members.T == 0
    own = [1, scale.name_weight, scale.name_weight * scale.usual_name_cosine]
    if lesson.seen.sum() < 2 or not apart.any():
        return np.array(own)
    cosines = lesson.vectors[rows] @ lesson.vectors[rows].T
    return np.array([*own, cosines[apart].mean(), lesson.seen.sum() ** -0.5])


def _cut(held_out: Array, guess: Array, rate: float) -> tuple[float, float]:
    """Return the score below which `rate` of in-class inputs fall, and the scores' spread."""
    normal, count = NormalDist().inv_cdf, len(held_out)
    level, spread = guess[0] - normal(DEFAULT_RATE) * guess[1], guess[1]
    if not count:
        return float(level + normal(rate) * spread), float(spread)
    from scipy.special import stdtrit

    weight, freedom = count + _ROWS_BEHIND_LEVEL, count - 1 + _ROWS_BEHIND_SPREAD
    level = (held_out.sum() + _ROWS_BEHIND_LEVEL * level) / weight
    spread = np.sqrt((count * held_out.var() + _ROWS_BEHIND_SPREAD * spread**2) / freedom)
    bound = level + stdtrit(freedom, rate) * spread * np.sqrt(1 + 1 / weight)
    # Scores are not quite normal, so their own quantile takes over once rows fall below it.
    quantile = np.quantile(held_out, rate, method="weibull")
    below = count * min(rate, 1 - rate)
    return float(np.average([quantile, bound], weights=[below**2, 6])), float(spread)
