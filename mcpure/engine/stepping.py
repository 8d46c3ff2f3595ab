"""Episodes from a simulator, a step at a time, as the same batches that tables give."""

from __future__ import annotations

import threading
from array import array
from bisect import bisect
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import accumulate, chain, islice, repeat
from typing import Any

import numpy as np
from attrs import frozen

from mcpure.core import checks
from mcpure.core.environment import END, TIME_UP, Ending, Simulator, legal_actions
from mcpure.core.policy import AnyPolicy, choices, impure, may_roll_dice
from mcpure.engine.batch import Batch
from mcpure.engine.dice import seed_of
from mcpure.engine.index import Index, Numbering, index_of
from mcpure.engine.sample import ROOM, too_long

MAX_STEPS = 200_000
"""By default, a stepped episode that gets this long is taken never to end."""

BLOCK = 64
"""Episodes that share a generator."""

_STOCK = 128

TURNS = threading.RLock()
"""Held while episodes are in play, because a simulator may have hidden state."""


class Player:
    """Plays a simulator, numbering the states that it shows, with their actions, as they turn up.

    `meet(observation, first pair, legal actions)` is called once for each, and gives the pairs to
    take there, one for each visit. As iterators, those can be drawn with no call into Python.
    """

    def __init__(self, simulator: Simulator, meet: Callable[..., Iterator[int]]) -> None:
        self.simulator, self._meet, self.pairs = simulator, meet, Numbering()
        self._picks: dict[Hashable, Iterator[int]] = {}
        self._actions: list[Hashable] = []
        self.taken, self.rewards = array("I"), array("d")
        """By step: the pair and the reward. Whoever uses them may empty them."""

    def add(self, sight: Hashable, legal: tuple[Hashable, ...]) -> Iterator[int]:
        first = len(self.pairs)
        self._picks[sight] = picks = self._meet(sight, first, legal)
        self.pairs.update(((sight, action), first + i) for i, action in enumerate(legal))
        self._actions += legal
        return picks

    def _enter(self, sight: Hashable, state: Any) -> Iterator[int]:
        try:
            hash(sight)
        except TypeError:
            raise TypeError(
                f"the state {checks.brief(sight)} must be hashable; use tuples, or give observe="
            ) from None
        return self.add(sight, legal_actions(self.simulator.actions, state))

    def index(self) -> Index:
        return index_of(self.pairs, complete=True)

    def check_rewards(self) -> None:
        """Refuse any that is out of range. Doing so step by step would slow a cheap simulator."""
        for j in np.flatnonzero(~(np.abs(self.rewards) <= checks.LARGEST_REWARD))[:1]:
            checks.reward(self.rewards[j], *self.index().pair(self.taken[j]))

    def episodes(self, rng: np.random.Generator, patience: int) -> Iterator[Ending | None]:
        """Play one for each item asked for, which is its ending, or None if it was cut short."""
        simulator, known, actions = self.simulator, self._picks, self._actions
        reset, step, observe = simulator.reset, simulator.step, simulator.observe
        take, earn = self.taken.append, self.rewards.append
        steps = range(simulator.time_limit or patience)
        while True:
            state = reset(rng)
            for _ in steps:
                sight = state if observe is None else observe(state)
                try:
                    picks = known[sight]
                except (KeyError, TypeError):
                    picks = None
                take(pair := next(picks or self._enter(sight, state)))
                outcome = step(state, actions[pair], rng)
                try:
                    reward, after = outcome
                    earn(reward)
                except (TypeError, ValueError, OverflowError):
                    earn(_reward_in(outcome, state, actions[pair]))
                if after is END or after is TIME_UP:
                    yield after
                    break
                state = after
            else:
                yield TIME_UP if simulator.time_limit else None


def _reward_in(outcome: Any, state: Any, action: Hashable) -> float:
    if not isinstance(outcome, tuple | list) or len(outcome) != 2:
        raise TypeError(
            f"the step for action {action!r} in state {checks.brief(state)} gave "
            f"{checks.brief(outcome)}; expected (reward, next state or mc.END)"
        ) from None
    return checks.reward(outcome[0], state, action)


def menu(policy: AnyPolicy, sight: Hashable, legal: tuple[Hashable, ...]) -> list[float]:
    """The policy's probability of each legal action."""
    answer = choices(policy, sight, legal)
    if may_roll_dice(policy) and any(choices(policy, sight, legal) != answer for _ in range(2)):
        raise impure(sight)
    return [answer.get(action, 0.0) for action in legal]


def drawn(first: int, chances: list[float], uniforms: Iterator[float]) -> Iterator[int]:
    """Pairs from `first` on with these `chances`, and never one whose chance is zero."""
    if 1 in chances:
        return repeat(first + chances.index(1))
    last = max(i for i, chance in enumerate(chances) if chance)
    position = partial(bisect, list(accumulate(chances[:last])))
    return map(list(range(first, first + last + 1)).__getitem__, map(position, uniforms))


@frozen(eq=False)
class Stepper:
    """What `Sampler` is to a table."""

    simulator: Simulator
    policy: AnyPolicy
    max_steps: int
    span = 16 * BLOCK

    def nameless(self) -> Stepper:
        return self

    def batches(self, seed: int, start: int, stop: int, together: bool = False) -> Iterator[Batch]:
        """Episodes `start`, which begins a block, to `stop`."""
        while start < stop:
            with TURNS:
                batch = self._batch(seed, start, stop)
            yield batch
            start += len(batch.timed_out)

    def _batch(self, seed: int, start: int, stop: int) -> Batch:
        chances: list[float] = []
        stock: list[float] = []

        def restocked() -> Iterator[list[float]]:
            while True:  # Asking for numbers one by one would take as long as a cheap step.
                stock[:] = rng.random(_STOCK).tolist()
                yield stock

        def meet(sight: Hashable, first: int, legal: tuple[Hashable, ...]) -> Iterator[int]:
            chances.extend(own := menu(self.policy, sight, legal))
            return drawn(first, own, uniforms)

        player, uniforms = Player(self.simulator, meet), chain.from_iterable(restocked())
        taken, ends, endings = player.taken, [0], []
        for first in range(start, stop, BLOCK):
            rng = np.random.default_rng(seed_of(seed, first // BLOCK))
            stock.clear()  # What is left belongs to the last block.
            for ending in islice(player.episodes(rng, self.max_steps), min(BLOCK, stop - first)):
                if ending is None:
                    raise too_long(self.max_steps)
                ends.append(len(taken))
                endings.append(ending is TIME_UP)
            if len(taken) > 4 * ROOM:
                break
        player.check_rewards()
        probability = np.array(chances)[np.asarray(taken)]
        return Batch.of(player.index(), taken, player.rewards, probability, np.diff(ends), endings)
