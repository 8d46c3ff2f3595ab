"""What all stored results share: indexes, tables and origins."""

from typing import Any

import numpy as np

from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.layout import Layout
from mcpure.files.stored.archive import expect
from mcpure.files.stored.checks import SLACK, expect_sums_to_one, expect_within
from mcpure.files.stored.codecs import (
    BYTES,
    FLAG,
    LABEL,
    LABELS,
    TEXT,
    annotated,
    array,
    each,
    number,
    optional,
    record,
    row,
    shared,
    whole,
)
from mcpure.files.stored.migrations import method_from_text
from mcpure.provenance.method import Method
from mcpure.results.origin import Origin
from mcpure.tabular.index import EMPTY_INDEX, Index
from mcpure.tabular.table import Table

_SUMS = ("s0", "s1", "s2", "s3", "centre", "weight", "offset", "samples", "visits", "scale")
CELL = np.dtype([(name, "<f8") for name in _SUMS])
COUNT, FLOATS, INTS, CODES = whole(), array("<f8"), array("<i8"), array("<u4")


def _index(**fields: Any) -> Index:
    """Folds know the index of no episodes by its identity."""
    index = Index(**fields)
    return EMPTY_INDEX if index == EMPTY_INDEX else index


def _check_index(it: Index) -> None:
    pairs = len(it.state_of)
    expect(len(set(it.states)) == len(it.states), "a state is listed twice")
    expect(len(set(it.actions)) == len(it.actions), "an action is listed twice")
    state_of, action_of = it.state_of.astype(np.int64), it.action_of.astype(np.int64)
    expect_within("state_of", state_of, pairs, 0, len(it.states) - 1)
    expect_within("action_of", action_of, pairs, 0, len(it.actions) - 1)
    expect(np.diff(np.sort(state_of * len(it.actions) + action_of)).all(), "a pair is listed twice")
    if it.complete:
        in_order = (np.diff(state_of) >= 0).all()
        expect(in_order and np.diff(it.first_pair).all(), "states lack their runs of pairs")


def _check_table(it: Table) -> None:
    rows, states, outcomes = it.rows, len(it.index.states), len(it.probability)
    expect(it.index.complete and 0 < states <= rows, "a table lacks states or actions")
    expect_within("observation", it.observation, rows, 0, states - 1)
    expect(np.bincount(it.observation, minlength=states).all(), "a state has no row")
    expect_within("initial", it.initial, rows, 0, 1 + SLACK)
    expect_sums_to_one("initial", it.initial, np.zeros(1, np.int64))
    edges = it.first_outcome
    expect_within("first_outcome", edges, it.first_choice[-1] + 1, 0, outcomes)
    rising = edges[0] == 0 and edges[-1] == outcomes and (np.diff(edges) > 0).all()
    expect(rising, "first_outcome does not rise from the first outcome to the last")
    expect_within("probability", it.probability, outcomes, np.nextafter(0, 1), 1 + SLACK)
    expect_sums_to_one("probability", it.probability, edges[:-1])
    expect_within("reward", it.reward, outcomes, -LARGEST_REWARD, LARGEST_REWARD)
    expect_within("successor", it.successor, outcomes, -1, rows - 1)
    expect(it.copies in (1, it.time_limit) and not rows % it.copies, "copies does not fit the rows")


def _check_origin(it: Origin) -> None:
    expect(it.bounds[0] <= it.bounds[1], "the bounds are reversed")
    expect(len(it.skipped) in (0, len(it.episode_ranges)), "skipped does not fit used")
    for (seed, start, stop), skipped in it.runs:
        expect(len(skipped) in (0, -((start - stop) // 8)), "skipped does not fit its run")
        expect(type(seed) in (int, str) and start <= stop, "used lists impossible episodes")
    for name, chances in (("behaviour", it.behaviour), ("target", it.target)):
        if chances is not None:
            choices = -1 if it.table is None else len(it.table.first_outcome) - 1
            expect_within(name, chances, choices, 0, 1 + SLACK)


INDEX = record(
    _index,
    {
        "states": LABELS,
        "actions": LABELS,
        "state_of": CODES,
        "action_of": CODES,
        "complete": FLAG,
    },
    _check_index,
)
AN_INDEX = shared("indexes", INDEX)
TABLE = record(
    Table,
    {
        "name": TEXT,
        "index": AN_INDEX,
        "observation": CODES,
        "initial": FLOATS,
        "first_outcome": INTS,
        "probability": FLOATS,
        "reward": FLOATS,
        "successor": INTS,
        "time_limit": optional(whole(1)),
        "copies": whole(1),
        "drawing": optional(annotated(Layout)),
    },
    _check_table,
)


def _origin(method: str, algorithm: Method | None = None, **fields: Any) -> Origin:
    return Origin(algorithm=algorithm or method_from_text(method), **fields)


_METHOD = record(
    Method, {"name": TEXT, "settings": each(row(TEXT, TEXT)), "target": optional(TEXT)}
)
ORIGIN = record(
    _origin,
    {
        "environment": TEXT,
        "policy": optional(TEXT),
        "method": TEXT,
        "algorithm": _METHOD,
        "gamma": number(0, 1),
        "problem": optional(TEXT),
        "recipe": TEXT,
        "used": each(row(LABEL, COUNT, COUNT)),
        "skipped": each(BYTES),
        "openings": each(TEXT),
        "bounds": row(number(), number()),
        "every_visit": FLAG,
        "reweighting": optional(number(0, 1)),
        "table": optional(shared("tables", TABLE)),
        "behaviour": optional(FLOATS),
        "target": optional(FLOATS),
        "drawing": optional(annotated(Layout)),
        "version": TEXT,
    },
    _check_origin,
    defaulted=frozenset({"skipped", "algorithm", "openings", "drawing"}),
    problem="task_fingerprint",
    recipe="method_fingerprint",
    used="episode_ranges",
)
