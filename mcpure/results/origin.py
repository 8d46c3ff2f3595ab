"""What made a result."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import zip_longest

import numpy as np
from attrs import evolve, field, frozen
from toolz import count, isdistinct

from mcpure.core.environment import UNBOUNDED, Bounds
from mcpure.core.episode import AS_RECORDED
from mcpure.core.layout import Layout
from mcpure.core.record import Floats, Record, array_field
from mcpure.core.version import VERSION
from mcpure.provenance.episode_ranges import EpisodeRange, apart, share_episodes
from mcpure.provenance.fingerprint import same_task, why_unrecognised
from mcpure.provenance.method import Method
from mcpure.sampling.opening import MOST_EPISODES, SourceFingerprint
from mcpure.sampling.table_sampler import table_sampler
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.reordering import same_but_for_order
from mcpure.tabular.table import Table

_TASKS_DIFFER = (
    "their code, their data or what they do differs. If a simulator's data changes as it plays, as "
    "a cache does, name the task with identity="
)
_METHODS_DIFFER = (
    "their code or their data differs; or one was played on a model, where a target is known by "
    "its probabilities, and the other was not"
)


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
    openings: tuple[str, ...] = field(default=(), eq=False)
    """A fingerprint of the first episodes of each source, unless the table can give it."""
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
    drawing: Layout | None = field(default=None, eq=False)
    """How a simulator would have its states drawn. A table has its own."""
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
            both = _both(self, other, self.method == other.method, _METHODS_DIFFER)
            raise ValueError(f"cannot {verb} results of different methods: {both}")
        one, another = self.task_fingerprint, other.task_fingerprint
        if one and another and not same_task(one, another):
            if reason := why_unrecognised(one, another):
                raise ValueError(f"cannot {verb} these results: {reason}")
            alike = (self.environment, self.policy) == (other.environment, other.policy)
            both = _both(self, other, alike, _TASKS_DIFFER)
            raise ValueError(f"cannot {verb} results of different problems: {both}")

    def _reorders(self, other: Origin) -> bool:
        """Whether both answer one question, on a model that was listed in two orders."""
        if self.table is None or other.table is None or self.table.digest == other.table.digest:
            return False
        # A target's fingerprint goes by the table's order, so its probabilities are compared.
        by_target = self.target is not None and "q" not in dict(self.algorithm.settings)
        same_method = self.method_fingerprint == other.method_fingerprint or (
            by_target and self.algorithm == other.algorithm
        )
        own, others = ([p for p in (o.behaviour, o.target) if p is not None] for o in (self, other))
        return same_method and same_but_for_order(self.table, other.table, own, others)

    def opening_with(self, fingerprint: str | None) -> Origin:
        return self if fingerprint is None else evolve(self, openings=(fingerprint,))

    def shares_episodes(self, *others: Origin) -> bool:
        """Whether any episode can be shown to be in two of these results."""
        origins = self, *others
        if share_episodes(*(origin.runs for origin in origins)):
            return True
        return any(origin.openings for origin in origins) and not isdistinct(_openings(origins))

    def joined(self, *others: Origin) -> Origin:
        """The origin of results merged. It claims only what is true of them all."""
        origins = self, *others
        known = next((origin for origin in origins if origin.task_fingerprint), self)
        for origin in origins:
            if not known._reorders(origin):
                known.expect_same(origin, "merge")
        if self.shares_episodes(*others):
            raise ValueError(
                f"cannot merge results that share episodes, which would count twice: {known}. "
                "Use different seeds, or resume= to extend a run"
            )
        modelled = all(origin.table for origin in origins)
        if not modelled or any(origin.openings for origin in origins):
            known = evolve(known, openings=tuple(_openings(origins)))
        if not modelled:
            known = evolve(known, table=None, behaviour=None, target=None)
        if any(origin.policy == AS_RECORDED for origin in origins):
            alike = all(origin.environment == known.environment for origin in origins)
            environment = known.environment if alike else "episodes"
            known = evolve(known, environment=environment, policy=AS_RECORDED)
        if known.drawing is not None:
            known = evolve(known, drawing=_common_drawing(known.drawing, origins))
        lows, highs = zip(*(origin.bounds for origin in origins), strict=True)
        ranges, skipped = apart([run for origin in origins for run in origin.runs])
        return evolve(known, episode_ranges=ranges, skipped=skipped, bounds=(min(lows), max(highs)))

    def __repr__(self) -> str:
        played = f", {self.policy}" if self.policy else ""
        one_seed = len(self.seeds) == 1 and self.policy != AS_RECORDED
        seed = f", seed={self.seeds[0]}" if one_seed else ""
        return f"{self.environment}{played}, {self.method}{seed}"


def _openings(origins: Iterable[Origin]) -> list[str]:
    """A table's are sampled again, since few results ever meet a log."""
    found: list[str | None] = []
    for origin in origins:
        if origin.openings or origin.table is None or origin.behaviour is None:
            found += origin.openings
            continue
        behaviour = TabularPolicy(origin.table, origin.behaviour)
        sampler = table_sampler(origin.table, behaviour, None, False)
        for seed, _, stop in origin.episode_ranges:
            opening = SourceFingerprint()
            count(opening.watching(sampler.in_order(int(seed), min(stop, MOST_EPISODES))))
            found.append(opening.fingerprint)
    return [each for each in found if each is not None]


def _common_drawing(drawing: Layout, origins: Iterable[Origin]) -> Layout | None:
    """With every result's states in their places, if all were drawn on the same grid."""
    places = {}
    for origin in origins:
        own = origin.drawing
        if own is None or (own.rows, own.columns) != (drawing.rows, drawing.columns):
            return None
        places.update({place.state: place for place in own.places})
    return evolve(drawing, places=places.values())


def _both(one: Origin, other: Origin, named_alike: bool, reason: str) -> str:
    """Both origins, and why they differ if their names do not show it."""
    both = f"[{one}] and [{other}]"
    if not named_alike:
        return both
    if one.version != other.version:
        return (
            f"{both}. They are from mcpure {one.version} and {other.version}, and one release may "
            "not recognise code that another ran, even if it is unchanged. Finish a run with the "
            "release that began it"
        )
    return f"{both}. They are named alike, so {reason}"
