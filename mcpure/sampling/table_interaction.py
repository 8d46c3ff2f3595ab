"""An agent on a table. Episodes are sampled ahead, or else one at a time, from the same draws."""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.checks import brief
from mcpure.core.environment import EndlessEpisodeError
from mcpure.core.record import Codes, Flags, Floats
from mcpure.jit.compiling import inlined, kernel
from mcpure.jit.random_bits import BLOCK, key_of, random_bits
from mcpure.sampling.alias import sample
from mcpure.sampling.in_turn import EpisodeBuffer, conclude, respond
from mcpure.sampling.interaction import (
    LENGTH,
    RETURN,
    SCORE,
    AnyAgent,
    Interaction,
    Played,
    not_soft,
)
from mcpure.sampling.learning import Finished, StepArrays, Workspace, learn
from mcpure.sampling.lockstep import (
    ENDED,
    Dynamics,
    Starts,
    StepBuffer,
    choice_at,
    for_a_learner,
    sample_episodes,
    start_episodes,
    state_at,
    under_policy,
)
from mcpure.sampling.table_sampler import MAX_STEPS, transitions_of
from mcpure.sampling.traps import trapped_on_a_table
from mcpure.tabular.ends import rows_with_no_end, steps_to_an_end
from mcpure.tabular.experience import NO_STATE, Decision, Step, act
from mcpure.tabular.index import Index
from mcpure.tabular.policy import TabularPolicy, tabulate_policy
from mcpure.tabular.returns import SortedSteps, fill_returns, sort_by_episode
from mcpure.tabular.table import Table, memoised

_MOST_AHEAD = 512
_FIRST_ROOM = 1 << 14
_LONGEST_ONLINE = 1 << 20  # An episode that has been learned from cannot well be played again.
_BUDGET = 1 << 21  # Steps between chances to hear Ctrl-C.


class _Model(NamedTuple):
    dynamics: Dynamics
    starts: Starts
    transitions: StepArrays


class _Job(NamedTuple):
    """Up to one episode for each ε, from number `first` of a block."""

    key: np.uint64
    first: int
    epsilon: Floats
    outcomes: Floats
    gamma: float
    limit: int
    timed: bool
    """Whether the limit is the task's own, and so ends an episode."""
    budget: int


class _AheadBuffers(NamedTuple):
    sampled: StepBuffer
    returns: Floats
    timed_out: Flags
    in_order: SortedSteps
    work: Workspace


@inlined
def _note_lengths_and_scores(finished: Finished, used: int, job: _Job, done: int) -> None:
    steps, scores, lengths = finished.steps, job.outcomes[SCORE][done:], job.outcomes[LENGTH][done:]
    lengths[0] = steps.ends[0]
    for i in range(used - 1):
        lengths[i + 1] = np.int32(steps.ends[i + 1] - steps.ends[i])
    if job.gamma < 1:
        scores[:used] = 0
        for j in range(steps.ends[used - 1]):
            scores[steps.episode[j]] += finished.transitions.reward[steps.transition[j]]


@kernel
def _play_ahead(
    model: _Model, learner: Any, actor: Any, job: _Job, ahead: int, sampled: int,
    buffers: _AheadBuffers,
) -> tuple[int, int, int, int, int]:  # fmt: skip
    """Sample some episodes under the current policy, and learn from those that stay up to date.

    The result is exactly that of improving after every episode. It is the episodes used, those
    timed out, a stuck one's length, and the new `ahead` and `sampled`.
    """
    out, in_order, chosen = buffers.sampled, buffers.in_order, model.starts.chosen
    done = timed_out = spent = 0
    while done < len(job.epsilon) and spent < job.budget:
        count, first = min(ahead, len(job.epsilon) - done), job.first + done
        epsilon, returns = job.epsilon[done:], job.outcomes[RETURN][done:]
        start_episodes(model.starts, job.key, first, count, out)
        steps, live, length = sample_episodes(
            model.dynamics, actor, epsilon, chosen, job.key, first, count, job.limit, out
        )
        going, spent = out.episode[steps : steps + live], spent + steps
        over = count if not live or (job.timed and length == job.limit) else np.int64(going[0])
        if over == 0:
            if count == 1:
                return done, timed_out, length, ahead, sampled
            ahead = 1
            continue
        for i in range(count):
            returns[i] = 0
        transition, reward = out.transition[:steps], model.transitions.reward
        # Before sorting, while no step has to wait for the one beside it.
        fill_returns(transition, out.episode, reward, job.gamma, returns, buffers.returns)
        sort_by_episode(transition, out.episode, buffers.returns, count, True, in_order)
        ended = SortedSteps(in_order[0], in_order[1], in_order[2], in_order.ends[:over])
        for i in going:
            buffers.timed_out[i] = True
        finished = Finished(
            ended, model.transitions, epsilon, buffers.timed_out, sampled, actor is not None, chosen
        )
        used = learn(learner, finished, buffers.work)
        _note_lengths_and_scores(finished, used, job, done)
        for i in going:
            timed_out, buffers.timed_out[i] = timed_out + (i < used), False
        fit = len(out.transition) * count // (2 * steps + 2 * count)
        wanted = ahead + ahead // 16 + 1 if used == count else 3 * count // 4
        ahead, sampled, done = max(min(wanted, fit, _MOST_AHEAD), 1), sampled + count, done + used
    return done, timed_out, 0, ahead, sampled


