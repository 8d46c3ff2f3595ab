"""The textbook's small environments (Sutton & Barto)."""

from collections.abc import Sequence
from itertools import product

from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.distribution import Distribution
from mcpure.core.environment import END, Outcome
from mcpure.core.layout import Layout, Place, Square
from mcpure.envs.maps import arrows, map_layout, shifts
from mcpure.envs.starts import starting_at as starting_at

UP, DOWN, LEFT, RIGHT = _DIRECTIONS = "up", "down", "left", "right"

Cell = tuple[int, int]


@frozen
class OneStateLoop:
    """Example 5.5. In the one state, "s", RIGHT ends with 0; LEFT mostly loops, else ends with 1.

    Always going left is worth 1. Estimated from a 50/50 behaviour by ordinary importance
    sampling, that value has infinite variance.

    >>> OneStateLoop().step("s", LEFT)
    {(0.0, 's'): 0.9, (1.0, END): 0.1}
    """

    def start(self) -> dict[str, float]:
        return {"s": 1.0}

    def actions(self, state: str) -> tuple[str, str]:
        return LEFT, RIGHT

    def step(self, state: str, action: str) -> dict[Outcome, float]:
        by_action: dict[str, dict[Outcome, float]] = {
            LEFT: {(0.0, state): 0.9, (1.0, END): 0.1},
            RIGHT: {(0.0, END): 1.0},
        }
        return by_action[action]


def _side(cells: int) -> int:
    return checks.whole("a side of the grid", cells, 1)


def _slip(slip: float) -> float:
    return checks.number("slip", slip, 0, 1)


@frozen
class Gridworld:
    """Example 4.1. Each step costs 1, until the top left or the bottom right corner is reached.

    A state is (row, column), and an episode starts in any other cell than those two. A move off
    the grid goes nowhere. With probability `slip`, a move goes to one side or the other instead.

    >>> Gridworld().step((0, 1), LEFT)
    Distribution({(-1.0, END): 1})
    """

    rows: int = field(default=4, converter=_side)
    columns: int = field(default=4, converter=_side)
    slip: float = field(default=0.0, kw_only=True, converter=_slip)

    def __attrs_post_init__(self) -> None:
        if not 3 <= self.rows * self.columns <= 10_000_000:
            raise ValueError(
                f"a gridworld has from 3 to 10 million cells, not {self.rows} by {self.columns}"
            )

    @property
    def goals(self) -> tuple[Cell, Cell]:
        return (0, 0), (self.rows - 1, self.columns - 1)

    def start(self) -> dict[Cell, float]:
        cells = list(product(range(self.rows), range(self.columns)))[1:-1]
        return dict.fromkeys(cells, 1 / len(cells))

    def actions(self, cell: Cell) -> tuple[str, ...]:
        return _DIRECTIONS

    def step(self, cell: Cell, action: str) -> Distribution[Outcome]:
        odds = 1 - self.slip, self.slip / 2, self.slip / 2
        ways = zip(shifts(action, self.slip > 0), odds, strict=False)
        return Distribution(((-1.0, self._moved(cell, *shift)), p) for shift, p in ways)

    def _moved(self, cell: Cell, right: int, down: int) -> object:
        row, column = cell[0] + down, cell[1] + right
        if not (0 <= row < self.rows and 0 <= column < self.columns):
            return cell
        return END if (row, column) in self.goals else (row, column)

    def layout(self, cells: Sequence[Cell]) -> Layout:
        slipping = f" With probability {self.slip:g} it slips sideways." if self.slip else ""
        return map_layout(
            self.rows,
            self.columns,
            places=(Place(cell, cell[1], cell[0]) for cell in cells),
            squares=(Square(column, row, "goal") for row, column in self.goals),
            moves=arrows(((way, way) for way in _DIRECTIONS), slippery=self.slip > 0),
            description=(
                "Each step costs 1, until the top left or the bottom right corner is reached. "
                f"A move off the grid goes nowhere.{slipping}"
            ),
        )
