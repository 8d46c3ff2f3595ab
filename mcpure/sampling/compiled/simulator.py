"""A simulator made of numba functions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core.environment import (
    END,
    UNBOUNDED,
    Bounds,
    Outcome,
    Simulator,
    as_actions,
    as_bounds,
    limit_of_time,
)
from mcpure.core.layout import Layout
from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Record
from mcpure.envs.discounting import discounted, ending_early
from mcpure.provenance.fingerprint import extended
from mcpure.provenance.introspection import identity
from mcpure.sampling.compiled.functions import Functions, as_compiled, ending_at_random
from mcpure.sampling.compiled.interaction import CompiledInteraction
from mcpure.sampling.compiled.sampler import CompiledSampler
from mcpure.sampling.interaction import AnyAgent, Interaction
from mcpure.sampling.simulator_identity import simulator_fingerprint
from mcpure.sampling.simulator_runner import MAX_STEPS
from mcpure.sampling.simulator_task import untimed
from mcpure.sampling.task import Sampler, Task, task_of
from mcpure.tabular.source import discounted_bounds


@frozen(repr=False, slots=False)
class CompiledSimulator(Record):
    """A task that can only be stepped, by functions that numba compiles.

    `reset(rng)` gives the first state, which is anything that numba can hold.
    `step(state, action, rng)` gives (reward, next state, done). `observe(state)` gives an int or a
    tuple of them; by default, the state itself. `actions` is one list for every state, or a Python
    function of the observation. The other options are those of `mc.Simulator`.
    """

    reset: Any = field(converter=as_compiled)
    actions: Callable[[Any], Sequence[Hashable]] = field(converter=as_actions)
    step: Any = field(converter=as_compiled)
    observe: Any = field(default=None, kw_only=True, converter=as_compiled)
    time_limit: int | None = field(default=None, kw_only=True, converter=limit_of_time)
    bounds: Bounds = field(default=UNBOUNDED, kw_only=True, converter=as_bounds)
    layout: Callable[[Sequence[Any]], Layout] | None = field(default=None, kw_only=True)
    name: str = field(default="CompiledSimulator", kw_only=True)
    identity: str | None = field(default=None, kw_only=True)
    reason = "it was given as a CompiledSimulator"

    @cached_property
    def functions(self) -> Functions:
        return Functions.checked(self.reset, self.actions, self.step, self.observe, self.time_limit)

    @cached_property
    def replayed(self) -> str:
        """Its fingerprint. Compiled code never changes, so once is enough."""
        functions = self.functions
        stepped = Simulator(
            self.reset,
            _OfState(functions.actions, functions.observe),
            _Stepped(self.step),
            observe=functions.observe,
            time_limit=self.time_limit,
            name=self.name,
            identity=self.identity,
        )
        return simulator_fingerprint(stepped)

    def __repr__(self) -> str:
        return self.name


@frozen
class CompiledTask(Task):
    environment: CompiledSimulator

    @property
    def fingerprint(self) -> str:
        return extended(self.environment.replayed, identity(self.environment.actions))

    def return_bounds(self, gamma: float) -> Bounds:
        return discounted_bounds(self.environment.bounds, gamma)

    def sampler(self, policy: AnyPolicy, episodes: int, max_steps: int | None) -> Sampler:
        return CompiledSampler(self.environment.functions, untimed(policy), max_steps or MAX_STEPS)

    def interaction(self, agent: AnyAgent, seed: int, chosen_starts: bool) -> Interaction:
        if chosen_starts:
            raise TypeError(
                f"{self.name} begins its own episodes. Chosen starts need a model, or an "
                "mc.Simulator with start_at="
            )
        return CompiledInteraction(self.environment.functions, agent, seed)


@frozen
class _Stepped:
    """The step as an `mc.Simulator` has it, to be recognised in the same way."""

    step: Any

    def __call__(self, state: Any, action: Hashable, rng: np.random.Generator) -> Outcome:
        reward, after, done = self.step(state, action, rng)
        return reward, END if done else after


@frozen
class _OfState:
    actions: Callable[[Any], Sequence[Hashable]]
    observe: Any

    def __call__(self, state: Any) -> Sequence[Hashable]:
        return self.actions(self.observe(state))


@task_of.register
def _(simulator: CompiledSimulator, stage: str) -> Task:
    return CompiledTask(simulator)


@ending_early.register
def _(simulator: CompiledSimulator, stage: discounted) -> CompiledSimulator:
    return evolve(
        simulator,
        step=ending_at_random(simulator.step, stage.gamma),
        bounds=UNBOUNDED,
        name=f"{stage}({simulator.name})",
        identity=simulator.identity and f"{stage}({simulator.identity})",
    )
