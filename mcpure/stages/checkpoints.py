"""Storing a run as it goes, by the clock, and never over other work."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from attrs import field, frozen

from mcpure.atomic import writable
from mcpure.core.checks import brief
from mcpure.provenance.fingerprint import same_task


@frozen
class CheckpointFile:
    path: Path = field(converter=writable)

    def stamp(self) -> object:
        """What changes when the file is replaced; None if it holds nothing."""
        path = self.path.expanduser()
        found = path.stat() if path.exists() else None
        return (found.st_ino, found.st_mtime_ns) if found and found.st_size else None

    @contextmanager
    def reading(self) -> Iterator[Any]:
        """The stored result, or None. A refusal of it names the file."""
        from mcpure.files.stored.storage import load

        try:
            yield None if self.stamp() is None else load(self.path)
        except ValueError as error:
            raise ValueError(
                f"{self.path} exists, and is no checkpoint that this run can go on from or "
                f"replace: {error}. Choose another path, or delete the file"
            ) from error


Checkpoint: TypeAlias = CheckpointFile | Callable[[Any], object]


def as_checkpoint(given: Any) -> Checkpoint | None:
    """A path and `mc.save(path)` both mean a `CheckpointFile`."""
    if isinstance(given, str | os.PathLike):
        return CheckpointFile(given)
    if given is None or isinstance(given, CheckpointFile):
        return given
    if not callable(given):
        raise TypeError(f"checkpoint must be a path or a function of a result, not {brief(given)}")
    from mcpure.files.stored.storage import save

    return CheckpointFile(given.path) if isinstance(given, save) else given


class Checkpointing:
    """The first checkpoint comes at once, so that what cannot be stored fails before long work."""

    def __init__(self, checkpoint: Checkpoint | None, seconds: float) -> None:
        self._checkpoint, self._seconds, self._last = checkpoint, seconds, -math.inf
        self._written: object = None
        self._stamp: object = None

    def offer(self, result: Callable[[], Any]) -> None:
        if time.monotonic() - self._last >= self._seconds:
            self.finish(result)

    def finish(self, result: Callable[[], Any]) -> None:
        if self._checkpoint is None or result is self._written:
            return
        if isinstance(self._checkpoint, CheckpointFile):
            self._store(self._checkpoint, result())
        else:
            self._checkpoint(result())
        self._written, self._last = result, time.monotonic()

    def _store(self, file: CheckpointFile, result: Any) -> None:
        from mcpure.files.stored.storage import save

        if file.stamp() != self._stamp:  # It was there before, or another run has written it.
            with file.reading() as stored:
                if stored is not None and not _same_run(stored, result):
                    raise ValueError(f"it holds {brief(stored)}")
            if stored is not None and stored.episodes > result.episodes:
                return
        save(file.path)(result)
        self._stamp = file.stamp()


def _same_run(stored: Any, result: Any) -> bool:
    def run_of(each: Any) -> object:
        origin = each.origin
        beginnings = [(seed, start) for seed, start, _ in origin.episode_ranges]
        return origin.method_fingerprint, beginnings

    if type(stored) is not type(result) or run_of(stored) != run_of(result):
        return False
    tasks = stored.origin.task_fingerprint, result.origin.task_fingerprint
    if not (same_task(*tasks) if all(tasks) else not any(tasks)):
        return False
    unbroken = result.origin.episode_ranges and not (result.origin.skipped or stored.origin.skipped)
    return bool(unbroken or stored == result)
