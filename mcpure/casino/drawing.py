"""The charts of an analysis."""

from typing import Any

from mcpure.casino import wording
from mcpure.casino.analysis import Counting
from mcpure.casino.judging import CLOSE, Alternative, Judgement
from mcpure.casino.wording import Shown, percent, said
from mcpure.core.layout import Axis, Layout, Place
from mcpure.envs.cards import Card
from mcpure.envs.casino.layout import SYMBOLS, UP_CARDS
from mcpure.envs.casino.rules import DOUBLE, HIT, SPLIT, STICK, SURRENDER
from mcpure.reporting import words
from mcpure.reporting.charts import grid, style
from mcpure.reporting.charts.style import Chart, Row, amount, category, layer, tooltip

_ACTIONS = STICK, HIT, DOUBLE, SPLIT, SURRENDER
_PERCENT = {"format": "~%", "tickCount": 6}
_RARE = 0.0005
"""Counts with a smaller share of the rounds are too vague to draw: they would set the scale."""


def _loss(other: Alternative) -> str:
    return f"{said(other.play)} loses {percent(other.gap)} of the bet to {said(other.best)}"


def _cell(shown: Shown) -> Row:
    return {
        "state": shown.name,
        "action": next(a for a in _ACTIONS if SYMBOLS[a] == shown.code[0]),
        "code": shown.code,
        "play": said(shown.play),
        "mistake": shown.mistake and _loss(shown.mistake),
        "close": shown.close_call and _loss(shown.close_call),
    }


def strategy(judgement: Judgement) -> Chart:
    """The three grids, with mistakes outlined and close calls starred."""
    lines = wording.chart_lines(judgement)
    grids = list(dict.fromkeys(line.grid for line in lines))
    cells = [
        (Place(shown.name, column, row, grids.index(line.grid)), _cell(shown))
        for row, line in enumerate(lines)
        for column, shown in enumerate(line.cells)
    ]
    layout = Layout(
        columns=Axis("Dealer showing", (repr(Card(card)) for card in UP_CARDS)),
        rows=Axis("", (line.label for line in lines)),
        panels=(wording.TITLES[each] for each in grids),
        places=(place for place, _ in cells),
    )
    used = [action for action in _ACTIONS if any(row["action"] == action for _, row in cells)]
    labels = [f"{SYMBOLS[action]}  {action}" for action in used]
    key = {"orient": "bottom", "symbolType": "square", "columns": 3 if len(used) > 4 else 4}
    key["labelExpr"] = style.pick(labels, "datum.index")
    scale = {"domain": used, "range": [style.TINTS[_ACTIONS.index(action)] for action in used]}
    text = {"text": "datum.code + (datum.close ? '*' : '')", "fontSize": 12}
    tips = tooltip(state="Cell", play="Play", mistake="Mistake", close="Close call")

    def layers(layout: Layout) -> list[Any]:
        colour = category("action", scale=scale, legend=key)
        return grid.cell_layers(layout, colour, "false", "datum.mistake", text, tips)

    return grid.on_grids(
        [grid.Grid("", layout, cells)],
        layers,
        "Dh: double if allowed, or else hit; and so on",
        f"* Close call: the next best loses under {CLOSE:.0%} of the bet"
        if judgement.close_calls
        else "",
        "Outlined: differs from basic strategy" if judgement.mistakes else "",
    )


def _by_count(counting: Counting) -> tuple[list[Row], dict[str, Any], str]:
    """The rows, the channels that both charts share, and a note."""
    frequency = counting.by_count.frequency
    rows: list[Row] = []
    for count, mean in counting.by_count.returns.items():
        if frequency[count] >= _RARE:
            low, high = mean.interval()
            told = {"shown": percent(mean), "interval": wording.percent_interval(mean)}
            told |= {
                "name": wording.count_label(counting, count),
                "often": f"{frequency[count]:.2%}",
            }
            share = {"share": frequency[count].mean, "left": count - 0.4, "right": count + 0.4}
            rows.append(
                {"count": count, "mean": mean.mean, "low": low, "high": high} | share | told
            )
    scale = style.padded([row[side] for row in rows for side in ("left", "right")], 0.02)
    axis = {"format": "d", "tickMinStep": 1, "tickCount": 10, "grid": False}
    channels = {
        "x": amount("count", "True count before the deal", scale=scale, axis=axis),
        "tooltip": tooltip(
            name="True count", often="Share of rounds", shown="Return", interval="95% interval"
        ),
    }
    left_out = f"Not drawn: counts with under {words.number(100 * _RARE)}% of the rounds"
    return rows, channels, left_out if len(rows) < len(frequency) else ""


def return_by_count(counting: Counting) -> Chart:
    rows, channels, note = _by_count(counting)
    y = amount("mean", "Return of a bet of 1", axis=_PERCENT)
    colour = {"color": style.COLOURS[0]}
    layers = [
        layer("rule", None, {"color": style.MUTED}).encode(y={"datum": 0}),
        layer("rule", None, colour, y=y | {"field": "low"}, y2={"field": "high"}, **channels),
        layer("point", None, colour | {"filled": True, "size": 40, "opacity": 1}, y=y, **channels),
    ]
    return style.plot(rows, layers, [""], "Lines: 95% intervals", note)


def frequency_by_count(counting: Counting) -> Chart:
    rows, channels, note = _by_count(counting)
    channels["x"] |= {"field": "left"}
    y = amount("share", "Share of rounds", axis=_PERCENT)
    bars = layer("rect", None, {"color": style.COLOURS[0]}, x2={"field": "right"}, y=y, **channels)
    return style.plot(rows, [bars.encode(y2={"datum": 0})], [""], note)
