"""The one control loop, for every learner and every kind of environment."""

import math

import numpy as np
from attrs import evolve

from mcpure.algorithms.agent import Agent
from mcpure.algorithms.learner import NextRound
from mcpure.core.checks import brief
from mcpure.core.estimate import Average
from mcpure.core.record import Floats
from mcpure.results.greedy import greedy_positions
from mcpure.results.origin import Origin
from mcpure.results.run import NamedArray, Run, StoredState
from mcpure.sampling.interaction import Interaction
from mcpure.stages.history_recorder import ROUND_NUMBERS, HistoryRecorder
from mcpure.stages.loop_check import LoopCheck
from mcpure.statistics.estimates import Estimates
from mcpure.statistics.moments import summary
from mcpure.tabular.index import offsets

_MOST_AT_ONCE = 1 << 16


class ControlLoop:
    """A run in progress, of up to `episodes`, which goes on from `earlier` if that is given."""

    def __init__(
        self, agent: Agent, interaction: Interaction, origin: Origin, episodes: int,
        max_steps: int | None, earlier: Run | None,
    ) -> None:  # fmt: skip
        self._agent, self._interaction, self._origin = agent, interaction, origin
        scored = agent.gamma == origin.gamma  # Else its episodes are cut short at random.
        past = earlier.history if earlier else None
        self._history = HistoryRecorder(episodes, past, agent.gamma, scored)
        self._check = LoopCheck(interaction.loop_check_horizon, max_steps or interaction.max_steps)
        at_once = min(episodes, _MOST_AT_ONCE)
        self._epsilon, self._outcomes = np.empty(at_once), np.empty((3, at_once))
        self.done = self._abandoned = self._timed_out = 0
        self._round_ends: float = 0
        self._starts: Floats | None = None
        self._chose_starts = earlier is not None and earlier.chose_starts
        if earlier is not None:
            self._resume(earlier)

    def advance(self, stop: int) -> None:
        """Play and learn from some more episodes, but none past `stop`."""
        agent, first = self._agent, self.done
        if first >= self._round_ends:
            self._begin_round()
        noted_at = next(number for number in ROUND_NUMBERS[3:] if number > first)
        count = math.ceil(min(stop, noted_at, self._round_ends, first + _MOST_AT_ONCE) - first)
        epsilon, outcomes = self._epsilon[:count], self._outcomes
        agent.fill_epsilons(first, epsilon)
        played = self._interaction.play(first, epsilon, self._check.horizon, outcomes)
        if played.episodes:
            self._history.add(first, played.episodes, outcomes)
            self.done, self._timed_out = first + played.episodes, self._timed_out + played.timed_out
            if self._check.consecutive_truncations:
                self._check = evolve(self._check, consecutive_truncations=0)
        if played.loop is not None:
            self._check, abandoned = self._check.after(agent, played.loop, played.trapped)
            self.done, self._abandoned = self.done + abandoned, self._abandoned + abandoned
        if self.done == noted_at:
            q = agent.q
            positions = greedy_positions(
                q.pairs["score"], agent.returns(), agent.learner.caution, q.fewest_steps,
                offsets(q.action_count), self._origin.table,
            )  # fmt: skip
            self._history.note_policy(self.done, positions)

    def result(self) -> Run:
        agent, index = self._agent, self._interaction.index()
        return Run(
            origin=evolve(self._origin, episode_ranges=((self._origin.seeds[0], 0, self.done),)),
            index=index,
            learner_state=StoredState(
                value=agent.q.pairs["value"],
                score=agent.q.pairs["score"],
                moments=agent.returns(),
                fewest_steps=agent.q.fewest_steps,
                caution=agent.learner.caution,
                own_arrays=[NamedArray(*each) for each in agent.own_arrays()],
                starts=self._starts,
                chose_starts=self._chose_starts,
                round_ends=math.ceil(self._round_ends) if self._round_ends < 2**62 else None,
                loop_check_horizon=self._check.horizon,
                consecutive_truncations=self._check.consecutive_truncations,
                random_state=self._interaction.random_state,
            ),
            history=self._history.history(self.done, len(index.states)),
            episodes=self.done,
            abandoned=self._abandoned,
            timed_out_episodes=self._timed_out,
        )

    def _resume(self, earlier: Run) -> None:
        stored = earlier.learner_state
        self._interaction.resume(earlier.index, stored.random_state)
        own = ((each.name, each.values) for each in stored.own_arrays)
        self._agent.restore(stored.value, stored.score, stored.moments, stored.fewest_steps, own)
        self.done, self._abandoned = earlier.episodes, earlier.abandoned
        self._timed_out = earlier.timed_out_episodes
        self._check = evolve(
            self._check,
            wanted=stored.loop_check_horizon,
            consecutive_truncations=stored.consecutive_truncations,
        )
        self._start_from(stored.starts)
        self._round_ends = stored.round_ends or 0
        while self._round_ends < self.done:  # Older files do not say, but it follows on a model.
            self._extend_round()

    def _begin_round(self) -> None:
        agent = self._agent
        self._extend_round()
        episodes, startable = self._round_ends - self.done, self._interaction.startable()
        coming = NextRound(self.done, episodes, agent.gamma, self._estimates, startable)
        starts = agent.learner.begin_round(agent.fitted(), coming)
        self._start_from(None if starts is None else self._checked(starts))

    def _estimates(self) -> Estimates:
        sampled = summary(self._agent.returns())
        return Estimates(self._interaction.index(), True, *sampled, self._origin.bounds, Average)

    def _extend_round(self) -> None:
        length = self._agent.learner.round_after(int(self._round_ends), self._agent.pairs)
        self._round_ends += max(length, 1)

    def _start_from(self, starts: Floats | None) -> None:
        if starts is not None:
            self._interaction.start_from(starts)
            self._chose_starts = True
        elif self._starts is not None:
            self._interaction.start_as_usual()
        self._starts = starts

    def _checked(self, weights: Floats) -> Floats:
        starts = np.asarray(weights, float)
        shaped = starts.shape == (self._agent.pairs,)
        if not (shaped and starts.min() >= 0 and 0 < starts.sum() < math.inf):
            raise ValueError(
                f"{self._agent.learner} must give each pair a finite starting weight of 0 or more, "
                f"and not all 0; it gave {brief(starts)}"
            )
        return starts
