"""What an encoder is known to do before the user's examples say anything.

`benchmarks/fit_constants.py` fits these on public data. Each is only where an estimate starts:
held-out examples move it, and more of them move it further.
"""

from dataclasses import dataclass

import numpy as np

from handful.core.arrays import Array

SHOTS = (0, 1, 2, 5, 16)
"""The examples a class at which each table below has a row."""


@dataclass(frozen=True)
class Constants:
    sharpness: float
    penalty: float
    copy_distance: float
    name_sharpness: float
    """Above zero, a name's score discounts what the name shares with other names."""
    name_familiarity: float
    """How much closeness to the class's name adds to familiarity."""
    doubt: float
    """The relative error to expect in the tables' weights."""
    tables: dict[str, list[list[float]]]
    fitted: bool = True
    """False where the tables are borrowed from another encoder."""

    def at(self, table: str, shots: float) -> Array:
        """Return a table's row for this many examples a class, between the fitted rows."""
        columns = np.array(self.tables[table]).T
        return np.array([np.interp(np.log1p(shots), np.log1p(SHOTS), each) for each in columns])
