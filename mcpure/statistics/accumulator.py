"""What a prediction carries from batch to batch."""

from __future__ import annotations

from typing import Any

from mcpure.statistics.cells import Cells, PartialStatistics, Statistics
from mcpure.statistics.merging import MergedStatistics
from mcpure.tabular.batch import Batch


class Accumulator:
    """Batches go into cells of their own index, which are merged when the index changes."""

    def __init__(self, layers: int, earlier: Statistics | None = None) -> None:
        self._layers, self._merged = layers, MergedStatistics(layers, earlier)
        self._open: Cells | None = None

    def cells_for(self, batch: Batch) -> Cells:
        """Count the episodes of `batch`, and give the cells to add their returns to."""
        if self._open is None or self._open.index is not batch.index:
            self._close()
            self._open = Cells(batch.index, self._layers, batch.first)
        self._open.count(batch)
        return self._open

    def merge(self, later: Accumulator) -> Accumulator:
        """Take in the episodes that came next."""
        return self._absorbing(later._partials())

    def statistics(self) -> Statistics:
        """A frozen copy. Taking one changes no bit of what comes after."""
        if self._open is None:
            return self._merged.statistics()
        copy = MergedStatistics(self._layers, self._merged.statistics())
        copy.absorb(self._open.partial())
        return copy.statistics()

    def _close(self) -> None:
        if self._open is not None:
            self._merged.absorb(self._open.partial())
            self._open = None

    def _absorbing(self, partials: list[PartialStatistics]) -> Accumulator:
        self._close()
        for partial in partials:
            self._merged.absorb(partial)
        return self

    def _partials(self) -> list[PartialStatistics]:
        merged = [self._merged.statistics().partial()] if self._merged.episodes else []
        return merged if self._open is None else [*merged, self._open.partial()]

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker sends back only the cells that it touched."""
        return _Received, (self._layers, self._partials())


class _Received(Accumulator):
    """On its way to a merge, which must meet the very sums that it would have met at home."""

    def __init__(self, layers: int, partials: list[PartialStatistics]) -> None:
        super().__init__(layers)
        self._received = partials

    def _partials(self) -> list[PartialStatistics]:
        return self._received