@kernel
def _play_in_turn(
    model: _Model, learner: Any, job: _Job, sampled: int, buffer: EpisodeBuffer
) -> tuple[int, int, int]:
    """Gives the episodes played, those timed out, and the row of one that reached the limit."""
    dynamics, starts, transitions = model
    done = timed_out = spent = 0
    while done < len(job.epsilon) and spent < job.budget:
        number, epsilon, t = job.first + done, job.epsilon[done], 0
        start = sample(starts.tables, starts.tables.handles[0], random_bits(job.key, number, 0))
        choice = position = starts.position[start]
        if not starts.chosen:
            decision = Decision(state_at(position), t, epsilon, random_bits(job.key, number, 1))
            choice = choice_at(dynamics, position, act(learner, decision))
        while True:
            outcome = sample(dynamics.tables, choice, random_bits(job.key, number, 2 * t + 2))
            position, t = dynamics.next_position[outcome], t + 1
            ended, cut = position == ENDED, position != ENDED and t == job.limit
            state = NO_STATE if ended else state_at(position)
            decision = Decision(state, t, epsilon, random_bits(job.key, number, 2 * t + 1))
            taken: Any = np.int64(transitions.state[outcome]), np.int64(transitions.pair[outcome])
            step = Step(taken[0], taken[1], transitions.reward[outcome], decision, cut)
            action = respond(learner, step, np.nan, buffer)
            if ended or cut:
                break
            choice = choice_at(dynamics, position, action)
        if cut and not job.timed:
            return done, timed_out, outcome
        epsilons, outcomes = job.epsilon[done:], job.outcomes[:, done:]
        conclude(learner, t, job.gamma, sampled + done, epsilons, outcomes, buffer)
        done, timed_out, spent = done + 1, timed_out + cut, spent + t
    return done, timed_out, -1


@memoised
def _model(table: Table, behaviour: TabularPolicy | None) -> _Model:
    if (endless := rows_with_no_end(table)).any():
        raise EndlessEpisodeError(
            f"no policy can end an episode from state {brief(table.state(int(endless.argmax())))}. "
            "Step to mc.END there, give the environment a time limit, or give mc.control a gamma "
            "below 1, which acts as mc.discounted(gamma)"
        )
    probability = None if behaviour is None else behaviour.probability
    sampled = for_a_learner(table) if probability is None else under_policy(table, probability)
    transitions = transitions_of(table, probability)
    return _Model(
        *sampled,
        StepArrays(
            transitions.state, transitions.pair, transitions.reward, transitions.probability
        ),
    )


def _soft_behaviour(table: Table, agent: AnyAgent) -> TabularPolicy | None:
    if agent.behaviour is None:
        return None
    if not agent.reports_changes:
        raise ValueError("a learner with a fixed behaviour must update by visit or by episode")
    behaviour = tabulate_policy(table, agent.behaviour)
    if behaviour.table != table:
        raise ValueError("the behaviour of mc.OffPolicy must not depend on the step")
    if not behaviour.probability.all():
        raise not_soft(*table.index.pair(table.pair_of[behaviour.probability.argmin()]))
    return behaviour


