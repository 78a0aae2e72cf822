"""Whatever a user has labelled becomes a list of examples."""

import hashlib
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from PIL import Image

from handful.errors import DataError
from handful.feedback import counted, listing, notice
from handful.inputs import tables
from handful.inputs.columns import Columns, named_column, required_column, simplify
from handful.inputs.folders import folder_classes, is_folder
from handful.inputs.header import cell_text
from handful.inputs.idx_files import idx_classes, is_idx
from handful.inputs.items import (
    Item,
    Kind,
    Numbers,
    clean,
    common_kind,
    is_file_name,
    item_columns,
    names_pictures,
    table_items,
    to_item,
)
from handful.inputs.labels import fold
from handful.inputs.pictures import Picture, to_png
from handful.inputs.queries import existing, read_inputs
from handful.inputs.tables import Table
from handful.inputs.tidying import message_of, sentence_keys

Row = tuple[Item, tuple[str, ...] | float, str | None]
"""An item, its labels or value, and its group."""

Mark = tuple[int, int, str]
"""Where an entity starts and ends in a text, and its type."""

_QUOTED = "'[^']*'|\"[^\"]*\""


@dataclass(frozen=True)
class Example:
    """One labelled item, complete in itself: a picture is its reduced pixels, as PNG."""

    content: str | bytes | Numbers
    fingerprint: str
    """The same for equal items, whatever their labels."""
    labels: tuple[str, ...] = ()
    value: float | None = None
    group: str | None = None
    file: str = ""
    """A picture's folder and name, to show which one is meant."""
    guessed: bool = False
    """Whether a model gave the label, in `distil`."""
    marks: tuple[Mark, ...] = ()
    """A tagger's entities, in order. Their types are the labels."""

    @cached_property
    def id(self) -> str:
        facts = (self.fingerprint, sorted(map(fold, self.labels)), self.value, self.group)
        marks = tuple((start, end, fold(label)) for start, end, label in self.marks)
        return hashlib.sha256(ascii(facts + marks).encode()).hexdigest()[:12]

    @cached_property
    def message(self) -> str:
        """A text without its markup and quotations."""
        return message_of(str(self.content))

    @cached_property
    def sentences(self) -> set[str]:
        return sentence_keys(self.message)

    @property
    def item(self) -> Item:
        return Picture(self.file, self.content) if isinstance(self.content, bytes) else self.content

    @property
    def shown(self) -> str:
        """The text with any marks, the picture's name or the numbers."""
        if isinstance(text := self.content, str):
            for start, end, label in reversed(self.marks):
                text = f"{text[:start]}[{text[start:end]}]({label}){text[end:]}"
            return text
        return self.file if isinstance(self.content, bytes) else str(self.content)

    def to_dict(self) -> dict[str, Any]:
        answer = {"labels": list(self.labels)} if self.value is None else {"value": self.value}
        return {"id": self.id, "input": self.shown, **answer}


def read_examples(
    source: Any, columns: Columns, kind: Kind | None, multi_label: bool
) -> list[Example]:
    """Read a folder, a zip, a table, a data frame, `{label: items}` or `(items, labels)`."""
    if is_examples(source):
        return source
    return to_examples(read_rows(source, columns, kind, multi_label))


def read_rows(source: Any, columns: Columns, kind: Kind | None, multi_label: bool) -> list[Row]:
    """Read what `read_examples` does, but decode no picture yet."""
    name = str(source) if isinstance(source, str | os.PathLike) else "The examples"
    if is_examples(source):
        return [(example.item, example.labels, example.group) for example in source]
    if isinstance(source, list) and source and all(isinstance(p, os.PathLike) for p in source):
        rows = [row for path in source for row in read_rows(path, columns, kind, multi_label)]
        return usable_rows(name, rows, multi_label)
    if isinstance(source, str | os.PathLike) and is_folder(existing(source)):
        if columns.group:
            raise DataError(f"{name}: a folder has no group column. Use a table of paths.")
        found = folder_classes(Path(source), kind)
        return usable_rows(name, [(item, (label,), None) for item, label in found])
    if isinstance(source, str | os.PathLike) and is_idx(name):
        return usable_rows(name, [(item, (y,), None) for item, y in idx_classes(Path(source))])
    if table := as_table(source, columns):
        return _from_table(table, columns, kind, multi_label)
    things, cells = _from_mapping(source, kind) if isinstance(source, Mapping) else unzip(source)
    labelled = zip(as_items(things, kind), _split_labels(name, cells, multi_label), strict=True)
    return usable_rows(name, [(item, labels, None) for item, labels in labelled], multi_label)


