"""An agent on a simulator, which Python steps while the learner runs compiled."""

import json
from bisect import bisect
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.distribution import drawn
from mcpure.core.environment import TIME_UP, Simulator
from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Flags, Floats, Ints
from mcpure.jit.compiling import kernel
from mcpure.jit.random_bits import key_of, random_bits, seed_of
from mcpure.sampling.growing_index import Actions
from mcpure.sampling.in_turn import EpisodeBuffer, conclude, respond
from mcpure.sampling.interaction import AnyAgent, Interaction, Played, not_soft
from mcpure.sampling.simulator_identity import exclusive
from mcpure.sampling.simulator_runner import MAX_STEPS, SimulatorRunner
from mcpure.sampling.traps import trapped_by_its_steps
from mcpure.tabular.experience import NO_STATE, Decision, Step, act
from mcpure.tabular.index import Index
from mcpure.tabular.policy import action_probabilities, expect_pure

_BUDGET = 1 << 14  # Steps between chances to show progress.
_STALLED = -1
_FIRST_CHECK = 2048

USUAL_STARTS = 0.1
"""With chosen starts, this share of episodes still start as usual, to find the states there are."""


class _Trapped(Exception):
    """Leaves the runner's loop in the middle of an episode."""


class _Exchange(NamedTuple):
    """One number each, which pass between Python and the learner."""

    state: Ints
    """The state come to, or `NO_STATE`."""
    reward: Floats
    timed_out: Flags
    episode: Ints
    """Counted from the first of this call to `play`."""
    step: Ints
    last_state: Ints
    last_action: Ints
    next_check: Ints
    """The step at which to ask whether the episode is trapped."""
    probability: Floats
    """A fixed behaviour's probability of the last action, or NaN."""

    @staticmethod
    def new() -> "_Exchange":
        kinds = int, float, bool, int, int, int, int, int
        return _Exchange._make([*(np.zeros(1, kind) for kind in kinds), np.full(1, np.nan)])


@kernel
def _responses(
    learner: Any, now: _Exchange, buffer: EpisodeBuffer, key: np.uint64, first: int, gamma: float,
    epsilon: Floats, outcomes: Floats,
) -> Iterator[int]:  # fmt: skip
    """The learner's action for each state put in `now`.

    It is a generator because resuming one costs a tenth of a call with so many arrays.
    """
    while True:
        i, t, state, action = now.episode[0], now.step[0], now.state[0], _STALLED
        decision = Decision(state, t, epsilon[i], random_bits(key, first + i, 2 * t + 1))
        if t == 0:
            action, now.next_check[0] = act(learner, decision), _FIRST_CHECK
        elif (
            t <= min(len(buffer.taken.pair), now.next_check[0])
            and abs(now.reward[0]) <= LARGEST_REWARD
        ):
            last, timed_out = now.last_state[0], now.timed_out[0]
            pair = learner.q.first_pair[last] + now.last_action[0]
            step = Step(last, pair, now.reward[0], decision, timed_out)
            action = respond(learner, step, now.probability[0], buffer)
            if state == NO_STATE or timed_out:
                conclude(learner, t, gamma, first + i, epsilon[i:], outcomes[:, i:], buffer)
                now.episode[0], now.timed_out[0], t, action = i + 1, False, -1, 0
        if action != _STALLED:
            now.step[0], now.last_state[0], now.last_action[0] = t + 1, state, action
        yield action


def soft_probabilities(behaviour: AnyPolicy, observation: Hashable, legal: Actions) -> list[float]:
    """A fixed behaviour's probability of each legal action, none of which may be 0."""
    probabilities = action_probabilities(behaviour, observation, legal)
    if 0 in probabilities:
        raise not_soft(observation, legal[probabilities.index(0)])
    return probabilities


