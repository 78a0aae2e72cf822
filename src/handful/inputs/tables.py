"""CSV, TSV, spreadsheets, JSON Lines and data frames become one kind of table."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from handful.errors import DataError
from handful.feedback import counted, notice
from handful.inputs.columns import Columns, simplify
from handful.inputs.text_files import read_bytes, read_text

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = frozenset((".csv", ".tsv", *_SPREADSHEETS, *_JSON_LINES))

_ROWS_TO_JUDGE = 50
_LONGEST_CELL = 2**27

NumberedRow = tuple[int, list[Any]]


@dataclass(frozen=True)
class Table:
    """Rows as wide as their header, without the empty ones."""

    name: str
    header: list[str]
    rows: list[list[Any]]
    lines: Sequence[int]
    """Where each row starts in its file, for messages."""
    folder: Path = Path()
    """What the paths of pictures in the table are relative to."""

    def texts(self, column: int) -> list[str]:
        return [cell_text(row[column]) for row in self.rows]

    def place(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"


def cell_text(cell: Any) -> str:
    """Return a cell as it would show in a spreadsheet, without outer spaces."""
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.15g}"
    return "" if cell is None else str(cell).strip()


def is_frame(source: object) -> bool:
    return hasattr(source, "columns") or hasattr(source, "column_names")


def from_frame(frame: Any) -> Table:
    """Read a pandas or polars data frame, or a Hugging Face data set."""
    if hasattr(frame, "notna"):  # pandas has several marks for a missing cell.
        frame = frame.astype(object).where(frame.notna(), None)
    header = list(frame.column_names if hasattr(frame, "column_names") else frame.columns)
    rows = [list(row) for row in zip(*(frame[name] for name in header), strict=True)]
    return Table("the data frame", list(map(str, header)), rows, range(1, len(rows) + 1))


def read_table(path: Path, columns: Columns) -> Table:
    suffix, expected = path.suffix.lower(), columns.expected()
    if suffix in _JSON_LINES:
        return _from_json_lines(path)
    rows = _spreadsheet_rows(path) if suffix in _SPREADSHEETS else _separated_rows(path, expected)
    if not rows:
        raise DataError(f"{path}: the file is empty. It needs a header row, such as 'text,label'.")
    start = _header_index(rows, expected)
    if start:
        notice(
            f"{path}: skipped {counted(start, 'row')} above the header on line {rows[start][0]}."
        )
    header, body = list(map(cell_text, rows[start][1])), rows[start + 1 :]
    for line, cells in body:
        if _filled(cells[len(header) :]):
            raise DataError(
                f"{path}, line {line}: {len(cells)} cells under a header of {len(header)}. "
                "Put double quotes around any text that holds the separator."
            )
    padded = [(cells + [""] * len(header))[: len(header)] for _, cells in body]
    return Table(str(path), header, padded, [line for line, _ in body], path.parent)


def _from_json_lines(path: Path) -> Table:
    records = {}
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            try:
                records[number] = json.loads(line)
            except ValueError as error:
                raise DataError(f"{path}, line {number}: not JSON ({error}). Mend it.") from error
            if not isinstance(records[number], Mapping):
                raise DataError(f'{path}, line {number}: not an object. Write {{"text": ...}}.')
    header = list(dict.fromkeys(key for record in records.values() for key in record))
    rows = [[record.get(key) for key in header] for record in records.values()]
    return Table(str(path), header, rows, list(records), path.parent)


def _spreadsheet_rows(path: Path) -> list[NumberedRow]:
    """Return the rows of the first sheet that has any."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        opened = [book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names]
        sheets = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in opened}
    except CalamineError as error:
        raise DataError(f"{path}: not a spreadsheet ({error}). Save it again.") from error
    used = [name for name, rows in sheets.items() if any(map(_filled, rows))]
    if len(used) > 1:
        notice(f"{path}: read only the first sheet, {used[0]!r}.")
    return [(n, row) for n, row in enumerate(sheets[used[0]], 1) if _filled(row)] if used else []


def _separated_rows(path: Path, expected: set[str]) -> list[NumberedRow]:
    """Split by the separator that shows the most column names, and then the most even rows."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    text = re.sub(r"\Asep=.(?=\r?\n)", "", read_text(path))  # Excel's own hint.

    def merit(separator: str) -> tuple[int, int]:
        rows = list(islice(_split(text, separator), _ROWS_TO_JUDGE))
        if not rows:
            return 0, 0
        header = rows[_header_index(rows, expected)][1]
        even = sum(len(cells) == len(header) > 1 for _, cells in rows)
        return _known(header, expected), even

    separator = max("\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|", key=merit)
    rows = list(_split(text, separator))
    if rows and len(rows[_header_index(rows, expected)][1]) == 1:
        separator = "\x1f"  # One column: whatever commas there are belong to the text.
        rows = list(_split(text, separator))
    _check_quotes(path, text, separator, rows)
    return rows


def _split(text: str, separator: str) -> Iterator[NumberedRow]:
    source = io.StringIO(text, newline="")
    reader, line = csv.reader(source, delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        if _filled(cells):
            yield line, cells
        line = reader.line_num + 1


def _check_quotes(path: Path, text: str, separator: str, rows: list[NumberedRow]) -> None:
    """Refuse a quote that was never closed, which would swallow the rows after it."""
    lines = io.StringIO(text, newline="").readlines()
    for line, cells in rows:
        if any("\n" in cell or "\r" in cell for cell in cells):
            rest = map(lines.__getitem__, range(line - 1, len(lines)))
            try:
                next(csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error as error:
                raise DataError(
                    f"{path}, line {line}: a double quote opens here and is not closed. "
                    'Close it, or write it twice ("") within a quoted cell.'
                ) from error


def _header_index(rows: list[NumberedRow], expected: set[str]) -> int:
    """Return which row is the header: titles and notes may stand above it."""
    head = [cells for _, cells in rows[:_ROWS_TO_JUDGE]]
    usual_width = Counter(map(_filled, reversed(head))).most_common(1)[0][0]
    first_full = next(i for i, cells in enumerate(head) if _filled(cells) >= usual_width)
    # Further down, a single column name is more likely a label than a header.
    candidates = [
        i
        for i, cells in enumerate(head)
        if i <= first_full or _known(cells, expected) >= min(2, usual_width, _filled(cells))
    ]

    def merit(i: int) -> tuple[int, int, int]:
        return _known(head[i], expected), min(_filled(head[i]), usual_width), -i

    return max(candidates, key=merit)


def _filled(cells: Sequence[Any]) -> int:
    return sum(bool(cell_text(cell)) for cell in cells)


def _known(cells: Sequence[Any], expected: set[str]) -> int:
    return len({simplify(cell_text(cell)) for cell in cells} & expected)
