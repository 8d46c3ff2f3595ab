"""Casino Blackjack as a task."""

from collections.abc import Hashable, Sequence

from attrs import evolve, field, frozen

from mcpure.core.checks import brief
from mcpure.core.deck_game import DEAL, Count, DeckGame, Shoe, Turn
from mcpure.core.layout import Layout
from mcpure.envs.cards import Card, Hand
from mcpure.envs.casino import round as order
from mcpure.envs.casino.layout import layout
from mcpure.envs.casino.round import Round
from mcpure.envs.casino.rules import Bet, Rules, State, payoff

HI_LO = Count({1: -1, 2: 1, 3: 1, 4: 1, 5: 1, 6: 1, 10: -1})
"""Cards go by their values: 1 is the ace, and 10 any ten or picture."""

_CARDS = {value: Card(value) for value in range(1, 11)}


def expect_rules(rules: object) -> None:
    if not isinstance(rules, Rules):
        raise TypeError(f"expected casino.Rules(...), not {brief(rules)}")


@frozen(repr=False)
class Casino(DeckGame[Round]):
    """The game under some `Rules`. An episode is a round, and its return is what a bet of 1 wins.

    With a `count`, each state has the true count, and each round begins with the action "deal".

    >>> Casino(Rules(decks=2), HI_LO)
    Casino(Rules(decks=2), HI_LO)
    """

    rules: Rules = field(factory=Rules)
    count: Count | None = None

    def __attrs_post_init__(self) -> None:
        expect_rules(self.rules)
        _ = self.shoe  # Checks the count.

    @property
    def shoe(self) -> Shoe:
        decks = self.rules.decks
        cards = {value: (decks or 1) * (16 if value == 10 else 4) for value in _CARDS}
        return Shoe(cards, cut=self.rules.cut, infinite=decks is None, count=self.count)

    def start(self) -> Round:
        return Round()

    def turn(self, table: Round) -> Turn:
        return order.turn(self.rules, table)

    def after_card(self, table: Round, card: int | None) -> Round:
        return order.after_card(self.rules, table, _CARDS[card or 1])  # A hole card goes unread.

    def after_action(self, table: Round, action: str) -> Round:
        return order.after_action(self.rules, table, action)

    def key(self, table: Round) -> Hashable:
        return order.key(self.rules, table)

    def bets(self, table: Round) -> tuple[Bet, ...]:
        return table.bets

    def payoff(self, bet: Bet, dealer: Hand) -> float:
        return payoff(self.rules, bet, dealer)

    def counted(self, state: State | None, true_count: int) -> State:
        return (state or State(0, 0, False, False, (DEAL,)))._replace(true_count=true_count)

    def layout(self, states: Sequence[State]) -> Layout:
        return layout(self.rules, states)

    def whatever_the_shoe(self) -> "Casino":
        return Casino(evolve(self.rules, decks=None, cut=0))

    def __repr__(self) -> str:
        if self.count is None:
            return f"Casino({self.rules!r})"
        return f"Casino({self.rules!r}, {'HI_LO' if self.count == HI_LO else self.count})"
