"""The racetrack (Sutton & Barto, Exercise 5.12): drive to the finish in few steps."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.environment import END, Outcome
from mcpure.core.geometry import crossed
from mcpure.core.layout import Layout, Move, Place, Square
from mcpure.core.record import Record
from mcpure.envs.maps import map_layout
from mcpure.envs.track_text import FINISH, MAX_CHARACTERS, ROAD, START, WALL, Legend, normalised

NOISE, SPEEDS = 0.1, (0, 4)

_KINDS = {WALL: "wall", START: "start", FINISH: "goal"}
_CHANGES = tuple(product((-1, 0, 1), repeat=2))


class Car(NamedTuple):
    """A square, counted from the top left, and a speed in each direction."""

    row: int
    column: int
    up: int = 0
    right: int = 0


@frozen(repr=False, slots=False)
class Track(Record):
    """A map drawn as text: # is a wall, . the road, S the start line and F the finish.

    >>> Track("..F\\nS##").rows
    ('..F', 'S##')
    """

    text: str = field(converter=normalised)
    name: str | None = field(default=None, kw_only=True, eq=False)

    def __attrs_post_init__(self) -> None:
        for mark, line in ((START, "start"), (FINISH, "finish")):
            if mark not in self.text:
                raise ValueError(f"the track has no {line} line; mark its squares with {mark}")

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


def read_track(path: str | os.PathLike[str], legend: Legend | None = None) -> Track:
    """The track drawn in a UTF-8 text file.

    `legend` says what marks mean beyond the usual ones, as in `{"0": "wall", "1": "road"}`.
    """
    with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_CHARACTERS + 1)
    try:
        drawn = normalised(text, legend)
        options = f", legend={dict(legend)!r}" if legend else ""
        return Track(drawn, name=f"read_track({os.fspath(path)!r}{options})")
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


BEND, CHICANE = (
    Track(read_track(Path(__file__).with_name("tracks") / f"{name.lower()}.txt").text, name=name)
    for name in ("BEND", "CHICANE")
)


@cache
def _legal(up: int, right: int, low: int, high: int, may_rest: bool) -> tuple[tuple[int, int], ...]:
    return tuple(
        (a, b)
        for a, b in _CHANGES
        if low <= up + a <= high and low <= right + b <= high and (may_rest or up + a or right + b)
    )


def _can_finish(track: Track, low: int, high: int) -> bool:
    """A car can crawl along any route that it can race along, so only crawling is tried."""
    ahead: list[tuple[int, int, int, int]] = list(track.starts)
    seen = set(ahead)
    while ahead:
        row, column, up, right = ahead.pop()
        for a, b in _legal(up, right, max(low, -1), min(high, 1), False):
            car = row - up - a, column + right + b, up + a, right + b
            mark = track.at(car[0], car[1])
            if mark == FINISH:
                return True
            if mark != WALL and car not in seen:
                seen.add(car)
                ahead.append(car)
    return False


def _speeds(speeds: Sequence[int]) -> tuple[int, int]:
    ends = tuple(speeds) if isinstance(speeds, Sequence) else ()
    if (
        len(ends) == 2
        and all(isinstance(end, Integral) for end in ends)
        and ends[0] <= 0 <= ends[1]
    ):
        return int(ends[0]), int(ends[1])
    raise ValueError(
        "speeds must be the lowest and the highest, whole numbers with 0 between them, "
        f"such as (0, 4) or (-4, 4), not {checks.brief(speeds)}"
    )


def _car_name(car: Car) -> str:
    row, column, up, right = car
    ways = (up, "up" if up > 0 else "down"), (right, "right" if right > 0 else "left")
    going = " and ".join(f"{abs(speed)} {way}" for speed, way in ways if speed)
    return f"row {row}, column {column}, {f'going {going}' if going else 'at rest'}"


def _change_name(up: int, right: int) -> str:
    ways = [way for way in (("", "up", "down")[up], ("", "right", "left")[right]) if way]
    return f"accelerate {' and '.join(ways)}" if ways else "keep the speed"


def _noise(noise: float) -> float:
    if checks.number("noise", noise, 0, 1) == 1:
        raise ValueError("noise must be below 1, or the car could never move")
    return float(noise)


@frozen(repr=False)
class Racetrack:
    """Each step costs 1. An action changes the (upward, rightward) speeds by −1, 0 or +1 each.

    Speeds stay within `speeds`, and are not both 0 off the start line; negative ones go down and
    to the left. With probability `noise` the action has no effect. A path that enters the finish
    ends the episode; one that meets a wall first puts the car at rest on a random square of the
    start line.

    >>> Racetrack(BEND, noise=0)
    Racetrack(BEND, noise=0.0)
    """

    # The name counts here, or a remembered table could show under another track's name.
    track: Track = field(eq=lambda track: (track, repr(track)))
    noise: float = field(default=NOISE, converter=_noise)
    speeds: tuple[int, int] = field(default=SPEEDS, kw_only=True, converter=_speeds)

    @track.validator
    def _check(self, _: object, track: object) -> None:
        if not isinstance(track, Track):
            raise TypeError(
                f"expected a track, such as BEND, Track(text) or read_track(path), "
                f"not {checks.brief(track)}"
            )

    def __attrs_post_init__(self) -> None:
        if not _can_finish(self.track, *self.speeds):
            cause = f"no road leads from the start to the finish of {self.track!r}"
            if _can_finish(self.track, -1, 1):
                cause += f" at speeds from {self.speeds[0]} to {self.speeds[1]}"
                cause += "; to drive in every direction, give speeds=(-4, 4)"
            raise ValueError(cause)

    def start(self) -> dict[Car, float]:
        return dict.fromkeys(self.track.starts, 1 / len(self.track.starts))

    def actions(self, car: tuple[int, int, int, int]) -> tuple[tuple[int, int], ...]:
        row, column, up, right = car
        return _legal(up, right, *self.speeds, self.track.at(row, column) == START)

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
        rows, unchanged = self.track.rows, [(0, 0)] if self.noise else []
        failing = f" With probability {self.noise:g} an action has no effect." if self.noise else ""
        return map_layout(
            len(rows),
            len(rows[0]),
            places=(
                Place(car, car[1], car[0], name=_car_name(car), velocity=(car[3], -car[2]))
                for car in cars
            ),
            squares=(
                Square(column, row, _KINDS[mark])
                for row, marks in enumerate(rows)
                for column, mark in enumerate(marks)
                if mark != ROAD
            ),
            moves=(
                Move((a, b), _change_name(a, b), "↙↓↘←·→↖↑↗"[i], [(b, -a), *unchanged])
                for i, (a, b) in enumerate(_CHANGES)
            ),
            key_states=self.track.starts[:5],
            description=(
                "Each step costs 1, until the car crosses the finish. An action changes its upward "
                "and rightward speeds by at most 1 each, so accelerating down slows a car that is "
                f"going up. A crash sends the car back to the start line.{failing}"
            ),
        )

    def __repr__(self) -> str:
        noise = "" if self.noise == NOISE else f", noise={self.noise}"
        speeds = "" if self.speeds == SPEEDS else f", speeds={self.speeds}"
        return f"Racetrack({self.track!r}{noise}{speeds})"
