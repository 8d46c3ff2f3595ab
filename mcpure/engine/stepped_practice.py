"""Playing and learning in turn on a simulator, with the choice and the updates that tables use."""

import json
from bisect import bisect
from collections.abc import Hashable
from types import SimpleNamespace
from typing import Any

import numpy as np

from mcpure.core.environment import TIME_UP, Simulator
from mcpure.core.record import Codes, Floats
from mcpure.engine import stepping
from mcpure.engine.compile import kernel
from mcpure.engine.dice import seed_of
from mcpure.engine.greedy import SPAN_BITS, Mind, choose, improve, new_mind
from mcpure.engine.index import Index
from mcpure.engine.practice import Plan, Stint, not_soft
from mcpure.engine.update import Lesson, Played, update
from mcpure.engine.visits import fill_returns

_choose = choose.py_func  # type: ignore[attr-defined]
_BUDGET = 1 << 14  # Steps between chances to show progress.
_WHOLE_ROWS, _REAL_ROWS = 6, 4


@kernel
def _learn_one(
    states: Any, pairs: Any, moments: Any, seen: Any, codes: Codes, reals: Floats, steps: int,
    gamma: float, step_size: float, first_only: bool, on: bool | None, off: bool | None,
    epsilon: Floats, whole: Floats, number: int, stamp: int,
) -> None:  # fmt: skip
    """Learn from one episode. It comes in few arrays, because each one passed costs time."""
    pair, state, kind, episode, visits, ends = (
        codes[0],
        codes[1],
        codes[2],
        codes[3],
        codes[4],
        codes[5],
    )
    reward, probability, following, behaviour = reals[0], reals[1], reals[2], reals[3]
    ends[0], whole[number] = steps, 0
    fill_returns(kind[:steps], episode, reward, gamma, whole[number:], following)
    lesson = Lesson(pair, state, reward, probability, gamma, step_size, first_only)
    played = Played(
        kind[:steps],
        episode,
        following,
        ends[:1],
        epsilon[number:],
        False,
        stamp,
        visits,
        behaviour,
    )
    update(Mind(states, pairs, moments, seen), lesson, played, on, off)


class _Fields:
    """Records read as kernels read them, but giving plain ints, on which Python is much faster."""

    def __init__(self) -> None:
        self.states: list[SimpleNamespace] = []
        self.pairs: list[SimpleNamespace] = []

    def extend(self, mind: Mind, states: int, pairs: int) -> None:
        first, among, pick = mind.states["first"], mind.states["among"], mind.pairs["pick"]
        for i in range(len(self.states), states):
            self.states.append(SimpleNamespace(first=int(first[i]), among=among[i].data))
        self.pairs += [SimpleNamespace(pick=row.data) for row in pick[len(self.pairs) : pairs]]


def _grown(array: Any, size: int) -> Any:
    if size <= len(array):
        return array
    return np.concatenate([array, np.zeros(max(size, 2 * len(array)) - len(array), array.dtype)])


