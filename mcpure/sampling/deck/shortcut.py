"""The automaton with every foregone move taken out, so that kernels stop only where they must.

A node here also knows the face-down card. Peeking at that, turning it over, ending the round and
making a choice that the policy always makes then all happen along an edge. What an edge does
besides moving, its bets and any end, is its event.
"""

from typing import NamedTuple

import numpy as np

from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.sampling.deck.prepared import Prepared
from mcpure.tabular.automaton import DECIDE, END, FACE_DOWN, PEEK, TURN_OVER, Automaton
from mcpure.tabular.index import Numbering

EVENT_BITS = 12
_MOST_NODES = 1 << 32 - EVENT_BITS


class Shortcut(NamedTuple):
    """Decisions are numbered first. Event 0 is that nothing happens."""

    edge: Codes
    """At node × width + edge: the next node, shifted left by EVENT_BITS, and the event."""
    step: Codes
    """Likewise: the pair, plus 1, of a step before the event, or 0. Empty if no edge has one."""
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


class _Follower:
    """Takes edges, and then all the moves that are foregone."""

    def __init__(self, game: Prepared, possible: Flags, by_step: bool) -> None:
        self.automaton = automaton = game.automaton
        self.events, self.kinds, self.by_step = _Events(automaton), len(game.pack.copies), by_step
        deciding = automaton.kind == DECIDE
        certain = np.where(possible.sum(axis=1) == 1, possible.argmax(axis=1), -1)
        self.foregone = np.where(automaton.kind == END, 0, -1)
        if not (by_step and game.counts > 1):  # Such a step's pair waits for the count.
            self.foregone[deciding] = certain[automaton.label[deciding]]
        self.foregone[0] = -1  # Whoever deals has to see a round begin.

    def follow(self, node: Ints, down: Ints, edge: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        """The next node and face-down card, and the event and the step on the way."""
        automaton, events, decided = (
            self.automaton,
            self.events,
            self.automaton.kind[node] == DECIDE,
        )
        node, down, moving = node.copy(), down.copy(), np.arange(len(node))
        event, step = np.zeros((2, len(node)), np.int64)
        while len(moving):
            here = node[moving]
            kind, label = automaton.kind[here], automaton.label[here]
            down[moving[kind == FACE_DOWN]] = edge[kind == FACE_DOWN]
            down[moving[kind == TURN_OVER]] = self.kinds
            symbol = np.where(kind == END, events.bets + label, automaton.bet[here, edge])
            event[moving] = events.extended(event[moving], symbol)
            node[moving] = there = np.where(kind == END, 0, automaton.successor[here, edge])
            kind = automaton.kind[there]
            edge = np.where(
                (kind == PEEK) | (kind == TURN_OVER), down[moving], self.foregone[there]
            )
            if self.by_step:  # An edge has room for one step, which comes before its event.
                edge[(kind == DECIDE) & (decided[moving] | (event[moving] > 0))] = -1
                steps = (kind == DECIDE) & (edge >= 0)
                pair = automaton.index.first_pair[automaton.label[there[steps]]] + edge[steps]
                step[moving[steps]], decided[moving[steps]] = pair + 1, True
            moving, edge = moving[edge >= 0], edge[edge >= 0]
        return node, down, event, step


def shortcut(game: Prepared, possible: Flags, by_step: bool) -> Shortcut:
    """For a policy whose `possible` actions are flagged by state, with or without the steps."""
    automaton, follower = game.automaton, _Follower(game, possible, by_step)
    events, kinds = follower.events, follower.kinds
    deciding, edges = automaton.kind == DECIDE, automaton.successor >= 0
    edges[deciding] = possible[automaton.label[deciding]]

    # Search breadth first through the codes node × (kinds + 1) + face-down card.
    found = []
    seen = np.zeros(automaton.nodes * (kinds + 1), np.bool_)
    frontier = np.array([kinds])
    while len(frontier):
        seen[frontier] = True
        row, edge = np.nonzero(edges[frontier // (kinds + 1)])
        node, down = np.divmod(frontier[row], kinds + 1)
        node, down, event, step = follower.follow(node, down, edge)
        there = node * (kinds + 1) + down
        found.append(np.array([frontier[row], edge, there, event, step], np.int32))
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
    table, steps = np.zeros((2, len(codes), edges.shape[1]), np.uint32)
    for here, edge, there, event, step in found:
        table[number[here], edge] = number[there] << EVENT_BITS | event
        steps[number[here], edge] = step
    original, face_down = np.divmod(codes[is_decision].astype(np.uint32), kinds + 1)
    labels = automaton.label[original].astype(np.uint32)
    width, start = np.uint64(table.shape[1]), int(number[kinds])
    moves = table.flatten(), steps.flatten() if steps.any() else np.empty(0, np.uint32)
    return Shortcut(*moves, width, start, original, labels, face_down, *events.tables())
