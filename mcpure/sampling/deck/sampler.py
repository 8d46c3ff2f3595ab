"""Batches of rounds from shoes, under a fixed policy."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core.record import Codes, Floats, Record
from mcpure.provenance.fingerprint import digest
from mcpure.jit.random_bits import key_of
from mcpure.sampling.deck.cards import Cards, out_of_cards
from mcpure.sampling.deck.lockstep import LANES, RECENT_BITS, Played, deal_rounds, list_once, new_lanes
from mcpure.sampling.deck.one_shoe import new_shoe, shuffle
from mcpure.sampling.deck.prepared import Choices, Prepared
from mcpure.sampling.deck.shortcut import Shortcut, shortcut
from mcpure.sampling.task import Detail, Sampler
from mcpure.tabular.batch import Batch, Transitions
from mcpure.tabular.index import Index
from mcpure.tabular.policy import TabularPolicy

BATCH = 1 << 16
"""Rounds in a batch. Each batch begins a fresh shoe, so its last shoe is cut short."""

_BATCHES_IN_SPAN = 32
_SHOES = 2 * BATCH  # More than a batch can use.


@frozen(eq=False, slots=False)
class DeckSampler(Record, Sampler):
    """Shoe i of a batch has the same cards under every policy."""

    game: Prepared
    probability: Floats
    """By state, and position among its actions."""
    _behaviour: TabularPolicy | None = field(default=None)

    @property
    def span(self) -> int:
        return _BATCHES_IN_SPAN * BATCH

    @property
    def index(self) -> Index:
        return self.game.index

    @property
    def behaviour(self) -> TabularPolicy | None:
        return self._behaviour

    @cached_property
    def policy_key(self) -> str:
        return digest(self.probability)

    def for_worker(self) -> DeckSampler:
        """With numbers for states and actions, whose own classes a worker may not have."""
        game = self.game
        automaton = evolve(game.automaton, index=_nameless(game.automaton.index))
        return DeckSampler(Prepared(automaton, game.pack, _nameless(game.index)), self.probability)

    @cached_property
    def _choices(self) -> Choices:
        return self.game.choices(self.probability)

    @cached_property
    def _by_pair(self) -> Floats:
        return self.game.by_pair(self.probability)

    def _shortcut(self, by_step: bool) -> Shortcut:
        game = self.game
        possible = (self.probability > 0).reshape(-1, game.counts, self.probability.shape[1])
        possible = possible.any(axis=1)
        stops = by_step | (possible.sum(axis=1) > 1)
        return shortcut(game.automaton, len(game.pack.copies), possible, stops)

    @cached_property
    def _for_steps(self) -> Shortcut:
        return self._shortcut(by_step=True)

    @cached_property
    def _for_rounds(self) -> Shortcut:
        return self._shortcut(by_step=False)

    def batches(self, seed: int, start: int, stop: int, detail: Detail) -> Iterator[Batch]:
        automaton, pack, by_step = (
            self.game.automaton,
            self.game.pack,
            detail > Detail.TOTAL_REWARDS,
        )
        rules = self._for_steps if by_step else self._for_rounds
        # A shoe has at most `cut` rounds. Memory that is never touched costs nothing.
        lanes = new_lanes(pack, pack.cut * len(automaton.levels) + 1)
        rounds = min(BATCH, stop - start) + LANES * pack.cut
        steps = rounds * automaton.most_steps if by_step else rounds
        pair, episode = np.empty((2, steps), np.uint32)
        out = Played(pair, np.empty(steps), episode, np.empty(rounds, np.uint32))
        key = key_of(seed, start // self.span)
        for first in range(start, stop, BATCH):
            wanted, shoe = min(BATCH, stop - first), (first - start) // BATCH * _SHOES
            steps = deal_rounds(rules, pack, self._choices, key, shoe, wanted, by_step, lanes, out)
            if steps < 0:
                raise out_of_cards()
            batch = self._of_steps(out, wanted, steps) if by_step else self._of_rounds(out, wanted)
            dependent = pack.cut > 1 and not pack.infinite
            yield batch._replace(group=out.group[:wanted].copy()) if dependent else batch

    def cards(self, seed: int, shoe: int) -> Cards:
        """The kinds of card in one of the first batch's shoes, in the order in which they come."""
        pack = self.game.pack
        one = new_shoe(pack, self.game.automaton.longest)
        shuffle(pack, key_of(seed, 0), one, shoe)
        return one.cards if pack.infinite else one.cards[: len(pack.fresh)]

    def _batch(self, out: Played, episode: Codes, rounds: int) -> Batch:
        pair, reward = out.pair[: len(episode)], out.reward[: len(episode)]
        steps = Transitions(pair, self.index.state_of.take(pair), reward, self._by_pair.take(pair))
        transition = np.arange(len(episode), dtype=np.uint32)
        return Batch(transition, episode, np.zeros(rounds, np.bool_), steps, self.index)

    def _of_steps(self, out: Played, rounds: int, steps: int) -> Batch:
        episode = out.episode[:steps]
        return self._batch(out, episode[: episode.searchsorted(np.uint32(rounds))].copy(), rounds)

    def _of_rounds(self, out: Played, rounds: int) -> Batch:
        """Each distinct round once. Unless the game begins with a decision, its pair is any."""
        played, copies = np.empty((2, rounds), np.uint32)
        listed = list_once(out, np.zeros(1 << RECENT_BITS, np.uint32), played, copies)
        batch = self._batch(out, np.arange(listed, dtype=np.uint32), rounds)
        return batch._replace(repeats=False, played=played, copies=copies[:listed])


def _nameless(index: Index) -> Index:
    return evolve(index, states=range(len(index.states)), actions=range(len(index.actions)))
