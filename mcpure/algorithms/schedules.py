"""Schedules for ε. Each is a function of the episode's number, counted from 1, or of an array of
them. It carries its own horizon, so that no episode depends on how many will follow it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.record import Floats


def _scale(scale: float) -> float:
    return checks.number("scale", scale, 0, 1e300)


def _visits(scale: float) -> float:
    if _scale(scale) == 0:
        raise ValueError("scale must be above 0")
    return float(scale)


@frozen
class ByVisits:
    """ε = scale / (scale + N(s)), where N(s) counts the visits to the state learned from so far."""

    scale: float = field(default=100.0, converter=_visits)


Schedule: TypeAlias = Callable[[Any], Any] | ByVisits


def as_epsilon(epsilon: float | Schedule) -> float | Schedule:
    """A constant ε, checked, or a schedule."""
    if isinstance(epsilon, type):
        raise TypeError(f"call the schedule first: {epsilon.__name__}(...)")
    if callable(epsilon) or isinstance(epsilon, ByVisits):
        return epsilon
    return checks.number("epsilon", epsilon, 0, 1)


def _at_each(schedule: Callable[[Any], Any], episodes: range) -> Any:
    """In one call, if the schedule turns an array of episode numbers into as many values.

    One that is written for a single number may fail on an array, or reduce it as `np.min` does.
    """
    with suppress(Exception):  # A true fault comes up again below.
        values = schedule(np.arange(episodes.start, episodes.stop, dtype=float))
        if np.shape(values) == (len(episodes),):
            return values
    return list(map(schedule, episodes))


def fill_epsilons(epsilon: float | Schedule, done: int, out: Floats) -> None:
    """ε for the episodes that follow `done`."""
    if not callable(epsilon):
        out.fill(epsilon.scale if isinstance(epsilon, ByVisits) else epsilon)
        return
    out[:] = _at_each(epsilon, range(done + 1, done + 1 + len(out)))
    if not 0 <= out.min() <= out.max() <= 1:
        bad = np.flatnonzero(~((out >= 0) & (out <= 1)))[0]
        checks.number(f"epsilon in episode {done + 1 + bad:,}", out[bad], 0, 1)


def _share(epsilon: float) -> float:
    return checks.number("a schedule's epsilon", epsilon, 0, 1)


def _span(episodes: float) -> int:
    return checks.whole("a schedule's number of episodes", episodes, 1)


@frozen(init=False, repr=False)
class Harmonic:
    """ε = min(start, scale / k): greedy in the limit, with infinite exploration.

    With no `scale` it is min(0.2, 100,000 / k), since averages need long exploring to forget their
    first returns. With one, `start` is 1 unless given.

    >>> Harmonic(1)(np.array([1.0, 2.0, 4.0])).tolist(), Harmonic()
    ([1.0, 0.5, 0.25], Harmonic(scale=100000.0, start=0.2))
    """

    scale: float = field(converter=_scale)
    start: float = field(converter=_share)

    def __init__(self, scale: float | None = None, start: float | None = None) -> None:
        if start is None:
            start = 0.2 if scale is None else 1.0
        self.__attrs_init__(100_000 if scale is None else scale, start)

    def __call__(self, episode: Floats) -> Floats:
        return np.minimum(self.scale / episode, self.start)

    def __repr__(self) -> str:
        start = "" if self.start == 1 else f", start={self.start}"
        return f"Harmonic(scale={self.scale}{start})"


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
