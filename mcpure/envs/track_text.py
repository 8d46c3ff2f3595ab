"""From the ways in which people write racetracks down to rows of #, ., S and F."""

import csv
import re
import textwrap
from collections.abc import Mapping
from typing import Any, NamedTuple

from mcpure.core.checks import brief

WALL, ROAD, START, FINISH = "#.SF"
MAX_SQUARES = 40_000
"""Each square is up to 25 states, at the usual speeds."""
MAX_CHARACTERS = 30 * MAX_SQUARES  # numpy.savetxt writes 25 for each.

Legend = Mapping[Any, str]
"""What marks mean: "wall", "road", "start" or "finish"."""

_MEANINGS = {"wall": WALL, "road": ROAD, "start": START, "finish": FINISH}
_USUAL = dict(zip("#Xx.SsFfGg", "###.SSFFFF", strict=True))
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?")
_SIZE = re.compile(r"\s*([1-9]\d{0,3})[\s,;x]+([1-9]\d{0,3})[^\S\n]*[,;\t]*(?=\n)")


class _Row(NamedTuple):
    line: int
    column: int
    """That of the first cell."""
    cells: list[str]


def _mark(cell: object) -> str:
    """One spelling for equal numbers, such as 1, "1.0" and "1.000e+00"."""
    text = str(cell)
    return f"{float(text) + 0:g}" if _NUMBER.fullmatch(text) else text


def _marks(legend: Legend) -> dict[str, str]:
    if not isinstance(legend, Mapping):
        raise TypeError(f"a legend is a mapping, such as {{'0': 'wall'}}, not {brief(legend)}")
    for mark, meaning in legend.items():
        if meaning not in _MEANINGS:
            raise ValueError(
                f"the legend calls {brief(mark)} {brief(meaning)}; "
                "expected wall, road, start or finish"
            )
    return _USUAL | {_mark(mark): _MEANINGS[meaning] for mark, meaning in legend.items()}


def _split(text: str, marks: dict[str, str]) -> list[_Row]:
    """The lines that are not blank, as cells."""
    lines = text.split("\n")
    separator = next((each for each in ";," if each in text and each not in marks), None)
    words = next((line.split() for line in lines if line.strip()), [])
    # Where nothing else could be road, gaps were meant as road, and do not part the cells.
    spaced = len(words) > 1 and all(len(word) == 1 or _NUMBER.fullmatch(word) for word in words)
    spaced &= any(marks.get(_mark(word), ROAD) == ROAD for word in text.split())
    if separator:
        rows = [_Row(n, 1, _fields(line, separator)) for n, line in enumerate(lines, 1)]
    elif " " in marks:
        width = max((len(line) for line in lines if line.strip()), default=0)
        drawn = (line if line.strip() or len(line) == width else "" for line in lines)
        rows = [_Row(n, 1, list(line)) for n, line in enumerate(drawn, 1)]
    elif spaced:
        rows = [_Row(n, 1, line.split()) for n, line in enumerate(lines, 1)]
    else:
        lines = [line.rstrip() for line in lines]
        dedented = enumerate(textwrap.dedent("\n".join(lines)).split("\n"), 1)
        rows = [_Row(n, 1 + len(lines[n - 1]) - len(row), list(row)) for n, row in dedented]
    return [row for row in rows if row.cells]


def _fields(line: str, separator: str) -> list[str]:
    if len(line) > csv.field_size_limit():
        raise ValueError(f"a row of {len(line):,} characters is too long for a track")
    fields = next(csv.reader([line.rstrip().rstrip(separator)], delimiter=separator))
    return [field.strip() for field in fields] if any(fields) else []


def _without_size(text: str, marks: dict[str, str]) -> tuple[str, list[int]]:
    """The text with any opening height and width made blank, and those two numbers."""
    size = _SIZE.match(text)
    if size is None:
        return text, []
    body = "\n" * size[0].count("\n") + text[size.end() :]
    opening, rows = _split(size[0], marks)[0].cells, _split(body, marks)
    if all(cell in marks for cell in opening) and rows and len(opening) == len(rows[0].cells):
        return text, []  # They are the first rows of a narrow track in digits.
    return body, [int(number) for number in size.groups()]


def _unknown(cell: str) -> str:
    if {"\ufffd", "\0"} & set(cell):
        return "save the file as UTF-8"
    if _NUMBER.fullmatch(cell):
        return (
            "numbers mean different things in different files, so say what each is here, as in "
            "legend={'0': 'wall', '1': 'road', '2': 'start', '3': 'finish'}"
        )
    return (
        "expected # or X (wall), . (road), S (start), F or G (finish); "
        f"for other marks, say what they are, as in legend={{{brief(cell)}: 'road'}}"
    )


def _expect_a_rectangle(rows: list[_Row], size: list[int]) -> None:
    width = len(rows[0].cells)
    for line, column, cells in rows:
        if len(cells) != width:
            raise ValueError(
                f"line {line}, column {column + min(len(cells), width)}: this row has "
                f"{len(cells)} squares and the first has {width}; fill rows out with walls"
            )
    if size and sorted(size) != sorted((len(rows), width)):  # Files give either one first.
        raise ValueError(
            f"the track opens with its size, {size[0]} by {size[1]}, "
            f"but has {len(rows)} rows of {width} squares"
        )


def normalised(text: str, legend: Legend | None = None) -> str:
    """A track as lines of #, ., S and F, all of one length.

    >>> normalised("1,1,3\\n2,0,0", {0: "wall", 1: "road", 2: "start", 3: "finish"})
    '..F\\nS##'
    """
    if not isinstance(text, str):
        raise TypeError(f"a track is drawn as text, not {brief(text)}; see read_track(path)")
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a track has at most {MAX_SQUARES:,} squares; this text is far longer")
    marks = _marks({} if legend is None else legend)
    text, size = _without_size("\n".join(text.removeprefix("\ufeff").splitlines()), marks)
    if size and not any(each.isdigit() or marks.get(each) == ROAD for each in set(text)):
        marks = {" ": ROAD} | marks
    rows = _split(text, marks)
    if not rows:
        raise ValueError("the track is empty")
    if (squares := sum(len(row.cells) for row in rows)) > MAX_SQUARES:
        raise ValueError(f"a track has at most {MAX_SQUARES:,} squares, not {squares:,}")
    for line, first, cells in rows:
        for column, cell in enumerate(cells, first):
            if _mark(cell) not in marks:
                where = f"line {line}, column {column}"
                raise ValueError(f"{where}: found {brief(cell)}; {_unknown(cell)}")
    _expect_a_rectangle(rows, size)
    return "\n".join("".join(marks[_mark(cell)] for cell in row.cells) for row in rows)
