"""Finding a chart's grids in a text, among its titles, notes and keys."""

import csv
import io
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mcpure.casino.hand_names import Row, dealer_ranks, plain, rows_named, title_of
from mcpure.core.checks import brief
from mcpure.envs.cards import Card
from mcpure.envs.casino.layout import UP_CARDS

_FEWEST_CARDS = 7
"""A line with so many of the dealer's cards is meant as a header."""
_LONGEST_LABEL = 7
"""In cells, as in "pair of 2s or 3s" among spaces."""

_Columns = dict[int, tuple[int, ...]]
"""One grid's ranks of the dealer's cards, by position in a line."""


class Entry(NamedTuple):
    """What a text says in one cell."""

    line: int
    title: str | None
    """That of its grid."""
    row: Row | None
    """None for insurance."""
    dealer_card: int
    text: str


def _header(cells: list[str]) -> list[_Columns]:
    """The grids that a line is the header of. Another begins where a card comes again."""
    grids: list[_Columns] = [{}]
    for at, ranks in enumerate(map(dealer_ranks, cells)):
        if any(set(ranks) & set(earlier) for earlier in grids[-1].values()):
            grids.append({})
        if ranks:
            grids[-1][at] = ranks
    cards = sum(map(len, grids[0].values()))
    return grids if len(grids[0]) > 1 and cards >= _FEWEST_CARDS else []


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each line, parted by whichever mark gives a header. A header has a corner."""
    for mark in "\t;|, ":
        spaced = text.replace("\t", " ").replace("|", " ") if mark == " " else text
        reader = csv.reader(io.StringIO(spaced), delimiter=mark, skipinitialspace=True)
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        if any(_header(cells) for _, cells in lines):
            break
    else:
        raise ValueError(
            "no line has the dealer's cards across it, as in Hand,2,3,4,5,6,7,8,9,10,A; "
            "a chart is read from CSV or plain text, saved as UTF-8"
        )
    for line, cells in lines:
        if (grids := _header(cells)) and (mark == " " or 0 in grids[0]):
            cells = [" ".join(cells[: min(grids[0])]), *cells[min(grids[0]) :]]
        yield line, cells


def _expect_every_card(columns: _Columns, line: int) -> None:
    values = {min(rank, 10) for ranks in columns.values() for rank in ranks}
    if absent := [repr(Card(value)) for value in UP_CARDS if value not in values]:
        raise ValueError(
            f"line {line}: a grid has no column for the dealer's {', '.join(absent)}; "
            "each of the dealer's cards goes across once, and the player's hands go down"
        )


def _aligned(cells: list[str], columns: _Columns) -> list[str]:
    """With its label in one cell, though it be A,7 among commas or Soft 18 among spaces."""
    start = min(columns)
    for extra in range(_LONGEST_LABEL - 1, 0, -1):
        label = " ".join(cells[start - 1 : start + extra])
        overflows = any(cells[max(columns) + extra :]) and all(cells[start : start + extra])
        if overflows and rows_named(label):
            return [*cells[: start - 1], label, *cells[start + extra :]]
    return cells


def _titles(cells: list[str], grids: list[_Columns], is_header: bool) -> list[tuple[int, str]]:
    """A line's titles, by position: alone on it, in a header, or in a column before the labels."""
    if title := title_of(" ".join(cells)):
        return [(next(at for at, cell in enumerate(cells) if cell), title)]
    found = [(at, title) for at, cell in enumerate(cells) if (title := title_of(cell))]
    if is_header or len(found) == sum(map(bool, cells)):
        return found
    return [(at, title) for at, title in found if grids and at < min(grids[0]) - 1]


def _in_grid(
    line: int, cells: dict[int, str], columns: _Columns, title: str | None,
    is_code: Callable[[str], bool],
) -> Iterator[Entry]:  # fmt: skip
    """`cells` are those of a line from where the grid's labels may begin."""
    label = next((cells[at] for at in reversed(cells) if at < min(columns) and cells[at]), "")
    texts = [(min(rank, 10), cells.get(at, "")) for at, ranks in columns.items() for rank in ranks]
    if plain(label) == "insurance":
        yield from (Entry(line, None, None, 1, text) for card, text in texts if card == 1 and text)
    elif rows := rows_named(label, title):
        if is_code(beyond := cells.get(max(columns) + 1, "")):
            raise ValueError(f"line {line}: {beyond!r} is a play beyond the dealer's last card")
        yield from (Entry(line, title, row, card, text) for row in rows for card, text in texts)
    elif 2 * sum(is_code(text) for _, text in texts) > len(texts):
        raise ValueError(
            f"line {line}: {brief(label)} is no hand{f' of the {title} grid' if title else ''}; "
            "a row begins with such as 12, 5-8, 17+, Soft 18, A7, 88 or Pair 8"
        )


def entries(text: str, is_code: Callable[[str], bool]) -> Iterator[Entry]:
    """Every cell of every grid, whether they stand under one another or side by side."""
    grids: list[_Columns] = []
    titles: dict[int, tuple[int, str]] = {}  # By position: the latest, and its line.
    for line, cells in _lines(text):
        header = _header(cells)
        for columns in header:
            _expect_every_card(columns, line)
        grids, left = header or grids, 0
        titles |= {at: (line, title) for at, title in _titles(cells, grids, bool(header))}
        for columns in () if header else grids:
            cells, right = _aligned(cells, columns), max(columns) + 1
            over = [titles[at] for at in titles if left <= at < right]
            own = dict(enumerate(cells[left : right + 1], left))
            yield from _in_grid(line, own, columns, max(over)[1] if over else None, is_code)
            left = right
