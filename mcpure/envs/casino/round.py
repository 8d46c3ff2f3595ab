"""The order of play. Exact values, the compiled shoe and dealing by hand all come from here."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from typing import Literal

from attrs import evolve, frozen

from mcpure.core.deck_game import Choose, Dealing, End, Turn
from mcpure.envs.blackjack.rules import dealer_draws
from mcpure.envs.cards import ACE, Card, Hand
from mcpure.envs.casino import rules as house
from mcpure.envs.casino.rules import (
    DECLINE,
    DOUBLE,
    HIT,
    INSURE,
    SPLIT,
    STICK,
    SURRENDER,
    Bet,
    Rules,
    State,
)

Stage = Literal[
    "first card", "up card", "second card", "hole card", "insurance", "peek", "natural",
    "play", "hit", "double", "turn over", "dealer draws", "over",
]  # fmt: skip

# Listing every round meets the same few hands some hundred thousand times.
_remembered = lru_cache(maxsize=1 << 14)
_plus, _hand, _bet, _actions = (
    _remembered(Hand.plus), _remembered(Hand), _remembered(Bet), _remembered(house.hand_actions)
)  # fmt: skip


@frozen
class Round:
    """The table in the course of a round."""

    stage: Stage = "first card"
    hand: Hand = Hand(())
    """The hand being played."""
    dealer: Hand = Hand(())
    """The dealer's cards that are face up."""
    waiting: tuple[Card, ...] = ()
    """The first cards of split hands that are still to be played."""
    hands: int = 1
    bets: tuple[Bet, ...] = ()
    """Any insurance, and the hands that are finished."""
    live: bool = False
    """Whether the dealer has to draw against any of those."""

    def at(self, stage: Stage, hand: Hand) -> Round:
        """The same table at another stage, with this hand being played."""
        return Round(stage, hand, self.dealer, self.waiting, self.hands, self.bets, self.live)


def turn(rules: Rules, table: Round) -> Turn:
    """What happens next."""
    match table.stage:
        case "hole card":
            return Dealing.FACE_DOWN
        case "insurance":
            return _decision(table, (DECLINE, INSURE))
        case "peek":
            return Dealing.PEEK
        case "natural":  # Either side's. There is no choice, but an episode takes a step.
            return _decision(table, (STICK,))
        case "play":
            return _decision(table, _actions(rules, table.hand, table.hands))
        case "turn over":
            return Dealing.TURN_OVER
        case "over":
            return End(result=table.dealer)
        case _:
            return Dealing.DRAW


def _decision(table: Round, actions: tuple[str, ...]) -> Choose:
    hand, up_card = table.hand, table.dealer.cards[0]
    state = State(hand.total, up_card.value, hand.usable_ace, table.hands > 1, actions)
    return Choose(state, actions)


def after_card(rules: Rules, table: Round, card: Card) -> Round:
    """The table after a card is dealt, peeked at or turned over."""
    match table.stage:
        case "first card":
            return table.at("up card", Hand.of(card))
        case "up card":
            return evolve(table, stage="second card", dealer=Hand.of(card))
        case "second card" if table.hands == 1:
            return table.at("hole card", _plus(table.hand, card))
        case "hole card":
            offered = table.dealer.cards[0] == ACE
            return evolve(table, stage="insurance") if offered else _before_play(rules, table)
        case "peek":
            natural = table.dealer.plus(card).natural
            return evolve(table, stage="natural") if natural else _first_decision(table)
        case "second card" | "hit":
            hand = _plus(table.hand, card)
            if _actions(rules, hand, table.hands) == (STICK,):
                return _finish(table, _bet("hand", 1, hand))
            return table.at("play", hand)
        case "double":
            return _finish(table, _bet("hand", 2, _plus(table.hand, card)))
        case _:
            dealer = table.dealer.plus(card)
            draws = table.live and dealer_draws(rules, dealer)
            return evolve(table, stage="dealer draws" if draws else "over", dealer=dealer)


def after_action(rules: Rules, table: Round, action: str) -> Round:
    """The table after one of the legal actions."""
    if action == INSURE:
        return _before_play(rules, evolve(table, bets=(Bet("insurance", 0.5),)))
    if action == DECLINE:
        return _before_play(rules, table)
    if action == HIT:
        return table.at("hit", table.hand)
    if action == DOUBLE:
        return table.at("double", table.hand)
    if action == SPLIT:
        first, second = table.hand.cards
        waiting = second, *table.waiting
        return evolve(
            table, stage="second card", hand=_hand((first,)), waiting=waiting, hands=table.hands + 1
        )
    if action == SURRENDER:
        return _finish(table, Bet("surrender", 1, table.hand))
    natural = table.stage == "natural" and table.hand.natural
    return _finish(table, Bet("natural" if natural else "hand", 1, table.hand))


def _before_play(rules: Rules, table: Round) -> Round:
    if rules.peek and table.dealer.total >= 10:
        return evolve(table, stage="peek")
    return _first_decision(table)


def _first_decision(table: Round) -> Round:
    return evolve(table, stage="natural" if table.hand.natural else "play")


def _finish(table: Round, bet: Bet) -> Round:
    """On to the next split hand, or else to the dealer, who always shows the hole card."""
    stage: Stage = "second card" if table.waiting else "turn over"
    hand, waiting = _hand(table.waiting[:1]), table.waiting[1:]
    bets, live = (*table.bets, bet), table.live or bet.live
    return Round(stage, hand, table.dealer, waiting, table.hands, bets, live)


def key(rules: Rules, table: Round) -> Hashable:
    """All that matters to the rest of the round: tables with the same key play alike."""
    stage, hand, dealer, waiting = table.stage, table.hand, table.dealer, table.waiting
    if stage in ("turn over", "dealer draws", "over"):
        return stage, table.live, dealer.total, dealer.usable_ace, dealer.natural
    actions = () if stage in ("hit", "double") else _actions(rules, hand, table.hands)
    may_split = waiting or SPLIT in actions or stage == "second card"
    return (
        stage, table.live, dealer.total, hand.total, hand.usable_ace, actions,
        table.hands if may_split else table.hands > 1, len(waiting), waiting and waiting[0].value,
    )  # fmt: skip
