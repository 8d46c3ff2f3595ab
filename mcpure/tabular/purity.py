"""Refusing a model or a policy that does not always give the same answer.

A function that draws its own random numbers would be written down as its one draw, and give
confident, wrong results. So a share of the questions is asked again, and all of them many times
over for as long as asking moves a random generator.
"""

import gc
import random
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mcpure.core.checks import brief
from mcpure.core.environment import outcomes_of, start_of
from mcpure.provenance.fingerprint import spelled
from mcpure.tabular.state_contents import contents_of

_LEAST_CALLS, _ONE_IN = 32, 128
_MOST_CALLS = 100_000


def _held_by(function: Any) -> list[Any]:
    """The values that a function or method can name."""
    owner = getattr(function, "__self__", function)
    return [
        *getattr(function, "__globals__", {}).values(),
        *gc.get_referents(owner, *getattr(function, "__closure__", None) or ()),
        *(getattr(function, "__defaults__", None) or ()),
        *getattr(owner, "__dict__", {}).values(),
    ]


def _state_of(generator: Any) -> object:
    if isinstance(generator, np.random.Generator):
        return repr(generator.bit_generator.state["state"])
    if generator is np.random or isinstance(generator, np.random.RandomState):
        state = generator.get_state(legacy=False)["state"]
        return [part.tobytes() if np.ndim(part) else part for part in state.values()]
    return generator.getstate()


def generator_states(*functions: Any) -> list[object]:
    """The states of the generators that everybody shares, and of those that `functions` hold."""
    kinds = np.random.Generator, np.random.RandomState, random.Random
    held = [value for each in functions for value in _held_by(each) if type(value) in kinds]
    return list(map(_state_of, (random, np.random, *held)))


class Recorded(NamedTuple):
    """What a model's `step` gave."""

    state: Hashable
    action: Hashable
    outcomes: list[tuple[Any, float, float]]
    """Next state, reward and probability."""
    intact: bool
    """Whether the state can still be found by its hash."""


def _same(one: Any, other: Any) -> bool:
    """Equal, or else made of new objects that print alike."""
    return bool(one == other) or sorted(map(spelled, one)) == sorted(map(spelled, other))


def _ask_again(environment: Any, recorded: Recorded) -> None:
    state, action, outcomes, intact = recorded
    before = contents_of(state)
    again = outcomes_of(environment, state, action) if intact else {}
    if not intact or contents_of(state) != before:
        raise ValueError(
            f"the step of {brief(environment)} changes its state in place (now {brief(state)}). "
            "Return a new state, such as a tuple or a frozen record, and leave the old one alone"
        )
    if not _same([(after, float(reward), p) for (reward, after), p in again.items()], outcomes):
        raise ValueError(
            f"the step for action {brief(action)} in state {brief(state)} gave two different "
            "answers, so it draws a random number, or changes a variable in place. A model's step "
            "returns every outcome with its probability; for one that draws, use mc.Simulator"
        )


def expect_pure_model(
    environment: Any,
    start: Mapping[Any, float] | None,
    recorded: Callable[[int], Recorded],
    choices: int,
    generators: list[object],
) -> None:
    """Ask again for the `start`, if given, and for some of the `choices` that were recorded.

    `generators` are the states from before they were.
    """
    calls, asked = max(_LEAST_CALLS, choices // _ONE_IN), 0
    while choices:
        now = generator_states(environment.start, environment.step)
        drew, generators = now != generators, now
        # Another thread may have drawn those numbers, so that is only a reason to look harder.
        if asked and (not drew or asked > max(_MOST_CALLS, 4 * choices)):
            return
        if drew:
            calls = max(calls, choices)
        starts = start if start is not None and (drew or len(start) <= calls) else None
        if starts and not _same(start_of(environment).items(), starts.items()):
            raise ValueError(
                f"the start of {brief(environment)} gave two different answers, so it draws a "
                "random number. Return {state: probability}, and let mcpure draw"
            )
        for call in range(calls):  # A prime stride meets every action, and all choices in the end.
            _ask_again(environment, recorded(call * 2_147_483_647 % choices))
        asked += calls
