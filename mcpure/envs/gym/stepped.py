"""Any Gymnasium environment as a simulator."""

import dis
import inspect
import math
import os
import random
from collections.abc import Callable, Hashable
from itertools import dropwhile, filterfalse
from typing import Any

import gymnasium
import numpy as np

from mcpure.core.environment import END, TIME_UP, Outcome
from mcpure.envs.gym.layers import is_bystander, layers_of
from mcpure.envs.gym.survey import private, survey

_VARIABLES = {*dis.haslocal, *dis.hasfree}
_GLOBAL = tuple(vars(module)["random"].__self__ for module in (np.random, random))
"""The whole program draws from these, so a run must not leave them in a state of its choosing."""


def _reseed(generator: Any, rng: np.random.Generator) -> None:
    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
        bits.state = type(bits)(rng.integers(1 << 63)).state
    else:
        generator.seed(int(rng.integers(1 << 32)))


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
        self._env, self._read, self._convert = private(env, read), read, convert
        layers = layers_of(self._env)
        self._core, self._needs_seeds = layers[-1], _needs_seeds(layers)
        limits = [layer for layer in layers if isinstance(layer, gymnasium.wrappers.TimeLimit)]
        self._lifted = limits if lift_limits else []
        self._env.reset(seed=0)  # So that the digest does not depend on what was played before.
        found = survey(self._env, read, bool(self._lifted))
        self._digest, self._holders, self._generators = found.digest, found.holders, found.own
        self._borrows, self._process = bool(found.borrowed), os.getpid()

    def _move_in(self) -> None:
        """Workers inherit a program's generators in one state, and would all play alike."""
        self._process, fresh = os.getpid(), np.random.default_rng()
        borrowed = survey(self._env, self._read).borrowed if self._borrows else []
        for generator in (*_GLOBAL, *borrowed):
            _reseed(generator, fresh)

    def reset(self, rng: np.random.Generator) -> Hashable:
        if self._core._np_random is not rng:
            if self._process != os.getpid():
                self._move_in()
            self._core.np_random = rng
            for holder in self._holders:  # A wrapper may draw random actions from a space.
                holder._np_random = rng
        for generator in self._generators:  # Or every copy would play the same episodes.
            if generator not in _GLOBAL:
                _reseed(generator, rng)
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
