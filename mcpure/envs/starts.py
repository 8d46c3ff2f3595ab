"""Choosing where a model's episodes start."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core.checks import brief
from mcpure.core.environment import Environment, Model, Simulator, start_of, started_at
from mcpure.core.layout import Layout
from mcpure.envs.reach import reachable
from mcpure.tabular import graph
from mcpure.tabular.table import Table
from mcpure.tabular.tabulate import tabulate


@frozen(repr=False)
class starting_at:
    """The stage that makes every episode of a model start at `state`, which it must reach.

    `state` is what the agent observes or, if nothing looks like that, a hidden state. Look-alikes
    keep their odds if episodes could already start at some; otherwise all are equally likely.
    A simulator needs `start_at=`.

    >>> from mcpure.envs.blackjack import Blackjack
    >>> starting_at((13, 2, True))(Blackjack())
    starting_at((13, 2, True))(Blackjack(SIMPLE))
    """

    state: Hashable = field()

    @state.validator
    def _check(self, _: object, state: object) -> None:
        if not isinstance(state, Hashable):
            raise TypeError(f"a state must be hashable, not {brief(state)}; use a tuple")

    def __call__(self, environment: Any) -> Any:
        if isinstance(environment, Simulator) and environment.start_at is not None:
            identity = environment.identity and f"{self}({environment.identity})"
            reset = partial(started_at, environment, self.state)
            return evolve(
                environment, reset=reset, name=f"{self}({environment})", identity=identity
            )
        if isinstance(environment, type) or not isinstance(environment, Environment):
            raise TypeError(
                f"{brief(environment)} cannot be started at a chosen state; only a model can, "
                "or a simulator with start_at="
            )
        weights = self._look_alikes(environment)
        total = sum(weights.values())
        drawn = getattr(environment, "layout", None) or getattr(environment, "drawing", None)
        return Model(
            {state: weight / total for state, weight in weights.items()},
            environment.actions,
            environment.step,
            observe=getattr(environment, "observe", None),
            time_limit=getattr(environment, "time_limit", None),
            layout=None if drawn is None else partial(_narrowed, drawn),
            name=f"{self}({brief(environment)})",
        )

    def _look_alikes(self, environment: Environment) -> dict[Any, float]:
        observe = getattr(environment, "observe", None)

        def matches(state: Any) -> bool:
            return bool((state if observe is None else observe(state)) == self.state)

        if found := {state: p for state, p in start_of(environment).items() if matches(state)}:
            return found
        states = []
        for state in reachable(environment, "give it that start in an mc.Model"):
            states.append(state)
            if matches(state):
                found[state] = 1.0
                if observe is None:
                    break
        if found := found or {state: 1.0 for state in states if state == self.state}:
            return found
        example = states[0] if observe is None else observe(states[0])
        raise ValueError(
            f"{brief(environment)} never reaches {brief(self.state)}; "
            f"one of its states looks like {brief(example)}"
        )

    def __repr__(self) -> str:
        return f"starting_at({self.state!r})"


@frozen
class starting_anywhere:
    """The stage that makes a model start in any state that it can reach, all equally likely.

    So prediction estimates every state, even those that the policy would never come to. States
    count as the agent observes them, and look-alikes share their odds as in `starting_at`.

    >>> from mcpure.envs.examples import Gridworld
    >>> starting_anywhere()(Gridworld()).start()[0] == 1 / 14
    True
    """

    def __call__(self, environment: Environment) -> Table:
        if isinstance(environment, type) or not isinstance(environment, Environment):
            raise TypeError(f"random starts need a model, and {brief(environment)} is not one")
        table = tabulate(environment)
        could_start = np.bincount(table.observation, table.initial)[table.observation] > 0
        reached = graph.reached(table.initial > 0, *table.edges())
        weights = np.where(could_start, table.initial, reached)
        totals = np.bincount(table.observation, weights)
        initial = weights / np.where(totals > 0, totals, 1)[table.observation]
        return evolve(table, name=f"{self}({table.name})", initial=initial / (totals > 0).sum())


def _narrowed(drawn: Any, states: Sequence[Hashable]) -> Layout:
    """A layout without the states that the new start cannot reach."""
    layout: Layout = drawn(states) if callable(drawn) else drawn
    reached = set(states)
    return evolve(
        layout,
        places=(place for place in layout.places if place.state in reached),
        key_states=dict.fromkeys(s for s in (states[0], *layout.key_states) if s in reached),
    )
