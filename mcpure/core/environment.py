"""The two ways to state a task: a model of its probabilities, or a simulator to step."""

import enum
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from attrs import field, frozen
from attrs.validators import is_callable

from mcpure.core import checks
from mcpure.core.layout import Layout


class Ending(enum.Enum):
    """What stands in place of the next state when an episode is over."""

    END = "the episode has ended"
    TIME_UP = "the task's own time limit has ended the episode"

    def __repr__(self) -> str:
        return self.name


END = Ending.END
TIME_UP = Ending.TIME_UP

Outcome: TypeAlias = tuple[float, Any]
"""A reward, and the next state or `END`."""

Bounds: TypeAlias = tuple[float, float]
UNBOUNDED: Bounds = (-math.inf, math.inf)


@runtime_checkable
class Environment(Protocol):
    """A finite task, stated by pure functions. States and actions are any hashable values.

    Three more members are optional: `observe(state)`, what the agent sees of a state (by default
    all of it); `time_limit`, the steps after which the task ends an episode; and
    `layout(observations)`, a `Layout` for reports.
    """

    def start(self) -> Mapping[Any, float]:
        """The distribution of the first state."""

    def actions(self, state: Any, /) -> Sequence[Hashable]:
        """The legal actions."""

    def step(self, state: Any, action: Any, /) -> Mapping[Outcome, float]:
        """The distribution of (reward, next state or `END`)."""


@frozen
class _Always:
    """A function that ignores its arguments and, unlike a lambda, pickles."""

    value: Any

    def __call__(self, *_: object) -> Any:
        return self.value


def _start(start: Any) -> Callable[[], Mapping[Any, float]]:
    if isinstance(start, Mapping):
        return _Always(dict(start))
    return start if callable(start) else _Always({start: 1.0})


def _actions(actions: Any) -> Callable[[Any], Sequence[Hashable]]:
    is_function = callable(actions) and not isinstance(actions, enum.EnumType)
    return actions if is_function else _Always(tuple(actions))


def limit_of_time(steps: float | None) -> int | None:
    """A checked time limit."""
    return None if steps is None else checks.whole("time_limit", steps, 1)


def legal_actions(actions: Callable[[Any], Sequence[Hashable]], state: Any) -> tuple[Hashable, ...]:
    """`actions(state)`, checked."""
    legal = tuple(actions(state))
    try:
        distinct = len(set(legal))
    except TypeError:
        raise TypeError(
            f"the actions of state {checks.brief(state)} must be hashable: {checks.brief(legal)}"
        ) from None
    if not legal:
        raise ValueError(
            f"state {checks.brief(state)} has no legal action; "
            "to end an episode, step to mc.END in place of that state"
        )
    if distinct < len(legal):
        raise ValueError(f"state {checks.brief(state)} lists an action twice: {legal}")
    return legal


@frozen(eq=False, repr=False)
class Model:
    """An `Environment` made of plain functions.

    `start` may also be one state or a mapping, and `actions` one list for every state.

    >>> Model("toss", ["call"], lambda state, action: {(1, END): 0.5, (0, END): 0.5}, name="coin")
    coin
    """

    start: Callable[[], Mapping[Any, float]] = field(converter=_start)
    actions: Callable[[Any], Sequence[Hashable]] = field(converter=_actions)
    step: Callable[[Any, Any], Mapping[Outcome, float]] = field(validator=is_callable())
    observe: Callable[[Any], Hashable] | None = field(default=None, kw_only=True)
    time_limit: int | None = field(default=None, kw_only=True, converter=limit_of_time)
    layout: Callable[[Sequence[Any]], Layout] | None = field(default=None, kw_only=True)
    name: str = field(default="Model", kw_only=True)

    def __repr__(self) -> str:
        return self.name


def _bounds(bounds: Bounds) -> Bounds:
    low = checks.number("the lower bound", bounds[0])
    return low, checks.number("the upper bound", bounds[1], low)


@frozen(repr=False)
class Simulator:
    """A task that can only be stepped. It takes all its randomness from the generator it is given.

    `reset(rng)` gives the first state. `step(state, action, rng)` gives a reward and the next
    state, `END` or `TIME_UP`. `bounds` are the lowest and highest possible undiscounted return.
    Episodes are played one at a time, so the two functions may share hidden state.
    """

    reset: Callable[[np.random.Generator], Any] = field(validator=is_callable())
    actions: Callable[[Any], Sequence[Hashable]] = field(converter=_actions)
    step: Callable[[Any, Any, np.random.Generator], Outcome] = field(validator=is_callable())
    observe: Callable[[Any], Hashable] | None = field(default=None, kw_only=True)
    time_limit: int | None = field(default=None, kw_only=True, converter=limit_of_time)
    bounds: Bounds = field(default=UNBOUNDED, kw_only=True, converter=_bounds)
    name: str = field(default="Simulator", kw_only=True)
    reason: str = field(default="it was given as a Simulator", kw_only=True)
    """Why there is no model, for whoever asks for exact values."""

    def __repr__(self) -> str:
        return self.name


class EndlessEpisodeError(ValueError):
    """An episode does not end, so it has no return."""
