"""MAML for regression: Finn, Abbeel and Levine (2017), arXiv:1703.03400, section 5.1."""

from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor

from handful.core.arrays import Array
from handful.core.episodes import draw_rows, rows_by_class
from handful.core.regression import COVERAGE
from handful.errors import DataError
from handful.feedback import counted, notice
from handful.files import digest
from handful.inputs.values import read_valued_examples
from handful.models.card import Card
from handful.models.learned.adapting import AdaptingCurve
from handful.models.learned.assembly import Assembly, build_head
from handful.tasks.adapted_curve import MARGIN, STEPS
from handful.training.plots import plot_curves
from handful.training.request import PAPER, Recipe, Request
from handful.training.trainee import Measure, Trainee

RECIPES = {
    "default": Recipe(shots=5, queries=10, steps=3000, optimiser="adam", rate=5e-3, decay=0),
    "paper": replace(PAPER, shots=5, queries=5, steps=70_000, schedule="constant"),
}
_CURVES = {
    "default": {"widths": [64, 64, 64], "smooth": True, "rates": [0.02] * 5, "learns_rates": True},
    "paper": {"widths": [40, 40], "smooth": False, "rates": [0.01], "learns_rates": False},
}
_TASKS, _VALIDATION_TASKS, _FEWEST_TASKS = 25, 500, 3


class Curves(Trainee):
    score_name = "variance explained"
    most_gradient = 1.0

    def __init__(self, request: Request, task_column: str) -> None:
        request.refuse("curves", "backbone", "ways", "size", "hold_out")
        recipe = request.chosen(RECIPES)
        rows, by_task, self.features = _read_tasks(request, task_column, recipe.shots)
        super().__init__(recipe, recipe.steps or 0, digest(rows.tobytes(), list(map(len, by_task))))
        random = np.random.default_rng(request.seed)
        order, held = random.permutation(len(by_task)), max(round(0.1 * len(by_task)), 1)
        self.held_out, self.tasks = ([by_task[t] for t in side] for side in np.split(order, [held]))
        self._validation = self._draw(self.held_out, _VALIDATION_TASKS, random)
        notice(f"Training on {counted(len(self.tasks), 'task')}, with {held:,} held out.")

        settings = dict(_CURVES[request.recipe])
        settings["widths"] = [rows.shape[1] - 1, *cast(list[int], settings["widths"])]
        self.facts = {"name": "adapting curve", "settings": settings}
        self.curve = cast(AdaptingCurve, build_head(self.facts, None))
        self.curve.descent.first_order = request.first_order
        if not recipe.is_paper:
            taught = rows[np.concatenate(self.tasks)]
            self.curve.centre.copy_(torch.from_numpy(taught.mean(axis=0)))
            self.curve.spread.copy_(
                torch.from_numpy(np.where(np.ptp(taught, axis=0), taught.std(axis=0), 1))
            )
        self._rows = self.curve.standardised(torch.from_numpy(rows))
        self._variance = float(self._rows[:, -1].var()) or 1.0

    def loss(self, random: np.random.Generator, done: float) -> tuple[Tensor, Tensor]:
        loss = self._errors(self._draw(self.tasks, _TASKS, random)).square().mean()
        return loss, 1 - loss / self._variance

    def validate(self) -> Measure:
        losses = self._errors(self._validation, STEPS).square().mean(dim=1)
        loss, distinct = losses.mean().item(), min(len(losses), 4 * len(self.held_out))
        return Measure(
            loss, 1 - loss / self._variance, losses.std().item() / distinct**0.5 / self._variance
        )

    def write(self, encoder: Path, run: Path) -> Card:
        Assembly(None, self.curve).write(encoder)
        axis = self.features[0] if len(self.features) == 1 else "Rows, in order of value"
        plot_curves(list(map(self._shown, self.held_out[:3])), axis, "Value", run / "adapting.png")
        misses = self._errors(self._validation, STEPS).abs() * self.curve.spread[-1]
        network = {"name": "none", "features": list(self.features), "shots": self.recipe.shots}
        card = Card("numbers", network, self.facts, held_out="tasks")
        return replace(card, figures={MARGIN: misses.quantile(COVERAGE).item()})

    def _draw(self, tasks: list[Array], count: int, random: np.random.Generator) -> Array:
        """Return (count, shots + queries) rows. Only queries are repeated in a small task."""
        shots, queries = self.recipe.shots, self.recipe.queries
        drawn = (tasks[t] for t in random.integers(len(tasks), size=count))
        lines = (draw_rows(rows, min(len(rows), shots + queries), random) for rows in drawn)
        return np.array(
            [
                each[np.r_[:shots, shots + np.arange(queries) % (len(each) - shots)]]
                for each in lines
            ]
        )

    def _errors(self, rows: Array, steps: int | None = None) -> Tensor:
        shots = self.recipe.shots
        support, asked = self._on_device(rows).tensor_split([shots], dim=1)
        shares = support.new_full(support.shape[:2], 1 / shots)
        return self.curve(asked[..., :-1], support, shares, steps) - asked[..., -1]

    def _on_device(self, rows: Array) -> Tensor:
        return self._rows[rows].to(self.curve.centre.device)

    def _shown(self, rows: Array) -> dict[str, Array]:
        """Return a task's points to plot: along its one column, or else in order of value."""
        shots, is_curve = self.recipe.shots, len(self.features) == 1
        table = self._on_device(np.random.default_rng(0).permutation(rows)[:200])
        asked = table[table[:, -1].argsort(), :-1]
        if is_curve:
            asked = torch.linspace(*self._rows[:, 0].aminmax(), 200).to(table)[:, None]

        def points(columns: Tensor, values: Tensor) -> Array:
            across = (
                columns[:, 0] * self.curve.spread[0] + self.curve.centre[0] if is_curve else columns
            )
            return (
                torch.stack([across, values * self.curve.spread[-1] + self.curve.centre[-1]], 1)
                .cpu()
                .numpy()
            )

        given = points(table if is_curve else table[:, -1].argsort().argsort(), table[:, -1])
        shown = {"examples": given[:shots], "rows": given[shots:]}
        for name, steps in (("before", 0), ("after", STEPS)):
            values = self.curve(
                asked[None], table[None, :shots], table.new_full((1, shots), 1 / shots), steps
            )
            shown[name] = points(
                asked if is_curve else torch.arange(len(asked)).to(table), values[0]
            )
        return shown


