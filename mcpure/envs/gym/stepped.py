"""Any Gymnasium environment as a simulator."""

import copy
import dis
import inspect
import math
from collections.abc import Callable, Hashable
from itertools import dropwhile, filterfalse
from typing import Any

import gymnasium
import numpy as np

from mcpure.core.environment import END, TIME_UP, Outcome
from mcpure.envs.gym.layers import is_bystander, layers_of
from mcpure.envs.gym.survey import survey

_VARIABLES = {*dis.haslocal, *dis.hasfree}


def _private(env: Any, read: object) -> Any:
    """A copy, so that the user's own is left alone; or their own, if a copy might differ."""
    if survey(env, read).copies:
        try:
            return copy.deepcopy(env)
        except Exception:  # It holds a window, a connection or the like.
            pass
    return env


def _uses_its_seed(reset: Any) -> bool:
    """Whether this `reset` might do more with a seed than hand it on to another `reset`."""
    code = getattr(reset, "__code__", None)
    if code is None:
        return True
    operands = (step.argval for step in dis.get_instructions(code) if step.opcode in _VARIABLES)
    names = [name for each in operands for name in (each if isinstance(each, tuple) else [each])]
    carriers = {"seed", inspect.getargs(code).varkw}
    return sum(name in carriers for name in names) > ("reset" in code.co_names)


def _needs_seeds(layers: list[Any]) -> bool:
    """Whether it may have randomness of its own, beside `np_random`, that only a seed reaches."""
    active = filterfalse(is_bystander, layers)
    owners = [owner for layer in active for owner in (layer, *type(layer).__mro__)]
    resets = [vars(owner).get("reset") for owner in owners if owner is not gymnasium.Env]
    return any(_uses_its_seed(reset) for reset in resets if reset is not None)


class Driver:
    """Plays one episode at a time, on random numbers from the generator that it is given."""

    def __init__(
        self,
        env: Any,
        read: Callable[[Any], Hashable],
        convert: Callable[[Any], Any] | None,
        lift_limits: bool,
    ) -> None:
        env = next(dropwhile(is_bystander, layers_of(env)))
        self._env, self._read, self._convert = _private(env, read), read, convert
        layers = layers_of(self._env)
        self._core, self._needs_seeds = layers[-1], _needs_seeds(layers)
        self._spaces = [layer.action_space for layer in layers]
        limits = [layer for layer in layers if isinstance(layer, gymnasium.wrappers.TimeLimit)]
        self._lifted = limits if lift_limits else []
        self._env.reset(seed=0)  # So that the digest does not depend on what was played before.
        self._digest = survey(self._env, read, bool(self._lifted)).digest

    def reset(self, rng: np.random.Generator) -> Hashable:
        if self._core._np_random is not rng:
            self._core.np_random = rng
            for space in self._spaces:  # A wrapper may draw random actions.
                space._np_random = rng
        if self._needs_seeds:  # Sure, but as slow as several steps.
            observation, _ = self._env.reset(seed=int(rng.integers(1 << 32)))
        else:
            observation, _ = self._env.reset()
        for limit in self._lifted:
            limit._elapsed_steps = -math.inf  # type: ignore[assignment]  # Until the next reset.
        return self._read(observation)

    def step(self, state: Hashable, action: Hashable, rng: np.random.Generator) -> Outcome:
        observation, reward, terminated, truncated, _ = self._env.step(
            action if self._convert is None else self._convert(action)
        )
        if terminated:
            return reward, END
        return reward, TIME_UP if truncated else self._read(observation)

    def __repr__(self) -> str:
        """Results know their task by this."""
        return f"Driver({self._digest})"
