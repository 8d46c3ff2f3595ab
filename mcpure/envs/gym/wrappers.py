"""An environment's wrappers, and the time limit and the name that they give it."""

from inspect import getattr_static
from itertools import takewhile
from typing import Any

import gymnasium
from gymnasium import wrappers

from mcpure.envs.gym.rules import passes_through

_STEP_FOR_STEP = (gymnasium.ObservationWrapper, gymnasium.RewardWrapper, gymnasium.ActionWrapper)


def unwrap(env: Any) -> list[Any]:
    """From the outermost wrapper to the environment itself."""
    layers = [env]
    while isinstance(layers[-1], gymnasium.Wrapper | gymnasium.vector.VectorWrapper):
        layers.append(layers[-1].env)
    return layers


def time_limit_of(layers: list[Any]) -> int | None:
    """The tightest limit that counts the agent's own steps and surely reaches the agent."""

    def passes_steps_on(layer: Any) -> bool:
        step = getattr_static(layer, "step")
        return passes_through(layer) or any(step is kind.step for kind in _STEP_FOR_STEP)

    outer = takewhile(passes_steps_on, layers)
    limits = (layer._max_episode_steps for layer in outer if type(layer) is wrappers.TimeLimit)
    return min((limit for limit in limits if limit != float("inf")), default=None)


def name_of(layers: list[Any], **changes: object) -> str:
    """Such as "TransformReward(FrozenLake-v1(is_slippery=False))"."""
    *around, core = layers
    name, options = type(core).__name__, {}
    if core.spec is not None:
        name, registered = core.spec.id, gymnasium.registry.get(core.spec.id)
        usual = {"render_mode": core.render_mode, **(registered.kwargs if registered else {})}
        options = {k: v for k, v in core.spec.kwargs.items() if repr(v) != repr(usual.get(k, ...))}
        limit = time_limit_of(layers)
        if registered and limit not in (None, registered.max_episode_steps):
            options["time_limit"] = limit
    shown = [f"{key}={_short(value)}" for key, value in (options | changes).items()]
    name += f"({', '.join(shown)})" if shown else ""
    for layer in reversed(around):
        name = name if passes_through(layer) else f"{type(layer).__name__}({name})"
    return name


def _short(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 and " at 0x" not in text else "..."
