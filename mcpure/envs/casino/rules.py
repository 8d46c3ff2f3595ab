"""The house rules, what the player sees, and what a bet pays."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import attrs
from attrs import Factory, field, frozen

from mcpure.core import checks
from mcpure.core.deck_game import as_cut
from mcpure.envs.cards import ACE, Hand

STICK, HIT, DOUBLE, SPLIT, SURRENDER = "stick", "hit", "double", "split", "surrender"
DECLINE, INSURE = "decline", "insure"

DECK_SIZE, MOST_DECKS, MOST_HANDS = 52, 8, 4


def _from_1(name: str, value: int, most: int) -> int:
    return checks.whole(name, checks.number(name, value, 1, most))


def _decks(decks: int | None) -> int | None:
    return None if decks is None else _from_1("decks", decks, MOST_DECKS)


def _split_hands(hands: int) -> int:
    return _from_1("split_hands", hands, MOST_HANDS)


def _switch(default: bool) -> Any:
    def check(_: object, option: Any, value: object) -> None:
        if not isinstance(value, bool):
            raise TypeError(f"{option.name} must be True or False, not {checks.brief(value)}")

    return field(default=default, validator=check)


def _payout(amount: float) -> float:
    return checks.number("natural_payout", amount, 0, checks.LARGEST_REWARD)


def _usual_cut(rules: Rules) -> int:
    return (rules.decks or 0) * DECK_SIZE * 3 // 4


@frozen(kw_only=True, repr=False, cache_hash=True)
class Rules:
    """A casino's game for one seat. The player bets 1, and may double on any two cards.

    >>> Rules(decks=2, surrender=True), Rules(decks=2).cut
    (Rules(decks=2, surrender=True), 78)
    """

    decks: int | None = field(default=6, converter=_decks)
    """None: an infinite deck."""
    cut: int = field(default=Factory(_usual_cut, takes_self=True), converter=as_cut)
    """A shoe's later rounds start while fewer cards than this are gone: by default, three quarters
    of them. 0: a fresh shoe for each round."""
    dealer_hits_soft_17: bool = _switch(False)
    peek: bool = _switch(True)
    """Whether the dealer looks for a natural before the player plays. If not, a dealer's natural
    takes every bet: doubled, split and surrendered ones in full."""
    natural_payout: float = field(default=1.5, converter=_payout)
    surrender: bool = _switch(False)
    """Whether the first two cards may be given up for half the bet, after any peek."""
    double_after_split: bool = _switch(True)
    split_hands: int = field(default=4, converter=_split_hands)
    """The most hands that splitting may make. 1: no splitting."""
    resplit_aces: bool = _switch(False)
    hit_split_aces: bool = _switch(False)
    """If not, each gets one card. Split aces never double."""

    def __attrs_post_init__(self) -> None:
        if self.decks is None and self.cut:
            raise ValueError(f"an infinite deck has no cut card, so cut cannot be {self.cut}")
        if self.decks and self.cut > self.decks * DECK_SIZE:
            raise ValueError(
                f"cut={self.cut} is past the end of the shoe, which has "
                f"{self.decks * DECK_SIZE} cards"
            )

    def __repr__(self) -> str:
        usual = attrs.asdict(Rules()) | {"decks": 0, "cut": _usual_cut(self)}
        changed = (f"{k}={v!r}" for k, v in attrs.asdict(self).items() if v != usual[k])
        return f"Rules({', '.join(changed)})"


class State(NamedTuple):
    """What the player sees. An ace shows as 1, and before the deal both numbers are 0."""

    player_sum: int
    dealer_card: int
    usable_ace: bool
    from_split: bool
    actions: tuple[str, ...]
    """The legal actions. They tell a pair, the first two cards and an offer of insurance."""
    true_count: int | None = None
    """None unless cards are counted."""


def hand_actions(rules: Rules, hand: Hand, hands: int) -> tuple[str, ...]:
    """What may be done with a hand that is one of so many."""
    if hand.total >= 21:
        return (STICK,)
    two_cards, split = len(hand.cards) == 2, hands > 1
    pair = two_cards and hand.cards[0].value == hand.cards[1].value
    split_ace = split and hand.cards[0] == ACE
    allowed = {
        STICK: True,
        HIT: rules.hit_split_aces or not split_ace,
        DOUBLE: two_cards and not split_ace and (rules.double_after_split or not split),
        SPLIT: pair and hands < rules.split_hands and (rules.resplit_aces or not split_ace),
        SURRENDER: two_cards and rules.surrender and not split,
    }
    return tuple(action for action, legal in allowed.items() if legal)


def _standing(hand: Hand) -> int:
    """Totals below 17 all fare alike against a dealer, and so do all busts."""
    return min(max(hand.total, 16), 22)


@frozen(cache_hash=True)
class Bet:
    """Money that waits for the dealer's hand. Bets that always pay the same are equal."""

    kind: Literal["hand", "natural", "surrender", "insurance"]
    stake: float
    hand: Hand = field(default=Hand(()), eq=_standing)

    @property
    def live(self) -> bool:
        """Whether the dealer has to draw against it."""
        return self.kind == "hand" and not self.hand.bust


def payoff(rules: Rules, bet: Bet, dealer: Hand) -> float:
    """What a bet wins against the dealer's final hand."""
    if bet.kind == "insurance":
        return 2 * bet.stake if dealer.natural else -bet.stake
    if bet.kind == "natural":
        return 0.0 if dealer.natural else rules.natural_payout * bet.stake
    if dealer.natural or bet.hand.bust:
        return -bet.stake
    if bet.kind == "surrender":
        return -bet.stake / 2
    if dealer.bust or bet.hand.total > dealer.total:
        return bet.stake
    return 0.0 if bet.hand.total == dealer.total else -bet.stake
