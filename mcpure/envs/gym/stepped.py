"""Any Gymnasium environment as a simulator."""

import dis
import inspect
import math
from collections.abc import Callable, Hashable
from itertools import dropwhile, filterfalse
from typing import Any

import gymnasium
import numpy as np

from mcpure.core.checks import brief
from mcpure.core.environment import END, TIME_UP, Outcome
from mcpure.envs.gym.inspection import data_of, private
from mcpure.envs.gym.rules import passes_through
from mcpure.envs.gym.wrappers import unwrap
from mcpure.provenance.introspection import GENERATORS, GLOBAL_GENERATORS, reseed

_VARIABLES = {*dis.haslocal, *dis.hasfree}


def _uses_its_seed(reset: Any) -> bool:
    """Whether this `reset` might do more with a seed than hand it on to another `reset`."""
    code = getattr(reset, "__code__", None)
    if code is None:
        return True
    operands = (step.argval for step in dis.get_instructions(code) if step.opcode in _VARIABLES)
    names = [name for each in operands for name in (each if isinstance(each, tuple) else [each])]
    carriers = {"seed", inspect.getargs(code).varkw}
    return sum(name in carriers for name in names) > ("reset" in code.co_names)


def _needs_seeds(stack: list[Any]) -> bool:
    """Whether it may have randomness of its own, beside `np_random`, that only a seed reaches."""
    active = filterfalse(passes_through, stack)
    owners = [owner for wrapper in active for owner in (wrapper, *type(wrapper).__mro__)]
    resets = [vars(owner).get("reset") for owner in owners if owner is not gymnasium.Env]
    return any(_uses_its_seed(reset) for reset in resets if reset is not None)


class Stepped:
    """Plays one episode at a time, on random numbers from the generator that it is given."""

    def __init__(
        self,
        env: Any,
        read: Callable[[Any], Hashable],
        convert: Callable[[Any], Any] | None,
        place: Callable[[Any, Any], Any] | None,
        lift_limits: bool,
    ) -> None:
        env = next(dropwhile(passes_through, unwrap(env)))
        self._env, self._read, self._convert = private(env, read, place), read, convert
        stack, self._place = unwrap(self._env), place
        self.core, self._needs_seeds = stack[-1], _needs_seeds(stack)
        limits = [wrapper for wrapper in stack if isinstance(wrapper, gymnasium.wrappers.TimeLimit)]
        self._lifted = limits if lift_limits else []
        self._env.reset(seed=0)  # It may make its generators only now.
        data = data_of(self._env, read)
        seeded = [each for each in data if isinstance(each, gymnasium.Env | gymnasium.Space)]
        self._holders = [each for each in seeded if not isinstance(each, gymnasium.Wrapper)]
        self._generators = [each for each in data if isinstance(each, GENERATORS)]

    def _begin(self, rng: np.random.Generator) -> Any:
        if self.core._np_random is not rng:
            self.core.np_random = rng
            for holder in self._holders:  # A wrapper may draw random actions from a space.
                holder._np_random = rng
        for generator in self._generators:  # Or every copy would play the same episodes.
            if generator not in GLOBAL_GENERATORS:
                reseed(generator, rng)
        if self._needs_seeds:  # Sure, but as slow as several steps.
            first = self._env.reset(seed=int(rng.integers(1 << 32)))
        else:
            first = self._env.reset()
        for limit in self._lifted:
            limit._elapsed_steps = -math.inf  # type: ignore[assignment]  # Until the next reset.
        return first

    def reset(self, rng: np.random.Generator) -> Hashable:
        return self._read(self._begin(rng)[0])

    def start_at(self, observation: Hashable, rng: np.random.Generator) -> Hashable:
        self._begin(rng)
        self._place(self._env, observation)  # type: ignore[misc]
        return observation

    def step(self, state: Hashable, action: Hashable, rng: np.random.Generator) -> Outcome:
        observation, reward, terminated, truncated, _ = self._env.step(
            action if self._convert is None else self._convert(action)
        )
        if terminated:
            return reward, END
        return reward, TIME_UP if truncated else self._read(observation)


class Masked(Stepped):
    """Its states are (observation, legal actions), by the `action_mask` in `info`."""

    def _legal(self, info: Any) -> tuple[int, ...]:
        space = self._env.action_space
        mask = info.get("action_mask") if isinstance(info, dict) else None
        if np.shape(mask) != (space.n,):  # type: ignore[arg-type]
            raise ValueError(
                f'action_mask=True needs info["action_mask"], with a flag for each of {space.n} '
                f"actions, from reset, step and any start_at; one gave {brief(info)}"
            )
        return tuple((np.flatnonzero(mask) + space.start).tolist())  # type: ignore[arg-type]

    def reset(self, rng: np.random.Generator) -> Hashable:
        observation, info = self._begin(rng)
        return self._read(observation), self._legal(info)

    def start_at(self, observation: Hashable, rng: np.random.Generator) -> Hashable:
        self._begin(rng)
        return observation, self._legal(self._place(self._env, observation))  # type: ignore[misc]

    def step(self, state: Hashable, action: Hashable, rng: np.random.Generator) -> Outcome:
        observation, reward, terminated, truncated, info = self._env.step(action)
        if terminated or truncated:
            return reward, END if terminated else TIME_UP
        return reward, (self._read(observation), self._legal(info))
