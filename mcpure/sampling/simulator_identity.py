"""Recognising a simulator, so that results merge and resume only on the same one."""

import numpy as np
from attrs import evolve

from mcpure.core.environment import Simulator
from mcpure.provenance.fingerprint import digest
from mcpure.provenance.introspection import identity
from mcpure.sampling.simulator_runner import exclusive


def identified(simulator: Simulator) -> Simulator:
    """With its `identity` filled in: as near to the task's as can be had without a model."""
    if simulator.identity is not None:
        return simulator
    with exclusive(simulator):
        simulator.reset(np.random.default_rng(0))  # So that hidden state is always the same.
        parts = simulator.reset, simulator.actions, simulator.step, simulator.observe
        return evolve(simulator, identity=identity(*parts))


def simulator_fingerprint(simulator: Simulator) -> str:
    return digest(simulator.name, simulator.time_limit, identified(simulator).identity)
