"""An environment as a policy sees it: flat observations in, and actions on a unit scale out."""

from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import SyncVectorEnv, VectorEnv

from handful.core.arrays import Array
from handful.errors import DataError


def vectorised(env: Any) -> VectorEnv:
    if isinstance(env, Env):
        return SyncVectorEnv([lambda: env])
    if not isinstance(env, VectorEnv):
        raise DataError(f"A task must be a Gymnasium Env or VectorEnv, not {type(env).__name__}.")
    return env


def spaces_of(env: VectorEnv) -> dict[str, Any]:
    """Return all that a policy must know of the spaces, as a card can hold it."""
    name = type(env.envs[0].unwrapped if isinstance(env, SyncVectorEnv) else env).__name__
    seen, acted = env.single_observation_space, env.single_action_space
    for what, space in (("observation", seen), ("action", acted)):
        if not isinstance(space, Box | Discrete):
            raise DataError(
                f"The {what} space of {name} is {space}, and only Box and Discrete are supported. "
                "Wrap the environment, as FlattenObservation does."
            )
    spaces: dict[str, Any] = {"observations": _described(seen), "actions": _described(acted)}
    if isinstance(acted, Box):
        is_bounded = acted.bounded_below & acted.bounded_above
        low, high = (np.where(is_bounded, *ends) for ends in ((acted.low, -1), (acted.high, 1)))
        spaces["actions"] |= {"low": low.tolist(), "high": high.tolist()}
        spaces["actions"]["bounded"] = is_bounded.tolist()
    return spaces


def _described(space: Any) -> dict[str, Any]:
    if isinstance(space, Discrete):
        return {"width": int(space.n), "first": int(space.start)}
    return {"width": int(np.prod(space.shape))}


def to_rows(observations: Array, space: dict[str, Any]) -> Array:
    """Return (copies, width) numbers."""
    if "first" in space:
        return np.eye(space["width"], dtype=np.float32)[np.ravel(observations) - space["first"]]
    return np.array(observations, np.float32).reshape(-1, space["width"])


def to_actions(choices: Array, space: dict[str, Any], scaled: bool) -> Array:
    """Return actions that the environment allows. If `scaled`, its bounds stand at -1 and 1."""
    if "first" in space:
        return choices.argmax(axis=-1) + space["first"]
    low, high = np.array(space["low"]), np.array(space["high"])
    actions = choices.reshape(*choices.shape[:-1], *low.shape)
    actions = (high + low + actions * (high - low)) / 2 if scaled else actions
    return np.where(space["bounded"], actions.clip(low, high), actions).astype(np.float32)
