"""Which states get a closer look."""

from collections.abc import Hashable, Iterable, Sequence

from mcpure.core.checks import brief
from mcpure.core.policy import missing
from mcpure.reporting.entries import Entry

MOST_KEY_STATES = 100
_FEWEST = 5


def checked_states(entries: Sequence[Entry], states: Iterable[Hashable]) -> list[Hashable]:
    """A user's choice. A state that no model has is a slip, and not merely unvisited."""
    if isinstance(states, str) or not isinstance(states, Iterable):
        raise TypeError(f"key states are a list of states, not {brief(states)}")
    listed = list(states)
    if len(listed) > MOST_KEY_STATES:
        raise ValueError(f"choose at most {MOST_KEY_STATES} key states, not {len(listed):,}")
    indexes = [entry.sheet.index for entry in entries]
    modelled = bool(entries) and all(entry.sheet.table is not None for entry in entries)
    for state in listed:
        if not isinstance(state, Hashable):
            raise TypeError(f"a key state must be hashable, not {brief(state)}; use a tuple")
        if modelled and all(index.state_number(state) is None for index in indexes):
            raise missing(state, indexes[0].states[0], "key state")
    return list(dict.fromkeys(listed))


def chosen_states(entries: Sequence[Entry], states: Iterable[Hashable] | None) -> list[Hashable]:
    """`states`, or else the layout's key states, made up to a handful with the most visited."""
    if states is not None:
        return checked_states(entries, states)
    sheet = entries[0].sheet
    named = [state for state in sheet.key_states if sheet.index.state_number(state) is not None]
    busiest = [sheet.index.states[number] for number in sheet.foremost(_FEWEST)]
    return list(dict.fromkeys(named + busiest))[: min(max(len(named), _FEWEST), MOST_KEY_STATES)]
