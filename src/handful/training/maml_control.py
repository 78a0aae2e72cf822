"""MAML for control: Finn, Abbeel and Levine (2017), arXiv:1703.03400, algorithm 3."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from handful.control.rollouts import Rollout, roll_out
from handful.control.spaces import spaces_of, vectorised
from handful.errors import DataError
from handful.files import digest
from handful.models.card import Card
from handful.models.learned.acting import Actor, Experience
from handful.models.learned.assembly import Assembly, build_head
from handful.training.plots import plot_paths
from handful.training.request import Recipe, Request
from handful.training.trainee import Measure, Trainee
from handful.training.trust_region import trust_region_step

Sampler = Callable[[np.random.Generator], Any]

RECIPES = {
    "default": Recipe(steps=300, optimiser="adam", rate=5e-3, decay=0),
    "paper": Recipe(is_paper=True, steps=300, optimiser="adam"),
}
_ACTORS = {
    "default": {
        "hidden": [64, 64],
        "rates": [0.2, 0.1],
        "learns_rates": True,
        "scaled": True,
        "log_deviation": -0.7,
        "foresight": 0.95,
    },
    "paper": {"hidden": [100, 100], "rates": [0.1, 0.05], "learns_rates": False, "scaled": False},
}
_TASKS, _CURVATURE_STRIDE = 20, 11


class Control(Trainee):
    """The paper learns to take one step, by TRPO. The default learns to take two, by Adam."""

    score_name = "return"
    most_gradient = 0.5

    def __init__(self, request: Request, sampler: Sampler) -> None:
        request.refuse("environments", "backbone", "ways", "shots", "size", "hold_out")
        recipe, self.sampler, self.seed = request.chosen(RECIPES), sampler, request.seed
        with ExitStack() as stack:
            first = vectorised(sampler(np.random.default_rng(self.seed)))
            stack.callback(first.close)
            self.spaces = spaces_of(first)
        super().__init__(recipe, recipe.steps or 0, digest(self.spaces))
        self.facts = {
            "name": "actor",
            "settings": _ACTORS[request.recipe] | {"spaces": self.spaces},
        }
        self.actor = cast(Actor, build_head(self.facts, None))
        self.actor.descent.first_order = request.first_order
        self.inner_steps = 1 if recipe.is_paper else 2

    def update(
        self, optimisers: list[Optimizer], random: np.random.Generator, done: float
    ) -> tuple[float, float]:
        with self._tasks(random, _TASKS) as tasks:
            rollouts, experiences = self._explore(tasks, random)
        objective = self._objective(experiences)
        if self.recipe.is_paper:
            # The curvature only steers the step, so a sample of the moments will do for it.
            sample = self._objective([each.thinned(_CURVATURE_STRIDE) for each in experiences])
            learning = list(self.actor.layers.parameters())
            trust_region_step(learning, objective()[0], sample()[1], objective)
        else:
            self.descend(optimisers, objective()[0])
        # The surrogate's value is always zero, so the loss that is shown is the papers' own.
        mean_return = float(rollouts[-1].returns.mean())
        return -mean_return, mean_return

    def validate(self) -> Measure:
        random = np.random.default_rng([self.seed, 0, 1])
        with self._tasks(random, 2 * _TASKS) as tasks:
            returns = self._explore(tasks, random)[0][-1].returns
        return Measure(
            -float(returns.mean()), float(returns.mean()), returns.std() / len(returns) ** 0.5
        )

    def write(self, encoder: Path, run: Path) -> Card:
        random, drawn = np.random.default_rng([self.seed, 0, 2]), []
        with self._tasks(random, 3) as tasks:
            before, *_, after = self._explore(tasks, random)[0]
        for at, task in enumerate(tasks):
            drawn.append((_paths(before, at), _paths(after, at), getattr(task, "goal", None)))
        plot_paths(drawn, run / "adapting.png")
        Assembly(None, self.actor).write(encoder)
        return Card("environments", {"name": "none"}, self.facts, held_out="tasks")

    def _objective(self, experiences: list[Experience]) -> Callable[[], tuple[Tensor, Tensor]]:
        """Return what gives the loss after adapting, and the drift since its first call."""
        (*inner, outer), first = experiences, list[Tensor]()

        def measure() -> tuple[Tensor, Tensor]:
            weights = self.actor.start(_TASKS)
            for step, experience in enumerate(inner):
                weights = self.actor.adapted(weights, experience, step)
            new = self.actor.outputs(weights, outer.observations)
            first[:] = first or [new.detach()]
            before, after = (self.actor.log_chances(each, outer.choices) for each in (*first, new))
            loss = -((after - before).exp() * outer.credits).sum() / _TASKS
            return loss, self.actor.divergence(first[0], new)[
                outer.credits != 0
            ].mean().nan_to_num()

        return measure

    def _explore(
        self, tasks: list[Any], random: np.random.Generator
    ) -> tuple[list[Rollout], list[Experience]]:
        """Return what happens before each step of adapting, and after the last."""
        rollouts, experiences = list[Rollout](), list[Experience]()
        with torch.no_grad():
            weights = self.actor.start(len(tasks))
            for step in range(self.inner_steps + 1):
                if step:
                    weights = self.actor.adapted(weights, experiences[-1], step - 1)
                rollouts.append(roll_out(self.actor, weights, tasks, random))
                experiences.append(rollouts[-1].experience(self.actor))
        return rollouts, experiences

    @contextmanager
    def _tasks(self, random: np.random.Generator, count: int) -> Iterator[list[Any]]:
        with ExitStack() as stack:
            tasks = [vectorised(self.sampler(random)) for _ in range(count)]
            for task in tasks:
                stack.callback(task.close)
                if spaces_of(task) != self.spaces or task.num_envs != tasks[0].num_envs:
                    raise DataError(
                        f"One task has the spaces {spaces_of(task)} and another {self.spaces}, or "
                        "they differ in their number of copies. Draw tasks that are alike in both."
                    )
            yield tasks


def _paths(rollout: Rollout, task: int) -> list[Any]:
    """Return a few trajectories' first two observations, or their only one against time."""
    paths = (
        seen[alive]
        for seen, alive in zip(rollout.observations[task, :3], rollout.alive[task], strict=False)
    )
    return [p[:, :2] if p.shape[1] > 1 else np.column_stack([np.arange(len(p)), p]) for p in paths]
