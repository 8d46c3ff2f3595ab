"""What all folds share: taking any episodes, workers, resuming and checkpoints."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from operator import length_hint
from typing import Any

import numpy as np
from attrs import converters, evolve, field, frozen

from mcpure.core import checks
from mcpure.core.environment import UNBOUNDED, Bounds, Simulator
from mcpure.core.episode import Episode, Provenance
from mcpure.provenance.episode_ranges import EpisodeRange, apart
from mcpure.provenance.fingerprint import digest
from mcpure.provenance.method import Method
from mcpure.results.origin import Origin
from mcpure.results.prediction import Prediction
from mcpure.sampling.records import Usage, packed
from mcpure.sampling.simulator_sampler import SimulatorSampler
from mcpure.sampling.table_sampler import TableSampler
from mcpure.stages.play import Stream
from mcpure.stages.progress import Checkpoints, Progress, saver_field, seconds_field
from mcpure.stages.workers import executor_field, in_order, stop_if_abandoned
from mcpure.statistics.accumulator import EMPTY_INDEX, Part, Rule, parts_of
from mcpure.statistics.merging import Total
from mcpure.statistics.moments import summary
from mcpure.tabular.batch import Batch, Source
from mcpure.tabular.index import Index


@frozen(eq=False)
class _Task:
    """Folds one span of a stream, here or on a worker."""

    sampler: TableSampler | SimulatorSampler
    rule: Rule
    seed: int

    def __call__(self, span: tuple[int, int]) -> list[Part]:
        batches = self.sampler.batches(self.seed, *span, together=True)
        parts = parts_of(_noting(batches, lambda _: stop_if_abandoned()), self.rule, span[0])
        if isinstance(self.sampler, SimulatorSampler):
            return list(parts)
        return [part._replace(names=None) for part in parts]


def discounted(bounds: Bounds, gamma: float) -> Bounds:
    """Limits on the undiscounted return say nothing of a discounted one."""
    return bounds if gamma == 1 else UNBOUNDED


def bounds_of(source: Provenance, stream: Stream | None, gamma: float) -> Bounds:
    if stream is not None and stream.acting is not None:
        return stream.acting.table.bounds(gamma)
    return discounted(source.bounds, gamma)


def workers_field() -> Any:
    return field(
        default=None, converter=converters.optional(lambda n: checks.whole("workers", n, 1))
    )


@frozen(kw_only=True, repr=False)
class Fold:
    """A stage from episodes to a `Prediction`.

    A stream's spans run on `workers` threads, or on `executor` with four in flight for each of
    `workers`; neither changes a bit of the result. `resume` takes an earlier result for the same
    stream. `checkpoint`, such as `mc.save(path)`, is called with the result so far every
    `checkpoint_seconds`, and at the end.
    """

    gamma: float = field(default=1.0, converter=checks.as_gamma, kw_only=False)
    workers: int | None = workers_field()
    executor: Executor | None = executor_field()
    resume: Prediction | None = None
    checkpoint: Callable[[Prediction], object] | None = saver_field()
    checkpoint_seconds: float = seconds_field()

    def _rule(self, origin: Origin | None, stream: Stream | None) -> Rule:
        """For a stream, whose origin is known beforehand, or else for any episodes."""
        raise NotImplementedError

    def _signed(self, origin: Origin) -> Origin:
        """`origin`, with whatever else this fold has to say of itself."""
        return origin

    def __call__(self, episodes: Iterable[Episode]) -> Prediction:
        checkpoints = Checkpoints(self.checkpoint, self.checkpoint_seconds)
        if isinstance(episodes, Stream):
            result = self._fold_stream(episodes, checkpoints)
        else:
            result = self._fold_any(episodes)
        result = _within_bounds(result)
        checkpoints.finish(result)
        return result

    def _origin(
        self,
        source: Provenance,
        runs: list[tuple[EpisodeRange, bytes]],
        stream: Stream | None = None,
    ) -> Origin:
        episode_ranges, skipped = apart(runs)
        acting = stream.acting if stream is not None else None
        origin = Origin(
            environment=source.environment,
            policy=source.policy,
            algorithm=self._method(),
            gamma=self.gamma,
            task_fingerprint=source.task_fingerprint,
            method_fingerprint=digest(type(self).__name__, self.gamma),
            episode_ranges=episode_ranges,
            skipped=skipped,
            bounds=bounds_of(source, stream, self.gamma),
            table=acting.table if acting else None,
            behaviour=acting.probability if acting else None,
        )
        return self._signed(origin)

    def _fold_stream(self, stream: Stream, checkpoints: Checkpoints) -> Prediction:
        origin = self._origin(stream.provenance, [((stream.seed, 0, stream.episodes), b"")], stream)
        sampler = evolve(stream.sampler)  # A copy, so that each fold asks the policy afresh.
        rule, span = self._rule(origin, stream), sampler.span
        total = Total(
            rule.layers, EMPTY_INDEX if isinstance(sampler, SimulatorSampler) else sampler.index
        )
        if self.resume is not None:
            total = self._resumed(origin, stream)

        def so_far() -> Prediction:
            statistics = total.statistics()
            episode_ranges = ((stream.seed, 0, total.episodes),)
            return Prediction(evolve(origin, episode_ranges=episode_ranges), statistics, statistics)

        task = _Task(sampler.nameless() if self.executor else sampler, rule, stream.seed)
        starts = range(total.episodes, stream.episodes, span)
        spans = ((start, min(start + span, stream.episodes)) for start in starts)
        # Threads gain nothing on a simulator, which holds the GIL, or on a single span.
        threads_help = not isinstance(sampler, SimulatorSampler) and len(starts) > 1
        workers = self.workers if threads_help or self.executor else 1
        settled = None
        with (
            Progress(stream.episodes, done=total.episodes) as progress,
            closing(in_order(task, spans, workers, self.executor)) as results,
        ):
            for parts in results:
                done = sum(part.episodes for part in parts)
                if done < span:
                    settled = total.statistics()
                for part in parts:
                    total.absorb(part)
                progress.advance(done)
                if done == span:
                    checkpoints.offer(so_far)
        statistics = total.statistics()
        return Prediction(origin, statistics, settled or statistics)

    def _resumed(self, origin: Origin, stream: Stream) -> Total:
        earlier = self.resume
        if not isinstance(earlier, Prediction) or earlier.resume_point is None:
            raise ValueError(
                f"resume= takes the unmerged result of a stream, not {checks.brief(earlier)}"
            )
        expect_resumable(earlier.origin, earlier.episodes, origin, stream.episodes)
        if earlier.resume_point.episodes % stream.sampler.span:
            raise ValueError(
                f"cannot resume a result of mcpure {earlier.origin.version}, which divided its "
                "episodes differently; merge it with a run under a new seed"
            )
        if isinstance(stream.sampler, SimulatorSampler):
            return Total.continuing(earlier.resume_point)
        expect_same_states(earlier.resume_point.index, stream.sampler.index)
        return Total.continuing(evolve(earlier.resume_point, index=stream.sampler.index))

    def _fold_any(self, episodes: Any) -> Prediction:
        self._expect_episodes(episodes)
        if self.resume is not None:
            raise ValueError(
                "resume= needs a stream from mc.play; for other episodes, use mc.merge"
            )
        usage: Usage = {}
        known = isinstance(episodes, Source)
        batches = episodes.batches() if known else packed(episodes, usage)
        rule = self._rule(None, None)
        total = Total(rule.layers)
        with Progress(None if known else length_hint(episodes) or None) as progress:
            for part in parts_of(_noting(batches, progress.advance), rule, 0):
                total.absorb(part)
        spans = {source: seen.run() for source, seen in usage.items()}
        if known:
            spans[episodes.provenance] = 0, total.episodes, b""
        runs: list[tuple[EpisodeRange, bytes]] = [
            ((source.seed if source else uuid.uuid4().hex, start, stop), skipped)
            for source, (start, stop, skipped) in spans.items()
        ]
        return Prediction(self._origin(_common(list(spans)), runs), total.statistics())

    def _expect_episodes(self, episodes: object) -> None:
        if isinstance(episodes, Simulator) or hasattr(episodes, "step"):
            hint = "put mc.play(policy, episodes=...) between the environment and the fold"
        elif isinstance(episodes, Episode):
            hint = "put the one episode in a list"
        elif (
            isinstance(episodes, str)
            or hasattr(episodes, "__fspath__")
            or hasattr(episodes, "columns")
        ):
            hint = "read it with mc.read_episodes(...) first"
        elif isinstance(episodes, Mapping) or not isinstance(episodes, Iterable):
            hint = "they come from mc.play(...), mc.read_episodes(...) or a list of mc.Episode"
        else:
            return
        name = type(self).__name__
        raise TypeError(f"mc.{name} expects episodes, not {checks.brief(episodes)}; {hint}")

    def _method(self) -> Method:
        return Method(type(self).__name__, {"gamma": str(self.gamma)}.items())

    def __repr__(self) -> str:
        return repr(self._method())


def expect_resumable(earlier: Origin, done: int, origin: Origin, episodes: int) -> None:
    """Refuse to go on from a result that is not the beginning of this run."""
    earlier.expect_same(origin, "resume across")
    if earlier.seeds != origin.seeds:
        raise ValueError(
            f"cannot resume a run with seed {earlier.seeds[0]} under {origin.seeds[0]}"
        )
    if done > episodes:
        raise ValueError(
            f"the run to resume already has {done:,} episodes; "
            f"episodes= counts those too, so it cannot be {episodes:,}"
        )


def expect_same_states(stored: Index, index: Index) -> None:
    """Kernels do not check bounds, so a stored result's word for its problem is not enough."""
    if not (
        len(stored.states) == len(index.states) and np.array_equal(stored.state_of, index.state_of)
    ):
        raise ValueError("cannot resume a result whose states are not this environment's")


def _noting(batches: Iterable[Batch], note: Callable[[int], None]) -> Iterator[Batch]:
    for batch in batches:
        yield batch
        note(len(batch.timed_out))


def _within_bounds(result: Prediction) -> Prediction:
    """Drop bounds that were only taken on trust, if the returns have shown them to be wrong."""
    origin, (low, high) = result.origin, result.origin.bounds
    if origin.table is None and origin.bounds != UNBOUNDED and len(result.statistics.moments) == 1:
        means = summary(result.statistics.moments[0]).mean
        if (means < low - 1e-9 * abs(low)).any() or (means > high + 1e-9 * abs(high)).any():
            return evolve(result, origin=evolve(origin, bounds=UNBOUNDED))
    return result


def _common(sources: list[Provenance | None]) -> Provenance:
    """What can be said of episodes from all these sources."""
    first = sources[0] if sources else None
    if first and all(
        source and source.task_fingerprint == first.task_fingerprint for source in sources
    ):
        return first
    return Provenance("episodes", "as recorded", None, "")
