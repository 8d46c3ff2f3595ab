"""A stored prediction."""

from typing import Any

import numpy as np

from mcpure.core.checks import LARGEST_REWARD
from mcpure.files.stored.archive import expect
from mcpure.files.stored.checks import HUGE, SLACK, expect_cells, expect_within
from mcpure.files.stored.codecs import Codec, Reading, Writing, array, optional, record
from mcpure.files.stored.origin import AN_INDEX, CELL, COUNT, ORIGIN
from mcpure.results.prediction import Prediction
from mcpure.statistics.cells import Statistics, cells_in
from mcpure.statistics.convergence import checkpoints_to
from mcpure.statistics.counts import UNSEEN, WEIGHT_SIZES, Counts, OffPolicyStatistics
from mcpure.statistics.moments import MOMENTS


def _check_statistics(it: Statistics) -> None:
    layers, noted = it.convergence.shape
    expect(
        layers in (1, 2) and noted <= checkpoints_to(it.episodes), "the trace has the wrong shape"
    )
    expect_cells("moments", it.moments, (layers, cells_in(it.index)))
    expect_cells("trace", it.convergence, (layers, noted))
    expect(it.timed_out <= it.episodes, "more episodes timed out than there were")


def _check_prediction(it: Prediction) -> None:
    model, now, then = it.origin.table, it.statistics, it.resume_point or it.statistics
    earlier = then.episodes <= now.episodes and len(then.moments) == len(now.moments)
    expect(earlier, "settled is not an earlier form of the statistics")
    expect(it.resume_point is None or len(it.origin.seeds) == 1, "settled comes without a seed")
    if model is not None:
        expect(it.origin.behaviour is not None, "the table comes without the policy played")
        expect(now.index is then.index is model.index, "the index is not the table's")


def _check_counts(it: Counts) -> None:
    size, states, pairs = len(it.pair), len(it.index.states), len(it.index.state_of)
    expect_within("pair", it.pair.astype(np.int64), size, 0, pairs - 1)
    expect((np.diff(it.pair.astype(np.int64)) >= 0).all(), "pair does not rise")
    expect_within("next_state", it.next_state, size, UNSEEN, states - 1)
    expect_within("count", it.count, size, 1, _MOST)
    expect_within("reward", it.reward, size, -LARGEST_REWARD, LARGEST_REWARD)
    expect_within("scatter", it.scatter, size, 0, HUGE)
    expect_within("starts", it.starts, states, 0, _MOST)
    expect_within("target", np.nan_to_num(it.target), pairs, 0, 1 + SLACK)
    expect_within("behaviour", it.behaviour, pairs, 0, _MOST)
    expect_within("inverse", it.inverse, pairs, 0, HUGE)
    expect_within("inverse_square", it.inverse_square, pairs, 0, HUGE)
    expect(bool(it.longest) == bool(size) == it.starts.any(), "the counts lack steps or starts")
    expect((it.first_time_out or 0) <= it.longest, "a time-out lies after the longest episode")


def _check_off_policy(it: OffPolicyStatistics) -> None:
    _check_statistics(it)
    if it.weight_sizes is not None:
        expect(it.weight_sizes.shape[1] == 2, "weight_sizes has the wrong shape")
        expect_within("weight_sizes", it.weight_sizes, WEIGHT_SIZES, 0, HUGE)
    if it.untried is not None:
        expect_within("untried", it.untried, cells_in(it.index), 0, 1)
    if it.if_limited is not None:
        expect_within("if_limited", it.if_limited, cells_in(it.index), 0, HUGE)


_FLOATS, _MOST = array("<f8"), 2.0**63
_COUNTS = record(
    Counts,
    {
        "index": AN_INDEX,
        "pair": array("<u4"),
        "next_state": array("<i8"),
        **dict.fromkeys(("count", "reward", "scatter", "starts"), _FLOATS),
        **dict.fromkeys(("target", "behaviour", "inverse", "inverse_square"), _FLOATS),
        "longest": COUNT,
        "first_time_out": optional(COUNT),
        "timed_out": COUNT,
    },
    _check_counts,
)
_MEANS = {
    "index": AN_INDEX,
    "moments": array(CELL, 2, MOMENTS),
    "trace": array(CELL, 2, MOMENTS),
    "episodes": COUNT,
    "timed_out": COUNT,
}
_EVIDENCE = {
    "counts": optional(_COUNTS),
    "weight_sizes": optional(array("<f8", 2)),
    "untried": optional(_FLOATS),
    "if_limited": optional(_FLOATS),
}
_PLAIN = record(Statistics, _MEANS, _check_statistics, trace="convergence")
_OFF_POLICY = record(
    OffPolicyStatistics, _MEANS | _EVIDENCE, _check_off_policy, frozenset(_EVIDENCE),
    trace="convergence",
)  # fmt: skip


def _write_statistics(it: Statistics, to: Writing) -> Any:
    return (_OFF_POLICY if isinstance(it, OffPolicyStatistics) else _PLAIN).write(it, to)


def _read_statistics(data: Any, source: Reading) -> Any:
    more = isinstance(data, dict) and data.keys() & _EVIDENCE.keys()
    return (_OFF_POLICY if more else _PLAIN).read(data, source)


_STATISTICS = Codec(_write_statistics, _read_statistics)
PREDICTION = record(
    Prediction,
    {"origin": ORIGIN, "statistics": _STATISTICS, "settled": optional(_STATISTICS)},
    _check_prediction,
    settled="resume_point",
)
