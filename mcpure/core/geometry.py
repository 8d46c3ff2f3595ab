"""Straight lines on a map of squares."""

from fractions import Fraction
from functools import cache
from itertools import pairwise


@cache
def crossed(a: int, b: int) -> tuple[tuple[int, int], ...]:
    """The squares that a straight line from the centre of (0, 0) to that of (a, b) enters.

    They come in order. A line that only touches a square's corner does not enter it.

    >>> crossed(2, 1), crossed(-2, 2)
    (((1, 0), (1, 1), (2, 1)), ((-1, 1), (-2, 2)))
    """
    borders = {Fraction(2 * i + 1, 2 * size) for size in (abs(a), abs(b)) for i in range(size)}
    between = [(one + other) / 2 for one, other in pairwise([*sorted(borders), Fraction(1)])]
    return tuple((round(share * a), round(share * b)) for share in between)