def _read_tasks(
    request: Request, column: str, shots: int
) -> tuple[Array, list[Array], tuple[str, ...]]:
    """Return rows with their value last, each task's rows, and the columns' names."""
    columns = replace(request.columns, group=column)
    examples, features = read_valued_examples(request.data, columns, None, ())
    if not isinstance(examples[0].content, tuple):
        raise DataError("Curves are learned from columns of numbers. Name them with --text-column.")
    if blanks := sum(not example.group for example in examples):
        raise DataError(f"{column!r} is blank in {counted(blanks, 'row')}. Give each row its task.")
    examples.sort(key=lambda example: (example.fingerprint, example.value))
    names, tasks = np.unique([str(example.group) for example in examples], return_inverse=True)
    by_task = rows_by_class(tasks)
    if len(names) < _FEWEST_TASKS:
        raise DataError(
            f"Training takes {_FEWEST_TASKS} tasks, and {column!r} has {len(names)}. Add more."
        )
    size, smallest = min(zip(map(len, by_task), names.tolist(), strict=True))
    if size <= shots:
        raise DataError(
            f"The task {smallest!r} has {counted(size, 'row')} and needs {shots + 1}: {shots} to "
            "learn from and 1 to ask. Add rows, or ask for fewer shots."
        )
    return np.array([[*example.content, example.value] for example in examples]), by_task, features
