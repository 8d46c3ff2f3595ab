"""Episodes from a simulator, a step at a time, as the same batches that tables give."""

from __future__ import annotations

import threading
from bisect import bisect
from collections.abc import Callable, Hashable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np
from attrs import frozen

from mcpure.core import checks
from mcpure.core.environment import END, TIME_UP, Simulator, legal_actions
from mcpure.core.policy import AnyPolicy, choices, impure, may_roll_dice
from mcpure.engine.batch import Batch
from mcpure.engine.dice import seed_of
from mcpure.engine.index import Index, Numbering, index_of
from mcpure.engine.sample import ROOM, too_long

MAX_STEPS = 200_000
"""By default, a stepped episode that gets this long is taken never to end."""

BLOCK = 64
"""Episodes that share a generator."""

TURNS = threading.RLock()
"""Held while episodes are in play, because a simulator may have hidden state."""


def play_one(
    simulator: Simulator,
    act: Callable[[Any, Any], Any],
    rng: np.random.Generator,
    patience: int,
    rewards: list[float],
) -> Any:
    """Play by `act(observation, state)`, adding to `rewards`. Gives END, TIME_UP or None if cut."""
    step, observe, largest = simulator.step, simulator.observe, checks.LARGEST_REWARD
    state = simulator.reset(rng)
    for _ in range(simulator.time_limit or patience):
        action = act(state if observe is None else observe(state), state)
        outcome = step(state, action, rng)
        try:
            reward, after = outcome
        except (TypeError, ValueError):
            raise TypeError(
                f"the step for action {action!r} in state {checks.brief(state)} gave "
                f"{checks.brief(outcome)}; expected (reward, next state or mc.END)"
            ) from None
        if type(reward) not in (float, int) or not -largest <= reward <= largest:
            reward = checks.reward(reward, state, action)
        rewards.append(reward)
        if after is END or after is TIME_UP:
            return after
        state = after
    return TIME_UP if simulator.time_limit else None


class Catalogue:
    """Numbers the states that a simulator shows, with all their legal actions, as they turn up."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self.pairs = simulator, Numbering()

    def enter(self, sight: Hashable, state: Any) -> tuple[int, tuple[Hashable, ...]]:
        """A new observation's first pair, and its actions."""
        try:
            hash(sight)
        except TypeError:
            raise TypeError(
                f"the state {checks.brief(sight)} must be hashable; use tuples, or give observe="
            ) from None
        legal = legal_actions(self.simulator.actions, state)
        return self.add(sight, legal), legal

    def add(self, sight: Hashable, legal: tuple[Hashable, ...]) -> int:
        first = len(self.pairs)
        self.pairs.update(((sight, action), first + i) for i, action in enumerate(legal))
        return first

    def index(self) -> Index:
        return index_of(self.pairs, complete=True)


def menu(policy: AnyPolicy, sight: Hashable, legal: tuple[Hashable, ...]) -> list[float]:
    """The policy's probability of each legal action."""
    answer = choices(policy, sight, legal)
    if may_roll_dice(policy) and any(choices(policy, sight, legal) != answer for _ in range(2)):
        raise impure(sight)
    return [answer.get(action, 0.0) for action in legal]


def cuts(chances: list[float]) -> list[float]:
    """`bisect(cuts, u)` draws from `chances`, and never one that is zero."""
    last = max(i for i, chance in enumerate(chances) if chance)
    return list(accumulate(chances[:last]))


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
        catalogue = Catalogue(self.simulator)
        known: dict[Hashable, tuple[int, tuple[Hashable, ...], list[float], int | None]] = {}
        chances: list[float] = []
        pairs: list[int] = []
        rewards: list[float] = []
        ends, timed_out = [0], []

        def act(sight: Hashable, state: Any) -> Hashable:
            try:
                first, legal, edges, position = known[sight]
            except (KeyError, TypeError):
                first, legal = catalogue.enter(sight, state)
                chances.extend(own := menu(self.policy, sight, legal))
                edges, position = cuts(own), own.index(1) if 1 in own else None
                known[sight] = first, legal, edges, position
            if position is None:
                position = bisect(edges, uniform())
            pairs.append(first + position)
            return legal[position]

        for number in range(start, stop):
            if number % BLOCK == 0:
                if len(pairs) > 4 * ROOM:
                    break
                rng = np.random.default_rng(seed_of(seed, number // BLOCK))
                uniform = rng.random
            ending = play_one(self.simulator, act, rng, self.max_steps, rewards)
            if ending is None:
                raise too_long(self.max_steps)
            ends.append(len(pairs))
            timed_out.append(ending is TIME_UP)
        taken = np.array(pairs, np.uint32)
        probability = np.array(chances)[taken]
        return Batch.of(catalogue.index(), taken, rewards, probability, np.diff(ends), timed_out)
