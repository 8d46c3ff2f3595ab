"""What folds and control share: each is a lazy stream of intermediate results.

The progress bar, checkpoints, `mc.scan` and `mc.until` all consume that stream.
"""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any, Generic, NamedTuple, TypeVar

from attrs import field, frozen

from mcpure.core import checks
from mcpure.progress import Progress
from mcpure.results.origin import Origin
from mcpure.stages.checkpoints import Checkpoint, CheckpointFile, Checkpointing, as_checkpoint
from mcpure.stages.play import InOrder, Stream
from mcpure.stages.reordered import in_earlier_order

R = TypeVar("R")


class Snapshot(NamedTuple):
    """A run so far. Its result is built only if asked for, which must be before the run goes on."""

    episodes: int
    result: Callable[[], Any]


Snapshots = Generator[Snapshot, None, None]


def _seconds(seconds: float) -> float:
    return checks.number("checkpoint_seconds", seconds, 0)


@frozen(kw_only=True, repr=False)
class ResumableStage(Generic[R]):
    """`resume` takes an earlier result of the same run.

    `checkpoint` is a path at which the run is stored as it goes, every `checkpoint_seconds` and at
    the end, and from which it goes on if it is run again. It may also be any function of a result.
    """

    resume: R | None = None
    checkpoint: Checkpoint | None = field(default=None, converter=as_checkpoint)
    checkpoint_seconds: float = field(default=60.0, converter=_seconds)

    def _snapshots(self, source: Any, stops: Iterable[int]) -> Snapshots:
        raise NotImplementedError

    def _episodes_in(self, source: Any) -> int | None:
        """For the progress bar."""
        raise NotImplementedError

    def snapshots(self, source: Any, stops: Iterable[int] = ()) -> Snapshots:
        """The run at its start, and now and then up to its end, with checkpoints on the way.

        One snapshot falls on each of `stops`, which rise, and are asked for one by one.
        """
        if isinstance(source, Stream | InOrder):
            source = source.recognised_now()
        source = in_earlier_order(source, self.resume)
        if isinstance(self.checkpoint, CheckpointFile):
            with self.checkpoint.reading() as stored:
                source = in_earlier_order(source, stored)
        checkpoints = Checkpointing(self.checkpoint, self.checkpoint_seconds)
        with closing(self._snapshots(source, stops)) as snapshots:
            snapshot = next(snapshots)
            yield snapshot
            for snapshot in snapshots:
                checkpoints.offer(snapshot.result)
                yield snapshot
        checkpoints.finish(snapshot.result)

    def _run(self, source: Any) -> R:
        with closing(self.snapshots(source)) as snapshots:
            snapshot = next(snapshots)
            with Progress(self._episodes_in(source), done=snapshot.episodes) as progress:
                for snapshot in snapshots:
                    progress.advance(snapshot.episodes - progress.done)
        result: R = snapshot.result()
        return result

    def _earlier(self, origin: Origin, episodes: int, kind: type) -> Any:
        """The result to go on from: `resume`, or the checkpoint file's if that has come further."""
        found: list[Any] = []
        if self.resume is not None:
            _expect_resumable(self.resume, origin, episodes, kind)
            found.append(self.resume)
        if isinstance(self.checkpoint, CheckpointFile):
            with self.checkpoint.reading() as stored:
                if stored is not None:
                    _expect_resumable(stored, origin, episodes, kind)
                    found.append(stored)
        return max(found, key=lambda result: result.episodes, default=None)


def _expect_resumable(earlier: Any, origin: Origin, episodes: int, kind: type) -> None:
    """Refuse to go on from a result that is not the beginning of this run."""
    if not isinstance(earlier, kind) or getattr(earlier, "resume_point", ...) is None:
        raise ValueError(
            "a run resumes from the unmerged result of the same stage, over a stream or an "
            f"environment, not from {checks.brief(earlier)}"
        )
    stored: Any = earlier
    stored.origin.expect_same(origin, "resume across")
    if stored.origin.seeds != origin.seeds:
        raise ValueError(
            f"cannot resume a run with seed {stored.origin.seeds[0]} under {origin.seeds[0]}"
        )
    if stored.episodes > episodes:
        raise ValueError(
            f"the run to resume already has {stored.episodes:,} episodes; "
            f"episodes= counts those too, so it cannot be {episodes:,}"
        )
