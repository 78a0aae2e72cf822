"""A curve that MAML has learned, after gradient steps on one task's examples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from handful.core.arrays import Array, squared_distances
from handful.core.folds import Fold
from handful.core.regression import COVERAGE
from handful.errors import DataError
from handful.feedback import counted
from handful.models.trained import TrainedEncoder

STEPS = 10
MARGIN = "held-out margin"
"""The card's figure for half an interval, on tasks that were not trained on."""

_MOST_FOLDS = 20
_ROWS_BEHIND_USUAL_MARGIN = 10


@dataclass(frozen=True)
class AdaptedCurve:
    """It answers as `core.regression.Curve` does."""

    trained: TrainedEncoder
    table: Array
    """(examples, columns + 1), with the value last."""
    folds: list[Fold]

    @property
    def centre(self) -> Array:
        return self.table[:, :-1].mean(axis=0)

    @cached_property
    def errors(self) -> Array:
        """How far off each example is, after adapting without it."""
        count, wanted = (
            min(len(self.folds), _MOST_FOLDS),
            len(self.trained.card.network["features"]),
        )
        if len(self.centre) != wanted:
            raise DataError(
                f"The examples have {counted(len(self.centre), 'column')} of numbers, and the "
                f"encoder was trained on {wanted}. Give the same columns."
            )
        fold_of = np.zeros(len(self.table), int)
        for at, fold in enumerate(self.folds):
            fold_of[fold.left_out] = at % count
        kept = fold_of != np.arange(count)[:, None]
        values = self._values(self.table[:, :-1], kept / np.maximum(kept.sum(1, keepdims=True), 1))
        return self.table[:, -1] - values[fold_of, np.arange(len(fold_of))]

    def predict(self, queries: Array) -> tuple[Array, Array, Array]:
        """Return the values, half their intervals, and (queries, examples) squared distances."""
        count, card = len(self.table), self.trained.card
        margins = [np.quantile(np.abs(self.errors), COVERAGE), card.figures[MARGIN]]
        # The usual margin was measured with the training's shots. With fewer, it is too narrow.
        usual = _ROWS_BEHIND_USUAL_MARGIN * min(count / card.network["shots"], 1) ** 4
        half = np.average(margins, weights=[count, usual])
        values = self._values(queries, np.full((1, count), 1 / count))[0]
        scale = self.trained.running.assembly.head.spread[:-1].cpu().numpy()
        distances = squared_distances(queries / scale, self.table[:, :-1] / scale)
        return values, np.full(len(values), half), distances

    def _values(self, queries: Array, shares: Array) -> Array:
        values = self.trained.running.estimate(queries.astype(float), self.table, shares, STEPS)
        if not np.isfinite(values).all():
            raise DataError(
                "These rows lie too far from all that the encoder was trained on. Check their "
                "units, or estimate without the encoder."
            )
        return values
