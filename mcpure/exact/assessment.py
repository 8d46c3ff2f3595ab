"""How good a result is: the one account that the page, the notebook and the command all render."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from attrs import frozen

from mcpure.core.environment import EndlessEpisodeError
from mcpure.core.estimate import Estimate
from mcpure.core.layout import Layout
from mcpure.core.policy import uniform
from mcpure.core.record import Floats
from mcpure.exact.evaluation import Values, of
from mcpure.exact.judging import Mistake, mistakes
from mcpure.exact.solving import TIE, Solution, shortfall, solve
from mcpure.results.history import Outcomes
from mcpure.results.run import Run
from mcpure.tabular.index import Index
from mcpure.tabular.table import Table

T = TypeVar("T")

_FEWEST_KEY_STATES = 5
_LARGE_REGRET = 0.05
"""As a share of the optimum or, if that is nearer zero, of a typical state's optimal value."""
_LOOPS = "the greedy policy can enter a loop that never ends"


def or_reason(compute: Callable[[], T]) -> T | str:
    """A figure, or the reason that it was refused."""
    try:
        return compute()
    except ValueError as refusal:
        return str(refusal)


def interval_of(estimate: Estimate) -> tuple[float, float] | None:
    """The 95% interval, unless there is no estimate or its method offers none."""
    return None if estimate.no_interval or math.isnan(estimate.mean) else estimate.interval()


def outside(truth: Any, low: Any, high: Any) -> Any:
    """Whether an interval, or each of many, leaves out the truth, rounding aside."""
    slack = TIE * np.abs(truth)
    return (truth < low - slack) | (truth > high + slack)


