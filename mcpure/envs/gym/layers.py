"""An environment's wrappers, and which of them are known to leave the task as it is."""

from collections.abc import Iterable
from inspect import getattr_static, isfunction
from itertools import takewhile
from typing import Any

import gymnasium
from gymnasium import wrappers

_BYSTANDERS = (
    wrappers.TimeLimit,  # The limit is taken over, so the wrapper has no more to do.
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.Autoreset,
)
_STEP_FOR_STEP = (gymnasium.ObservationWrapper, gymnasium.RewardWrapper, gymnasium.ActionWrapper)


def layers_of(env: Any) -> list[Any]:
    """From the outermost wrapper to the environment itself."""
    layers = [env]
    while isinstance(layers[-1], gymnasium.Wrapper):
        layers.append(layers[-1].env)
    return layers


def replaced(owner: object, names: Iterable[str]) -> str | None:
    """The first of these functions that is not the one that Gymnasium came with."""
    for name in names:
        function = getattr_static(owner, name, None)
        if function is not None and not (
            isfunction(function)
            # Unlike a function's name and module, these two are not copied by functools.wraps.
            and function.__code__.co_name == name
            and function.__globals__.get("__name__", "").startswith("gymnasium.")
        ):
            return name
    return None


def is_bystander(layer: Any) -> bool:
    """Whether this wrapper only counts or checks."""
    return (
        type(layer) in _BYSTANDERS
        and not replaced(layer, ("step", "reset"))
        and not replaced(gymnasium.Wrapper, ("step", "reset"))
    )


def time_limit_of(layers: list[Any]) -> int | None:
    """The tightest limit that counts the agent's own steps and surely reaches the agent."""

    def passes_steps_on(layer: Any) -> bool:
        step = getattr_static(layer, "step")
        return is_bystander(layer) or any(step is kind.step for kind in _STEP_FOR_STEP)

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
        name = name if is_bystander(layer) else f"{type(layer).__name__}({name})"
    return name


def _short(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 and " at 0x" not in text else "..."
