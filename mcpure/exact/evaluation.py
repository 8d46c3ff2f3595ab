"""What a policy is worth, exactly."""

from __future__ import annotations

from functools import cached_property
from itertools import islice

import numpy as np
from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.display import Shown
from mcpure.core.environment import Environment
from mcpure.core.policy import AnyPolicy, as_policy
from mcpure.core.record import Flags, Floats, Ints, Record, array_field
from mcpure.exact.linear import backup_for
from mcpure.exact.visiting import Visiting
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.statistics.estimates import Keyed
from mcpure.tabular import graph
from mcpure.tabular.policy import TabularPolicy, tabulate_policy
from mcpure.tabular.table import Table
from mcpure.tabular.tabulate import tabulate


@frozen(eq=False, repr=False, slots=False)
class ExactValues(Keyed[float]):
    """Floats by key. One that needs a computation of its own gets it when first looked up."""

    mixed: Flags = array_field(np.bool_)
    visiting: Visiting = field(kw_only=True)

    @cached_property
    def _known(self) -> tuple[Floats, Flags, list[int]]:
        """The values so far, which of them are final, and the look-ups that had to wait."""
        return self.mean.copy(), ~self.mixed, []

    def at(self, numbers: Ints) -> Floats:
        """The values with these numbers in the index."""
        (values, final, _), lanes = self._known, self.visiting.lanes
        missing = np.unique(numbers[~final[numbers]])
        for some in np.split(missing, range(lanes, len(missing), lanes)) if len(missing) else ():
            weighed = self.visiting.values(some, self.by_pair)
            values[some], final[some] = np.where(np.isnan(weighed), values[some], weighed), True
        return values[numbers]

    def _at(self, number: int) -> float:
        values, final, waits = self._known
        if not final[number]:  # Whoever keeps asking is likely to read on.
            ahead = min(2 ** min(len(waits), 30), self.visiting.lanes)
            self.at(number + np.flatnonzero(~final[number:])[:ahead])
            waits.append(number)
        return float(values[number])


@frozen(repr=False, slots=False)
class Values(Record, Shown):
    """`v`, `q` and `episode_return`, as floats.

    A state that is never visited has the value of starting there. One from which the policy has
    no action, or never ends, is missing.
    """

    _target: TabularPolicy
    _behaviour: TabularPolicy
    gamma: float
    _every_visit: bool = field(default=False)

    @cached_property
    def _backed_up(self) -> tuple[Floats, Floats, float]:
        """V by row, Q by choice, and the episode's return."""
        table, chance, gamma = self._target.table, self._target.probability, self.gamma
        backup = backup_for(table)
        faulty = table.per_row(chance) == 0
        if gamma == 1 and table.may_loop:
            faulty = faulty | self._target.endless
        if faulty.any():
            faulty = graph.reached(faulty, *reversed(self._target.edges))
        if table.clock:
            later, v = islice(backup.horizons(chance, gamma), table.clock - 1, table.clock + 1)
        else:
            later = v = backup.values(chance, gamma, ~faulty, self._guess())
        q = backup.q(np.where(faulty, np.nan, later), gamma)
        return np.where(faulty, np.nan, v), q, float(table.initial @ v)

    def _guess(self) -> Floats | None:
        """V by row, if something near it is known already."""
        return None

    @property
    def episode_return(self) -> float:
        return self._backed_up[2]

    def _keyed(self, by_pair: bool) -> ExactValues:
        table, (v, q, _) = self._target.table, self._backed_up
        key, values, row = (
            (table.pair_of, q, table.row_of) if by_pair else (table.observation, v, ...)
        )
        alike = np.bincount(key) > 1
        # In an unrolled table, only the rows of step 0 have all the time there is.
        usable = ~np.isnan(values) & (np.arange(table.rows)[row] < table.rolled.rows)
        with np.errstate(invalid="ignore"):
            mean = np.bincount(key, np.where(usable, values, 0)) / np.bincount(key, usable)
        reached = np.isfinite(self._behaviour.distance)
        mixed = (np.bincount(key, reached[row]) > 0) & (alike | bool(table.time_limit))
        mixed &= ~np.isnan(mean)
        if mixed.any() and table.may_loop and self.gamma < 1:
            mixed &= not (self._behaviour.endless & reached).any()  # Else there is no sample.
        visiting = Visiting(self._target, self._behaviour, self.gamma, self._every_visit, q)
        if mixed.any() and visiting.at_once:
            weighed = visiting.values(np.flatnonzero(mixed), by_pair)
            mean[mixed] = np.where(np.isnan(weighed), mean[mixed], weighed)
            mixed = np.zeros_like(mixed)
        return ExactValues(table.index, by_pair, mean, mixed, visiting=visiting)

    @cached_property
    def v(self) -> ExactValues:
        """By state."""
        return self._keyed(by_pair=False)

    @cached_property
    def q(self) -> ExactValues:
        """By (state, action)."""
        return self._keyed(by_pair=True)

    def __repr__(self) -> str:
        name = self._target.table.name
        return (
            f"{type(self).__name__}({name}, gamma={self.gamma}: return {self.episode_return:.6g})"
        )


def values_of(
    target: TabularPolicy, gamma: float, behaviour: TabularPolicy | None = None, every: bool = False
) -> Values:
    if gamma == 1:
        target.expect_an_end()
    return Values(target, behaviour or target, gamma, every)


def evaluate(
    environment: Environment, policy: AnyPolicy, gamma: float = 1.0, *, every_visit: bool = False
) -> Values:
    """The values to which first-visit, or else every-visit, sampling of `policy` converges.

    The two differ only where states look alike or there is a time limit.

    >>> from mcpure import END, Model
    >>> coin = Model("s", [0], lambda s, a: {(1, "s"): 0.5, (0, END): 0.5})
    >>> evaluate(coin, {"s": 0}).v["s"]
    1.0
    """
    gamma = checks.as_gamma(gamma)
    return values_of(
        tabulate_policy(tabulate(environment), as_policy(policy)), gamma, every=every_visit
    )


def table_of(result: Prediction | Run) -> Table:
    """The model that a result was sampled from."""
    if not isinstance(result, Prediction | Run):
        raise TypeError(
            f"expected the result of a fold or of mc.control, not {checks.brief(result)}"
        )
    if result.origin.table is None:
        raise ValueError(
            f"the result for {result.origin.environment} has no model, so no exact values: it came "
            "from a simulator, a log, or episodes that were handled one by one"
        )
    return result.origin.table


def greedy(table: Table, positions: Ints) -> TabularPolicy:
    """The action at this position in each state, and any action where that is −1."""
    position, first = positions[table.observation][table.row_of], table.first_choice[table.row_of]
    evenly = 1 / np.diff(table.first_choice)[table.row_of]
    return TabularPolicy(
        table, np.where(position < 0, evenly, first + position == np.arange(len(first)))
    )


def of(result: Prediction | Run) -> Values:
    """What a prediction converges to, or what a run's greedy policy is worth.

    A run's policy is taken to act at random in the states that the run never visited.
    """
    table, origin = table_of(result), result.origin
    if isinstance(result, Run):
        return values_of(greedy(table, result.noted[result.episodes]), origin.gamma)
    assert origin.behaviour is not None  # A prediction has it whenever it has a table.
    behaviour = TabularPolicy(table, origin.behaviour)
    target = behaviour if origin.target is None else TabularPolicy(table, origin.target)
    return values_of(target, origin.gamma, behaviour, origin.every_visit)
