"""A stored prediction."""

from mcpure.files.stored.archive import expect
from mcpure.files.stored.checks import expect_cells
from mcpure.files.stored.codecs import (
    array,
    optional,
    record,
)
from mcpure.files.stored.origin import AN_INDEX, CELL, COUNT, ORIGIN
from mcpure.results.prediction import Prediction
from mcpure.statistics.cells import Statistics, cells_in
from mcpure.statistics.convergence import checkpoints_to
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


_STATISTICS = record(
    Statistics,
    {
        "index": AN_INDEX,
        "moments": array(CELL, 2, MOMENTS),
        "trace": array(CELL, 2, MOMENTS),
        "episodes": COUNT,
        "timed_out": COUNT,
    },
    _check_statistics,
    trace="convergence",
)
PREDICTION = record(
    Prediction,
    {"origin": ORIGIN, "statistics": _STATISTICS, "settled": optional(_STATISTICS)},
    _check_prediction,
    settled="resume_point",
)
