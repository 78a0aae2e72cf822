"""The whole classifier on arrays: evidence, blend, second opinion, confidence and unknown."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from handful.core import second_opinion
from handful.core.arrays import Array, sigmoid
from handful.core.blend import Blend, fit_blend
from handful.core.calibration import chances, fit_calibration, fit_label_cut
from handful.core.constants import Constants
from handful.core.evidence import Witness, fit_witness
from handful.core.folds import evenly
from handful.core.lesson import Lesson
from handful.core.neighbours import nearest_of_best
from handful.core.rejection import Rejection, fit_rejection
from handful.core.second_opinion import SecondOpinion

AskPairs = Callable[[Array], Array]
"""Given (rows, classes) booleans, returns the pair model's log-odds wherever they are true."""


@dataclass(frozen=True)
class Verdicts:
    chances: Array
    """(queries, classes)."""
    familiarity: Array
    nearest: Array
    """(queries, a few) rows of the best class's nearest examples, and -1 where it has no more."""
    similarities: Array


@dataclass(frozen=True)
class HeldOut:
    """The examples that could be predicted without themselves, and those predictions."""

    rows: Array
    chances: Array


@dataclass(frozen=True)
class Judge:
    """Fitted state. It needs the lesson that it was fitted on."""

    witness: Witness
    blend: Blend
    pair: SecondOpinion | None
    calibration: Array
    label_cut: float
    rejection: Rejection
    held_out: HeldOut
    counts: Array
    """How many examples each class had when all of this was fitted."""
    weighed_counts: Array
    """The counts by which ridge weighs each class. `core.growing` moves only these."""

    def decide(
        self, lesson: Lesson, queries: Array, ask: AskPairs, head_inputs: Array | None = None
    ) -> Verdicts:
        cosines = queries @ lesson.vectors.T
        logits, familiarity = self.first_opinion(lesson, queries, cosines, head_inputs)
        if self.pair:
            gates = second_opinion.gates_for(lesson, logits)
            logits = self.pair.logits(logits, ask(gates > 0), gates, lesson.multi_label)
        nearest = nearest_of_best(cosines, lesson, logits.argmax(axis=1))
        return Verdicts(chances_of(lesson, logits, self.calibration), familiarity, *nearest)

    def first_opinion(
        self, lesson: Lesson, queries: Array, cosines: Array, head_inputs: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the logits and the familiarity, from the vectors alone.

        The pair model's choice may be far from every example, which says little of the input.
        """
        evidence = self.witness.testify(lesson, queries, cosines, head_inputs)
        logits = self.blend.logits(lesson, evidence)
        best = array_namespace(logits).argmax(logits, axis=1)
        return logits, self.rejection.familiarity(lesson, evidence, best)


def fit_judge(lesson: Lesson, constants: Constants, ask: AskPairs | None = None) -> Judge:
    """Fit a classifier. `ask` gives the pair model's view of the examples, if there is one."""
    witness, probes = fit_witness(lesson, constants)
    shots = witness.shots
    blend = fit_blend(lesson, probes, shots, constants)
    logits = blend.logits(lesson, probes.evidence)
    rejection = fit_rejection(
        lesson, probes, logits.argmax(axis=1), blend.name_trust, shots, constants
    )

    pair, rows, testable = None, probes.rows, probes.testable
    if ask and second_opinion.may_help(lesson, logits[testable], lesson.members[rows[testable]]):
        few = evenly(lesson.members[rows], second_opinion.MOST_PAIRS_TO_LEARN // len(lesson.names))
        wanted = np.zeros_like(lesson.members)
        wanted[rows[few]] = lesson.named
        odds, truth = ask(wanted)[rows[few]], lesson.members[rows[few]]
        pair, both = second_opinion.fit_second_opinion(
            lesson, logits[few], odds, truth, testable[few], shots, constants
        )
        if pair:
            logits, rows, testable = both, rows[few], testable[few]

    logits, rows = logits[testable], rows[testable]
    truth = lesson.members[rows]
    calibration, label_cut = constants.at("pair confidence" if pair else "confidence", shots), 0.5
    if lesson.multi_label:
        label_cut = fit_label_cut(logits, truth, constants.at("label cut", shots)[0])
    else:
        calibration = fit_calibration(logits, truth, calibration)
    held_out = HeldOut(rows, chances_of(lesson, logits, calibration))
    counts = lesson.counts
    return Judge(witness, blend, pair, calibration, label_cut, rejection, held_out, counts, counts)


def chances_of(lesson: Lesson, logits: Array, calibration: Array) -> Array:
    return sigmoid(logits) if lesson.multi_label else chances(logits, calibration)