class SimulatorInteraction(Interaction):
    max_steps = MAX_STEPS

    def __init__(
        self, simulator: Simulator, agent: AnyAgent, seed: int, chosen_starts: bool
    ) -> None:
        self._agent, self._runner = agent, SimulatorRunner(simulator, self._meet)
        self._rng = np.random.default_rng(seed_of(seed, 0, learning=True))
        self._key, self._exchange = key_of(seed, 1, learning=True), _Exchange.new()
        # Through memory views, Python sets single numbers several times faster.
        self._now: Any = _Exchange._make(array.data for array in self._exchange)
        self._buffer = EpisodeBuffer.empty(256, 0)
        self._job: tuple[int, float, Floats, Floats] | None = None
        self._learner: Any = None
        self._cumulative: list[float] | None = None
        """By pair: the weights of the starts, summed; None while episodes start as usual."""
        self._mean_weight, self._first_action = 0.0, 0.0
        """The action is a share of the way through the legal ones, which may not be known yet."""
        self._needs_a_state = chosen_starts

    def index(self) -> Index:
        return self._runner.index()

    @property
    def random_state(self) -> str:
        return json.dumps(self._rng.bit_generator.state)

    def resume(self, index: Index, random_state: Any) -> None:
        for observation, legal in zip(index.states, index.legal, strict=True):
            self._runner.add(observation, legal)
        self._rng.bit_generator.state = json.loads(random_state)

    def start_from(self, weights: Floats) -> None:
        self._cumulative, self._mean_weight = weights.cumsum().tolist(), float(weights.mean())

    def start_as_usual(self) -> None:
        self._cumulative = None

    def startable(self) -> Flags:
        """Which look-alike `start_at` gives is the user's choice, and need not be a fair one."""
        simulator = self._runner.simulator
        if self._needs_a_state and not self._runner.states:  # Or there is nothing to choose from.
            with exclusive(simulator):
                self._runner.number(simulator.reset(self._rng))
        able = simulator.start_at is not None and simulator.observe is None
        return np.full(len(self._runner.states), able)

    def _starts(self, cumulative: list[float]) -> Iterator[int | None]:
        """Each episode's first state. Pairs that are newer than the weights have the mean one."""
        runner, uniform = self._runner, self._rng.random
        while True:
            while len(cumulative) < runner.pairs:
                cumulative.append(cumulative[-1] + self._mean_weight)
            if uniform() < USUAL_STARTS:
                self._first_action = uniform()
                yield None
            else:
                pair = bisect(cumulative, uniform() * cumulative[-1], hi=len(cumulative) - 1)
                first, last = runner.first_pair[(state := runner.state_of[pair]) : state + 2]
                self._first_action = (pair - first + 0.5) / (last - first)
                yield state

    def play(self, first: int, epsilon: Floats, horizon: int, outcomes: Floats) -> Played:
        runner, known = self._runner, len(self._runner.states)
        self._job = first, self._agent.gamma, epsilon, outcomes
        self._now.episode[0] = self._now.step[0] = 0
        self._connect()
        with exclusive(runner.simulator):
            played = self._play(len(epsilon), horizon)
        if self._agent.behaviour is not None:
            expect_pure(self._agent.behaviour, runner.states[known:], played.episodes)
        return played

    def _play(self, count: int, horizon: int) -> Played:
        now, taken, rewards = self._now, self._runner.taken, self._runner.rewards
        starts = None if self._cumulative is None else self._starts(self._cumulative)
        episodes = self._runner.episodes(self._rng, horizon, starts)
        done = timed_out = spent = 0
        while done < count and spent < _BUDGET:
            del taken[:], rewards[:]
            try:
                ending = next(episodes)
            except _Trapped:  # The generator through which it came is spent.
                self._runner.renew(now.state[0], self._actions)
                return Played(done, timed_out, np.array(taken[len(taken) // 2 :]), trapped=True)
            if ending is None:
                return Played(done, timed_out, np.array(taken[len(taken) // 2 :]))
            now.state[0], now.reward[0] = NO_STATE, rewards[-1]
            if ending is TIME_UP:
                reached = self._runner.reached()
                now.state[0], now.timed_out[0] = NO_STATE if reached is None else reached, True
                timed_out += 1
            if next(self._responses) == _STALLED:
                self._after_stall()
            done, spent = done + 1, spent + len(taken)
        return Played(done, timed_out)

    def _connect(self) -> None:
        """Give the generator the arrays as they now are. It holds no references, so this does."""
        self._learner = self._agent.state
        pairs = 0 if self._agent.every_visit else len(self._learner.q.pairs)
        self._buffer = self._buffer.for_pairs(pairs)
        if self._job is not None:
            arrays: Any = self._learner, self._exchange, self._buffer
            self._responses = _responses(*arrays, self._key, *self._job)  # type: ignore[call-arg]

    def _after_stall(self) -> int:
        """The reward is out of range, or the episode is due a check or has outgrown its buffer."""
        self._runner.check_rewards()
        now = self._now
        if now.step[0] > now.next_check[0]:
            now.next_check[0] *= 2
            if self._is_trapped():
                raise _Trapped
        if now.step[0] > len(self._buffer.taken.pair):
            self._buffer = self._buffer.doubled()
            self._connect()
        return next(self._responses)

    def _is_trapped(self) -> bool:
        runner, now = self._runner, self._now
        if self._job is None or runner.simulator.time_limit or now.state[0] == NO_STATE:
            return False
        late = slice(len(runner.taken) // 2, None)
        pairs, rewards = np.array(runner.taken[late]), np.array(runner.rewards[late])
        epsilon = self._job[2][now.episode[0]]
        return trapped_by_its_steps(self._agent, np.array(runner.state_of), pairs, rewards, epsilon)

    def _meet(self, observation: Hashable, first: int, legal: Actions) -> Iterator[int]:
        self._agent.add_state(len(legal))
        if self._agent.state is not self._learner:
            self._connect()
        return self._actions(len(self._runner.states), observation, legal)

    def _actions(self, state: int, observation: Hashable, legal: Actions) -> Iterator[int]:
        chosen = self._chosen(state)
        if self._agent.behaviour is not None:
            probabilities = soft_probabilities(self._agent.behaviour, observation, legal)
            chosen = self._overruled(chosen, probabilities)
        if self._runner.simulator.start_at is not None:
            chosen = self._after_start(chosen, len(legal))
        return chosen

    def _after_start(self, chosen: Iterator[int], actions: int) -> Iterator[int]:
        """An episode's first action comes with its start."""
        for action in chosen:
            if self._cumulative is not None and not self._runner.rewards:
                action = self._now.last_action[0] = int(self._first_action * actions)
            yield action

    def _chosen(self, state: int) -> Iterator[int]:
        now_state, now_reward, rewards = self._now.state, self._now.reward, self._runner.rewards
        while True:
            now_state[0] = state
            if rewards:
                now_reward[0] = rewards[-1]
            action = next(self._responses)
            yield self._after_stall() if action == _STALLED else action

    def _overruled(self, chosen: Iterator[int], probabilities: list[float]) -> Iterator[int]:
        """The fixed behaviour's actions, of which the learner is told in place of its own."""
        for _, action in zip(
            chosen, drawn(probabilities, iter(self._rng.random, None)), strict=True
        ):
            self._now.last_action[0], self._now.probability[0] = action, probabilities[action]
            yield action
