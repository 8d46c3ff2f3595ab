"""Episodes from a vector environment under a fixed policy."""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Ints
from mcpure.core.vector_simulator import VectorSimulator
from mcpure.jit.random_bits import seed_of
from mcpure.sampling.growing_index import Actions
from mcpure.sampling.simulator_identity import exclusive
from mcpure.sampling.task import Detail, Sampler, too_long
from mcpure.sampling.vector_episodes import whole_episodes
from mcpure.sampling.vector_runner import VectorRunner
from mcpure.tabular.batch import Batch
from mcpure.tabular.policy import action_probabilities, expect_pure

EPISODES_PER_COPY = 64
"""In a span. At its end, the copies that have finished wait for the rest."""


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
                    played = self._play(seed_of(seed, start // self.span), done, stop - start)
                batch, last_turn = next(played), turn
            yield batch
            done += batch.episodes

    def _play(self, seed: np.random.SeedSequence, done: int, stop: int) -> Iterator[Batch]:
        runner, rng = self._runner, np.random.default_rng(seed)
        runner.reset(int(rng.integers(1 << 30)))

        def choose(number: Ints) -> Ints:
            return runner.draw(self._probabilities, rng)

        for steps, episodes in whole_episodes(runner, choose, done, stop, self._max_steps):
            self._expect_pure(len(steps))
            pairs = steps["pair"].copy()
            index, own = runner.excerpt(pairs)
            probability = np.frombuffer(self._probabilities)[pairs]
            yield Batch.of(
                index, own, steps["reward"], probability, episodes["length"], episodes["timed_out"]
            )
        self._expect_pure(self._max_steps)
        raise too_long(self._max_steps)  # Nobody asks for a batch past `stop`.

    def _expect_pure(self, steps: int) -> None:
        expect_pure(self._policy, self._runner.states[self._checked :], steps)
        self._checked = len(self._runner.states)
