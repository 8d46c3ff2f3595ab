"""What a control run returns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cached_property

import numpy as np
from attrs import field, frozen

from mcpure.algorithms.automatic import Automatic
from mcpure.core.checks import counted
from mcpure.core.display import Shown
from mcpure.core.estimate import Average, to_precision
from mcpure.core.policy import Policy
from mcpure.core.record import Codes, Floats, Ints, Record, array_field
from mcpure.results.evaluation import Evaluation
from mcpure.results.greedy import greedy_positions, later_steps, left_open
from mcpure.results.history import History
from mcpure.results.origin import Origin
from mcpure.statistics.estimates import Estimates
from mcpure.statistics.moments import MOMENTS, Moments, Summary, summary
from mcpure.tabular.index import Index


@frozen
class NamedArray(Record):
    name: str
    values: Floats = array_field(np.float64)


@frozen(repr=False, kw_only=True)
class StoredState(Record):
    """All that a learner carries from one episode to the next. The arrays are by pair."""

    value: Floats = array_field(np.float64)
    score: Floats = array_field(np.float64)
    """The greedy actions have the highest. It is −∞ while the pair is masked for looping."""
    moments: Moments = array_field(MOMENTS)
    fewest_steps: Codes | None = array_field(np.uint32, default=None)
    """From the pair to the end of an episode, in any so far; 0 if none with it has ended."""
    caution: float = 0.0
    """The learner's: the policy ranks each action this many standard errors below its score."""
    own_arrays: tuple[NamedArray, ...] = field(default=(), converter=tuple[NamedArray, ...])
    """Whatever else the learner keeps."""
    starts: Floats | None = array_field(np.float64)
    """The current round's weights on starting pairs."""
    chose_starts: bool = False
    """Whether any round has had such weights."""
    round_ends: int | None = None
    """The number of episodes at which the next round begins, if one ever does."""
    loop_check_horizon: int
    """The steps after which an episode is checked for a loop."""
    consecutive_truncations: int
    """How many episodes in a row have reached `max_steps`."""
    random_state: str | None
    """A simulator's generator, as JSON."""


@frozen(repr=False, slots=False, kw_only=True)
class Run(Record, Shown):
    """A learner's action values, its greedy policy, and how it got there."""

    origin: Origin
    index: Index
    learner_state: StoredState
    history: History = field(eq=False)
    episodes: int
    abandoned: int
    """Episodes that were given up because they looped. They count in no statistic."""
    timed_out_episodes: int
    evaluation: Evaluation | None = field(default=None, eq=False)
    """Where there is no model: how the greedy policy did when played afresh, at the run's end."""

    @property
    def chose_starts(self) -> bool:
        """Whether some episodes started at chosen pairs, so that the history is not real play."""
        return self.learner_state.chose_starts or self.learner_state.starts is not None

    @property
    def timed_out(self) -> float:
        """The share of episodes that the task's time limit ended."""
        return self.timed_out_episodes / max(self.episodes, 1)

    @cached_property
    def q(self) -> Estimates:
        """By (state, action), for those tried. Averages over changing policies have no interval."""
        sampled = summary(self.learner_state.moments)
        mean = np.where(self.learner_state.moments["weight"] > 0, self.learner_state.value, np.nan)
        return Estimates(
            self.index, True, *sampled._replace(mean=mean), self.origin.bounds, Average
        )

    @cached_property
    def _positions(self) -> Ints:
        stored = self.learner_state
        return greedy_positions(
            stored.score, stored.moments, stored.caution, stored.fewest_steps,
            self.index.first_pair, self.origin.table,
        )  # fmt: skip

    @property
    def _greedy_pairs(self) -> Ints:
        """By state. Where no action has been tried, it is the first."""
        return self.index.first_pair[:-1] + np.maximum(self._positions, 0)

    @cached_property
    def v(self) -> Estimates:
        """By state: Q of the greedy action."""
        q, greedy = self.q, self._greedy_pairs
        columns = (q.mean, q.stderr, q.visits, q.effective, q.skew_term)
        by_state = Summary._make(column[greedy] for column in columns)
        return Estimates(self.index, False, *by_state, q.bounds, Average)

    def _policy(self, positions: Ints) -> Policy:
        rows = zip(self.index.states, self.index.legal, positions.tolist(), strict=True)
        return Policy({state: legal[at] for state, legal, at in rows if at >= 0})

    @cached_property
    def policy(self) -> Policy:
        """The best action tried in each visited state; among equals, the one that ends soonest."""
        return self._policy(self._positions)

    @property
    def noted(self) -> Mapping[int, Ints]:
        """At each checkpoint and at the end, by state: the greedy action's position, or −1."""
        earlier = zip(self.history.checkpoints.tolist(), self.history.greedy, strict=True)
        return dict(earlier) | {self.episodes: self._positions}

    @property
    def checkpoints(self) -> Mapping[int, Policy]:
        """The greedy policy after 10, 20, 50, 100, ... episodes, and at the end."""
        return {episodes: self._policy(positions) for episodes, positions in self.noted.items()}

    @cached_property
    def undecided(self) -> tuple[Hashable, ...]:
        """The states where another action is untried, or may be better for all the samples show.

        That allows for sampling error, and for later actions that explored or have since been
        dropped. It is no test of convergence: an action that looks bad only because the greedy
        policy does badly after it counts as beaten.
        """
        open_ = left_open(self.q, self._greedy_pairs, self._contaminated())
        return tuple(self.index.states[state] for state in np.unique(self.index.state_of[open_]))

    def _contaminated(self) -> Floats:
        """By pair: roughly the share of its returns with a later action that is not now greedy."""
        stored, visits = self.learner_state, self.q.visits
        # Learners that weigh their returns do so to leave those out.
        if stored.fewest_steps is None or (stored.moments["weight"] != visits).any():
            return np.zeros(len(visits))
        starts = 0 if stored.starts is None else self.episodes
        others = visits.sum() - visits[self._greedy_pairs].sum()
        per_step = min(max(others - starts, 0) / max(visits.sum() - starts, 1), 0.5)
        share: Floats = np.minimum(1 - (1 - per_step) ** later_steps(stored.fewest_steps), 0.9)
        return share

    @property
    def advice(self) -> str:
        """What to try if the greedy policy is a bad one."""
        values = self.q.mean[self.q.visits > 0]
        if len(values) > 1 and values.min() == values.max():
            return (
                "Every action has had the same return, so a reward may be yet to find. Try more "
                "episodes, starts that are nearer to it, or a reward for progress."
            )
        if self.origin.algorithm.name != Automatic.__name__:
            return (
                "Try the default learner, which forgets the returns of early policies: name no "
                "learner in mc.control, or give the command no learner's option."
            )
        if self.origin.gamma < 1:
            other = "a gamma nearer to 1, if the rewards that matter come late"
        else:
            other = "a state that shows more of what matters, or fewer states if most are rare"
        return f"Try ten times as many episodes, or {other}."

    def __repr__(self) -> str:
        cut = f", {self.timed_out:.1%} timed out" if self.timed_out else ""
        lost = f", {self.abandoned:,} abandoned" if self.abandoned else ""
        return (
            f"Run({self.origin}: {counted(self.episodes, 'episode')}{cut}{lost}, "
            f"{counted(len(self.policy), 'state')}{_worth(self.evaluation)})"
        )


def _worth(evaluation: Evaluation | None) -> str:
    if evaluation is None:
        return ""
    if (worth := evaluation.episode_return) is None:
        return ", greedy policy does not end"
    return f", greedy return {to_precision(worth.mean, worth.stderr)}"
