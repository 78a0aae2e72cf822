"""Whatever a user has marked entities in becomes a list of examples."""

import os
import re
from ast import literal_eval
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from handful.errors import DataError
from handful.feedback import counted, notice
from handful.inputs import tables
from handful.inputs.columns import Columns, missing_column, simplify
from handful.inputs.examples import (
    Example,
    Mark,
    as_table,
    fingerprint_of,
    is_examples,
    read_examples,
    table_groups,
)
from handful.inputs.folders import is_folder
from handful.inputs.header import cell_text
from handful.inputs.items import clean, item_columns
from handful.inputs.labels import Label, fold, read_labels
from handful.inputs.queries import existing
from handful.inputs.tables import Table
from handful.inputs.text_files import read_text
from handful.inputs.words import sentences_of

_INLINE = re.compile(r"\[([^\[\]]+)\]\(([^()/]+)\)")
_TAG = re.compile(r"(?i)O|([BIESLU])[-_](.+)")
_WHOLE = re.compile(r"-?[0-9]+")
_CONLL = (".conll", ".conll2003", ".bio", ".bioes", ".iob", ".iob2")
_SPAN_COLUMNS = ("entities", "spans", "label", "labels")
_ALIAS_COLUMNS, _NAME_COLUMNS = ("type", "tag"), ("name", "entity")


def read_marked(source: Any, columns: Columns) -> list[Example]:
    """Read CoNLL, spans, inline marks, or names by their type. docs/tag.md describes each."""
    name = str(source) if isinstance(source, str | os.PathLike) else "The examples"
    if isinstance(source, Example) or is_examples(source):
        return source if isinstance(source, list) else [source]
    if isinstance(source, str) and _INLINE.search(source):
        return [_from_inline(source)]
    if isinstance(source, str | os.PathLike):
        examples = _from_path(existing(source), columns)
    elif table := as_table(source, columns):
        examples = _from_table(table, columns)
    elif isinstance(source, Mapping):
        examples = _as_names(source, columns)
    else:
        examples = [e for at, each in enumerate(source, 1) for e in _from_item(each, at, columns)]
    if not any(example.marks for example in examples):
        raise DataError(
            f"{name}: no entity is marked in it. Give CoNLL, JSON Lines with spans, sentences "
            "such as 'We swam in the [Spree](River)', or a table of names with a label column."
        )
    if cuts := [text for example in examples for text in _cutting_words(example)]:
        notice(
            f"{name}: widened {counted(len(cuts), 'span')} to whole words, such as {cuts[0]!r}. "
            "Check the offsets."
        )
    return [example for example in examples if str(example.content).strip()]


def _cutting_words(example: Example) -> list[str]:
    text = str(example.content)
    places = [place for sentence in sentences_of(text) for place in sentence.places]
    starts, ends = ({place[side] for place in places} for side in (0, 1))
    return [text[a:b] for a, b, _ in example.marks if a not in starts or b not in ends]


def read_types(source: Any) -> tuple[list[Label], dict[str, str]]:
    """Return the types and, from a table of `type,name`, the name that each tag stands for."""
    if isinstance(source, list) and any(map(is_table, source)):
        each = [read_types(one if is_table(one) else [one]) for one in source]
        return [x for labels, _ in each for x in labels], dict(ChainMap(*(n for _, n in each)))
    table = as_table(source, Columns()) if is_table(source) else None
    header = list(map(simplify, table.header)) if table else []
    if not table or not (at := [header.index(name) for name in _ALIAS_COLUMNS if name in header]):
        return read_labels(source), {}
    tags = table.texts(at[0])
    names = table.texts(header.index("name")) if "name" in header else tags
    about = (
        table.texts(header.index("description")) if "description" in header else [""] * len(tags)
    )
    rows = [(tag, name or tag, said) for tag, name, said in zip(tags, names, about, strict=True)]
    labels = read_labels({name: said for _, name, said in rows})
    return labels, {fold(tag): name for tag, name, _ in rows if tag not in ("", name)}


