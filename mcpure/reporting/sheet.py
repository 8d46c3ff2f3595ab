"""One result, state by state, beside the exact truth where a model gives it.

Exact values can be refused: a policy may never end, or no policy may be best. A sheet keeps the
reason, so that a page can give it in the number's place.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np

from mcpure import exact
from mcpure.core.layout import Layout, Place, Square
from mcpure.core.record import Flags, Floats, Ints
from mcpure.engine.index import Index
from mcpure.engine.table import Table
from mcpure.exact import Solution, Values
from mcpure.exact.solving import TIE
from mcpure.reporting.words import named
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

Result: TypeAlias = Prediction | Run | Values
T = TypeVar("T")

MOST_CELLS = 4_000
"""A layout with more cells than this is not drawn."""

_EXACT_WORK = 2e8
"""About how many outcomes may be swept for exact values that take a computation each."""


def _or_reason(compute: Callable[[], T]) -> T | str:
    try:
        return compute()
    except ValueError as refusal:
        return str(refusal)


def _checked(layout: Layout, environment: str) -> Layout:
    """`layout`, or an error where it would draw something wrong."""
    columns, rows = layout.columns.labels, layout.rows.labels
    where = f"the layout of {environment}"
    for label in (*columns, *rows, *layout.panels):
        if not isinstance(label, str):
            raise TypeError(f"{where} has the label {named(label)}; expected text")
    sizes = len(columns), len(rows), len(layout.panels)
    cells: list[Place | Square] = [*layout.places, *layout.squares]
    for cell in cells:
        at = cell.column, cell.row, getattr(cell, "panel", 0)
        if not all(0 <= i < size for i, size in zip(at, sizes, strict=True)):
            raise ValueError(
                f"{where} has {named(cell)} outside its (columns, rows, panels) of {sizes}"
            )
    for fact in layout.facts:
        if len(fact.probabilities) != len(columns):
            raise ValueError(f"{where} needs one probability for each column in {named(fact)}")
    return layout


class Sheet:
    """Arrays are by state number in `index`, and NaN or −1 where there is nothing to say."""

    policy_name = ""
    visits: Floats | None = None

    def __init__(
        self, result: Any, environment: str, gamma: float, index: Index, table: Table | None
    ) -> None:
        self.result, self.environment, self.gamma = result, environment, gamma
        self.index, self.table = index, table

    @cached_property
    def _described(self) -> Layout | None:
        drawn = self.table.drawing if self.table else None
        return None if drawn is None else _checked(drawn, self.environment)

    @cached_property
    def cell_count(self) -> int:
        drawn = self._described
        if drawn is None:
            return 0
        return len(drawn.columns.labels) * len(drawn.rows.labels) * len(drawn.panels)

    @property
    def too_large(self) -> bool:
        return self.cell_count > MOST_CELLS

    @property
    def layout(self) -> Layout | None:
        """The environment's layout, if it can be drawn."""
        return None if self.too_large else self._described

    @property
    def contest(self) -> bool:
        return self._described is not None and self._described.contest

    @property
    def key_states(self) -> tuple[Hashable, ...]:
        return self._described.key_states if self._described else ()

    @cached_property
    def _names(self) -> dict[Hashable, str]:
        places = self._described.places if self._described else ()
        return {place.state: place.name for place in places if place.name}

    @cached_property
    def _squares(self) -> dict[Hashable, str]:
        """Where on a map each state lies that is a bare number."""
        drawn = self.layout
        if drawn is None or not drawn.squares:
            return {}
        return {
            p.state: f" at ({drawn.rows.labels[p.row]}, {drawn.columns.labels[p.column]})"
            for p in drawn.places
            if isinstance(p.state, int)
        }

    def name(self, state: Hashable) -> str:
        return self._names.get(state) or named(state) + self._squares.get(state, "")

    def brief_name(self, state: Hashable) -> str:
        """For an axis, where a record's field names would crowd out its values."""
        name = self.name(state)
        wordy = len(name) > 24 and isinstance(state, tuple) and state not in self._names
        return named(tuple(state)) if wordy else name  # type: ignore[arg-type]

    def mention(self, state: Hashable) -> str:
        """For a sentence, where a bare number would not read as a state."""
        bare = state not in self._names and not hasattr(state, "_fields")
        return "state " * bare + self.name(state)

    def action_name(self, action: Hashable) -> str:
        moves = self._described.moves if self._described else ()
        return next((move.name for move in moves if move.action == action), named(action))

    def action_mention(self, action: Hashable) -> str:
        name = self.action_name(action)
        return "action " * (not any(map(str.isalpha, name))) + name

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
        table = self.table
        return "" if table is None else _or_reason(lambda: exact.solve(table, self.gamma))

    @property
    def solution(self) -> Solution | None:
        return None if isinstance(self._solution, str) else self._solution

    @property
    def optimum(self) -> float:
        return self.solution.episode_return if self.solution else math.nan

    @property
    def regret(self) -> float:
        shortfall = self.optimum - self.exact_return
        return 0.0 if abs(shortfall) <= TIE * abs(self.optimum) else shortfall

    @property
    def refusals(self) -> list[str]:
        """Why exact figures are missing."""
        if self.table is None:
            return ["There is no model of this environment, so there are no exact values."]
        reasons = {"No exact value": self._truth, "No optimum": self._solution}
        return [f"{what}: {why}." for what, why in reasons.items() if isinstance(why, str)]

    def exact_at(self, numbers: Ints) -> Floats:
        """Exact V. Where each takes long, only the most visited states get theirs."""
        found = np.full(len(numbers), np.nan)
        if self.truth is None or self.table is None:
            return found
        v = self.truth.v
        each = (self.table.time_limit or 300) * (self.table.rows * 4 + len(self.table.reward) + 2e3)
        allowance = max(int(_EXACT_WORK / each), 5)
        weight = np.zeros(len(numbers)) if self.visits is None else self.visits[numbers]
        for at in np.argsort(-weight, kind="stable").tolist():
            state = self.index.states[numbers[at]]
            if (known := v.index.state_number(state)) is not None and not np.isnan(v.mean[known]):
                allowance -= bool(v.mixed[known])
                if allowance >= 0 or not v.mixed[known]:
                    found[at] = v[state]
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
        truth, (low, high) = self.exact_at(numbers), self.intervals
        slack = TIE * np.abs(truth)
        outside = (truth < low[numbers] - slack) | (truth > high[numbers] + slack)
        return outside & ~np.isnan(self.value_at(numbers))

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

    @property
    def prominence(self) -> Floats:
        """Nothing was visited, so the best states come first."""
        return np.where(np.isnan(self.result.v.mean), -np.inf, self.result.v.mean)

    @property
    def chance(self) -> Floats | None:
        return self._acting.chance
