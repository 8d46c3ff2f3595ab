"""Playing and learning in turn on a simulator, with the choice and the updates that tables use."""

import json
from bisect import bisect
from collections.abc import Hashable
from types import SimpleNamespace
from typing import Any

import numpy as np

from mcpure.core.environment import TIME_UP, Simulator
from mcpure.core.record import Floats
from mcpure.engine import stepping
from mcpure.engine.greedy import SPAN_BITS, Mind, choose, new_mind
from mcpure.engine.index import Index
from mcpure.engine.practice import OUTLAST, Plan, Stint, not_soft
from mcpure.engine.update import Lesson, Notes, update_off_policy, update_on_policy

_choose = choose.py_func  # type: ignore[attr-defined]
_BUDGET = 1 << 14  # Steps between chances to show progress.


def _grown(array: Any, size: int) -> Any:
    if size <= len(array):
        return array
    return np.concatenate([array, np.zeros(max(size, 2 * len(array)) - len(array), array.dtype)])


class SteppedPractice:
    """Learning on a simulator. The mind grows as states turn up."""

    least_patience, max_steps = 10_000, stepping.MAX_STEPS

    def __init__(self, simulator: Simulator, plan: Plan, seed: int) -> None:
        self._simulator, self._plan = simulator, plan
        self._rng = stepping.generator(seed, 0)
        self._catalogue = stepping.Catalogue(simulator)
        self._known: dict[Hashable, tuple[int, int, tuple[Hashable, ...], Any]] = {}
        self._stamp = 0
        self._adopt(new_mind([0], np.zeros(0), np.zeros(0)))
        self._make_room(256)

    @property
    def states(self) -> int:
        return len(self._known)

    @property
    def mind(self) -> Mind:
        first, ties, *by_pair = self._mind
        pairs = len(self._catalogue.pairs)
        return Mind(first[: self.states + 1], ties[: self.states], *(a[:pairs] for a in by_pair))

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
        self._mind = mind
        # Indexing a memoryview gives plain ints, on which Python is several times faster.
        self._view = SimpleNamespace(
            first=mind.first.data, ties=mind.ties.data, best=mind.best.data
        )

    def _make_room(self, steps: int) -> None:
        plan = self._plan
        self._kind, self._episode = np.arange(steps, dtype=np.uint32), np.zeros(steps, np.uint32)
        self._notes = Notes(np.empty(steps), np.empty(steps), np.empty(steps, np.uint32))
        self._lesson = Lesson(
            np.empty(steps, np.uint32), np.empty(steps, np.uint32), np.empty(steps),
            np.full(steps, np.nan), plan.gamma, plan.step_size or 0.0, not plan.every_visit,
        )  # fmt: skip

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
        self._remember(sight, first, legal)
        edges, ties, *by_pair = self._mind
        mind = Mind(
            _grown(edges, number + 2), _grown(ties, number + 1), *(_grown(a, last) for a in by_pair)
        )
        mind.first[number + 1], mind.ties[number] = last, len(legal)
        mind.best[first:last], mind.seen[first:last] = range(len(legal)), -1
        mind.value[first:last] = mind.score[first:last] = self._plan.initial
        self._adopt(mind)

    def play(self, first: int, epsilon: Floats, patience: int, whole: Floats) -> Stint:
        """Learn from up to one episode for each ε."""
        known, rng, ends = self._known, self._rng, np.zeros(1, np.uint32)
        bits_of, mask = rng.bit_generator.random_raw, (1 << SPAN_BITS) - 1
        update = update_off_policy if self._plan.off_policy else update_on_policy

        def act(sight: Hashable, state: Any) -> Hashable:
            try:
                number, first_pair, legal, fixed = known[sight]
            except (KeyError, TypeError):
                self._meet(sight, state)
                number, first_pair, legal, fixed = known[sight]
            if fixed is None:
                bits = bits_of()
                position = _choose(self._view, number, bits >> 32 < threshold, bits & mask)
            else:
                position = bisect(fixed[1], rng.random())
                chances.append(fixed[0][position])
            states.append(number)
            pairs.append(first_pair + position)
            return legal[position]  # type: ignore[no-any-return]

        timed_out = longest = spent = 0
        with stepping.TURNS:
            for done, share in enumerate(epsilon.data):
                threshold = share * 2.0**32
                states: list[int] = []
                pairs: list[int] = []
                rewards: list[float] = []
                chances: list[float] = []
                ending = stepping.play_one(self._simulator, act, rng, patience, rewards)
                steps = ends[0] = len(pairs)
                if ending is None:
                    return Stint(done, timed_out, longest, np.array(pairs[steps // 2 :]))
                if steps > len(self._kind):
                    self._make_room(2 * steps)
                lesson = self._lesson
                lesson.pair[:steps], lesson.state[:steps] = pairs, states
                lesson.reward[:steps] = rewards
                if chances:
                    lesson.probability[:steps] = chances
                update(
                    self._mind, lesson, self._kind[:steps], self._episode, ends, self._stamp,
                    epsilon[done:], self._notes, whole[done:],
                )  # fmt: skip
                self._stamp += 1
                timed_out += ending is TIME_UP
                longest, spent = max(longest, steps), spent + steps
                if spent > _BUDGET or steps * OUTLAST > patience:
                    break
        return Stint(done + 1, timed_out, longest, None)
