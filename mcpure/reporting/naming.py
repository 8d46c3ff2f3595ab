"""Where an environment's states are drawn, and what they and its actions are called."""

from collections.abc import Hashable
from functools import cached_property

from mcpure.core.layout import Layout, Place, Square
from mcpure.reporting.words import named

MOST_CELLS = 4_000
"""A layout with more cells than this is not drawn."""


def _checked(layout: Layout, environment: str) -> Layout:
    """`layout`, or an error where it would draw something wrong."""
    columns, rows = layout.columns.labels, layout.rows.labels
    where = f"the layout of {environment}"
    for label in (*columns, *rows, *layout.panels):
        if not isinstance(label, str):
            raise TypeError(f"{where} has the label {named(label)}; expected text")
    sizes = len(columns), len(rows), len(layout.panels)
    cells: list[Place | Square] = [*layout.places, *layout.squares]
    for cell in cells:
        at = cell.column, cell.row, getattr(cell, "panel", 0)
        if not all(0 <= i < size for i, size in zip(at, sizes, strict=True)):
            raise ValueError(
                f"{where} has {named(cell)} outside its (columns, rows, panels) of {sizes}"
            )
    for fact in layout.facts:
        if len(fact.probabilities) != len(columns):
            raise ValueError(f"{where} needs one probability for each column in {named(fact)}")
    return layout


class Naming:
    def __init__(self, environment: str, drawing: Layout | None) -> None:
        self.environment = environment
        self._drawing = drawing

    @cached_property
    def _described(self) -> Layout | None:
        return self._drawing and _checked(self._drawing, self.environment)

    @cached_property
    def cell_count(self) -> int:
        drawn = self._described
        if drawn is None:
            return 0
        return len(drawn.columns.labels) * len(drawn.rows.labels) * len(drawn.panels)

    @property
    def too_large(self) -> bool:
        return self.cell_count > MOST_CELLS

    @property
    def layout(self) -> Layout | None:
        """The environment's layout, if it can be drawn."""
        return None if self.too_large else self._described

    @property
    def contest(self) -> bool:
        return self._described is not None and self._described.contest

    @property
    def key_states(self) -> tuple[Hashable, ...]:
        return self._described.key_states if self._described else ()

    @cached_property
    def _names(self) -> dict[Hashable, str]:
        places = self._described.places if self._described else ()
        return {place.state: place.name for place in places if place.name}

    @cached_property
    def _squares(self) -> dict[Hashable, str]:
        """Where on a map each state lies that is a bare number."""
        drawn = self.layout
        if drawn is None or not drawn.squares:
            return {}
        return {
            p.state: f" at ({drawn.rows.labels[p.row]}, {drawn.columns.labels[p.column]})"
            for p in drawn.places
            if isinstance(p.state, int)
        }

    def name(self, state: Hashable) -> str:
        return self._names.get(state) or named(state) + self._squares.get(state, "")

    def brief_name(self, state: Hashable) -> str:
        """For an axis, where a record's field names would crowd out its values."""
        name = self.name(state)
        wordy = len(name) > 24 and isinstance(state, tuple) and state not in self._names
        return named(tuple(state)) if wordy else name  # type: ignore[arg-type]

    def mention(self, state: Hashable) -> str:
        """For a sentence, where a bare number would not read as a state."""
        bare = state not in self._names and not hasattr(state, "_fields")
        return "state " * bare + self.name(state)

    def action_name(self, action: Hashable) -> str:
        moves = self._described.moves if self._described else ()
        return next((move.name for move in moves if move.action == action), named(action))

    def action_mention(self, action: Hashable) -> str:
        name = self.action_name(action)
        return "action " * (not any(map(str.isalpha, name))) + name
