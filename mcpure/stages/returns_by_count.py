"""The stage for returns by true count."""

from attrs import frozen

from mcpure.algorithms.returns_by_count import SumByCount
from mcpure.results.returns_by_count import ReturnsByCount
from mcpure.sampling.deck.task import DeckTask
from mcpure.stages.fold import FoldStage
from mcpure.stages.play import Stream
from mcpure.tabular.source import Source


@frozen(repr=False)
class returns_by_count(FoldStage[ReturnsByCount]):
    """The fold that gives each true count's return and frequency, and so prices any bet ramp."""

    result_type = ReturnsByCount

    def __attrs_post_init__(self) -> None:
        if self.gamma != 1:
            raise ValueError(f"bets are not discounted, so gamma must be 1, not {self.gamma}")

    def fold_for(self, source: Source) -> SumByCount:
        task = source.task if isinstance(source, Stream) else None
        if not isinstance(task, DeckTask) or task.game.shoe.count is None:
            raise ValueError(
                "returns_by_count takes the stream from mc.play on a game whose cards are counted, "
                "such as casino.Casino(rules, casino.HI_LO)"
            )
        return SumByCount(task.prepared.counts)
