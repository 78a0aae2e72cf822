"""What a model answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from handful.tasks.display import Displayed

ENTITY_FIELDS = ["start", "end", "text", "label", "confidence"]


@dataclass(frozen=True)
class Neighbour:
    """An example behind an answer."""

    id: str
    """What `remove` takes."""
    input: str
    label: str | float
    similarity: float


@dataclass(frozen=True)
class Prediction(Displayed):
    input: str
    label: str | None = None
    """The answer, or None for unknown. With a catch-all class, unknown inputs get that."""
    best: str | None = None
    """The likeliest class, even for an unknown input."""
    confidence: float | None = None
    """The chance that `best` is right, if the input is of a known class."""
    familiarity: float | None = None
    """From 0 to 1: how like the classes the input is. The threshold for unknown cuts this."""
    labels: tuple[str, ...] | None = None
    """For a multi-label model, every label that applies, likeliest first."""
    unknown: bool = False
    error: str | None = None
    """Why the input could not be read, in a run of many."""
    scores: Mapping[str, float] = field(default_factory=dict, repr=False)
    """The chance of each class."""
    nearest: tuple[Neighbour, ...] = field(default=(), repr=False)
    """The examples of `best` that are most like the input."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that the command prints as JSON."""
        names = ["input", "label", "best", "confidence", "familiarity"]
        return _fields(self, names + [name for name in ("labels", "error") if _has(self, name)])


@dataclass(frozen=True)
class Estimate(Displayed):
    input: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    """Nine times in ten, the true value lies between `low` and `high`."""
    error: str | None = None
    nearest: tuple[Neighbour, ...] = field(default=(), repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that the command prints as JSON."""
        return _fields(self, ["input", "value", "low", "high"] + ["error"] * _has(self, "error"))


@dataclass(frozen=True)
class Comparison(Displayed):
    similarity: float | None = None
    """From -1 to 1."""
    same: bool | None = None
    """None where neither examples nor a threshold say how similar is similar enough."""
    confidence: float | None = None
    """The chance that `same` is right, if beforehand one identity was as likely as two."""
    error: str | None = None

    def __str__(self) -> str:
        if self.error:
            return self.error
        verdict = {None: "Similarity", True: "The same: similarity", False: "Different: similarity"}
        sure = "" if self.confidence is None else f", confidence {self.confidence:.0%}"
        return f"{verdict[self.same]} {self.similarity:.2f}{sure}"

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that the command prints as JSON."""
        return _fields(self, ["similarity", "same", "confidence"] + ["error"] * _has(self, "error"))


@dataclass(frozen=True)
class Entity:
    start: int
    end: int
    text: str
    """`input[start:end]`."""
    label: str
    confidence: float
    """The chance that exactly this span is an entity of this type."""
    scores: Mapping[str, float] = field(default_factory=dict, repr=False)
    """The chance of each type."""
    nearest: tuple[Neighbour, ...] = field(default=(), repr=False)
    """The marked entity of this type that is most like it, if there is one."""


@dataclass(frozen=True)
class Tagged(Displayed):
    input: str
    entities: tuple[Entity, ...] = ()
    """In order. They never overlap."""
    file: str | None = None
    """Where the text came from, if it is a whole file."""
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that the command prints as JSON."""
        found = [_fields(each, ENTITY_FIELDS) for each in self.entities]
        extras = _fields(self, [name for name in ("file", "error") if _has(self, name)])
        return {"input": self.input, "entities": found, **extras}


def _has(result: object, name: str) -> bool:
    return getattr(result, name) is not None


def _fields(result: object, names: list[str]) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}
