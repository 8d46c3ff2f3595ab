"""The numbers that states and (state, action) pairs go by inside arrays."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from attrs import field, frozen

from mcpure.core.record import Codes, Flags, Ints, Record, array_field, sealed


@frozen(repr=False, slots=False)
class Index(Record):
    """Pair `i` is (`states[state_of[i]]`, `actions[action_of[i]]`). States are as observed."""

    states: tuple[Hashable, ...] = field(converter=tuple[Hashable, ...])
    actions: tuple[Hashable, ...] = field(converter=tuple[Hashable, ...])
    state_of: Codes = array_field(np.uint32)
    action_of: Codes = array_field(np.uint32)
    complete: bool = False
    """Whether the pairs are all the legal ones, with each state's pairs side by side."""

    @cached_property
    def _state_numbers(self) -> dict[Hashable, int]:
        return {state: number for number, state in enumerate(self.states)}

    @cached_property
    def _action_numbers(self) -> dict[Hashable, int]:
        return {action: number for number, action in enumerate(self.actions)}

    @cached_property
    def by_state(self) -> Ints:
        """The pairs' numbers, sorted by state."""
        return sealed(np.argsort(self.state_of, kind="stable"), np.int64)

    @cached_property
    def _sorted_codes(self) -> tuple[Ints, Ints]:
        codes = self.state_of.astype(np.int64) * len(self.actions) + self.action_of
        order = np.argsort(codes)
        return codes[order], order

    @cached_property
    def first_pair(self) -> Ints:
        """Where each state's pairs start if sorted by state, then where the last one's end."""
        return sealed(offsets(np.bincount(self.state_of, minlength=len(self.states))), np.int64)

    @cached_property
    def legal(self) -> tuple[tuple[Hashable, ...], ...]:
        """The actions of each state."""
        numbers, edges = self.action_of[self.by_state], self.first_pair
        if (np.diff(edges) == len(self.actions)).all() and (
            numbers == np.tile(np.arange(len(self.actions)), len(self.states))
        ).all():
            return (self.actions,) * len(self.states)
        actions = tuple(map(self.actions.__getitem__, numbers.tolist()))
        return tuple([actions[a:b] for a, b in pairwise(edges.tolist())])

    def state_number(self, state: Hashable) -> int | None:
        try:
            return self._state_numbers.get(state)
        except TypeError:  # Unhashable, and so no state.
            return None

    def pair_number(self, pair: object) -> int | None:
        if not isinstance(pair, tuple) or len(pair) != 2:
            return None
        state, action = self.state_number(pair[0]), self._action_numbers.get(pair[1])
        if state is None or action is None:
            return None
        (codes, order), code = self._sorted_codes, state * len(self.actions) + action
        at = codes.searchsorted(code)
        return int(order[at]) if at < len(codes) and codes[at] == code else None

    def pair(self, number: int) -> tuple[Hashable, Hashable]:
        return self.states[self.state_of[number]], self.actions[self.action_of[number]]

    def pairs(self) -> Iterator[tuple[Hashable, Hashable]]:
        for state, action in zip(self.state_of.tolist(), self.action_of.tolist(), strict=True):
            yield self.states[state], self.actions[action]

    def expect_same_pairs(self, stored: "Index") -> None:
        """Kernels check no bounds, so a stored result's word for its task is not enough."""
        same = len(stored.states) == len(self.states)
        if not (same and np.array_equal(stored.state_of, self.state_of)):
            raise ValueError("cannot resume a result whose states are not this environment's")

    def __repr__(self) -> str:
        return f"Index({len(self.states):,} states, {len(self.state_of):,} pairs)"


def offsets(sizes: Ints | Codes | Flags | list[int]) -> Ints:
    """Where runs of these sizes start when laid end to end, then where the last one ends."""
    edges = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=edges[1:])
    return edges


def group_of(edges: Ints) -> Ints:
    """The inverse of `starts`: the run to which each item belongs."""
    return np.repeat(np.arange(len(edges) - 1), np.diff(edges))


class Numbering(dict[Hashable, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: Hashable) -> int:
        number = self[key] = len(self)
        return number


def index_of(pairs: Numbering, complete: bool = False) -> Index:
    """The index in which the (state, action) keys of `pairs` have their numbers."""
    states, actions = Numbering(), Numbering()
    listed: list[tuple[Hashable, Hashable]] = list(pairs)  # type: ignore[arg-type]
    state_of = [states[state] for state, _ in listed]
    action_of = [actions[action] for _, action in listed]
    return Index(states, actions, np.array(state_of), np.array(action_of), complete)


EMPTY_INDEX = index_of(Numbering())
