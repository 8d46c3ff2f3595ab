"""Simulators, which are stepped in Python: one episode at a time, or many side by side."""

from __future__ import annotations

from attrs import frozen

from mcpure.core.environment import UNBOUNDED, Bounds, Simulator
from mcpure.core.policy import AnyPolicy, TimedPolicy
from mcpure.core.vector_simulator import VectorSimulator
from mcpure.sampling.interaction import AnyAgent, Interaction
from mcpure.sampling.simulator_identity import identified, simulator_fingerprint
from mcpure.sampling.simulator_interaction import SimulatorInteraction
from mcpure.sampling.simulator_runner import MAX_STEPS
from mcpure.sampling.simulator_sampler import SimulatorSampler
from mcpure.sampling.task import Sampler, Task, task_of
from mcpure.sampling.vector_interaction import VectorInteraction
from mcpure.sampling.vector_runner import default_max_steps
from mcpure.sampling.vector_sampler import VectorSampler
from mcpure.tabular.source import discounted_bounds


def untimed(policy: AnyPolicy) -> AnyPolicy:
    if isinstance(policy, TimedPolicy):
        raise TypeError(
            "a policy that depends on the step needs a model; on a simulator, play one step's "
            "policy, such as .steps[0]"
        )
    return policy


@frozen
class SimulatorTask(Task):
    environment: Simulator
    releases_gil = False

    @property
    def fingerprint(self) -> str:
        return simulator_fingerprint(self.environment)

    def return_bounds(self, gamma: float) -> Bounds:
        return discounted_bounds(self.environment.bounds, gamma)

    def sampler(self, policy: AnyPolicy, episodes: int, max_steps: int | None) -> Sampler:
        return SimulatorSampler(self.environment, untimed(policy), max_steps or MAX_STEPS)

    def interaction(self, agent: AnyAgent, seed: int, chosen_starts: bool) -> Interaction:
        if chosen_starts and self.environment.start_at is None:
            raise TypeError(
                f"{self.environment} can only be stepped, because {self.environment.reason}. "
                "Chosen starts need a model, or a simulator that is told how to make them with "
                "start_at="
            )
        return SimulatorInteraction(self.environment, agent, seed, chosen_starts)


@task_of.register
def _(simulator: Simulator, stage: str) -> Task:
    return SimulatorTask(identified(simulator))


@frozen
class VectorTask(Task):
    environment: VectorSimulator
    releases_gil = False

    @property
    def fingerprint(self) -> str:
        return simulator_fingerprint(self.environment)

    def return_bounds(self, gamma: float) -> Bounds:
        return UNBOUNDED

    def sampler(self, policy: AnyPolicy, episodes: int, max_steps: int | None) -> Sampler:
        max_steps = max_steps or default_max_steps(self.environment.copies)
        return VectorSampler(self.environment, untimed(policy), max_steps)

    def interaction(self, agent: AnyAgent, seed: int, chosen_starts: bool) -> Interaction:
        if chosen_starts:
            raise TypeError(
                f"{self.environment} begins its own episodes. Chosen starts need a model, or a "
                "single environment with start_at="
            )
        return VectorInteraction(self.environment, agent, seed)


@task_of.register
def _(simulator: VectorSimulator, stage: str) -> Task:
    return VectorTask(identified(simulator))
