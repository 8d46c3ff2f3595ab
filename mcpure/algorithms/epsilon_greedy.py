"""What a learner knows, and the ε-greedy choice that it makes from that."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import inlined, kernel
from mcpure.statistics.moments import MOMENTS, Moments

SPAN_BITS = 31
"""Choices use this many random bits, so that their products are known not to be negative."""

PAIR = np.dtype(
    [
        ("value", np.float64),
        ("score", np.float64),  # What greed goes by: the value, or −∞ while benched for looping.
        ("low", np.float64),  # While every score stays strictly between its low and its high,
        ("high", np.float64),  # nothing has changed. Just the greedy pairs have no high.
    ],
    align=True,
)


class Mind(NamedTuple):
    """A learner's working state.

    `among` and `pick` hold two numbers for each item: for exploiting, then for exploring. So the
    choice between the two is a look-up in place of a branch.
    """

    first: Codes
    """By state: its first pair."""
    among: Codes
    """By state: how many greedy actions it has, then how many in all."""
    pick: Codes
    """For a state's k-th pair: the position of its k-th greedy action, then k."""
    pairs: NDArray[np.void]
    moments: Moments
    """By pair."""
    seen: Ints
    """By pair, for the first-visit rule."""

    @staticmethod
    def blank(states: int, pairs: int) -> "Mind":
        first, among, pick = (np.zeros(size, np.uint32) for size in (states, 2 * states, 2 * pairs))
        by_pair = np.zeros(pairs, PAIR), np.zeros(pairs, MOMENTS), np.full(pairs, -1)
        return Mind(first, among, pick, *by_pair)

    def cut(self, states: int, pairs: int) -> "Mind":
        """A view of the first so many states and pairs."""
        by_state = self.first[:states], self.among[: 2 * states], self.pick[: 2 * pairs]
        return Mind(*by_state, self.pairs[:pairs], self.moments[:pairs], self.seen[:pairs])

    def take_over(self, other: "Mind") -> None:
        """Copy a mind that is no larger into the beginning of this one."""
        both: Any = zip(self, other, strict=True)
        for own, theirs in both:
            own[: len(theirs)] = theirs


def new_mind(first: Ints, value: Floats, score: Floats, moments: Moments | None = None) -> Mind:
    """A writable mind with these values, in which state `s` has the pairs from `first[s]` on."""
    mind = Mind.blank(len(first) - 1, len(value))
    mind.first[:], mind.among[1::2] = first[:-1], np.diff(first)
    mind.pairs["value"], mind.pairs["score"] = value, score
    if moments is not None:
        mind.moments[:] = moments
    improve_all(mind)
    return mind


@inlined
def choose(mind: Any, state: Any, explore: Any, bits: Any) -> Any:
    """Any action if exploring, else any greedy one: its position among the state's actions."""
    pair = mind.first[state] + (bits * mind.among[2 * state + explore] >> SPAN_BITS)
    return mind.pick[2 * pair + explore]


@inlined
def greedy_chance(mind: Mind, state: Any, pair: Any) -> Any:
    """The probability that the greedy policy takes this pair's action."""
    return (mind.pairs[pair].high == np.inf) / mind.among[2 * state]


@inlined
def revalue(pair: Any, value: float) -> Any:
    """Set a pair's value, and say whether its state needs improving."""
    pair.value = pair.score = value
    return not pair.low < value < pair.high


@kernel
def improve(mind: Mind, state: Any) -> bool:
    """Make the policy greedy in `state`; say whether that changed it."""
    first = mind.first[state]
    own, pick = mind.pairs[first : first + mind.among[2 * state + 1]], mind.pick[2 * first :]
    top = second = -np.inf
    for pair in own:
        top, second = max(top, pair.score), max(second, min(top, pair.score))
    bar = top / 2 + second / 2
    clear, ties, changed = second < bar < top, 0, False  # Unclear, if tied or all but.
    for position in range(len(own)):
        pair = own[position]
        pick[2 * position + 1], pair.low, pair.high = position, -np.inf, bar if clear else -np.inf
        if pair.score == top:
            pair.low, pair.high = bar if clear or len(own) == 1 else np.inf, np.inf
            changed |= pick[2 * ties] != position
            pick[2 * ties] = position
            ties += 1
    changed |= ties != mind.among[2 * state]
    mind.among[2 * state] = ties
    return bool(changed)


@kernel
def improve_all(mind: Mind) -> None:
    for state in range(len(mind.first)):
        improve(mind, state)
