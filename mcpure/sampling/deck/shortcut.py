"""The automaton with every foregone move taken out, so that kernels stop only where they must.

A node here also knows the face-down card. Peeking at that, turning it over, ending the round and
making a choice that the policy always makes then all happen along an edge. What an edge does
besides moving, its bets and any end, is its event.
"""

from typing import NamedTuple

import numpy as np

from mcpure.core.record import Codes, Floats, Ints
from mcpure.tabular.automaton import DECIDE, END, FACE_DOWN, PEEK, TURN_OVER, Automaton
from mcpure.tabular.index import Numbering

EVENT_BITS = 12
_MOST_NODES = 1 << 32 - EVENT_BITS


class Shortcut(NamedTuple):
    """Decisions are numbered first. Event 0 is that nothing happens."""

    edge: Codes
    """At node × width + edge: the next node, shifted left by EVENT_BITS, and the event."""
    width: np.uint64
    start: int
    original: Codes
    """By decision: its node in the automaton."""
    state: Codes
    face_down: Codes
    """By decision: the kind of the card, or one past the last kind."""
    end: Ints
    """By event: the number of the round's end, or −1 if the round goes on."""
    payoff: Floats
    """By event and end: what the event's bets win, with the reward of its own end."""


class _Events:
    """An event is a sequence of bets' numbers, perhaps followed by `bets` + an end's number."""

    def __init__(self, automaton: Automaton) -> None:
        self.payoff, self.numbers = automaton.payoff, Numbering({(): 0})
        self.bets, self.ends = automaton.payoff.shape

    def extended(self, event: Ints, symbol: Ints) -> Ints:
        """Each event followed by its symbol, unless that is 0."""
        changed, symbols = symbol > 0, self.bets + self.ends
        codes, which = np.unique(event[changed] * symbols + symbol[changed], return_inverse=True)
        known: list[tuple[int, ...]] = list(self.numbers)  # type: ignore[arg-type]
        new = [self.numbers[(*known[code // symbols], code % symbols)] for code in codes.tolist()]
        event = event.copy()
        event[changed] = np.array(new, np.int64)[which]
        return event

    def tables(self) -> tuple[Ints, Floats]:
        """Each event's end, and its pay-offs."""
        known: list[tuple[int, ...]] = list(self.numbers)  # type: ignore[arg-type]
        rows = np.vstack([self.payoff, np.diag(self.payoff[0])])
        last = np.array([event[-1] if event else 0 for event in known])
        return np.maximum(last - self.bets, -1), np.array([rows[[*e]].sum(axis=0) for e in known])


def _followed(
    automaton: Automaton, foregone: Ints, events: _Events, node: Ints, down: Ints, edge: Ints,
    none: int,
) -> tuple[Ints, Ints, Ints]:  # fmt: skip
    """Take these edges, and then all foregone moves: the node, the face-down card and the event."""
    node, down, event = node.copy(), down.copy(), np.zeros_like(node)
    moving = np.arange(len(node))
    while len(moving):
        here = node[moving]
        kind = automaton.kind[here]
        down[moving[kind == FACE_DOWN]] = edge[kind == FACE_DOWN]
        down[moving[kind == TURN_OVER]] = none
        symbol = np.where(
            kind == END, events.bets + automaton.label[here], automaton.bet[here, edge]
        )
        event[moving] = events.extended(event[moving], symbol)
        node[moving] = there = np.where(kind == END, 0, automaton.successor[here, edge])
        looks = (automaton.kind[there] == PEEK) | (automaton.kind[there] == TURN_OVER)
        edge = np.where(looks, down[moving], foregone[there])
        moving, edge = moving[edge >= 0], edge[edge >= 0]
    return node, down, event


def shortcut(automaton: Automaton, kinds: int, possible: np.ndarray, stops: np.ndarray) -> Shortcut:
    """For a policy whose `possible` actions are flagged by state, and the states it `stops` in.

    In any other state, it has one possible action.
    """
    deciding, edges = automaton.kind == DECIDE, automaton.successor >= 0
    state = automaton.label[deciding]
    edges[deciding] = possible[state]
    foregone = np.where(automaton.kind == END, 0, -1)
    foregone[deciding] = np.where(stops[state], -1, possible[state].argmax(axis=1))
    foregone[0] = -1  # Whoever deals has to see a round begin.

    # Search breadth first through the codes node × (kinds + 1) + face-down card.
    events, found = _Events(automaton), []
    seen = np.zeros(automaton.nodes * (kinds + 1), np.bool_)
    frontier = np.array([kinds])
    while len(frontier):
        seen[frontier] = True
        row, edge = np.nonzero(edges[frontier // (kinds + 1)])
        node, down = np.divmod(frontier[row], kinds + 1)
        node, down, event = _followed(automaton, foregone, events, node, down, edge, kinds)
        there = node * (kinds + 1) + down
        found.append(np.array([frontier[row], edge, there, event], np.int32))
        frontier = np.unique(there[~seen[there]])

    codes = np.flatnonzero(seen)
    if len(codes) > _MOST_NODES or len(events.numbers) > 1 << EVENT_BITS:
        raise ValueError(
            f"the game has {len(codes):,} positions once the face-down card is known, and "
            f"{len(events.numbers):,} ways to pay; the limits are {_MOST_NODES:,} and "
            f"{1 << EVENT_BITS:,}. Make it an mc.Simulator"
        )
    is_decision = deciding[codes // (kinds + 1)]
    number = np.zeros(len(seen), np.uint32)
    number[np.append(codes[is_decision], codes[~is_decision])] = np.arange(len(codes))
    table = np.zeros((len(codes), edges.shape[1]), np.uint32)
    for here, edge, there, event in found:
        table[number[here], edge] = number[there] << EVENT_BITS | event
    original, face_down = np.divmod(codes[is_decision].astype(np.uint32), kinds + 1)
    labels = automaton.label[original].astype(np.uint32)
    width, start = np.uint64(table.shape[1]), int(number[kinds])
    return Shortcut(table.ravel(), width, start, original, labels, face_down, *events.tables())
