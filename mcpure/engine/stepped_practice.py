"""Playing and learning in turn on a simulator, with the choice and the updates that tables use."""

import json
import random
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from attrs import define

from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.environment import TIME_UP, Simulator
from mcpure.core.record import Codes, Floats
from mcpure.engine import stepping
from mcpure.engine.compile import bound, kernel
from mcpure.engine.dice import seed_of
from mcpure.engine.greedy import SPAN_BITS, Mind, choose, improve, new_mind
from mcpure.engine.index import Index
from mcpure.engine.practice import Plan, Stint, not_soft
from mcpure.engine.update import Lesson, Played, update
from mcpure.engine.visits import fill_returns

_choose = choose.py_func  # type: ignore[attr-defined]
_BUDGET = 1 << 14  # Steps between chances to show progress.
_WHOLE_ROWS, _REAL_ROWS = 5, 4

_OWNER = np.dtype([("state", np.uint32), ("chance", np.float64)], align=True)
"""By pair: its state, and a fixed behaviour's probability of it."""


@kernel
def _learn_one(
    states: Any, pairs: Any, moments: Any, seen: Any, owners: Any, codes: Codes, reals: Floats,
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
    update(Mind(states, pairs, moments, seen), lesson, played, on, off)
    return True


@define
class _State:
    first: int
    among: memoryview


@define
class _Pair:
    pick: memoryview


class _Fields:
    """Records read as kernels read them, but giving plain ints, on which Python is much faster."""

    def __init__(self) -> None:
        self.states: list[_State] = []
        self.pairs: list[_Pair] = []

    def clear(self) -> None:
        del self.states[:], self.pairs[:]

    def extend(self, mind: Mind, states: int, pairs: int) -> None:
        first, among, pick = mind.states["first"], mind.states["among"], mind.pairs["pick"]
        for i in range(len(self.states), states):
            self.states.append(_State(int(first[i]), among[i].data))
        self.pairs += [_Pair(row.data) for row in pick[len(self.pairs) : pairs]]


def _grown(array: Any, size: int) -> Any:
    if size <= len(array):
        return array
    return np.concatenate([array, np.zeros(max(size, 2 * len(array)) - len(array), array.dtype)])


class SteppedPractice:
    """Learning on a simulator. The mind grows as states turn up."""

    least_patience, max_steps = 10**18, stepping.MAX_STEPS  # No loop can be proved here.

    def __init__(self, simulator: Simulator, plan: Plan, seed: int) -> None:
        self._plan = plan
        self._rng = np.random.default_rng(seed_of(seed, 0, learning=True))
        # Python's generator gives single numbers several times faster than NumPy's.
        self._choices = random.Random(self._rng.bytes(32))
        self._player = stepping.Player(simulator, self._meet)
        self._mind = new_mind(np.zeros(1, np.int64), np.zeros(0), np.zeros(0))
        self._owners, self._fields = np.zeros(0, _OWNER), _Fields()
        self._states = self._stamp = 0
        self._epsilon = 0.0
        self._make_room(256)

    @property
    def mind(self) -> Mind:
        mind, pairs = self._mind, len(self._player.pairs)
        return Mind(
            mind.states[: self._states], mind.pairs[:pairs], mind.moments[:pairs], mind.seen[:pairs]
        )

    @property
    def random_state(self) -> str:
        return json.dumps({**self._rng.bit_generator.state, "choices": self._choices.getstate()[1]})

    def index(self) -> Index:
        return self._player.index()

    def recall(self, index: Index, mind: Mind, random_state: Any) -> None:
        for sight, legal in zip(index.states, index.legal, strict=True):
            self._player.add(sight, legal)
        for own, stored in zip(self.mind, mind, strict=True):
            own[:] = stored
        self._rng.bit_generator.state = state = json.loads(random_state)
        if "choices" in state:
            self._choices.setstate((self._choices.VERSION, tuple(state["choices"]), None))

    def _make_room(self, steps: int) -> None:
        self._codes = np.zeros((_WHOLE_ROWS, steps), np.uint32)
        self._codes[2], self._reals = range(steps), np.zeros((_REAL_ROWS, steps))
        self._held = *self._mind, self._owners, self._codes, self._reals

    def _meet(self, sight: Hashable, first: int, legal: tuple[Hashable, ...]) -> Iterator[int]:
        number, last = self._states, first + len(legal)
        if last > len(self._mind.pairs) or number == len(self._mind.states):
            states, *by_pair = self._mind
            self._mind = Mind(_grown(states, number + 1), *(_grown(a, last) for a in by_pair))
            self._owners = _grown(self._owners, last)
            self._fields.clear()
            self._make_room(self._codes.shape[1])
        mind, own = self._mind, self._mind.pairs[first:last]
        mind.states[number], mind.seen[first:last] = (first, (0, len(legal)), 0), -1
        own["value"] = own["score"] = self._plan.initial
        improve(mind.states, mind.pairs, number)
        self._owners[first:last], self._states = (number, np.nan), number + 1
        self._fields.extend(mind, number + 1, last)
        if self._plan.behaviour is None:
            return self._chosen(number, first)
        chances = stepping.menu(self._plan.behaviour, sight, legal)
        if 0 in chances:
            raise not_soft(sight, legal[chances.index(0)])
        self._owners["chance"][first:last] = chances
        return stepping.drawn(first, chances, iter(self._choices.random, None))

    def _chosen(self, state: int, first: int) -> Iterator[int]:
        fields, uniform, bits = self._fields, self._choices.random, self._choices.getrandbits
        while True:
            yield first + _choose(fields, state, uniform() < self._epsilon, bits(SPAN_BITS))

    def play(self, first: int, epsilon: Floats, patience: int, whole: Floats) -> Stint:
        """Learn from up to one episode for each ε."""
        plan, taken, rewards = self._plan, self._player.taken, self._player.rewards
        rule = plan.gamma, plan.step_size or 0.0, not plan.every_visit, *plan.flags, epsilon, whole
        episodes = self._player.episodes(self._rng, patience)
        learn_one: Any = None
        timed_out = spent = 0
        with stepping.TURNS:
            for done, self._epsilon in enumerate(epsilon.data):
                del taken[:], rewards[:]
                ending, steps = next(episodes), len(taken)
                if ending is None:
                    return Stint(done, timed_out, np.array(taken[steps // 2 :]))
                if steps >= self._codes.shape[1]:
                    self._make_room(2 * steps)
                arguments = self._held + rule + (taken, rewards, done, self._stamp)
                learn_one = learn_one or bound(_learn_one, arguments)
                if not learn_one(*arguments):
                    self._player.check_rewards()
                self._stamp += 1
                timed_out += ending is TIME_UP
                spent += steps
                if spent >= _BUDGET:
                    break
        return Stint(done + 1, timed_out)
