"""Playing a simulator a step at a time, and numbering what it shows."""

import threading
from array import array
from bisect import bisect
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import accumulate, repeat
from typing import Any

import numpy as np

from mcpure.core import checks
from mcpure.core.environment import END, TIME_UP, Ending, Simulator, legal_actions
from mcpure.core.record import Ints
from mcpure.tabular.factoriser import by_appearance
from mcpure.tabular.index import Index, Numbering, group_of, offsets

MAX_STEPS = 200_000
"""By default, a stepped episode that gets this long is taken never to end."""

_TURNS = threading.RLock()

Actions = tuple[Hashable, ...]
Meet = Callable[[Hashable, int, Actions], Iterator[int]]


def exclusive(simulator: Simulator) -> AbstractContextManager[object]:
    """Hold this while episodes are in play, because a simulator may have hidden state."""
    return _TURNS


class SimulatorRunner:
    """Numbers the states that a simulator shows, with all their legal actions, as they turn up.

    `meet(observation, first pair, legal actions)` is called once for each. It gives the positions
    of the actions to take there, one for each visit; an iterator can do so with no Python call.
    """

    def __init__(self, simulator: Simulator, meet: Meet) -> None:
        self.simulator, self._meet = simulator, meet
        self._known: dict[Hashable, tuple[int, Actions, Iterator[int]]] = {}
        self._legal: Actions = ()
        self._actions, self._action_of, self._codes = Numbering(), array("I"), array("I")
        self._first_pair, self._state_of = array("q", [0]), array("I")
        self.states: list[Hashable] = []
        self.taken, self.rewards = array("I"), array("d")
        """By step: the pair and the reward. Whoever uses them empties them."""

    @property
    def pairs(self) -> int:
        return len(self._action_of)

    def add(self, sight: Hashable, legal: Actions) -> tuple[int, Actions, Iterator[int]]:
        first = len(self._action_of)
        self._known[sight] = entry = first, legal, self._meet(sight, first, legal)
        if legal is not self._legal:
            self._legal, self._codes = legal, array("I", [self._actions[each] for each in legal])
        self._action_of += self._codes
        self._first_pair.append(first + len(legal))
        self._state_of.fromlist([len(self.states)] * len(legal))
        self.states.append(sight)
        return entry

    def _enter(self, sight: Hashable, state: Any) -> tuple[int, Actions, Iterator[int]]:
        try:
            hash(sight)
        except TypeError:
            raise TypeError(
                f"the state {checks.brief(sight)} must be hashable; use tuples, or give observe="
            ) from None
        offered = self.simulator.actions(state)  # The very same tuple needs no second check.
        same = self.states and offered is self._legal
        return self.add(sight, self._legal if same else legal_actions(offered, state))

    def index(self) -> Index:
        state_of, action_of = np.array(self._state_of), np.array(self._action_of)
        return Index(self.states, self._actions, state_of, action_of, complete=True)

    def excerpt(self) -> tuple[Index, Ints, Ints]:
        """An index of just the states in `taken`, in order of appearance, whatever came before.

        With it come its pairs' numbers here, and each step's pair in it.
        """
        taken, edges = np.array(self.taken, np.int64), np.frombuffer(self._first_pair, np.int64)
        state, step_state = by_appearance(np.frombuffer(self._state_of, np.uint32)[taken])
        first, own_edges = edges[state], offsets(edges[state + 1] - edges[state])
        state_of, shift = group_of(own_edges).astype(np.uint32), first - own_edges[:-1]
        pair = np.arange(len(state_of)) + shift[state_of]
        action, action_of = by_appearance(np.frombuffer(self._action_of, np.uint32)[pair])
        states, actions = _items(self.states, state), _items(list(self._actions), action)
        return Index(states, actions, state_of, action_of, True), pair, taken - shift[step_state]

    def check_rewards(self) -> None:
        """Refuse any that is out of range. Doing so step by step would slow a cheap simulator."""
        for j in np.flatnonzero(~(np.abs(self.rewards) <= checks.LARGEST_REWARD))[:1]:
            checks.reward(self.rewards[j], *self.index().pair(self.taken[j]))

    def episodes(self, rng: np.random.Generator, patience: int) -> Iterator[Ending | None]:
        """Play one for each item asked for, which is its ending, or None if it was cut short."""
        simulator, known = self.simulator, self._known.get
        reset, step, observe = simulator.reset, simulator.step, simulator.observe
        take, earn = self.taken.append, self.rewards.append
        steps = range(simulator.time_limit or patience)
        while True:
            state = reset(rng)
            for _ in steps:
                sight = state if observe is None else observe(state)
                try:
                    entry = known(sight)
                except TypeError:
                    entry = None
                first, legal, positions = entry or self._enter(sight, state)
                position = next(positions)
                take(first + position)
                outcome = step(state, legal[position], rng)
                try:
                    reward, after = outcome
                    earn(reward)
                except (TypeError, ValueError, OverflowError):
                    earn(_reward_in(outcome, state, legal[position]))
                if after is END or after is TIME_UP:
                    yield after
                    break
                state = after
            else:
                yield TIME_UP if simulator.time_limit else None


def _items(items: Sequence[Hashable], numbers: Ints) -> Iterator[Hashable]:
    return map(items.__getitem__, numbers.tolist())


def _reward_in(outcome: Any, state: Any, action: Hashable) -> float:
    if not isinstance(outcome, tuple | list) or len(outcome) != 2:
        raise TypeError(
            f"the step for action {action!r} in state {checks.brief(state)} gave "
            f"{checks.brief(outcome)}; expected (reward, next state or mc.END)"
        ) from None
    return checks.reward(outcome[0], state, action)


def drawn(chances: Sequence[float], uniforms: Iterator[float]) -> Iterator[int]:
    """Positions with these `chances`, and never one whose chance is zero."""
    if 1 in chances:
        return repeat(chances.index(1))
    last = max(i for i, chance in enumerate(chances) if chance)
    return map(partial(bisect, list(accumulate(chances[:last]))), uniforms)
