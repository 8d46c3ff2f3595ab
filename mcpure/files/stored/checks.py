"""What a loaded record must satisfy before kernels, which check no bounds, may see it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.checks import SUM_TOLERANCE
from mcpure.core.record import Floats, Ints
from mcpure.files.stored.archive import expect
from mcpure.statistics.moments import Moments

SLACK = 10 * SUM_TOLERANCE
HUGE = float(np.finfo(float).max)


def expect_within(name: str, values: NDArray[Any], size: int, low: Any, high: Any) -> None:
    """NaN is within no range."""
    expect(len(values) == size, f"{name} has {len(values):,} entries, not {size:,}")
    expect(((values >= low) & (values <= high)).all(), f"{name} has an entry out of range")


def expect_sums_to_one(name: str, chances: Floats, edges: Ints) -> None:
    expect((abs(np.add.reduceat(chances, edges) - 1) <= SLACK).all(), f"{name} does not sum to 1")


def expect_cells(name: str, cells: Moments, shape: tuple[int, ...]) -> None:
    expect(cells.shape == shape, f"{name} has the shape {cells.shape}, not {shape}")
    for count in ("samples", "visits"):
        expect_within(f"{name}.{count}", cells[count], len(cells), 0, HUGE)
