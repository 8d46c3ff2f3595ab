"""Batches of rounds from shoes, under a fixed policy."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from attrs import evolve, frozen

from mcpure.core.record import Codes, Flags, Floats
from mcpure.jit.random_bits import key_of
from mcpure.provenance.fingerprint import digest
from mcpure.sampling.deck.cards import Cards, Pack, out_of_cards
from mcpure.sampling.deck.lockstep import (
    LANES,
    RECENT_BITS,
    Played,
    deal_rounds,
    list_once,
    new_lanes,
)
from mcpure.sampling.deck.one_shoe import new_shoe, shuffle
from mcpure.sampling.deck.prepared import Choices, Prepared
from mcpure.sampling.deck.shortcut import Shortcut, shortcut
from mcpure.sampling.task import Detail, Sampler
from mcpure.tabular.batch import Batch, Transitions
from mcpure.tabular.index import Index
from mcpure.tabular.policy import TabularPolicy

BATCH = 1 << 16
"""Rounds in a batch. Each batch begins a fresh shoe, so its last shoe is cut short."""

_BATCHES_IN_SPAN = 128
_SHOES = 2 * BATCH  # More than a batch can use.


class _Shortcuts(dict[bool, Shortcut]):
    """By whether every step is wanted. Each is made when it is first needed."""

    def __init__(self, game: Prepared, possible: Flags) -> None:
        self._game, self._possible = game, possible

    def __missing__(self, by_step: bool) -> Shortcut:
        return self.setdefault(by_step, shortcut(self._game, self._possible, by_step))


@frozen(eq=False, kw_only=True)
class DeckSampler(Sampler):
    """Shoe i of a batch has the same cards under every policy."""

    pack: Pack
    index: Index
    shortcuts: dict[bool, Shortcut]
    choices: Choices
    probability: Floats
    """By pair."""
    most_moves: int
    """Edges of the automaton in one round."""
    most_steps: int
    behaviour: TabularPolicy | None
    policy_key: str

    @staticmethod
    def of(game: Prepared, probability: Floats, behaviour: TabularPolicy | None) -> DeckSampler:
        """For a policy's probabilities by state and position."""
        return DeckSampler(
            pack=game.pack,
            index=game.index,
            shortcuts=_Shortcuts(game, game.possible(probability)),
            choices=game.choices(probability),
            probability=game.by_pair(probability),
            most_moves=len(game.automaton.levels),
            most_steps=game.automaton.most_steps,
            behaviour=behaviour,
            policy_key=digest(probability),
        )

    @property
    def span(self) -> int:
        return _BATCHES_IN_SPAN * BATCH

    def for_worker(self) -> DeckSampler:
        """With numbers for states and actions, whose own classes a worker may not have."""
        states, actions = range(len(self.index.states)), range(len(self.index.actions))
        return evolve(
            self,
            index=evolve(self.index, states=states, actions=actions),
            shortcuts={by_step: self.shortcuts[by_step] for by_step in (False, True)},
            behaviour=None,
        )

    def for_pairing(self) -> DeckSampler:
        """From an infinite deck, each round has cards of its own, whatever earlier ones took."""
        return evolve(self, pack=self.pack._replace(cut=1)) if self.pack.infinite else self

    def batches(self, seed: int, start: int, stop: int, detail: Detail) -> Iterator[Batch]:
        pack, by_step = self.pack, detail > Detail.TOTAL_REWARDS
        rules, key = self.shortcuts[by_step], key_of(seed, start // self.span)
        # A shoe has at most `cut` rounds. Memory that is never touched costs nothing.
        lanes = new_lanes(pack, pack.cut * self.most_moves + 1)
        rounds = min(BATCH, stop - start) + LANES * pack.cut
        steps = rounds * self.most_steps if by_step else rounds
        pair, episode = np.empty((2, steps), np.uint32)
        out = Played(pair, np.empty(steps), episode, np.empty(rounds, np.uint32))
        for first in range(start, stop, BATCH):
            wanted, shoe = min(BATCH, stop - first), (first - start) // BATCH * _SHOES
            steps = deal_rounds(rules, pack, self.choices, key, shoe, wanted, by_step, lanes, out)
            if steps < 0:
                raise out_of_cards()
            batch = self._of_steps(out, wanted, steps) if by_step else self._of_rounds(out, wanted)
            dependent = pack.cut > 1 and not pack.infinite
            yield batch._replace(group=out.group[:wanted].copy()) if dependent else batch

    def cards(self, seed: int, shoe: int) -> Cards:
        """The kinds of card in one of the first batch's shoes, in the order in which they come."""
        pack, one = self.pack, new_shoe(self.pack, self.most_moves)
        shuffle(pack, key_of(seed, 0), one, shoe)
        return one.cards if pack.infinite else one.cards[: len(pack.fresh)]

    def _batch(self, out: Played, episode: Codes, rounds: int) -> Batch:
        pair, reward = out.pair[: len(episode)], out.reward[: len(episode)]
        steps = Transitions(
            pair, self.index.state_of.take(pair), reward, self.probability.take(pair)
        )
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
