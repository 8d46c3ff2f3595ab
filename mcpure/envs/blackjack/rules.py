"""The rules of Blackjack. Both the model and dealing by hand are made of these functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, Protocol

import attrs
from attrs import field, frozen
from attrs.validators import in_, instance_of

from mcpure.core import checks
from mcpure.core.distribution import Distribution
from mcpure.envs.cards import Card, Hand

STICK, HIT = 0, 1


@frozen(slots=False, eq=False)
class State(tuple[int, int, bool]):
    """What the player sees. It equals the plain tuple; an ace shows as 1."""

    player_sum: int
    dealer_card: int
    usable_ace: bool

    def __new__(cls, player_sum: int, dealer_card: int, usable_ace: bool) -> State:
        return super().__new__(cls, (player_sum, dealer_card, usable_ace))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return State, tuple(self)


def _payout(amount: float) -> float:
    return checks.number("natural_payout", amount, 0, checks.LARGEST_REWARD)


def _first_decision(total: int) -> int:
    return checks.whole("first_decision", checks.number("first_decision", total, 0, 12))


@frozen(kw_only=True, repr=False)
class Rules:
    """A game of Blackjack. A win pays 1, a draw 0 and a loss −1; a bust loses at once."""

    dealer_hits_soft_17: bool = field(default=False, validator=instance_of(bool))
    first_decision: int = field(default=12, converter=_first_decision)
    """The player draws, without deciding, while the sum is below this. 4: on the cards dealt."""
    natural: Literal["plain", "wins_on_stick", "wins_at_once"] = field(
        default="plain", validator=in_(("plain", "wins_on_stick", "wins_at_once"))
    )
    """A player's natural is a "plain" 21, or beats all but a dealer's natural: either if the
    player sticks, or at once, whatever the action."""
    natural_payout: float = field(default=1.0, converter=_payout)
    """What a natural pays when it wins."""

    def __repr__(self) -> str:
        names = {SIMPLE: "SIMPLE", SUTTON_BARTO: "SUTTON_BARTO", GYMNASIUM: "GYMNASIUM"}
        changed = attrs.asdict(self, filter=lambda option, value: value != option.default)
        return names.get(self) or f"Rules({', '.join(f'{k}={v!r}' for k, v in changed.items())})"


SIMPLE = Rules()
SUTTON_BARTO = Rules(natural="wins_at_once")
GYMNASIUM = Rules(first_decision=4, natural="wins_on_stick")


def seen(player: Hand, up_card: Card) -> State:
    """What the player sees of the table."""
    return State(player.total, up_card.value, player.usable_ace)


def player_must_draw(rules: Rules, player: Hand) -> bool:
    """Whether the first decision is still to come."""
    return len(player.cards) < 2 or player.total < rules.first_decision


def player_draws(rules: Rules, player: Hand, action: int) -> bool:
    """Whether `action` takes a card, rather than passing the turn to the dealer."""
    if action not in (STICK, HIT):
        raise ValueError(f"an action is STICK (0) or HIT (1), not {action!r}")
    return action == HIT and not (player.natural and rules.natural == "wins_at_once")


class DealerRules(Protocol):
    """All that the dealer needs of any game's rules."""

    @property
    def dealer_hits_soft_17(self) -> bool: ...


def dealer_draws(rules: DealerRules, dealer: Hand) -> bool:
    """The dealer draws below 17 and, under some rules, on a soft 17."""
    soft_17 = dealer.total == 17 and dealer.usable_ace
    return dealer.total < 17 or (soft_17 and rules.dealer_hits_soft_17)


def payoff(rules: Rules, player: Hand, dealer: Hand) -> float:
    """The player's reward when the hand is over."""
    if player.bust:
        return -1.0
    win = rules.natural_payout if player.natural else 1.0
    if player.natural and rules.natural != "plain":
        return 0.0 if dealer.natural else win
    if dealer.bust or player.total > dealer.total:
        return win
    return 0.0 if player.total == dealer.total else -1.0


Drawing = Callable[[Hand], Distribution[Hand]]


def take_turn(
    rules: Rules, player: Hand, dealer: Hand, action: int, draw_one: Drawing, draw_out: Drawing
) -> Distribution[tuple[Hand, Hand, float | None]]:
    """The two hands after `action`, and the reward if that ends the hand.

    `draw_one` gives the player a card and `draw_out` finishes the dealer's hand: with every card
    that could come in the model, and with those that do come in a `Deal`.
    """
    if player_draws(rules, player, action):
        return draw_one(player).map(
            lambda hand: (hand, dealer, payoff(rules, hand, dealer) if hand.bust else None)
        )
    return draw_out(dealer).map(lambda hand: (player, hand, payoff(rules, player, hand)))


def described(rules: DealerRules) -> str:
    """The dealer's rule and the words for hands, for a report."""
    soft_17 = "hits a soft 17" if rules.dealer_hits_soft_17 else "sticks on any 17"
    return (
        f"The dealer draws below 17, and {soft_17}. A hand is soft if it has a usable ace, one "
        "that counts as 11 without busting; otherwise it is hard. “hard 12 v 3” is a hard 12 "
        "against a dealer’s 3."
    )
