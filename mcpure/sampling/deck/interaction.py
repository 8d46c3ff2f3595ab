"""An agent at a deck game, one round at a time.

A step's reward waits for its bets to be settled. So a round is played to its end first, and only
then shown to the learner, even to one that updates step by step.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.jit.compiling import by_class, inlined, kernel
from mcpure.jit.random_bits import HALF, Words, below, key_of, random_bits
from mcpure.sampling.alias import AliasTables, alias_tables, sample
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
from mcpure.sampling.deck.prepared import Choices, Prepared, chosen
from mcpure.sampling.in_turn import EpisodeBuffer, conclude
from mcpure.sampling.interaction import AnyAgent, Interaction, Played, not_soft
from mcpure.tabular.automaton import DECIDE, END, FACE_DOWN, TURN_OVER
from mcpure.tabular.experience import NO_STATE, Decision, Step, act, update
from mcpure.tabular.index import Index
from mcpure.tabular.infinite_deck import reach_at_random

_FOR_ACTIONS, _FOR_STARTS = np.uint64(1) << HALF, np.uint64(2) << HALF
"""Turns past those that shuffle."""


class _Game(NamedTuple):
    moves: Moves
    pack: Pack
    first_pair: Codes
    key: np.uint64
    gamma: float


class _Starts(NamedTuple):
    """Outcome i is to take `action[i]` at `node[i]`."""

    tables: AliasTables
    node: Ints
    action: Ints
    face_down: Words


class _Behaviour(NamedTuple):
    choices: Choices
    by_pair: Floats


class _Bets(NamedTuple):
    bet: Ints
    step: Ints


@inlined
def _start(game: _Game, starts: Any, number: int) -> tuple[int, int, int]:
    """The first node, the action there or −1, and the face-down card."""
    down: Any = len(game.pack.copies)
    if starts is None:
        return 0, -1, down
    turn, fresh = _FOR_STARTS, game.pack.fresh
    start = sample(starts.tables, starts.tables.handles[0], random_bits(game.key, number, turn))
    possible = starts.face_down[start]
    while possible and not possible >> np.uint64(down) & np.uint64(1):
        turn += np.uint64(1)
        down = np.int64(fresh[below(len(fresh), random_bits(game.key, number, turn))])
    return starts.node[start], starts.action[start], down


@inlined
def _decision(game: _Game, number: int, state: Any, step: int, epsilon: float) -> Decision:
    bits = random_bits(game.key, number, _FOR_ACTIONS + np.uint64(step))
    return Decision(np.int64(state), step, epsilon, bits)  # type: ignore[arg-type]


@inlined
def _play_round(
    game: _Game, learner: Any, behaviour: Any, starts: Any, number: int, epsilon: float,
    shoe: OneShoe, bets: _Bets, buffer: EpisodeBuffer,
) -> int:  # fmt: skip
    """Put a round's steps in `buffer`, and say how many there are; 0 if the cards ran short."""
    moves, pack, taken = game.moves, game.pack, buffer.taken
    node, first_action, down = _start(game, starts, number)
    gone, steps, made = shoe.place[0].discards, 0, 0
    edge: Any = 0
    while moves.kind[node] != END:
        kind = moves.kind[node]
        if kind == DECIDE:
            state = counted(pack, shoe, moves.label[node], gone, down)[0]
            decision, probability = _decision(game, number, state, steps, epsilon), np.nan
            if steps == 0 and first_action >= 0:
                edge = first_action
            elif behaviour is None:
                edge = np.int64(act(learner, decision))
            else:
                edge = chosen(behaviour.choices, state, decision.bits)
                probability = behaviour.by_pair[game.first_pair[state] + edge]
            taken.state[steps], taken.pair[steps] = state, game.first_pair[state] + edge
            taken.reward[steps], taken.probability[steps] = 0.0, probability
            steps += 1
        elif kind <= FACE_DOWN:
            edge = card_at(pack, game.key, shoe, gone)
            if edge < 0:
                return 0
            deal_past(pack, shoe, gone, edge)
            down, gone = edge if kind == FACE_DOWN else down, gone + 1
        else:
            edge, down = down, len(pack.copies) if kind == TURN_OVER else down
        bets.bet[made], bets.step[made] = moves.bet[node, edge], steps - 1
        made += moves.bet[node, edge] != 0
        node = moves.successor[node, edge]
    taken.reward[steps - 1] = moves.payoff[0, moves.label[node]]
    for i in range(made):
        taken.reward[bets.step[i]] += moves.payoff[bets.bet[i], moves.label[node]]
    shoe.place[0].discards = gone
    return steps


def _show_steps(
    learner: Any, game: _Game, number: int, epsilon: float, steps: int, taken: Any
) -> None:
    for t in range(steps):
        following = np.int64(taken.state[t + 1]) if t + 1 < steps else NO_STATE
        state, pair = np.int64(taken.state[t]), np.int64(taken.pair[t])
        decision = _decision(game, number, following, t + 1, epsilon)
        update(learner, Step(state, pair, taken.reward[t], decision, False))  # type: ignore[arg-type]


