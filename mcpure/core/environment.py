"""The two ways to state a task: a model of its probabilities, or a simulator to step."""

import enum
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from attrs import Factory, field, frozen
from attrs.validators import is_callable, optional

from mcpure.core import checks
from mcpure.core.distribution import checked
from mcpure.core.layout import Layout
from mcpure.core.turns import Turns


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
class Always:
    """A function that ignores its arguments and, unlike a lambda, pickles."""

    value: Any

    def __call__(self, *_: object) -> Any:
        return self.value


def _start(start: Any) -> Callable[[], Mapping[Any, float]]:
    if isinstance(start, Mapping):
        return Always(dict(start))
    return start if callable(start) else Always({start: 1.0})


def _in_order(actions: Iterable[Hashable]) -> tuple[Hashable, ...]:
    """A set's own order may differ from one process to the next."""
    return tuple(sorted(actions, key=repr) if isinstance(actions, set | frozenset) else actions)


def as_actions(actions: Any) -> Callable[[Any], Sequence[Hashable]]:
    is_function = callable(actions) and not isinstance(actions, enum.EnumType)
    if not is_function and not isinstance(actions, Iterable):
        raise TypeError(
            f"actions must be a list, or a function from a state to one, not "
            f"{checks.brief(actions)}; for the actions 0 to n − 1, pass range(n)"
        )
    return actions if is_function else Always(_in_order(actions))


def limit_of_time(steps: float | None) -> int | None:
    """A checked time limit."""
    return None if steps is None else checks.whole("time_limit", steps, 1)


def legal_actions(offered: Iterable[Hashable], state: Any) -> tuple[Hashable, ...]:
    """The actions that `state` offers, checked."""
    legal = _in_order(offered)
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


def start_of(environment: Environment) -> dict[Any, float]:
    """The possible first states, checked."""
    try:
        start = checked(environment.start(), lambda: "the start distribution")
    except TypeError as error:
        error.add_note("start() gives {state: probability}, and states must be hashable")
        raise
    if END in start:
        raise ValueError("the start distribution includes END; an episode takes at least one step")
    return start


def outcomes_of(environment: Environment, state: Any, action: Hashable) -> dict[Outcome, float]:
    """The possible outcomes of a step, checked."""

    def name() -> str:
        return f"the step for action {checks.brief(action)} in state {checks.brief(state)}"

    try:
        outcomes = environment.step(state, action)
    except Exception as error:
        if isinstance(error, TypeError) and "unhashable" in str(error):
            raise TypeError(
                f"{name()} failed: {error}. States must be hashable; use tuples"
            ) from error
        error.add_note(f"raised by {name()}")
        raise
    possible = checked(outcomes, name)
    for outcome in possible:
        if not isinstance(outcome, tuple) or len(outcome) != 2 or outcome[1] is TIME_UP:
            timed = "TIME_UP" in repr(outcome)
            hint = "; a model takes time_limit= in place of TIME_UP" if timed else ""
            raise TypeError(
                f"{name()} has the outcome {checks.brief(outcome)}; "
                f"expected (reward, next state or mc.END){hint}"
            )
    return possible


@frozen(eq=False, repr=False)
class Model:
    """An `Environment` made of plain functions.

    `start` may also be one state or a mapping, and `actions` one list for every state.

    >>> Model("toss", ["call"], lambda state, action: {(1, END): 0.5, (0, END): 0.5}, name="coin")
    coin
    """

    start: Callable[[], Mapping[Any, float]] = field(converter=_start)
    actions: Callable[[Any], Sequence[Hashable]] = field(converter=as_actions)
    step: Callable[[Any, Any], Mapping[Outcome, float]] = field(validator=is_callable())
    observe: Callable[[Any], Hashable] | None = field(default=None, kw_only=True)
    time_limit: int | None = field(default=None, kw_only=True, converter=limit_of_time)
    layout: Callable[[Sequence[Any]], Layout] | None = field(default=None, kw_only=True)
    name: str = field(default="Model", kw_only=True)

    def __repr__(self) -> str:
        return self.name


def as_bounds(bounds: Bounds | None) -> Bounds:
    if bounds is None:
        return UNBOUNDED
    if np.shape(bounds) != (2,):
        raise TypeError(f"bounds= is the lowest and the highest return, not {checks.brief(bounds)}")
    low = checks.number("the lower bound", bounds[0])
    return low, checks.number("the upper bound", bounds[1], low)


@frozen(repr=False)
class Simulator:
    """A task that can only be stepped. It takes all its randomness from the generator it is given.

    `reset(rng)` gives the first state. `step(state, action, rng)` gives a reward and the next
    state, `END` or `TIME_UP`. `bounds` are the lowest and highest undiscounted return from any
    state. Episodes are played one at a time, so the two functions may share hidden state.
    """

    reset: Callable[[np.random.Generator], Any] = field(validator=is_callable())
    actions: Callable[[Any], Sequence[Hashable]] = field(converter=as_actions)
    step: Callable[[Any, Any, np.random.Generator], Outcome] = field(validator=is_callable())
    observe: Callable[[Any], Hashable] | None = field(default=None, kw_only=True)
    time_limit: int | None = field(default=None, kw_only=True, converter=limit_of_time)
    start_at: Callable[[Any, np.random.Generator], Any] | None = field(
        default=None, kw_only=True, validator=optional(is_callable())
    )
    """`start_at(observation, rng)` is a `reset` that gives a state which looks like that."""
    bounds: Bounds = field(default=UNBOUNDED, kw_only=True, converter=as_bounds)
    layout: Callable[[Sequence[Any]], Layout] | None = field(default=None, kw_only=True)
    name: str = field(default="Simulator", kw_only=True)
    reason: str = field(default="it was given as a Simulator", kw_only=True)
    """Why there is no model, for whoever asks for exact values."""
    identity: str | None = field(default=None, kw_only=True)
    """Results merge and resume only if this is the same. By default it is a digest of the
    functions and of some steps played from a fixed seed, taken whenever a run begins."""
    turns: Turns = field(
        default=Factory(lambda self: Turns.of(self.step), takes_self=True), kw_only=True, eq=False
    )

    def __repr__(self) -> str:
        return self.name


def started_at(simulator: Simulator, observation: Hashable, rng: np.random.Generator) -> Any:
    """The first state of an episode that starts at `observation`, checked."""
    if simulator.start_at is None:
        raise TypeError(f"{simulator} cannot start at a chosen state; say how with start_at=")
    state = simulator.start_at(observation, rng)
    shown = state if simulator.observe is None else simulator.observe(state)
    if shown != observation:
        raise ValueError(
            f"start_at was asked for {checks.brief(observation)}, but gave a state that looks "
            f"like {checks.brief(shown)}"
        )
    return state


class ContinuousObservationError(TypeError):
    """Observations are not discrete. The arguments are the cause, and what to do in Python."""

    def __str__(self) -> str:
        return ". ".join(self.args)


class EndlessEpisodeError(ValueError):
    """An episode does not end, so it has no return."""
