"""What a policy is worth, exactly."""

from __future__ import annotations

from collections import deque
from functools import cached_property

import numpy as np
from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.display import Shown
from mcpure.core.policy import AnyPolicy, as_policy, describe
from mcpure.core.record import Floats, Ints, Record
from mcpure.exact.keyed import ExactValues
from mcpure.exact.visiting import Visiting
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.tabular import graph
from mcpure.tabular.bellman import action_values, chain_of, values_backward
from mcpure.tabular.chain import too_long_to_compute
from mcpure.tabular.policy import AnyTabularPolicy, TabularPolicy, rolled, tabulate_any_policy
from mcpure.tabular.table import Table
from mcpure.tabular.tabulate import AnyModel, tabulate


@frozen(repr=False, slots=False)
class Values(Record, Shown):
    """`v`, `q` and `episode_return`, as floats.

    A state that is never visited has the value of starting there. One from which the policy has
    no action, or never ends, is missing.
    """

    target: AnyTabularPolicy
    """The policy whose values these are."""
    behaviour: AnyTabularPolicy
    """The policy by whose visits look-alike states, and the steps of a time limit, are weighed."""
    gamma: float
    every_visit: bool = False
    policy_name: str = field(default="", eq=False)

    def __attrs_post_init__(self) -> None:
        if self.gamma == 1:
            self.target.expect_an_end()

    @property
    def table(self) -> Table:
        return self.target.table

    @cached_property
    def _backed_up(self) -> tuple[Floats, Floats]:
        """V by row and Q by choice, with all the time there is; NaN where there is none."""
        target, table = self.target, self.table
        if isinstance(target, TabularPolicy) and not table.time_limit:
            later = v = self._untimed(target)
        else:
            later, v = deque(values_backward(target, self.gamma), maxlen=2)
        if np.isnan(v[table.initial > 0]).any():
            raise too_long_to_compute()
        return v, action_values(table, later, self.gamma)

    def _untimed(self, target: TabularPolicy) -> Floats:
        table = self.table
        faulty = table.per_row(target.probability) == 0
        if self.gamma == 1 and table.may_loop:
            faulty = faulty | target.endless
        if faulty.any():
            faulty = graph.reached(faulty, *reversed(target.edges))
        probability = target.probability * ~faulty[table.row_of]
        reward = table.per_row(probability * table.expected_reward)
        v = chain_of(table, probability, self.gamma).values(reward, self._guess())
        return np.where(faulty, np.nan, v)

    def _guess(self) -> Floats | None:
        """V by row, if something near it is known already."""
        return None

    @property
    def episode_return(self) -> float:
        return float(self.table.initial @ np.nan_to_num(self._backed_up[0]))

    def _keyed(self, by_pair: bool) -> ExactValues:
        table, behaviour, (v, q) = self.table, self.behaviour, self._backed_up
        key, values, row = (
            (table.pair_of, q, table.row_of) if by_pair else (table.observation, v, ...)
        )
        usable, alike = ~np.isnan(values), np.bincount(key) > 1
        with np.errstate(invalid="ignore"):
            mean = np.bincount(key, np.where(usable, values, 0)) / np.bincount(key, usable)
        mixed = (np.bincount(key, behaviour.reached[row]) > 0) & (alike | bool(table.time_limit))
        mixed &= ~np.isnan(mean)
        if mixed.any() and table.may_loop and self.gamma < 1:
            assert isinstance(behaviour, TabularPolicy)
            mixed &= not (behaviour.endless & behaviour.reached).any()  # Else there is no sample.
        visiting = Visiting(self.target, behaviour, self.gamma, self.every_visit, q)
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
        about = f"{self.table.name}, gamma={self.gamma}: return {self.episode_return:.6g}"
        if self.table.fitted_to:
            about += (
                "; on a fitted model, so optimistic for a policy solved from it: "
                "evaluate that on other episodes"
            )
        return f"{type(self).__name__}({about})"


def evaluate(
    environment: AnyModel, policy: AnyPolicy, gamma: float = 1.0, *, every_visit: bool = False
) -> Values:
    """The values to which first-visit, or else every-visit, sampling of `policy` converges.

    The two differ only where states look alike or there is a time limit.

    >>> from mcpure import END, Model
    >>> coin = Model("s", [0], lambda s, a: {(1, "s"): 0.5, (0, END): 0.5})
    >>> evaluate(coin, {"s": 0}).v["s"]
    1.0
    """
    gamma = checks.as_gamma(gamma)
    target = tabulate_any_policy(tabulate(environment).rolled, as_policy(policy))
    return Values(target, target, gamma, every_visit, describe(policy))


def table_of(result: Prediction | Run) -> Table:
    """The model that a result was sampled from."""
    if not hasattr(result, "origin"):
        raise TypeError(
            f"expected the result of a fold or of mc.control, not {checks.brief(result)}"
        )
    if result.origin.table is None:
        raise ValueError(
            f"the result for {result.origin.environment} has no model, so no exact values: it came "
            "from a simulator, a log, or episodes that were handled one by one"
        )
    return result.origin.table.rolled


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
        policy = greedy(table, result.noted[result.episodes])
        return Values(policy, policy, origin.gamma, policy_name="the greedy policy")
    assert origin.table is not None and origin.behaviour is not None
    behaviour = rolled(origin.table, origin.behaviour)
    target = behaviour if origin.target is None else rolled(origin.table, origin.target)
    name = origin.algorithm.target or origin.policy or ""
    return Values(target, behaviour, origin.gamma, origin.every_visit, name)
