"""Episodes from a vector environment under a fixed policy.

They are numbered as they begin, and every one that is counted is played to its end. To take the
first ones to end instead would favour the short.
"""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Flags, Floats, Ints
from mcpure.core.vector_simulator import VectorSimulator
from mcpure.jit.compiling import kernel
from mcpure.jit.random_bits import seed_of
from mcpure.sampling.growing_index import Actions
from mcpure.sampling.simulator_identity import exclusive
from mcpure.sampling.simulator_sampler import BATCH_STEPS
from mcpure.sampling.task import Detail, Sampler, too_long
from mcpure.sampling.vector_runner import IDLE, STEP, VectorRunner
from mcpure.tabular.batch import Batch
from mcpure.tabular.policy import action_probabilities, expect_pure

EPISODES_PER_COPY = 64
"""In a span. At its end, the copies that have finished wait for the rest."""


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


class _Finished(NamedTuple):
    """Episodes that wait for the earlier ones to end. All but `steps` are by episode."""

    steps: Any
    offset: Ints
    length: Ints
    timed_out: Flags


@kernel
def _collect(
    ended: Ints, terminated: Flags, steps: Any, length: Ints, number: Ints,
    done: int, begun: int, used: int, out: _Finished,
) -> int:  # fmt: skip
    """Move the episodes that have ended, and number those that follow. Gives the steps `used`."""
    for i, copy in enumerate(ended):
        episode, number[copy] = number[copy], begun + i
        if done <= episode < len(out.length):
            out.offset[episode], out.length[episode] = used, length[copy]
            out.timed_out[episode] = not terminated[copy]
            for t in range(length[copy]):
                out.steps[used + t] = steps[copy, t]
            used += length[copy]
    return used


@kernel
def _gather(steps: Any, offset: Ints, length: Ints, out: Any) -> None:
    """Lay these episodes end to end, and note their new offsets."""
    used = 0
    for episode in range(len(length)):
        for t in range(length[episode]):
            out[used + t] = steps[offset[episode] + t]
        offset[episode] = used
        used += length[episode]


class VectorSampler(Sampler):
    """Asks the policy about each state only once. A copy forgets the answers."""

    releases_gil = False

    def __init__(self, simulator: VectorSimulator, policy: AnyPolicy, max_steps: int) -> None:
        self._simulator, self._policy, self._max_steps = simulator, policy, max_steps
        self._runner, self._probabilities = VectorRunner(simulator, self._meet), array("d")
        self._checked = 0

    @property
    def span(self) -> int:
        return max(EPISODES_PER_COPY * self._simulator.copies, 1024)

    def afresh(self) -> VectorSampler:
        return VectorSampler(self._simulator, self._policy, self._max_steps)

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorSampler, (self._simulator, self._policy, self._max_steps)

    def _meet(self, observation: Hashable, legal: Actions) -> None:
        self._probabilities.fromlist(action_probabilities(self._policy, observation, legal))

    def batches(self, seed: int, start: int, stop: int, detail: Detail) -> Iterator[Batch]:
        done, last_turn = 0, None
        while done < stop - start:
            with exclusive(self._simulator) as turn:
                if (
                    turn - 1 != last_turn
                ):  # Another run has had the copies, so play up to here again.
                    played = self._play(seed_of(seed, start // self.span), stop - start, done)
                batch, last_turn = next(played), turn
            yield batch
            done += batch.episodes

    def _play(self, seed: np.random.SeedSequence, episodes: int, done: int) -> Iterator[Batch]:
        """The span's episodes from `done` on."""
        runner, copies, rng = self._runner, self._simulator.copies, np.random.default_rng(seed)
        runner.reset(int(rng.integers(1 << 30)))
        number, pair, begun, used = np.arange(copies), np.zeros(copies, np.int64), copies, 0
        offset, length = np.zeros((2, episodes), np.int64)
        finished = _Finished(np.empty(0, STEP), offset, length, np.zeros(episodes, bool))
        due = BATCH_STEPS if done else 1 << 12  # A reader may want only a few episodes.
        while done < episodes:
            first_pair = np.frombuffer(runner.first_pair, np.int64)
            _draw(
                runner.state,
                first_pair,
                np.frombuffer(self._probabilities),
                rng.random(copies),
                pair,
            )
            del first_pair  # It could not grow while this looks at it.
            terminated, ended = runner.step(pair).terminated, runner.ended
            if runner.longest > self._max_steps:
                self._expect_pure(used + runner.longest)
                raise too_long(self._max_steps)
            if (needed := used + len(ended) * runner.longest) > len(finished.steps):
                finished, used = _compacted(finished, done, needed + BATCH_STEPS)
            used = _collect(
                ended, terminated, runner.steps, runner.length, number, done, begun, used, finished
            )
            begun += len(ended)
            if used < due and begun < episodes + copies:
                continue
            ready = min(int(number.min()), episodes)
            if ready > done and (used >= due or ready == episodes):
                yield self._batch(finished, slice(done, ready))
                done = ready
                finished, used = _compacted(finished, done, len(finished.steps))
                due = used + max(used, min(2 * due, BATCH_STEPS))

    def _expect_pure(self, steps: int) -> None:
        expect_pure(self._policy, self._runner.states[self._checked :], steps)
        self._checked = len(self._runner.states)

    def _batch(self, finished: _Finished, ready: slice) -> Batch:
        length = finished.length[ready]
        steps = np.empty(length.sum(), STEP)
        _gather(finished.steps, finished.offset[ready], length, steps)
        self._expect_pure(len(steps))
        pairs = steps["pair"].copy()
        index, own = self._runner.excerpt(pairs)
        probability = np.frombuffer(self._probabilities)[pairs]
        return Batch.of(index, own, steps["reward"], probability, length, finished.timed_out[ready])


def _compacted(finished: _Finished, done: int, room: int) -> tuple[_Finished, int]:
    """Without the episodes before `done`; and the steps that are left."""
    length = finished.length[done:]
    steps = np.empty(max(room, 2 * int(length.sum())), STEP)
    _gather(finished.steps, finished.offset[done:], length, steps)
    return finished._replace(steps=steps), int(length.sum())
