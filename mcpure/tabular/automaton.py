"""Walking a deck game once, to write down every round as an automaton that cards drive."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from mcpure.core import checks
from mcpure.core.checks import brief
from mcpure.core.deck_game import Choose, Dealing, DeckGame, End, shoe_of
from mcpure.core.environment import Bounds, legal_actions
from mcpure.core.record import Flags, Floats, Ints, Record, array_field
from mcpure.provenance.fingerprint import spelled
from mcpure.tabular.index import Index, Numbering

DRAW, FACE_DOWN, PEEK, TURN_OVER, DECIDE, END = range(6)
_KINDS = dict(zip(Dealing, range(4), strict=True))

MOST_NODES = 300_000


@frozen(repr=False, slots=False, kw_only=True, eq=False)
class Automaton(Record):
    """A node is a position, with the cards that the face-down one may be. Node 0 starts a round.

    A node has an edge for each kind of card, or for each legal action. The automaton is the same
    for any number of each card.
    """

    index: Index
    kind: Ints = array_field(np.int64)
    """By node: DRAW, FACE_DOWN, PEEK, TURN_OVER, DECIDE or END."""
    label: Ints = array_field(np.int64)
    """By node: a decision's state in the index, or an end's number."""
    face_down: NDArray[np.uint64] = array_field(np.uint64)
    """By node: a bit for each kind of card that the face-down one may be; 0 if there is none."""
    successor: Ints = array_field(np.int64)
    """By node and edge: the next node, or −1 where there is no such edge."""
    bet: Ints = array_field(np.int64)
    """By node and edge: the bet made on the way, or 0."""
    payoff: Floats = array_field(np.float64)
    """By bet and end. Row 0 is each end's own reward."""

    @property
    def nodes(self) -> int:
        return len(self.kind)

    @cached_property
    def levels(self) -> list[Ints]:
        """The nodes by the longest way from them to an end, so that successors come first."""
        done, levels = np.append(self.kind == END, True), [np.flatnonzero(self.kind == END)]
        rest = np.flatnonzero(~done)
        while len(rest):
            ready = done[self.successor[rest]].all(axis=1)
            if not ready.any():
                raise ValueError(
                    "a round of the game can return to an earlier position, and so might never "
                    "end; let the position say how far the round has got"
                )
            levels.append(rest[ready])
            done[rest[ready]] = True
            rest = rest[~ready]
        return levels

    def most(self, weight: Floats | Flags) -> Floats:
        """By node: the most that a way to the end can weigh, with weights by node or by edge."""
        total, by_edge = np.append(np.zeros(self.nodes), -np.inf), weight.reshape(self.nodes, -1)
        for nodes in self.levels[1:]:
            total[nodes] = (total[self.successor[nodes]] + by_edge[nodes]).max(axis=1)
        return total[:-1]

    @cached_property
    def bounds(self) -> Bounds:
        """Limits on the return from any position, under any policy and discount."""

        def highest(payoff: Floats) -> float:
            best = payoff.max(axis=1, initial=0)
            return float(best[0] + self.most(np.where(self.bet > 0, best[self.bet], 0))[0])

        return -highest(-self.payoff), highest(self.payoff)

    @property
    def takes_a_card(self) -> Flags:
        return self.kind <= FACE_DOWN

    @cached_property
    def longest(self) -> int:
        """The most cards that a round could take, if the shoe had enough of each."""
        return int(self.most(self.takes_a_card)[0])

    @cached_property
    def most_steps(self) -> int:
        return int(self.most(self.kind == DECIDE)[0])

    @cached_property
    def digest(self) -> str:
        """The same for two automata just when their games play alike."""
        digest = hashlib.sha256(spelled((self.index.states, self.index.legal)).encode())
        for array in (self.kind, self.label, self.successor, self.bet, self.payoff):
            digest.update(array.data)
        return digest.hexdigest()


