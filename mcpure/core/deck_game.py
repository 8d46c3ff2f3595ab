"""A third way to state a task: a game whose only chance is the cards that come from a shoe."""

from __future__ import annotations

import enum
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

from attrs import Factory, field, frozen
from attrs.validators import instance_of

from mcpure.core import checks
from mcpure.core.layout import Layout

P = TypeVar("P")

MOST_KINDS, MOST_CARDS, HIGHEST_COUNT = 60, 10_000, 100
DEAL = "deal"
"""The one action before the deal, with which every round of a counted game begins."""


def _tags(tags: Mapping[Any, float] | Iterable[tuple[Any, float]]) -> tuple[tuple[Any, float], ...]:
    return tuple(
        (card, checks.number(f"the tag of {checks.brief(card)}", tag, -1000, 1000))
        for card, tag in dict(tags).items()
    )


def _per(cards: int) -> int:
    return checks.whole("per", cards, 1)


def as_cut(cards: int) -> int:
    return checks.whole("cut", cards)


def _limit(limit: int) -> int:
    return checks.whole("limit", checks.number("limit", limit, 1, HIGHEST_COUNT))


def _usual_limit(count: Count) -> int:
    largest = max((abs(tag) for _, tag in count.tags), default=0)
    return min(max(math.ceil(10 * largest), 1), HIGHEST_COUNT)


@frozen
class Count:
    """A way to count cards. The running count is the sum of the tags of the cards seen.

    The true count is the running count for every `per` cards unseen, rounded down and kept within
    ± `limit`. If a full shoe's tags do not sum to zero, their mean is first taken from each.
    """

    tags: tuple[tuple[Any, float], ...] = field(converter=_tags)
    """Given as {card: tag}. A card that is left out has the tag 0."""
    per: int = field(default=52, kw_only=True, converter=_per)
    limit: int = field(
        default=Factory(_usual_limit, takes_self=True),
        kw_only=True,
        converter=_limit,
    )
    """By default, ten times the largest tag."""

    @tags.validator
    def _check(self, _: object, tags: tuple[tuple[Any, float], ...]) -> None:
        if not any(tag for _, tag in tags):
            raise ValueError("a count needs a card whose tag is not 0")

    @property
    def true_counts(self) -> range:
        return range(-self.limit, self.limit + 1)


def _copies(cards: Mapping[Any, int] | Iterable[Any]) -> dict[Any, int]:
    return {
        card: checks.whole(f"the number of cards {checks.brief(card)}", copies, 1)
        for card, copies in Counter(cards).items()
    }


@frozen(eq=False)
class Shoe:
    """The cards that a game is dealt from, as a list or as {card: how many}.

    If a shoe runs out in a round, the cards of its earlier rounds are shuffled to finish that one.

    >>> Shoe({"red": 26, "black": 26}, cut=40).size
    52
    """

    cards: dict[Any, int] = field(converter=_copies)
    cut: int = field(default=0, kw_only=True, converter=as_cut)
    """Later rounds start while fewer cards than this are gone. 0: a fresh shoe for each round."""
    infinite: bool = field(default=False, kw_only=True, validator=instance_of(bool))
    """Whether every card is put back at once."""
    count: Count | None = field(default=None, kw_only=True)
    """With one, the agent also sees the true count."""

    def __attrs_post_init__(self) -> None:
        if not self.cards or len(self.cards) > MOST_KINDS or self.size > MOST_CARDS:
            raise ValueError(
                f"a shoe holds from 1 to {MOST_CARDS:,} cards, of at most {MOST_KINDS} kinds, "
                f"not {self.size:,} of {len(self.cards)}"
            )
        if self.infinite and (self.cut or self.count):
            raise ValueError("an infinite deck never changes, so it takes no cut and no count")
        if self.cut > self.size:
            raise ValueError(f"cut={self.cut} is past the end of a shoe of {self.size} cards")
        if self.count is None:
            return
        if not isinstance(self.count, Count):
            raise TypeError(f"count must be a Count of tags, not {checks.brief(self.count)}")
        if strangers := [card for card, _ in self.count.tags if card not in self.cards]:
            raise ValueError(
                f"the count has a tag for {checks.brief(strangers[0])}, but the shoe's cards are "
                f"{checks.brief(list(self.cards))}"
            )

    @property
    def size(self) -> int:
        return sum(self.cards.values())


class Dealing(enum.Enum):
    """A turn that hands the rules a card. One card at a time may lie face down."""

    DRAW = "the next card, face up"
    FACE_DOWN = "the next card, face down: the rules are handed None"
    PEEK = "the face-down card, which stays unseen by the agent"
    TURN_OVER = "the face-down card, now face up"


@frozen
class Choose:
    """The agent's turn: what it sees, and what it may do."""

    observation: Hashable
    actions: tuple[Hashable, ...] = field(converter=tuple[Hashable, ...])

    def __attrs_post_init__(self) -> None:
        if not self.actions:
            raise ValueError(
                f"{checks.brief(self.observation)} has no legal action; "
                "to end the round, let turn() give End(reward)"
            )


@frozen
class End:
    """The end of a round: its last reward, and the `result` by which any bets are settled."""

    reward: float = 0.0
    result: Hashable = None


Turn: TypeAlias = Dealing | Choose | End


class DeckGame(ABC, Generic[P]):
    """A game stated by pure functions of a position, which is any value. An episode is a round.

    A round takes at least one card and one decision, and never returns to an earlier position.
    """

    __slots__ = ()

    @property
    @abstractmethod
    def shoe(self) -> Shoe:
        """The cards, and when they are shuffled."""

    @abstractmethod
    def start(self) -> P:
        """The position before any card is dealt."""

    @abstractmethod
    def turn(self, position: P, /) -> Turn:
        """What happens next."""

    @abstractmethod
    def after_card(self, position: P, card: Any, /) -> P:
        """The position after a turn of `Dealing`."""

    @abstractmethod
    def after_action(self, position: P, action: Any, /) -> P:
        """The position after a `Choose`."""

    def key(self, position: P, /) -> Hashable:
        """All that matters to the rest of the round. It may leave out the bets already made."""
        return position

    def bets(self, position: P, /) -> Sequence[Hashable]:
        """The bets made so far, in order. Each pays its reward to the last decision before it."""
        return ()

    def payoff(self, bet: Any, result: Any, /) -> float:
        """What a bet wins, given the round's result."""
        raise NotImplementedError("a game that makes bets needs payoff(bet, result)")

    def counted(self, observation: Any, true_count: int, /) -> Hashable:
        """What an agent that counts sees. Before the deal, `observation` is None."""
        return observation, true_count

    def layout(self, observations: Sequence[Any], /) -> Layout | None:
        """How a report should draw the observations."""
        return None

    def whatever_the_shoe(self) -> DeckGame[P]:
        """One game to stand for all that differ only in the numbers of cards, cut or count."""
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def shoe_of(game: DeckGame[Any]) -> Shoe:
    """The game's shoe, checked."""
    if not isinstance(shoe := game.shoe, Shoe):
        raise TypeError(f"the shoe of {game} must be an mc.Shoe(cards), not {checks.brief(shoe)}")
    return shoe
