"""How a report draws the game: the three grids of a chart."""

from collections.abc import Sequence

from mcpure.core.layout import Axis, Layout, Move, Place
from mcpure.envs.blackjack.rules import described
from mcpure.envs.cards import Card
from mcpure.envs.casino.chart import INSURANCE, cell_of
from mcpure.envs.casino.rules import (
    DECLINE,
    DOUBLE,
    HIT,
    INSURE,
    SPLIT,
    STICK,
    SURRENDER,
    Rules,
    State,
)


def _pair(value: int) -> str:
    return f"{Card(value)},{Card(value)}"


GRIDS = "hard", "soft", "pair"
UP_CARDS = (*range(2, 11), 1)
ROWS = (*map(str, range(20, 3, -1)), *map(_pair, reversed(UP_CARDS)))
SYMBOLS = {STICK: "S", HIT: "H", DOUBLE: "D", SPLIT: "P", SURRENDER: "R", DECLINE: "N", INSURE: "I"}


def description(rules: Rules) -> str:
    """The rules in a few sentences."""
    if rules.decks is None:
        shoe = "an infinite deck"
    else:
        when = f"once {rules.cut} cards are gone" if rules.cut else "after every round"
        shoe = f"a {rules.decks}-deck shoe, shuffled {when}"
    sentences = [
        f"Cards come from {shoe}.",
        f"A natural, 21 on the first two cards, pays {rules.natural_payout:g}.",
        f"The dealer {'peeks' if rules.peek else 'does not peek'} for one.",
        f"The player may double on any two cards, and {'may' if rules.surrender else 'may not'} "
        "surrender.",
    ]
    if rules.split_hands > 1:
        sentences += [
            f"Pairs split to {rules.split_hands} hands, which "
            f"{'may' if rules.double_after_split else 'may not'} double.",
            f"Split aces {'may hit' if rules.hit_split_aces else 'get one card'}, and "
            f"{'may' if rules.resplit_aces else 'may not'} be split again.",
        ]
    return " ".join([*sentences, described(rules)])


def layout(rules: Rules, states: Sequence[State]) -> Layout:
    """Each cell shows one state: before any split, with the fewest cards, at a true count of 0."""
    places = {}
    for state in sorted(states, key=lambda state: (not state.from_split, len(state.actions))):
        cell = cell_of(state)
        if cell is not None and cell != INSURANCE and not state.true_count:
            column, panel = UP_CARDS.index(cell.dealer_card), GRIDS.index(cell.grid)
            row = ROWS.index(_pair(cell.hand) if cell.grid == "pair" else str(cell.hand))
            places[cell] = Place(state, column, row, panel, repr(cell))
    return Layout(
        columns=Axis("Dealer showing", (repr(Card(card)) for card in UP_CARDS)),
        rows=Axis("Player’s hand", ROWS),
        panels=("Hard", "Soft", "Pairs"),
        places=places.values(),
        moves=(Move(action, action.upper(), symbol) for action, symbol in SYMBOLS.items()),
        description=description(rules),
    )
