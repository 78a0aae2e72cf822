"""An item is what a model is asked about: a text, a picture or a row of numbers."""

import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from handful.errors import DataError
from handful.feedback import listing
from handful.inputs.columns import (
    BOX_NAMES,
    Columns,
    missing_column,
    named_column,
    simplify,
    usual_column,
)
from handful.inputs.header import cell_text
from handful.inputs.pictures import Picture, has_picture_suffix
from handful.inputs.pixels import Box
from handful.inputs.tables import Table

Kind = Literal["text", "picture", "numbers"]
Numbers = tuple[float, ...]
Item = str | Picture | Numbers

_PICTURE_TYPES = (Image.Image, np.ndarray, Path, Picture)
PLURALS = {
    "entities": "marked sentences",
    "text": "texts",
    "picture": "pictures",
    "numbers": "rows of numbers",
}


_may_name_files = ContextVar("may_name_files", default=True)


def no_text_is_a_path() -> AbstractContextManager[object]:
    """For a stranger's file, which must not reach this machine's pictures by naming them."""
    return _may_name_files.set(False)


def kind_of(item: Item | bytes) -> Kind:
    return "text" if isinstance(item, str) else "numbers" if isinstance(item, tuple) else "picture"


def common_kind(source: str, items: Iterable[Item | bytes]) -> Kind | None:
    kinds = sorted(set(map(kind_of, items)))
    if len(kinds) > 1:
        raise DataError(
            f"{source}: holds both {PLURALS[kinds[0]]} and {PLURALS[kinds[1]]}. "
            "A model learns one kind; give it one."
        )
    return kinds[0] if kinds else None


def clean(text: str) -> str:
    """Return text that can be stored and tokenised: half a surrogate pair becomes "?"."""
    return text.encode(errors="replace").decode()


def to_item(thing: Any, kind: Kind | None, folder: Path = Path()) -> Item:
    """Return one Python object as an item. A `str` is a path only if `kind` is "picture"."""
    if isinstance(thing, Picture):
        return thing
    if isinstance(thing, Path) or (isinstance(thing, str) and kind == "picture"):
        if not _may_name_files.get():
            raise DataError("An upload may not name picture files. Send the pictures themselves.")
        return Picture(str(folder / thing), folder / thing)
    if isinstance(thing, Image.Image):
        return Picture(getattr(thing, "filename", "") or f"<image {thing.size}>", thing)
    if isinstance(thing, np.ndarray) and thing.ndim > 1:
        return Picture(f"<array {thing.shape}>", thing)
    if isinstance(thing, str):
        return clean(thing)
    if thing is None or (kind != "numbers" and isinstance(thing, float) and thing != thing):
        return ""
    try:
        return tuple(np.asarray(thing, dtype=float).reshape(-1).tolist())
    except TypeError, ValueError:
        raise DataError(
            f"A {type(thing).__name__} is neither a text nor a picture. "
            "Give a str, a Path, a Pillow image or an array."
        ) from None


def is_file_name(thing: Any) -> bool:
    return isinstance(thing, str) and _may_name_files.get() and Path(thing).is_file()


def names_pictures(things: Sequence[Any]) -> bool:
    """Say whether most of the strings that are not blank end as a picture's name does."""
    filled = [thing for thing in things if isinstance(thing, str) and thing.strip()]
    return 2 * sum(map(has_picture_suffix, filled)) > len(filled)


def item_columns(
    table: Table, columns: Columns, kind: Kind | None, taken: Sequence[int | None] = ()
) -> list[int]:
    """Return the columns that hold a table's texts or pictures, if any does."""
    if columns.text:
        return [named_column(table.name, table.header, name) for name in columns.text]

    def find(role: str) -> list[int]:
        found = usual_column(table.name, table.header, role, taken)
        return [] if found is None else [found]

    if kind == "picture":
        return find("picture") or find("text")
    texts = find("subject") + find("text")
    if texts and kind is None and holds_pictures(table, pictures := find("picture")):
        names = listing(table.header[i] for i in (*pictures, *texts))
        raise DataError(
            f"{table.name}: it has pictures and texts, in {names}. Choose with --text-column."
        )
    return texts or find("picture")


