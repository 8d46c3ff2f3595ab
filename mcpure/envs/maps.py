"""What the layouts of all tasks on a map have in common."""

from collections.abc import Hashable, Iterable

from mcpure.core.layout import Axis, Layout, Move, Place, Square

_ARROWS = {"up": "↑", "down": "↓", "left": "←", "right": "→"}


def arrows(actions: Iterable[tuple[Hashable, str]]) -> tuple[Move, ...]:
    """The moves for these (action, direction) pairs."""
    return tuple(Move(action, direction, _ARROWS[direction]) for action, direction in actions)


def map_layout(
    rows: int,
    columns: int,
    *,
    places: Iterable[Place],
    squares: Iterable[Square],
    moves: Iterable[Move],
    key_states: Iterable[Hashable] = (),
) -> Layout:
    """A map whose rows and columns are numbered from the top left."""
    return Layout(
        columns=Axis("Column", map(str, range(columns))),
        rows=Axis("Row", map(str, range(rows))),
        places=places,
        squares=squares,
        moves=moves,
        key_states=key_states,
    )
