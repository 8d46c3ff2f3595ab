"""Format 1, field by field, as docs/results.md states it.

Every later release has to read these names with these meanings. To store something new, add a
field that may be absent; to change a meaning, start format 2 beside this one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.layout import Layout
from mcpure.core.version import VERSION
from mcpure.files.stored import checks
from mcpure.files.stored.archive import Archive, expect
from mcpure.files.stored.classes import Shape
from mcpure.files.stored.codecs import (
    BYTES,
    FLAG,
    LABEL,
    LABELS,
    TEXT,
    Codec,
    Reading,
    Writing,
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
from mcpure.files.stored.labels import LabelReader
from mcpure.files.stored.migrations import method_from_text
from mcpure.provenance.method import Method
from mcpure.results.history import History
from mcpure.results.origin import Origin
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run, StoredState
from mcpure.statistics.cells import Statistics
from mcpure.statistics.moments import MOMENTS
from mcpure.tabular.index import EMPTY_INDEX, Index
from mcpure.tabular.table import Table

FORMAT = 1

Result = Prediction | Run

_SUMS = ("s0", "s1", "s2", "s3", "centre", "weight", "offset", "samples", "visits", "scale")
_CELL = np.dtype([(name, "<f8") for name in _SUMS])
_COUNT, _FLOATS, _INTS, _CODES = whole(), array("<f8"), array("<i8"), array("<u4")


def _index(**fields: Any) -> Index:
    """Folds know the index of no episodes by its identity."""
    index = Index(**fields)
    return EMPTY_INDEX if index == EMPTY_INDEX else index


_CLASS = record(
    Shape,
    {"kind": TEXT, "module": TEXT, "name": TEXT, "fields": each(TEXT), "compared": each(TEXT)},
    checks.shape,
)
_INDEX = record(
    _index,
    {
        "states": LABELS,
        "actions": LABELS,
        "state_of": _CODES,
        "action_of": _CODES,
        "complete": FLAG,
    },
    checks.index,
)
_AN_INDEX = shared("indexes", _INDEX)
_TABLE = record(
    Table,
    {
        "name": TEXT,
        "index": _AN_INDEX,
        "observation": _CODES,
        "initial": _FLOATS,
        "first_outcome": _INTS,
        "probability": _FLOATS,
        "reward": _FLOATS,
        "successor": _INTS,
        "time_limit": optional(whole(1)),
        "copies": whole(1),
        "drawing": optional(annotated(Layout)),
    },
    checks.table,
)


def _origin(method: str, algorithm: Method | None = None, **fields: Any) -> Origin:
    return Origin(algorithm=algorithm or method_from_text(method), **fields)


_METHOD = record(
    Method, {"name": TEXT, "settings": each(row(TEXT, TEXT)), "target": optional(TEXT)}
)
_ORIGIN = record(
    _origin,
    {
        "environment": TEXT,
        "policy": optional(TEXT),
        "method": TEXT,
        "algorithm": _METHOD,
        "gamma": number(0, 1),
        "problem": optional(TEXT),
        "recipe": TEXT,
        "used": each(row(LABEL, _COUNT, _COUNT)),
        "skipped": each(BYTES),
        "openings": each(TEXT),
        "bounds": row(number(), number()),
        "every_visit": FLAG,
        "reweighting": optional(number(0, 1)),
        "table": optional(shared("tables", _TABLE)),
        "behaviour": optional(_FLOATS),
        "target": optional(_FLOATS),
        "version": TEXT,
    },
    checks.origin,
    defaulted=frozenset({"skipped", "algorithm", "openings"}),
    problem="task_fingerprint",
    recipe="method_fingerprint",
    used="episode_ranges",
)
_STATISTICS = record(
    Statistics,
    {
        "index": _AN_INDEX,
        "moments": array(_CELL, 2, MOMENTS),
        "trace": array(_CELL, 2, MOMENTS),
        "episodes": _COUNT,
        "timed_out": _COUNT,
    },
    checks.statistics,
    trace="convergence",
)
_PREDICTION = record(
    Prediction,
    {"origin": _ORIGIN, "statistics": _STATISTICS, "settled": optional(_STATISTICS)},
    checks.prediction,
    settled="resume_point",
)
_MEMORY = record(
    StoredState,
    {
        "value": _FLOATS,
        "score": _FLOATS,
        "moments": array(_CELL, 1, MOMENTS),
        "starts": optional(_FLOATS),
        "patience": _COUNT,
        "fruitless": _COUNT,
        "random_state": optional(TEXT),
    },
)
_HISTORY = record(
    History,
    {
        "ends": _INTS,
        "totals": array("<f8", 2),
        "recent": _FLOATS,
        "checkpoints": _INTS,
        "greedy": array("<i4", 2),
    },
    checks.history,
)
_RUN = record(
    Run,
    {
        "origin": _ORIGIN,
        "index": _AN_INDEX,
        "memory": _MEMORY,
        "history": _HISTORY,
        "episodes": _COUNT,
        "abandoned": _COUNT,
        "timed_out_episodes": _COUNT,
    },
    checks.run,
    memory="learner_state",
)
_KINDS = {"prediction": _PREDICTION, "run": _RUN}


def _write_result(result: Result, to: Writing) -> dict[str, Any]:
    kind = "run" if isinstance(result, Run) else "prediction"
    return {"kind": kind, **_KINDS[kind].write(result, to)}


def _read_result(data: Any, source: Reading) -> Any:
    expect(data["kind"] in _KINDS, "a result is of an unknown kind")
    return _KINDS[data["kind"]].read(data, source)


_RESULTS = each(Codec(_write_result, _read_result))


def encoded(results: Result | tuple[Result, ...]) -> tuple[dict[str, Any], list[NDArray[Any]]]:
    """The header and the arrays."""
    to, several = Writing(), isinstance(results, tuple)
    listed = _RESULTS.write(results if several else (results,), to)
    header = {
        "format": FORMAT,
        "written_by": VERSION,
        "several": several,
        "results": listed,
        "tables": to.shared.get("tables", []),
        "indexes": to.shared.get("indexes", []),
        "classes": each(_CLASS).write(to.label.shapes, to),
    }
    return header, to.arrays


def decoded(header: dict[str, Any], archive: Archive) -> Any:
    """The inverse of `encoded`."""
    source = Reading(archive)
    source.label = LabelReader(each(_CLASS).read(header["classes"], source))
    for section, codec in (("indexes", _INDEX), ("tables", _TABLE)):
        source.shared[section] = each(codec).read(header[section], source)
    results = _RESULTS.read(header["results"], source)
    several = FLAG.read(header["several"], source)
    expect(several or len(results) == 1, "it should hold one result")
    return results if several else results[0]
