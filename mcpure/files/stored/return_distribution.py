"""A stored distribution of returns."""

import numpy as np

from mcpure.algorithms.return_distribution import ReturnStatistics
from mcpure.files.stored.archive import expect
from mcpure.files.stored.checks import expect_cells
from mcpure.files.stored.codecs import array, optional, record, whole
from mcpure.files.stored.origin import CELL, COUNT, FLOATS, ORIGIN
from mcpure.results.return_distribution import ReturnDistribution
from mcpure.statistics.histogram import MOST_BINS, REPLICATES, Histogram
from mcpure.statistics.moments import MOMENTS


def _check_histogram(it: Histogram) -> None:
    rows, bins = REPLICATES if it.groups else 1, len(it.low)
    shaped = it.counts.shape == (rows, bins) and len(it.high) == bins <= MOST_BINS[rows]
    expect(shaped, "the bins do not fit their counts")
    rising = (it.low <= it.high).all() and (it.high[:-1] < it.low[1:]).all()
    expect(rising and np.isfinite([it.low, it.high]).all(), "the bins do not rise")
    expect((it.counts >= 0).all() and it.counts.any(0).all(), "a bin has an impossible count")


def _check_statistics(it: ReturnStatistics) -> None:
    expect_cells("moments", it.moments, (2,))
    counted = [it.histogram.counts.sum(dtype=float), it.histogram.groups]
    expect(it.moments["samples"].tolist() == counted, "the counts do not fit the moments")
    expect(it.timed_out <= it.episodes, "more episodes timed out than there were")


def _check(it: ReturnDistribution) -> None:
    if it.resume_point is not None:
        expect(it.resume_point.episodes <= it.episodes, "the resume point comes after the end")
        expect(len(it.origin.seeds) == 1, "the resume point comes without a seed")


_HISTOGRAM = record(
    Histogram,
    {
        "low": FLOATS,
        "high": FLOATS,
        "counts": array("<i8", 2),
        "dropped_bits": whole(0, 60),
        "groups": COUNT,
    },
    _check_histogram,
)
_STATISTICS = record(
    ReturnStatistics,
    {"histogram": _HISTOGRAM, "moments": array(CELL, 1, MOMENTS), "timed_out": COUNT},
    _check_statistics,
)
RETURN_DISTRIBUTION = record(
    ReturnDistribution,
    {"origin": ORIGIN, "statistics": _STATISTICS, "resume_point": optional(_STATISTICS)},
    _check,
)
