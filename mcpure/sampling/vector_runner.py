"""Stepping all the copies of a vector environment, and numbering what they show."""

from array import array
from collections.abc import Callable, Hashable
from itertools import compress
from typing import Any

import numpy as np

from mcpure.core import checks
from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.environment import legal_actions
from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.core.vector_simulator import Observations, VectorSimulator, VectorStep
from mcpure.jit.compiling import kernel
from mcpure.sampling.growing_index import Actions, GrowingIndex, expect_same_actions
from mcpure.sampling.simulator_runner import MAX_STEPS, too_wide

STEP = np.dtype([("pair", np.int64), ("reward", np.float64)])
IDLE = -1

_ODD = np.uint64(0x9E3779B97F4A7C15)
_MOST_NEW_PAIRS = 5_000_000


def default_max_steps(copies: int) -> int:
    """Every copy holds its episode's steps, so with many copies an endless one costs more."""
    return min(max((1 << 24) // copies, 1000), MAX_STEPS)


@kernel
def _number_rows(
    rows: Ints, skipped: Flags, slots: Codes, known: Ints, count: int, numbers: Ints, new: Ints
) -> int:
    """Open addressing; a slot holds a number plus 1. Notes the rows not yet `known` in `new`."""
    last, found = np.uint64(len(slots) - 1), 0
    for row in range(len(rows)):
        if skipped[row]:
            numbers[row] = IDLE
            continue
        code = np.uint64(0)
        for j in range(rows.shape[1]):
            code = (code + np.uint64(rows[row, j]) + (code >> np.uint64(32))) * _ODD
        slot = (code >> np.uint64(32)) & last
        while slots[slot]:
            differences = 0
            for j in range(rows.shape[1]):
                differences |= known[slots[slot] - 1, j] ^ rows[row, j]
            if not differences:
                break
            slot = (slot + np.uint64(1)) & last
        if not slots[slot]:
            for j in range(rows.shape[1]):
                known[count + found, j] = rows[row, j]
            new[found] = row
            found += 1
            slots[slot] = count + found
        numbers[row] = slots[slot] - 1
    return found


class _RowNumbers:
    """Gives rows of whole numbers the numbers 0, 1, 2 and so on, in order of first appearance."""

    def __init__(self) -> None:
        self._slots, self._known, self._count = np.zeros(0, np.uint32), np.zeros((0, 0), int), 0

    def __call__(self, rows: Ints, skipped: Flags) -> tuple[Ints, Ints]:
        """Each row's number, and the rows at which new numbers were given out."""
        if self._count and rows.shape[1] != self._known.shape[1]:
            raise ValueError("observe= must give as many numbers for each copy at every step")
        if (needed := self._count + len(rows)) > len(self._known):
            known, size = self._known[: self._count], 2 << needed.bit_length()
            self._slots, self._count = np.zeros(2 * size, np.uint32), 0
            self._known = np.empty((size, rows.shape[1]), np.int64)
            self(known, np.zeros(len(known), bool))
        numbers, new = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
        found = _number_rows(rows, skipped, self._slots, self._known, self._count, numbers, new)
        self._count += found
        return numbers, new[:found]


@kernel
def _draw(state: Ints, first_pair: Ints, probability: Floats, uniform: Floats, out: Ints) -> None:
    """A pair for each copy, and never one whose probability is zero."""
    for copy in range(len(state)):
        chosen, left = 0, uniform[copy]
        if state[copy] != IDLE:
            for pair in range(first_pair[state[copy]], first_pair[state[copy] + 1]):
                chosen = pair if (left >= 0) & (probability[pair] > 0) else chosen
                left -= probability[pair]
        out[copy] = chosen


@kernel
def _record(
    state: Ints, pair: Ints, rewards: Floats, over: Flags, steps: Any, length: Ints
) -> tuple[int, int]:
    """Add a step to each episode. Gives the longest's length, and a copy with a bad reward."""
    longest, bad = 0, -1
    for copy in range(len(state)):
        if state[copy] == IDLE:
            over[copy] = False
            continue
        step = steps[copy, length[copy]]
        step.pair, step.reward = pair[copy], rewards[copy]
        length[copy] += 1
        longest = max(longest, length[copy])
        if not abs(rewards[copy]) <= LARGEST_REWARD:
            bad = copy
    return longest, bad


class VectorRunner(GrowingIndex):
    """An episode in each copy. `meet(observation, legal actions)` is called once for each state."""

    def __init__(self, simulator: VectorSimulator, meet: Callable[[Hashable, Actions], None]):
        super().__init__()
        self.simulator, self._meet, self._rows = simulator, meet, _RowNumbers()
        self._numbers: dict[Hashable, int] = {}
        self._state_of_row, self._position_of, self._masks = array("q"), array("q"), bytearray()
        self._none = np.zeros(simulator.copies, bool)
        self.state = np.full(simulator.copies, IDLE)
        """By copy: the state in which it is to act, or `IDLE` if its action will be ignored."""
        self.steps, self.length = np.empty((simulator.copies, 61), STEP), np.zeros_like(self.state)
        """By copy: its episode so far, which stays until the step after its end."""
        self.ended, self.longest, self._pairs_at_last_end = self.state[:0], 0, 0
        """The copies whose episodes the last step ended."""

    def add(self, observation: Hashable, legal: Actions) -> int:
        """Number a state, which may be known from an earlier run."""
        actions = self.simulator.actions
        self._meet(observation, legal)
        allowed = set(legal)
        mask = [action in allowed for action in actions]
        self._position_of.extend(compress(range(len(actions)), mask))
        self._masks.extend(mask)
        self._numbers[observation] = number = len(self.states)
        self.append(observation, legal)
        return number

    def reset(self, seed: int) -> None:
        self.state = self._states_of(self.simulator.reset(seed), self._none)
        self.length[:], self.ended, self.longest = 0, self.ended[:0], 0
        self._pairs_at_last_end = self.pairs

    def draw(self, probabilities: "array[float]", rng: np.random.Generator) -> Ints:
        """A pair for each copy, by each pair's probability in its state."""
        first_pair, pair = np.frombuffer(self.first_pair, np.int64), np.empty_like(self.state)
        _draw(self.state, first_pair, np.frombuffer(probabilities), rng.random(len(pair)), pair)
        return pair

    def step(self, pair: Ints) -> VectorStep:
        """Take these pairs' actions; any pair will do for a copy that idles."""
        outcome = self.simulator.step(np.frombuffer(self._position_of, np.int64).take(pair))
        if not outcome.rewards.shape == outcome.terminated.shape == self.state.shape:
            raise TypeError(f"{self.simulator} must give one reward and one flag for each copy")
        if self.longest == self.steps.shape[1]:
            # An odd width, so that the copies' steps do not compete for the same cache lines.
            before, self.steps = self.steps, np.empty((len(pair), 2 * self.longest + 1), STEP)
            self.steps[:, : self.longest] = before
        self.length[self.ended], over = 0, outcome.terminated | outcome.truncated
        self.longest, bad = _record(
            self.state, pair, outcome.rewards, over, self.steps, self.length
        )
        if bad >= 0:
            checks.reward(float(outcome.rewards[bad]), *self.index().pair(pair[bad]))
        (self.ended,) = over.nonzero()
        if len(self.ended):
            self._pairs_at_last_end = self.pairs
        elif self.pairs - self._pairs_at_last_end > _MOST_NEW_PAIRS:
            raise too_wide(_MOST_NEW_PAIRS)
        idle = over if self.simulator.idles else self._none
        self.state = self._states_of(outcome.observations, idle)
        return outcome

    def reached(self, outcome: VectorStep) -> Ints:
        """By copy: the state in which the last step's time-out left it, or else −1."""
        timed_out = self._none.copy()
        timed_out[self.ended] = (outcome.truncated & ~outcome.terminated)[self.ended]
        if not timed_out.any():
            return np.full(len(timed_out), -1)
        return self._states_of(outcome.final(), ~timed_out)

    def _states_of(self, seen: Observations, skipped: Flags) -> Ints:
        rows, new = self._rows(seen.keys, skipped)
        for copy in new.tolist():
            number = self._numbers.get(observation := seen.label(copy))
            if number is None:
                number = self.add(observation, self._legal_in(seen, copy))
            self._state_of_row.append(number)
        states = np.frombuffer(self._state_of_row, np.int64).take(rows)
        states[skipped] = IDLE
        if seen.masks is not None:
            known = np.frombuffer(self._masks, bool).reshape(len(self.states), -1)[states]
            for copy in np.flatnonzero((known != seen.masks).any(axis=1) & ~skipped).tolist():
                legal = tuple(compress(self.simulator.actions, known[copy]))
                expect_same_actions(seen.label(copy), legal, self._legal_in(seen, copy))
        return states

    def _legal_in(self, seen: Observations, copy: int) -> Actions:
        if seen.masks is None:
            return self.simulator.actions
        return legal_actions(compress(self.simulator.actions, seen.masks[copy]), seen.label(copy))
