"""Examples that come with a number instead of a class."""

import math
from collections.abc import Mapping
from typing import Any

from handful.errors import DataError
from handful.feedback import listing, notice
from handful.inputs.columns import Columns, required_column, simplify
from handful.inputs.examples import (
    Example,
    as_items,
    as_table,
    is_examples,
    table_groups,
    to_examples,
    unzip,
    usable_rows,
)
from handful.inputs.items import Item, Kind, item_columns, table_items, table_numbers
from handful.inputs.queries import numeric_rows
from handful.inputs.tables import Table, from_frame, is_frame

_ROW_NAMES = {"", "id", "index", "row", "unnamed:0"}


def read_valued_examples(
    source: Any, columns: Columns, kind: Kind | None, features: tuple[str, ...]
) -> tuple[list[Example], tuple[str, ...]]:
    """Read a table, a data frame, `{item: value}` or `(items, values)`.

    Returns the examples and, for rows of numbers, their columns' names. `features` gives those
    names where a model already has them.
    """
    if is_examples(source):
        return source, features
    items: list[Item]
    if table := as_table(source, columns):
        value = required_column(table.name, table.header, "value", columns.label)
        group, groups = table_groups(table, columns)
        chosen = [] if features else item_columns(table, columns, kind, [value, group])
        if chosen and not all(_is_numeric(table, column) for column in chosen):
            items = table_items(table, chosen, kind)
        else:
            named = tuple(columns.text)
            features = features or named or _numeric_columns(table, [value, group])
            items = list(numeric_rows(table, features))
        name, values = table.name, table_numbers(table, value)
    else:
        if isinstance(source, Mapping):
            source = list(source.items())
        elif isinstance(source, tuple) and source and is_frame(source[0]):
            frame = from_frame(source[0])
            features = features or _numeric_columns(frame, [])
            source = (numeric_rows(frame, features), *source[1:])
        things, given = unzip(source)
        name, items, groups = "The examples", as_items(things, kind), [None] * len(things)
        values = table_numbers(Table(name, ["value"], [[v] for v in given], range(1, 2**62)), 0)

    rows = [item for item in items if isinstance(item, tuple)]
    if len(set(map(len, rows))) > 1 or not all(math.isfinite(x) for row in rows for x in row):
        raise DataError(f"{name}: some rows lack a number. Fill them in, or remove those rows.")
    return to_examples(usable_rows(name, list(zip(items, values, groups, strict=True)))), features


def _is_numeric(table: Table, column: int) -> bool:
    """Say whether most cells start as numbers do. Reading them then finds any that is amiss."""
    cells = list(filter(None, table.texts(column)))
    return 2 * sum(set(cell) <= set("0123456789.,+-−eE") for cell in cells) > len(cells)


def _numeric_columns(table: Table, taken: list[int | None]) -> tuple[str, ...]:
    rest = [i for i in range(len(table.header)) if i not in taken]
    used = [
        i for i in rest if simplify(table.header[i]) not in _ROW_NAMES and _is_numeric(table, i)
    ]
    if not used:
        raise DataError(
            f"{table.name}: no text, picture or number column to learn from (found "
            f"{listing(table.header)}). Choose one with --text-column (text_column= in Python)."
        )
    if unused := [table.header[i] for i in rest if i not in used and table.header[i]]:
        notice(f"{table.name}: learning from the columns of numbers, not from {listing(unused)}.")
    return tuple(table.header[i] for i in used)
