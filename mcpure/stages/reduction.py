"""Running a fold: a reduction over the batches of any source, or over the spans of a stream."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from functools import partial, reduce
from typing import Any, Generic, NamedTuple, TypeVar

from attrs import frozen
from toolz import accumulate, do, take

from mcpure.algorithms.fold import Fold, MergingFold
from mcpure.progress import stop_if_abandoned
from mcpure.sampling.opening import SourceFingerprint
from mcpure.sampling.task import Detail, Sampler
from mcpure.stages.workers import in_order
from mcpure.tabular.batch import Batch
from mcpure.tabular.index import Index
from mcpure.tabular.source import numbered

A = TypeVar("A")
S = TypeVar("S")

Span = tuple[int, int]


class Prefix(NamedTuple):
    """The first so many episodes, folded. Their statistics can be had until it goes on."""

    episodes: int
    statistics: Callable[[], Any]
    resume_point: Any = None
    """If the last span is unfinished, the statistics before it."""
    opening: str | None = None


def reduce_batches(
    fold: Fold[A, S], batches: Iterable[Batch], stops: Iterable[int]
) -> Iterator[Prefix]:
    """`step` over the batches in order, giving the prefix after each, and at each of `stops`."""
    opening, accumulator = SourceFingerprint(), fold.init()
    yield Prefix(0, partial(fold.result, accumulator))
    for batch in _cut_at(stops, numbered(opening.watching(batches))):
        accumulator = fold.step(accumulator, batch)
        statistics = partial(fold.result, accumulator)
        yield Prefix(batch.first + batch.episodes, statistics, opening=opening.fingerprint)


def _cut_at(stops: Iterable[int], batches: Iterable[Batch]) -> Iterator[Batch]:
    stop = next(stops := iter(stops), None)
    for batch in batches:
        start = 0
        while stop is not None and stop <= batch.first + batch.episodes:
            yield batch.sliced(start, stop - batch.first)
            start, stop = stop - batch.first, next(stops, None)
        if start < batch.episodes:
            yield batch.sliced(start, batch.episodes) if start else batch


@frozen
class SpanReduction(Generic[A, S]):
    """A stream is cut into spans of a fixed size, which merge in order. So workers change no bit,
    and neither does stopping: a run resumes by playing its unfinished span again.
    """

    fold: Fold[A, S]
    sampler: Sampler
    seed: int
    workers: int | None
    executor: Executor | None

    def prefixes(self, earlier: S | None, start: int, stop: int) -> Iterator[Prefix]:
        """From the `earlier` statistics, of `start` episodes, to `stop`, span by span."""
        fold, size, opening = self.fold, self.sampler.span, None
        spans = ((first, min(first + size, stop)) for first in range(start, stop, size))

        def merge(accumulator: A, folded: tuple[A, str | None]) -> A:
            nonlocal opening
            opening = opening or folded[1]
            return fold.merge(accumulator, folded[0])  # type: ignore[attr-defined, no-any-return]

        def step(accumulator: A, span: Span) -> A:
            nonlocal opening
            accumulator, found = _fold_span(fold, self.sampler, self.seed, span, accumulator)
            opening = opening or found
            return accumulator

        combine: Callable[[A, Any], A] = merge if isinstance(fold, MergingFold) else step
        items = self._folded(spans, stop - start) if combine is merge else spans
        with closing(items):
            whole_spans = take((stop - start) // size, items)
            for i, accumulator in enumerate(accumulate(combine, whole_spans, fold.init(earlier))):
                yield Prefix(start + i * size, partial(fold.result, accumulator), None, opening)
            if stop % size:
                resume_point = fold.result(accumulator)
                accumulator = reduce(combine, items, accumulator)
                yield Prefix(stop, partial(fold.result, accumulator), resume_point, opening)

    def _folded(self, spans: Iterable[Span], episodes: int) -> Any:
        """Each span's accumulator, in order."""
        fold, sampler = self.fold, self.sampler
        if self.executor is None:
            threads_help = sampler.releases_gil and episodes > sampler.span
            job = partial(_fold_span, fold, sampler, self.seed)
            yield from in_order(job, spans, self.workers if threads_help else 1, None)
            return
        remote = partial(_fold_elsewhere, fold, sampler.for_worker(), self.seed)
        with closing(in_order(remote, spans, self.workers, self.executor)) as replies:
            for reply in replies:
                yield reply if sampler.index is None else _Receiver(reply, sampler.index).load()


def _fold_span(
    fold: Fold[A, S], sampler: Sampler, seed: int, span: Span, accumulator: A | None = None
) -> tuple[A, str | None]:
    """The accumulator and, for a stream's first span, how it opens."""
    detail = Detail.DISTINCT_EPISODES if isinstance(fold, MergingFold) else Detail.EVERY_EPISODE
    batches = sampler.batches(seed, *span, detail if fold.needs_steps else Detail.TOTAL_REWARDS)
    batches = map(partial(do, lambda _: stop_if_abandoned()), numbered(batches, span[0]))
    opening = SourceFingerprint()
    if span[0] == 0 and not sampler.has_table:  # A table's is worked out only for a merge.
        batches = opening.watching(batches)
    accumulator = reduce(fold.step, batches, fold.init() if accumulator is None else accumulator)
    return accumulator, opening.fingerprint


def _fold_elsewhere(fold: Fold[A, S], sampler: Sampler, seed: int, span: Span) -> Any:
    """A fixed index does not travel back: the receiver puts its own, with labels, in its place."""
    folded = _fold_span(fold, sampler, seed, span)
    if sampler.index is None:
        return folded
    _Sender(reply := io.BytesIO(), sampler.index).dump(folded)
    return reply.getvalue()


class _Sender(pickle.Pickler):
    def __init__(self, file: io.BytesIO, index: Index) -> None:
        super().__init__(file)
        self._index = index

    def persistent_id(self, value: object) -> str | None:
        return "index" if value is self._index else None


class _Receiver(pickle.Unpickler):
    def __init__(self, reply: bytes, index: Index) -> None:
        super().__init__(io.BytesIO(reply))
        self._index = index

    def persistent_load(self, name: str) -> Index:
        return self._index
