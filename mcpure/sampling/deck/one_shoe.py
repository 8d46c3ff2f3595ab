"""One shoe, for kernels that play a round at a time. It has the cards of its lane in `lockstep`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Floats
from mcpure.jit.compiling import inlined, kernel
from mcpure.jit.random_bits import below, random_bits
from mcpure.sampling.deck.cards import Cards, Pack, count_number, take, true_count
from mcpure.tabular.automaton import Automaton

PLACE = np.dtype(
    [("number", np.int64), ("shuffled", np.int64), ("discards", np.int64), ("running", np.float64)],
    align=True,
)


class Moves(NamedTuple):
    """An automaton, as kernels take it."""

    kind: NDArray[np.int32]
    label: NDArray[np.int32]
    successor: NDArray[np.int32]
    bet: NDArray[np.int32]
    payoff: Floats


def moves_of(it: Automaton) -> Moves:
    """In narrower numbers, of which twice as many stay in the processor's cache."""
    kind, label, successor, bet = (
        each.astype(np.int32) for each in (it.kind, it.label, it.successor, it.bet)
    )
    return Moves(kind, label, successor, bet, it.payoff)


class OneShoe(NamedTuple):
    cards: Cards
    place: Any
    """One record: the shoe's number, how many cards are shuffled, how many are of past rounds, and
    the sum of the tags of those dealt."""


def new_shoe(pack: Pack, longest: int) -> OneShoe:
    """For rounds of up to `longest` cards."""
    return OneShoe(np.empty(max(len(pack.fresh), pack.cut + longest), np.uint8), np.zeros(1, PLACE))


@inlined
def refill(pack: Pack, shoe: OneShoe, number: int) -> None:
    for i in range(0 if pack.infinite else len(pack.fresh)):
        shoe.cards[i] = pack.fresh[i]
    place = shoe.place[0]
    place.number, place.shuffled, place.discards, place.running = number, 0, 0, 0.0


@inlined
def card_at(pack: Pack, key: np.uint64, shoe: OneShoe, gone: int) -> int:
    """The card that comes after so many, however often it is asked for; −1 if there is none."""
    place, size = shoe.place[0], len(pack.fresh)
    at, pile = (gone, size) if gone < size or pack.infinite else (gone - size, place.discards)
    if gone == place.shuffled:
        bits = random_bits(key, place.number, gone)
        if pack.infinite:
            shoe.cards[at] = pack.fresh[below(size, bits)]
        elif at < pile:
            take(shoe.cards, at, at + below(pile - at, bits))
        else:
            return -1
        place.shuffled += 1
    return np.int64(shoe.cards[at])  # type: ignore[return-value]


@inlined
def deal_past(pack: Pack, shoe: OneShoe, gone: int, card: int) -> None:
    """Count the card that comes after so many. Discards that are dealt again are unseen again."""
    place = shoe.place[0]
    if pack.limit:
        for i in range(place.discards if gone == len(pack.fresh) else 0):
            place.running -= pack.tags[shoe.cards[i]]
        place.running += pack.tags[card]


@inlined
def counted(pack: Pack, shoe: OneShoe, state: int, gone: int, down: int) -> tuple[int, float]:
    """The index's number for a state of the automaton, and the true count."""
    if not pack.limit:
        return state, 0.0
    place, size = shoe.place[0], len(pack.fresh)
    count = true_count(pack, place.running, size + place.discards * (gone > size) - gone, down)
    return np.int64(count_number(pack, state, count)), count  # type: ignore[return-value]


@kernel
def shuffle(pack: Pack, key: np.uint64, shoe: OneShoe, number: int) -> None:
    """Put all the cards of a shoe in the order in which they come."""
    refill(pack, shoe, number)
    for gone in range(len(shoe.cards) if pack.infinite else len(pack.fresh)):
        card_at(pack, key, shoe, gone)
