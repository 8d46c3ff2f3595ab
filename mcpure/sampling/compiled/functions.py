"""A user's numba functions, compiled and checked against each other before any is played."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numba
import numpy as np
from attrs import frozen
from numba import types
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target

from mcpure.core.checks import brief
from mcpure.core.environment import legal_actions

_MOST_WIDENINGS = 4
_WHOLE = types.Integer, types.Boolean


def as_compiled(function: Any) -> Any:
    """A plain function is compiled too, and a bad index in it stays the error that it was."""
    if function is None or isinstance(function, numba.core.dispatcher.Dispatcher):
        return function
    if not hasattr(function, "__code__"):
        raise TypeError(f"expected a function that numba can compile, not {brief(function)}")
    return numba.njit(function, boundscheck=True)


@numba.njit  # type: ignore[untyped-decorator]
def _itself(state: Any) -> Any:
    return state


def ending_at_random(step: Any, gamma: float) -> Any:
    """`step`, after which the episode goes on only with probability `gamma`."""

    def discounted_step(state: Any, action: Any, rng: np.random.Generator) -> Any:
        reward, after, done = step(state, action, rng)
        return reward, after, done or rng.random() >= gamma

    return numba.njit(discounted_step)


@frozen(eq=False)
class Functions:
    reset: Any
    actions: Callable[[Any], Sequence[Hashable]]
    step: Any
    observe: Any
    time_limit: int | None
    state_type: Any
    """One that holds whatever `reset` and `step` give."""
    action_type: Any
    width: int
    """How many numbers make an observation."""
    holds_arrays: bool
    """Whether states are counted references, which cost time at every step."""

    @staticmethod
    def checked(reset: Any, actions: Any, step: Any, observe: Any, limit: int | None) -> Functions:
        rng, observe = np.random.default_rng(0), observe or _itself
        state = _returned("reset", reset, generator := numba.typeof(rng))
        _width(_returned("observe", observe, state))
        observation = observe(reset(rng))
        action = _common_type(legal_actions(actions(observation), observation))
        for _ in range(_MOST_WIDENINGS):  # As from an int at the start to floats later.
            after = _next_state(_returned("step", step, state, action, generator))
            state, before = cpu_target.typing_context.unify_types(state, after), state
            if state is None:
                raise TypeError(f"reset gives a state of type {before}, but step one of {after}")
            if state == before:
                break
        model = cpu_target.target_context.data_model_manager[state]
        width = _width(_returned("observe", observe, state))
        return Functions(
            reset, actions, step, observe, limit, state, action, width, model.contains_nrt_meminfo()
        )


def _common_type(actions: Sequence[Hashable]) -> Any:
    try:
        kind = cpu_target.typing_context.unify_types(*set(map(numba.typeof, actions)))
    except ValueError:
        kind = None
    if kind is None:
        raise TypeError(
            "a compiled simulator's actions must be of one type that numba knows, such as "
            f"numbers, strings or tuples of numbers, not {brief(actions)}"
        )
    return kind


def expect_fit(actions: Sequence[Hashable], kind: Any) -> None:
    """Refuse actions that would change on the way to `step`, as 0.5 would among ints."""
    if cpu_target.typing_context.unify_types(_common_type(actions), kind) != kind:
        raise TypeError(
            f"the actions {brief(actions)} are not of type {kind}, as those of a first state are; "
            "give all actions one type, such as 1.0 beside 0.5"
        )


def _returned(name: str, function: Any, *arguments: Any) -> Any:
    """The type that `function` gives for arguments of these types."""
    try:
        signature = numba.typeof(function).get_call_type(cpu_target.typing_context, arguments, {})
        return types.unliteral(signature.return_type)
    except (NumbaError, TypeError, AttributeError) as error:
        listed = ", ".join(
            str(kind).replace("NumPyRandomGeneratorType", "rng") for kind in arguments
        )
        raise TypeError(f"numba cannot compile {name}({listed}): {error}") from error


def _next_state(outcome: Any) -> Any:
    if isinstance(outcome, types.BaseTuple) and len(outcome) == 3:
        reward, state, done = map(types.unliteral, outcome)
        if isinstance(reward, (*_WHOLE, types.Float)) and isinstance(done, _WHOLE):
            return state
    raise TypeError(f"step must give (reward, next state, done), not {outcome}")


def _width(observation: Any) -> int:
    parts = list(observation) if isinstance(observation, types.BaseTuple) else [observation]
    if not (parts and all(isinstance(part, _WHOLE) for part in parts)):
        raise TypeError(
            f"an observation must be an int or a tuple of them, not {observation}; "
            "give observe=, a numba function that makes one of a state"
        )
    return len(parts)