class SteppedPractice:
    """Learning on a simulator. The mind grows as states turn up."""

    least_patience, max_steps = 10**18, stepping.MAX_STEPS  # No loop can be proved here.

    def __init__(self, simulator: Simulator, plan: Plan, seed: int) -> None:
        self._simulator, self._plan = simulator, plan
        self._rng = np.random.default_rng(seed_of(seed, 0, learning=True))
        self._catalogue = stepping.Catalogue(simulator)
        self._known: dict[Hashable, tuple[int, int, tuple[Hashable, ...], Any]] = {}
        self._stamp = 0
        self._adopt(new_mind(np.zeros(1, np.int64), np.zeros(0), np.zeros(0)))
        self._make_room(256)

    @property
    def states(self) -> int:
        return len(self._known)

    @property
    def mind(self) -> Mind:
        mind, pairs = self._mind, len(self._catalogue.pairs)
        return Mind(
            mind.states[: self.states], mind.pairs[:pairs], mind.moments[:pairs], mind.seen[:pairs]
        )

    @property
    def random_state(self) -> str:
        return json.dumps(self._rng.bit_generator.state)

    def index(self) -> Index:
        return self._catalogue.index()

    def recall(self, index: Index, mind: Mind, random_state: Any) -> None:
        for sight, legal in zip(index.states, index.legal, strict=True):
            self._remember(sight, self._catalogue.add(sight, legal), legal)
        self._adopt(mind)
        self._rng.bit_generator.state = json.loads(random_state)

    def _adopt(self, mind: Mind) -> None:
        self._mind, self._fields = mind, _Fields()
        self._fields.extend(mind, self.states, len(self._catalogue.pairs))

    def _make_room(self, steps: int) -> None:
        self._codes = np.zeros((_WHOLE_ROWS, steps), np.uint32)
        self._codes[2], self._reals = range(steps), np.full((_REAL_ROWS, steps), np.nan)

    def _remember(self, sight: Hashable, first: int, legal: tuple[Hashable, ...]) -> None:
        fixed = None
        if self._plan.behaviour is not None:
            chances = stepping.menu(self._plan.behaviour, sight, legal)
            if 0 in chances:
                raise not_soft(sight, legal[chances.index(0)])
            fixed = chances, stepping.cuts(chances)
        self._known[sight] = self.states, first, legal, fixed

    def _meet(self, sight: Hashable, state: Any) -> None:
        first, legal = self._catalogue.enter(sight, state)
        number, last = self.states, first + len(legal)
        if last > len(self._mind.pairs) or number == len(self._mind.states):
            states, *by_pair = self._mind
            self._mind = Mind(_grown(states, number + 1), *(_grown(a, last) for a in by_pair))
            self._fields = _Fields()
        mind, own = self._mind, self._mind.pairs[first:last]
        mind.states[number], mind.seen[first:last] = (first, (0, len(legal)), 0), -1
        own["value"] = own["score"] = self._plan.initial
        improve(mind.states, mind.pairs, number)
        self._remember(sight, first, legal)
        self._fields.extend(mind, number + 1, last)

    def play(self, first: int, epsilon: Floats, patience: int, whole: Floats) -> Stint:
        """Learn from up to one episode for each ε."""
        known, rng, plan = self._known, self._rng, self._plan
        bits_of, mask = rng.bit_generator.random_raw, (1 << SPAN_BITS) - 1
        learn_one: Any = _learn_one
        rule = plan.gamma, plan.step_size or 0.0, not plan.every_visit, *plan.flags

        def act(sight: Hashable, state: Any) -> Hashable:
            try:
                number, first_pair, legal, fixed = known[sight]
            except (KeyError, TypeError):
                self._meet(sight, state)
                number, first_pair, legal, fixed = known[sight]
            if fixed is None:
                bits = bits_of()
                position = _choose(self._fields, number, bits >> 32 < threshold, bits & mask)
            else:
                position = bisect(fixed[1], rng.random())
                chances.append(fixed[0][position])
            states.append(number)
            pairs.append(first_pair + position)
            return legal[position]  # type: ignore[no-any-return]

        timed_out = spent = 0
        with stepping.TURNS:
            for done, share in enumerate(epsilon.data):
                threshold = share * 2.0**32
                states: list[int] = []
                pairs: list[int] = []
                rewards: list[float] = []
                chances: list[float] = []
                ending = stepping.play_one(self._simulator, act, rng, patience, rewards)
                steps = len(pairs)
                if ending is None:
                    return Stint(done, timed_out, np.array(pairs[steps // 2 :]))
                if steps > self._codes.shape[1]:
                    self._make_room(2 * steps)
                codes, reals = self._codes, self._reals
                codes[0, :steps], codes[1, :steps], reals[0, :steps] = pairs, states, rewards
                if chances:
                    reals[1, :steps] = chances
                learn_one(
                    *self._mind, codes, reals, steps, *rule, epsilon, whole, done, self._stamp
                )
                self._stamp += 1
                timed_out += ending is TIME_UP
                spent += steps
                if spent > _BUDGET:
                    break
        return Stint(done + 1, timed_out)
