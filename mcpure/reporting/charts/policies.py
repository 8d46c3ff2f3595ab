"""What a policy does: its action in each cell."""

from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from typing import Any

import altair as alt

from mcpure.core.checks import counted
from mcpure.core.layout import Layout
from mcpure.exact import Solution
from mcpure.reporting.charts import grid, style
from mcpure.reporting.charts.style import Chart, Row, category, tooltip
from mcpure.reporting.entries import Results
from mcpure.reporting.names import Names, named, shortened
from mcpure.reporting.state_details import TITLES, details, titles_of
from mcpure.reporting.state_view import StateView
from mcpure.results.run import Run

_CHECKPOINT: Row = {"orient": "bottom", "anchor": "start", "offset": 14, "fontSize": 13}
_SMALL_PRINT = {"subtitleFontSize": 11, "subtitleColor": style.MUTED, "subtitlePadding": 6}

Moves = dict[Hashable, tuple[str, str]]
"""By action: its name and its symbol."""


def _moves(layouts: Iterable[Layout], actions: Iterable[Hashable]) -> Moves:
    moves = {m.action: (m.name, m.symbol) for layout in layouts for m in layout.moves}
    names = {action: named(action) for action in actions if action not in moves}
    symbols = [name if len(name) <= 3 else name[:2] for name in names.values()]
    if len(set(symbols)) < len(symbols):  # The tooltip and the key then tell them apart.
        symbols = [f"#{number}" for number in range(1, len(names) + 1)]
    return moves | dict(zip(names, zip(names.values(), symbols, strict=True), strict=True))


def _rows(view: StateView, actions: list[Hashable], stops: list[int]) -> list[Row]:
    """Each cell's action at every stop of the slider, and whether it was wrong."""
    policy, noted = view.policy, view.policy.checkpoints
    reached = [max((n for n in noted if n <= stop), default=min(noted)) for stop in stops]
    number_of = [actions.index(action) for action in view.index.actions]
    rows = details(view, view.cells.numbers)
    for row, n in zip(rows, view.cells.numbers.tolist(), strict=True):
        pairs = [int(noted[episodes][n]) for episodes in reached]
        move = {p: number_of[view.index.action_of[p]] if p >= 0 else -1 for p in set(pairs)}
        wrong = {pair: int(policy.is_wrong(n, pair)) for pair in move}
        row |= {"moves": [move[p] for p in pairs], "wrongs": [wrong[p] for p in pairs]}
        row["undecided"] = view.index.states[n] in policy.undecided or None
    return rows


def policy(results: Results, *, slider: bool = True) -> Chart:
    """The greedy action in each cell, marked where it is not optimal or is undecided.

    A run gets a slider through its checkpoints, which starts at the end.
    """
    layouts = grid.laid_out(results, "policy", Run, Solution)
    moves = _moves(layouts.values(), (a for entry in layouts for a in entry.view.index.actions))
    stops = sorted({episodes for entry in layouts for episodes in entry.view.policy.checkpoints})
    stops = stops if slider else stops[-1:]
    grids = [grid.grid_of(e, layouts[e], _rows(e.view, list(moves), stops)) for e in layouts]
    return _actions(grids, moves, stops, "differs from the optimum", "not visited")


def action_grid(
    layout: Layout, actions: Mapping[Any, Any], outlined: Container[Any] = (), meaning: str = ""
) -> Chart:
    """Any table of actions on a layout. `meaning` says what the `outlined` states share."""
    moves, names = _moves([layout], actions.values()), Names(layout)
    numbers = {state: list(moves).index(action) for state, action in actions.items()}
    cells = []
    for place in layout.places:
        row = {"moves": [numbers.get(place.state, -1)], "wrongs": [int(place.state in outlined)]}
        cells.append((place, {"state": names.state(place.state), **row}))
    return _actions([grid.Grid("", layout, cells)], moves, [0], meaning, "no action")


def _actions(
    grids: Sequence[grid.Grid], moves: Moves, stops: list[int], outlined: str, absent: str
) -> Chart:
    (names, symbols), last = zip(*moves.values(), strict=True), len(stops) - 1
    # Charts with the same stops share one slider when they are combined.
    at = f"checkpoint_{last}_{stops[-1]}" if last else "0"
    rows = [row for each in grids for _, row in each.cells]
    end, yet = (" at the end", " yet") if last else ("", "")
    titles = {"best": TITLES["best"]} | {key: TITLES[key] + end for key in ("q", "lead", "count")}
    tips = tooltip(
        state="State", shown="Action", **{k: titles[k] for k in titles_of(rows) if k in titles}
    )

    keys = [f"{symbol}  {name}" for symbol, name in zip(symbols, shortened(names), strict=True)]

    def layers(layout: Layout) -> list[Any]:
        width, height = grid.cell_size(layout)
        spelled = grid.is_roomy(layout) and not layout.squares and max(map(len, names)) * 7 < width
        tinted = len(names) <= len(style.TINTS)
        scale = {
            "domain": keys,
            "range": list(style.TINTS[: len(keys)]) if tinted else [style.PLAIN],
        }
        key = {"orient": "bottom", "symbolType": "square", **style.legend_columns(keys)}
        move = style.pick(names if spelled else symbols, "datum.move")
        text = {
            "text": f"{move} + (datum.undecided && {at} == {last} ? '?' : '')",
            "fontSize": 10 if spelled else min(height * 0.7, 20),
        }
        colour = category("key", scale=scale, legend=key if tinted and not spelled else None)
        return grid.cell_layers(layout, colour, "datum.move < 0", f"datum.wrongs[{at}]", text, tips)

    chart: Any = grid.on_grids(
        grids,
        layers,
        f"Outlined: {outlined}" if any(any(r["wrongs"]) for r in rows) else "",
        f"? undecided{end}" if any(row.get("undecided") for row in rows) else "",
        f"× {absent}{yet}" if any(-1 in row["moves"] for row in rows) else "",
    )
    derived = [
        {"calculate": f"datum.state ? datum.moves[{at}] : NaN", "as": "move"},
        {"calculate": style.pick([absent, *names], "datum.move + 1"), "as": "shown"},
        {"calculate": style.pick(keys, "datum.move"), "as": "key"},
    ]
    for part in chart.vconcat if isinstance(chart, alt.VConcatChart) else [chart]:
        part.transform = derived
    if last:
        bind = {"input": "range", "min": 0, "max": last, "step": 1, "name": "Checkpoint "}
        after = style.pick([f"After {counted(stop, 'episode')}" for stop in stops], at)
        small_print = "" if chart.title is alt.Undefined else chart.title["text"]
        chart.title = (
            _CHECKPOINT | _SMALL_PRINT | {"text": {"expr": after}, "subtitle": small_print}
        )
        if isinstance(chart, alt.FacetChart):  # Altair fails to combine one that has a slider.
            chart = alt.vconcat(chart)
        chart.params = [alt.VariableParameter(name=at, value=last, bind=bind)]
    return chart  # type: ignore[no-any-return]
