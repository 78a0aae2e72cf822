"""The Policy."""

import copy
import os
import threading
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from handful.control.rollouts import TRAJECTORIES, roll_out
from handful.control.spaces import spaces_of, to_actions, to_rows, vectorised
from handful.errors import DataError, ModelError
from handful.models.card import find_trained, read_card
from handful.models.learned.acting import Actor
from handful.models.learned.assembly import read_assembly

# Acting swaps the network's weights for the length of a call.
_acting = threading.Lock()


class Policy:
    """What `train("maml", tasks, folder)` returns. It is small, and runs on the CPU."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        found = find_trained(Path(folder))
        if not found or (card := read_card(found)).kind != "environments":
            raise ModelError(f"{folder}: no policy was trained to this folder. Check the path.")
        self.card, self.steps_taken = card, 0
        self._actor = cast(Actor, read_assembly(found, card).head).requires_grad_(False)
        self._weights = self._actor.start(1)

    def __repr__(self) -> str:
        return f"<Policy after {self.steps_taken} steps of adapting>"

    def adapt(
        self, env: Any, steps: int = 2, *, trajectories: int = TRAJECTORIES, seed: int = 0
    ) -> Policy:
        """Return the policy after gradient steps in one task, each on fresh trajectories."""
        task, adapted = self._task(env, trajectories), copy.copy(self)
        with _acting:
            for step in range(self.steps_taken, self.steps_taken + steps):
                random = np.random.default_rng([seed, step, 0])
                rollout = roll_out(self._actor, adapted._weights, [task], random, trajectories)
                experience = rollout.experience(self._actor)
                adapted._weights = self._actor.adapted(adapted._weights, experience, step)
                adapted.steps_taken = step + 1
        return adapted

    def act(self, observation: Any, random: np.random.Generator | None = None) -> Any:
        """Return the likeliest action or, given a generator, a random one as in training."""
        actor, space = self._actor, self._actor.spaces["actions"]
        with _acting:
            rows = torch.from_numpy(to_rows(observation, actor.spaces["observations"]))
            outputs = actor.outputs(self._weights, rows[None])[0, 0]
        noise = torch.tensor(random.standard_normal(space["width"], np.float32)) if random else None
        return to_actions(actor.choose(outputs, noise).numpy(), space, actor.scaled)

    def mean_return(self, env: Any, *, trajectories: int = TRAJECTORIES, seed: int = 0) -> float:
        """Return the mean sum of rewards in one task, with random actions as in training."""
        task, random = self._task(env, trajectories), np.random.default_rng([seed, 0, 1])
        with _acting:
            return roll_out(self._actor, self._weights, [task], random, trajectories).returns.item()

    def _task(self, env: Any, trajectories: int) -> Any:
        if trajectories < 1:
            raise DataError(f"Trajectories must be at least 1, not {trajectories}.")
        if (spaces := spaces_of(task := vectorised(env))) != self._actor.spaces:
            raise DataError(
                f"The spaces of {type(env).__name__} are {spaces}, but the policy was trained for "
                f"{self._actor.spaces}. Give a task of the same family."
            )
        return task
