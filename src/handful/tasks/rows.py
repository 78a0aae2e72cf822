"""An answer as a table's row, beside the cells that its input came with."""

from collections.abc import Iterator
from typing import Any

from handful.inputs.queries import Input
from handful.tasks.results import ENTITY_FIELDS, Estimate, Prediction, Tagged

_LONGEST_REPEATED = 1000


class Layout:
    """The output's columns. Show it every input before asking for any row."""

    def __init__(self, model: Any) -> None:
        self._own: dict[tuple[str, int], Any] = {}
        self._added = ["value", "low", "high", "status", "error"]
        if model.task == "classify":
            label = "labels" if model.info()["multi_label"] else "label"
            self._added[:3] = [label, "best", "confidence", "familiarity"]
        if model.task == "tag":
            self._added[:3] = ENTITY_FIELDS

    def include(self, source: Input) -> None:
        self._own.update(source.row)
        if not source.row and self._added[0] != "input":
            self._added.insert(0, "input")

    def header(self) -> list[str]:
        own = [name for name, _ in self._own]

        def free(name: str) -> str:
            return free(f"handful_{name}") if name in map(str.casefold, own) else name

        return own + list(map(free, self._added))

    def rows(self, source: Input, result: Prediction | Estimate | Tagged) -> Iterator[list[Any]]:
        """Yield one row, or one for each entity."""
        status = "unknown" if isinstance(result, Prediction) and result.unknown else "known"
        cells: dict[str, Any] = result.to_dict() | {"status": "error" if result.error else status}
        own, cells["input"] = (
            list(map(source.row.get, self._own)),
            cells.get("file", cells["input"]),
        )
        for entity in cells.get("entities") or [{}]:
            yield [*own, *(_brief((cells | entity).get(name)) for name in self._added)]
            # A document on each of its entities' rows would grow with the square of its length.
            *own, cells["input"] = map(_if_short, [*own, cells["input"]])


def _if_short(cell: Any) -> Any:
    return None if isinstance(cell, str) and len(cell) > _LONGEST_REPEATED else cell


def _brief(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.6g}")
    return "|".join(value) if isinstance(value, tuple) else value
