"""One result, state by state."""

from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
from attrs import frozen

from mcpure.core.layout import Layout
from mcpure.core.record import Flags, Floats, Ints
from mcpure.exact import Values
from mcpure.exact.assessment import Assessment, outside
from mcpure.reporting import layouts
from mcpure.reporting.names import Names
from mcpure.reporting.policy_view import PolicyView
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.tabular.policy import AnyTabularPolicy, TabularPolicy, rolled

EXACT_WORK = 2e9
"""The effort allowed for exact values that take a computation each: about a second."""


@frozen(eq=False)
class StateView(Assessment):
    """Arrays are by state number in `index`, and NaN where there is nothing to say."""

    @cached_property
    def names(self) -> Names:
        return Names(self.drawing and layouts.checked(self.drawing, self.environment))

    @cached_property
    def layout(self) -> Layout | None:
        """The environment's layout or else a default one, if it is small enough to draw."""
        layout = self.names.layout or layouts.default_layout(self.index.states)
        return layout if layout and layouts.cell_count(layout) <= layouts.MOST_CELLS else None

    @cached_property
    def cells(self) -> layouts.Cells:
        assert self.layout is not None
        return layouts.cells_of(self.layout, self.index, self.prominence, self.visits)

    @cached_property
    def policy(self) -> PolicyView:
        """Of a run or a solution."""
        return PolicyView.of(self)

    def numbers_of(self, states: Sequence[Hashable]) -> tuple[list[int], Ints]:
        """The positions in `states` of those that the index has, and their numbers."""
        numbers = list(map(self.index.state_number, states))
        found = [at for at, number in enumerate(numbers) if number is not None]
        return found, np.array([numbers[at] for at in found], np.int64)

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
        afforded = slow[: max(int(EXACT_WORK / v.visiting.effort), 5)]
        found[afforded] = v.at(numbers[afforded])
        return found

    def value_at(self, numbers: Ints) -> Floats:
        """The result's own V; for a run, its greedy action's Q."""
        return self.exact_at(numbers) if self.visits is None else self.result.v.mean[numbers]

    @cached_property
    def intervals(self) -> tuple[Floats, Floats] | None:
        """The lows and the highs, for a prediction whose method offers them."""
        offered = isinstance(self.result, Prediction) and not self.result.v.kind.no_interval
        return self.result.v.intervals() if offered else None

    def misses(self, numbers: Ints) -> Flags:
        """Whether each state has an interval that is known to leave out its exact value."""
        if self.intervals is None:
            return np.zeros(len(numbers), bool)
        missed: Flags = outside(self.exact_at(numbers), *(end[numbers] for end in self.intervals))
        return missed & ~np.isnan(self.value_at(numbers))

    @cached_property
    def prominence(self) -> Floats:
        """Which states to show first: the most visited, or else the best. −∞ without a value."""
        values = self.value_at(np.arange(len(self.index.states)))
        return np.where(np.isnan(values), -np.inf, values if self.visits is None else self.visits)

    def foremost(self, most: int) -> Ints:
        """The numbers of the most prominent states."""
        return np.argsort(-self.prominence, kind="stable")[: min(most, self.known)]

    @property
    def foremost_are(self) -> str:
        return "best" if self.visits is None else "most visited"

    def foremost_of(self, shown: int) -> str:
        return f"The {shown} {self.foremost_are} of {self.known:,} states"

    @cached_property
    def known(self) -> int:
        """How many states have a value to show."""
        return int((self.prominence > -np.inf).sum())

    @property
    def uncomputed(self) -> int:
        """How many states have an exact value that would take too long to show."""
        return len(self.result.v) - self.known if isinstance(self.result, Values) else 0

    @cached_property
    def target(self) -> AnyTabularPolicy | None:
        """The policy that the result is about, on its model."""
        result, table = self.result, self.table
        if table is None:
            return None
        if isinstance(result, Values):
            return result.target
        if isinstance(result, Run):
            chosen = self.policy.chosen[table.observation[table.row_of]]
            return TabularPolicy(table, 1.0 * (chosen == table.pair_of))
        origin = result.origin
        return rolled(origin.table, origin.behaviour if origin.target is None else origin.target)
