"""What is known of the classes apart from examples: names, descriptions and attributes."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from handful.errors import DataError
from handful.feedback import listing, notice
from handful.inputs import tables
from handful.inputs.columns import Columns, required_column, simplify, usual_column
from handful.inputs.header import cell_text
from handful.inputs.items import clean
from handful.inputs.queries import existing
from handful.inputs.tables import Table
from handful.inputs.text_files import read_lines

_CODE = re.compile(
    r"(?i)((class|label|cat|category|group|type|cluster|subject|person|item|set|id|topic)"
    r"\s*(\d+|\s[a-z])|[a-z]{0,2}\s*[\d\s.]+[a-z]?|[a-z]|\W*)"
)
_NUMBER = re.compile(r"(?i)[-+]?\d*[.,]?\d+(e[-+]?\d+)?")
_YES_NO = {"yes": 1, "y": 1, "true": 1, "x": 1, "no": 0, "n": 0, "false": 0, "": 0}


@dataclass(frozen=True)
class Label:
    name: str
    description: str = ""
    attributes: Mapping[str, float] = field(default_factory=dict)


def fold(name: str) -> str:
    """Return what spellings of one label have in common."""
    return unicodedata.normalize("NFC", name).replace("\N{NO-BREAK SPACE}", " ").strip().casefold()


def in_words(name: str) -> str:
    """Return a name as it would be written in a sentence: "lost_card" gives "lost card"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|[_-]+", " ", unicodedata.normalize("NFC", name))
    return " ".join(spaced.split()).lower()


def is_meaningful(name: str) -> bool:
    """Say whether a name is more than a code such as "s01", "B" or "class 3"."""
    return not _CODE.fullmatch(in_words(name))


def merge_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each folded label to its spelling that sorts first."""
    spellings: dict[str, list[str]] = {}
    for name in sorted(set(names)):
        spellings.setdefault(fold(name), []).append(name)
    return {folded: variants[0] for folded, variants in sorted(spellings.items())}


def announce_merges(names: Iterable[str], new: Iterable[str]) -> None:
    """Give notice where one of the new names is another spelling of a label."""
    names, touched = set(names), set(map(fold, new))
    kept = merge_spellings(names)
    for first in sorted(
        {kept[fold(n)] for n in names if kept[fold(n)] != n and fold(n) in touched}
    ):
        variants = sorted(name for name in names if fold(name) == fold(first))
        notice(f"Merged the labels {listing(variants)} under {first!r}.")


def read_labels(source: Any) -> list[Label]:
    """Read "a,b", a list, `{name: description or attributes}`, a table or a data frame."""
    if tables.is_frame(source):
        return _from_table(tables.from_frame(source))
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _is_file_name(source)):
        path = existing(source)
        if path.suffix.lower() != ".txt":
            return _from_table(tables.read_table(path, Columns()))
        source = read_lines(path)
    elif isinstance(source, str):
        mark = next((mark for mark in ",;，、；|" if mark in source), ",")
        line = mark.join(source.splitlines())
        source = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
    elif isinstance(source, list) and all(isinstance(each, Label) for each in source):
        return source
    if not isinstance(source, Mapping):
        source = dict.fromkeys(source, "")
    return [_to_label(name, about) for name, about in source.items() if cell_text(name)]


def _is_file_name(text: str) -> bool:
    return Path(text).suffix.lower() in {*tables.SUFFIXES, ".txt"}


def _to_label(name: Any, about: Any) -> Label:
    name = clean(cell_text(name))
    if not isinstance(about, Mapping):
        return Label(name, clean(cell_text(about)))
    attributes = {}
    for attribute, cell in about.items():
        value = cell_text(cell).casefold()
        if value in _YES_NO:
            attributes[attribute] = float(_YES_NO[value])
        elif _NUMBER.fullmatch(value):
            attributes[attribute] = float(value.replace(",", "."))
        else:  # A word, such as "red" under "colour", is an attribute of its own.
            attributes[f"{value} {attribute}"] = 1.0
    return Label(name, attributes=attributes)


def _from_table(table: Table) -> list[Label]:
    name = required_column(table.name, table.header, "name", None)
    description = usual_column(table.name, table.header, "description", [name])
    rest = [
        i
        for i, column in enumerate(table.header)
        if simplify(column) not in ("", "id") and i not in (name, description)
    ]
    if rest:
        notice(f"{table.name}: read {listing(table.header[i] for i in rest)} as attributes.")
    for column in rest:
        cells = table.texts(column)
        words = [c for c in cells if c.casefold() not in _YES_NO and not _NUMBER.fullmatch(c)]
        if words and any(map(_NUMBER.fullmatch, cells)):
            raise DataError(
                f"{table.place(cells.index(words[0]))}: {words[0]!r} stands among numbers under "
                f"{table.header[column]!r}. Give a number, or words in every row."
            )
    labels = []
    for index, row in enumerate(table.rows):
        if not cell_text(row[name]):
            raise DataError(f"{table.place(index)}: the class has no name. Give it one.")
        label = _to_label(row[name], {table.header[i]: row[i] for i in rest})
        described = "" if description is None else clean(cell_text(row[description]))
        labels.append(Label(label.name, described, label.attributes))
    return labels
