"""Choosing between a model and a simulator for a Gymnasium environment."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium

from mcpure.core.checks import brief
from mcpure.core.environment import Environment, Simulator, limit_of_time
from mcpure.envs.gym.known import NoModelError, model_of
from mcpure.envs.gym.layers import layers_of, name_of, time_limit_of
from mcpure.envs.gym.spaces import actions_of, plain, reader
from mcpure.envs.gym.stepped import Driver


def _observed(observe: Callable[[Any], Any], observation: Any) -> Any:
    return plain(observe(observation))


def imported(
    env: Any, time_limit: Any, observe: Callable[[Any], Any] | None
) -> Environment | Simulator:
    """See `from_gymnasium`."""
    if not isinstance(env, gymnasium.Env):
        hint = f"; pass gymnasium.make({env!r})" if isinstance(env, str) else ""
        raise TypeError(f"expected a single gymnasium.Env, not {brief(env)}{hint}")
    if observe is not None and not callable(observe):
        raise TypeError(f"observe must be a function of an observation, not {brief(observe)}")
    actions, convert = actions_of(env.action_space)
    read = reader(env.observation_space) if observe is None else partial(_observed, observe)
    layers, replaces_limit = layers_of(env), time_limit != "own"
    limit = limit_of_time(time_limit if replaces_limit else time_limit_of(layers))
    name = name_of(layers, **({"time_limit": limit} if replaces_limit else {}))
    reason = "it is seen through observe="
    if observe is None:
        try:
            return model_of(layers, actions, limit, name)
        except NoModelError as error:
            reason = str(error)
    driver = Driver(env, read, convert, lift_limits=replaces_limit)
    return Simulator(
        driver.reset,
        actions,
        driver.step,
        time_limit=limit,
        name=f"{name}, stepped",
        reason=reason,
        identity=repr(driver),
    )
