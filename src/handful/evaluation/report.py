"""What `check` finds."""

import html
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from handful.evaluation.learning_curve import Point
from handful.files import replacing
from handful.inputs.examples import Example


@dataclass(frozen=True)
class ClassScore:
    label: str
    examples: int
    tested: int
    accuracy: float | None
    """The share of the class's tested items that were given its label."""


@dataclass(frozen=True)
class Confusion:
    label: str
    taken_for: str
    count: int


@dataclass(frozen=True)
class Suspect:
    """An example that the other examples say belongs elsewhere."""

    example: Example
    looks_like: str
    confidence: float


@dataclass(frozen=True)
class Report:
    summary: str
    accuracy: float | None = None
    """None where it cannot be known. For several labels, the share with exactly the right set."""
    low: float | None = None
    high: float | None = None
    tested: int = 0
    micro_f1: float | None = None
    classes: list[ClassScore] = field(default_factory=list)
    """Weakest first."""
    confusions: list[Confusion] = field(default_factory=list)
    suspects: list[Suspect] = field(default_factory=list)
    repeats: list[list[Example]] = field(default_factory=list)
    curve: list[Point] = field(default_factory=list)
    advice: str = ""
    notes: list[str] = field(default_factory=list)
    samples: dict[str, Example] = field(default_factory=dict, repr=False)
    """One example of each class, to show on the page."""

    def to_dict(self) -> dict[str, Any]:
        suspects = [
            {**each.example.to_dict(), "looks_like": each.looks_like, "confidence": each.confidence}
            for each in self.suspects
        ]
        repeats = [[example.to_dict() for example in copies] for copies in self.repeats]
        fields = asdict(replace(self, suspects=[], repeats=[], samples={}))
        del fields["samples"]
        return fields | {"suspects": suspects, "repeats": repeats}

    def _repr_html_(self) -> str:
        from handful.evaluation.page import render

        page, style = html.escape(render(self)), "width: 100%; height: 40em; border: 0"
        return f'<iframe sandbox srcdoc="{page}" style="{style}"></iframe>'

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one page that needs no other file."""
        from handful.evaluation.page import render

        with replacing(Path(path)) as file:
            file.write(render(self).encode())
