"""True counts, and returns as percentages of a bet."""

import math

from mcpure.core.estimate import Estimate
from mcpure.reporting import words
from mcpure.results.returns_by_count import ReturnsByCount


def signed(true_count: int) -> str:
    return f"{true_count:+d}".replace("-", "−") if true_count else "0"


def count_label(result: ReturnsByCount, true_count: int) -> str:
    """The lowest and highest counts hold all those beyond them."""
    counts = result.true_counts
    return {counts[0]: "≤ ", counts[-1]: "≥ "}.get(true_count, "") + signed(true_count)


def percent(estimate: Estimate) -> str:
    """To the digits that its error allows."""
    if math.isnan(estimate.mean):
        return words.ABSENT
    if not 0 < estimate.stderr < math.inf:
        return f"{words.number(100 * estimate.mean, 3)}%"
    return f"{words.measured(100 * estimate.mean, 100 * estimate.stderr)}%"


def percent_interval(estimate: Estimate) -> str:
    low, high = (100 * end for end in estimate.interval())
    if math.isinf(high - low):
        return words.ABSENT
    return f"{words.between(low, high, 100 * estimate.stderr)}%"
