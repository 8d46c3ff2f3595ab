"""The edge of long work: a progress bar, and giving up when nobody waits any more."""

from __future__ import annotations

import sys
import threading
import time
from concurrent.futures import CancelledError
from contextvars import ContextVar

_QUIET_SECONDS = 1.0
_within_a_bar = ContextVar("within_a_bar", default=False)

abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
"""On a worker thread: set once its results are no longer wanted, as after Ctrl-C."""


def stop_if_abandoned() -> None:
    if (event := abandoned.get()) and event.is_set():
        raise CancelledError


class Progress:
    """Shows a bar once work has lasted a second, if a person is watching and no other bar is."""

    def __init__(self, total: int | None, unit: str = "episodes", done: int = 0) -> None:
        self._total, self._unit, self.done = total, unit, done
        self._began, self._bar = time.monotonic(), None

    def __enter__(self) -> Progress:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        main = threading.current_thread() is threading.main_thread()
        self._wanted = watched and main and not _within_a_bar.get()
        self._token = _within_a_bar.set(True)
        return self

    def advance(self, amount: int) -> None:
        stop_if_abandoned()
        self.done += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif self._wanted and time.monotonic() - self._began > _QUIET_SECONDS:
            from tqdm import tqdm

            self._bar = tqdm(
                total=self._total, initial=self.done, unit=f" {self._unit}", unit_scale=True,
                leave=False,
            )  # fmt: skip

    def __exit__(self, *_: object) -> None:
        _within_a_bar.reset(self._token)
        if self._bar is not None:
            self._bar.close()