def holds_pictures(table: Table, chosen: Sequence[int]) -> bool:
    cells = [_unwrapped(row[column]) for row in table.rows for column in chosen]
    return any(isinstance(cell, _PICTURE_TYPES) for cell in cells) or names_pictures(cells)


def _unwrapped(cell: Any) -> Any:
    """Parquet holds a Hugging Face data set's picture as its bytes and its path."""
    if isinstance(cell, dict) and cell.keys() == {"bytes", "path"}:
        return Picture(cell["path"] or "<image>", cell["bytes"]) if cell["bytes"] else cell["path"]
    return cell


def table_items(
    table: Table, chosen: Sequence[int], kind: Kind | None, are_pictures: bool | None = None
) -> list[Item]:
    """Return a picture for each row, or its chosen columns joined. A blank row gives "".

    `are_pictures` is for the parts of one table, which must all be taken the same way.
    """
    if not chosen:
        raise missing_column(table.name, table.header, "picture" if kind == "picture" else "text")
    if not (holds_pictures(table, chosen) if are_pictures is None else are_pictures):
        joined = zip(*map(table.texts, chosen), strict=True)
        return [clean("\n".join(filter(None, parts))) for parts in joined]

    def picture(cell: Any, box: Box | None) -> Item:
        if not isinstance(cell, _PICTURE_TYPES):
            cell = clean(cell_text(cell)).replace("\\", "/") or None
        item = to_item(cell, "picture", table.folder)
        return replace(item, box=box) if isinstance(item, Picture) else item

    cells = (_unwrapped(row[chosen[0]]) for row in table.rows)
    return list(map(picture, cells, _boxes(table), strict=True))


def _boxes(table: Table) -> list[Box | None]:
    """Return the part of its picture that each row is about, where it says."""
    header = list(map(simplify, table.header))
    names = next((names for names in BOX_NAMES if set(names) <= set(header)), None)
    if not names:
        return [None] * len(table.rows)
    boxes = np.array([table_numbers(table, header.index(name)) for name in names]).T
    if names[2] in ("w", "width"):
        boxes[:, 2:] += boxes[:, :2]
    blanks = np.isnan(boxes)
    for row in np.flatnonzero(blanks.any(axis=1) & ~blanks.all(axis=1)).tolist():
        raise DataError(f"{table.place(row)}: give all of {listing(names)}, or none.")
    return [None if np.isnan(box[0]) else tuple(box) for box in boxes.tolist()]


def table_numbers(table: Table, column: int) -> list[float]:
    """Return a column's numbers, with NaN for blank cells."""
    cells = [cell.replace("−", "-") for cell in table.texts(column)]
    # "1,234" may be either; only a cell such as "1,5" shows that the comma is the decimal mark.
    decimal_comma = any(re.fullmatch(r"[-+]?(0,\d+|\d+,(\d\d?|\d{4,}))", cell) for cell in cells)
    # Where files are saved with semicolons, "1.234" is as likely a thousand and more.
    pointed = [cell for cell in cells if "." in cell]
    thousands = all(re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", cell) for cell in pointed)
    mark = "," if decimal_comma or (table.separator == ";" and pointed and thousands) else r"\."
    for row, cell in enumerate(cells):
        if cell and not re.fullmatch(rf"[-+]?(\d+({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?", cell):
            raise DataError(
                f"{table.place(row)}: {listing([cell[:40]])} under {table.header[column]!r} is not "
                "a plain number. Write it like 1234.5, with no unit and no thousands separator."
            )
    return [float(cell.replace(",", ".") or "nan") for cell in cells]
