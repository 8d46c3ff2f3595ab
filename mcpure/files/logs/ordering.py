"""Puts a log's steps one episode after another, in bounded memory, and marks where each starts.

DuckDB can sort them too, but takes half as long again and twice the memory.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Ints
from mcpure.files.logs.disk_array import DiskArray
from mcpure.files.logs.endings import closes
from mcpure.files.logs.hashing import Hashes
from mcpure.files.logs.raw_table import EpisodeError, RowError, Steps
from mcpure.tabular.factoriser import Factoriser
from mcpure.tabular.index import offsets

Records = NDArray[Any]

ROWS_IN_MEMORY = 1 << 17
_BUCKET_BITS = 12  # So a share outgrows that only past 500 million rows.
_REPEATED = (
    "step {step} of {episode} is repeated from {earlier}. If episodes are told apart by "
    'several columns, list them: episode=["run", "episode"]'
)
_IN_TWO_FILES = (
    "{episode} is also at {earlier}. If an episode can go on in the next file, give "
    'across_files="join". If each file names its episodes anew, give across_files="separate"'
)


class Unordered(Exception):
    """An episode comes back, or its steps do not rise."""


class NamesFall(Unordered):
    """The episodes' names are not in order, so telling whether one comes back takes more."""


def _order(codes: NDArray[Any]) -> Ints:
    """A stable argsort. NumPy sorts numbers, with the row in the low half, many times faster."""
    return np.sort(codes.astype(np.int64) << 32 | np.arange(len(codes))) & 0xFFFFFFFF


def _records(columns: Steps) -> Records:
    dtype = [(name, column.dtype) for name, column in columns.items()]
    return np.asarray(np.rec.fromarrays(list(columns.values()), dtype))


def _joined(pieces: list[Records]) -> Records:
    """As bytes, which NumPy copies many times faster than records."""
    return np.concatenate([piece.view(np.uint8) for piece in pieces]).view(pieces[0].dtype)


