"""How an environment would like to be drawn. Plain data, so that reports need know no game."""

from collections.abc import Hashable

from attrs import field, frozen

Shift = tuple[int, int]
"""On a map: so many columns to the right, and so many rows down."""


@frozen
class Axis:
    """A title, and a label for each column from the left or each row from the top."""

    title: str
    labels: tuple[str, ...] = field(converter=tuple[str, ...])


@frozen
class Place:
    """Where a state is drawn. Several may share a place, as a car's speeds share a square."""

    state: Hashable
    column: int
    row: int
    panel: int = 0
    name: str = ""
    """What a report calls the state, such as "hard 12 v 3"; by default, its `repr`."""
    velocity: Shift = (0, 0)
    """On a map: how far the state's own speed carries it in a step, before any move's shift."""


@frozen
class Square:
    """A feature of a map, such as "wall", "hole", "start" or "goal"."""

    column: int
    row: int
    kind: str


@frozen
class Move:
    """An action's name, and a character or two that stand for it in a cell."""

    action: Hashable
    name: str
    symbol: str
    shifts: tuple[Shift, ...] = field(default=(), converter=tuple[Shift, ...])
    """On a map: each shift that the action may cause, the likeliest first. A model does not say
    on which square a step crashes, falls or finishes, so a path is drawn to it by these."""


@frozen
class Fact:
    """A probability for each column that the rules imply, such as "the dealer busts"."""

    event: str
    probabilities: tuple[float, ...] = field(converter=tuple[float, ...])


@frozen(kw_only=True, repr=False)
class Layout:
    """States on one or more grids. With `squares` it is a map, on which paths can be drawn."""

    columns: Axis
    rows: Axis
    places: tuple[Place, ...] = field(converter=tuple[Place, ...])
    panels: tuple[str, ...] = field(default=("",), converter=tuple[str, ...])
    squares: tuple[Square, ...] = field(default=(), converter=tuple[Square, ...])
    moves: tuple[Move, ...] = field(default=(), converter=tuple[Move, ...])
    key_states: tuple[Hashable, ...] = field(default=(), converter=tuple[Hashable, ...])
    facts: tuple[Fact, ...] = field(default=(), converter=tuple[Fact, ...])
    contest: bool = False
    """Whether a return above, at or below zero is a win, a draw or a loss."""
    description: str = ""
    """The rules in a few sentences, with any word of the states' names that needs explaining."""

    def __repr__(self) -> str:
        return f"Layout({self.rows.title} by {self.columns.title}, {len(self.places):,} states)"
