"""Which of a sheet's first rows is its header."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from handful.inputs.columns import simplify

ROWS_TO_JUDGE = 50

NumberedRow = tuple[int, list[Any]]
"""The line that a row starts on, and its cells."""


def cell_text(cell: Any) -> str:
    """Return a cell as it would show in a spreadsheet, without outer spaces."""
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.15g}"
    return "" if cell is None else str(cell).strip()


def header_index(rows: list[NumberedRow], expected: set[str]) -> int:
    """Return which row is the header: titles and notes may stand above it."""
    head = [cells for _, cells in rows[:ROWS_TO_JUDGE]]
    usual_width = Counter(map(filled, reversed(head))).most_common(1)[0][0]
    first_full = next(i for i, cells in enumerate(head) if filled(cells) >= usual_width)
    # Further down, a single column name is more likely a label than a header.
    candidates = [
        i
        for i, cells in enumerate(head)
        if i <= first_full or known(cells, expected) >= min(2, usual_width, filled(cells))
    ]

    def merit(i: int) -> tuple[int, int, int]:
        return known(head[i], expected), min(filled(head[i]), usual_width), -i

    return max(candidates, key=merit)


def filled(cells: Sequence[Any]) -> int:
    return sum(bool(cell_text(cell)) for cell in cells)


def known(cells: Sequence[Any], expected: set[str]) -> int:
    return len({simplify(cell_text(cell)) for cell in cells} & expected)
