"""The racetrack (Sutton & Barto, Exercise 5.12): drive up and to the right, in few steps."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.environment import END, Outcome
from mcpure.core.layout import Layout, Move, Place, Square
from mcpure.core.record import Record
from mcpure.envs.maps import map_layout

WALL, ROAD, START, FINISH = "#.SF"
TOP_SPEED = 4
MAX_SQUARES = 40_000
"""Each square is up to 25 states."""

_MAX_CHARACTERS = 10 * MAX_SQUARES
_KINDS = {WALL: "wall", START: "start", FINISH: "goal"}
_CHANGES = tuple(product((-1, 0, 1), repeat=2))


class Car(NamedTuple):
    """A square, counted from the top left, and a speed in each direction."""

    row: int
    column: int
    up: int = 0
    right: int = 0


def _rows(text: str) -> tuple[str, ...]:
    if not isinstance(text, str):
        raise TypeError(f"a track is drawn as text, not {checks.brief(text)}; see read_track(path)")
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(f"a track has at most {MAX_SQUARES:,} squares; this text is far longer")
    lines = [line.rstrip() for line in text.removeprefix("\ufeff").splitlines()]
    dedented = textwrap.dedent("\n".join(lines)).split("\n")
    rows: list[str] = []
    for number, (line, row) in enumerate(zip(lines, dedented, strict=False), 1):
        indent = len(line) - len(row)
        for column, mark in enumerate(row, indent + 1):
            if mark not in "#.SFsf":
                advice = "; save the file as UTF-8" * (mark in "\ufffd\0")
                raise ValueError(
                    f"line {number}, column {column}: found {mark!r}; expected # (wall), "
                    f". (road), S (start) or F (finish){advice}"
                )
        if row and rows and len(row) != len(rows[0]):
            raise ValueError(
                f"line {number}, column {indent + min(len(row), len(rows[0])) + 1}: this row has "
                f"{len(row)} squares and the first has {len(rows[0])}; fill rows out with #"
            )
        if row:
            rows.append(row.upper())
    if (squares := sum(map(len, rows))) > MAX_SQUARES:
        raise ValueError(f"a track has at most {MAX_SQUARES:,} squares, not {squares:,}")
    return tuple(rows)


def _text(text: str) -> str:
    return "\n".join(_rows(text))


@frozen(repr=False, slots=False)
class Track(Record):
    """A map drawn as text: # is a wall, . the road, S the start line and F the finish.

    >>> Track("..F\\nS##").rows
    ('..F', 'S##')
    """

    text: str = field(converter=_text)
    name: str | None = field(default=None, kw_only=True, eq=False)

    def __attrs_post_init__(self) -> None:
        for mark, line in ((START, "start"), (FINISH, "finish")):
            if mark not in self.text:
                raise ValueError(f"the track has no {line} line; mark its squares with {mark}")
        ahead = [(car.row, car.column) for car in self.starts]
        seen = set(ahead)
        for row, column in ahead:  # Grows as it goes.
            for square in ((row - 1, column), (row, column + 1), (row - 1, column + 1)):
                if self.at(*square) == FINISH:
                    return
                if square not in seen and self.at(*square) != WALL:
                    seen.add(square)
                    ahead.append(square)
        raise ValueError(
            "no road leads from the start to the finish; a car drives only up and to the right"
        )

    @cached_property
    def rows(self) -> tuple[str, ...]:
        return tuple(self.text.split("\n"))

    @cached_property
    def starts(self) -> tuple[Car, ...]:
        """A car at rest on each square of the start line."""
        return tuple(
            Car(row, column)
            for row, marks in enumerate(self.rows)
            for column, mark in enumerate(marks)
            if mark == START
        )

    def at(self, row: int, column: int) -> str:
        """The mark on a square. Beyond the edge is wall."""
        rows = self.rows
        return rows[row][column] if 0 <= row < len(rows) and 0 <= column < len(rows[0]) else WALL

    def __repr__(self) -> str:
        if self.name is None and len(self.text) > 40:
            return f"Track(<{len(self.rows)} by {len(self.rows[0])}>)"
        return self.name or f"Track({self.text!r})"


def read_track(path: str | os.PathLike[str]) -> Track:
    """The track drawn in a UTF-8 text file."""
    with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_MAX_CHARACTERS + 1)
    try:
        return Track(text, name=f"read_track({Path(path).name!r})")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


BEND, CHICANE = (
    Track(read_track(Path(__file__).with_name("tracks") / f"{name.lower()}.txt").text, name=name)
    for name in ("BEND", "CHICANE")
)


@cache
def crossed(up: int, right: int) -> tuple[tuple[int, int], ...]:
    """The squares that a straight line from centre to centre enters, as (up, right), in order.

    A line that only touches a square's corner does not enter it.

    >>> crossed(2, 1), crossed(2, 2)
    (((1, 0), (1, 1), (2, 1)), ((1, 1), (2, 2)))
    """
    borders = {Fraction(2 * i + 1, 2 * speed) for speed in (up, right) for i in range(speed)}
    between = [(a + b) / 2 for a, b in pairwise([*sorted(borders), Fraction(1)])]
    return tuple((round(share * up), round(share * right)) for share in between)


@cache
def _legal(up: int, right: int, may_rest: bool) -> tuple[tuple[int, int], ...]:
    return tuple(
        (a, b)
        for a, b in _CHANGES
        if 0 <= up + a <= TOP_SPEED
        and 0 <= right + b <= TOP_SPEED
        and (may_rest or up + a or right + b)
    )


def _noise(noise: float) -> float:
    if checks.number("noise", noise, 0, 1) == 1:
        raise ValueError("noise must be below 1, or the car could never move")
    return float(noise)


@frozen(repr=False)
class Racetrack:
    """Each step costs 1. An action changes the (upward, rightward) speeds by −1, 0 or +1 each.

    Speeds stay from 0 to 4, and are not both 0 off the start line. With probability `noise` the
    action has no effect. A path that enters the finish ends the episode; one that meets a wall
    first puts the car at rest on a random square of the start line.

    >>> Racetrack(BEND, noise=0)
    Racetrack(BEND, noise=0.0)
    """

    # The name counts here, or a remembered table could show under another track's name.
    track: Track = field(eq=lambda track: (track, repr(track)))
    noise: float = field(default=0.1, converter=_noise)

    @track.validator
    def _check(self, _: object, track: object) -> None:
        if not isinstance(track, Track):
            raise TypeError(
                f"expected a track, such as BEND, Track(text) or read_track(path), "
                f"not {checks.brief(track)}"
            )

    def start(self) -> dict[Car, float]:
        return dict.fromkeys(self.track.starts, 1 / len(self.track.starts))

    def actions(self, car: tuple[int, int, int, int]) -> tuple[tuple[int, int], ...]:
        row, column, up, right = car
        return _legal(up, right, self.track.at(row, column) == START)

    def step(self, car: tuple[int, int, int, int], action: tuple[int, int]) -> dict[Outcome, float]:
        if action not in self.actions(car):
            raise ValueError(f"{action!r} is not legal for {car}; choose from {self.actions(car)}")
        row, column, up, right = car
        outcomes: dict[Outcome, float] = {}
        for (a, b), chance in ((action, 1 - self.noise), ((0, 0), self.noise)):
            arrivals = self._drive(row, column, up + a, right + b) if chance else ()
            for after in arrivals:
                outcomes[-1.0, after] = outcomes.get((-1.0, after), 0.0) + chance / len(arrivals)
        return outcomes

    def _drive(self, row: int, column: int, up: int, right: int) -> tuple[object, ...]:
        """Where the car may be after one step at this speed, each equally likely."""
        for a, b in crossed(up, right):
            mark = self.track.at(row - a, column + b)
            if mark == FINISH:
                return (END,)
            if mark == WALL:
                return self.track.starts
        return (Car(row - up, column + right, up, right),)

    def layout(self, cars: Sequence[Car]) -> Layout:
        rows = self.track.rows
        return map_layout(
            len(rows),
            len(rows[0]),
            places=(Place(car, car[1], car[0]) for car in cars),
            squares=(
                Square(column, row, _KINDS[mark])
                for row, marks in enumerate(rows)
                for column, mark in enumerate(marks)
                if mark != ROAD
            ),
            moves=(
                Move((a, b), f"up {a:+}, right {b:+}", "↙↓↘←·→↖↑↗"[i])
                for i, (a, b) in enumerate(_CHANGES)
            ),
            key_states=self.track.starts[:5],
        )

    def __repr__(self) -> str:
        noise = "" if self.noise == 0.1 else f", noise={self.noise}"
        return f"Racetrack({self.track!r}{noise})"
