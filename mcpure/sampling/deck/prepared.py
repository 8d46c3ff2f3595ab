"""A deck game, made ready for kernels."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen

from mcpure.core.deck_game import DEAL, DeckGame
from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.jit.compiling import inlined
from mcpure.sampling.deck.cards import Pack, pack_of
from mcpure.tabular import graph
from mcpure.tabular.automaton import DECIDE, Automaton, automaton_of, complete_index
from mcpure.tabular.index import Index
from mcpure.tabular.policy import pair_probabilities, raise_fault


class Choices(NamedTuple):
    """A policy, by state of the index."""

    first_pair: Codes
    certain: Ints
    """The position of the action that is always taken, or −1."""
    cumulative: Floats
    """By state and position: the probability of that action or an earlier one."""


@inlined
def chosen(policy: Choices, state: Any, bits: np.uint64) -> int:
    """The position of an action drawn from the policy."""
    luck, action = (bits >> np.uint64(11)) * 2.0**-53, 0
    for position in range(policy.cumulative.shape[1]):
        action += luck >= policy.cumulative[state, position]
    return action


@frozen(eq=False)
class Prepared:
    """The automaton's state `s`, at the `c`-th true count, is state `s × counts + c` of `index`."""

    automaton: Automaton
    pack: Pack
    index: Index

    @property
    def counts(self) -> int:
        return 2 * self.pack.limit + 1

    @property
    def _positions(self) -> Ints:
        """By pair: its action's position among those of its state."""
        return np.arange(len(self.index.state_of)) - self.index.first_pair[self.index.state_of]

    def by_pair(self, probability: Floats) -> Floats:
        return probability[self.index.state_of, self._positions]

    def possible(self, probability: Floats) -> Flags:
        """By state of the automaton and position: whether the action is taken at any count."""
        by_count = probability.reshape(-1, self.counts, probability.shape[1])
        return np.asarray((by_count > 0).any(axis=1))

    def choices(self, probability: Floats) -> Choices:
        certain = np.where(probability.max(axis=1) == 1, probability.argmax(axis=1), -1)
        cumulative = probability[:, : self._positions.max() + 1].cumsum(axis=1)
        cumulative[cumulative == cumulative[:, -1:]] = 1  # Rounding must not pick one too far.
        return Choices(self.index.first_pair.astype(np.uint32), certain, cumulative)

    def probabilities(self, policy: AnyPolicy) -> Floats:
        """By state and position among its actions, or the first fault that `policy` would meet."""
        automaton, index = self.automaton, self.index
        table = np.zeros((len(index.states), automaton.successor.shape[1]))
        table[index.state_of, self._positions] = pair_probabilities(policy, index)
        deciding, edges = automaton.kind == DECIDE, automaton.successor >= 0
        edges[deciding] = self.possible(table)[automaton.label[deciding]]
        start = np.arange(automaton.nodes) == 0
        reached = graph.reached(start, np.nonzero(edges)[0], automaton.successor[edges])
        met = automaton.label[reached & deciding]
        faults = np.argwhere(np.isnan(table[:, 0]).reshape(-1, self.counts)[met])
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
        face_down=np.pad(automaton.face_down, (1, 0)),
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
