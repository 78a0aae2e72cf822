"""How well similarities tell pairs of one identity from pairs of two."""

from dataclasses import dataclass, field

import numpy as np

from handful.core.arrays import Array


@dataclass(frozen=True)
class Roc:
    """The share of each kind of pair that is accepted, as the threshold falls."""

    thresholds: Array = field(repr=False)
    false_accepts: Array = field(repr=False)
    true_accepts: Array = field(repr=False)
    auroc: float
    equal_error_rate: float

    def errors_at(self, threshold: float) -> tuple[float, float]:
        """Return the shares of false accepts and of false rejects."""
        at = np.count_nonzero(self.thresholds >= threshold) - 1
        return float(self.false_accepts[at]), float(1 - self.true_accepts[at])


def roc_of(alike: Array, unlike: Array) -> Roc:
    """Return the curve for the similarities of each kind of pair. Neither may be empty."""
    thresholds = np.append(np.unique(np.concatenate([alike, unlike])), np.inf)[::-1]
    false, true = (1 - np.searchsorted(np.sort(s), thresholds) / len(s) for s in (unlike, alike))
    equal_error = np.interp(1, false + true, false)
    return Roc(thresholds, false, true, float(np.trapezoid(true, false)), float(equal_error))
