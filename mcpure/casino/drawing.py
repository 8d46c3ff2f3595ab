"""A chart's three grids."""

from typing import Any

from mcpure.casino import wording
from mcpure.casino.judging import CLOSE, Alternative, Judgement
from mcpure.casino.wording import Shown, said
from mcpure.core.layout import Axis, Layout, Place
from mcpure.envs.cards import Card
from mcpure.envs.casino.layout import SYMBOLS, UP_CARDS
from mcpure.envs.casino.rules import DOUBLE, HIT, SPLIT, STICK, SURRENDER
from mcpure.reporting.charts import grid, style
from mcpure.reporting.charts.style import Chart, Row, category, tooltip
from mcpure.reporting.count_words import percent

_ACTIONS = STICK, HIT, DOUBLE, SPLIT, SURRENDER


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
