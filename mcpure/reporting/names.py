"""What an environment's states and actions are called."""

from collections.abc import Hashable
from functools import cached_property

from attrs import frozen

from mcpure.core.labels import built_in, fields_of
from mcpure.core.layout import Layout
from mcpure.reporting.words import named


@frozen(eq=False)
class Names:
    """By the layout, if there is one, and otherwise as Python writes them."""

    layout: Layout | None

    @cached_property
    def _given(self) -> dict[Hashable, str]:
        """A state that is a bare number is named by its square of the map."""
        if (layout := self.layout) is None:
            return {}
        rows, columns = layout.rows.labels, layout.columns.labels
        return {
            p.state: p.name or f"{p.state} at ({rows[p.row]}, {columns[p.column]})"
            for p in layout.places
            if p.name or (layout.squares and isinstance(p.state, int))
        }

    def state(self, state: Hashable) -> str:
        return self._given.get(state) or named(state)

    def on_an_axis(self, state: Hashable) -> str:
        """Where a record's field names would crowd out its values."""
        if isinstance(state, tuple) and state not in self._given and len(named(state)) > 24:
            return named(built_in(state))
        return self.state(state)

    def mention(self, state: Hashable) -> str:
        """For a sentence, where a bare value would not read as a state."""
        name = self.state(state)
        bare = name.startswith(named(state)) and not fields_of(state)
        return f"state {name}" if bare else name

    def action(self, action: Hashable) -> str:
        moves = self.layout.moves if self.layout else ()
        return next((move.name for move in moves if move.action == action), named(action))

    def mention_action(self, action: Hashable) -> str:
        name = self.action(action)
        return name if any(map(str.isalpha, name)) else f"action {name}"
