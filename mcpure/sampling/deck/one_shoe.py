"""One shoe, for kernels that play a round at a time. It has the cards of its lane in `lockstep`."""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Ints
from mcpure.jit.compiling import inlined, kernel
from mcpure.sampling.deck.cards import Cards, Pack, below, random_bits, take
from mcpure.tabular.automaton import Automaton

PLACE = np.dtype([(name, np.int64) for name in ("number", "shuffled", "discards")], align=True)


class Moves(NamedTuple):
    """An automaton, as kernels take it."""

    kind: Ints
    label: Ints
    successor: Ints
    bet: Ints
    payoff: Any


def moves_of(automaton: Automaton) -> Moves:
    return Moves(*(getattr(automaton, name) for name in Moves._fields))


class OneShoe(NamedTuple):
    cards: Cards
    place: Any
    """One record: the shoe's number, and how many cards are shuffled, and are of past rounds."""


def new_shoe(pack: Pack, longest: int) -> OneShoe:
    """For rounds of up to `longest` cards."""
    return OneShoe(np.empty(max(len(pack.fresh), pack.cut + longest), np.uint8), np.zeros(1, PLACE))


@inlined
def refill(pack: Pack, shoe: OneShoe, number: int) -> None:
    for i in range(0 if pack.infinite else len(pack.fresh)):
        shoe.cards[i] = pack.fresh[i]
    place = shoe.place[0]
    place.number, place.shuffled, place.discards = number, 0, 0


@inlined
def card_at(pack: Pack, key: np.uint64, shoe: OneShoe, gone: int) -> int:
    """The card that comes after so many, however often it is asked for; −1 if there is none."""
    place, size = shoe.place[0], len(pack.fresh)
    at, pile = (gone, size) if gone < size or pack.infinite else (gone - size, place.discards)
    if gone == place.shuffled:
        bits = random_bits(key, place.number, gone)
        if pack.infinite:
            shoe.cards[at] = pack.fresh[below(bits, size)]
        elif at < pile:
            take(shoe.cards, at, at + np.int64(below(bits, pile - at)))
        else:
            return -1
        place.shuffled += 1
    return np.int64(shoe.cards[at])  # type: ignore[return-value]


@kernel
def shuffle(pack: Pack, key: np.uint64, shoe: OneShoe, number: int) -> None:
    """Put all the cards of a shoe in the order in which they come."""
    refill(pack, shoe, number)
    for gone in range(len(shoe.cards) if pack.infinite else len(pack.fresh)):
        card_at(pack, key, shoe, gone)
