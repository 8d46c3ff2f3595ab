"""Stored returns by true count."""

import numpy as np

from mcpure.algorithms.returns_by_count import CountStatistics
from mcpure.files.stored.archive import expect
from mcpure.files.stored.codecs import array, optional, record
from mcpure.files.stored.origin import ORIGIN
from mcpure.results.returns_by_count import ReturnsByCount


def _check_statistics(it: CountStatistics) -> None:
    rows, counts = it.sums.shape
    shaped = rows == 3 and counts % 2 and it.products.shape == (2 * counts, 2 * counts)
    expect(shaped, "the sums do not fit the true counts")
    expect(np.isfinite(it.sums).all() and np.isfinite(it.products).all(), "a sum is not finite")
    rounds, of_rounds = it.sums[0], it.products[:counts, :counts]
    possible = (it.sums[::2] >= 0).all() and (of_rounds >= np.diag(rounds)).all()
    expect(possible, "a true count has an impossible number of rounds")


def _check(it: ReturnsByCount) -> None:
    if it.resume_point is not None:
        expect(it.resume_point.sums.shape == it.statistics.sums.shape, "the true counts differ")
        expect(it.resume_point.episodes <= it.episodes, "the resume point comes after the end")
        expect(len(it.origin.seeds) == 1, "the resume point comes without a seed")


_STATISTICS = record(
    CountStatistics, {"sums": array("<f8", 2), "products": array("<f8", 2)}, _check_statistics
)
RETURNS_BY_COUNT = record(
    ReturnsByCount,
    {"origin": ORIGIN, "statistics": _STATISTICS, "resume_point": optional(_STATISTICS)},
    _check,
)
