"""How far an off-policy result's episodes bear it out."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
from attrs import field, frozen

from mcpure.algorithms.importance_fold import WEIGHTED
from mcpure.algorithms.importance_sampling import ESTIMATORS
from mcpure.core.record import Floats
from mcpure.results.weights import Check, least_error, mean_weight
from mcpure.statistics.moments import summary

_HEAVIEST = 0.01


@frozen(kw_only=True, repr=False, slots=False)
class Diagnostics:
    """Of whole episodes. A figure is None where it does not apply, or was not kept."""

    estimator: str
    episodes: int
    effective: float | None = None
    """The effective sample size that the weights show."""
    modelled_effective: float | None = None
    """The one that the model gives. If it is much less, the heaviest weights are yet to come."""
    mean_weight: float | None = None
    """It is 1 in the long run, if the logged probabilities are right."""
    tail_weight: float | None = None
    """The share of all weight that the heaviest 1% of episodes carry, roughly."""
    untried_visits: float | None = None
    """The share of the target's steps at which it takes an action never tried, up to its first."""
    untried_episodes: float | None = None
    """The share of its episodes that have such a step."""
    check: Check = field(eq=False)

    @cached_property
    def stderrs(self) -> dict[str, float]:
        """By the model: the standard error that each kind of importance sampling has here."""
        found, episodes = {}, np.array([float(self.episodes)])
        for name in ESTIMATORS if self.effective is not None else ():
            if (errors := self.check.errors(name)) is not None:
                found[name] = float(least_error(errors, np.zeros(1, np.int64), episodes)[0][0])
        return found

    @property
    def tail(self) -> tuple[Floats, Floats]:
        """Rising shares of the episodes, the heaviest first, and of all weight that they carry."""
        return _heaviest_first(getattr(self.check.statistics, "weight_sizes", None))

    def __repr__(self) -> str:
        return f"Diagnostics({', '.join(f'{name}: {text}' for name, text in self.figures.items())})"

    @property
    def figures(self) -> dict[str, str]:
        """In words."""
        figures = {
            "effective sample size": (self.effective, ",.0f"),
            "the same by the model": (self.modelled_effective, ",.0f"),
            "mean weight": (self.mean_weight, ".3g"),
            "weight in the heaviest 1% of episodes": (self.tail_weight, ".0%"),
            "target's visits never tried": (self.untried_visits, ".2%"),
            "target's episodes with such a visit": (self.untried_episodes, ".2%"),
        }
        return {
            name: "under 1" if spec == ",.0f" and x < 1 else format(x, spec)
            for name, (x, spec) in figures.items()
            if x is not None
        }


def diagnostics_of(check: Check) -> Diagnostics:
    statistics, fitted = check.statistics, check.estimator == "fitted"
    found: dict[str, float] = {}
    if not statistics.episodes:
        return Diagnostics(estimator=check.estimator, episodes=0, check=check)
    errors = check.own
    if errors is not None and getattr(statistics, "counts", None) is not None:
        untried = getattr(statistics, "untried", None)
        found["untried_episodes"] = errors.untried if untried is None else untried[0]
        found["untried_visits"] = found["untried_episodes"] / errors.steps
    if not fitted:
        weights = statistics.moments[WEIGHTED, :1]
        with np.errstate(all="ignore"):
            found["effective"] = summary(weights).effective[0]
            found["mean_weight"] = mean_weight(weights)[0]
        if errors is not None:
            found["modelled_effective"] = statistics.episodes / max(
                errors.horizons.squared_weight[0, 0], 1
            )
        episodes, weight = _heaviest_first(getattr(statistics, "weight_sizes", None))
        if len(episodes):
            found["tail_weight"] = np.interp(
                _HEAVIEST, np.append(0, episodes), np.append(0, weight)
            )
    figures = {name: float(x) for name, x in found.items() if not math.isnan(x)}
    return Diagnostics(
        estimator=check.estimator, episodes=statistics.episodes, check=check, **figures
    )


def _heaviest_first(sizes: Floats | None) -> tuple[Floats, Floats]:
    if sizes is None or not sizes[:, 1].any():
        return np.zeros(0), np.zeros(0)
    shares = sizes[sizes[:, 0] > 0][::-1].cumsum(axis=0) / sizes.sum(axis=0)
    return shares[:, 0], shares[:, 1]
