"""Choosing between a model and a simulator for a Gymnasium environment."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv

from mcpure.core.checks import brief
from mcpure.core.environment import Environment, Simulator, limit_of_time
from mcpure.core.labels import as_label
from mcpure.core.turns import Turns
from mcpure.core.vector_simulator import VectorSimulator
from mcpure.envs.bins import Bins
from mcpure.envs.gym.layouts import layout_of
from mcpure.envs.gym.rules import passes_through
from mcpure.envs.gym.spaces import actions_of, reader
from mcpure.envs.gym.stepped import Masked, Stepped
from mcpure.envs.gym.toy_text import NoModelError, model_of
from mcpure.envs.gym.vector import vector_simulator
from mcpure.envs.gym.wrappers import name_of, time_limit_of, unwrap


def _observed(observe: Callable[[Any], Any], observation: Any) -> Any:
    return as_label(observe(observation))


def _reader(env: Any, observe: Callable[[Any], Any] | None) -> Callable[[Any], Any]:
    if observe is None:
        return reader(env.observation_space)
    one_at_a_time = isinstance(observe, Bins) and len(env.observation_space.shape) == 1
    return observe if one_at_a_time else partial(_observed, observe)


def imported(
    env: Any,
    time_limit: Any,
    observe: Callable[[Any], Any] | None,
    masked: bool,
    start_at: Callable[[Any, Any], Any] | None,
    identity: str | None,
) -> Environment | Simulator | VectorSimulator:
    """See `from_gymnasium`."""
    if not isinstance(env, gymnasium.Env | VectorEnv):
        hint = f"; pass gymnasium.make({env!r})" if isinstance(env, str) else ""
        raise TypeError(f"expected a gymnasium.Env or VectorEnv, not {brief(env)}{hint}")
    for option, function in ("observe", observe), ("start_at", start_at):
        if function is not None and not callable(function):
            raise TypeError(f"{option} must be a function, not {brief(function)}")
    action_space = env.single_action_space if isinstance(env, VectorEnv) else env.action_space
    if masked and not isinstance(action_space, gymnasium.spaces.Discrete):
        raise TypeError(f"action_mask=True needs Discrete actions, not {action_space}")
    if isinstance(env, VectorEnv):
        if time_limit != "own" or start_at is not None:
            raise ValueError(
                "a vector environment begins and ends its own episodes, so it takes neither "
                "start_at= nor time_limit=; give max_episode_steps= when you make it"
            )
        return vector_simulator(env, observe, masked, identity)
    (actions, convert), read = actions_of(action_space), _reader(env, observe)
    stack, replaces_limit = unwrap(env), time_limit != "own"
    limit = limit_of_time(time_limit if replaces_limit else time_limit_of(stack))
    changes = {"time_limit": limit} if replaces_limit else {}
    name = name_of(stack, **changes, **({"action_mask": True} if masked else {}))
    reason, layout = "it is seen through observe=", None
    if observe is None:
        try:
            return model_of(stack, actions, masked, limit, name)
        except NoModelError as error:
            reason = str(error)
        if all(passes_through(w) or isinstance(w, gymnasium.RewardWrapper) for w in stack[:-1]):
            layout = layout_of(stack[-1])
    stepped = (Masked if masked else Stepped)(env, read, convert, start_at, replaces_limit)
    if masked:
        stepped.reset(np.random.default_rng(0))  # To say at once if there is no mask.
    return Simulator(
        stepped.reset,
        itemgetter(1) if masked else actions,
        stepped.step,
        observe=itemgetter(0) if masked else None,
        time_limit=limit,
        start_at=None if start_at is None else stepped.start_at,
        layout=layout,
        name=f"{name}, stepped",
        reason=reason,
        identity=identity,
        turns=Turns.of(stepped.core),  # It may be the user's own, which others play too.
    )
