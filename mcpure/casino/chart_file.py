"""Strategy charts in files, as people type them and as spreadsheets save them."""

import csv
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from mcpure.atomic import replacing
from mcpure.casino.chart_grids import Entry, entries
from mcpure.casino.hand_names import DECIDING, Row, plain
from mcpure.casino.play_codes import AS_TOTAL, Legend, as_legend, code_of, is_code, play_of
from mcpure.core.checks import brief
from mcpure.envs.cards import Card
from mcpure.envs.casino.chart import INSURANCE, Cell, Chart, Play
from mcpure.envs.casino.game import expect_rules
from mcpure.envs.casino.layout import UP_CARDS
from mcpure.envs.casino.rules import DECLINE, HIT, INSURE, SPLIT, STICK, SURRENDER, Rules

MOST_CHARACTERS = 100_000

_OBVIOUS = {
    **{Row("hard", total): HIT for total in range(4, 9)},
    **{Row("hard", total): STICK for total in range(17, 21)},
    Row("soft", 12): HIT,
    **{Row("soft", total): STICK for total in (19, 20)},
}
"""What is played in the rows that charts leave out."""
_YES, _NO = ("y", "yes"), ("n", "no", "-", "")


def expect_plain_chart(chart: object, purpose: str) -> None:
    if not isinstance(chart, Chart):
        raise TypeError(f"expected a casino.Chart to {purpose}, not {brief(chart)}")
    if chart.indices:
        raise ValueError(
            f"cannot {purpose} a chart that has indices; chart.with_indices([]) is it without them"
        )


def _cell(entry: Entry) -> Cell:
    return entry.row.against(entry.dealer_card) if entry.row else INSURANCE


def _play(entry: Entry, legend: Mapping[str, Play], rules: Rules | None) -> Play:
    """In a grid of surrenders, it is what comes before the play of the other grids."""
    code = plain(entry.text)
    if entry.row is None:
        if code not in (*_YES, "i", INSURE, *_NO, DECLINE):
            raise ValueError(f"expected Y or N, not {brief(entry.text)}")
        return (DECLINE,) if code in (*_NO, DECLINE) else (INSURE,)
    if entry.title != "surrender":
        return play_of(entry.text, entry.row, legend, rules)
    if code in (*_YES, *_NO):
        return (SURRENDER,) if code in _YES else ()
    if play_of(entry.text, entry.row, legend, rules)[0] != SURRENDER:
        raise ValueError(f"a grid of surrenders has R, Y, N or nothing, not {entry.text!r}")
    return (SURRENDER,)


def _plays(
    said: Iterable[Entry], legend: Mapping[str, Play], rules: Rules | None
) -> dict[Cell, Play]:
    """A cell may be given twice, as by columns for J, Q and K, if it says the same."""
    plays: dict[Cell, Play] = {}
    first: dict[Cell, Entry] = {}
    for entry in said:
        cell = _cell(entry)
        try:
            play = _play(entry, legend, rules)
        except ValueError as error:
            raise ValueError(f"line {entry.line}, {cell}: {error}") from None
        earlier = first.setdefault(cell, entry)
        if plays.setdefault(cell, play) != play:
            hint = (
                "all cards worth 10 have one play"
                if earlier.line == entry.line
                else "if one is a soft hand or a pair, say so in its label or above its grid"
            )
            raise ValueError(
                f"line {entry.line}, {cell}: {entry.text!r} contradicts {earlier.text!r} "
                f"on line {earlier.line}; {hint}"
            )
    return plays


def _expect_s_to_stick(
    said: list[Entry], plays: dict[Cell, Play], legend: Mapping[str, Play]
) -> None:
    """Some charts have S for a split, and spell sticking in another way."""
    sticking = [entry for entry in said if plays[_cell(entry)] == (STICK,)]
    bare = [e for e in sticking if plain(e.text) == "s" and e.text not in legend]
    only_pairs = all(entry.row and entry.row.grid == "pair" for entry in bare)
    if bare and only_pairs and not any(SPLIT in play for play in plays.values()):
        raise ValueError(
            f"line {bare[0].line}, {_cell(bare[0])}: {bare[0].text!r} is ambiguous, since only "
            f"pairs have it; say what it means, as in legend={{{bare[0].text!r}: 'split'}}"
        )


def _chart(text: str, legend: Mapping[str, Play], rules: Rules | None) -> dict[Cell, Play]:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"a chart has at most {MOST_CHARACTERS:,} characters")
    found = entries(text, partial(is_code, legend=legend))
    said = [entry for entry in found if entry.row is None or entry.row in DECIDING]
    main = [entry for entry in said if entry.title != "surrender"]
    given = _plays(main, legend, rules)
    _expect_s_to_stick(main, given, legend)
    needed = (row for row in DECIDING if row.grid != "pair" and row not in _OBVIOUS)
    if absent := [row.label for row in needed if row.against(1) not in given]:
        raise ValueError(f"there is no row for {', '.join(absent).lower()}")
    plays: dict[Cell, Play] = {INSURANCE: (DECLINE,)}
    plays |= {row.against(card): (_OBVIOUS[row],) for row in _OBVIOUS for card in UP_CARDS}
    plays |= {cell: play for cell, play in given.items() if play != AS_TOTAL}
    surrenders = _plays((entry for entry in said if entry.title == "surrender"), legend, rules)
    otherwise = Chart(plays).play
    return plays | {
        cell: tuple(dict.fromkeys(play + otherwise(cell)))
        for cell, play in surrenders.items()
        if play
    }


def read_chart(
    path: str | os.PathLike[str], legend: Legend | None = None, *, rules: Rules | None = None
) -> Chart:
    """The strategy in a UTF-8 file: grids with the dealer's cards across, and hands down.

    `legend` says what codes mean beyond the usual ones, as in `{"X": "surrender/hit"}`. `rules`
    are needed only for codes such as Ph, which split if a split hand may double.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected the path of a chart, not {brief(path)}")
    if rules is not None:
        expect_rules(rules)
    codes = as_legend(legend)
    with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MOST_CHARACTERS + 1)
    try:
        plays = _chart(text, codes, rules)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    options = {"legend": legend and dict(legend), "rules": rules}
    given = "".join(f", {name}={value!r}" for name, value in options.items() if value)
    return Chart(plays, name=f"read_chart({os.fspath(path)!r}{given})")


def write_chart(chart: Chart, path: str | os.PathLike[str]) -> Path:
    """Write a chart as CSV, which `read_chart` reads as the same policy, and give the path back."""
    expect_plain_chart(chart, "write")
    lines = [["Hand", *(repr(Card(card)) for card in UP_CARDS)]]
    for row in DECIDING:
        lines.append([row.label, *(code_of(chart.play(row.against(c)), row) for c in UP_CARDS)])
    if INSURE in chart.play(INSURANCE)[:1]:
        lines.append(["Insurance", *("Y" if card == 1 else "" for card in UP_CARDS)])
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(lines)
    return Path(path).expanduser()
