"""A deck game whose cards are put back: what each position is worth, and the game's table."""

from functools import lru_cache
from typing import Any

import attrs
import numpy as np
from attrs import field, frozen
from scipy import sparse

from mcpure.core.deck_game import DeckGame, shoe_of
from mcpure.core.record import Floats, Ints
from mcpure.tabular.automaton import DECIDE, Automaton, automaton_of, is_built_in
from mcpure.tabular.table import Table


class NoTableError(ValueError):
    """A deck game can be sampled, but has no exact values."""


def edge_probabilities(automaton: Automaton, copies: Ints) -> Floats:
    """By node and edge: how likely each card is, given any peek. A legal action has 1."""
    exists = automaton.successor >= 0
    weight = exists * np.pad(copies, (0, exists.shape[1] - len(copies)))
    by_card = weight / np.maximum(weight.sum(axis=1, keepdims=True), 1)
    return np.where((automaton.kind == DECIDE)[:, None], exists, by_card)


def reach_at_random(automaton: Automaton, copies: Ints) -> Floats:
    """By node: how likely a round is to come there, if every action is as likely as the next."""
    probability, reach = edge_probabilities(automaton, copies), np.zeros(automaton.nodes + 1)
    reach[0] = 1
    for nodes in automaton.levels[:0:-1]:
        share = probability[nodes] / probability[nodes].sum(axis=1, keepdims=True)
        np.add.at(reach, automaton.successor[nodes], reach[nodes, None] * share)
    return reach[:-1]


def _backed_up(automaton: Automaton, probability: Floats, at_end: Floats, gain: Floats) -> Floats:
    """By node, and by column of `at_end`: the mean over cards, and the best over actions."""
    value = np.zeros((automaton.nodes + 1, at_end.shape[1]))
    ends = automaton.levels[0]
    value[ends] = at_end[automaton.label[ends]]
    for nodes in automaton.levels[1:]:
        deciding = automaton.kind[nodes] == DECIDE
        drawing, choosing = nodes[~deciding], nodes[deciding]
        value[-1] = 0  # Where there is no edge.
        later = value[automaton.successor[drawing]] + gain[drawing, :, None]
        value[drawing] = (probability[drawing, None, :] @ later)[:, 0]
        value[-1] = -np.inf
        value[choosing] = (value[automaton.successor[choosing]] + gain[choosing, :, None]).max(1)
    return value[:-1]


def bet_values(automaton: Automaton, probability: Floats, sign: int = 1) -> Floats:
    """By node and bet: the most, or with a `sign` of −1 the least, that it can expect to win.

    Column 0 is for no bet.
    """
    at_end = sign * automaton.payoff.T
    at_end[:, 0] = 0
    return sign * _backed_up(automaton, probability, at_end, np.zeros_like(probability))


def optimal_values(automaton: Automaton, probability: Floats, of_bets: Floats) -> Floats:
    """By node: the most that the rest of the round is worth, apart from bets already made."""
    gain = of_bets[automaton.successor, automaton.bet]
    return _backed_up(automaton, probability, automaton.payoff[:1].T, gain)[:, 0]


def _settled_gains(automaton: Automaton, probability: Floats, name: str) -> Floats:
    """By node and edge: what the bet made there expects to win, whatever is decided later."""
    most, least = (
        bet_values(automaton, probability, sign)[automaton.successor, automaton.bet]
        for sign in (1, -1)
    )
    if (most - least > 1e-9 * np.abs(automaton.payoff).max()).any():
        raise NoTableError(
            f"{name} has no table, because what a bet wins depends on later decisions. "
            "Keep that bet in the position's key, and pay it with End(reward)"
        )
    return most


def _matrix(weights: Floats, here: Any, there: Any, shape: tuple[int, int]) -> Any:
    return sparse.csr_matrix((weights, (here, there)), shape=shape)


@frozen(repr=False, slots=False, kw_only=True, eq=False)
class DeckTable(Table):
    """A table that knows its game, so that whoever samples it is dealt real rounds."""

    game: DeckGame[Any] = field()


def deck_table(game: DeckGame[Any]) -> DeckTable:
    """What `mc.tabulate` gives for a deck game."""
    return (_remembered_with_game if is_built_in(game) else _with_game)(game)


def _with_game(game: DeckGame[Any]) -> DeckTable:
    return DeckTable(game=game, **attrs.asdict(table_of(game), recurse=False))


def table_of(game: DeckGame[Any], automaton: Automaton | None = None) -> Table:
    """A row for each position in which the agent decides.

    A choice's reward is its expected one. So the table gives exact values, but its returns vary
    less than the game's.
    """
    if not shoe_of(game).infinite:
        raise NoTableError(
            f"{game} deals from a shoe, so it has no table: exact values need an infinite deck"
        )
    return (_remembered if is_built_in(game) else _table)(game, automaton or automaton_of(game))


def _table(game: DeckGame[Any], automaton: Automaton) -> Table:
    successor, nodes = automaton.successor, automaton.nodes
    probability = edge_probabilities(automaton, np.array(list(game.shoe.cards.values())))
    gain = _settled_gains(automaton, probability, repr(game))
    deciding = automaton.kind == DECIDE
    decisions = np.flatnonzero(deciding)

    # After the last decision, one move leads to the end, and gains all that is left to gain.
    last = automaton.most(deciding) == 0
    left = _backed_up(automaton, probability, automaton.payoff[:1].T, gain)[:, 0]
    expected = np.where(last, left, (probability * gain).sum(axis=1) * ~deciding)
    here, edge = np.nonzero((probability > 0) & ~(deciding | last)[:, None])
    dealt = _matrix(probability[here, edge], here, successor[here, edge], (nodes, nodes))
    (stops,) = np.nonzero(deciding | last)
    column = np.where(deciding, np.cumsum(deciding) - 1, len(decisions))
    stopped = _matrix(np.ones(len(stops)), stops, column[stops], (nodes, len(decisions) + 1))

    # Follow each choice, and as one more the start, through the cards up to the next decision.
    row, action = np.nonzero(successor[decisions] >= 0)
    first = np.append(successor[decisions[row], action], 0)
    reward = np.append(gain[decisions[row], action], 0)
    moving = _matrix(np.ones(len(first)), np.arange(len(first)), first, (len(first), nodes))
    outcomes = sparse.csr_matrix((len(first), len(decisions) + 1))
    while moving.nnz:
        reward += moving @ expected
        outcomes, moving = outcomes + moving @ stopped, moving @ dealt
    outcomes.sort_indices()
    choices = outcomes[:-1]
    return Table(
        name=repr(game),
        index=automaton.index,
        observation=automaton.label[decisions].astype(np.uint32),
        initial=outcomes[-1].toarray()[0, :-1],
        first_outcome=choices.indptr,
        probability=choices.data,
        reward=np.repeat(reward[:-1], np.diff(choices.indptr)),
        successor=np.where(choices.indices < len(decisions), choices.indices, -1),
        drawing=game.layout(automaton.index.states),
    )


_remembered = lru_cache(maxsize=2)(_table)
_remembered_with_game = lru_cache(maxsize=2)(_with_game)
