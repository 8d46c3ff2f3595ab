"""A deck game, made ready for kernels."""

from __future__ import annotations

from typing import Any

import numpy as np
from attrs import evolve, frozen

from mcpure.core.deck_game import DEAL, DeckGame
from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Floats
from mcpure.sampling.deck.cards import Pack, pack_of
from mcpure.tabular import graph
from mcpure.tabular.automaton import DECIDE, Automaton, automaton_of, complete_index
from mcpure.tabular.index import Index
from mcpure.tabular.policy import pair_probabilities, raise_fault


@frozen(eq=False)
class Prepared:
    """The automaton's state `s`, at the `c`-th true count, is state `s × counts + c` of `index`."""

    automaton: Automaton
    pack: Pack
    index: Index

    @property
    def counts(self) -> int:
        return 2 * self.pack.limit + 1

    def probabilities(self, policy: AnyPolicy) -> Floats:
        """By state and position among its actions, or the first fault that `policy` would meet."""
        automaton, index = self.automaton, self.index
        by_pair = pair_probabilities(policy, index)
        table = np.zeros((len(index.states), automaton.successor.shape[1]))
        table[index.state_of, np.arange(len(by_pair)) - index.first_pair[index.state_of]] = by_pair
        by_count = table.reshape(-1, self.counts, table.shape[1])
        deciding, edges = automaton.kind == DECIDE, automaton.successor >= 0
        edges[deciding] = (by_count > 0).any(axis=1)[automaton.label[deciding]]
        start = np.arange(automaton.nodes) == 0
        reached = graph.reached(start, np.nonzero(edges)[0], automaton.successor[edges])
        met = automaton.label[reached & deciding]
        faults = np.argwhere(np.isnan(by_count[:, :, 0])[met])
        if len(faults):
            raise_fault(policy, index, met[faults[0, 0]] * self.counts + faults[0, 1])
        return np.nan_to_num(table)


def _with_a_deal(automaton: Automaton) -> Automaton:
    """With a first decision, to deal, in a new last state."""
    first = np.full(automaton.successor.shape[1], -1)
    first[0] = 1
    return evolve(
        automaton,
        index=complete_index([*automaton.index.states, None], [*automaton.index.legal, (DEAL,)]),
        kind=np.append(DECIDE, automaton.kind),
        label=np.append(len(automaton.index.states), automaton.label),
        successor=np.vstack([first, automaton.successor + (automaton.successor >= 0)]),
        bet=np.pad(automaton.bet, ((1, 0), (0, 0))),
    )


def prepare(game: DeckGame[Any]) -> Prepared:
    automaton, shoe = automaton_of(game), game.shoe
    if shoe.count is None:
        return Prepared(automaton, pack_of(shoe), automaton.index)
    automaton = _with_a_deal(automaton)
    states, legal = automaton.index.states, automaton.index.legal
    counts = shoe.count.true_counts
    index = complete_index(
        [game.counted(state, count) for state in states for count in counts],
        [actions for actions in legal for _ in counts],
    )
    return Prepared(automaton, pack_of(shoe), index)
