"""What a policy does: its action in each cell, and its paths across a map."""

from collections.abc import Hashable
from typing import Any

import altair as alt

from mcpure.core import checks
from mcpure.core.checks import counted
from mcpure.core.layout import Layout
from mcpure.exact import Solution, Values
from mcpure.reporting import words
from mcpure.reporting.charts.grid import (
    Placed,
    cell_layers,
    cell_size,
    gutters,
    is_roomy,
    laid_out,
    layout_of,
    on_grids,
)
from mcpure.reporting.charts.style import (
    COLOURS,
    INK,
    MUTED,
    Chart,
    Row,
    amount,
    category,
    layer,
    pick,
    tooltip,
)
from mcpure.reporting.deciding import Deciding
from mcpure.reporting.details import TITLES, details
from mcpure.reporting.entries import Entry, Results
from mcpure.reporting.paths import likeliest_paths
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

_TINTS = ("#b4d5ea", "#fbe0bb", "#bfe5d6", "#ecd0e1", "#f5efb4", "#d5d2ee")
_PLAIN = "#eef2f6"
_CHECKPOINT: Row = {"orient": "bottom", "anchor": "start", "offset": 14, "fontSize": 13}
_CHECKPOINT |= {"color": INK, "subtitleFontSize": 11, "subtitleColor": MUTED, "subtitlePadding": 6}


def _moves(entries: list[Entry]) -> dict[Hashable, tuple[str, str]]:
    """By action: its name and its symbol."""
    moves: dict[Hashable, tuple[str, str]] = {}
    for entry in entries:
        for move in layout_of(entry, "policy").moves:
            moves.setdefault(move.action, (move.name, move.symbol))
        for action in entry.sheet.index.actions:
            moves.setdefault(action, (words.named(action), words.named(action)[:2]))
    return moves


def _cells(sheet: Deciding, actions: list[Hashable], stops: list[int]) -> Placed:
    """Each cell's action at every stop of the slider, and whether it was wrong."""
    places, numbers, *_ = sheet.cells
    stages = sheet.stages or {0: sheet.chosen}
    reached = [max((n for n in stages if n <= stop), default=min(stages)) for stop in stops]
    number_of = [actions.index(action) for action in sheet.index.actions]
    rows = details(sheet, numbers)
    for row, n in zip(rows, numbers.tolist(), strict=True):
        pairs = [int(stages[episodes][n]) for episodes in reached]
        move = {p: number_of[sheet.index.action_of[p]] if p >= 0 else -1 for p in set(pairs)}
        wrong = {pair: int(sheet.is_wrong(n, pair)) for pair in move}
        row |= {"moves": [move[p] for p in pairs], "wrongs": [wrong[p] for p in pairs]}
        row["undecided"] = bool(sheet.undecided[n]) or None
    return list(zip(places, rows, strict=True))


