"""Sampling episodes from a table. Many advance a step at a time, so that no branch is random."""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import inlined, kernel
from mcpure.jit.random_bits import HALF, LOW, Words, fill_bits
from mcpure.sampling.alias import AliasTables, alias_tables, sample
from mcpure.tabular.experience import Decision, act
from mcpure.tabular.table import Table

ENDED = np.uint64(2**64 - 1)


class Dynamics(NamedTuple):
    """Alias tables for steps, and the position to which each outcome leads.

    Under a fixed policy, one draw gives the action and its outcome, and a position is the handle
    of its row's table. For a learner there is a table for each choice, and a position holds the
    row's first choice in its high half and its state in the low half.
    """

    tables: AliasTables
    next_position: Words
    """By outcome; ENDED at the end."""


class Starts(NamedTuple):
    """One alias table for the start, and the position that each outcome stands for."""

    tables: AliasTables
    position: Words
    chosen: bool
    """Whether a start fixes the first action too, and so is the handle of a choice's table."""

    @staticmethod
    def of(weights: Floats, positions: Words, chosen: bool = False) -> "Starts":
        return Starts(alias_tables(np.zeros(len(weights), np.int64), weights, 1), positions, chosen)


def _dynamics(table: Table, tables: AliasTables, positions: Words) -> tuple[Dynamics, Starts]:
    next_position = np.append(positions, ENDED)[table.successor]
    return Dynamics(tables, next_position), Starts.of(table.initial, positions)


def under_policy(table: Table, probability: Floats) -> tuple[Dynamics, Starts]:
    """For a policy that takes each choice with this `probability`."""
    weights = probability[table.choice_of] * table.probability
    tables = alias_tables(table.row_of[table.choice_of], weights, table.rows)
    return _dynamics(table, tables, tables.handles)


def for_a_learner(table: Table) -> tuple[Dynamics, Starts]:
    """For one who chooses as it goes."""
    tables = alias_tables(table.choice_of, table.probability, len(table.row_of))
    positions = table.first_choice[:-1] << 32 | table.observation
    return _dynamics(table, tables, positions.astype(np.uint64))


@inlined
def state_at(position: np.uint64) -> Any:
    return np.int64(position & LOW)


@inlined
def choice_at(dynamics: Dynamics, position: np.uint64, action: Any) -> Any:
    """The handle of the table for a learner's action."""
    return dynamics.tables.handles[(position >> HALF) + np.uint32(action)]


class StepBuffer(NamedTuple):
    """Room for steps as they are sampled, and for the episodes that are still going."""

    transition: Codes
    episode: Codes
    position: Words
    bits: Words

    @staticmethod
    def empty(episodes: int, steps: int) -> "StepBuffer":
        return StepBuffer(*np.empty((2, steps), np.uint32), *np.empty((2, episodes), np.uint64))


@kernel
def start_episodes(starts: Starts, key: np.uint64, first: int, count: int, out: StepBuffer) -> None:
    """Put `count` episodes, from number `first` on, at their starts."""
    for i in range(count):
        out.episode[i] = i
    fill_bits(key, first, out.episode[:count], np.int64(0), out.bits)
    handle = starts.tables.handles[0]
    for i in range(count):
        out.position[i] = starts.position[sample(starts.tables, handle, out.bits[i])]


@kernel
def sample_episodes(
    dynamics: Dynamics, learner: Any, epsilon: Any, chosen_starts: bool, key: np.uint64,
    first: int, count: int, limit: int, out: StepBuffer,
) -> tuple[int, int, int]:  # fmt: skip
    """Play the episodes started in `out` until all end, or take `limit` steps, or fill it.

    Returns the steps taken, the episodes still going, and how long those are. Their numbers
    follow the steps' own in `out.episode`. Under a fixed policy, `learner` is None.
    """
    position, bits = out.position, out.bits
    steps, live, t = 0, count, 0
    while live and t < limit and steps + 2 * live <= len(out.transition):
        episode, transition = out.episode[steps : steps + live], out.transition[steps:]
        survivors = out.episode[steps + live :]
        if learner is not None and (t > 0 or not chosen_starts):
            fill_bits(key, first, episode, 2 * t + 1, bits)
            for i in range(live):
                decision = Decision(state_at(position[i]), t, epsilon[episode[i]], bits[i])
                position[i] = choice_at(dynamics, position[i], act(learner, decision))
        fill_bits(key, first, episode, 2 * t + 2, bits)
        kept: Any = np.uint64(0)
        for i in range(live):
            transition[i] = outcome = sample(dynamics.tables, position[i], bits[i])
            position[kept] = after = dynamics.next_position[outcome]  # Kept only if not ENDED.
            survivors[kept] = episode[i]
            kept += np.uint64(after != ENDED)
        steps, live, t = steps + live, np.int64(kept), t + 1  # type: ignore[assignment]
    return steps, live, t
