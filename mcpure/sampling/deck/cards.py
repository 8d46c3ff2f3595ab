"""A shoe as arrays: shuffling it, and counting its cards."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcpure.core.deck_game import Shoe
from mcpure.core.record import Floats, Ints
from mcpure.jit.compiling import inlined
from mcpure.sampling.alias import HALF

Cards = NDArray[np.uint8]


@inlined
def random_bits(key: np.uint64, episode: Any, turn: Any) -> np.uint64:
    x = key + np.uint64(episode) * np.uint64(0x9E37_79B9_7F4A_7C15)
    x += np.uint64(turn) * np.uint64(0xD1B5_4A32_D192_ED03)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58_476D_1CE4_E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D0_49BB_1331_11EB)
    return x ^ (x >> np.uint64(31))


class Pack(NamedTuple):
    """A card is the number of its kind."""

    fresh: Cards
    """Every card of a full shoe, in order."""
    copies: Ints
    cut: int
    """At least 1, which like 0 allows one round. An infinite deck is dealt in runs of this many."""
    infinite: bool
    tags: Floats
    """By kind, and then a 0 for no card. A full shoe's sum to zero."""
    per: float
    limit: int
    """The highest true count; 0 if there is no count."""


_RUN = 256


def pack_of(shoe: Shoe) -> Pack:
    copies, count = np.array(list(shoe.cards.values())), shoe.count
    given = dict(count.tags) if count else {}
    tags = np.array([given.get(card, 0.0) for card in shoe.cards])
    return Pack(
        fresh=np.repeat(np.arange(len(copies), dtype=np.uint8), copies),
        copies=copies,
        cut=_RUN if shoe.infinite else max(shoe.cut, 1),
        infinite=shoe.infinite,
        tags=np.append(tags - tags @ copies / shoe.size, 0),
        per=float(count.per if count else 1),
        limit=count.limit if count else 0,
    )


@inlined
def below(bits: np.uint64, number: Any) -> np.uint64:
    """A random whole number from 0 to `number` − 1."""
    return ((bits >> HALF) * np.uint64(number)) >> HALF


@inlined
def take(cards: Cards, place: Any, chosen: Any) -> Any:
    """One step of Fisher and Yates's shuffle, so that a shoe is shuffled only as it is dealt."""
    card = cards[chosen]
    cards[chosen] = cards[place]
    cards[place] = card
    return card


@inlined
def true_count(pack: Pack, running: float, unseen: int) -> float:
    """Not yet rounded."""
    return running * pack.per / max(unseen, 1)


@inlined
def count_number(pack: Pack, count: float) -> np.uint64:
    """A true count's place among those from −limit to limit. Tags such as ⅓ sum inexactly."""
    return np.uint64(min(max(math.floor(count + 1e-9), -pack.limit), pack.limit) + pack.limit)


def out_of_cards() -> ValueError:
    return ValueError("a round of the game took more cards than the whole shoe holds")
