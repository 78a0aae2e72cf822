"""What a user asks of `train`, and what a recipe decides in their place."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from handful.checks import check_choice, check_least
from handful.errors import DataError
from handful.inputs.columns import Columns
from handful.training.distortion import USUAL, Distortion

_LEASTS = {"ways": 2, "shots": 1, "steps": 1, "size": 8, "seed": 0}


@dataclass(frozen=True)
class Recipe:
    """As it stands, the default for a network trained from scratch."""

    is_paper: bool = False
    network: str = "small"
    size: int | None = None
    """A picture's side. None takes the pictures' own, within limits."""
    ways: int = 64
    shots: int = 1
    queries: int = 3
    batch: int | None = 256
    """Few classes each give more queries, to make a batch of about this many items."""
    steps: int | None = None
    epochs: float = 150
    """How often to see each item, where `steps` is None."""
    optimiser: Literal["muon", "adam", "rmsprop"] = "muon"
    rate: float = 0.012
    decay: float = 0.1
    schedule: Literal["anneal", "constant", "halve"] = "anneal"
    distortion: Distortion | None = USUAL
    orientations: int = 8
    """Up to this many turned and mirrored forms of a class count as new classes."""
    held_out_share: float = 0.1
    mixed_precision: bool = True

    def cautious(self) -> Recipe:
        """Without batch normalisation, the default's large steps would leave units dead."""
        return replace(self, optimiser="adam", rate=2e-3)


PAPER = Recipe(
    is_paper=True,
    network="conv4",
    size=28,
    queries=5,
    batch=None,
    optimiser="adam",
    rate=1e-3,
    decay=0,
    schedule="halve",
    distortion=None,
    orientations=4,
)
"""What the papers on Omniglot have in common."""


@dataclass(frozen=True)
class Request:
    """See `train` for each field."""

    data: Any
    columns: Columns
    device: str
    recipe: str = "default"
    backbone: Any = None
    ways: int | None = None
    shots: int | None = None
    steps: int | None = None
    size: int | None = None
    hold_out: str | None = None
    seed: int = 0
    mining: str | None = None
    first_order: bool = False
    auxiliary: Any = None
    task_column: str | None = None
    labels: Any = None

    def __post_init__(self) -> None:
        check_least(**{name: (getattr(self, name), least) for name, least in _LEASTS.items()})
        check_choice("hold-out", self.hold_out or "items", ("classes", "items"))

    def chosen(self, recipes: Mapping[str, Recipe]) -> Recipe:
        return self.amended(recipes[check_choice("recipe", self.recipe, recipes)])

    def amended(self, recipe: Recipe) -> Recipe:
        """Return the recipe with whatever the user has decided."""
        given = {name: getattr(self, name) for name in ("ways", "shots", "steps", "size")}
        return replace(recipe, **{name: value for name, value in given.items() if value})

    def refuse(self, what: str, *options: str) -> None:
        """Raise if an option was given that would have no effect."""
        for option in options:
            if (given := getattr(self, option)) is not None and given is not False:
                flag = option.replace("_", "-")
                raise DataError(f"--{flag} ({option}=) does not apply to {what}. Leave it out.")
