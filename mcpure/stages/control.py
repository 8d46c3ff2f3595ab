"""Control: one driver for every learner."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from mcpure.algorithms.epsilon_greedy import improve_all, new_mind
from mcpure.algorithms.schedules import fill_epsilons
from mcpure.core import checks
from mcpure.core.environment import EndlessEpisodeError, Environment, Simulator
from mcpure.core.estimate import Average
from mcpure.core.policy import describe, uniform
from mcpure.core.record import Codes, Floats
from mcpure.provenance.fingerprint import digest
from mcpure.provenance.introspection import identity
from mcpure.provenance.method import Method
from mcpure.results.origin import Origin
from mcpure.results.run import Run, StoredState, greedy_positions
from mcpure.sampling.simulator_identity import simulator_fingerprint
from mcpure.stages.learners import Learner
from mcpure.stages.play import as_max_steps
from mcpure.stages.recorder import ROUND_NUMBERS, Recorder
from mcpure.stages.resumable import ResumableStage, Snapshot, Snapshots
from mcpure.stages.simulator_interaction import SteppedPractice
from mcpure.stages.table_interaction import TablePractice
from mcpure.statistics.estimates import Estimates
from mcpure.statistics.moments import Moments, finalise_each, summary
from mcpure.tabular.index import offsets
from mcpure.tabular.policy import tabulate_policy
from mcpure.tabular.source import discounted_bounds
from mcpure.tabular.table import Table
from mcpure.tabular.tabulate import expect_environment, tabulate

_FRUITLESS = 8  # So many episodes in a row at `max_steps`, with no new loop, end the run.
_STINT = 1 << 16  # The most episodes in one call to the engine.


@frozen(repr=False, kw_only=True)
class control(ResumableStage[Run]):
    """The stage that turns an environment into a `Run` of `learner`.

    The policy improves after every episode, and ties are broken at random. An episode that
    is trapped in a greedy loop, or reaches `max_steps`, is abandoned: it enters no statistic, and
    the pairs on which it looped are benched, never greedy, until they next earn a return.
    `resume`, `checkpoint` and `checkpoint_seconds` are as for folds.

    >>> from mcpure import EpsilonGreedy
    >>> from mcpure.envs import blackjack
    >>> run = control(EpsilonGreedy(0.1), episodes=50_000, seed=0)(blackjack.Blackjack())
    >>> run.policy[20, 10, False] == blackjack.STICK
    True
    """

    learner: Learner = field(kw_only=False)
    episodes: int = field(converter=checks.as_episodes)
    seed: int = field(default=0, converter=checks.as_seed)
    gamma: float = field(default=1.0, converter=checks.as_gamma)
    max_steps: int | None = field(default=None, converter=as_max_steps)

    @learner.validator
    def _check(self, _: object, learner: object) -> None:
        if not isinstance(learner, Learner):
            raise TypeError(
                "mc.control expects a learner, such as mc.EpsilonGreedy(0.1) or "
                f"mc.AdaptiveStarts(), not {checks.brief(learner)}"
            )

    def __call__(self, environment: Environment | Simulator) -> Run:
        return self._run(environment)

    def _episodes_in(self, source: object) -> int:
        return self.episodes

    def _snapshots(self, source: Any, stops: Iterable[int]) -> Snapshots:
        expect_environment(source, "mc.control")
        learning = _Learning(self, source)
        yield Snapshot(learning.done, cache(learning.result))
        for stop in chain(stops, [self.episodes]):
            while learning.done < min(stop, self.episodes):
                learning.advance(stop)
                yield Snapshot(learning.done, cache(learning.result))
            if learning.done == self.episodes:
                return

    def __repr__(self) -> str:
        return (
            f"control({self.learner}, episodes={self.episodes:_}, seed={self.seed}, "
            f"gamma={self.gamma})"
        )


def _expect_a_way_out(table: Table) -> None:
    if table.may_loop:
        for row in np.flatnonzero(tabulate_policy(table, uniform).endless)[:1]:
            raise EndlessEpisodeError(
                f"no policy can end an episode from state {checks.brief(table.state(row))}. "
                "Step to mc.END there, or give the environment a time limit"
            )


class _Learning:
    """A run in progress."""

    def __init__(self, stage: control, environment: Environment | Simulator) -> None:
        self.stage, self.plan = stage, stage.learner.plan(stage.gamma)
        self.practice: TablePractice | SteppedPractice
        if isinstance(environment, Simulator) and not stage.learner.chooses_starts:
            self.practice = SteppedPractice(environment, self.plan, stage.seed)
            table, name, problem = None, environment.name, simulator_fingerprint(environment)
            bounds = discounted_bounds(environment.bounds, stage.gamma)
        else:
            table = tabulate(environment)  # type: ignore[arg-type]
            _expect_a_way_out(table)
            self.practice = TablePractice(table, self.plan, stage.seed)
            name, problem, bounds = table.name, table.digest, table.bounds(stage.gamma)
        self.origin = Origin(
            environment=name,
            policy=None,
            algorithm=Method(
                type(stage.learner).__name__,
                ((k, describe(v)) for k, v in stage.learner.settings().items()),
            ),
            gamma=stage.gamma,
            task_fingerprint=problem,
            method_fingerprint=digest(
                type(stage.learner).__name__, identity(stage.learner.settings()), stage.gamma
            ),
            episode_ranges=((stage.seed, 0, 0),),
            bounds=bounds,
            table=table,
        )
        self.max_steps = stage.max_steps or self.practice.max_steps
        self.done = self.abandoned = self.timed_out = self.fruitless = 0
        self._be_patient(0)
        self.round_ends: float = 0 if stage.learner.chooses_starts else math.inf
        self.starts: Floats | None = None
        if (earlier := stage._earlier(self.origin, stage.episodes, Run)) is not None:
            self._recall(earlier)
        self.recorder = Recorder(stage.episodes, earlier and earlier.history)

    def _recall(self, earlier: Run) -> None:
        if isinstance(self.practice, TablePractice):
            self.practice.index().expect_same_pairs(earlier.index)
        memory = earlier.learner_state
        mind = new_mind(earlier.index.first_pair, memory.value, memory.score, memory.moments)
        self.practice.recall(earlier.index, mind, memory.random_state)
        self.done, self.abandoned = earlier.episodes, earlier.abandoned
        self.timed_out = earlier.timed_out_episodes
        self.fruitless = memory.fruitless
        self._be_patient(memory.patience)
        if memory.starts is not None:
            self._start_from(memory.starts)
            while self.round_ends < self.done:
                self._extend_round()

    def _moments(self) -> Moments:
        moments = self.practice.mind.moments
        if not self.plan.off_policy:
            finalise_each(moments)
        return moments

    def _extend_round(self) -> None:
        pairs = len(self.practice.mind.pairs)
        self.round_ends += max(self.stage.learner.round_after(int(self.round_ends), pairs), 1)

    def _start_from(self, weights: Floats) -> None:
        assert isinstance(self.practice, TablePractice)
        self.starts = np.asarray(weights, float)
        shaped = self.starts.shape == self.practice.mind.pairs.shape
        if not (shaped and self.starts.min() >= 0 and 0 < self.starts.sum() < math.inf):
            raise ValueError(
                f"{self.stage.learner} must give each pair a finite starting weight of 0 or more, "
                f"and not all 0; it gave {checks.brief(self.starts)}"
            )
        self.practice.start_from(self.starts)

    def _begin_round(self) -> None:
        q = Estimates(
            self.practice.index(), True, *summary(self._moments()), self.origin.bounds, Average
        )
        self._extend_round()
        self._start_from(self.stage.learner.starts(q, self.round_ends - self.done))

    def _be_patient(self, steps: int) -> None:
        self.patience = min(max(steps, self.practice.least_patience), self.max_steps)

    def _outlasted(self, loop: Codes, trapped: bool) -> None:
        """Play the episode again with more patience, unless it cannot end or has had all there is.

        Dropping episodes that are merely long would bias every value toward the short ones.
        """
        if not trapped and self.patience < self.max_steps:
            self._be_patient(4 * self.patience)
            return
        score, pairs = self.practice.mind.pairs["score"], np.unique(loop)
        progress = 2 * len(pairs) < len(loop) and (score[pairs] > -np.inf).any()
        score[pairs] = -np.inf
        improve_all(self.practice.mind)
        self.done, self.abandoned = self.done + 1, self.abandoned + 1
        if trapped:
            self._be_patient(self.patience // 4)
        elif progress:  # It went round and round, and the next episode will go another way.
            self.fruitless = 0
        elif (fruitless := self.fruitless + 1) < _FRUITLESS:
            self.fruitless = fruitless
        else:
            raise EndlessEpisodeError(
                f"no episode has ended in {fruitless} tries of {self.max_steps:,} steps. Give the "
                "environment a time limit or, if episodes really are so long, raise max_steps="
            )

    def advance(self, stop: float) -> int:
        """Learn from some more episodes, and say how many."""
        before = self.done
        if before >= self.round_ends:
            self._begin_round()
        checkpoint = next(number for number in ROUND_NUMBERS[3:] if number > before)
        stop = min(stop, checkpoint, self.round_ends, self.stage.episodes, before + _STINT)
        size = math.ceil(stop - before)
        epsilon, returns = np.empty(size, float), np.empty(size, float)
        fill_epsilons(self.stage.learner.exploration(), before, epsilon)
        stint = self.practice.play(before, epsilon, self.patience, returns)
        if stint.episodes:
            self.recorder.add(before, returns[: stint.episodes])
            self.done, self.timed_out = before + stint.episodes, self.timed_out + stint.timed_out
            self.fruitless = 0
        if stint.loop is not None:
            self._outlasted(stint.loop, stint.trapped)
        if self.done == checkpoint:
            mind = self.practice.mind
            tried, first = mind.moments["s0"] > 0, offsets(mind.among[1::2])
            self.recorder.note_policy(
                checkpoint, greedy_positions(mind.pairs["score"], tried, first)
            )
        return self.done - before

    def result(self) -> Run:
        index, mind = self.practice.index(), self.practice.mind
        return Run(
            origin=evolve(self.origin, episode_ranges=((self.stage.seed, 0, self.done),)),
            index=index,
            learner_state=StoredState(
                value=mind.pairs["value"],
                score=mind.pairs["score"],
                moments=self._moments(),
                starts=self.starts,
                patience=self.patience,
                fruitless=self.fruitless,
                random_state=self.practice.random_state,
            ),
            history=self.recorder.history(self.done, len(index.states)),
            episodes=self.done,
            abandoned=self.abandoned,
            timed_out_episodes=self.timed_out,
        )
