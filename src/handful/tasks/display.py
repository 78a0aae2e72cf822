"""Results in a notebook, and as a data frame."""

from collections.abc import Sequence
from html import escape
from typing import Any

_MOST_ROWS, _MOST_CHARACTERS = 50, 300


class Displayed:
    """A result, which shows in a notebook as a table of one row."""

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return Results([self])._repr_html_()


class Results[Result: Displayed](list[Result]):
    """A list of results, which shows in a notebook as a table."""

    def to_frame(self) -> Any:
        """Return a pandas data frame with a row for each result, or for each entity."""
        import pandas

        rows = []
        for fields in (result.to_dict() for result in self):
            entities = fields.pop("entities", None) or [{}]
            rows += [fields | entity for entity in entities]
        return pandas.DataFrame(rows)

    def _repr_html_(self) -> str:
        records = [result.to_dict() for result in self[:_MOST_ROWS]]
        names = list(dict.fromkeys(name for record in records for name in record))
        rows = [_row("th", names), *(_row("td", [_cell(r, n) for n in names]) for r in records)]
        rest = f"<p>and {len(self) - len(records):,} more</p>" * (len(self) > len(records))
        # These classes keep a notebook from reading two prices' dollar signs as a formula.
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>{rest}'


def _row(tag: str, cells: Sequence[str]) -> str:
    return (
        f"<tr>{''.join(f'<{tag} style="text-align: left">{cell}</{tag}>' for cell in cells)}</tr>"
    )


def _cell(record: dict[str, Any], name: str) -> str:
    match value := record.get(name):
        case None:
            return "<i>unknown</i>" * (name == "label" and "error" not in record)
        case float():
            return f"{value:.0%}" if name == "confidence" else f"{value:.4g}"
        case list():
            return " ".join(f"<mark>{escape(e['text'])}</mark> {escape(e['label'])}" for e in value)
        case tuple():
            return escape(", ".join(value))
    return escape(str(value)[:_MOST_CHARACTERS])
