"""How charts spell the dealer's cards and the player's hands."""

import re
import unicodedata
from typing import Literal, NamedTuple

from mcpure.envs.cards import RANKS, Card
from mcpure.envs.casino.chart import Cell
from mcpure.envs.casino.layout import UP_CARDS

Grid = Literal["hard", "soft", "pair"]


class Row(NamedTuple):
    """A row of a chart: a total, or the value of one card of a pair.

    >>> [Row("hard", 12).label, Row("soft", 18).label, Row("pair", 1).label]
    ['Hard 12', 'Soft 18', 'Pair A']
    """

    grid: Grid
    hand: int

    @property
    def total(self) -> "Row":
        """The row by which the hand is played if it is not split."""
        if self.grid != "pair":
            return self
        return Row("soft", 12) if self.hand == 1 else Row("hard", 2 * self.hand)

    @property
    def label(self) -> str:
        """One that no spreadsheet takes for a number or a date."""
        return f"{self.grid.title()} {Card(self.hand) if self.grid == 'pair' else self.hand}"

    def against(self, dealer_card: int) -> Cell:
        return Cell(self.grid, self.hand, dealer_card)


_HANDS: dict[Grid, tuple[int, ...]] = {
    "hard": tuple(range(2, 22)),
    "soft": tuple(range(12, 22)),
    "pair": UP_CARDS,
}
ROWS = tuple(Row(grid, hand) for grid, hands in _HANDS.items() for hand in hands)
"""All that a chart may name, in their usual order."""
DECIDING = tuple(row for row in ROWS if 4 <= row.total.hand <= 20)

_WORDS = "ace two three four five six seven eight nine ten jack queen king"
_RANKS = {repr(card).lower(): card.rank for card in RANKS}
_RANKS |= {word: rank for rank, word in enumerate(_WORDS.split(), 1)}
_RANKS |= {"1": 1, "11": 1, "t": 10, "deuce": 2, "face": 11}
_CARD = f"({'|'.join(sorted(_RANKS, key=len, reverse=True))})"
_TITLE = re.compile(
    r"(?:(?:player'?s?|your|late) )?(hard|soft|pair|split|surrender)(?:s|ting)?"
    r"(?: (?:totals?|hands?|pairs?|splits?|splitting))?:?"
)
_GRIDS: dict[str, Grid] = {"h": "hard", "s": "soft", "p": "pair"}


def plain(text: str) -> str:
    """Without what a word processor or a data frame adds.

    >>> plain(" Hard  5–8 "), plain("12.0")
    ('hard 5-8', '12')
    """
    text = re.sub(r"[\u2010-\u2015−]", "-", unicodedata.normalize("NFKC", text).replace("’", "'"))
    return re.sub(r"(?<=\d)\.0+$", "", " ".join(text.lower().split())).strip("*_'. ")


def dealer_ranks(text: str) -> tuple[int, ...]:
    """The ranks of the cards that a column is for; none if it is for something else.

    >>> dealer_ranks("Ace"), dealer_ranks("vs 7-9"), dealer_ranks("10/J"), dealer_ranks("Hand")
    ((1,), (7, 8, 9), (10, 11), ())
    """
    text = re.sub(r"^(dealer|vs?\.?)[ _]?", "", plain(text))
    if ends := re.fullmatch(f"{_CARD} ?(?:-|to) ?{_CARD}", text):
        order = [*range(2, 14), 1]
        first, last = (order.index(_RANKS[end]) for end in ends.groups())
        return tuple(order[first : last + 1])
    names = re.split(" ?[,/] ?", text)
    return tuple(_RANKS[name] for name in names) if set(names) <= set(_RANKS) else ()


def title_of(text: str) -> str | None:
    """Which grid a heading begins: hard, soft, pair or surrender.

    >>> title_of("Pair splitting"), title_of("Dealer hits soft 17")
    ('pair', None)
    """
    found = _TITLE.fullmatch(plain(text))
    return found[1].replace("split", "pair") if found else None


def _value(name: str) -> int:
    return min(_RANKS[name], 10)


def _row(text: str, grid: Grid) -> Row | None:
    """One hand. A bare number is in `grid`."""
    if found := re.fullmatch(f"{_CARD}(?:'?s|es)" + (f"|{_CARD}" if grid == "pair" else ""), text):
        return Row("pair", _value(found[found.lastindex or 1]))
    if grid != "pair" and re.fullmatch(r"\d\d?", text) and Row(grid, int(text)) in ROWS:
        return Row(grid, int(text))
    # Without a mark between them, the digits of 12 are not an ace and a two.
    if (found := re.fullmatch(f"{_CARD} ?[-,/+&.]? ?{_CARD}", text)) and not (
        text.isdecimal() and found[1] != found[2]
    ):
        low, high = sorted(map(_value, found.groups()))
        if low == high:
            return Row("pair", low)
        if low == 1 and found[1] != "1" and found[2] != "11":  # 1-8 and 10-11 are totals.
            return Row("soft", 11 + high)
    return None


def _between(first: Row, last: Row) -> list[Row]:
    return list(ROWS[ROWS.index(first) : ROWS.index(last) + 1]) if first.grid == last.grid else []


def _rows(text: str, grid: Grid) -> list[Row]:
    if row := _row(text, grid):
        return [row]
    more, less = "more|higher|up|above|over", "less|lower|under|below|fewer"
    for pattern, end in (
        (rf"(?:>=|≥) ?(.+)|(.+?) ?(?:\+|(?:or|and|&) (?:{more}))", -1),
        (rf"(?:<=|≤|up to) ?(.+)|(.+?) ?(?:-|(?:or|and|&) (?:{less}))", 0),
    ):
        if (found := re.fullmatch(pattern, text)) and (row := _row(found[1] or found[2], grid)):
            farthest = Row(row.grid, _HANDS[row.grid][end])
            return _between(row, farthest) if end else _between(farthest, row)
    for mark in re.finditer(r" ?(-|to) ?| ?(?:[,/&]|or|and) ?| ", text):
        first, rest = _row(text[: mark.start()], grid), text[mark.end() :]
        if first is None:
            continue
        last = _row(f"a{rest}", grid) if first.grid == "soft" else None  # As in A,8-10.
        last = last or _row(rest, first.grid)
        if last and mark[1]:
            return _between(first, last)
        # Two small numbers in the hard grid are the cards of one hand, which has no row of its own.
        if (
            last
            and first.grid == last.grid
            and (first.grid != "hard" or min(first, last).hand > 10)
        ):
            return sorted({first, last})
    return []


def rows_named(text: str, title: str | None = None) -> list[Row]:
    """The rows that a label stands for, in the grid with this title; none if it is no hand.

    >>> [[row.label for row in rows_named(text)] for text in ("A,7", "88", "20+", "S13-14")]
    [['Soft 18'], ['Pair 8'], ['Hard 20', 'Hard 21'], ['Soft 13', 'Soft 14']]
    """
    text = re.sub(r"[()\[\]]", "", plain(text)).rstrip(":")
    if len(text) > 40:
        return []
    grid = _GRIDS[title[0]] if title in _HANDS else "hard"
    before = re.fullmatch(r"(hard|soft|pairs? of|pairs?|[hsp](?=[ \dat]))[ _:-]*(.+)", text)
    if before:
        return _rows(before[2], _GRIDS[before[1][0]])
    if after := re.fullmatch(r"(.+?)[ _]?(hard|soft|pairs?)", text):
        return _rows(after[1], _GRIDS[after[2][0]])
    return _rows(text, grid)
