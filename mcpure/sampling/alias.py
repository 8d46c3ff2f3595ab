"""Random bits, and loaded dice that turn them into outcomes in constant time (alias tables)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import inlined, kernel
from mcpure.tabular.index import offsets

Words = NDArray[np.uint64]

BLOCK = 1 << 20
"""Episodes that share a key."""

LOW, HALF = np.uint64(0xFFFF_FFFF), np.uint64(32)
_PER_EPISODE, _PER_DRAW = np.uint64(0x9E37_79B9_7F4A_7C15), np.uint64(0xD1B5_4A32_D192_ED03)


def seed_of(seed: int, block: int, learning: bool = False) -> np.random.SeedSequence:
    """Learners have draws of their own, so a policy is never judged on the luck that made it."""
    return np.random.SeedSequence(seed, spawn_key=(block, int(learning)))


def key_of(seed: int, block: int, learning: bool = False) -> np.uint64:
    """The key from which a block's episodes take their random bits."""
    key: np.uint64 = seed_of(seed, block, learning).generate_state(1, np.uint64)[0]
    return key


@kernel
def draw(key: np.uint64, first: int, episode: Codes, turn: int, out: Words) -> None:
    """64 bits for each of these episodes: SplitMix64's mix of (key, episode, turn).

    The bits depend on nothing else, so episodes can be played in any order, or played again.
    """
    base = key + np.uint64(first) * _PER_EPISODE + np.uint64(turn) * _PER_DRAW
    for i in range(len(episode)):
        x = base + np.uint64(episode[i]) * _PER_EPISODE
        x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58_476D_1CE4_E5B9)
        x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D0_49BB_1331_11EB)
        out[i] = x ^ (x >> np.uint64(31))


SLOT = np.dtype([("threshold", np.uint64), ("face", np.uint32, 2)], align=True)


class AliasTables(NamedTuple):
    """Each die has a power of two of slots; a slot shows one of two faces."""

    die: Words
    """By die: its first slot in the high half, and its slots less one in the low half."""
    slots: NDArray[np.void]


@inlined
def roll(dice: AliasTables, die: np.uint64, bits: np.uint64) -> Any:
    """The low bits pick a slot and the high bits a face, without a branch."""
    slot = dice.slots[(die >> HALF) + (die & bits & LOW)]
    return slot.face[np.uint64(bits >= slot.threshold)]


@kernel
def _carve(
    edges: Ints, faces: Ints, weights: Floats, dice: AliasTables, share: Floats, todo: Ints
) -> None:
    """Vose's method: top up each light slot from a heavy one."""
    for number in range(len(dice.die)):
        first, sides = edges[number], edges[number + 1] - edges[number]
        base, slots = np.int64(dice.die[number] >> HALF), np.int64(dice.die[number] & LOW) + 1
        total, light, heavy = 0.0, 0, slots  # `todo` holds a stack at each end.
        for i in range(sides):
            total += weights[first + i]
        for i in range(slots if sides else 0):
            share[i] = weights[first + i] / total * slots if i < sides else 0.0
            face = dice.slots[base + i].face
            face[0] = face[1] = faces[first + i % sides]
            if share[i] < 1:
                todo[light] = i
                light += 1
            else:
                heavy -= 1
                todo[heavy] = i
        while light > 0 and heavy < slots:
            light -= 1
            low, high = todo[light], todo[heavy]
            dice.slots[base + low].threshold = np.uint64(max(share[low], 0.0) * 2.0**64)
            dice.slots[base + low].face[1] = faces[first + high]
            share[high] -= 1 - share[low]
            if share[high] < 1:
                heavy += 1
                todo[light] = high
                light += 1


def alias_tables(die_of: Ints, weights: Floats, count: int) -> AliasTables:
    """`count` dice. Face `i` is on die `die_of[i]`, which is sorted, and has `weights[i]`."""
    faces = np.flatnonzero(weights)
    sides = np.bincount(die_of[faces], minlength=count)
    slots = np.int64(1) << np.frexp(np.maximum(sides, 1) - 1)[1]
    edges, most = offsets(slots), slots.max()
    dice = AliasTables(
        (edges[:-1] << 32 | slots - 1).astype(np.uint64),
        np.zeros(edges[-1], SLOT),
    )
    _carve(offsets(sides), faces, weights[faces], dice, np.empty(most), np.empty(most, np.int64))
    return dice