@frozen(eq=False)
class Assessment:
    """A prediction, a run or exact values, beside the truth where a model gives it.

    Nothing is solved until it is asked for. A figure that does not exist is NaN or None, as when
    a policy never ends or no policy is best, and `refusals` says why.
    """

    result: Any
    alike: "Assessment | None" = None
    """One of the same task and discount, whose solution serves both."""

    @cached_property
    def table(self) -> Table | None:
        """The model: the same for all results on one task, whatever their policies."""
        result = self.result
        table = (result if isinstance(result, Values) else result.origin).table
        return table and table.rolled

    @property
    def environment(self) -> str:
        result = self.result
        return str(result.table.name if isinstance(result, Values) else result.origin.environment)

    @property
    def gamma(self) -> float:
        return float(getattr(self.result, "origin", self.result).gamma)

    @property
    def index(self) -> Index:
        return self.result.v.index  # type: ignore[no-any-return]

    @property
    def drawing(self) -> Layout | None:
        return self.table.drawing if self.table else self.result.origin.drawing

    @property
    def contest(self) -> bool:
        return self.drawing is not None and self.drawing.contest

    @cached_property
    def visits(self) -> Floats | None:
        """By state: the returns seen. Exact values have none."""
        if isinstance(self.result, Run):
            by_state = np.bincount(
                self.index.state_of, self.result.q.visits, len(self.index.states)
            )
            return by_state.astype(float)
        return None if isinstance(self.result, Values) else self.result.v.visits

    @property
    def key_states(self) -> list[Hashable]:
        """Those that the layout names, made up to a handful with the most visited."""
        named = self.drawing.key_states if self.drawing else ()
        states = [state for state in named if self.index.state_number(state) is not None]
        weights = 1.0 * ~np.isnan(self.result.v.mean) if self.visits is None else self.visits
        busiest = np.argsort(-weights, kind="stable")[:_FEWEST_KEY_STATES]
        more = [self.index.states[number] for number in busiest if weights[number]]
        return list(dict.fromkeys(states + more))[: max(len(states), _FEWEST_KEY_STATES)]

    @cached_property
    def _truth(self) -> Values | str:
        result = self.result
        try:
            return result if isinstance(result, Values) else of(result)
        except ValueError as refusal:
            looping = isinstance(result, Run) and isinstance(refusal, EndlessEpisodeError)
            return _LOOPS if looping else str(refusal)

    @cached_property
    def _solution(self) -> Solution | str:
        if isinstance(self.result, Solution):
            return self.result
        if self.alike is not None:
            return self.alike._solution
        table = self.table
        return "there is no model" if table is None else or_reason(lambda: solve(table, self.gamma))

    @property
    def truth(self) -> Values | None:
        """What a prediction converges to, or what a run's greedy policy is worth."""
        return None if isinstance(self._truth, str) else self._truth

    @property
    def solution(self) -> Solution | None:
        return None if isinstance(self._solution, str) else self._solution

    @property
    def exact_return(self) -> float:
        return self.truth.episode_return if self.truth else math.nan

    @property
    def optimum(self) -> float:
        return self.solution.episode_return if self.solution else math.nan

    @property
    def regret(self) -> float:
        return shortfall(self.exact_return, self.optimum)

    @property
    def refusals(self) -> dict[str, str]:
        """By exact figure that is missing: the reason."""
        if self.table is None:
            return {"exact values": "there is no model"}
        figures = {"exact value": self._truth, "optimum": self._solution}
        return {what: why for what, why in figures.items() if isinstance(why, str)}

    @cached_property
    def mistakes(self) -> Sequence[Mistake]:
        """Those of a run's greedy policy that cost anything, the costliest first."""
        if self.table is None or not self.regret > 0:
            return ()
        found = mistakes(self.table, self.result.policy.otherwise(uniform), self.gamma)
        return [mistake for mistake in found if mistake.cost > 0]

    @property
    def chose_starts(self) -> bool:
        """Whether any of a run's episodes began where its learner chose, unlike real play."""
        return bool(self.result.chose_starts)

    @property
    def played_return(self) -> str:
        """What to call the return of a run's own episodes."""
        name = "return from chosen starts" if self.chose_starts else "return while exploring"
        return f"discounted {name}" if self.gamma < 1 else name

    @property
    def undecided(self) -> set[Hashable]:
        """A run's undecided states, of those that it visited."""
        return {state for state in self.result.undecided if state in self.result.policy}

    @cached_property
    def outcomes(self) -> Outcomes | None:
        """How the last tenth of a run went, if any episode ended in it."""
        outcomes = or_reason(self.result.history.outcomes)
        return None if isinstance(outcomes, str) else outcomes

    @cached_property
    def exploring_return(self) -> Estimate:
        """The mean return of those episodes, as they were played."""
        if (late := self.outcomes) is None:
            return Estimate(math.nan, math.inf, 0, 0)
        totals = self.result.history.totals[::-1]
        sums, counts = totals[:, 0], totals[:, 1:].sum(axis=1)
        kept = (counts > 0) & (counts.cumsum() <= late.episodes)
        # The history keeps no squares, but the scatter of its bins' sums gives the error.
        scatter, bins = ((sums - late.mean * counts)[kept] ** 2).sum(), kept.sum()
        stderr = math.sqrt(scatter * bins / (bins - 1)) / late.episodes if bins > 1 else math.inf
        effective = late.episodes if bins > 1 else 1
        return Estimate(late.mean, stderr, late.episodes, effective, 0.0, self.result.origin.bounds)

    @property
    def late_means(self) -> dict[str, float]:
        """Of a run's last tenth, if its returns are discounted: the plain score and the length."""
        history = self.result.history
        if self.gamma == 1 or self.outcomes is None or not history.has_scores:
            return {}
        window = max(self.result.episodes // 10, 1)
        return {
            of: float(history.learning_curve(window, of).mean[-1]) for of in ("score", "length")
        }

    @property
    def fresh_return(self) -> Estimate | None:
        """Where a run has no model: its greedy policy's return, on episodes played afresh."""
        evaluation = self.result.evaluation
        return evaluation.episode_return if evaluation else None

    @property
    def endless(self) -> bool:
        """Whether a run's greedy policy is known to loop."""
        evaluation = self.result.evaluation
        return evaluation.endless if evaluation else self._truth is _LOOPS

    @cached_property
    def advice(self) -> str:
        """What to try, if a run's greedy policy is known to be a bad one."""
        bad = self.endless
        if self.solution and self.regret > 0:
            typical = max(abs(self.optimum), float(np.nanmean(np.abs(self.solution.v.mean))))
            large = _LARGE_REGRET * typical
            # No learner wins back what is lost because its policy cannot see the time.
            found = self.mistakes if self.regret > large else ()
            bad = sum(mistake.cost for mistake in found if mistake.cause == "action") > large
        elif (fresh := self.fresh_return) is not None and self.outcomes and not self.chose_starts:
            bad = fresh.interval()[1] < self.exploring_return.interval()[0]
        return str(self.result.advice) if bad and self.result.episodes else ""
