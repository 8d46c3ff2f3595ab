"""Checks on what users pass in. Each error names the value and what was expected."""

import math
import reprlib
from collections.abc import Iterable
from numbers import Real
from typing import Any

LARGEST_REWARD = 1e75
"""Intervals use the cubes of returns, which have to fit a float."""

MOST_EPISODES = 9 * 10**15
"""Counts are kept as floats, which hold whole numbers exactly up to 2⁵³."""

SUM_TOLERANCE = 1e-6
"""How far from 1 probabilities may sum; single-precision ones pass."""

_brief = reprlib.Repr()
_brief.maxother = _brief.maxstring = 120


def brief(value: object) -> str:
    """A `repr` short enough for a message."""
    return _brief.repr(value)


def counted(count: float, noun: str) -> str:
    """Such as "1 state" or "2,000 states"."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a float from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {brief(value)}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return float(value)


def whole(name: str, value: Any, low: int = 0) -> int:
    """`value` as an int of at least `low`; 1e6 counts as whole."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a whole number, not {brief(value)}")
    amount: Any = value
    if not amount >= low or amount == math.inf or amount != int(amount):
        raise ValueError(f"{name} must be a whole number, {low} or more, not {value}")
    return int(amount)


def as_gamma(gamma: float) -> float:
    """A discount."""
    if hasattr(gamma, "__iter__") and not isinstance(gamma, str):
        raise TypeError(
            f"gamma must be a number, not {brief(gamma)}. "
            "Is a stage missing its (), as in mc.first_visit()?"
        )
    return number("gamma", gamma, 0, 1)


def as_episodes(episodes: float) -> int:
    if (count := whole("episodes", episodes)) > MOST_EPISODES:
        raise ValueError(f"episodes must be at most {MOST_EPISODES:.0e}, not {episodes}")
    return count


def as_seed(seed: int) -> int:
    return whole("seed", seed)


def confidence(level: float) -> float:
    """The level of an interval."""
    if not 0 < number("level", level) < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level}")
    return float(level)


def reward(value: Any, state: object, action: object) -> float:
    """`value` as the reward for `action` in `state`."""
    try:
        if -LARGEST_REWARD <= (amount := float(value + 0)) <= LARGEST_REWARD:
            return amount
    except (TypeError, OverflowError):
        pass
    raise ValueError(
        f"the reward for action {brief(action)} in state {brief(state)} is {brief(value)}; "
        f"expected a finite number, at most {LARGEST_REWARD:g} in size"
    )


def as_step_size(size: float) -> float:
    if number("step_size", size, 0, 1) == 0:
        raise ValueError("step_size must be above 0")
    return float(size)


_SPELLED_OUT = {
    "alpha": "step_size",
    "lr": "step_size",
    "learning_rate": "step_size",
    "lam": "lambda_",
}


def refuse_greek(options: Iterable[str]) -> None:
    """Name the keyword that stands for one of the book's letters."""
    for given in options:
        if given in _SPELLED_OUT:
            raise TypeError(f"there is no {given}=; it is called {_SPELLED_OUT[given]}=")
