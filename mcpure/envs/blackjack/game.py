"""Blackjack as an environment: the rules, applied to every card that could come."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.distribution import Distribution
from mcpure.core.environment import END, Outcome
from mcpure.core.layout import Axis, Fact, Layout, Move, Place
from mcpure.core.policy import FixedPolicy
from mcpure.envs.blackjack.rules import (
    HIT,
    SIMPLE,
    STICK,
    Rules,
    State,
    dealer_draws,
    described,
    player_must_draw,
    seen,
    take_turn,
)
from mcpure.envs.cards import ACE, DECK, Card, Hand

Position = tuple[Hand, Card]
"""The player's hand and the dealer's up card."""

_VALUES = DECK.map(lambda card: Card(card.value))


@cache
def _simplest(hard_total: int, usable_ace: bool, natural: bool) -> Hand:
    """The one hand that stands for all those which play alike."""
    cards, rest = [ACE] * usable_ace, hard_total - usable_ace
    while rest:
        value = min(rest, 10)
        if rest - value == 1 or (value == rest and len(cards) == 0):
            value = min(value, rest - 2)  # Leave no stray ace, and at least two cards.
        elif usable_ace and value == 10 and not natural:
            value = 5
        cards.append(Card(value))
        rest -= value
    return Hand(cards)


@cache
def _after_a_card(hand: Hand) -> Distribution[Hand]:
    drawn = _VALUES.map(hand.plus)
    if not hand.cards:
        return drawn
    return drawn.map(lambda new: _simplest(new.hard_total, new.usable_ace, new.natural))


@lru_cache(maxsize=1024)
def _drawn_out(
    draws: Callable[[Rules, Hand], bool], rules: Rules, hand: Hand
) -> Distribution[Hand]:
    """The hands on which drawing stops."""
    if not draws(rules, hand):
        return Distribution.certain(hand)
    return _after_a_card(hand).then(partial(_drawn_out, draws, rules))


@frozen(repr=False)
class Blackjack:
    """The game under some `Rules`. A natural and a drawn soft 21 differ, but look alike.

    >>> Blackjack()
    Blackjack(SIMPLE)
    """

    rules: Rules = field(default=SIMPLE)

    @rules.validator
    def _check(self, _: object, rules: Rules) -> None:
        if not isinstance(rules, Rules):
            raise TypeError(f"expected Rules, such as blackjack.SIMPLE, not {rules!r}")

    def start(self) -> Distribution[Position]:
        hands = _drawn_out(player_must_draw, self.rules, Hand(()))
        return hands.then(lambda hand: _VALUES.map(lambda up_card: (hand, up_card)))

    def actions(self, position: Position) -> tuple[int, int]:
        return STICK, HIT

    def step(self, position: Position, action: int) -> Distribution[Outcome]:
        player, up_card = position
        draw_out = partial(_drawn_out, dealer_draws, self.rules)

        def outcome(after: tuple[Hand, Hand, float | None]) -> Outcome:
            hand, _, reward = after
            return (0.0, (hand, up_card)) if reward is None else (reward, END)

        turn = take_turn(self.rules, player, Hand.of(up_card), action, _after_a_card, draw_out)
        return turn.map(outcome)

    def observe(self, position: Position) -> State:
        return seen(*position)

    def dealer_finishes(self, up_card: Card | int) -> Distribution[Hand]:
        """The dealer's final hand, with one hand standing for each total."""
        return _drawn_out(dealer_draws, self.rules, Hand.of(up_card))

    def layout(self, states: Sequence[State]) -> Layout:
        up_cards = range(1, 11)
        sums = range(21, min(state.player_sum for state in states) - 1, -1)
        busts = [self.dealer_finishes(card).map(lambda hand: hand.bust)[True] for card in up_cards]

        def place(total: int, card: int, soft: bool) -> Place:
            name = f"{'soft' if soft else 'hard'} {total} v {Card(card)}"
            return Place(State(total, card, soft), card - 1, 21 - total, int(soft), name)

        return Layout(
            columns=Axis("Dealer showing", (repr(Card(card)) for card in up_cards)),
            rows=Axis("Player sum", map(str, sums)),
            panels=("No usable ace", "Usable ace"),
            places=(place(*state) for state in states),
            moves=(Move(STICK, "STICK", "S"), Move(HIT, "HIT", "H")),
            key_states=(
                *(State(total, 6, False) for total in (18, 19, 20)),
                State(20, 10, False),
                State(13, 2, True),
            ),
            facts=(Fact("the dealer busts", busts),),
            contest=True,
            description=_description(self.rules),
        )

    def __repr__(self) -> str:
        return f"Blackjack({self.rules!r})"


def _description(rules: Rules) -> str:
    first = rules.first_decision
    begins = f"draws to {first} or more and then" if first > 4 else "is dealt two cards and"
    natural = {
        "plain": "counts as any other 21",
        "wins_on_stick": "beats all but a dealer’s natural if the player sticks",
        "wins_at_once": "wins at once unless the dealer has one too",
    }[rules.natural]
    return (
        f"Cards come from an infinite deck. The player {begins} hits or sticks. A natural, 21 on "
        f"two cards, {natural}, and pays {rules.natural_payout:g} when it wins. {described(rules)}"
    )


def _total(total: int) -> int:
    return checks.whole("the total to stick at", total)


@frozen(repr=False)
class stick_at(FixedPolicy):
    """The policy that sticks on `total` or more, and otherwise hits.

    >>> stick_at(20)((19, 6, False)) == HIT
    True
    """

    total: int = field(converter=_total)

    def __call__(self, state: tuple[int, int, bool]) -> int:
        return STICK if state[0] >= self.total else HIT

    def __repr__(self) -> str:
        return f"stick_at({self.total})"
