"""What made a result."""

from __future__ import annotations

from itertools import zip_longest

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core.environment import UNBOUNDED, Bounds
from mcpure.core.record import Floats, Record, array_field
from mcpure.core.version import VERSION
from mcpure.engine.table import Table
from mcpure.engine.usage import Used, apart, share_episodes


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
    skipped: tuple[bytes, ...] = field(default=(), eq=False)
    """If a filter left episodes out: for each run in `used`, a bit for each episode, or none."""
    bounds: Bounds = UNBOUNDED
    every_visit: bool = False
    reweighting: float | None = None
    """Off-policy: the discount on how far ahead importance weights reach; 1 is the whole way."""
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

    @property
    def runs(self) -> tuple[tuple[Used, bytes], ...]:
        """Each run in `used`, with what was skipped in it."""
        return tuple(zip_longest(self.used, self.skipped, fillvalue=b""))  # type: ignore[arg-type]

    def expect_same(self, other: Origin, verb: str) -> None:
        """Refuse a result that answers another question."""
        if self.recipe != other.recipe:
            raise ValueError(f"cannot {verb} results of different methods: {_both(self, other)}")
        if self.problem and other.problem and self.problem != other.problem:
            raise ValueError(f"cannot {verb} results of different problems: {_both(self, other)}")

    def joined(self, *others: Origin) -> Origin:
        """The origin of results merged."""
        origins = self, *others
        known = next((origin for origin in origins if origin.problem), self)
        for origin in origins:
            known.expect_same(origin, "merge")
        if share_episodes(*(origin.runs for origin in origins)):
            raise ValueError(
                f"cannot merge results that share episodes, which would count twice: {known}. "
                "Use different seeds, or resume= to extend a run"
            )
        if any(origin.table is None for origin in origins):
            known = evolve(known, table=None, behaviour=None, target=None)
        lows, highs = zip(*(origin.bounds for origin in origins), strict=True)
        used, skipped = apart([run for origin in origins for run in origin.runs])
        return evolve(known, used=used, skipped=skipped, bounds=(min(lows), max(highs)))

    def __repr__(self) -> str:
        played = f", {self.policy}" if self.policy else ""
        seed = f", seed={self.seeds[0]}" if len(self.seeds) == 1 else ""
        return f"{self.environment}{played}, {self.method}{seed}"


def _both(one: Origin, other: Origin) -> str:
    hint = (
        ". They are named alike, so their numbers, code or the data that it refers to differ. A "
        "simulator whose data changes as it plays needs mc.Simulator(..., identity=...)"
    )
    alike = (one.environment, one.policy, one.method) == (
        other.environment,
        other.policy,
        other.method,
    )
    return f"[{one}] and [{other}]{hint * alike}"
