"""Heat maps: one number for each state, on the environment's own grids."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcpure.core.layout import Layout
from mcpure.core.record import Floats
from mcpure.exact import Solution
from mcpure.reporting import words
from mcpure.reporting.charts import grid
from mcpure.reporting.charts.dots import ranked
from mcpure.reporting.charts.style import Chart, Row, amount, tooltip
from mcpure.reporting.entries import Entry, Results, entries_of
from mcpure.reporting.state_details import details, titles_of
from mcpure.reporting.state_view import StateView
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

# Cells with a number in them stay light enough for dark text. The others can use a wider range.
_LIGHT = ("#e5873a", "#f3b373", "#fbdcb5", "#f8f7f4", "#c9e1f1", "#94c4e6", "#5aa2da")
_DEEP = ("#a34a05", "#eea257", "#fbd9ad", "#f8f7f4", "#c0dcee", "#74b2da", "#14569a")
_LEGEND = {"orient": "bottom", "gradientLength": 220, "gradientThickness": 10, "titleLimit": 320}


def _reach(sizes: Floats) -> float:
    """The end of a scale: the largest size, unless a few would wash out all the others."""
    if not len(sizes) or not sizes.max():
        return 1.0
    most = float(np.quantile(sizes, 0.95))
    return most if 0 < 3 * most < sizes.max() else float(sizes.max())


def _diverging(values: Floats, colours: Sequence[str]) -> Row:
    """A scale with zero at its pale middle."""
    below, above = bool((values < 0).any()), bool((values > 0).any())
    stops = slice(0 if below or not above else 3, 7 if above or not below else 4)
    domain = (np.linspace(-1, 1, 7) * _reach(np.abs(values)))[stops].tolist()
    return {"domain": domain, "range": list(colours[stops]), "clamp": True, "interpolate": "lab"}


def _logarithmic(counts: Floats, colours: Sequence[str]) -> tuple[Row, Row]:
    """A scale for counts, and its legend's labels."""
    low, high = (counts.min(), max(counts.max(), 2 * counts.min())) if len(counts) else (1, 2)
    domain = np.geomspace(low, high, 4).tolist()
    decades = [10**n for n in range(20) if low <= 10**n <= high]
    ticks = decades if len(decades) > 1 else [domain[0], domain[-1]]
    scale = {"type": "log", "domain": domain, "range": list(colours[3:]), "interpolate": "lab"}
    return scale, {"labelExpr": "format(datum.value, '.2~s')", "values": ticks}


def _label(reach: float) -> str:
    """An expression for a cell's value in few characters, where `reach` is the largest."""
    if not 0.01 <= reach < 1e4:
        return f"format(datum.value, '{'.0e' if reach < 1 else '.2~s'}')"
    decimals = min(3, max(0, 2 - math.floor(math.log10(reach * 2))))
    return f"format(datum.value, '.{decimals}f')"


def _heat(
    layouts: dict[Entry, Layout],
    shades: Sequence[Floats],
    title: str,
    absent: str,
    *,
    tip: str = "",
    counts: bool = False,
    flagged: Sequence[Any] | None = None,
) -> Chart:
    """`tip` names the shade in the tooltip, where a state's details do not give it already."""
    finite = np.concatenate([each[np.isfinite(each)] for each in shades])
    colours = _LIGHT if any(map(grid.is_roomy, layouts.values())) else _DEEP
    scale, ticks = _logarithmic(finite, colours) if counts else (_diverging(finite, colours), {})
    reach = math.inf if counts else _reach(np.abs(finite))
    grids = []
    for at, (entry, layout) in enumerate(layouts.items()):
        rows = details(entry.view, entry.view.cells.numbers)
        for i, (row, value) in enumerate(zip(rows, shades[at].tolist(), strict=True)):
            row["shade"] = words.number(value, 3) if tip else None
            row["value"], row["flag"] = value, bool(flagged and flagged[at][i]) or None
        grids.append(grid.grid_of(entry, layout, rows))
    tips = tooltip(**titles_of(row for each in grids for _, row in each.cells))
    tips[1:1] = tooltip(shade=tip) if tip else []
    lacking, missed = len(finite) < sum(map(len, shades)), any(map(np.any, flagged or ()))

    def layers(layout: Layout) -> list[Any]:
        colour = amount("value", title, scale=scale, legend=_LEGEND | ticks)
        (width, height), roomy = grid.cell_size(layout), grid.is_roomy(layout)
        size = min(height * 0.8, width / 3.1 if roomy else 11, 11)
        text = (
            {"text": _label(reach) if roomy else "''", "fontSize": size}
            if lacking or roomy
            else None
        )
        outlined = "datum.flag" if missed else ""
        return grid.cell_layers(layout, colour, "!isValid(datum.value)", outlined, text, tips)

    return grid.on_grids(
        grids,
        layers,
        f"× {absent}" if lacking else "",
        "Outlined: the 95% interval misses the exact value" if missed else "",
        f"Colours stop at a size of {words.number(reach, 2)}"
        if (abs(finite) > reach).any()
        else "",
    )


def _values(view: StateView) -> Floats:
    return view.value_at(view.cells.numbers)


def values(results: Results) -> Chart:
    """V on one diverging scale; for a run, its greedy action's Q. Without a layout, `ranked`."""
    entries = entries_of(results, "values")
    if any(entry.view.layout is None for entry in entries):
        return ranked(entries)
    sampled = all(entry.view.visits is not None for entry in entries)
    absent = "no estimate: never visited" if sampled else "no value"
    if any(isinstance(e.first, Prediction) and e.first.origin.algorithm.target for e in entries):
        absent += ", or never with any weight"
    shades = [_values(entry.view) for entry in entries]
    return _heat(grid.laid_out(entries, "values"), shades, "Value", absent)


def visits(results: Results) -> Chart:
    """How many returns stand behind each cell, on a log scale."""
    entries = grid.laid_out(results, "visits", Prediction, Run)
    counts = [entry.view.cells.visits for entry in entries]
    shades = [np.where(each > 0, each, np.nan) for each in counts]
    tip = "Count for the whole cell" if any(e.view.cells.shared for e in entries) else ""
    return _heat(entries, shades, "Returns seen (log scale)", "never visited", tip=tip, counts=True)


def errors(results: Results) -> Chart:
    """Each estimate less its exact value, outlined where the interval misses."""
    entries = grid.laid_out(results, "errors", Prediction)
    views = [entry.view for entry in entries]
    shades = [_values(view) - view.exact_at(view.cells.numbers) for view in views]
    missed = [view.misses(view.cells.numbers) for view in views]
    title, absent = "Estimate − exact", "no estimate, or no exact value"
    return _heat(entries, shades, title, absent, tip=title, flagged=missed)


def gaps(results: Results) -> Chart:
    """How far apart the actions' values are: with two, one less the other."""
    entries = grid.laid_out(results, "gaps", Run, Solution)
    moves = {layout.moves for layout in entries.values()}
    pair = next(iter(moves)) if len(moves) == 1 else ()
    title, shades = "Best Q − next best", []
    for entry in entries:
        policy = entry.view.policy
        gap = policy.lead
        if len(pair) == 2:
            title = f"Q({pair[0].name}) − Q({pair[1].name})"
            gap = policy.q_of(pair[0].action) - policy.q_of(pair[1].action)
        shades.append(gap[entry.view.cells.numbers])
    return _heat(entries, shades, title, "fewer than two actions have a value", tip=title)
