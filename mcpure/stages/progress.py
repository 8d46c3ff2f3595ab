"""The edge of a long run: a progress bar, and checkpoints by the clock."""

from __future__ import annotations

import math
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from attrs import field

from mcpure.core import checks
from mcpure.stages.workers import stop_if_abandoned

_QUIET_SECONDS = 1.0
_open = threading.local()


class Progress:
    """Shows a bar once work has lasted a second, if a person is watching and no other bar is."""

    def __init__(self, total: int | None, unit: str = "episodes", done: int = 0) -> None:
        self._total, self._unit, self._done = total, unit, done
        self._began, self._bar = time.monotonic(), None

    def __enter__(self) -> Progress:
        self._outermost = not getattr(_open, "bar", False)
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        main = threading.current_thread() is threading.main_thread()
        self._wanted = self._outermost and watched and main
        _open.bar = True
        return self

    def advance(self, amount: int) -> None:
        stop_if_abandoned()
        self._done += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif self._wanted and time.monotonic() - self._began > _QUIET_SECONDS:
            from tqdm import tqdm

            self._bar = tqdm(
                total=self._total, initial=self._done, unit=f" {self._unit}", unit_scale=True,
                leave=False,
            )  # fmt: skip

    def __exit__(self, *_: object) -> None:
        _open.bar = not self._outermost
        if self._bar is not None:
            self._bar.close()


class Checkpoints:
    """Hands the result so far to `save`, every so many seconds and at the end.

    The first comes at once, so that a result which cannot be saved fails before the long work.
    """

    def __init__(self, save: Callable[[Any], object] | None, seconds: float) -> None:
        self._save, self._seconds, self._last = save, seconds, -math.inf

    def offer(self, result: Callable[[], object]) -> None:
        if self._save is not None and time.monotonic() - self._last >= self._seconds:
            self._save(result())
            self._last = time.monotonic()

    def finish(self, result: object) -> None:
        if self._save is not None:
            self._save(result)


def saver_field() -> Any:
    """The field `checkpoint`."""

    def checked(save: object) -> object:
        if save is not None and not callable(save):
            raise TypeError(f"checkpoint must be a stage, such as mc.save({save!r}), not {save!r}")
        return save

    return field(default=None, converter=checked)


def seconds_field() -> Any:
    """The field `checkpoint_seconds`."""
    return field(default=60.0, converter=lambda s: checks.number("checkpoint_seconds", s, 0))
