"""Running statistics: the one place where returns become means and standard errors.

Each episode gives a cell at most one sample, a value x with a weight w, and the estimate is
Σwx / Σw. First-visit samples weigh 1, an every-visit sample is the mean of the episode's returns
weighted by their number, and weighted importance sampling weighs by the ratio. Sums are kept
about a centre near the mean, so the variance stays right when returns are large beside their
spread.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import inlined, kernel

MOMENTS = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("s0", "s1", "s2", "s3"),  # Σ w² (x − centre)ᵏ
            "centre",
            "weight",  # Σ w
            "offset",  # Σ w (x − centre)
            "samples",
            "visits",
            "scale",  # The true weights are w × 2^scale.
        )
    ],
    align=True,
)
Moments: TypeAlias = NDArray[np.void]

_ONE = np.uint64(1)


@inlined
def _add_powers(cell: Any, square_weight: float, distance: float) -> None:
    term = square_weight * distance
    cell.s0 += square_weight
    cell.s1 += term
    cell.s2 += term * distance
    cell.s3 += term * distance * distance


@inlined
def add(cell: Any, value: float, copies: float) -> None:
    """Identical samples of weight 1. It skips the fields that `settle` can derive."""
    if cell.s0 == 0:
        cell.centre = value
    _add_powers(cell, copies, value - cell.centre)


@inlined
def settle(cell: Any) -> None:
    """Fill in the fields that `add` skips."""
    cell.weight = cell.samples = cell.visits = cell.s0
    cell.offset = cell.s1


@inlined
def _recentre(cell: Any, centre: float) -> None:
    shift = cell.centre - centre
    cell.s3 += shift * (3 * cell.s2 + shift * (3 * cell.s1 + shift * cell.s0))
    cell.s2 += shift * (2 * cell.s1 + shift * cell.s0)
    cell.s1 += shift * cell.s0
    cell.offset += shift * cell.weight
    cell.centre = centre


@kernel
def _rescale(cell: Any, scale: float) -> None:
    factor = 2.0 ** min(cell.scale - scale, 0.0)
    cell.weight *= factor
    cell.offset *= factor
    cell.s0 *= factor * factor
    cell.s1 *= factor * factor
    cell.s2 *= factor * factor
    cell.s3 *= factor * factor
    cell.scale = scale


_STRIDE = 64.0
_HEAVY = 2.0**_STRIDE
_LIGHT_BITS = np.float64(1 / _HEAVY).view(np.uint64)


@inlined
def in_range(weight: float, scale: float) -> tuple[float, float]:
    """The same weight × 2^scale, with a first part that can be multiplied again and again."""
    while weight > _HEAVY:
        weight, scale = weight / _HEAVY, scale + _STRIDE
    # Zero's bits wrap round to the top. A test of its own would be a branch beyond predicting.
    while np.float64(weight).view(np.uint64) - np.uint64(1) < _LIGHT_BITS:
        weight, scale = weight * _HEAVY, scale - _STRIDE
    return weight, scale


@kernel
def _on_one_scale(cell: Any, weight: float, scale: float) -> float:
    if weight > 0 and (scale > cell.scale or cell.weight == 0):
        _rescale(cell, scale)
    return float(weight * 2.0 ** min(scale - cell.scale, 0.0))


@inlined
def add_weighted(
    cell: Any, value: float, weight: float, scale: float, visits: float, copies: float
) -> None:
    """Identical samples that weigh `weight` × 2^`scale`, each standing for `visits` returns."""
    if scale != cell.scale:
        weight = _on_one_scale(cell, weight, scale)
    if weight > cell.weight:  # It outweighs all before it, so the mean is about to be near it.
        _recentre(cell, value)
    distance = value - cell.centre
    _add_powers(cell, copies * weight * weight, distance)
    cell.weight += copies * weight
    cell.offset += copies * weight * distance
    cell.samples += copies
    cell.visits += copies * visits


@inlined
def copies_of(copies: Codes | None, episode: Any) -> Any:
    """How often a batch's episode was played. The test is settled when compiling."""
    if copies is None:
        return 1.0
    return np.float64(copies[episode])


