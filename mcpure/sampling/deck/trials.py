"""Trying every action on the same cards, at each decision that a policy meets in a shoe.

A trial's return G is mostly the luck of the cards, and that luck can be measured. With V the
values on an infinite deck, a card is lucky by V(after it) − E[V(after the next card)], where the
mean is over the cards that are really left. Luck averages zero, so G less all its luck (a control
variate) has the mean of G, and a small part of its variance.
"""

from typing import NamedTuple

import numpy as np

from mcpure.core.record import Floats, Ints
from mcpure.jit.compiling import inlined, kernel
from mcpure.jit.random_bits import key_of
from mcpure.progress import stop_if_abandoned
from mcpure.sampling.deck.cards import Pack, out_of_cards
from mcpure.sampling.deck.one_shoe import (
    Moves,
    OneShoe,
    card_at,
    counted,
    deal_past,
    moves_of,
    new_shoe,
    refill,
)
from mcpure.sampling.deck.prepared import Prepared
from mcpure.tabular.automaton import DECIDE, END, FACE_DOWN, TURN_OVER

_AT_ONCE = 1 << 19  # Rounds between chances to hear Ctrl-C.


class Guide(NamedTuple):
    """Values on an infinite deck."""

    rest: Floats
    """By node: the rest of the round, apart from bets already made."""
    bets: Floats
    """By node and bet."""


class Trials(NamedTuple):
    """By state of the index."""

    visits: Floats
    returns: Floats
    """The sum of the trials of the action at each position, without their luck."""
    true_counts: Floats
    """The sum of the true counts, not rounded."""


class Positions(NamedTuple):
    """Two policies, as the position of the action in each state of the automaton."""

    played: Ints
    """The one that plays the rounds, and so comes to the decisions."""
    then: Ints
    """The one by which each trial goes on."""


class _Hands(NamedTuple):
    """Working space."""

    left: Ints
    """By kind: the cards still in the shoe."""
    left_in_trial: Ints
    bets: Ints


@inlined
def _worth(moves: Moves, guide: Guide, node: int, edge: int, bets: Ints, made: int) -> float:
    """What following an edge is worth on an infinite deck, with the bets made in this trial."""
    there = np.uint64(moves.successor[node, edge])
    worth = guide.rest[there] + guide.bets[there, np.uint64(moves.bet[node, edge])]
    for i in range(made):
        worth += guide.bets[there, np.uint64(bets[i])]
    return worth  # type: ignore[no-any-return]


@inlined
def _luck(
    moves: Moves, guide: Guide, node: int, card: int, down: int, hands: _Hands, made: int
) -> float:
    """A card that is looked at may be any of those unseen, `down` among them."""
    total = cards = 0.0
    for kind in range(len(hands.left)):
        if moves.successor[node, kind] >= 0:
            copies = hands.left_in_trial[kind] + (kind == down)
            total += copies * _worth(moves, guide, node, kind, hands.bets, made)
            cards += copies
    return _worth(moves, guide, node, card, hands.bets, made) - total / cards


@inlined
def _trial(
    moves: Moves, pack: Pack, guide: Guide, choice: Ints, key: np.uint64, shoe: OneShoe,
    hands: _Hands, node: int, edge: int, gone: int, down: int,
) -> float:  # fmt: skip
    """Take the action `edge`, and then follow the policy: the return, less its luck."""
    for kind in range(len(hands.left)):
        hands.left_in_trial[kind] = hands.left[kind]
    made, luck = 0, 0.0
    while True:
        hands.bets[made] = moves.bet[node, edge]
        made += moves.bet[node, edge] != 0
        node = moves.successor[node, edge]
        kind = moves.kind[node]
        if kind == END:
            break
        if kind == DECIDE:
            edge = choice[moves.label[node]]
            continue
        draws = kind <= FACE_DOWN
        edge = card_at(pack, key, shoe, gone) if draws else down
        if edge < 0:
            return np.nan
        if gone < len(pack.fresh):  # Once the discards are dealt again, `left` no longer holds.
            luck += _luck(moves, guide, node, edge, -1 if draws else down, hands, made)
        down = edge if kind == FACE_DOWN else down
        hands.left_in_trial[edge] -= draws
        gone += draws
    total = moves.payoff[0, moves.label[node]]
    for i in range(made):
        total += moves.payoff[hands.bets[i], moves.label[node]]
    return total - luck  # type: ignore[no-any-return]


@kernel
def _try_actions(
    moves: Moves, pack: Pack, guide: Guide, policy: Positions, actions: Ints, key: np.uint64,
    number: int, wanted: int, shoe: OneShoe, hands: _Hands, out: Trials,
) -> int:  # fmt: skip
    """Play whole shoes from this `number` on; say how many rounds, or −1 if the cards ran short."""
    none, size, then, rounds = len(pack.copies), len(pack.fresh), policy.then, 0
    while rounds < wanted:
        refill(pack, shoe, number)
        number += 1
        for kind in range(none):
            hands.left[kind] = pack.copies[kind]
        node, gone, down = 0, 0, none
        while node or gone < pack.cut:
            kind, label = moves.kind[node], moves.label[node]
            if kind == END:
                node, shoe.place[0].discards, rounds = 0, gone, rounds + 1
                continue
            if kind == DECIDE:
                edge = policy.played[label]
                if actions[label] > 1 and gone < size:
                    state, count = counted(pack, shoe, label, gone, down)
                    out.visits[state] += 1
                    out.true_counts[state] += count
                    for action in range(actions[label]):
                        out.returns[state, action] += _trial(
                            moves, pack, guide, then, key, shoe, hands, node, action, gone, down
                        )
            elif kind <= FACE_DOWN:
                edge = card_at(pack, key, shoe, gone)
                if edge < 0:
                    return -1
                down = edge if kind == FACE_DOWN else down
                hands.left[edge] -= 1
                deal_past(pack, shoe, gone, edge)
                gone += 1
            else:
                edge, down = down, none if kind == TURN_OVER else down
            node = moves.successor[node, edge]
    return rounds


def try_actions(
    game: Prepared, guide: Guide, policy: Positions, rounds: int, seed: int, part: int
) -> Trials:
    """Play about so many rounds. Each `part` has shoes of its own."""
    automaton, states = game.automaton, len(game.index.states)
    actions = np.diff(automaton.index.first_pair)
    out = Trials(np.zeros(states), np.zeros((states, actions.max())), np.zeros(states))
    left = np.empty((2, len(game.pack.copies)), np.int64)
    hands = _Hands(left[0], left[1], np.empty(len(automaton.levels), np.int64))
    shoe, key = new_shoe(game.pack, automaton.longest), key_of(seed, part, learning=True)
    moves, number = moves_of(automaton), 0
    while rounds > 0:
        stop_if_abandoned()
        wanted = min(rounds, _AT_ONCE)
        played = _try_actions(
            moves, game.pack, guide, policy, actions, key, number, wanted, shoe, hands, out
        )
        if played < 0 or np.isnan(out.returns).any():
            raise out_of_cards()
        rounds, number = rounds - played, int(shoe.place[0]["number"]) + 1
    return out
