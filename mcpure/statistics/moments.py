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


class Samples(NamedTuple):
    """A value, and a weight × 2^scale, for each step or episode."""

    value: Floats
    weight: Floats
    scale: Floats


@inlined
def _add_powers(cell: Any, square_weight: float, distance: float) -> None:
    term = square_weight * distance
    cell.s0 += square_weight
    cell.s1 += term
    cell.s2 += term * distance
    cell.s3 += term * distance * distance


@inlined
def add(cell: Any, value: float, copies: float) -> None:
    """Identical samples of weight 1. It skips the fields that `finalise` can derive."""
    if cell.s0 == 0:
        cell.centre = value
    _add_powers(cell, copies, value - cell.centre)


@inlined
def count(cell: Any) -> Any:
    """Of what `add` has added."""
    return cell.s0


@inlined
def average(cell: Any) -> Any:
    """Of what `add` has added. Whole numbers sum exactly this way, so equal averages really tie."""
    return (cell.centre * cell.s0 + cell.s1) / cell.s0


@inlined
def weighted_average(cell: Any) -> Any:
    """Of what `add_weighted` has added."""
    return (cell.centre * cell.weight + cell.offset) / cell.weight


@inlined
def finalise(cell: Any) -> None:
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
    """How often a batch's episode was played. The test is made when compiling."""
    if copies is None:
        return 1.0
    return np.float64(copies[episode])


@inlined
def or_identity(numbers: Codes | None, i: Any) -> Any:
    """`numbers[i]`, where None stands for 0, 1, 2 and so on."""
    if numbers is None:
        return i
    return numbers[i]


def merge_cells(into: Moments, at: Ints, cells: Moments) -> None:
    """Merge `cells[i]` into `into[at[i]]`."""
    _merge_cells(into, at, cells if cells.flags.writeable else cells.copy(), np.empty(1, MOMENTS))


@kernel
def _merge_cells(into: Moments, at: Ints, cells: Moments, spare: Moments) -> None:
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
def finalise_each(cells: Moments) -> None:
    """For cells that only `add` has filled."""
    for i in range(len(cells)):
        if cells[i].s0:  # Leaves the untouched pages of a large array unmapped.
            finalise(cells[i])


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
