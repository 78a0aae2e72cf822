"""The rows of a CSV or TSV file, whatever its separator."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

from handful.errors import DataError
from handful.inputs.header import ROWS_TO_JUDGE, NumberedRow, filled, header_index, known
from handful.inputs.limits import LONGEST_CELL
from handful.inputs.text_files import lines_in, open_text

_ENOUGH_LINES = 5000
_NO_SEPARATOR = "\x1f"


@contextmanager
def separated_rows(path: Path, expected: set[str]) -> Iterator[tuple[str, Iterator[NumberedRow]]]:
    """Yield the separator and the rows that are not empty. `expected` names mark a header."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    with open_text(path) as text:
        lines = lines_in(path, text)
        head = list(islice(lines, _ENOUGH_LINES))
        head[:1] = [re.sub(r"^sep=.(?=\r?\n)", "", line) for line in head[:1]]  # Excel's own hint.
        separators = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
        separator = _best_separator(head, separators, expected)
        yield separator, _checked_rows(path, chain(head, lines), separator)


def _checked_rows(path: Path, text: Iterable[str], separator: str) -> Iterator[NumberedRow]:
    end = 0
    try:
        for lines, cells in _split(text, separator):
            if len(lines) > 1:  # A quote that is never closed would swallow the rows after it.
                next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
            if filled(cells):
                yield end + 1, cells
            end += len(lines)
    except csv.Error as error:
        raise DataError(
            f"{path}, line {end + 1}: a double quote opens here and is not closed, or a cell "
            f'has over {LONGEST_CELL:,} characters. Close the quote, or write it twice ("") '
            "within a quoted cell."
        ) from error


def _best_separator(head: list[str], separators: str, expected: set[str]) -> str:
    """Return the one that shows the most column names, and then the most even rows."""

    def merit(separator: str) -> tuple[int, int, int]:
        rows: list[NumberedRow] = []
        with suppress(csv.Error):  # Reading the file says where.
            found = ((0, cells) for _, cells in _split(head, separator) if filled(cells))
            rows += islice(found, ROWS_TO_JUDGE)
        header = rows[header_index(rows, expected)][1] if rows else []
        even = sum(len(cells) == len(header) > 1 for _, cells in rows)
        return known(header, expected), even, len(header)

    merits = {separator: merit(separator) for separator in separators}
    best = max(merits, key=lambda separator: merits[separator][:2])
    # With one column, whatever commas there are belong to the text.
    return best if merits[best][2] > 1 else _NO_SEPARATOR


def _split(lines: Iterable[str], separator: str) -> Iterator[tuple[list[str], list[str]]]:
    """Yield each row's lines and its cells."""
    read: list[str] = []

    def noted(line: str) -> str:
        read.append(line)
        return line

    for cells in csv.reader(map(noted, lines), delimiter=separator, skipinitialspace=True):
        yield read.copy(), cells
        read.clear()
