"""Recognising a task whose states, actions and outcomes are listed in another order.

A set of strings has a new order in each process, and so has the table of a model that lists one.
Sorting every table would change what seeds give. So tables keep their order, and where two
digests differ, the tables are compared without it.
"""

import hashlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from mcpure.core.record import Floats
from mcpure.provenance.fingerprint import spelled
from mcpure.tabular.table import Table

_MOST_ROUNDS = 1000
_IGNORED_BITS = np.uint64(18)  # Sums in another order round otherwise. This leaves 10 digits.


def _hashed(*parts: Any) -> Any:
    """Arrays of 64-bit words, mixed into one."""
    word = np.zeros(1, np.uint64)
    for part in parts:
        word = (word + part + np.uint64(1)) * np.uint64(0x9E37_79B9_7F4A_7C15)
        word = (word ^ word >> np.uint64(32)) * np.uint64(0xBF58_476D_1CE4_E5B9)
        word ^= word >> np.uint64(29)
    return word


def _labels(labels: Sequence[Hashable]) -> Any:
    digests = (hashlib.sha256(spelled(label).encode()).digest()[:8] for label in labels)
    return np.frombuffer(b"".join(digests), np.uint64)


def _rounded(numbers: Floats) -> Any:
    half = np.uint64(1) << _IGNORED_BITS - np.uint64(1)
    return (numbers + 0.0).view(np.uint64) + half >> _IGNORED_BITS


def _order_free_digest(table: Table, policies: Sequence[Floats]) -> object:
    """Each row is named by its observation, and then by what follows it, until no more part."""
    index, name = table.index, _labels(table.index.states)[table.observation]
    choice = _hashed(
        _labels(index.actions)[index.action_of[table.pair_of]], *map(_rounded, policies)
    )
    outcome = _hashed(_rounded(table.probability), _rounded(table.reward))
    for _ in range(_MOST_ROUNDS):
        outcomes = _hashed(outcome, np.append(name, np.uint64(0))[table.successor])
        choices = _hashed(choice, np.add.reduceat(outcomes, table.first_outcome[:-1]))
        before, name = name, _hashed(name, np.add.reduceat(choices, table.first_choice[:-1]))
        if len(np.unique(name)) == len(np.unique(before)):
            return np.sort(_hashed(name, _rounded(table.initial))).tobytes()
    return object()  # Equal to no other.


def same_but_for_order(
    one: Table, other: Table, policies: Sequence[Floats] = (), others: Sequence[Floats] = ()
) -> bool:
    """Whether they differ only in order, and so do the policies on them, which are by choice."""
    sizes = {(t.rows, len(t.row_of), len(t.reward), t.time_limit) for t in (one, other)}
    return len(sizes) == 1 and _order_free_digest(one, policies) == _order_free_digest(
        other, others
    )


def relabelled(stored: Table, table: Table) -> Table:
    """A `stored` table of the same task, in its own order, with the labels and name of `table`."""

    def own(labels: Sequence[Hashable], live: Sequence[Hashable]) -> list[Hashable]:
        by_spelling = {spelled(label): label for label in live}
        return [by_spelling[spelled(label)] for label in labels]

    index = evolve(
        stored.index,
        states=own(stored.index.states, table.index.states),
        actions=own(stored.index.actions, table.index.actions),
    )
    return evolve(stored, index=index, name=table.name, drawing=table.drawing)
