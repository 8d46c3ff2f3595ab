"""Schedules for ε. Each takes an array of episode numbers, counted from 1, and carries its own
horizon, so that no episode depends on how many will follow it.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.record import Floats

Schedule: TypeAlias = Callable[[Floats], Floats]


def as_epsilon(epsilon: float | Schedule) -> float | Schedule:
    """A constant ε, checked, or a schedule."""
    if isinstance(epsilon, type):
        raise TypeError(f"call the schedule first: {epsilon.__name__}(...)")
    return epsilon if callable(epsilon) else checks.number("epsilon", epsilon, 0, 1)


def fill_epsilons(epsilon: float | Schedule, done: int, out: Floats) -> None:
    """ε for the episodes that follow `done`."""
    if not callable(epsilon):
        out.fill(epsilon)
        return
    try:
        out[:] = epsilon(np.arange(done + 1.0, done + 1 + len(out)))
    except (TypeError, ValueError) as error:
        error.add_note("a schedule is called with an array of episode numbers: use NumPy functions")
        raise
    if not 0 <= out.min() <= out.max() <= 1:
        bad = np.flatnonzero(~((out >= 0) & (out <= 1)))[0]
        checks.number(f"epsilon in episode {done + 1 + bad:,}", out[bad], 0, 1)


def _share(epsilon: float) -> float:
    return checks.number("a schedule's epsilon", epsilon, 0, 1)


def _span(episodes: float) -> int:
    return checks.whole("a schedule's number of episodes", episodes, 1)


def _scale(scale: float) -> float:
    return checks.number("scale", scale, 0, 1e300)


@frozen
class Harmonic:
    """ε = min(1, scale / k): greedy in the limit, with infinite exploration.

    >>> Harmonic()(np.array([1.0, 2.0, 4.0])).tolist()
    [1.0, 0.5, 0.25]
    """

    scale: float = field(default=1.0, converter=_scale)

    def __call__(self, episode: Floats) -> Floats:
        return np.minimum(self.scale / episode, 1)


@frozen
class Linear:
    """From `start` to `end` in a straight line over `episodes`, and then `end`."""

    start: float = field(converter=_share)
    end: float = field(converter=_share)
    episodes: int = field(converter=_span)

    def __call__(self, episode: Floats) -> Floats:
        left = np.maximum(1 - (episode - 1) / self.episodes, 0)
        return self.end + (self.start - self.end) * left


@frozen
class Exponential:
    """From `start` toward `end`, closing half of the gap every `half_life` episodes."""

    start: float = field(converter=_share)
    end: float = field(converter=_share)
    half_life: int = field(converter=_span)

    def __call__(self, episode: Floats) -> Floats:
        halvings = np.minimum((episode - 1) / self.half_life, 1000)
        return self.end + (self.start - self.end) * np.exp2(-halvings)
