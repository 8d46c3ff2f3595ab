"""A shoe as arrays: shuffling it, and counting its cards."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcpure.core.deck_game import Shoe
from mcpure.core.record import Floats, Ints
from mcpure.jit.compiling import inlined

Cards = NDArray[np.uint8]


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
def take(cards: Cards, place: Any, chosen: Any) -> Any:
    """One step of Fisher and Yates's shuffle, so that a shoe is shuffled only as it is dealt."""
    card = cards[chosen]
    cards[chosen] = cards[place]
    cards[place] = card
    return card


@inlined
def true_count(pack: Pack, running: float, left: Any, down: Any) -> float:
    """Not yet rounded. `running` has the tags of all the cards dealt, even of the one `down`."""
    unseen = left + (down < len(pack.copies))
    return (running - pack.tags[down]) * pack.per / max(unseen, 1)  # type: ignore[no-any-return]


@inlined
def count_number(pack: Pack, state: Any, count: float) -> np.uint64:
    """The index's number for a state of the automaton at a true count."""
    rounded = math.floor(count + 1e-9)  # Tags such as ⅓ do not sum exactly.
    place = min(max(rounded, -pack.limit), pack.limit) + pack.limit
    return np.uint64(np.int64(state) * (2 * pack.limit + 1) + place)


def out_of_cards() -> ValueError:
    return ValueError("a round of the game took more cards than the whole shoe holds")
