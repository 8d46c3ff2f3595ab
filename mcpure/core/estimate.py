"""A sampled value, and how sure it is."""

import math
from typing import Any, NoReturn

import numpy as np
from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.display import Shown
from mcpure.core.environment import UNBOUNDED, Bounds
from mcpure.core.record import Floats

FEW, MANY = 50, 250
"""Up to FEW effective episodes an interval allows in full for unseen returns at the bounds; the
allowance fades to nothing at MANY, where the sample's own skew is trusted."""

_ROUNDING = 2 * np.finfo(float).eps  # Returns that differ by less than this share have no spread.


def intervals(
    mean: Any, stderr: Any, effective: Any, skew_term: Any, bounds: Bounds, level: float
) -> tuple[Floats, Floats]:
    """Score intervals for arrays of estimates: Wilson's, extended to any returns.

    A value at distance d from the mean is kept while d² ≤ t² (stderr² + slope × d), where the
    slope says how the squared standard error would grow if the truth lay that way. It is the
    sample's `lean` or, where the sample is small or has no spread, as much as unseen returns at
    that bound would give.
    """
    from scipy.special import stdtrit

    tail = (1 + checks.confidence(level)) / 2
    mean, stderr, effective = (np.asarray(x, float) for x in (mean, stderr, effective))
    t = stdtrit(np.maximum(effective - 1, 1), tail)
    doubt = np.clip((MANY - effective) / (MANY - FEW), 0, 1)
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


def _nan_equal(value: float) -> float | None:
    return None if math.isnan(value) else value


def to_precision(value: float, stderr: float) -> str:
    """`value`, to the second digit of `stderr`."""
    if not (0 < stderr < math.inf and 1e-9 < stderr < 1e9):
        return f"{value:.6g}"
    return f"{value:.{max(0, 1 - math.floor(math.log10(stderr)))}f}"


@frozen(repr=False)
class Estimate(Shown):
    """The mean of sampled returns. The episode is the unit behind the error and the interval."""

    mean: float = field(eq=_nan_equal)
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

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The (low, high) ends of an interval that holds the true value at this level."""
        low, high = intervals(
            self.mean, self.stderr, self.effective, self.skew_term, self.bounds, level
        )
        return float(low), float(high)

    def __float__(self) -> float:
        return self.mean

    def __repr__(self) -> str:
        mean, stderr = (to_precision(value, self.stderr) for value in (self.mean, self.stderr))
        return f"{type(self).__name__}({mean}, stderr={stderr}, count={self.count:,})"


@frozen(repr=False)
class Average(Estimate):
    """A learner's action value. It averages over changing policies, so it has no interval."""

    def interval(self, level: float = 0.95) -> NoReturn:
        raise ValueError(
            "a control run's Q averages over changing policies, so no interval around it holds. "
            "Evaluate the final policy afresh: pipe(environment, mc.play(run.policy, "
            "episodes=..., seed=...), mc.first_visit()), with a new seed"
        )
