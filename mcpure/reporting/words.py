"""Numbers, counts and lists as a reader would have them."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from mcpure.core.checks import counted
from mcpure.core.estimate import Estimate, to_precision
from mcpure.exact.assessment import interval_of

ABSENT = "–"


def _typeset(digits: str) -> str:
    if float(digits) == 0:
        digits = digits.lstrip("-")
    digits = re.sub(r"^(-?)(\d{4,})", lambda found: f"{found[1]}{int(found[2]):,}", digits)
    return digits.replace("inf", "∞").replace("-", "−")


def number(value: float, digits: int = 4) -> str:
    """To so many significant digits, and with an exponent only at the extremes.

    >>> number(-0.046556), number(123456.7), number(0.0000381, 2), number(float("nan"))
    ('−0.04656', '123,457', '0.000038', '–')
    """
    if math.isnan(value):
        return ABSENT
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}".replace("-", "−")
    if 1e-7 <= abs(value) < 1e-3:
        return _typeset(f"{value:.{digits - 1 - math.floor(math.log10(abs(value)))}f}".rstrip("0"))
    return _typeset(f"{value:.{digits}g}")


def measured(value: float, stderr: float) -> str:
    """To the second digit of the standard error."""
    return ABSENT if math.isnan(value) else _typeset(to_precision(value, stderr))


def beside(exact: float, stderr: float) -> str:
    """An exact value, with at least the digits of an estimate that stands next to it.

    >>> beside(-0.277204, 0.4), beside(1e6 + 0.25, 0.1)
    ('−0.2772', '1,000,000.25')
    """
    scale = min(stderr, abs(exact) / 100)
    return measured(exact, scale) if 1e-9 < scale < 1e9 else number(exact)


def between(low: float, high: float, stderr: float) -> str:
    """An interval."""
    if math.isinf(low) and math.isinf(high):
        return "unbounded"
    scale = stderr if 0 < stderr < math.inf else (high - low) / 4
    return f"{measured(low, scale)} to {measured(high, scale)}"


def interval(estimate: Estimate) -> str:
    """An estimate's 95% interval."""
    ends = interval_of(estimate)
    return between(*ends, estimate.stderr) if ends else ABSENT


def figures(estimate: Estimate) -> dict[str, str]:
    """An estimate's mean and, if its method offers one, its interval."""
    told = {"mean": measured(estimate.mean, estimate.stderr)}
    return told | {"interval": interval(estimate)} if interval_of(estimate) else told


def share(fraction: float) -> str:
    """A percentage that never rounds some to none, or most to all."""
    if 0 < fraction < 0.0005:
        return "under 0.1%"
    return "over 99.9%" if 0.9995 <= fraction < 1 else f"{fraction:.1%}"


def listed(things: Iterable[str], last: str = "and") -> str:
    """
    >>> listed(["a", "b", "c"])
    'a, b and c'
    """
    *most, final = things
    if any(", " in thing for thing in most):
        return f"{'; '.join(most)}; {last} {final}"
    return f"{', '.join(most)} {last} {final}" if most else final


def together(titles: Sequence[str]) -> str:
    """
    >>> together(["First-visit", "Every-visit"])
    'First-visit and every-visit'
    """
    return listed([titles[0], *map(inline, titles[1:])])


def first_few(things: Sequence[str], most: int) -> list[str]:
    """
    >>> first_few("abcd", 2)
    ['a', 'b', '2 more']
    """
    return [*things[:most], f"{len(things) - most:,} more"] if len(things) > most else [*things]


def episodes(counts: Iterable[int]) -> str:
    """
    >>> episodes([1]), episodes([5000, 20, 20])
    ('1 episode', '20 or 5,000 episodes')
    """
    *fewer, most = sorted(set(counts))
    return listed([*(f"{count:,}" for count in fewer), counted(most, "episode")], "or")


def spans(positions: Iterable[int], labels: Sequence[str]) -> str:
    """The labels at these positions, with neighbours joined into ranges.

    >>> spans([0, 2, 3, 4], "ABCDE")
    'A, C–E'
    """
    ordered = enumerate(sorted(positions))
    runs = [[at for _, at in run] for _, run in groupby(ordered, lambda each: each[1] - each[0])]
    ends = [dict.fromkeys((run[0], run[-1])) for run in runs]
    return ", ".join("–".join(labels[at] for at in pair) for pair in ends)


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.')}."


def inline(title: str) -> str:
    """A title as it reads in the middle of a sentence."""
    return title[:1].lower() + title[1:] if title[1:].islower() else title
