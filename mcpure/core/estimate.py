"""A sampled value, and how sure it is."""

import math
import operator
from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from attrs import astuple, frozen

from mcpure.core import checks
from mcpure.core.display import Shown
from mcpure.core.environment import UNBOUNDED, Bounds
from mcpure.core.record import Floats

FEW, MANY = 50, 250
"""Up to FEW effective episodes an interval allows in full for unseen returns at the bounds; the
allowance fades to nothing at MANY, where the sample's own skew is trusted."""

_ROUNDING = 2 * np.finfo(float).eps  # Returns that differ by less than this share have no spread.


def doubt_of(effective: Any) -> Any:
    """From 1 at `FEW` effective episodes to 0 at `MANY`."""
    return np.clip((MANY - effective) / (MANY - FEW), 0, 1)


def intervals(
    mean: Any, stderr: Any, effective: Any, skew_term: Any, bounds: Bounds, level: float
) -> tuple[Floats, Floats]:
    """Score intervals for arrays of estimates: Wilson's, extended to any returns.

    A value at distance d from the mean is kept while d² ≤ t² (stderr² + slope × d), where the
    slope says how the squared standard error would grow if the truth lay that way. It is the
    sample's `skew_term` or, where the sample is small or has no spread, as much as unseen returns
    at that bound would give.
    """
    from scipy.special import stdtrit

    tail = (1 + checks.confidence(level)) / 2
    mean, stderr, effective = (np.asarray(x, float) for x in (mean, stderr, effective))
    t = stdtrit(np.maximum(effective - 1, 1), tail)
    doubt = doubt_of(effective)
    ends = []
    with np.errstate(all="ignore"):
        spread = stderr * np.sqrt(effective) > _ROUNDING * np.abs(mean)
        for side, bound in zip((-1, 1), bounds, strict=True):
            slope, unseen = side * skew_term, np.maximum(side * (bound - mean), 0) / effective
            if math.isfinite(bound):
                slope = slope + doubt * np.maximum(unseen - slope, 0)
            half = t * t * np.where(spread, slope, unseen) / 2
            distance = half + np.hypot(half, t * stderr) + _ROUNDING * np.abs(mean)
            ends.append(np.where(effective > 1, mean + side * distance, side * np.inf))
    low, high = np.fmax(ends[0], bounds[0]), np.fmin(ends[1], bounds[1])
    # Unweighted importance sampling can land wholly outside what is possible.
    return np.where(low <= high, low, bounds[0]), np.where(low <= high, high, bounds[1])


def to_precision(value: float, stderr: float) -> str:
    """`value`, to the second digit of `stderr`."""
    if not (0 < stderr < math.inf and 1e-9 < stderr < 1e9):
        return f"{value:.6g}"
    return f"{value:.{max(0, 1 - math.floor(math.log10(stderr)))}f}"


def _on_the_mean(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    """An operator that takes each estimate as its mean."""

    def method(self: "Estimate", other: Any) -> Any:
        other = other.mean if isinstance(other, Estimate) else other
        return operation(other, self.mean) if reflected else operation(self.mean, other)

    return method


class _Explained(tuple[float, float]):
    """The ends of an interval, which when printed says why it is so wide."""

    caveat = ""

    def __repr__(self) -> str:
        return f"{super().__repr__()}  # {self.caveat}"


@frozen(repr=False, eq=False)
class Estimate(Shown):
    """The mean of sampled returns. The episode is the unit behind the error and the interval.

    Where a number is expected it is its mean, and arithmetic gives plain floats. Two estimates
    are equal only if their errors are too.

    >>> value = Estimate(0.4375, 0.01, 2500, 2500.0)
    >>> f"{value:.2f}", value > 0, 1 - value, round(value, 1)
    ('0.44', True, 0.5625, 0.4)
    """

    no_interval: ClassVar[str] = ""
    """In a subclass that has no interval: why not, and what to do to get one."""

    mean: float
    stderr: float
    """Infinite with fewer than two episodes."""
    count: int
    """How many returns were seen."""
    effective: float
    """The effective sample size: how many equally weighted episodes would say as much."""
    skew_term: float = 0.0
    """The third central moment over the variance, over the sample size."""
    bounds: Bounds = UNBOUNDED
    """The lowest and highest return that the environment allows."""
    caveat: str = ""
    """If the interval is wider than the sample alone would make it: why, and what to use."""

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The (low, high) ends of an interval that holds the true value at this level."""
        if self.no_interval:
            raise ValueError(self.no_interval)
        low, high = intervals(
            self.mean, self.stderr, self.effective, self.skew_term, self.bounds, level
        )
        if not self.caveat:
            return float(low), float(high)
        ends = _Explained((float(low), float(high)))
        ends.caveat = self.caveat
        return ends

    def __repr__(self) -> str:
        mean, stderr = (to_precision(value, self.stderr) for value in (self.mean, self.stderr))
        caveat = f"; {self.caveat}" if self.caveat else ""
        return f"{type(self).__name__}({mean}, stderr={stderr}, count={self.count:,}{caveat})"

    def __format__(self, spec: str) -> str:
        return format(self.mean, spec) if spec else repr(self)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Real):
            return bool(self.mean == float(other))
        if not isinstance(other, Estimate) or type(other) is not type(self):
            return NotImplemented
        # A result with no episodes has a NaN mean, and still equals itself.
        pairs = zip(astuple(self), astuple(other), strict=True)
        return all(a == b or (a != a and b != b) for a, b in pairs)

    def __hash__(self) -> int:
        return 0 if math.isnan(self.mean) else hash(self.mean)

    def __float__(self) -> float:
        return float(self.mean)

    def __int__(self) -> int:
        return int(self.mean)

    def __round__(self, digits: int | None = None) -> float:
        return round(self.mean, digits)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.mean, dtype or float)

    def __neg__(self) -> float:
        return -self.mean

    def __pos__(self) -> float:
        return self.mean

    def __abs__(self) -> float:
        return abs(self.mean)

    __lt__, __le__ = _on_the_mean(operator.lt), _on_the_mean(operator.le)
    __gt__, __ge__ = _on_the_mean(operator.gt), _on_the_mean(operator.ge)
    __add__, __radd__ = _on_the_mean(operator.add), _on_the_mean(operator.add, True)
    __sub__, __rsub__ = _on_the_mean(operator.sub), _on_the_mean(operator.sub, True)
    __mul__, __rmul__ = _on_the_mean(operator.mul), _on_the_mean(operator.mul, True)
    __truediv__, __rtruediv__ = _on_the_mean(operator.truediv), _on_the_mean(operator.truediv, True)
    __floordiv__, __rfloordiv__ = (
        _on_the_mean(operator.floordiv),
        _on_the_mean(operator.floordiv, True),
    )
    __mod__, __rmod__ = _on_the_mean(operator.mod), _on_the_mean(operator.mod, True)
    __pow__, __rpow__ = _on_the_mean(operator.pow), _on_the_mean(operator.pow, True)


class Average(Estimate):
    """A learner's action value. It averages over changing policies, so it has no interval."""

    __slots__ = ()
    no_interval = (
        "a control run's Q averages over changing policies, so no interval around it holds. "
        "Evaluate the final policy afresh: pipe(environment, mc.play(run.policy, "
        "episodes=..., seed=...), mc.first_visit()), with a new seed"
    )
