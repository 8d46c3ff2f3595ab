"""The sampling kernel. Many episodes advance a step at a time, so that no branch is random."""

from typing import Any, NamedTuple

import numpy as np

from mcpure.algorithms.epsilon_greedy import SPAN_BITS, Mind, choose
from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import inlined, kernel
from mcpure.sampling.alias import HALF, LOW, AliasTables, Words, alias_tables, draw, roll
from mcpure.tabular.table import Table

ENDED = np.uint64(2**64 - 1)
_SPAN = np.uint64(2**SPAN_BITS - 1)


class World(NamedTuple):
    """Dice for steps, and where each outcome leads.

    Under a fixed policy a die stands for a row, action and outcome at once, and a place is the
    row's die. For a learner a die stands for a choice, and a place holds the row's first choice
    in its high half and its observation in the low half.
    """

    dice: AliasTables
    after: Words
    """By outcome: the next place, or ENDED."""


class Opening(NamedTuple):
    """One die for the start, and the place that each face stands for."""

    dice: AliasTables
    after: Words
    chosen: bool
    """Whether a face fixes the first action too, and so stands for a choice's die."""


def _setting(table: Table, dice: AliasTables, places: Words) -> tuple[World, Opening]:
    world = World(dice, np.append(places, ENDED)[table.successor])
    return world, opening(table.initial, places, chosen=False)


def opening(weights: Floats, places: Words, chosen: bool) -> Opening:
    return Opening(alias_tables(np.zeros(len(weights), np.int64), weights, 1), places, chosen)


def fixed_world(table: Table, chance: Floats) -> tuple[World, Opening]:
    """For a policy that takes each choice with this `chance`."""
    weights = chance[table.choice_of] * table.probability
    dice = alias_tables(table.row_of[table.choice_of], weights, table.rows)
    return _setting(table, dice, dice.die)


def open_world(table: Table) -> tuple[World, Opening]:
    """For a learner, who chooses as it goes."""
    dice = alias_tables(table.choice_of, table.probability, len(table.row_of))
    return _setting(table, dice, (table.first_choice[:-1] << 32 | table.observation).astype("u8"))


class Track(NamedTuple):
    """Room for steps as they are sampled."""

    kind: Codes
    episode: Codes
    place: Words
    bits: Words


def new_track(lanes: int, steps: int) -> Track:
    return Track(
        np.empty(steps, np.uint32),
        np.empty(steps, np.uint32),
        np.empty(lanes, np.uint64),
        np.empty(lanes, np.uint64),
    )


@kernel
def begin(start: Opening, key: np.uint64, first: int, lanes: int, track: Track) -> None:
    """Put episodes `first` onward, `lanes` of them, at their starts, which turn 0 draws."""
    for i in range(lanes):
        track.episode[i] = i
    draw(key, first, track.episode[:lanes], np.int64(0), track.bits)  # type: ignore[arg-type]
    die = start.dice.die[0]
    for i in range(lanes):
        track.place[i] = start.after[roll(start.dice, die, track.bits[i])]


@inlined
def _mark_explorers(bits: Words, epsilon: Floats, episode: Codes | None) -> None:
    """Turn the high half of each word into 1 with probability ε, and else into 0."""
    for i in range(len(bits)):
        share = epsilon[i] if episode is None else epsilon[episode[i]]
        explore = np.uint64(np.uint32(bits[i] >> HALF) < share * 2.0**32)
        bits[i] = explore << HALF | bits[i] & _SPAN


@kernel
def walk(
    world: World, mind: Mind | None, epsilon: Floats | None, chosen: bool, key: np.uint64,
    first: int, lanes: int, limit: int, track: Track,
) -> tuple[int, int, int]:  # fmt: skip
    """Play the episodes on `track` until all end, or take `limit` steps, or fill it.

    Returns the steps taken, the episodes still going, and how long those are. Their numbers
    follow the steps' own in `track.episode`. Step t takes its action from turn 2t + 1, if there
    is a mind to choose it, and its outcome from turn 2t + 2.
    """
    place, bits = track.place, track.bits
    steps, live, t = 0, lanes, 0
    while live and t < limit and steps + 2 * live <= len(track.kind):
        episode, kind = track.episode[steps : steps + live], track.kind[steps:]
        survivors = track.episode[steps + live :]
        if mind is not None and epsilon is not None and (t > 0 or not chosen):
            draw(key, first, episode, 2 * t + 1, bits)
            if t:
                _mark_explorers(bits[:live], epsilon, episode)
            else:  # The episodes are still in order, so this runs on whole vectors.
                _mark_explorers(bits[:live], epsilon, None)
            for i in range(live):
                state, luck = np.int64(place[i] & LOW), np.int64(bits[i] & LOW)
                action = choose(mind, state, np.int64(bits[i] >> HALF), luck)
                place[i] = world.dice.die[(place[i] >> HALF) + np.uint32(action)]
        draw(key, first, episode, 2 * t + 2, bits)
        kept: Any = np.uint64(0)
        for i in range(live):
            kind[i] = outcome = roll(world.dice, place[i], bits[i])
            place[kept] = after = world.after[outcome]  # Always written, and kept if not ENDED.
            survivors[kept] = episode[i]
            kept += np.uint64(after != ENDED)
        steps, live, t = steps + live, np.int64(kept), t + 1  # type: ignore[assignment]
    return steps, live, t
