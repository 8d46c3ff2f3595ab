"""What the layouts of all tasks on a map have in common."""

from collections.abc import Hashable, Iterable

from mcpure.core.layout import Axis, Layout, Move, Place, Shift, Square

_ARROWS = {"up": "↑", "down": "↓", "left": "←", "right": "→"}
_AHEAD = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


def shifts(direction: str, slippery: bool = False) -> tuple[Shift, ...]:
    """Where a move may go, in columns and rows: ahead and, if it can slip, to either side."""
    right, down = _AHEAD[direction]
    return ((right, down), (down, right), (-down, -right)) if slippery else ((right, down),)


def arrows(actions: Iterable[tuple[Hashable, str]], slippery: bool = False) -> tuple[Move, ...]:
    """The moves for these (action, direction) pairs."""
    return tuple(Move(action, way, _ARROWS[way], shifts(way, slippery)) for action, way in actions)


def map_layout(
    rows: int,
    columns: int,
    *,
    places: Iterable[Place],
    squares: Iterable[Square],
    moves: Iterable[Move],
    key_states: Iterable[Hashable] = (),
    description: str = "",
) -> Layout:
    """A map whose rows and columns are numbered from the top left."""
    return Layout(
        columns=Axis("Column", map(str, range(columns))),
        rows=Axis("Row", map(str, range(rows))),
        places=places,
        squares=squares,
        moves=moves,
        key_states=key_states,
        description=description,
    )
