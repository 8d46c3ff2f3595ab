"""What a page is made of. All of it is plain text, which the templates escape."""

from collections.abc import Iterable
from typing import Literal

from attrs import field, frozen

Pairs = tuple[tuple[str, str], ...]


def _rows(rows: Iterable[Iterable[str]]) -> tuple[tuple[str, ...], ...]:
    return tuple(map(tuple, rows))


@frozen
class Figure:
    """A chart, as Vega-Lite JSON."""

    title: str
    caption: str
    spec: str = field(repr=False)
    size: Literal["third", "half", "wide"] = "half"
    """Its share of a wide page. It grows if its row has room to spare."""
    fluid: bool = True
    """Whether it may grow to fill its place. Users' own charts keep their size if it fits."""


@frozen
class Listing:
    """A table. Its first `names` columns are words, and the rest are set as numbers."""

    title: str
    caption: str
    head: tuple[str, ...] = field(converter=tuple[str, ...])
    rows: tuple[tuple[str, ...], ...] = field(converter=_rows, repr=False)
    names: int = 1
    wide: bool = False


@frozen
class Finding:
    """A sentence or two, under a lead of a few words."""

    lead: str
    text: str


@frozen
class Findings:
    findings: tuple[Finding, ...] = field(converter=tuple[Finding, ...])


@frozen
class Text:
    """Paragraphs are parted by blank lines."""

    text: str


@frozen
class Code:
    """Lines for the end of the closing script."""

    text: str


@frozen
class Highlight:
    """What was learned. The page opens with the first of these; the rest stay in their sections."""

    title: str
    blocks: tuple[Figure | Text, ...] = field(converter=tuple[Figure | Text, ...])


Block = Figure | Listing | Findings | Text | Highlight


@frozen
class Section:
    title: str
    subtitle: str
    blocks: tuple[Block, ...] = field(converter=tuple[Block, ...])
    opens: bool = False
    """Whether it comes before the answers."""


@frozen
class Answer:
    """One item's headline: a number, the numbers to judge it by, and what was run."""

    label: str
    quantity: str
    value: str
    figures: Pairs = field(converter=tuple[tuple[str, str], ...])
    setup: Pairs = field(default=(), converter=tuple[tuple[str, str], ...])
    notes: tuple[str, ...] = field(default=(), converter=tuple[str, ...])
    mark: str = ""
    """What makes it the best of those that it is compared with, if it is."""
