"""Episodes for the estimators that read them more than once."""

import math
from collections.abc import Iterator
from typing import Any, TypeVar

from mcpure.algorithms.fold import Fold
from mcpure.core import checks
from mcpure.core.environment import Bounds
from mcpure.core.episode import Provenance
from mcpure.progress import Progress
from mcpure.provenance.episode_ranges import EpisodeRange
from mcpure.sampling.records import as_source
from mcpure.stages.play import Stream
from mcpure.tabular.batch import Batch
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.source import Source, numbered

S = TypeVar("S")


def as_time_limit(steps: float | None) -> float | None:
    """Infinity says that there is none, whatever the time-outs suggest."""
    return steps if steps in (None, math.inf) else checks.whole("time_limit", steps, 1)


def time_limit_of(source: Source) -> float | None:
    """The task's, where there is a task to ask. Only a model is known to have none."""
    if source.behaviour is not None:
        return source.behaviour.table.time_limit or math.inf
    told = source.task.environment if isinstance(source, Stream) else source
    return getattr(told, "time_limit", None)


def folded(fold: Fold[Any, S], source: Source) -> S:
    """One reading, from first to last."""
    accumulator = fold.init()
    with Progress(None) as progress:
        for batch in numbered(source.batches()):
            accumulator = fold.step(accumulator, batch)
            progress.advance(batch.episodes)
    return fold.result(accumulator)


class Reread(Source):
    """A stream is played again, in order, and a log read again. Records are kept, as arrays."""

    def __init__(self, episodes: Any, stage: str) -> None:
        self._source = as_source(episodes, stage)
        self.time_limit = time_limit_of(self._source)
        self._kept = None if self._source is episodes else list(self._source.batches())

    @property
    def provenance(self) -> Provenance:
        return self._source.provenance

    @property
    def behaviour(self) -> TabularPolicy | None:
        return self._source.behaviour

    def return_bounds(self, gamma: float) -> Bounds:
        return self._source.return_bounds(gamma)

    def episode_ranges(self, episodes: int) -> list[tuple[EpisodeRange, bytes]]:
        return self._source.episode_ranges(episodes)

    def batches(self) -> Iterator[Batch]:
        return self._source.batches() if self._kept is None else iter(self._kept)
