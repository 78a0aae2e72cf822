"""Work that a model need not do again: its examples' vectors, and its fitted state."""

import dataclasses
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from handful.core.arrays import Array


@dataclasses.dataclass
class Memo:
    """A cache: losing any of it costs time and changes no answer."""

    rows: dict[str, dict[str, Array]] = dataclasses.field(default_factory=dict)
    """By encoder, then by what was encoded. A key is an example's fingerprint,
    "class/phrase" digests, or both with a colon between."""
    states: dict[str, dict[str, Array]] = dataclasses.field(default_factory=dict)
    """Flattened fits, by a digest of all that they depend on."""
    earlier_ids: Sequence[str] = ()
    earlier_states: dict[str, dict[str, Array]] = dataclasses.field(default_factory=dict)
    """The fits from before an edit, of the examples with `earlier_ids`. They are never saved."""

    def recall(
        self, space: str, keys: Sequence[str], compute: Callable[[list[int]], Array]
    ) -> Array:
        """Return a row for each key. `compute` gets the positions of those not yet known."""
        known = self.rows.setdefault(space, {})
        if new := list({key: i for i, key in enumerate(keys) if key not in known}.values()):
            known.update(zip((keys[i] for i in new), compute(new), strict=True))
        rows = np.array([known[key] for key in keys], dtype=np.float32)
        known.update(zip(keys, rows, strict=True))  # As views, so that no row is held twice.
        return rows

    def state[State](self, key: str, kind: type[State], fit: Callable[[], State]) -> State:
        if key not in self.states:
            self.states[key] = _flatten(fit())
        return _rebuild(kind, self.states[key])

    def earlier_state[State](self, key: str, kind: type[State]) -> State | None:
        arrays = self.earlier_states.get(key)
        return None if arrays is None else _rebuild(kind, arrays)

    def after_edit(self, alive: Collection[str], ids: Sequence[str]) -> Memo:
        """Return what still holds. `ids` are those of the examples before the edit."""

        def holds(key: str) -> bool:
            return key in alive or all(part.partition("/")[0] in alive for part in key.split(":"))

        kept = {
            space: {key: row for key, row in list(rows.items()) if holds(key)}
            for space, rows in list(self.rows.items())
        }
        return Memo(kept, {}, ids, dict(self.states))


_hints = cache(typing.get_type_hints)


def _flatten(state: Any, prefix: str = "") -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for field in dataclasses.fields(state):
        value = getattr(state, field.name)
        if dataclasses.is_dataclass(value):
            arrays |= _flatten(value, f"{prefix}{field.name}.")
        elif value is not None:
            arrays[prefix + field.name] = np.asarray(value, order="C")
    return arrays


def _rebuild(kind: Any, arrays: Mapping[str, Array], prefix: str = "") -> Any:
    values: dict[str, Any] = {}
    for name, hint in _hints(kind).items():
        key, inner = prefix + name, (typing.get_args(hint) or (hint,))[0]
        if key in arrays:
            values[name] = arrays[key].item() if inner is float else arrays[key]
        elif any(other.startswith(f"{key}.") for other in arrays):
            values[name] = _rebuild(inner, arrays, f"{key}.")
        else:
            values[name] = None
    return kind(**values)