def is_examples(source: Any) -> bool:
    return isinstance(source, list) and bool(source) and all(isinstance(e, Example) for e in source)


def as_table(source: Any, columns: Columns) -> Table | None:
    """Return the table that a path or a data frame stands for, and None for other objects."""
    if tables.is_frame(source) or _is_columns(source):
        return tables.from_frame(source)
    if not isinstance(source, str | os.PathLike):
        return None
    if existing(source).suffix.lower() not in {*tables.SUFFIXES, ".txt"}:
        raise DataError(
            f"{source}: examples cannot be read from this. Give a table (.csv, .tsv, .xlsx or "
            ".jsonl) or, for classes, a folder or zip with a subfolder a class. `add` also takes "
            "one picture, with --label."
        )
    return tables.read_table(Path(source), columns)


def _is_columns(source: Any) -> bool:
    """Tell `{"text": [...], "label": [...]}` from `{label: items}`."""
    if not isinstance(source, Mapping) or not all(isinstance(c, list) for c in source.values()):
        return False
    names = {simplify(str(name)) for name in source} & {"label", "labels", "value"}
    has_items = any(simplify(str(name)) in ("text", "image", "picture") for name in source)
    return bool(names) and has_items and len(set(map(len, source.values()))) == 1


def unzip(source: Any) -> tuple[list[Any], list[Any]]:
    """Return the two sides of `(items, labels)`, or of a list of `(item, label)` pairs."""
    if isinstance(source, list) and all(isinstance(p, tuple) and len(p) == 2 for p in source):
        return [pair[0] for pair in source], [pair[1] for pair in source]
    is_pair = isinstance(source, tuple) and len(source) == 2
    if not is_pair or any(
        isinstance(side, str) or not isinstance(side, Iterable) for side in source
    ):
        raise DataError(
            f"Examples cannot be read from a {type(source).__name__}. Give a path, a data frame, "
            "a dict, or a pair of lists: (items, labels). Names alone go in labels=."
        )
    things, labels = map(list, source)
    if len(things) != len(labels):
        raise DataError(f"{len(things)} examples came with {len(labels)} labels. Give one each.")
    return things, labels


def as_items(things: Sequence[Any], kind: Kind | None) -> list[Item]:
    """Return examples as items. Strings that name pictures are never learned as text."""
    if names_pictures(things) and (kind is None or any(map(is_file_name, things))):
        kind = "picture"
    return [to_item(thing, kind) for thing in things]


def table_groups(table: Table, columns: Columns) -> tuple[int | None, list[str | None]]:
    """Return the group column, if one is named, and each row's group."""
    name = columns.group or columns.earlier_group
    if name and not columns.group and simplify(name) not in map(simplify, table.header):
        notice(f"{table.name}: it has no column {name!r}, so its rows are in no group.")
        name = None
    if not name:
        return None, [None] * len(table.rows)
    column = named_column(table.name, table.header, name)
    return column, [fold(cell) or None for cell in table.texts(column)]


def usable_rows(source: str, rows: Sequence[Row], multi_label: bool = False) -> list[Row]:
    """Return the rows that are not blank, which must be of one kind."""

    def is_answered(answer: tuple[str, ...] | float) -> bool:
        return not math.isnan(answer) if isinstance(answer, float) else multi_label or bool(answer)

    filled = [row for row in rows if not isinstance(row[0], str) or row[0].strip()]
    kept = [row for row in filled if is_answered(row[1])]
    if len(filled) < len(rows):
        notice(f"{source}: left out {counted(len(rows) - len(filled), 'empty example')}.")
    if len(kept) < len(filled):
        notice(f"{source}: left out {counted(len(filled) - len(kept), 'unlabelled row')}.")
    if not kept:
        raise DataError(f"{source}: there is no labelled example in it. Add at least one.")
    common_kind(source, (row[0] for row in kept))
    return kept


