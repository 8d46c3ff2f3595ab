"""How each of a log's episodes ended, by its flags."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from mcpure.core.record import Flags
from mcpure.files.logs.hashing import Bytes
from mcpure.files.logs.raw_table import EpisodeError, Steps, joined
from mcpure.jit.compiling import kernel

_TERMINATED, _DONE, _TRUNCATED, _TIMED_OUT, _UNFINISHED = 1, 2, 4, 8, 16
_BITS = {"terminated": _TERMINATED, "done": _DONE, "truncated": _TRUNCATED, "timed_out": _TIMED_OUT}

_AFTER_END = (
    "{episode} goes on after its end at {earlier}. If episodes are told apart by several "
    'columns, list them: episode=["run", "episode"]. If the flag means something else, ignore it '
    "with {flag}=None"
)
_CUT_SHORT = (
    "cut short ({count:,} in all), so its returns lack their end. "
    'Give cut_short="keep" if the limit is part of the task, or cut_short="drop" to leave such '
    "episodes out, which favours short ones"
)
_MARKED = "{episode} is marked as " + _CUT_SHORT
_UNFLAGGED = (
    "no flag ends {episode}: it was " + _CUT_SHORT + ". If the flag means something else, "
    "ignore it with done=None or terminated=None"
)


def flag_bits(flags: Mapping[str, Any], size: int) -> Bytes:
    """A row's flags, given by role as 0 or 1, in one byte."""
    bits = np.zeros(size, np.uint8)
    for role, flag in flags.items():
        bits |= flag.view(np.uint8) * np.uint8(_BITS[role])
    # People log `done` for any last row, so it shows a true end only where nothing better does.
    if (finished := flags.get("terminated", flags.get("done"))) is not None:
        bits |= (finished.view(np.uint8) ^ np.uint8(1)) * np.uint8(_UNFINISHED)
    return bits


def closes(bits: Bytes) -> Flags:
    """Where episodes end in a log that does not name them: at any flag."""
    return bits & (_TERMINATED | _DONE | _TRUNCATED | _TIMED_OUT) > 0


@kernel
def _carry_forward(bits: Bytes, starts: Flags) -> None:
    """Truncation and a time-out may be flagged on any of an episode's rows."""
    carried = 0
    for row in range(len(bits)):
        carried = bits[row] | (carried & (_TRUNCATED | _TIMED_OUT)) * (not starts[row])
        bits[row] = carried


def _part(steps: Steps, rows: slice | Flags) -> Steps:
    return {name: column[rows] for name, column in steps.items()}


def _whole_episodes(chunks: Iterable[Steps]) -> Iterator[Steps]:
    """The same steps, with no episode split between chunks."""
    waiting: list[Steps] = []
    for steps in chunks:
        if (last := steps["starts"].tobytes().rfind(1)) > 0:
            first = int(steps["starts"].argmax())
            if waiting:
                yield joined([*waiting, _part(steps, slice(first))])
            if first < last:
                yield _part(steps, slice(first, last))
            waiting = [_part(steps, slice(last, None))]
        else:
            waiting.append(steps)
    if waiting:
        yield joined(waiting)


def ended(chunks: Iterable[Steps], cut_short: str | None) -> Iterator[Steps]:
    """Takes ordered steps with `flags`. Refuses, keeps as timed out, or drops those cut short."""
    count, refusal = 0, None
    for steps in _whole_episodes(chunks):
        bits, starts, rows = steps["flags"].copy(), steps["starts"], steps["row"]
        last = np.append(starts[1:], True)
        if (early := ~last & (bits & (_TERMINATED | _DONE) > 0)).any():
            end = early.argmax()
            flag = "terminated" if bits[end] & _TERMINATED else "done"
            raise EpisodeError(rows[end + 1], _AFTER_END, earlier=rows[end], flag=flag)
        _carry_forward(bits, starts)
        stopped = last & (bits & _TERMINATED == 0)
        truncated, timed_out = (stopped & (bits & bit > 0) for bit in (_TRUNCATED, _TIMED_OUT))
        cut = truncated | (stopped & ~timed_out & (bits & _UNFINISHED > 0))
        steps["timed_out"] = timed_out | cut
        if cut.any():
            count, first = count + int(cut.sum()), cut.argmax()
            refusal = refusal or (rows[first], _MARKED if truncated[first] else _UNFLAGGED)
            if cut_short == "drop":
                steps = _part(steps, ~cut[last][starts.cumsum() - 1])
        yield steps
    # Only now, since rows that turn out to be in no order may finish an episode later.
    if refusal and cut_short is None:
        raise EpisodeError(*refusal, count=count)
