"""One result, state by state, beside the exact truth where a model gives it.

Exact values can be refused: a policy may never end, or no policy may be best. A sheet keeps the
reason, so that a page can give it in the number's place.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np

from mcpure import exact
from mcpure.core.record import Flags, Floats, Ints
from mcpure.exact import Solution, Values
from mcpure.exact.solving import TIE, shortfall
from mcpure.reporting.cells import Cells, cells_of
from mcpure.reporting.naming import Naming
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.tabular.index import Index
from mcpure.tabular.table import Table

Result: TypeAlias = Prediction | Run | Values
T = TypeVar("T")

_EXACT_WORK = 2e9
"""The effort allowed for exact values that take a computation each: about a second."""


def _or_reason(compute: Callable[[], T]) -> T | str:
    try:
        return compute()
    except ValueError as refusal:
        return str(refusal)


def outside(truth: Any, low: Any, high: Any) -> Any:
    """Whether an interval, or each of many, leaves out the truth, rounding aside."""
    slack = TIE * np.abs(truth)
    return (truth < low - slack) | (truth > high + slack)


class Sheet(Naming):
    """Arrays are by state number in `index`, and NaN or −1 where there is nothing to say."""

    policy_name = ""
    visits: Floats | None = None
    uncomputed = 0
    """How many states have a value that would take too long to show."""

    def __init__(
        self, result: Any, environment: str, gamma: float, index: Index, table: Table | None
    ) -> None:
        super().__init__(environment, table.drawing if table else None)
        self.result, self.gamma, self.index, self.table = result, gamma, index, table

    @property
    def task(self) -> Table | None:
        """The same for all results on one model, whatever their policies."""
        return self.table and self.table.rolled

    @cached_property
    def cells(self) -> Cells:
        assert self.layout is not None
        return cells_of(self.layout, self.index, self.prominence, self.visits)

    def numbers_of(self, states: Sequence[Hashable]) -> tuple[list[int], Ints]:
        """The positions in `states` of those that the index has, and their numbers."""
        numbers = list(map(self.index.state_number, states))
        found = [at for at, number in enumerate(numbers) if number is not None]
        return found, np.array([numbers[at] for at in found], np.int64)

    @cached_property
    def _truth(self) -> Values | str:
        return _or_reason(lambda: exact.of(self.result))

    @property
    def truth(self) -> Values | None:
        """What a prediction converges to, or what a run's greedy policy is worth."""
        if self.table is None or isinstance(self._truth, str):
            return None
        return self._truth

    @property
    def exact_return(self) -> float:
        return self.truth.episode_return if self.truth else math.nan

    @cached_property
    def _solution(self) -> Solution | str:
        table = self.task
        return "" if table is None else _or_reason(lambda: exact.solve(table, self.gamma))

    @property
    def solution(self) -> Solution | None:
        return None if isinstance(self._solution, str) else self._solution

    @property
    def optimum(self) -> float:
        return self.solution.episode_return if self.solution else math.nan

    @property
    def regret(self) -> float:
        return shortfall(self.exact_return, self.optimum)

    @property
    def refusals(self) -> list[str]:
        """Why exact figures are missing."""
        if self.table is None:
            return ["There is no model of this environment, so there are no exact values."]
        reasons = {"No exact value": self._truth, "No optimum": self._solution}
        return [f"{what}: {why}." for what, why in reasons.items() if isinstance(why, str)]

    def exact_at(self, numbers: Ints) -> Floats:
        """Exact V. Where each takes long, only the most visited states get theirs."""
        if self.truth is None:
            return np.full(len(numbers), np.nan)
        v = self.truth.v
        found: Floats = v.mean[numbers]
        slow = np.flatnonzero(v.mixed[numbers] & ~np.isnan(found))
        if self.visits is not None:
            slow = slow[np.argsort(-self.visits[numbers[slow]], kind="stable")]
        found[slow] = np.nan
        afforded = slow[: max(int(_EXACT_WORK / v.visiting.effort), 5)]
        found[afforded] = v.at(numbers[afforded])
        return found

    def value_at(self, numbers: Ints) -> Floats:
        raise NotImplementedError

    @property
    def prominence(self) -> Floats:
        """Which states to show first: the most visited. −∞ for those with nothing to show."""
        assert self.visits is not None
        return np.where(self.visits > 0, self.visits, -np.inf)

    def foremost(self, most: int) -> Ints:
        """The numbers of the most prominent states."""
        order = np.argsort(-self.prominence, kind="stable")[:most]
        return order[self.prominence[order] > -np.inf]

    @property
    def foremost_are(self) -> str:
        return "best" if self.visits is None else "most visited"

    def foremost_of(self, shown: int) -> str:
        return f"The {shown} {self.foremost_are} of {self.known:,} states"

    @cached_property
    def known(self) -> int:
        """How many states have something to show."""
        return int((self.prominence > -np.inf).sum())

    @property
    def chance(self) -> Floats | None:
        """By choice in the table: its probability under the policy that the result is about."""
        raise NotImplementedError


class PredictionSheet(Sheet):
    result: Prediction

    def __init__(self, result: Prediction) -> None:
        origin = result.origin
        super().__init__(result, origin.environment, origin.gamma, result.v.index, origin.table)
        self.visits = result.v.visits
        self.off_policy = origin.method.startswith("off_policy(")
        self.policy_name = origin.policy or ""
        if self.off_policy:
            self.policy_name = origin.method.partition("(")[2].rpartition(", estimator=")[0]

    def value_at(self, numbers: Ints) -> Floats:
        return self.result.v.mean[numbers]

    @cached_property
    def intervals(self) -> tuple[Floats, Floats]:
        return self.result.v.intervals()

    def misses(self, numbers: Ints) -> Flags:
        """Whether each state's interval is known to leave out its exact value."""
        low, high = (ends[numbers] for ends in self.intervals)
        missed: Flags = outside(self.exact_at(numbers), low, high)
        return missed & ~np.isnan(self.value_at(numbers))

    @property
    def prominence(self) -> Floats:
        return np.where(np.isnan(self.result.v.mean), -np.inf, super().prominence)

    @property
    def chance(self) -> Floats | None:
        origin = self.result.origin
        return origin.behaviour if origin.target is None else origin.target


class ExactSheet(Sheet):
    result: Values

    def __init__(self, result: Values) -> None:
        self._acting = result.v.visiting.target
        table = result.table if isinstance(result, Solution) else self._acting.table
        super().__init__(result, table.name, result.gamma, table.index, table)

    @cached_property
    def _truth(self) -> Values | str:
        return self.result

    def value_at(self, numbers: Ints) -> Floats:
        return self.exact_at(numbers)

    @cached_property
    def prominence(self) -> Floats:
        """Nothing was visited, so the best states come first."""
        values = self.exact_at(np.arange(len(self.index.states)))
        return np.where(np.isnan(values), -np.inf, values)

    @property
    def uncomputed(self) -> int:  # type: ignore[override]
        return len(self.result.v) - self.known

    @property
    def chance(self) -> Floats | None:
        return self._acting.probability
