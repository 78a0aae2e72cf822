"""Rows as a spreadsheet, in which text stays text."""

from collections.abc import Iterable
from typing import Any, BinaryIO

from handful.cells import NOT_FOR_A_CELL, as_text
from handful.errors import DataError


def write_sheet(file: BinaryIO, rows: Iterable[list[Any]]) -> None:
    from xlsxwriter import Workbook

    settings = {
        "constant_memory": True,
        "strings_to_urls": False,
        "remove_timezone": True,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd hh:mm",
    }
    with Workbook(file, settings) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            for column, cell in enumerate(row):
                value = as_text(cell) if isinstance(cell, NOT_FOR_A_CELL) else cell
                write = sheet.write_string if value and isinstance(value, str) else sheet.write
                if write(number, column, value):
                    raise DataError(
                        f"Row {number + 1} does not fit a spreadsheet. Write a .csv file."
                    )
