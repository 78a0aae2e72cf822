"""What a table's columns are usually called, and which a user has named."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from handful.errors import DataError
from handful.feedback import listing

# In each role the first name wins over the others, and any other clash is the user's to settle.
USUAL_NAMES = {
    "text": [
        "text", "message", "body", "content", "sentence", "utterance", "query", "question",
        "comment", "review", "description", "document", "tweet", "input",
    ],
    "subject": ["subject", "title", "headline", "summary"],
    "picture": [
        "picture", "image", "photo", "img", "path", "file", "filename", "filepath", "imagepath",
    ],
    "label": [
        "label", "labels", "class", "category", "intent", "topic", "tag", "tags", "sentiment",
        "target",
    ],
    "value": ["value", "target", "score", "rating", "price", "y", "label"],
    "name": ["label", "name", "class", "category", "intent"],
    "description": ["description", "definition", "meaning", "text"],
}  # fmt: skip
BOX_NAMES = [
    ("left", "top", "right", "bottom"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "width", "height"),
    ("x", "y", "width", "height"),
    ("x", "y", "w", "h"),
]


@dataclass(frozen=True)
class Columns:
    """The columns that a user has named. Those left out are found by their usual names."""

    text: tuple[str, ...] = ()
    label: str | None = None
    group: str | None = None
    earlier_group: str | None = None
    """Used as `group` where a table has it."""

    def expected(self) -> set[str]:
        """Return every name, simplified, that marks a row as a header."""
        usual = {name for names in USUAL_NAMES.values() for name in names}
        return usual | {simplify(name) for name in (*self.text, self.label, self.group) if name}


def simplify(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def named_column(source: str, header: Sequence[str], name: str) -> int:
    found = [i for i, column in enumerate(header) if column == name] or [
        i for i, column in enumerate(header) if simplify(column) == simplify(name)
    ]
    if len(found) != 1:
        cause = "several columns are" if found else "no column is"
        raise DataError(
            f"{source}: {cause} named {name!r} (found {listing(header)}). "
            "Name one of these, or rename the column."
        )
    return found[0]


def usual_column(
    source: str, header: Sequence[str], role: str, taken: Sequence[int | None] = ()
) -> int | None:
    """Return the one column with a usual name for the role, or None if there is none."""
    usual = USUAL_NAMES[role]
    found = [i for i, name in enumerate(header) if simplify(name) in usual and i not in taken]
    found = [i for i in found if simplify(header[i]) == usual[0]] or found
    if len(found) > 1:
        raise DataError(
            f"{source}: any of {listing(header[i] for i in found)} could be the {role} column. "
            f"{how_to_choose(role)}"
        )
    return found[0] if found else None


def required_column(source: str, header: Sequence[str], role: str, name: str | None) -> int:
    found = named_column(source, header, name) if name else usual_column(source, header, role)
    if found is None:
        raise missing_column(source, header, role)
    return found


def missing_column(source: str, header: Sequence[str], role: str) -> DataError:
    return DataError(f"{source}: no {role} column (found {listing(header)}). {how_to_choose(role)}")


def how_to_choose(role: str) -> str:
    rename = f"Name the right one {USUAL_NAMES[role][0]!r} in the header row"
    if role in ("name", "description"):
        return f"{rename}."
    option = "label" if role in ("label", "value") else "text"
    return f"{rename}, or choose it with --{option}-column ({option}_column= in Python)."
