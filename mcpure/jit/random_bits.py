"""Random bits that depend on (key, episode, turn) and on nothing else.

So episodes can be played in any order, on any worker, or played again. Turn 0 draws an episode's
start; step t takes its action from turn 2t + 1 and its outcome from turn 2t + 2.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Codes
from mcpure.jit.compiling import inlined, kernel

Words: TypeAlias = NDArray[np.uint64]

BLOCK = 1 << 20
"""Episodes that share a key."""

LOW, HALF = np.uint64(0xFFFF_FFFF), np.uint64(32)
_PER_EPISODE, _PER_TURN = np.uint64(0x9E37_79B9_7F4A_7C15), np.uint64(0xD1B5_4A32_D192_ED03)
_LOW_31 = np.uint64(2**31 - 1)


def seed_of(seed: int, block: int, learning: bool = False) -> np.random.SeedSequence:
    """Learners have draws of their own, so a policy is never judged on the luck that made it."""
    return np.random.SeedSequence(seed, spawn_key=(block, int(learning)))


def key_of(seed: int, block: int, learning: bool = False) -> np.uint64:
    """The key from which a block's episodes take their random bits."""
    key: np.uint64 = seed_of(seed, block, learning).generate_state(1, np.uint64)[0]
    return key


@inlined
def random_bits(key: np.uint64, episode: Any, turn: Any) -> np.uint64:
    """64 bits: SplitMix64's mix of the three."""
    x = key + np.uint64(turn) * _PER_TURN + np.uint64(episode) * _PER_EPISODE
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58_476D_1CE4_E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D0_49BB_1331_11EB)
    return x ^ (x >> np.uint64(31))


@kernel
def fill_bits(key: np.uint64, first: int, episode: Codes, turn: Any, out: Words) -> None:
    """For the episodes `first + episode[i]`, many at a time."""
    key = key + np.uint64(first) * _PER_EPISODE
    for i in range(len(episode)):
        out[i] = random_bits(key, episode[i], turn)


@inlined
def uniform(bits: np.uint64) -> float:
    """A number from 0 up to 1, made of the high half of the bits."""
    return float(np.uint32(bits >> HALF)) * 2.0**-32


@inlined
def below(count: Any, bits: np.uint64) -> Any:
    """A whole number from 0 up to `count`, made of the low half, so independent of `uniform`."""
    return np.int64(bits & _LOW_31) * np.int64(count) >> 31
