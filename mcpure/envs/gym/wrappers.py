"""An environment's wrappers, and the time limit and the name that they give it."""

from inspect import getattr_static
from itertools import takewhile
from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit

from mcpure.envs.gym.rules import passes_through

_STEP_FOR_STEP = (gymnasium.ObservationWrapper, gymnasium.RewardWrapper, gymnasium.ActionWrapper)


def unwrap(env: Any) -> list[Any]:
    """Its stack: from the outermost wrapper to the environment itself."""
    stack = [env]
    while isinstance(stack[-1], gymnasium.Wrapper | gymnasium.vector.VectorWrapper):
        stack.append(stack[-1].env)
    return stack


def time_limit_of(stack: list[Any]) -> int | None:
    """The tightest limit that counts the agent's own steps and surely reaches the agent."""

    def passes_steps_on(wrapper: Any) -> bool:
        step = getattr_static(wrapper, "step")
        return passes_through(wrapper) or any(step is kind.step for kind in _STEP_FOR_STEP)

    outer = takewhile(passes_steps_on, stack)
    limits = (wrapper._max_episode_steps for wrapper in outer if type(wrapper) is TimeLimit)
    return min((limit for limit in limits if limit != float("inf")), default=None)


def name_of(stack: list[Any], **changes: object) -> str:
    """Such as "TransformReward(FrozenLake-v1(is_slippery=False))"."""
    *wrappers, core = stack
    name, options = type(core).__name__, {}
    if core.spec is not None:
        name, registered = core.spec.id, gymnasium.registry.get(core.spec.id)
        usual = {"render_mode": core.render_mode, **(registered.kwargs if registered else {})}
        options = {k: v for k, v in core.spec.kwargs.items() if repr(v) != repr(usual.get(k, ...))}
        limit = time_limit_of(stack)
        if registered and limit not in (None, registered.max_episode_steps):
            options["time_limit"] = limit
    shown = [f"{key}={_short(value)}" for key, value in (options | changes).items()]
    name += f"({', '.join(shown)})" if shown else ""
    for wrapper in reversed(wrappers):
        name = name if passes_through(wrapper) else f"{type(wrapper).__name__}({name})"
    return name


def _short(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 40 and " at 0x" not in text else "..."
