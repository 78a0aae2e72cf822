"""Runs a policy in several tasks in step, and turns the rewards into credit for each choice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from gymnasium.vector import VectorEnv
from scipy.signal import lfilter

from handful.control.spaces import to_actions, to_rows
from handful.core.arrays import Array
from handful.models.learned.acting import Actor, Experience
from handful.models.learned.adapting import Weights

TRAJECTORIES = 20
# For an environment that has no limit of its own.
_MOST_STEPS = 1000
_DISCOUNT = 0.99


@dataclass(frozen=True)
class Rollout:
    """Each field is (tasks, trajectories, steps, ...), padded where a trajectory has ended."""

    observations: Array
    choices: Array
    rewards: Array
    alive: Array

    @property
    def returns(self) -> Array:
        """Each task's mean."""
        return self.rewards.sum(axis=2).mean(axis=1)

    def experience(self, actor: Actor) -> Experience:
        tasks_lived = zip(self.observations, self.rewards, self.alive, strict=True)
        credits = [_credits(*each, actor.foresight) for each in tasks_lived]
        device = next(actor.parameters()).device
        # Padding goes last, where most of it can be cut.
        alive = self.alive.reshape(len(self.alive), -1)
        order = np.argsort(~alive, axis=1, kind="stable")[:, : alive.sum(axis=1).max()]
        tasks = np.arange(len(order))[:, None]
        fields = (self.observations, self.choices, np.array(credits, np.float32))
        flat = (each.reshape(*alive.shape, *each.shape[3:])[tasks, order] for each in fields)
        return Experience(*(torch.from_numpy(each).to(device) for each in flat))


def _credits(observations: Array, rewards: Array, alive: Array, foresight: float) -> Array:
    """Return one task's advantages over a linear baseline (Duan et al. 2016), standardised.

    `foresight` is the lambda of Schulman et al. (2016), arXiv:1506.02438. Below 1, the baseline
    stands in for distant rewards, which are mostly noise.
    """
    times, seen = np.nonzero(alive)[1] / 100, observations[alive].astype(float).clip(-10, 10)
    features = np.column_stack([seen, seen**2, times[:, None] ** np.arange(4)])
    gram = features.T @ features + 1e-5 * np.eye(features.shape[1])
    values = np.zeros((len(alive), alive.shape[1] + 1))
    to_come = _discounted(rewards, _DISCOUNT)[alive]
    values[:, :-1][alive] = features @ np.linalg.solve(gram, features.T @ to_come)
    surprises = rewards + _DISCOUNT * values[:, 1:] - values[:, :-1]
    advantages = _discounted(surprises, _DISCOUNT * foresight)[alive]
    credits = np.zeros(alive.shape)
    credits[alive] = (advantages - advantages.mean()) / (advantages.std() + 1e-8) / len(advantages)
    return credits


def _discounted(rewards: Array, discount: float) -> Array:
    return lfilter([1], [1, -discount], rewards[:, ::-1])[:, ::-1]


@torch.no_grad()
def roll_out(
    actor: Actor,
    weights: Weights,
    tasks: Sequence[VectorEnv],
    random: np.random.Generator,
    trajectories: int = TRAJECTORIES,
) -> Rollout:
    """Return at least this many trajectories in each task, under that task's weights."""
    rounds = [
        _one_round(actor, weights, tasks, random)
        for _ in range(-(-trajectories // tasks[0].num_envs))
    ]
    longest = max(map(len, rounds))
    padded = [
        steps + [[np.zeros_like(each) for each in steps[0]]] * (longest - len(steps))
        for steps in rounds
    ]
    stacked = [[np.stack(field, axis=2) for field in zip(*steps, strict=True)] for steps in padded]
    return Rollout(*(np.concatenate(field, axis=1) for field in zip(*stacked, strict=True)))


def _one_round(
    actor: Actor, weights: Weights, tasks: Sequence[VectorEnv], random: np.random.Generator
) -> list[list[Array]]:
    """Return a rollout's fields for each step, until each copy of each task has ended once."""
    device, spaces = next(actor.parameters()).device, actor.spaces
    seen = [task.reset(seed=int(random.integers(2**31)))[0] for task in tasks]
    alive, steps = np.ones((len(tasks), tasks[0].num_envs), bool), list[list[Array]]()
    while alive.any() and len(steps) < _MOST_STEPS:
        rows = to_rows(np.array(seen), spaces["observations"]).reshape(*alive.shape, -1)
        noise = random.standard_normal((*alive.shape, spaces["actions"]["width"]), np.float32)
        outputs = actor.outputs(weights, torch.from_numpy(rows).to(device)).cpu()
        choices = actor.choose(outputs, torch.from_numpy(noise)).numpy()
        actions = to_actions(choices, spaces["actions"], actor.scaled)
        rewards, ended = np.zeros(alive.shape), ~alive
        for at in np.flatnonzero(alive.any(axis=1)).tolist():
            seen[at], rewards[at], finished, cut_short, _ = tasks[at].step(actions[at])
            ended[at] |= finished | cut_short
        steps.append([rows, choices, np.where(alive, rewards, 0), alive])
        alive = ~ended
    return steps