def to_examples(rows: Sequence[Row]) -> list[Example]:
    if not isinstance(rows[0][0], Picture):
        return [to_example(*row) for row in rows]
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda row: to_example(*row), rows))


def fingerprint_of(content: str | Image.Image | Numbers) -> str:
    if isinstance(content, Image.Image):
        essence = repr(content.size).encode() + content.tobytes()
    else:
        essence = ascii(content).encode()
    return hashlib.sha256(essence).hexdigest()[:24]


def to_example(
    item: Item, answer: tuple[str, ...] | float = (), group: str | None = None
) -> Example:
    content: str | bytes | Numbers
    if isinstance(item, Picture):
        image = item.open()
        content, fingerprint = to_png(image), fingerprint_of(image)
        # No more of the path than tells pictures apart: a model file may be passed on.
        file = clean("/".join(PurePath(item.name).parts[-2:]))
    else:
        content, file = item.strip() if isinstance(item, str) else item, ""
        fingerprint = fingerprint_of(content)
    example = Example(content, fingerprint, group=group, file=file)
    if isinstance(answer, float):
        return replace(example, value=answer)
    return replace(example, labels=tuple(clean(label.strip()) for label in answer))


def _from_mapping(source: Mapping[Any, Any], kind: Kind | None) -> tuple[list[Any], list[Any]]:
    things, labels = [], []
    for label, given in source.items():
        is_picture_array = isinstance(given, np.ndarray) and given.ndim in (2, 3)
        if isinstance(given, Path) or (kind == "picture" and isinstance(given, str)):
            given = [each.item for each in read_inputs(given, Columns(), kind)]
        elif is_picture_array or isinstance(given, str | Image.Image):
            given = [given]
        members = list(given)
        things += members
        labels += [label if isinstance(label, tuple) else [label]] * len(members)
    return things, labels


def _from_table(table: Table, columns: Columns, kind: Kind | None, multi_label: bool) -> list[Row]:
    label = required_column(table.name, table.header, "label", columns.label)
    group, groups = table_groups(table, columns)
    rest = [i for i, name in enumerate(table.header) if name and i not in (label, group)]
    chosen = item_columns(table, columns, kind, [label, group]) or (rest if len(rest) == 1 else [])
    items = table_items(table, chosen, kind)
    labels = _split_labels(table.name, [row[label] for row in table.rows], multi_label)
    return usable_rows(table.name, list(zip(items, labels, groups, strict=True)), multi_label)


def _listed(cell: Any) -> Any:
    """Return the list that a data frame has saved as "['a', 'b']", and any other cell as it is."""
    if isinstance(cell, str) and re.fullmatch(rf"\[(({_QUOTED}),?\s*)*\]", cell.strip()):
        return [part[1:-1] for part in re.findall(_QUOTED, cell)]
    return cell


def _split_labels(source: str, cells: Sequence[Any], multi_label: bool) -> list[tuple[str, ...]]:
    cells = list(map(_listed, cells))
    written = {cell for cell in cells if isinstance(cell, str)}
    separator = next((mark for mark in "|;," if any(mark in cell for cell in written)), "|")

    def labels_in(cell: Any) -> tuple[str, ...]:
        if isinstance(cell, list | tuple | set | np.ndarray):
            parts = list(cell)
        else:
            parts = cell_text(cell).split(separator) if multi_label else [cell]
        return tuple(sorted(set(filter(None, map(cell_text, parts)))))

    labels = list(map(labels_in, cells))
    several = [" | ".join(each) for each in labels if len(each) > 1]
    several += [cell for cell in written if "|" in cell and written & set(cell.split("|"))]
    if several and not multi_label:
        raise DataError(
            f"{source}: {listing([min(several)])} gives one example several labels. "
            "Keep one, or allow several with --multi-label (multi_label=True in Python)."
        )
    return labels
