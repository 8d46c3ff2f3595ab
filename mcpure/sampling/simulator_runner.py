"""Playing a simulator a step at a time, and numbering what it shows."""

from array import array
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

import numpy as np

from mcpure.core import checks
from mcpure.core.checks import brief
from mcpure.core.environment import (
    END,
    TIME_UP,
    Always,
    Ending,
    EndlessEpisodeError,
    Simulator,
    legal_actions,
    started_at,
)
from mcpure.provenance.fingerprint import spelled
from mcpure.sampling.growing_index import Actions, GrowingIndex, expect_same_actions
from mcpure.tabular.index import Index

MAX_STEPS = 200_000
"""By default, a stepped episode that gets this long is taken never to end."""

PAIRS_PER_STEP = 10
"""So is one that meets this many times as many new pairs, which would fill the memory first."""

Meet = Callable[[Hashable, int, Actions], Iterator[int]]
_Entry = tuple[int, Actions, Iterator[int]]


class SimulatorRunner(GrowingIndex):
    """Numbers the states that a simulator shows, with all their legal actions, as they turn up.

    `meet(observation, first pair, legal actions)` is called once for each. It gives the positions
    of the actions to take there, one for each visit; an iterator can do so with no Python call.
    """

    def __init__(self, simulator: Simulator, meet: Meet) -> None:
        super().__init__()
        self.simulator, self._meet = simulator, meet
        self._known: dict[Hashable, _Entry] = {}
        self._checked: tuple[object, Actions] = None, ()
        self._newest: tuple[Hashable, int] = None, hash(None)
        self._looks_left = 1000
        self._stopped_at: Any = END
        self.taken, self.rewards = array("I"), array("d")
        """By step: the pair and the reward. Whoever uses them empties them."""

    def add(self, observation: Hashable, legal: Actions) -> _Entry:
        first = len(self.state_of)
        self._known[observation] = entry = first, legal, self._meet(observation, first, legal)
        self.append(observation, legal)
        return entry

    def renew(self, state: int, positions: Callable[..., Iterator[int]]) -> None:
        """From now on, choose in this state by `positions(state, observation, legal)`."""
        first, legal, _ = self._known[observation := self.states[state]]
        self._known[observation] = first, legal, positions(state, observation, legal)

    def _enter(self, observation: Hashable, state: Any) -> _Entry:
        if type(observation) is not int:
            self.expect_unchanged()
            self._newest = observation, _hash(observation)
        offered = self.simulator.actions(state)
        if offered is not self._checked[0] or type(offered) is not tuple:
            legal = legal_actions(offered, state)
            listed = isinstance(self.simulator.actions, Always)
            if self.simulator.observe is not None and not listed:
                legal = _in_one_order(legal)  # Which look-alike is met first must not matter.
            self._checked = offered, legal
        return self.add(observation, self._checked[1])

    def expect_unchanged(self) -> None:
        """A state that is changed in place looks new, so the last new one is the one to watch."""
        if hash(self._newest[0]) != self._newest[1]:
            raise _changed_in_place(self._newest[0])

    def _watched_step(self, state: Any, action: Hashable, rng: np.random.Generator) -> Any:
        """An object that is hashed by its address never looks new, so look inside for a while."""
        if not self._looks_left:
            return self.simulator.step(state, action, rng)
        self._looks_left -= 1
        before, outcome = _inside(state), self.simulator.step(state, action, rng)
        stayed = isinstance(outcome, tuple) and outcome[-1] is state
        if stayed and _inside(state) != before:
            raise _changed_in_place(state)
        return outcome

    def reached(self) -> int | None:
        """The number of the state in which `time_limit` has just ended an episode.

        None if the step itself gave `TIME_UP`, and so no state. Ask before the next episode.
        """
        state, self._stopped_at = self._stopped_at, END
        return None if state is END else self.number(state)

    def number(self, state: Any) -> int:
        """That of the observation of `state`, which is added if it is new."""
        observe = self.simulator.observe
        observation = state if observe is None else observe(state)
        entry = self._known.get(observation) if isinstance(observation, Hashable) else None
        return self.state_of[(entry or self._enter(observation, state))[0]]

    def index(self) -> Index:
        self.expect_unchanged()
        return super().index()

    def check_rewards(self) -> None:
        """Refuse any that is out of range. Doing so step by step would slow a cheap simulator."""
        if len(bad := np.flatnonzero(~(np.abs(self.rewards) <= checks.LARGEST_REWARD))):
            checks.reward(self.rewards[bad[0]], *self.index().pair(self.taken[bad[0]]))

    def episodes(
        self, rng: np.random.Generator, max_steps: int, starts: Iterator[int | None] | None = None
    ) -> Iterator[Ending | None]:
        """Play one for each item asked for, which is its ending, or None if it was cut short.

        `starts` gives each episode the number of its first state, or None for the usual start.
        """
        simulator, known = self.simulator, self._known.get
        step, observe, time_limit = simulator.step, simulator.observe, simulator.time_limit
        reset = simulator.reset if starts is None else partial(self._start, starts)
        actions = None if isinstance(simulator.actions, Always) else simulator.actions
        take, earn = self.taken.append, self.rewards.append
        steps = range(time_limit or max_steps)
        most_pairs = PAIRS_PER_STEP * max(max_steps, MAX_STEPS)
        while True:
            state, new_pairs = reset(rng), 0
            for _ in steps:
                observation = state if observe is None else observe(state)
                try:
                    entry = known(observation)
                except TypeError:
                    entry = None
                if entry is None:
                    entry = self._enter(observation, state)
                    if (new_pairs := new_pairs + len(entry[1])) > most_pairs and not time_limit:
                        raise too_wide(most_pairs)
                    if observation is state and type(state).__hash__ is object.__hash__:
                        step = self._watched_step
                elif actions is not None and (offered := tuple(actions(state))) != entry[1]:
                    expect_same_actions(observation, entry[1], offered)
                first, legal, positions = entry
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
                self._stopped_at = state
                yield TIME_UP if time_limit else None
                self._stopped_at = END

    def _start(self, starts: Iterator[int | None], rng: np.random.Generator) -> Any:
        if (number := next(starts)) is None:
            return self.simulator.reset(rng)
        return started_at(self.simulator, self.states[number], rng)


def _hash(observation: Any) -> int:
    try:
        return hash(observation)
    except TypeError:
        raise TypeError(
            f"the state {brief(observation)} must be hashable; use tuples, or give observe="
        ) from None


def _inside(state: object) -> str:
    return "" if isinstance(state, type) else spelled(object.__getstate__(state))


def _changed_in_place(state: object) -> ValueError:
    return ValueError(
        f"the state {brief(state)} was changed in place, so it cannot be told from the one before. "
        "Return a new state from step, or give observe= a function that makes a tuple of it"
    )


def _in_one_order(legal: Actions) -> Actions:
    return tuple(sorted(legal, key=lambda a: ("", a) if type(a) is int else (spelled(a), 0)))


def too_wide(pairs: int) -> EndlessEpisodeError:
    return EndlessEpisodeError(
        f"an episode had not ended after meeting {pairs:,} new pairs of state and action. Give the "
        "simulator a time limit, or pipe it through mc.discounted(gamma); if episodes really are "
        "so long, raise max_steps="
    )


def _reward_in(outcome: Any, state: Any, action: Hashable) -> float:
    if not isinstance(outcome, tuple | list) or len(outcome) != 2:
        raise TypeError(
            f"the step for action {action!r} in state {brief(state)} gave "
            f"{brief(outcome)}; expected (reward, next state or mc.END)"
        ) from None
    return checks.reward(outcome[0], state, action)
