"""The textbook's small environments (Sutton & Barto), and a way to choose where one starts."""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import product
from typing import Any

from attrs import evolve, field, frozen

from mcpure.core import checks
from mcpure.core.checks import brief
from mcpure.core.distribution import Distribution
from mcpure.core.environment import END, Environment, Model, Outcome, start_of
from mcpure.core.layout import Layout, Place, Square
from mcpure.envs.maps import arrows, map_layout
from mcpure.envs.reach import reachable

UP, DOWN, LEFT, RIGHT = "up", "down", "left", "right"

_SHIFTS = {UP: (-1, 0), DOWN: (1, 0), LEFT: (0, -1), RIGHT: (0, 1)}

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
        return UP, DOWN, LEFT, RIGHT

    def step(self, cell: Cell, action: str) -> Distribution[Outcome]:
        down, right = _SHIFTS[action]
        shifts = [((down, right), 1 - self.slip)]
        if self.slip:
            shifts += [((right, down), self.slip / 2), ((-right, -down), self.slip / 2)]
        return Distribution(((-1.0, self._moved(cell, *shift)), p) for shift, p in shifts)

    def _moved(self, cell: Cell, down: int, right: int) -> object:
        row, column = cell[0] + down, cell[1] + right
        if not (0 <= row < self.rows and 0 <= column < self.columns):
            return cell
        return END if (row, column) in self.goals else (row, column)

    def layout(self, cells: Sequence[Cell]) -> Layout:
        return map_layout(
            self.rows,
            self.columns,
            places=(Place(cell, cell[1], cell[0]) for cell in cells),
            squares=(Square(column, row, "goal") for row, column in self.goals),
            moves=arrows((direction, direction) for direction in _SHIFTS),
        )


@frozen(repr=False)
class starting_at:
    """The stage that makes every episode of a model start at `state`, which it must reach.

    `state` is what the agent observes or, if nothing looks like that, a hidden state. Look-alikes
    keep their odds if episodes could already start at some; otherwise all are equally likely.

    >>> from mcpure.envs.blackjack import Blackjack
    >>> starting_at((13, 2, True))(Blackjack())
    starting_at((13, 2, True))(Blackjack(SIMPLE))
    """

    state: Hashable = field()

    @state.validator
    def _check(self, _: object, state: object) -> None:
        if not isinstance(state, Hashable):
            raise TypeError(f"a state must be hashable, not {brief(state)}; use a tuple")

    def __call__(self, environment: Environment) -> Model:
        if isinstance(environment, type) or not isinstance(environment, Environment):
            raise TypeError(
                f"only a model, with start, actions and step, can be started at a chosen state; "
                f"{brief(environment)} is not one"
            )
        weights = self._look_alikes(environment)
        total = sum(weights.values())
        drawn = getattr(environment, "layout", None) or getattr(environment, "drawing", None)
        return Model(
            {state: weight / total for state, weight in weights.items()},
            environment.actions,
            environment.step,
            observe=getattr(environment, "observe", None),
            time_limit=getattr(environment, "time_limit", None),
            layout=None if drawn is None else partial(_narrowed, drawn),
            name=f"{self}({brief(environment)})",
        )

    def _look_alikes(self, environment: Environment) -> dict[Any, float]:
        observe = getattr(environment, "observe", None)

        def matches(state: Any) -> bool:
            return bool((state if observe is None else observe(state)) == self.state)

        if found := {state: p for state, p in start_of(environment).items() if matches(state)}:
            return found
        states = []
        for state in reachable(environment, "give it that start in an mc.Model"):
            states.append(state)
            if matches(state):
                found[state] = 1.0
                if observe is None:
                    break
        if found := found or {state: 1.0 for state in states if state == self.state}:
            return found
        example = states[0] if observe is None else observe(states[0])
        raise ValueError(
            f"{brief(environment)} never reaches {brief(self.state)}; "
            f"one of its states looks like {brief(example)}"
        )

    def __repr__(self) -> str:
        return f"starting_at({self.state!r})"


def _narrowed(drawn: Any, states: Sequence[Hashable]) -> Layout:
    """A layout without the states that the new start cannot reach."""
    layout: Layout = drawn(states) if callable(drawn) else drawn
    reached = set(states)
    return evolve(
        layout,
        places=(place for place in layout.places if place.state in reached),
        key_states=dict.fromkeys(s for s in (states[0], *layout.key_states) if s in reached),
    )