class _Walk:
    """The nodes found so far. The first position met with each key stands for all of them."""

    def __init__(self, game: DeckGame[Any]) -> None:
        self.game, self.cards = game, list(shoe_of(game).cards)
        self.found: list[tuple[Any, int]] = [(game.start(), 0)]
        """Each node's position, and a bit for each card that the face-down one may be."""
        self.numbers: dict[tuple[Hashable, int], int] = {}
        self.states, self.ends, self.bets = Numbering(), Numbering(), Numbering({(): 0})
        self.legal: list[tuple[Hashable, ...]] = []

    def label(self, turn: object) -> tuple[int, int]:
        """A node's kind and label."""
        if isinstance(turn, Dealing):
            return _KINDS[turn], 0
        if isinstance(turn, End):
            return END, self.ends[turn]
        if not isinstance(turn, Choose):
            raise TypeError(f"turn() gives a Dealing, a Choose or an End, not {brief(turn)}")
        state = self.states[turn.observation]
        if state == len(self.legal):
            self.legal.append(legal_actions(turn.actions, turn.observation))
        if turn.actions != self.legal[state]:
            raise ValueError(
                f"positions that look like {brief(turn.observation)} must have the same legal "
                f"actions, but one has {self.legal[state]} and another {turn.actions}"
            )
        return DECIDE, state

    def following(self, position: Any, down: int, kind: int, label: int) -> list[Any]:
        """By edge: the next position and the cards that may then lie face down, or None."""
        game, cards = self.game, self.cards
        if kind == END:
            if down:
                raise ValueError(f"the round ends with a card face down in {brief(position)}")
            return []
        if kind == DECIDE:
            return [(game.after_action(position, action), down) for action in self.legal[label]]
        if kind == DRAW:
            return [(game.after_card(position, card), down) for card in cards]
        if (kind == FACE_DOWN) == bool(down):
            problem = "a card is already" if down else "no card is"
            raise ValueError(f"{game.turn(position)} is due, but {problem} face down")
        if kind == FACE_DOWN:
            return [(game.after_card(position, None), (1 << len(cards)) - 1)] * len(cards)
        after = {i: game.after_card(position, c) for i, c in enumerate(cards) if down >> i & 1}
        edges: list[Any] = [None] * len(cards)
        for i, each in after.items():
            # A peek narrows the card down to those that lead to the same place.
            alike = (j for j in after if kind == PEEK and game.key(after[j]) == game.key(each))
            edges[i] = each, sum(1 << j for j in alike)
        return edges

    def edges(self, position: Any, following: list[Any]) -> tuple[list[int], list[int]]:
        """By edge: the next node, and the bet made."""
        key, bets, numbers, found = self.game.key, self.game.bets, self.numbers, self.found
        if not numbers:
            numbers[key(position), 0] = 0
        before, successors, made = len(bets(position)), [], []
        for edge in following:
            if edge is None:
                successors.append(-1)
                made.append(0)
                continue
            successors.append(node := numbers.setdefault((key(edge[0]), edge[1]), len(found)))
            new_bets = bets(edge[0])[before:]
            made.append(self.bets[tuple(new_bets)] if new_bets else 0)
            if node == len(found):
                found.append(edge)
        return successors, made

    def payoffs(self) -> Floats:
        ends: list[Any] = list(self.ends)
        new_bets: list[Any] = list(self.bets)[1:]
        rows = [[end.reward for end in ends]] + [
            [sum(self.game.payoff(bet, end.result) for bet in bets) for end in ends]
            for bets in new_bets
        ]
        limit = checks.LARGEST_REWARD
        return np.array(
            [[checks.number("a reward", x, -limit, limit) for x in row] for row in rows]
        )


def complete_index(states: Sequence[Hashable], legal: Sequence[Sequence[Hashable]]) -> Index:
    """The index of these states, each with its legal actions."""
    actions = Numbering()
    action_of = np.array([actions[action] for each in legal for action in each])
    state_of = np.repeat(np.arange(len(states), dtype=np.uint32), list(map(len, legal)))
    return Index(states, actions, state_of, action_of, complete=True)


def _padded(rows: list[list[int]], filler: int) -> Ints:
    lengths = np.array(list(map(len, rows)))
    array = np.full((len(rows), max(lengths.max(), 1)), filler)
    array[np.arange(array.shape[1]) < lengths[:, None]] = [x for row in rows for x in row]
    return array


def _walk(game: DeckGame[Any]) -> Automaton:
    walk, labels, successors, bets = _Walk(game), [], [], []
    for position, down in walk.found:  # Grows as it goes.
        try:
            labels.append(label := walk.label(game.turn(position)))
            successor, bet = walk.edges(position, walk.following(position, down, *label))
        except Exception as error:
            error.add_note(f"raised at the position {brief(position)} of {brief(game)}")
            if isinstance(error, TypeError) and "unhashable" in str(error):
                error.add_note("Positions, observations and bets must be hashable; use tuples")
            raise
        successors.append(successor)
        bets.append(bet)
        if len(walk.found) > MOST_NODES:
            raise ValueError(
                f"{brief(game)} has more than {MOST_NODES:,} positions. Give it a key(position) "
                "that leaves out what no longer matters, or make it an mc.Simulator"
            )
    kind, number = np.array(labels).T
    # Ends that settle everything alike need not be told apart.
    payoff, alike = np.unique(walk.payoffs(), axis=1, return_inverse=True)
    number[kind == END] = alike.ravel()[number[kind == END]]
    automaton = Automaton(
        index=complete_index(list(walk.states), walk.legal),
        kind=kind,
        label=number,
        face_down=np.array([down for _, down in walk.found], np.uint64),
        successor=_padded(successors, -1),
        bet=_padded(bets, 0),
        payoff=payoff,
    )
    _expect_whole_rounds(automaton)
    return automaton


def _expect_whole_rounds(automaton: Automaton) -> None:
    if automaton.most(-automaton.takes_a_card.astype(float))[0] == 0:
        raise ValueError("a round of the game can end without a card; every round takes one")
    undecided = np.zeros(1, np.int64)
    while len(undecided := undecided[automaton.kind[undecided] != DECIDE]):
        if (automaton.kind[undecided] == END).any() or automaton.bet[undecided].any():
            raise ValueError(
                "a round of the game can end, or make a bet, before any decision. A reward belongs "
                "to a step: where there is no choice, give a Choose with one action"
            )
        undecided = np.setdiff1d(automaton.successor[undecided], -1)


_remembered = lru_cache(maxsize=8)(_walk)


def is_built_in(game: DeckGame[Any]) -> bool:
    """Users' functions may read variables that a notebook changes, so theirs are walked afresh."""
    return type(game).__module__.startswith("mcpure.")


def automaton_of(game: DeckGame[Any]) -> Automaton:
    """Every round that `game` can deal."""
    return _remembered(game.whatever_the_shoe()) if is_built_in(game) else _walk(game)
