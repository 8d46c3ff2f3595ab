"""A run as a lazy stream of its intermediate results."""

from collections.abc import Iterator
from contextlib import closing
from itertools import count
from typing import Any, Generic, TypeVar

from attrs import field, frozen

from mcpure.core import checks
from mcpure.stages.play import InOrder, Stream
from mcpure.stages.resumable import ResumableStage

R = TypeVar("R")


def _every(episodes: float | None) -> int | None:
    return None if episodes is None else checks.whole("every", episodes, 1)


@frozen
class scan(Generic[R]):
    """The stage that gives the results of a fold, or of `mc.control`, as it goes.

    One comes `every` so many episodes, or by default after each piece of work, and one at the end.
    No episode is played before its result is asked for, unless there are workers.

    >>> from mcpure import first_visit, play
    >>> from mcpure.envs.blackjack import Blackjack, stick_at
    >>> hands = play(stick_at(20), episodes=250)(Blackjack())
    >>> [result.episodes for result in scan(first_visit(), every=100)(hands)]
    [100, 200, 250]
    """

    stage: ResumableStage[R] = field()
    every: int | None = field(default=None, kw_only=True, converter=_every)

    @stage.validator
    def _check(self, _: object, stage: object) -> None:
        if not isinstance(stage, ResumableStage):
            raise TypeError(
                "mc.scan expects a fold, such as mc.first_visit(), or mc.control(...), "
                f"not {checks.brief(stage)}"
            )

    def __call__(self, source: Any) -> Iterator[R]:
        every, stage = self.every, self.stage
        keeps_work = stage.resume is not None or stage.checkpoint is not None
        if isinstance(source, Stream) and every and every < source.sampler.span and not keeps_work:
            source = InOrder(source)  # Or each stop would play its span again from the start.
        with closing(stage.snapshots(source, count(every, every) if every else ())) as snapshots:
            snapshot, given = next(snapshots), False
            for snapshot in snapshots:
                if given := not every or snapshot.episodes % every == 0:
                    yield snapshot.result()
        if not given:
            yield snapshot.result()
