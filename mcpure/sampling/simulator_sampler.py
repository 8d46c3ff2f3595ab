"""Episodes from a simulator under a fixed policy, as the same batches that tables give."""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Iterator
from functools import cache, cached_property, partial
from itertools import chain, islice

import numpy as np
from attrs import frozen

from mcpure.core.environment import TIME_UP, Simulator
from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Record
from mcpure.sampling.alias import seed_of
from mcpure.sampling.simulator_runner import Actions, SimulatorRunner, drawn, exclusive
from mcpure.sampling.table_sampler import ROOM, too_long
from mcpure.tabular.batch import Batch
from mcpure.tabular.policy import action_probabilities, expect_pure

BLOCK = 64
"""Episodes that share a generator."""

_STOCK = 128


class _Batches:
    """Batches one after another, with the policy asked about each state only once."""

    def __init__(self, sampler: SimulatorSampler) -> None:
        self._policy, self._max_steps = sampler.policy, sampler.max_steps
        self._runner = SimulatorRunner(sampler.simulator, self._meet)
        self._probabilities = array("d")
        self._stock: list[float] = []
        self._drawn = cache(partial(drawn, uniforms=chain.from_iterable(self._restocked())))
        self._rng: np.random.Generator

    def _restocked(self) -> Iterator[list[float]]:
        while True:  # Asking for numbers one by one would take as long as a cheap step.
            self._stock[:] = self._rng.random(_STOCK).tolist()
            yield self._stock

    def _meet(self, observation: Hashable, first: int, legal: Actions) -> Iterator[int]:
        probabilities = action_probabilities(self._policy, observation, legal)
        self._probabilities.fromlist(probabilities)
        return self._drawn(tuple(probabilities))

    def batch(self, seed: int, start: int, stop: int) -> Batch:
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
            if len(taken) > 4 * ROOM:
                break
        expect_pure(self._policy, runner.states[known:], len(taken))
        runner.check_rewards()
        index, pairs, own = runner.excerpt()
        probability = np.frombuffer(self._probabilities)[pairs[own]]
        return Batch.of(index, own, np.array(runner.rewards), probability, np.diff(ends), endings)


@frozen(eq=False, slots=False)
class SimulatorSampler(Record):
    """What `Sampler` is to a table. A copy forgets what the policy has answered."""

    simulator: Simulator
    policy: AnyPolicy
    max_steps: int
    span = 16 * BLOCK

    @cached_property
    def _batches(self) -> _Batches:
        return _Batches(self)

    def nameless(self) -> SimulatorSampler:
        return self

    def batches(self, seed: int, start: int, stop: int, together: bool = False) -> Iterator[Batch]:
        """Episodes `start`, which begins a block, to `stop`."""
        while start < stop:
            with exclusive(self.simulator):
                batch = self._batches.batch(seed, start, stop)
            yield batch
            start += len(batch.timed_out)
