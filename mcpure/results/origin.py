"""What made a result."""

from __future__ import annotations

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core.environment import UNBOUNDED, Bounds
from mcpure.core.record import Floats, Record, array_field
from mcpure.core.version import VERSION
from mcpure.engine.table import Table

Used = tuple[int | str, int, int]
"""A stream's seed, or a name for other episodes, and a [start, stop) run of their numbers."""


def share_episodes(one: tuple[Used, ...], other: tuple[Used, ...]) -> bool:
    """Whether any episode is in both."""
    runs = [(repr(s), a, b, side) for side, used in enumerate((one, other)) for s, a, b in used]
    reach: dict[tuple[str, int], int] = {}
    for seed, start, stop, side in sorted(runs):
        if start < min(stop, reach.get((seed, 1 - side), 0)):
            return True
        reach[seed, side] = max(stop, reach.get((seed, side), 0))
    return False


@frozen(kw_only=True, repr=False)
class Origin(Record):
    """Enough to describe a result, judge it, and tell what it may merge with or resume from."""

    environment: str
    policy: str | None
    """The policy that was played; None for a control run."""
    method: str
    """The fold or the learner, as it would be written in code."""
    gamma: float
    problem: str | None
    """A digest of the environment and the policy, where they are known."""
    recipe: str
    """A digest of the method, with γ and any target policy."""
    used: tuple[Used, ...] = field(eq=False)
    bounds: Bounds = UNBOUNDED
    every_visit: bool = False
    table: Table | None = None
    """The model, if the episodes were a fair sample from one."""
    behaviour: Floats | None = array_field(np.float64, default=None)
    """By choice in the table: the probability under the policy played."""
    target: Floats | None = array_field(np.float64, default=None)
    """The same for the policy whose values were estimated, if it is another."""
    version: str = field(default=VERSION, eq=False)

    @property
    def seeds(self) -> tuple[int, ...]:
        """The seeds of the streams that the episodes came from."""
        return tuple(dict.fromkeys(seed for seed, _, _ in self.used if isinstance(seed, int)))

    def expect_same(self, other: Origin, verb: str) -> None:
        """Refuse a result that answers another question."""
        if self.recipe != other.recipe:
            raise ValueError(f"cannot {verb} results of different methods: {_both(self, other)}")
        if self.problem and other.problem and self.problem != other.problem:
            raise ValueError(f"cannot {verb} results of different problems: {_both(self, other)}")

    def joined(self, other: Origin) -> Origin:
        """The origin of two results merged."""
        self.expect_same(other, "merge")
        if share_episodes(self.used, other.used):
            raise ValueError(
                f"cannot merge results that share episodes, which would count twice: "
                f"{_both(self, other)}. Use different seeds, or resume= to extend a run"
            )
        known = self if self.problem else other
        bounds = min(self.bounds[0], other.bounds[0]), max(self.bounds[1], other.bounds[1])
        if self.table is None or other.table is None:
            known = evolve(known, table=None, behaviour=None, target=None)
        return evolve(known, used=(*self.used, *other.used), bounds=bounds)

    def __repr__(self) -> str:
        played = f", {self.policy}" if self.policy else ""
        seed = f", seed={self.seeds[0]}" if len(self.seeds) == 1 else ""
        return f"{self.environment}{played}, {self.method}{seed}"


def _both(one: Origin, other: Origin) -> str:
    return f"[{one}] and [{other}]"
