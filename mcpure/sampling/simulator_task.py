"""A simulator, which is played a step at a time in Python."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve, frozen

from mcpure.core.environment import Bounds, Simulator
from mcpure.core.policy import AnyPolicy
from mcpure.sampling.interaction import AnyAgent, Interaction
from mcpure.sampling.simulator_identity import identified, simulator_fingerprint
from mcpure.sampling.simulator_interaction import SimulatorInteraction
from mcpure.sampling.simulator_runner import MAX_STEPS
from mcpure.sampling.simulator_sampler import BLOCK, SimulatorSampler
from mcpure.sampling.task import Detail, Sampler, Task, task_of
from mcpure.tabular.batch import Batch
from mcpure.tabular.source import discounted_bounds


@frozen(eq=False)
class _Sampler(Sampler):
    inner: SimulatorSampler
    releases_gil = False

    @property
    def span(self) -> int:
        return self.inner.span

    def batches(self, seed: int, start: int, stop: int, detail: Detail) -> Iterator[Batch]:
        return self.inner.batches(seed, start, stop)

    def in_order(self, seed: int, stop: int) -> Iterator[Batch]:
        for start in range(0, stop, BLOCK):
            yield from self.inner.batches(seed, start, min(start + BLOCK, stop))

    def afresh(self) -> _Sampler:
        return _Sampler(evolve(self.inner))


@frozen
class SimulatorTask(Task):
    environment: Simulator

    @property
    def fingerprint(self) -> str:
        return simulator_fingerprint(self.environment)

    def return_bounds(self, gamma: float) -> Bounds:
        return discounted_bounds(self.environment.bounds, gamma)

    def sampler(self, policy: AnyPolicy, episodes: int, max_steps: int | None) -> Sampler:
        return _Sampler(SimulatorSampler(self.environment, policy, max_steps or MAX_STEPS))

    def interaction(self, agent: AnyAgent, seed: int, chosen_starts: bool) -> Interaction:
        if chosen_starts:
            raise TypeError(
                f"{self.environment} can only be stepped, because {self.environment.reason}. "
                "Exact values and chosen starts need a model of its probabilities"
            )
        return SimulatorInteraction(self.environment, agent, seed)


@task_of.register
def _(simulator: Simulator, stage: str) -> Task:
    return SimulatorTask(identified(simulator))
