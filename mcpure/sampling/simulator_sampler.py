"""Episodes from a simulator under a fixed policy, as the same batches that tables give."""

from __future__ import annotations

from array import array
from collections.abc import Hashable, Iterator
from functools import cache, cached_property, partial
from itertools import chain, islice

import numpy as np
from attrs import evolve, frozen

from mcpure.core.environment import TIME_UP, Simulator, legal_actions
from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Record
from mcpure.provenance.fingerprint import spelled
from mcpure.sampling.alias import seed_of
from mcpure.sampling.simulator_runner import Actions, SimulatorRunner, drawn, exclusive
from mcpure.sampling.table_sampler import ROOM, too_long
from mcpure.tabular.batch import Batch
from mcpure.tabular.policy import action_probabilities, expect_pure

BLOCK = 64
"""Episodes that share a generator."""

_STOCK = 128


def _in_one_order(simulator: Simulator, state: object) -> list[Hashable]:
    """Look-alikes may list their actions in any order, and which is met first must not matter."""
    legal = legal_actions(simulator.actions(state), state)
    return sorted(legal, key=lambda each: ("", each) if type(each) is int else (spelled(each), 0))


class _Sitting:
    """Batches one after another, with the policy asked about each state only once."""

    def __init__(self, stepper: SimulatorSampler) -> None:
        self._policy, self._max_steps = stepper.policy, stepper.max_steps
        simulator = stepper.simulator
        if simulator.observe is not None:
            simulator = evolve(simulator, actions=partial(_in_one_order, simulator))
        self._player, self._chances = SimulatorRunner(simulator, self._meet), array("d")
        self._stock: list[float] = []
        self._drawn = cache(partial(drawn, uniforms=chain.from_iterable(self._restocked())))
        self._rng: np.random.Generator

    def _restocked(self) -> Iterator[list[float]]:
        while True:  # Asking for numbers one by one would take as long as a cheap step.
            self._stock[:] = self._rng.random(_STOCK).tolist()
            yield self._stock

    def _meet(self, sight: Hashable, first: int, legal: Actions) -> Iterator[int]:
        chances = action_probabilities(self._policy, sight, legal)
        self._chances.fromlist(chances)
        return self._drawn(tuple(chances))

    def batch(self, seed: int, start: int, stop: int) -> Batch:
        player = self._player
        taken, ends, endings, known = player.taken, [0], [], len(player.states)
        del taken[:], player.rewards[:]
        for first in range(start, stop, BLOCK):
            self._rng = np.random.default_rng(seed_of(seed, first // BLOCK))
            self._stock.clear()  # What is left belongs to the last block.
            episodes = player.episodes(self._rng, self._max_steps)
            for ending in islice(episodes, min(BLOCK, stop - first)):
                if ending is None:
                    expect_pure(self._policy, player.states[known:], len(taken))
                    raise too_long(self._max_steps)
                ends.append(len(taken))
                endings.append(ending is TIME_UP)
            if len(taken) > 4 * ROOM:
                break
        expect_pure(self._policy, player.states[known:], len(taken))
        player.check_rewards()
        index, pairs, own = player.excerpt()
        probability = np.frombuffer(self._chances)[pairs[own]]
        return Batch.of(index, own, np.array(player.rewards), probability, np.diff(ends), endings)


@frozen(eq=False, slots=False)
class SimulatorSampler(Record):
    """What `Sampler` is to a table. A copy forgets what the policy has answered."""

    simulator: Simulator
    policy: AnyPolicy
    max_steps: int
    span = 16 * BLOCK

    @cached_property
    def _sitting(self) -> _Sitting:
        return _Sitting(self)

    def nameless(self) -> SimulatorSampler:
        return self

    def batches(self, seed: int, start: int, stop: int, together: bool = False) -> Iterator[Batch]:
        """Episodes `start`, which begins a block, to `stop`."""
        while start < stop:
            with exclusive(self.simulator):
                batch = self._sitting.batch(seed, start, stop)
            yield batch
            start += len(batch.timed_out)