class _Partitioned:
    """Takes records, and gives them back in shares. Those of one name stay together, in order."""

    def __init__(self) -> None:
        self._records = DiskArray()
        self._edges: list[Ints] = []

    def add(self, names: Hashes, records: Records) -> None:
        buckets = names * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(64 - _BUCKET_BITS)
        sizes = np.bincount(buckets.view(np.int64), minlength=1 << _BUCKET_BITS)
        self._edges.append(self._records.size + offsets(sizes))
        self._records.append(records.take(_order(buckets)))

    def shares(self) -> Iterator[Records]:
        if not self._edges:
            return
        before = np.sum(self._edges, axis=0) - sum(edges[0] for edges in self._edges)
        cuts = [
            0,
            *(np.flatnonzero(np.diff(before // ROWS_IN_MEMORY)) + 1).tolist(),
            1 << _BUCKET_BITS,
        ]
        for a, b in pairwise(cuts):
            if before[b] > before[a]:
                yield _joined([self._records.read(at[a], at[b] - at[a]) for at in self._edges])


def _expect_distinct(names: Hashes) -> None:
    names = np.sort(names)
    if (names[1:] == names[:-1]).any():
        raise Unordered


def as_they_come(chunks: Iterable[Steps], names_rise: bool = True) -> Iterator[Steps]:
    """Raises `Unordered`, perhaps only at the end, unless the rows are in order already.

    Names that only ever rise, as most logs' do, cannot come back. Any others have to be noted.
    """
    noted, last = _Partitioned(), None
    for steps in chunks:
        name, step = steps["name"], steps.get("step")
        new = np.empty(len(name), np.bool_)
        new[0], new[1:] = last is None or name[0] != last[0], name[1:] != name[:-1]
        if step is not None and not (
            (new[0] or (last and step[0] > last[1])) and (new[1:] | (step[1:] > step[:-1])).all()
        ):
            raise Unordered
        if not names_rise:
            _expect_distinct(name[new])
            noted.add(name[new], name[new])
        elif (last and name[0] < last[0]) or (name[1:] < name[:-1]).any():
            raise NamesFall
        last = name[-1], 0 if step is None else step[-1]
        yield steps | {"starts": new}
    for share in noted.shares():
        _expect_distinct(share)


def _sorted(share: Records) -> Records:
    """By where each episode first appears, which becomes its name, and then by step."""
    codes, new = Factoriser()(np.ascontiguousarray(share["name"]))
    opening = share["row"][new]
    ranks = np.empty(len(new), np.uint32)
    ranks[opening.argsort()] = np.arange(len(new))
    share["name"], rank = opening[codes], ranks[codes]
    order = _order(rank)
    if "step" in (share.dtype.names or ()):
        same, step = np.diff(rank[order]) == 0, share["step"][order]
        if (same & (step[1:] <= step[:-1])).any():
            order = share["step"].argsort()
            order = order[_order(rank[order])]
            step = share["step"][order]
            if len(ties := np.flatnonzero(same & (step[1:] == step[:-1]))):
                rows = share["row"][order[ties[0] : ties[0] + 2]]
                raise RowError(rows.max(), _REPEATED, earlier=rows.min())
    return share.take(order)


def _merged(runs: DiskArray, edges: list[int]) -> Iterator[Records]:
    """The runs that lie between `edges`, each of which is sorted by name, as one."""
    at, ends, size = edges[:-1], edges[1:], ROWS_IN_MEMORY // len(edges) + 1
    heads = [runs.read(0, 0)] * len(ends)
    while True:
        for run, head in enumerate(heads):
            if 2 * len(head) < size and at[run] < ends[run]:
                heads[run] = _joined([head, runs.read(at[run], min(size, ends[run] - at[run]))])
                at[run] += size
        if not any(map(len, heads)):
            return
        limit = min(head["name"][-1] for head in heads if len(head))
        cuts = [head["name"].searchsorted(limit, "right") for head in heads]
        ready = _joined([head[:cut] for head, cut in zip(heads, cuts, strict=True)])
        heads = [head[cut:] for head, cut in zip(heads, cuts, strict=True)]
        yield ready.take(ready["name"].argsort(kind="stable"))


def in_order(chunks: Iterable[Steps]) -> Iterator[Steps]:
    """Sorts a share of the episodes at a time, and merges the shares."""
    partitioned = _Partitioned()
    for steps in chunks:
        partitioned.add(steps["name"], _records(steps))
    runs, edges = DiskArray(), [0]
    for share in partitioned.shares():
        runs.append(_sorted(share))
        edges.append(runs.size)
    del partitioned  # And its file.
    return as_they_come(
        {name: records[name].copy() for name in records.dtype.names or ()}
        for records in _merged(runs, edges)
    )


def in_one_file(chunks: Iterable[Steps], ends_are_flagged: bool) -> Iterator[Steps]:
    """Takes ordered steps whose files were kept separate, and refuses if that may have been wrong.

    A name in two files is no cause for doubt where each episode is plainly whole.
    """
    noted, first_steps, all_finished = _Partitioned(), set(), ends_are_flagged
    last_finished = True
    for steps in chunks:
        starts = np.flatnonzero(steps["starts"])
        names = steps["logged_name"][starts]
        noted.add(names, _records({"name": names, "row": steps["row"][starts]}))
        if "step" in steps and len(starts):
            first_steps |= {steps["step"][starts].min(), steps["step"][starts].max()}
        if all_finished:
            finished = np.append(last_finished, closes(steps["flags"]))
            all_finished, last_finished = bool(finished[starts].all()), finished[-1]
        yield steps
    if len(first_steps) == 1 or (all_finished and last_finished):
        return
    for share in noted.shares():
        codes, firsts = Factoriser()(np.ascontiguousarray(share["name"]))
        if len(firsts) < len(share):
            later = (firsts[codes] != np.arange(len(share))).argmax()
            rows = share["row"]
            raise EpisodeError(rows[later], _IN_TWO_FILES, earlier=rows[firsts[codes[later]]])
