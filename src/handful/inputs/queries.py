"""Whatever a user asks about becomes a stream of inputs."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from handful.errors import DataError
from handful.inputs import tables
from handful.inputs.columns import Columns, named_column
from handful.inputs.folders import folder_files, is_folder, to_folder_item
from handful.inputs.items import (
    Item,
    Kind,
    Numbers,
    holds_pictures,
    is_file_name,
    item_columns,
    table_items,
    table_numbers,
    to_item,
)
from handful.inputs.pictures import Picture, has_picture_suffix, to_png
from handful.inputs.tables import Table
from handful.inputs.text_files import STANDARD_INPUT, read_lines

_LINE_FILES = ("", ".txt", ".text", ".md", ".log", ".lst")
_TABLES = (*tables.SUFFIXES, ".txt")
_ROWS_AT_A_TIME = 2048


@dataclass(frozen=True)
class Input:
    """An item, with the file or the table row that it came from."""

    item: Item
    file: str = ""
    row: Mapping[tuple[str, int], Any] = field(default_factory=dict)
    """The row's cells by (column name, how many columns before it have that name)."""
    error: str | None = None

    @property
    def shown(self) -> str:
        if isinstance(self.item, Picture):
            return self.item.name
        return self.file or (self.item if isinstance(self.item, str) else str(list(self.item)))


def portable(source: Input, reduced: bool = False) -> Input:
    """Return the input in a form that outlives its zip, and that opens from any folder."""
    if not isinstance(picture := source.item, Picture) or source.error:
        return source
    if isinstance(picture.source, Path) and not reduced:
        return replace(source, item=replace(picture, source=picture.source.absolute()))
    try:
        return replace(source, item=Picture(picture.name, to_png(picture.open())))
    except DataError as error:
        return replace(source, item=Picture(picture.name, b""), error=str(error))


def existing(source: str | os.PathLike[str]) -> Path:
    if not os.fspath(source) or not Path(source).exists():
        raise DataError(f"{source}: no such file or folder. Check the path.")
    return Path(source)


def is_single(source: Any, kind: Kind | None) -> bool:
    """Say whether this is one input, which gets one answer and not a list."""
    if isinstance(source, os.PathLike) or (isinstance(source, str) and kind == "picture"):
        return has_picture_suffix(os.fspath(source)) and not Path(source).is_dir()
    if kind == "numbers" and isinstance(source, list | tuple | np.ndarray):
        return len(source) > 0 and np.isscalar(source[0])
    if isinstance(source, np.ndarray):
        is_grey, is_colour = source.ndim == 2, source.ndim == 3 and source.shape[2] in (1, 3, 4)
        return source.dtype.kind in "fbiu" and (is_grey or is_colour)
    if isinstance(source, str | bytes | Image.Image | Mapping):
        return True
    return not isinstance(source, Iterable) and not tables.is_frame(source)


def read_inputs(
    source: Any, columns: Columns, kind: Kind | None, features: Sequence[str] = ()
) -> Iterator[Input]:
    """Yield the inputs in a text, a picture, a path, a data frame or an iterable of these."""
    if isinstance(source, Input):
        yield source
    elif isinstance(source, os.PathLike) or (isinstance(source, str) and kind == "picture"):
        yield from _from_path(Path(source), columns, kind, features)
    elif tables.is_frame(source):
        yield from _from_table([tables.from_frame(source)], columns, kind, features)
    elif isinstance(source, Mapping):
        row = Table("the row", list(map(str, source)), [list(source.values())], [1])
        yield from _from_table([row], columns, kind, features)
    elif is_single(source, kind):
        yield Input(_single_item(source, kind))
    else:
        for thing in source:
            if (
                isinstance(thing, str | os.PathLike)
                and kind == "picture"
                and is_single(thing, kind)
            ):
                yield Input(to_item(thing, kind))  # A missing one gets its own error, not the run.
            else:
                yield from read_inputs(thing, columns, kind, features)


def numeric_rows(table: Table, features: Sequence[str]) -> list[Numbers]:
    if not features:
        raise DataError(
            f"{table.name}: the model learned from rows without column names. Give it an array."
        )
    found = [named_column(table.name, table.header, name) for name in features]
    return list(zip(*(table_numbers(table, column) for column in found), strict=True))


def _single_item(thing: Any, kind: Kind | None) -> Item:
    if isinstance(thing, str) and has_picture_suffix(thing):
        if kind is None and (is_file_name(thing) or len(thing.split()) == 1):
            raise DataError(
                f"{thing!r} could be a text or a picture's path. For the picture, pass "
                f"Path({thing!r}); for the text, make the model with kind='text'."
            )
        if is_file_name(thing):
            return to_item(thing, "picture")
    if isinstance(thing, str) and thing.lower().endswith(_TABLES) and is_file_name(thing):
        raise DataError(f"{thing!r} is a file's name. To read the file, pass Path({thing!r}).")
    return to_item(thing, kind)


def _from_path(
    path: Path, columns: Columns, kind: Kind | None, features: Sequence[str]
) -> Iterator[Input]:
    suffix = path.suffix.lower()
    if path != STANDARD_INPUT and is_folder(existing(path)):
        for file in folder_files(path, kind):
            if file.suffix.lower() in tables.SUFFIXES:
                yield from _from_path(Path(str(file)), columns, kind, features)
                continue
            try:
                yield Input(to_folder_item(file), file=str(file))
            except DataError as error:
                yield Input("", file=str(file), error=str(error))
    elif has_picture_suffix(path.name):
        yield Input(to_item(path, "picture"))
    elif suffix in tables.SUFFIXES or features or columns.text:
        # A column of numbers is read whole, since any cell may show what its commas mean.
        parts = tables.read_parts(path, columns, None if kind == "numbers" else _ROWS_AT_A_TIME)
        yield from _from_table(parts, columns, kind, features)
    elif suffix in _LINE_FILES:
        yield from (Input(to_item(line, kind, path.parent)) for line in read_lines(path))
    else:
        raise DataError(
            f"{path}: {suffix} files cannot be read. Give a picture, a folder, a zip, a table "
            "(.csv, .tsv, .xlsx or .jsonl) or a .txt file of one text a line."
        )


def _from_table(
    parts: Iterable[Table], columns: Columns, kind: Kind | None, features: Sequence[str]
) -> Iterator[Input]:
    items: Sequence[Item]
    are_pictures = None
    for table in parts:
        if kind == "numbers":
            items = numeric_rows(table, features)
        else:
            chosen = item_columns(table, columns, kind)
            are_pictures = holds_pictures(table, chosen) if are_pictures is None else are_pictures
            items = table_items(table, chosen, kind, are_pictures)
        keys = [(name, table.header[:i].count(name)) for i, name in enumerate(table.header)]
        for index, (item, cells) in enumerate(zip(items, table.rows, strict=True)):
            error = f"{table.place(index)}: there is nothing to read." if item == "" else None
            yield Input(item, row=dict(zip(keys, cells, strict=True)), error=error)
