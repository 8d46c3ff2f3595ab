"""Playing and learning in turn on a simulator, with the choice and the updates that tables use."""

import json
import random
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from mcpure.algorithms.epsilon_greedy import SPAN_BITS, Mind, choose, improve
from mcpure.algorithms.on_policy_control import Lesson, Played, update
from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.environment import TIME_UP, Simulator
from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import bound, kernel
from mcpure.sampling.alias import seed_of
from mcpure.sampling.simulator_runner import MAX_STEPS, Actions, SimulatorRunner, drawn, exclusive
from mcpure.stages.table_interaction import Plan, Stint, not_soft
from mcpure.tabular.index import Index
from mcpure.tabular.policy import action_probabilities, expect_pure
from mcpure.tabular.returns import fill_returns

_choose = choose.py_func  # type: ignore[attr-defined]
_BUDGET = 1 << 14  # Steps between chances to show progress.
_WHOLE_ROWS, _REAL_ROWS = 5, 4

_OWNER = np.dtype([("state", np.uint32), ("chance", np.float64)], align=True)
"""By pair: its state, and a fixed behaviour's probability of it."""


@kernel
def _learn_one(
    mind: Mind, owners: Any, codes: Codes, reals: Floats,
    gamma: float, step_size: float, first_only: bool, on: bool | None, off: bool | None,
    epsilon: Floats, whole: Floats, taken: Any, rewards: Any, number: int, stamp: int,
) -> bool:  # fmt: skip
    """Learn from one episode, if its rewards are in range; say whether they were.

    It comes in few arrays, because each one passed costs time.
    """
    steps = len(taken)
    pair, state, kind, episode, visits = codes[0], codes[1], codes[2], codes[3], codes[4]
    reward, probability, following, behaviour = reals[0], reals[1], reals[2], reals[3]
    for j in range(steps):
        if not abs(rewards[j]) <= LARGEST_REWARD:
            return False
        pair[j], reward[j] = taken[j], rewards[j]
        state[j], probability[j] = owners[taken[j]].state, owners[taken[j]].chance
    ends, whole[number] = kind[steps : steps + 1], 0  # `kind` just counts.
    fill_returns(kind[:steps], episode, reward, gamma, whole[number:], following)
    lesson = Lesson(pair, state, reward, probability, gamma, step_size, first_only)
    played = Played(
        kind[:steps], episode, following, ends, epsilon[number:], False, stamp, visits, behaviour
    )
    update(mind, lesson, played, on, off)
    return True


@kernel
def _welcome(mind: Mind, owners: Any, state: int, first: int, actions: int, value: float) -> None:
    mind.first[state], mind.among[2 * state + 1] = first, actions
    for pair in range(first, first + actions):
        mind.pairs[pair].value = mind.pairs[pair].score = value
        owners[pair].state, owners[pair].chance = state, np.nan
    improve(mind, state)


class SteppedPractice:
    """Learning on a simulator. The mind grows as states turn up."""

    least_patience, max_steps = 10**18, MAX_STEPS  # No loop can be proved here.

    def __init__(self, simulator: Simulator, plan: Plan, seed: int) -> None:
        self._plan = plan
        self._rng = np.random.default_rng(seed_of(seed, 0, learning=True))
        # Python's generator gives single numbers several times faster than NumPy's.
        self._choices = random.Random(self._rng.bytes(32))
        self._random = self._choices.random, self._choices.getrandbits
        self._player = SimulatorRunner(simulator, self._meet)
        self._mind = Mind.blank(0, 0)
        self._owners, self._stamp = np.zeros(0, _OWNER), 0
        self._welcome: Any = None
        self._learn_one: Any = None
        self._epsilon = 0.0
        self._make_room(256)

    @property
    def mind(self) -> Mind:
        return self._mind.cut(len(self._player.states), self._player.pairs)

    @property
    def random_state(self) -> str:
        return json.dumps({**self._rng.bit_generator.state, "choices": self._choices.getstate()[1]})

    def index(self) -> Index:
        return self._player.index()

    def recall(self, index: Index, mind: Mind, random_state: Any) -> None:
        for sight, legal in zip(index.states, index.legal, strict=True):
            self._player.add(sight, legal)
        self._mind.take_over(mind)
        self._rng.bit_generator.state = state = json.loads(random_state)
        if "choices" in state:
            self._choices.setstate((self._choices.VERSION, tuple(state["choices"]), None))

    def _make_room(self, steps: int) -> None:
        self._codes = np.zeros((_WHOLE_ROWS, steps), np.uint32)
        self._codes[2], self._reals = range(steps), np.zeros((_REAL_ROWS, steps))
        self._held = self._mind, self._owners, self._codes, self._reals

    def _grow(self, states: int, pairs: int) -> None:
        before, self._mind = self._mind, Mind.blank(states, pairs)
        self._mind.take_over(before)
        self._owners = np.resize(self._owners, pairs)
        self._make_room(self._codes.shape[1])
        # Memory views give plain ints, on which Python is much faster.
        self._views = Mind._make(array.data for array in self._mind)

    def _meet(self, sight: Hashable, first: int, legal: Actions) -> Iterator[int]:
        number, last = len(self._player.states), first + len(legal)
        if last > len(self._owners) or number == len(self._mind.first):
            self._grow(2 * number + 2, 2 * last)
        initial = float(self._plan.initial)
        arguments = self._mind, self._owners, number, first, len(legal), initial
        self._welcome = self._welcome or bound(_welcome, arguments)
        self._welcome(*arguments)
        if self._plan.behaviour is None:
            return self._chosen(number)
        chances = action_probabilities(self._plan.behaviour, sight, legal)
        if 0 in chances:
            raise not_soft(sight, legal[chances.index(0)])
        self._owners["chance"][first:last] = chances
        return drawn(chances, iter(self._choices.random, None))

    def _chosen(self, state: int) -> Iterator[int]:
        uniform, bits = self._random
        while True:
            yield _choose(self._views, state, uniform() < self._epsilon, bits(SPAN_BITS))

    def play(self, first: int, epsilon: Floats, patience: int, whole: Floats) -> Stint:
        """Learn from up to one episode for each ε."""
        known = len(self._player.states)
        stint = self._play(epsilon, patience, whole)
        if self._plan.behaviour is not None:
            expect_pure(self._plan.behaviour, self._player.states[known:], stint.episodes)
        return stint

    def _play(self, epsilon: Floats, patience: int, whole: Floats) -> Stint:
        plan, taken, rewards = self._plan, self._player.taken, self._player.rewards
        rule = plan.gamma, plan.step_size or 0.0, not plan.every_visit, *plan.flags, epsilon, whole
        episodes = self._player.episodes(self._rng, patience)
        timed_out = spent = 0
        with exclusive(self._player.simulator):
            for done, self._epsilon in enumerate(epsilon.data):
                del taken[:], rewards[:]
                ending, steps = next(episodes), len(taken)
                if ending is None:
                    return Stint(done, timed_out, np.array(taken[steps // 2 :]))
                if steps >= self._codes.shape[1]:
                    self._make_room(2 * steps)
                arguments = self._held + rule + (taken, rewards, done, self._stamp)
                self._learn_one = self._learn_one or bound(_learn_one, arguments)
                if not self._learn_one(*arguments):
                    self._player.check_rewards()
                self._stamp += 1
                timed_out += ending is TIME_UP
                spent += steps
                if spent >= _BUDGET:
                    break
        return Stint(done + 1, timed_out)
