"""What a learner knows, and the ε-greedy choice that it makes from that."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Floats, Ints
from mcpure.engine.compile import inlined, kernel
from mcpure.engine.moments import MOMENTS, Moments

SPAN_BITS = 31
"""Choices use this many random bits, so that their products are known not to be negative."""

# A two-item field is indexed by whether the learner explores: a look-up in place of a branch.
STATE = np.dtype([("first", np.uint32), ("among", np.uint32, 2), ("spare", np.uint32)], align=True)
"""`first` is the state's first pair; `among` counts its greedy actions, then all of them."""

PAIR = np.dtype(
    [
        ("value", np.float64),
        ("score", np.float64),  # What greed goes by: the value, or −∞ while benched for looping.
        ("low", np.float64),  # While every score stays strictly between its low and its high,
        ("high", np.float64),  # nothing has changed. Just the greedy pairs have no high.
        ("pick", np.uint32, 2),  # A state's k-th pair holds its k-th greedy position, then k.
    ],
    align=True,
)


class Mind(NamedTuple):
    """A learner's working state."""

    states: NDArray[np.void]
    pairs: NDArray[np.void]
    moments: Moments
    """By pair."""
    seen: Ints
    """By pair, for the first-visit rule."""


def new_mind(first: Ints, value: Floats, score: Floats, moments: Moments | None = None) -> Mind:
    """A writable mind with these values, in which state `s` has the pairs from `first[s]` on."""
    mind = Mind(
        np.zeros(len(first) - 1, STATE),
        np.zeros(len(value), PAIR),
        np.zeros(len(value), MOMENTS) if moments is None else moments.copy(),
        np.full(len(value), -1),
    )
    mind.states["first"], mind.states["among"][:, 1] = first[:-1], np.diff(first)
    mind.pairs["value"], mind.pairs["score"] = value, score
    improve_all(mind)
    return mind


@inlined
def choose(among: Any, pick: Any, state: Any, first: Any, explore: Any, bits: Any) -> Any:
    """Any action if exploring, else any greedy one: its position among the state's actions."""
    return pick[first + (bits * among[state, explore] >> SPAN_BITS), explore]


@inlined
def greedy_chance(mind: Mind, state: Any, pair: Any) -> Any:
    """The probability that the greedy policy takes this pair's action."""
    return (mind.pairs[pair].high == np.inf) / mind.states[state].among[0]


@inlined
def revalue(pair: Any, value: float) -> Any:
    """Set a pair's value, and say whether its state needs improving."""
    pair.value = pair.score = value
    return not pair.low < value < pair.high


@kernel
def improve(states: NDArray[np.void], pairs: NDArray[np.void], state: Any) -> bool:
    """Make the policy greedy in `state`; say whether that changed it."""
    here = states[state]
    own = pairs[here.first : here.first + here.among[1]]
    top = second = -np.inf
    for pair in own:
        top, second = max(top, pair.score), max(second, min(top, pair.score))
    bar = top / 2 + second / 2
    clear, ties, changed = second < bar < top, 0, False  # Unclear, if tied or all but.
    for position in range(len(own)):
        pair = own[position]
        pair.pick[1], pair.low, pair.high = position, -np.inf, bar if clear else -np.inf
        if pair.score == top:
            pair.low, pair.high = bar if clear or len(own) == 1 else np.inf, np.inf
            changed |= own[ties].pick[0] != position
            own[ties].pick[0] = position
            ties += 1
    changed |= ties != here.among[0]
    here.among[0] = ties
    return bool(changed)


@kernel
def improve_all(mind: Mind) -> None:
    for state in range(len(mind.states)):
        improve(mind.states, mind.pairs, state)


@kernel
def _find_leaders(values: Floats, first: Ints, out: Ints) -> None:
    for group in range(len(out)):
        best = -1
        for i in range(first[group], first[group + 1]):
            if not np.isnan(values[i]) and (best < 0 or values[i] > values[best]):
                best = i
        out[group] = best


def leaders(values: Floats, first: Ints) -> Ints:
    """In each run from `first[i]` on, the first of the highest values; −1 if all are NaN."""
    out = np.empty(len(first) - 1, np.int64)
    _find_leaders(np.array(values, float), np.array(first), out)
    return out
