"""The stage around any fold: taking any episodes, on any workers, and saying what was done."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import cache, partial
from operator import length_hint
from typing import Any, ClassVar, TypeVar

from attrs import evolve, field, frozen

from mcpure.algorithms.fold import Fold, MergingFold
from mcpure.core import checks
from mcpure.core.episode import Episode
from mcpure.provenance.episode_ranges import apart
from mcpure.provenance.fingerprint import digest
from mcpure.provenance.method import Method
from mcpure.results.origin import Origin
from mcpure.sampling.records import as_source
from mcpure.stages.play import Stream
from mcpure.stages.reduction import Prefix, SpanReduction, reduce_batches
from mcpure.stages.resumable import ResumableStage, Snapshot, Snapshots
from mcpure.stages.workers import as_executor, as_workers
from mcpure.tabular.source import Source

R = TypeVar("R")


@frozen(kw_only=True, repr=False)
class FoldStage(ResumableStage[R]):
    """A stage from episodes to a result.

    A stream's spans run on `workers` threads, or on `executor` with four in flight for each of
    `workers`; neither changes a bit of the result.
    """

    gamma: float = field(default=1.0, converter=checks.as_gamma, kw_only=False)
    workers: int | None = field(default=None, converter=as_workers)
    executor: Executor | None = field(default=None, converter=as_executor)

    result_type: ClassVar[Any]
    """A record of an origin, the fold's statistics, and those from which to resume."""

    def fold_for(self, source: Source) -> Fold[Any, Any]:
        raise NotImplementedError

    def _method(self) -> Method:
        return Method(type(self).__name__, {"gamma": str(self.gamma)}.items())

    def _origin(self, source: Source, episodes: int) -> Origin:
        """Of the first so many episodes. A stage with more settings adds to the fingerprint."""
        provenance, behaviour = source.provenance, source.behaviour
        episode_ranges, skipped = apart(source.episode_ranges(episodes))
        return Origin(
            environment=provenance.environment,
            policy=provenance.policy,
            algorithm=self._method(),
            gamma=self.gamma,
            task_fingerprint=provenance.task_fingerprint,
            method_fingerprint=digest(type(self).__name__, self.gamma),
            episode_ranges=episode_ranges,
            skipped=skipped,
            bounds=source.return_bounds(self.gamma),
            table=behaviour.table if behaviour else None,
            behaviour=behaviour.probability if behaviour else None,
        )

    def _result(self, origin: Origin, statistics: Any, resume_point: Any) -> R:
        result: R = self.result_type(origin, statistics, resume_point)
        return result

    def __call__(self, episodes: Iterable[Episode]) -> R:
        return self._run(episodes)

    def _episodes_in(self, source: Any) -> int | None:
        return length_hint(source) or None

    def _snapshots(self, source: Any, stops: Iterable[int]) -> Snapshots:
        source = as_source(source, f"mc.{type(self).__name__}")
        fold = self.fold_for(source)
        if not isinstance(fold, MergingFold) and (self.executor or (self.workers or 1) > 1):
            raise ValueError(
                f"mc.{type(self).__name__} takes episodes in the order played, so it cannot use "
                "workers; to run many seeds side by side, use mc.repeat(..., workers=)"
            )
        if isinstance(source, Stream):
            return self._of_stream(fold, source, iter(stops))
        if self.resume is not None:
            raise ValueError("resume= needs a stream from mc.play; for others, use mc.merge")
        return self._of_source(fold, source, stops)

    def _of_source(self, fold: Fold[Any, Any], source: Source, stops: Iterable[int]) -> Snapshots:
        def result(prefix: Prefix) -> R:
            origin = self._origin(source, prefix.episodes).opening_with(prefix.opening)
            return self._result(origin, prefix.statistics(), None)

        for prefix in reduce_batches(fold, source.batches(), stops):
            yield Snapshot(prefix.episodes, cache(partial(result, prefix)))

    def _of_stream(self, fold: Fold[Any, Any], stream: Stream, stops: Iterator[int]) -> Snapshots:
        origin, span = self._origin(stream, stream.episodes), stream.sampler.span
        reduction = SpanReduction(
            fold, stream.sampler.afresh(), stream.seed, self.workers, self.executor
        )
        point, done, task = None, 0, stream.task
        if (earlier := self._earlier(origin, stream.episodes, self.result_type)) is not None:
            point, done = _resume_point(earlier, stream), earlier.episodes
            origin = evolve(origin, openings=earlier.origin.openings)

        def result(origin: Origin, prefix: Prefix) -> R:
            if prefix.episodes < stream.episodes:
                origin = evolve(origin, episode_ranges=((stream.seed, 0, prefix.episodes),))
            statistics = prefix.statistics()
            if hasattr(statistics, "index") and (drawing := task.drawing(statistics.index.states)):
                origin = evolve(origin, drawing=drawing)
            return self._result(origin, statistics, prefix.resume_point or statistics)

        reached = -1
        while reached < stream.episodes:
            stop = min(max(next(stops, stream.episodes), done), stream.episodes)
            for prefix in reduction.prefixes(point, done - done % span, stop):
                origin = origin.opening_with(prefix.opening)
                if prefix.episodes > reached:
                    reached = prefix.episodes
                    yield Snapshot(reached, cache(partial(result, origin, prefix)))
            if stop < stream.episodes:
                point, done = prefix.resume_point or prefix.statistics(), stop

    def __repr__(self) -> str:
        return repr(self._method())


def _resume_point(earlier: Any, stream: Stream) -> Any:
    """The statistics to go on from, with the environment's own states in place of stored ones."""
    point, index = earlier.resume_point, stream.sampler.index
    if point.episodes != earlier.episodes - earlier.episodes % stream.sampler.span:
        raise ValueError(
            f"cannot resume a result of mcpure {earlier.origin.version}, which divided its "
            "episodes differently; merge it with a run under a new seed"
        )
    if index is None or not hasattr(point, "index") or not len(point.index.states):
        return point
    index.expect_same_pairs(point.index)
    return evolve(point, index=index)
