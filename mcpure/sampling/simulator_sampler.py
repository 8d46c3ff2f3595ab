"""Episodes from a simulator under a fixed policy, as the same batches that tables give."""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import numpy as np

from mcpure.core.distribution import drawn
from mcpure.core.environment import TIME_UP, Simulator
from mcpure.core.policy import AnyPolicy
from mcpure.jit.random_bits import seed_of
from mcpure.sampling.growing_index import Actions
from mcpure.sampling.simulator_identity import exclusive
from mcpure.sampling.simulator_runner import SimulatorRunner
from mcpure.sampling.task import Detail, Sampler, too_long
from mcpure.tabular.batch import Batch
from mcpure.tabular.policy import action_probabilities, expect_pure

BLOCK = 64
"""Episodes that share a generator."""

BATCH_STEPS = 1 << 18
"""A batch ends soon after it has this many."""

_STOCK = 128


class SimulatorSampler(Sampler):
    """Asks the policy about each state only once. A copy forgets the answers."""

    releases_gil = False
    span = 16 * BLOCK

    def __init__(self, simulator: Simulator, policy: AnyPolicy, max_steps: int) -> None:
        self._simulator, self._policy, self._max_steps = simulator, policy, max_steps
        self._runner, self._probabilities = SimulatorRunner(simulator, self._meet), array("d")
        self._stock: list[float] = []
        self._drawn = cache(partial(drawn, uniforms=chain.from_iterable(self._restocked())))
        self._rng: np.random.Generator

    def afresh(self) -> SimulatorSampler:
        return SimulatorSampler(self._simulator, self._policy, self._max_steps)

    def __reduce__(self) -> tuple[Any, ...]:
        return SimulatorSampler, (self._simulator, self._policy, self._max_steps)

    def batches(self, seed: int, start: int, stop: int, detail: Detail) -> Iterator[Batch]:
        while start < stop:
            with exclusive(self._simulator):
                batch = self._batch(seed, start, stop)
            yield batch
            start += batch.episodes

    def in_order(self, seed: int, stop: int) -> Iterator[Batch]:
        for start in range(0, stop, BLOCK):
            yield from self.batches(seed, start, min(start + BLOCK, stop), Detail.EVERY_EPISODE)

    def _restocked(self) -> Iterator[list[float]]:
        while True:  # Asking for numbers one by one would take as long as a cheap step.
            self._stock[:] = self._rng.random(_STOCK).tolist()
            yield self._stock

    def _meet(self, observation: Hashable, first: int, legal: Actions) -> Iterator[int]:
        probabilities = action_probabilities(self._policy, observation, legal)
        self._probabilities.fromlist(probabilities)
        return self._drawn(tuple(probabilities))

    def _batch(self, seed: int, start: int, stop: int) -> Batch:
        runner = self._runner
        taken, ends, endings, known = runner.taken, [0], [], len(runner.states)
        del taken[:], runner.rewards[:]
        for first in range(start, stop, BLOCK):
            self._rng = np.random.default_rng(seed_of(seed, first // BLOCK))
            self._stock.clear()  # What is left belongs to the last block.
            episodes = runner.episodes(self._rng, self._max_steps)
            for ending in islice(episodes, min(BLOCK, stop - first)):
                if ending is None:
                    expect_pure(self._policy, runner.states[known:], len(taken))
                    raise too_long(self._max_steps)
                ends.append(len(taken))
                endings.append(ending is TIME_UP)
            if len(taken) > BATCH_STEPS:
                break
        expect_pure(self._policy, runner.states[known:], len(taken))
        runner.check_rewards()
        runner.expect_unchanged()
        pairs = np.array(taken, np.int64)
        index, own = runner.excerpt(pairs)
        probability = np.frombuffer(self._probabilities)[pairs]
        return Batch.of(index, own, np.array(runner.rewards), probability, np.diff(ends), endings)
