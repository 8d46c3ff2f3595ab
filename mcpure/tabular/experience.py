"""What a learner is shown, and how compiled samplers call it. States and pairs go by number."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import method

T = TypeVar("T")

NO_STATE = -1


class Decision(NamedTuple):
    """A state to act in. An action goes by its position among the state's legal ones."""

    state: int
    step: int
    epsilon: float
    """The learner's `exploration` for this episode."""
    bits: np.uint64
    """Random bits, for `jit.random_bits.uniform` and `below`."""


class Visit(NamedTuple):
    """A visit to a pair, in an episode that is over."""

    state: int
    pair: int
    g: float
    """The return that followed."""
    step: int
    length: int
    """The episode's, in steps."""
    timed_out: bool
    epsilon: float


class Trajectory(NamedTuple):
    """An episode that is over, step by step."""

    states: Codes
    pairs: Codes
    rewards: Floats
    returns: Floats
    probabilities: Floats
    """The behaviour's probability of each action, when it was taken."""
    epsilon: float


class Step(NamedTuple):
    """A step that has just been taken, in an episode that may go on."""

    state: int
    pair: int
    reward: float
    next: Decision
    """Its state is `NO_STATE` after an end, and after a time-out at a state that is not known."""
    timed_out: bool


def updates_by(kind: type) -> Callable[[T], T]:
    """Marks the class of a learner's state with what its `update` takes: one of the three above."""

    def marked(state: Any) -> Any:
        state.updates_by = kind
        return state

    return marked


act = method("act")
update = method("update")