def policy(results: Results, *, slider: bool = True) -> Chart:
    """The greedy action in each cell, marked where it is not optimal or is undecided.

    A run gets a slider through its checkpoints, which starts at the end.
    """
    entries = laid_out(results, "policy", Run, Solution)
    sheets: list[Any] = [entry.sheet for entry in entries]
    moves = _moves(entries)
    names, symbols = zip(*moves.values(), strict=True)
    stops = sorted({episodes for sheet in sheets for episodes in sheet.stages}) or [0]
    stops = stops if slider else stops[-1:]
    cells = [_cells(sheet, list(moves), stops) for sheet in sheets]
    last = len(stops) - 1
    # Charts with the same stops share one slider when they are combined.
    at = f"checkpoint_{last}_{stops[-1]}" if last else "0"
    rows = [row for placed in cells for _, row in placed]
    final = [key for key in ("q", "lead", "count") if any(key in row for row in rows)]
    tips = tooltip(state="State", shown="Action")
    tips += tooltip(best=TITLES["best"]) * any("best" in row for row in rows)
    tips += tooltip(**{key: TITLES[key] + ", at the end" * bool(last) for key in final})

    def layers(layout: Layout) -> list[Any]:
        width, height = cell_size(layout)
        spelled = is_roomy(layout) and not layout.squares and max(map(len, names)) * 7 < width
        tinted = len(names) <= len(_TINTS)
        scale = {"domain": list(names), "range": list(_TINTS[: len(names)]) if tinted else [_PLAIN]}
        key = {"orient": "bottom", "symbolType": "square"} if tinted and not spelled else None
        move = pick(names if spelled else symbols, "datum.move")
        text = {
            "text": f"{move} + (datum.undecided && {at} == {last} ? '?' : '')",
            "fontSize": 10 if spelled else min(height * 0.7, 20),
        }
        colour = category("shown", scale=scale, legend=key)
        return cell_layers(layout, colour, "datum.move < 0", f"datum.wrongs[{at}]", text, tips)

    chart: Any = on_grids(
        entries,
        cells,
        layers,
        "Outlined: differs from the optimum" * any(any(row["wrongs"]) for row in rows),
        f"? undecided{' at the end' * bool(last)}" * any(row["undecided"] for row in rows),
        f"× not visited{' yet' * bool(last)}" * any(-1 in row["moves"] for row in rows),
    )
    derived = [
        {"calculate": f"datum.state ? datum.moves[{at}] : NaN", "as": "move"},
        {"calculate": pick(["not visited", *names], "datum.move + 1"), "as": "shown"},
    ]
    for part in chart.vconcat if isinstance(chart, alt.VConcatChart) else [chart]:
        part.transform = derived
    if last:
        bind = {"input": "range", "min": 0, "max": last, "step": 1, "name": "Checkpoint "}
        after = pick([f"After {counted(stop, 'episode')}" for stop in stops], at)
        small_print = "" if chart.title is alt.Undefined else chart.title["text"]
        chart.title = _CHECKPOINT | {"text": {"expr": after}, "subtitle": small_print}
        if isinstance(chart, alt.FacetChart):  # Altair fails to combine one that has a slider.
            chart = alt.vconcat(chart)
        chart.params = [alt.VariableParameter(name=at, value=last, bind=bind)]
    return chart  # type: ignore[no-any-return]


def paths(results: Results, *, starts: int = 6) -> Chart:
    """On a map, the policy's most likely episode from each of up to `starts` starts."""
    entries = laid_out(results, "paths", Prediction, Run, Values)
    starts = checks.whole("starts", starts, 1)
    cells: list[Placed] = []
    for entry in entries:
        placed: Placed = [(place, {"road": True}) for place in entry.sheet.cells.places]
        for number, path in enumerate(likeliest_paths(entry.sheet, starts)):
            about: Row = {"path": number, "chance": words.share(path.probability)}
            for step, place in enumerate(path.places):
                state = entry.sheet.name(place.state)
                leaving = step == len(path.places) - 1 and path.goal is not None
                placed.append(
                    (place, about | {"step": step, "state": state, "last": leaving or None})
                )
            if path.goal is not None:
                placed.append((path.goal, about | {"step": len(path.places), "last": True}))
        cells.append(placed)

    def layers(layout: Layout) -> list[Any]:
        side = cell_size(layout)[0]
        colour = category(
            "path", scale={"range": [COLOURS[i] for i in (0, 1, 3, 4, 5, 6)]}, legend=None
        )
        along = {"color": colour, "order": amount("step")}
        line = {"strokeWidth": 2, "strokeJoin": "round"}
        dot = {"filled": True, "opacity": 1, "size": min(side * 3, 70), "stroke": "white"}
        tips = tooltip(state="State", step="Step", chance="Chance of this whole path")
        return [
            layer("rect", "datum.road", {"fill": _PLAIN, **gutters(layout)}),
            layer("line", "datum.state", line, **along),
            layer("line", "datum.last", line | {"strokeDash": [3, 3]}, **along),
            layer("point", "datum.state", dot | {"strokeWidth": 0.6}, color=colour, tooltip=tips),
        ]

    timed = any(entry.sheet.table and entry.sheet.table.time_limit for entry in entries)
    why = "no likely way to the end in time" if timed else "no way to the end"
    lost = [not any("path" in row for _, row in placed) for placed in cells]
    return on_grids(
        entries,
        cells,
        layers,
        "Dashed: the last step, drawn to the nearest goal"
        * any(row.get("last") for placed in cells for _, row in placed),
        f"No path: the policy has {why}" * any(lost),
    )