def _show_none(
    learner: Any, game: _Game, number: int, epsilon: float, steps: int, taken: Any
) -> None:
    pass


_show = by_class(lambda learner: _show_steps if learner.updates_by is Step else _show_none)


@kernel
def _play_rounds(
    game: _Game, learner: Any, behaviour: Any, starts: Any, first: int, epsilon: Floats,
    outcomes: Floats, shoe: OneShoe, bets: _Bets, buffer: EpisodeBuffer,
) -> bool:  # fmt: skip
    """Say whether the cards sufficed. A shoe goes by the number of its first round."""
    for i in range(len(epsilon)):
        number = first + i
        if game.pack.infinite or not 0 < shoe.place[0].discards < game.pack.cut:
            refill(game.pack, shoe, number)
        steps = _play_round(
            game, learner, behaviour, starts, number, epsilon[i], shoe, bets, buffer
        )
        if not steps:
            return False
        _show(learner, game, number, epsilon[i], steps, buffer.taken)
        conclude(learner, steps, game.gamma, number, epsilon[i:], outcomes[:, i:], buffer)
    return True


@kernel
def _deal_up_to(pack: Pack, key: np.uint64, shoe: OneShoe, number: int, discards: int) -> None:
    refill(pack, shoe, number)
    for gone in range(discards):
        deal_past(pack, shoe, gone, card_at(pack, key, shoe, gone))
    shoe.place[0].discards = discards


def _soft_behaviour(game: Prepared, agent: AnyAgent) -> _Behaviour | None:
    if agent.behaviour is None:
        return None
    probability = game.probabilities(agent.behaviour)
    if not (by_pair := game.by_pair(probability)).all():
        raise not_soft(*game.index.pair(int(by_pair.argmin())))
    return _Behaviour(game.choices(probability), by_pair)


class DeckInteraction(Interaction):
    def __init__(self, game: Prepared, agent: AnyAgent, seed: int) -> None:
        automaton, first_pair = game.automaton, game.index.first_pair
        self._prepared, self._agent, self.max_steps = game, agent, automaton.most_steps
        key, moves = key_of(seed, 0, learning=True), moves_of(automaton)
        self._game = _Game(moves, game.pack, first_pair.astype(np.uint32), key, agent.gamma)
        self._behaviour = _soft_behaviour(game, agent)
        self._starts: _Starts | None = None
        self._shoe = new_shoe(game.pack, automaton.longest)
        self._bets = _Bets(*np.empty((2, len(automaton.levels)), np.int64))
        pairs = 0 if agent.every_visit else len(game.index.state_of)
        self._buffer = EpisodeBuffer.empty(automaton.most_steps + 1, pairs)
        agent.add_states(np.diff(first_pair))

    def index(self) -> Index:
        return self._prepared.index

    def start_from(self, weights: Floats) -> None:
        node, action, pair, share = self._look_alikes
        tables = alias_tables(np.zeros_like(pair), weights[pair] * share, 1)
        self._starts = _Starts(tables, node, action, self._prepared.automaton.face_down[node])

    def start_as_usual(self) -> None:
        self._starts = None

    def startable(self) -> Flags:
        return np.full(len(self.index().states), self._game.pack.infinite)

    @cached_property
    def _look_alikes(self) -> tuple[Ints, Ints, Ints, Floats]:
        """Each node and action, its pair, and its share of that pair's starts.

        The shares are those of random play. A greedy action also gets the returns of rounds that
        come by, so with even shares it would be judged in other positions than its rivals are.
        """
        automaton = self._prepared.automaton
        node, action = np.nonzero((automaton.kind == DECIDE)[:, None] & (automaton.successor >= 0))
        pair = automaton.index.first_pair[automaton.label[node]] + action
        reach = reach_at_random(automaton, self._game.pack.copies)[node]
        return node.copy(), action.copy(), pair, reach / np.bincount(pair, reach)[pair]

    def play(self, first: int, epsilon: Floats, horizon: int, outcomes: Floats) -> Played:
        if not _play_rounds(
            self._game, self._agent.state, self._behaviour, self._starts, first, epsilon, outcomes,
            self._shoe, self._bets, self._buffer,
        ):  # fmt: skip
            raise out_of_cards()
        return Played(len(epsilon), 0)

    @property
    def random_state(self) -> str | None:
        """The shoe in use, and how many of its cards are gone."""
        place, pack = self._shoe.place[0], self._game.pack
        in_use = not pack.infinite and 0 < place["discards"] < pack.cut
        return f"{place['number']} {place['discards']}" if in_use else None

    def resume(self, index: Index, random_state: str | None) -> None:
        super().resume(index, random_state)
        if random_state is not None:
            number, discards = map(int, random_state.split())
            if not 0 < discards < self._game.pack.cut:
                raise ValueError(f"cannot resume in a shoe of which {discards} cards are gone")
            _deal_up_to(self._game.pack, self._game.key, self._shoe, number, discards)
