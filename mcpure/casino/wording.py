"""An analysis as a reader would have it, on the page and in a terminal alike."""

import math
from collections.abc import Iterator, Mapping
from itertools import groupby, takewhile
from typing import NamedTuple

from toolz import groupby as grouped

from mcpure.casino.analysis import Counting
from mcpure.casino.hand_names import DECIDING, Row
from mcpure.casino.judging import Alternative, Judgement
from mcpure.casino.play_codes import code_of
from mcpure.envs.cards import Card
from mcpure.envs.casino.chart import Play
from mcpure.envs.casino.game import HI_LO
from mcpure.envs.casino.layout import UP_CARDS
from mcpure.reporting import words
from mcpure.reporting.count_words import percent, percent_interval, signed

Table = list[list[str]]
"""Its first line is its head."""

TITLES = {"hard": "Hard totals", "soft": "Soft totals", "pair": "Pairs"}


class Shown(NamedTuple):
    """One cell of a chart."""

    name: str
    play: Play
    code: str
    mistake: Alternative | None
    close_call: Alternative | None


class Line(NamedTuple):
    """One row of a chart, or several that are played alike."""

    grid: str
    label: str
    cells: tuple[Shown, ...]


def _label(row: Row) -> str:
    if row.grid == "pair":
        return f"{Card(row.hand)},{Card(row.hand)}"
    return f"A,{Card(row.hand - 11)}" if row.grid == "soft" else str(row.hand)


def _joined(alike: list[Line]) -> Line:
    first, last = alike[0].label, alike[-1].label
    span = f"{first}–{last}" if len(alike) > 1 else first
    cells = (cell._replace(name=cell.name.replace(first, span, 1)) for cell in alike[0].cells)
    return Line("hard", span, tuple(cells))


def _is_all(line: Line, code: str) -> bool:
    return all(c.code == code and not (c.mistake or c.close_call) for c in line.cells)


def chart_lines(judgement: Judgement) -> list[Line]:
    """As charts are printed: the lowest hard totals share a line, and so do the highest."""
    mistakes = {each.cell: each for each in judgement.mistakes}
    close = {each.cell: each for each in judgement.close_calls}

    def line(row: Row) -> Line:
        plays = {cell: judgement.chart.play(cell) for cell in map(row.against, UP_CARDS)}
        cells = (
            Shown(repr(cell), play, code_of(play, row), mistakes.get(cell), close.get(cell))
            for cell, play in plays.items()
        )
        return Line(row.grid, _label(row), tuple(cells))

    grids = grouped(lambda each: each.grid, map(line, DECIDING))
    hard, soft = grids["hard"], grids["soft"]
    low = len(list(takewhile(lambda each: _is_all(each, "H"), hard))) or 1
    high = len(list(takewhile(lambda each: _is_all(each, "S"), hard[low:][::-1]))) or 1
    hard = [_joined(hard[:low]), *hard[low:-high], _joined(hard[-high:])] if hard[low:] else hard
    # Soft 12 is two aces that may not be split.
    soft = soft[1:] if _is_all(soft[0], "H") else soft
    return [*hard, *soft, *(grids["pair"] if judgement.rules.split_hands > 1 else ())]


def said(play: Play) -> str:
    return ", else ".join(play)


def _without_intervals_if_exact(judgement: Judgement, table: Table) -> Table:
    at = table[0].index("95% interval")
    return table if judgement.rules.decks else [line[:at] + line[at + 1 :] for line in table]


def mistakes_table(judgement: Judgement) -> Table:
    table = [["Cell", "The chart", "Best", "Lost a round", "95% interval", "Lost on the hand"]]
    for each in judgement.mistakes:
        figures = percent(each.cost), percent_interval(each.cost), percent(each.gap)
        table.append([repr(each.cell), said(each.play), said(each.best), *figures])
    return _without_intervals_if_exact(judgement, table)


def close_calls_table(judgement: Judgement) -> Table:
    table = [["Cell", "Best", "Next best", "Lost on the hand", "95% interval"]]
    for each in judgement.close_calls:
        figures = percent(each.gap), percent_interval(each.gap)
        table.append([repr(each.cell), each.best[0], each.play[0], *figures])
    return _without_intervals_if_exact(judgement, table)


def indices_table(counting: Counting) -> Table:
    table = [["Cell", "Play", "At a count of", "Crossing", "95% interval", "Gain a round"]]
    for index in counting.indices:
        assert index.crossing is not None
        crossing = words.measured(index.crossing.mean, index.crossing.stderr)
        when = f"{signed(index.true_count)} or {'more' if index.above else 'less'}"
        figures = crossing, words.interval(index.crossing), f"{100 * index.worth:.4f}%"
        table.append([repr(index.cell), said(index.play), when, *figures])
    return table


def count_name(counting: Counting) -> str:
    if counting.count == HI_LO:
        return "Hi-Lo"
    return ", ".join(f"{Card(card)}: {tag:+g}" for card, tag in counting.count.tags if tag)


def steps(bets: Mapping[int, float]) -> dict[int, float]:
    """A ramp at its shortest: where each bet begins, but where the first one ends.

    >>> steps({-1: 1, 0: 1, 1: 1, 2: 4, 3: 4})
    {1: 1, 2: 4}
    """
    first, *rest = (list(counts) for _, counts in groupby(bets, bets.__getitem__))
    return {count: bets[count] for count in (first[-1], *(each[0] for each in rest))}


def _bets(bets: Mapping[int, float]) -> Iterator[str]:
    (end, lowest), *rest = steps(bets).items()
    yield f"{lowest:g} up to {signed(end)}" if rest else f"{lowest:g} at every count"
    yield from (f"{bet:g} from {signed(count)}" for count, bet in rest)


def ramp_name(counting: Counting) -> str:
    return ", ".join(_bets(counting.price.bets))


def ramp_figures(counting: Counting) -> dict[str, str]:
    """All but the win rate."""
    price, bankroll = counting.price, counting.bankroll
    figures = {
        "Standard deviation": words.number(price.std, 3),
        "Mean bet": words.number(price.mean_bet, 3),
        "Return at a flat bet": percent(price.flat_bet),
    }
    if math.isinf(price.win_rate.stderr):
        return figures
    low, high = (words.number(end, 3) for end in price.score_interval())
    least, most = map(words.share, price.risk_of_ruin_interval(bankroll))
    risk = words.share(price.risk_of_ruin(bankroll))
    return figures | {
        "SCORE": words.number(price.score, 3) + (f" ({low} to {high})" if low != high else ""),
        f"Risk of ruin with {bankroll:,.10g}": f"{risk} ({least} to {most})"
        if least != most
        else risk,
    }