def is_table(source: Any) -> bool:
    is_path = isinstance(source, str | os.PathLike)
    return Path(source).suffix.lower() in tables.SUFFIXES if is_path else tables.is_frame(source)


def renamed(example: Example, names: Mapping[str, str]) -> Example:
    """Return the example with the names that its folded tags stand for."""
    marks = tuple((a, b, names.get(fold(label), label)) for a, b, label in example.marks)
    labels = tuple(sorted({label for *_, label in marks}))
    return example if marks == example.marks else replace(example, labels=labels, marks=marks)


def marked(text: str, marks: Iterable[Mark], place: str = "The example") -> Example:
    """Return an example whose marks lie within its text, without spaces at their ends."""
    kept = set()
    for start, end, label in marks:
        if not 0 <= start < end <= len(text) or not (span := text[start:end]).strip():
            raise DataError(
                f"{place}: the span from {start} to {end} is empty or lies outside its text, "
                f"which has {len(text)} characters. Count characters from 0, and leave out the end."
            )
        if not label.strip():
            raise DataError(f"{place}: {span!r} has no type. Give it one.")
        start += len(span) - len(span.lstrip())
        kept.add((start, start + len(span.strip()), clean(label.strip())))
    for (start, end, _), (after, last, _) in pairwise(sorted(kept)):
        if after < end:
            raise DataError(
                f"{place}: {text[start:end]!r} and {text[after:last]!r} overlap. Keep one of them."
            )
    labels, text = tuple(sorted({label for *_, label in kept})), clean(text)
    return Example(text, fingerprint_of(text), labels, marks=tuple(sorted(kept)))


def _from_item(thing: Any, number: int, columns: Columns) -> list[Example]:
    if isinstance(thing, os.PathLike | Example):
        return read_marked(thing, columns)
    if isinstance(thing, str):
        return [_from_inline(thing, f"Example {number}")]
    record = thing.to_dict() if hasattr(thing, "to_dict") else thing
    if isinstance(record, tuple | list) and len(record) == 2:
        record = {"text": record[0], "label": record[1]}
    if not isinstance(record, Mapping):
        raise DataError(f"Example {number} is neither a marked text nor a text with its spans.")
    row = Table("the examples", list(map(str, record)), [list(record.values())], [number])
    return _from_table(row, columns)


def _from_path(path: Path, columns: Columns) -> list[Example]:
    if is_folder(path):
        raise DataError(f"{path}: a tagger's examples are files, not a folder. Give each file.")
    suffix = path.suffix.lower()
    if suffix in tables.SUFFIXES - {".tsv"}:
        return _from_table(tables.read_table(path, columns), columns)
    # Only these end a line: a token may be any other character that Unicode calls a line break.
    lines = list(enumerate(re.split(r"\r\n|\r|\n", read_text(path)), 1))
    ends = [line.split()[-1] for _, line in lines if line.strip()]
    if suffix in _CONLL or 2 * sum(map(bool, map(_TAG.fullmatch, ends))) > len(ends):
        return list(_from_conll(path, lines))
    if suffix == ".tsv":
        return _from_table(tables.read_table(path, columns), columns)
    return [_from_inline(line.strip(), f"{path}, line {number}") for number, line in lines]


def _from_inline(text: str, place: str = "The example") -> Example:
    plain, marks = "", list[Mark]()
    parts = _INLINE.split(text)
    for before, span, label in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
        plain += before + span
        marks.append((len(plain) - len(span), len(plain), label))
    return marked(plain + parts[-1], marks, place)


