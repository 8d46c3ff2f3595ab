"""Cards and hands."""

from __future__ import annotations

from functools import cached_property

from attrs import field, frozen

from mcpure.core.distribution import Distribution

_NAMES = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")


@frozen(repr=False, order=True, cache_hash=True)
class Card:
    """A rank from 1 (the ace) to 13 (the king). Suits do not matter."""

    rank: int = field()

    @rank.validator
    def _check(self, _: object, rank: int) -> None:
        if not isinstance(rank, int) or not 1 <= rank <= len(_NAMES):
            raise ValueError(f"a card's rank is from 1 (ace) to 13 (king), not {rank!r}")

    @property
    def value(self) -> int:
        """An ace counts 1 here, and a picture 10."""
        return min(self.rank, 10)

    def __repr__(self) -> str:
        return _NAMES[self.rank - 1]


RANKS = tuple(Card(rank) for rank in range(1, 14))
ACE, TWO, THREE, FOUR, FIVE, SIX, SEVEN, EIGHT, NINE, TEN, JACK, QUEEN, KING = RANKS
DECK = Distribution.uniform(RANKS)


@frozen(repr=False, cache_hash=True)
class Hand:
    """The cards that one player holds.

    >>> Hand.of(ACE, SIX).total, Hand.of(ACE, SIX, KING).total
    (17, 17)
    """

    cards: tuple[Card, ...] = field(converter=tuple[Card, ...])

    @staticmethod
    def of(*cards: Card | int) -> Hand:
        """The hand of these cards, or ranks."""
        return Hand(card if isinstance(card, Card) else Card(card) for card in cards)

    def plus(self, card: Card) -> Hand:
        """This hand after drawing `card`."""
        return Hand((*self.cards, card))

    @cached_property
    def hard_total(self) -> int:
        """The sum with every ace as 1."""
        return sum([card.value for card in self.cards])

    @cached_property
    def usable_ace(self) -> bool:
        """Whether an ace can count as 11 without busting."""
        return ACE in self.cards and self.hard_total <= 11

    @cached_property
    def total(self) -> int:
        """The sum with a usable ace as 11."""
        return self.hard_total + 10 * self.usable_ace

    @property
    def bust(self) -> bool:
        return self.hard_total > 21

    @property
    def natural(self) -> bool:
        """Whether this is 21 on two cards."""
        return len(self.cards) == 2 and self.total == 21

    def __repr__(self) -> str:
        kind = "bust" if self.bust else "soft" if self.usable_ace else "hard"
        return f"Hand({' '.join(map(repr, self.cards))}: {kind} {self.total})"
