"""2D navigation: Finn, Abbeel and Levine (2017), arXiv:1703.03400, section 5.3."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from handful.core.arrays import Array

_STRIDE, _NEAR_ENOUGH, _MOST_STEPS = 0.1, 0.01, 100


class Navigation(VectorEnv):
    """Points that start at the origin, and lose their distance from a hidden goal at each step."""

    def __init__(self, goal: Array, copies: int = 20) -> None:
        self.goal, self.num_envs = np.asarray(goal, float), copies
        self.single_observation_space = Box(-np.inf, np.inf, (2,))
        self.single_action_space = Box(-_STRIDE, _STRIDE, (2,))
        self.observation_space = batch_space(self.single_observation_space, copies)
        self.action_space = batch_space(self.single_action_space, copies)
        self.reset()

    def reset(self, **_: Any) -> tuple[Array, dict[str, Any]]:
        self._places, self._steps = np.zeros((self.num_envs, 2), np.float32), 0
        return self._places, {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        self._places = self._places + actions.clip(-_STRIDE, _STRIDE)
        self._steps += 1
        distances = np.hypot(*(self._places - self.goal).T)
        is_late = np.full(self.num_envs, self._steps >= _MOST_STEPS)
        return self._places, -distances, distances < _NEAR_ENOUGH, is_late, {}


def navigation(random: np.random.Generator) -> Navigation:
    """Draw a task."""
    return Navigation(random.uniform(-0.5, 0.5, 2))
