"""How each of a log's episodes ended, by its flags."""

from collections.abc import Iterable, Iterator

import numpy as np

from mcpure.core.record import Flags
from mcpure.files.logs.columns import FLAGS
from mcpure.files.logs.raw_table import RowError
from mcpure.files.logs.steps import Steps, joined

_CUT_SHORT = (
    "episode {episode} is marked as cut short ({count:,} in all), so its returns lack their end. "
    'Give cut_short="keep" if the limit is part of the task, or cut_short="drop" to leave such '
    "episodes out, which favours short ones"
)


def _part(steps: Steps, rows: slice | Flags) -> Steps:
    return {name: column[rows] for name, column in steps.items()}


def _whole_episodes(chunks: Iterable[Steps]) -> Iterator[Steps]:
    """The same steps. If they have flags, no episode is split between chunks."""
    waiting: list[Steps] = []
    for steps in chunks:
        if not steps.keys() & set(FLAGS):
            yield steps
        elif (last := steps["starts"].tobytes().rfind(1)) > 0:
            yield joined([*waiting, _part(steps, slice(last))])
            waiting = [_part(steps, slice(last, None))]
        else:
            waiting.append(steps)
    if waiting:
        yield joined(waiting)


def ended(chunks: Iterable[Steps], cut_short: str | None) -> Iterator[Steps]:
    """Takes steps in order. Refuses, keeps as timed out, or drops the episodes cut short."""
    cut_rows: list[int] = []
    count = 0
    for steps in _whole_episodes(chunks):
        if "truncated" in steps and steps["truncated"].any():
            episode = steps["starts"].cumsum() - 1
            cut = np.bincount(episode, steps["truncated"]) > 0
            count += int(cut.sum())
            cut_rows = cut_rows or [steps["row"][steps["truncated"].argmax()]]
            steps["timed_out"] = steps.get("timed_out", 0) | steps["truncated"]
            steps = _part(steps, ~cut[episode]) if cut_short == "drop" else steps
        elif "truncated" in steps:
            steps.setdefault("timed_out", steps["truncated"])
        yield steps
    if count and cut_short is None:
        raise RowError(cut_rows[0], _CUT_SHORT, count=count)
