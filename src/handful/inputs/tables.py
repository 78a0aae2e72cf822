"""CSV, TSV, spreadsheets, JSON Lines, Parquet and data frames become one kind of table."""

import json
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from handful.errors import DataError
from handful.feedback import counted, notice
from handful.inputs.columns import Columns
from handful.inputs.header import ROWS_TO_JUDGE, NumberedRow, cell_text, filled, header_index
from handful.inputs.limits import check_expansion
from handful.inputs.separated import separated_rows
from handful.inputs.text_files import lines_in, open_bytes, open_text

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson")
SUFFIXES = frozenset((".csv", ".tsv", ".parquet", *_SPREADSHEETS, *_JSON_LINES))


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
    separator: str = ""

    def texts(self, column: int) -> list[str]:
        return [cell_text(row[column]) for row in self.rows]

    def place(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"


def is_frame(source: object) -> bool:
    return hasattr(source, "columns") or hasattr(source, "column_names")


def from_frame(frame: Any) -> Table:
    """Read a pandas or polars data frame, a Hugging Face data set, or a dict of columns."""
    if hasattr(frame, "notna"):  # pandas has several marks for a missing cell.
        frame = frame.astype(object).where(frame.notna(), None)
    header = list(getattr(frame, "column_names", getattr(frame, "columns", frame)))
    rows = [list(row) for row in zip(*(_cells(frame, name) for name in header), strict=True)]
    return Table("the data frame", list(map(str, header)), rows, range(1, len(rows) + 1))


def _cells(frame: Any, column: str) -> Iterable[Any]:
    """A Hugging Face data set holds a class as its number, and -1 for none."""
    feature = (
        frame.features[column]
        if hasattr(frame, "column_names") and hasattr(frame, "features")
        else None
    )
    if not (names := getattr(getattr(feature, "feature", feature), "names", None)):
        return frame[column]
    named = dict(enumerate(names)).get
    return [list(map(named, c)) if isinstance(c, list) else named(c) for c in frame[column]]


def read_table(path: Path, columns: Columns) -> Table:
    [whole] = read_parts(path, columns, None)
    return whole


def read_parts(path: Path, columns: Columns, size: int | None) -> Iterator[Table]:
    """Yield the table in parts of this many rows; at least one, which may have none."""
    suffix, expected, separator = path.suffix.lower(), columns.expected(), ""
    with ExitStack() as files:
        if suffix in _JSON_LINES:
            rows = _json_rows(path)
        elif suffix == ".parquet":
            rows = _parquet_rows(path)
        elif suffix in _SPREADSHEETS:
            rows = _from_header(path, _sheet_rows(path), expected)
        else:
            separator, rows = files.enter_context(separated_rows(path, expected))
            rows = _from_header(path, rows, expected)
        header = list(map(cell_text, next(rows)[1]))
        parts = iter(lambda: list(islice(rows, size)), [])
        for part in chain([next(parts, [])], parts):
            lines, cells = [line for line, _ in part], [cells for _, cells in part]
            yield Table(str(path), header, cells, lines, path.parent, separator)


def _from_header(
    path: Path, rows: Iterator[NumberedRow], expected: set[str]
) -> Iterator[NumberedRow]:
    """Yield the header, and then the rows below it, each made as wide as it is."""
    head = list(islice(rows, ROWS_TO_JUDGE))
    if not head:
        raise DataError(f"{path}: the file is empty. It needs a header row, such as 'text,label'.")
    start = header_index(head, expected)
    if start:
        notice(
            f"{path}: skipped {counted(start, 'row')} above the header on line {head[start][0]}."
        )
    width = len(head[start][1])
    for line, cells in chain(head[start:], rows):
        if filled(cells[width:]):
            raise DataError(
                f"{path}, line {line}: {len(cells)} cells under a header of {width}. "
                "Put double quotes around any text that holds the separator."
            )
        yield line, (cells + [""] * width)[:width]


def _json_rows(path: Path) -> Iterator[NumberedRow]:
    def parsed(number: int, line: str) -> dict[str, Any]:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise DataError(f"{path}, line {number}: not JSON ({error}). Mend it.") from error
        if not isinstance(record, dict):
            raise DataError(f'{path}, line {number}: not an object. Write {{"text": ...}}.')
        return record

    with open_text(path) as text:

        def records() -> Iterator[tuple[int, dict[str, Any]]]:
            text.seek(0)
            lines = enumerate(lines_in(path, text), 1)
            return ((n, parsed(n, line)) for n, line in lines if line.strip())

        header = list(dict.fromkeys(key for _, record in records() for key in record))
        yield 0, header
        yield from ((number, list(map(record.get, header))) for number, record in records())


def _parquet_rows(path: Path) -> Iterator[NumberedRow]:
    from pyarrow import ArrowException, parquet

    with open_bytes(path) as stream:
        try:
            file = parquet.ParquetFile(stream, pre_buffer=False, buffer_size=2**20)
            yield 0, file.schema_arrow.names
            batches = ([column.to_pylist() for column in part] for part in file.iter_batches(1024))
            rows = (list(row) for columns in batches for row in zip(*columns, strict=True))
            yield from enumerate(rows, 1)
        except ArrowException as error:
            raise DataError(f"{path}: not a Parquet file ({error}). Save it again.") from error


def _sheet_rows(path: Path) -> Iterator[NumberedRow]:
    """Yield the rows of the first sheet that has any."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with open_bytes(path) as stream:
            if zipfile.is_zipfile(stream):
                check_expansion(zipfile.ZipFile(stream).infolist())
            stream.seek(0)
            book = CalamineWorkbook.from_filelike(stream)
        opened = [book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names]
        sheets = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in opened}
    except DataError:
        raise
    except (CalamineError, ValueError, zipfile.BadZipFile) as error:
        raise DataError(
            f"{path}: not a spreadsheet that can be read ({error}). Save it again, or as CSV."
        ) from error
    used = [name for name, rows in sheets.items() if any(map(filled, rows))]
    if len(used) > 1:
        notice(f"{path}: read only the first sheet, {used[0]!r}.")
    for name in used[:1]:
        yield from ((number, row) for number, row in enumerate(sheets[name], 1) if filled(row))
