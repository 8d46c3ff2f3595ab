"""What a learner knows, and the ε-greedy choice that it makes from that."""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Codes, Floats, Ints
from mcpure.engine.compile import inlined, kernel
from mcpure.engine.moments import MOMENTS, Moments

SPAN_BITS = 31
"""Choices use this many random bits, so that their products are known not to be negative."""


class Mind(NamedTuple):
    """Action values by pair. State `s` owns the pairs from `first[s]` to `first[s + 1]`."""

    first: Codes
    ties: Codes
    """By state: how many actions are greedy."""
    best: Codes
    """From `first[s]` on: the greedy actions, as positions among the state's own."""
    value: Floats
    score: Floats
    """What greed goes by: the value, or −∞ while the pair is benched for looping."""
    moments: Moments
    seen: Ints
    """For the first-visit rule."""


def new_mind(first: Any, value: Floats, score: Floats, moments: Moments | None = None) -> Mind:
    """A writable mind with these values."""
    pairs = len(value)
    mind = Mind(
        np.array(first, np.uint32),
        np.zeros(len(first) - 1, np.uint32),
        np.zeros(pairs, np.uint32),
        value.copy(),
        score.copy(),
        np.zeros(pairs, MOMENTS) if moments is None else moments.copy(),
        np.full(pairs, -1),
    )
    rank_all(mind)
    return mind


@inlined
def choose(mind: Any, state: Any, explore: Any, bits: Any) -> Any:
    """Any action if exploring, else any greedy one: its position among the state's actions."""
    first, ties = mind.first[state], mind.ties[state]
    among = ties + explore * (mind.first[state + 1] - first - ties)
    position = bits * among >> SPAN_BITS
    greedy = mind.best[first + position]
    return position if explore else greedy


@inlined
def greedy_chance(mind: Mind, state: Any, pair: Any) -> Any:
    """The probability that the greedy policy takes this pair's action."""
    first = mind.first[state]
    return (mind.score[pair] == mind.score[first + mind.best[first]]) / mind.ties[state]


@inlined
def still_greedy(mind: Mind, state: Any) -> Any:
    """Whether one action was greedy and still beats all the others: the usual, quick case."""
    first = mind.first[state]
    top, rivals = mind.score[first + mind.best[first]], mind.ties[state]
    for pair in range(first, mind.first[state + 1]):
        rivals += mind.score[pair] >= top
    return rivals == 2


@kernel
def rank(score: Floats, best: Codes, tied: int) -> int:
    """List the positions of the top scores; return how many, negated if the list has changed."""
    top, ties, changed = -np.inf, 0, False
    for value in score:
        top = max(top, value)
    for position in range(len(score)):
        if score[position] == top:
            changed |= best[ties] != position
            best[ties] = position
            ties += 1
    return -ties if changed or ties != tied else ties


@inlined
def improve(mind: Mind, state: Any) -> bool:
    """Make the policy greedy in `state`; say whether that changed it."""
    first, last = mind.first[state], mind.first[state + 1]
    ties = rank(mind.score[first:last], mind.best[first:last], np.int64(mind.ties[state]))  # type: ignore[arg-type]
    mind.ties[state] = abs(ties)
    return ties < 0


@kernel
def rank_all(mind: Mind) -> None:
    for state in range(len(mind.ties)):
        improve(mind, state)
