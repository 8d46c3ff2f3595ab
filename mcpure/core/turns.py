"""The lock that keeps a simulator to one episode at a time."""

import os
import threading
from typing import Any
from weakref import WeakValueDictionary

from attrs import Factory, define, field


@define
class Lock:
    mutex: Any = Factory(threading.RLock)
    in_play: bool = False
    """Tells the thread that holds it whether it has come back for more, from within an episode."""
    taken: int = 0


_LOCKS: WeakValueDictionary[tuple[int, int, int], Lock] = WeakValueDictionary()
"""Jobs on a worker's threads each bring a copy, and the copies may share a module's variables."""


@define(eq=False)
class Turns:
    """Simulators with the same `step` share a lock, and so do their copies within a process."""

    maker: int
    """The process in which the original was made."""
    step: int
    cleared_in: int | None = None
    """The process in which this one is known not to repeat another copy's episodes."""
    _kept: Lock = field(init=False)

    def __attrs_post_init__(self) -> None:
        self._kept = self.lock

    @staticmethod
    def of(step: object) -> "Turns":
        return Turns(os.getpid(), id(getattr(step, "__self__", step)), os.getpid())

    @property
    def lock(self) -> Lock:
        """By process too, since a forked one may inherit a lock that is held."""
        self._kept = _LOCKS.setdefault((os.getpid(), self.maker, self.step), Lock())
        return self._kept

    def __reduce__(self) -> tuple[Any, ...]:
        return Turns, (self.maker, self.step)
