"""Results as a terminal table, JSON Lines, CSV or a spreadsheet."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import typer

from handful.errors import DataError
from handful.feedback import counted, notice
from handful.files import replacing
from handful.inputs.queries import Input
from handful.tasks.results import Estimate, Prediction

Answers = Iterable[tuple[Input, Prediction | Estimate]]

_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_FORMULA = re.compile(r"(?![-+]?[\d.,]*\Z)\s*[=+@-]")


class Writer:
    def __init__(self, output: Path | None, format: str | None) -> None:
        by_suffix = _BY_SUFFIX.get(output.suffix.lower()) if output else None
        if output and not (by_suffix or format):
            raise DataError(
                f"{output}: end its name with .csv, .tsv, .xlsx or .jsonl, or give --format."
            )
        if by_suffix and format not in (None, by_suffix):
            raise DataError(f"{output}: its suffix is not that of --format {format}. Drop one.")
        self._output, self._errors = output, list[str]()
        self._format = by_suffix or format or ("table" if sys.stdout.isatty() else "csv")

    def write(self, model: Any, inputs: list[Input]) -> None:
        """Write the answers. The exit status is 1 if some inputs are unreadable, 2 if all are."""
        answers = self._watched(model.answers(inputs), len(inputs))
        with self._opened() as file:
            if self._format == "xlsx":
                _write_sheet(file, _rows(model, inputs, answers))
            else:
                self._write_text(file, model, inputs, answers)
        if self._output:
            notice(f"Wrote {counted(len(inputs), 'row')} to {self._output}.")
        if self._errors:
            notice(
                f"{len(self._errors):,} of {len(inputs):,} inputs could not be read. "
                f"The first: {self._errors[0]}"
            )
            raise typer.Exit(1)

    def _watched(self, answers: Answers, total: int) -> Answers:
        for source, result in answers:
            if result.error:
                self._errors.append(result.error)
                if len(self._errors) == total:
                    raise DataError(self._errors[0])
            yield source, result

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        if self._output:
            with replacing(self._output) as file:
                yield file
        else:
            yield sys.stdout.buffer

    def _write_text(
        self, file: BinaryIO, model: Any, inputs: list[Input], answers: Answers
    ) -> None:
        # Ask for the first answer before writing anything, so that a mistake prints no header.
        answers = iter(answers)
        answers = chain(list(islice(answers, 1)), answers)
        text = io.TextIOWrapper(file, "utf-8", errors="backslashreplace", newline="")
        try:
            if self._format == "jsonl":
                for _, result in answers:
                    text.write(json.dumps(result.to_dict(), ensure_ascii=False) + "\n")
            elif self._format == "table":
                from handful.cli.reports import print_results

                print_results([result for _, result in answers], text if self._output else None)
            else:
                writer = csv.writer(text, "excel-tab" if self._format == "tsv" else "excel")
                writer.writerows(map(_as_text, row) for row in _rows(model, inputs, answers))
        finally:
            text.detach()


def _rows(model: Any, inputs: list[Input], answers: Answers) -> Iterator[list[Any]]:
    """Yield a header, then each input's own cells followed by its answer."""
    own = list(dict.fromkeys(key for source in inputs for key in source.row))
    added = ["value", "low", "high"]
    if model.task == "classify":
        added = [
            "labels" if model.info()["multi_label"] else "label",
            "best",
            "confidence",
            "familiarity",
        ]
    added = (
        ["input"] * (not own or any(not source.row for source in inputs))
        + added
        + ["status", "error"]
    )

    taken = {name.casefold() for name, _ in own}

    def free(name: str) -> str:
        return free(f"handful_{name}") if name in taken else name

    yield [name for name, _ in own] + list(map(free, added))
    for source, result in answers:
        status = (
            "error" if result.error else "unknown" if getattr(result, "unknown", 0) else "known"
        )
        cells = result.to_dict() | {"status": status}
        yield [source.row.get(key) for key in own] + [_brief(cells.get(name)) for name in added]


def _brief(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.6g}")
    return "|".join(value) if isinstance(value, tuple) else value


def _as_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _write_sheet(file: BinaryIO, rows: Iterable[list[Any]]) -> None:
    from xlsxwriter import Workbook

    settings = {
        "strings_to_urls": False,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd hh:mm",
    }
    with Workbook(file, settings) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                value = _as_text(cell) if isinstance(cell, list | dict) else cell
                write = sheet.write_string if value and isinstance(value, str) else sheet.write
                if write(number, column, value):
                    raise DataError(
                        f"Row {number + 1} does not fit a spreadsheet. Write a .csv file."
                    )
