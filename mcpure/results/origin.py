"""What made a result."""

from __future__ import annotations

from itertools import zip_longest

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core.environment import UNBOUNDED, Bounds
from mcpure.core.record import Floats, Record, array_field
from mcpure.core.version import VERSION
from mcpure.provenance.episode_ranges import EpisodeRange, apart, share_episodes
from mcpure.provenance.method import Method
from mcpure.tabular.table import Table


@frozen(kw_only=True, repr=False)
class Origin(Record):
    """Enough to describe a result, judge it, and tell what it may merge with or resume from."""

    environment: str
    policy: str | None
    """The policy that was played; None for a control run."""
    algorithm: Method
    """The fold or the learner."""
    gamma: float
    task_fingerprint: str | None
    """A digest of the environment and the policy, where they are known."""
    method_fingerprint: str
    """A digest of the method, with γ and any target policy."""
    episode_ranges: tuple[EpisodeRange, ...] = field(eq=False)
    skipped: tuple[bytes, ...] = field(default=(), eq=False)
    """If a filter left episodes out: for each range, a bit for each episode, or none."""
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
    def method(self) -> str:
        """The fold or the learner, as it would be written in code."""
        return repr(self.algorithm)

    @property
    def seeds(self) -> tuple[int, ...]:
        """The seeds of the streams that the episodes came from."""
        return tuple(
            dict.fromkeys(seed for seed, _, _ in self.episode_ranges if isinstance(seed, int))
        )

    @property
    def runs(self) -> tuple[tuple[EpisodeRange, bytes], ...]:
        """Each run in `episode_ranges`, with what was skipped in it."""
        return tuple(zip_longest(self.episode_ranges, self.skipped, fillvalue=b""))  # type: ignore[arg-type]

    def expect_same(self, other: Origin, verb: str) -> None:
        """Refuse a result that answers another question."""
        if self.method_fingerprint != other.method_fingerprint:
            raise ValueError(f"cannot {verb} results of different methods: {_both(self, other)}")
        if (
            self.task_fingerprint
            and other.task_fingerprint
            and self.task_fingerprint != other.task_fingerprint
        ):
            raise ValueError(f"cannot {verb} results of different problems: {_both(self, other)}")

    def joined(self, *others: Origin) -> Origin:
        """The origin of results merged."""
        origins = self, *others
        known = next((origin for origin in origins if origin.task_fingerprint), self)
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
        episode_ranges, skipped = apart([run for origin in origins for run in origin.runs])
        return evolve(
            known, episode_ranges=episode_ranges, skipped=skipped, bounds=(min(lows), max(highs))
        )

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