def _from_conll(path: Path, lines: Sequence[tuple[int, str]]) -> Iterator[Example]:
    for is_filled, block in groupby(lines, lambda each: bool(each[1].strip())):
        text, marks, is_open = "", list[Mark](), False
        for number, line in block if is_filled else ():
            cells = line.strip().split("\t" if "\t" in line.strip() else None)
            tag = _TAG.fullmatch(cells[-1].strip()) if len(cells) > 1 else None
            if cells[0] == "-DOCSTART-" or (not tag and line.startswith("#")):
                continue
            if not tag:
                raise DataError(
                    f"{path}, line {number}: {line.strip()[:60]!r} is not a word with a tag. End "
                    "the line with O, or with B-, I-, E- or S- and a type."
                )
            start, text = len(text), f"{text}{cells[0].strip()} "
            position = (tag[1] or "O").upper()
            if position in "IEL" and is_open and marks[-1][2] == tag[2]:
                start = marks.pop()[0]
            marks += [(start, len(text) - 1, tag[2])] if tag[2] else []
            is_open = position in "BI"
        if text:
            yield marked(text[:-1], marks, f"{path}, line {number}")


def _from_table(table: Table, columns: Columns) -> list[Example]:
    header = list(map(simplify, table.header))
    wanted = [simplify(columns.label)] if columns.label else [*_SPAN_COLUMNS, *_ALIAS_COLUMNS]
    spans = next((header.index(name) for name in wanted if name in header), None)
    group, groups = table_groups(table, columns)
    others = [at for at, name in enumerate(header) if name and at not in (spans, group)]
    others = [at for at in others if header[at] in _NAME_COLUMNS] or others
    chosen = item_columns(table, columns, "text", [spans, group]) or others * (len(others) == 1)
    if not chosen or (columns.label and spans is None):
        raise missing_column(table.name, table.header, "label" if chosen else "text")
    if {"start", "end"} <= set(header):
        raise DataError(
            f"{table.name}: a row an entity cannot be learned from. Use JSON Lines, with a "
            "text and all of its entities on each line."
        )
    cells = [None if spans is None else _unquoted(row[spans]) for row in table.rows]
    is_of_names, examples = any(isinstance(cell, str) and cell.strip() for cell in cells), []
    for at, (row, cell) in enumerate(zip(table.rows, cells, strict=True)):
        text, place = row[chosen[-1]], table.place(at)
        if isinstance(cell, Iterable) and not isinstance(cell, str):
            text = text if isinstance(text, str) else cell_text(text)
            example = marked(text, [_to_mark(span, text, place) for span in cell], place)
        elif _INLINE.search(text := cell_text(text)) or not (is_of_names or cell_text(cell)):
            example = _from_inline(text, place)
        elif text and cell_text(cell):
            example = marked(text, [(0, len(text), cell_text(cell))], place)
        else:
            notice(f"{place}: left out, since it lacks a name or a type.")
            continue
        examples.append(replace(example, group=groups[at]))
    return examples


def _unquoted(cell: Any) -> Any:
    """Return the spans that a table holds as text, and any other cell as it is."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(SyntaxError, ValueError):
            return literal_eval(cell.strip())
    return cell


def _to_mark(span: Any, text: str, place: str) -> Mark:
    said = None
    if isinstance(span, Mapping):
        said = span.get("text")
        span = span.get("start"), span.get("end"), span.get("label", span.get("type"))
    match span:
        case [start, end, str() as label] if all(map(_WHOLE.fullmatch, map(cell_text, span[:2]))):
            start, end = int(start), int(end)
            if said is not None and 0 <= start < end <= len(text) and said != text[start:end]:
                raise DataError(
                    f"{place}: from {start} to {end} stands {text[start:end]!r}, not {said!r}. "
                    "Count characters from 0, with an emoji's code points each counting one."
                )
            return start, end, label
    raise DataError(
        f'{place}: {span!r} is not a span. Write {{"start": 0, "end": 5, "label": "River"}}.'
    )


def _as_names(source: Mapping[Any, Any], columns: Columns) -> list[Example]:
    """In `{type: names}`, a text with marks of its own is taken as it stands."""
    named = read_examples(source, columns, "text", multi_label=False)
    texts = ((str(example.content), example.labels[0]) for example in named)
    return [
        _from_inline(text) if _INLINE.search(text) else marked(text, [(0, len(text), label)])
        for text, label in texts
    ]