class TableInteraction(Interaction):
    def __init__(self, table: Table, agent: AnyAgent, seed: int) -> None:
        self._table, self._agent, self._seed = table, agent, seed
        self.max_steps = max(MAX_STEPS, 10 * table.rows)
        online = agent.state.updates_by is Step
        self.loop_check_horizon = max(_LONGEST_ONLINE if online else 1000, 2 * table.rows)
        self._model = self._as_usual = _model(table, _soft_behaviour(table, agent))
        agent.add_states(action_counts := np.diff(table.index.first_pair))
        self._budget = max(16 * _BUDGET // max(int(action_counts.max()), 16), 1)  # For an argmax.
        self._block, self._key = 0, key_of(seed, 0, learning=True)
        self._ahead, self._sampled, self._room = 8, 0, 0
        self._buffers: Any = None

    def index(self) -> Index:
        return self._table.index

    def start_from(self, weights: Floats) -> None:
        """Evenly among look-alike rows."""
        pair, handles = self._table.pair_of, self._model.dynamics.tables.handles
        starts = Starts.of(weights[pair] / np.bincount(pair)[pair], handles, chosen=True)
        self._model = self._model._replace(starts=starts)

    def start_as_usual(self) -> None:
        self._model = self._as_usual

    def startable(self) -> Flags:
        alone: Flags = np.bincount(self._table.observation) == 1
        return alone & (self._table.time_limit is None)

    def play(self, first: int, epsilon: Floats, horizon: int, outcomes: Floats) -> Played:
        if not self._room and not self._table.repeats:  # Episodes this short feel every pass.
            self._agent.state.q.fewest_steps[:] = steps_to_an_end(self._table)
        block, offset = divmod(first, BLOCK)
        if block != self._block:
            self._block, self._key = block, key_of(self._seed, block, learning=True)
        time_limit, horizon = self._table.time_limit, int(min(horizon, self._table.horizon + 1))
        job = _Job(
            self._key, offset, epsilon[: BLOCK - offset], outcomes, self._agent.gamma,
            time_limit or horizon, bool(time_limit), self._budget,
        )  # fmt: skip
        return self._ahead_of_time(job) if self._agent.reports_changes else self._in_turn(job)

    def _first_visit_pairs(self) -> int:
        table = self._table
        return len(table.index.state_of) if table.repeats and not self._agent.every_visit else 0

    def _make_room(self, steps: int) -> None:
        self._room = steps
        self._buffers = _AheadBuffers(
            StepBuffer.empty(_MOST_AHEAD, steps),
            np.empty(steps),
            np.zeros(_MOST_AHEAD, bool),
            SortedSteps.empty(_MOST_AHEAD, steps),
            Workspace.empty(steps, self._first_visit_pairs(), self._table.repeats),
        )

    def _ahead_of_time(self, job: _Job) -> Played:
        if not self._room:
            self._make_room(_FIRST_ROOM)
        learner = self._agent.state
        actor = learner if self._agent.behaviour is None else None
        done, timed_out, stuck, self._ahead, self._sampled = _play_ahead(
            self._model, learner, actor, job, self._ahead, self._sampled, self._buffers
        )
        if stuck < job.limit:
            if stuck:
                self._make_room(4 * self._room)
            return Played(done, timed_out)
        loop, transitions = (
            self._buffers.sampled.transition[stuck // 2 : stuck],
            self._model.transitions,
        )
        return self._stuck(
            done, timed_out, transitions.pair[loop], transitions.reward[loop], loop[-1], job
        )

    def _in_turn(self, job: _Job) -> Played:
        if self._room < job.limit:
            self._room = job.limit
            pairs = self._first_visit_pairs()
            self._buffers = EpisodeBuffer.empty(job.limit, pairs, self._table.repeats)
        done, timed_out, outcome = _play_in_turn(
            self._model, self._agent.state, job, self._sampled, self._buffers
        )
        self._sampled += done
        if outcome < 0:
            return Played(done, timed_out)
        loop, taken = slice(job.limit // 2, job.limit), self._buffers.taken
        return self._stuck(done, timed_out, taken.pair[loop], taken.reward[loop], outcome, job)

    def _stuck(
        self, done: int, timed_out: int, pairs: Codes, rewards: Floats, last_outcome: int, job: _Job
    ) -> Played:
        row, epsilon = self._table.successor[last_outcome], job.epsilon[done]
        trapped = trapped_on_a_table(self._agent, self._table, row, pairs, rewards, epsilon)
        return Played(done, timed_out, pairs, trapped)