@inlined
def listed_as(played: Codes | None, episode: Any) -> Any:
    """A played episode's number in its batch."""
    if played is None:
        return episode
    return played[episode]


def pool(into: Moments, at: Ints, cells: Moments) -> None:
    """Merge `cells[i]` into `into[at[i]]`."""
    _pool(into, at, cells if cells.flags.writeable else cells.copy(), np.empty(1, MOMENTS))


@kernel
def _pool(into: Moments, at: Ints, cells: Moments, spare: Moments) -> None:
    for i in range(len(at)):
        if cells[i].samples == 0:
            continue
        spare[0] = cells[i]  # A copy, since it is about to be moved to another centre and scale.
        a, b = into[at[i]], spare[0]
        a.samples += b.samples
        a.visits += b.visits
        if b.weight == 0:
            continue
        if a.weight == 0:
            a.centre, a.scale = b.centre, b.scale
        else:
            if a.scale != b.scale:
                _rescale(a, max(a.scale, b.scale))
                _rescale(b, a.scale)
            drift = a.offset + b.offset + b.weight * (b.centre - a.centre)
            _recentre(a, a.centre + drift / (a.weight + b.weight))
            _recentre(b, a.centre)
        a.weight += b.weight
        a.offset += b.offset
        a.s0 += b.s0
        a.s1 += b.s1
        a.s2 += b.s2
        a.s3 += b.s3


@kernel
def add_each(
    cells: Moments,
    cell_of: Codes,
    kind: Codes,
    episode: Codes,
    values: Floats,
    copies: Codes | None,
) -> None:
    """Add `values[j]` to the cell of step `j`."""
    for j in range(len(kind)):
        add(cells[cell_of[kind[j]]], values[j], copies_of(copies, episode[j]))


@kernel
def settle_each(cells: Moments) -> None:
    for i in range(len(cells)):
        if cells[i].s0:  # Leaves untouched pages of a large tally unmapped.
            settle(cells[i])


@kernel
def add_series(
    whole: Moments, values: Floats, played: Codes | None, marks: Ints, trace: Moments
) -> None:
    """Add each episode's value to `whole[0]`, copying that to `trace[i]` after `marks[i]`."""
    cell, start, count = whole[0], np.uint64(0), len(values)
    if played is not None:
        count = len(played)
    for i in range(len(marks) + 1):
        stop = np.uint64(marks[i] if i < len(marks) else count)
        while start < stop and (cell.s0 == 0 or (stop - start) & _ONE):
            add(cell, values[listed_as(played, start)], 1.0)
            start += _ONE
        s1 = s2 = s3 = 0.0  # In registers: through memory, each sample would wait for the last.
        for j in range(start, stop, _ONE + _ONE):
            a = values[listed_as(played, j)] - cell.centre
            b = values[listed_as(played, j + _ONE)] - cell.centre
            s1, s2, s3 = s1 + (a + b), s2 + (a * a + b * b), s3 + (a * a * a + b * b * b)
        cell.s0 += stop - start
        cell.s1, cell.s2, cell.s3, start = cell.s1 + s1, cell.s2 + s2, cell.s3 + s3, stop
        settle(cell)
        if i < len(marks):
            trace[i] = cell


class Summary(NamedTuple):
    """By cell: what `mcpure.Estimate` holds. The mean is NaN where there is no weight."""

    mean: Floats
    stderr: Floats
    visits: Floats
    effective: Floats
    skew_term: Floats


def summary(cells: Moments) -> Summary:
    """Means with the standard error of a ratio, which for equal weights is the usual s / √n."""
    weight, s0, s1, s2, s3 = (cells[name] for name in ("weight", "s0", "s1", "s2", "s3"))
    with np.errstate(all="ignore"):
        drift = cells["offset"] / weight
        second = np.maximum(s2 - drift * (2 * s1 - drift * s0), 0)
        third = s3 - drift * (3 * s2 - drift * (3 * s1 - drift * s0))
        effective = np.where(weight > 0, weight / s0 * weight, 0)
        stderr = np.sqrt(second * effective / (effective - 1)) / weight
        return Summary(
            cells["centre"] + drift,
            np.where(effective > 1, stderr, np.inf),
            cells["visits"],
            effective,
            np.where(second > 0, third / second / effective, 0),
        )
