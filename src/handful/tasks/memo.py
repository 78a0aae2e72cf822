"""Work that a model need not do again: its examples' vectors, and its fitted state."""

import dataclasses
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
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

    def recall(
        self, space: str, keys: Sequence[str], compute: Callable[[list[int]], Array]
    ) -> Array:
        """Return a row for each key. `compute` gets the positions of those not yet known."""
        known = self.rows.setdefault(space, {})
        if new := list({key: i for i, key in enumerate(keys) if key not in known}.values()):
            known.update(zip((keys[i] for i in new), compute(new), strict=True))
        return np.array([known[key] for key in keys], dtype=np.float32)

    def state[State](self, key: str, kind: type[State], fit: Callable[[], State]) -> State:
        if key not in self.states:
            self.states[key] = _flatten(fit())
        return _rebuild(kind, self.states[key])

    def after_edit(self, alive: Collection[str]) -> Memo:
        """Return what still holds, with no trace of what was removed."""

        def holds(key: str) -> bool:
            return all(part.partition("/")[0] in alive for part in key.split(":"))

        kept = {
            space: {key: row for key, row in list(rows.items()) if holds(key)}
            for space, rows in list(self.rows.items())
        }
        return Memo(kept)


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
    for name, hint in typing.get_type_hints(kind).items():
        key, inner = prefix + name, (typing.get_args(hint) or (hint,))[0]
        if key in arrays:
            values[name] = arrays[key].item() if inner is float else arrays[key]
        elif any(other.startswith(f"{key}.") for other in arrays):
            values[name] = _rebuild(inner, arrays, f"{key}.")
        else:
            values[name] = None
    return kind(**values)
