"""Finite probability distributions."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, repeat
from typing import Any, Generic, TypeVar

import numpy as np
from attrs import field, frozen

from mcpure.core.checks import SUM_TOLERANCE, brief

T = TypeVar("T", bound=Hashable)
U = TypeVar("U", bound=Hashable)


def checked(weights: Mapping[T, float], what: Callable[[], str]) -> dict[T, float]:
    """The possible outcomes in `weights`, or an error about `what()` if it is no distribution."""
    try:
        items = weights.items()
    except AttributeError:
        raise TypeError(
            f"{what()} must be a mapping {{outcome: probability}}, not {brief(weights)}"
        ) from None
    total, possible = 0.0, {}
    for outcome, probability in items:
        try:
            valid = probability >= 0
        except TypeError:
            valid = False
        if not valid:
            raise ValueError(
                f"{what()} gives {brief(outcome)} the probability {brief(probability)}; "
                "expected a number from 0 to 1"
            )
        if probability:
            possible[outcome] = probability = float(probability)
            total += probability
    if -1e-14 < total - 1 < 1e-14:
        return possible
    if not abs(total - 1) <= SUM_TOLERANCE:
        raise ValueError(f"{what()} has probabilities that sum to {total:.9g}; expected 1")
    return {outcome: probability / total for outcome, probability in possible.items()}


def position_for(probabilities: Sequence[float]) -> Callable[[float], int]:
    """The weighted draw: from a uniform number in [0, 1) to a position in `probabilities`.

    It is never one whose probability is zero, however the sums round.
    """
    last = max(i for i, probability in enumerate(probabilities) if probability)
    return partial(bisect, list(accumulate(probabilities[:last])))


def drawn(probabilities: Sequence[float], uniforms: Iterator[float]) -> Iterator[int]:
    """Positions without end, at no Python call each. One that is certain uses no `uniforms`."""
    if 1 in probabilities:
        return repeat(probabilities.index(1))
    return map(position_for(probabilities), uniforms)


def _pooled(weights: Mapping[Any, float] | Iterable[tuple[Any, float]]) -> dict[Any, float]:
    pooled: dict[Any, float] = {}
    for outcome, probability in weights.items() if isinstance(weights, Mapping) else weights:
        if not probability >= 0:
            checked({outcome: probability}, lambda: "the distribution")
        pooled[outcome] = pooled.get(outcome, 0.0) + probability
    return checked(pooled, lambda: "the distribution")


@frozen(eq=False, repr=False)
class Distribution(Mapping[T, float], Generic[T]):
    """A read-only mapping from outcomes to probabilities. Repeated outcomes add up.

    >>> die = Distribution.uniform([1, 2, 3, 4])
    >>> die.map(lambda face: face > 1)
    Distribution({False: 0.25, True: 0.75})
    """

    _weights: dict[T, float] = field(converter=_pooled)

    @staticmethod
    def certain(outcome: U) -> Distribution[U]:
        """Always `outcome`."""
        return Distribution({outcome: 1.0})

    @staticmethod
    def uniform(outcomes: Iterable[U]) -> Distribution[U]:
        """Each of `outcomes`, equally likely."""
        listed = list(outcomes)
        return Distribution((outcome, 1 / len(listed)) for outcome in listed)

    def map(self, function: Callable[[T], U]) -> Distribution[U]:
        """The distribution of `function(outcome)`."""
        return Distribution((function(outcome), p) for outcome, p in self._weights.items())

    def then(self, function: Callable[[T], Mapping[U, float]]) -> Distribution[U]:
        """Draw an outcome, then draw from `function(outcome)`."""
        return Distribution(
            (second, p * q)
            for first, p in self._weights.items()
            for second, q in function(first).items()
        )

    def sample(self, rng: np.random.Generator) -> T:
        """One outcome, drawn with `rng`."""
        return list(self._weights)[position_for(list(self._weights.values()))(rng.random())]

    def items(self) -> Any:
        return self._weights.items()

    def __getitem__(self, outcome: T) -> float:
        return self._weights[outcome]

    def __iter__(self) -> Iterator[T]:
        return iter(self._weights)

    def __len__(self) -> int:
        return len(self._weights)

    def __hash__(self) -> int:
        return hash(frozenset(self._weights.items()))

    def __repr__(self) -> str:
        shown = [f"{outcome!r}: {p:.4g}" for outcome, p in list(self._weights.items())[:12]]
        return f"Distribution({{{', '.join([*shown, '...'] if len(self) > 12 else shown)}}})"
