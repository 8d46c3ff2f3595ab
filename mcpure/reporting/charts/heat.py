"""Heat maps: one number for each state, on the environment's own grids."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcpure.core.layout import Layout
from mcpure.core.record import Floats
from mcpure.exact import Solution, Values
from mcpure.reporting import words
from mcpure.reporting.charts.dots import ranked
from mcpure.reporting.charts.grid import (
    Placed,
    cell_layers,
    cell_size,
    is_roomy,
    laid_out,
    layout_of,
    on_grids,
)
from mcpure.reporting.charts.style import Chart, Row, amount, tooltip
from mcpure.reporting.deciding import Deciding
from mcpure.reporting.details import details, titles_of
from mcpure.reporting.entries import Entry, Results, entries_of
from mcpure.reporting.sheet import Sheet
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


def _short(value: float, reach: float) -> str:
    if reach >= 1e4:
        return words.number(value, 2) if reach >= 1e12 else _count(value)
    if reach < 0.01:
        return f"{value:.0e}".replace("e-0", "e-").replace("-", "−") if value else "0"
    decimals = min(3, max(0, 2 - math.floor(math.log10(reach * 2))))
    return f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", "−")


def _count(value: float) -> str:
    power = min(int(math.log10(max(abs(value) * 1.0005, 1)) // 3), 4)
    scaled = value / 1000**power
    digits = f"{scaled:.1f}" if power and abs(scaled) < 9.95 else f"{scaled:.0f}"
    return digits.replace("-", "−") + " kMGT"[power].strip()


def _heat(
    entries: Sequence[Entry],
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
    layouts = [layout_of(entry, "values") for entry in entries]
    colours = _LIGHT if any(map(is_roomy, layouts)) else _DEEP
    scale, ticks = _logarithmic(finite, colours) if counts else (_diverging(finite, colours), {})
    reach = math.inf if counts else _reach(np.abs(finite))
    cells: list[Placed] = []
    for at, (entry, shade) in enumerate(zip(entries, shades, strict=True)):
        places, numbers, *_ = entry.sheet.cells
        rows, roomy = details(entry.sheet, numbers), is_roomy(layouts[at])
        for i, (row, value) in enumerate(zip(rows, shade.tolist(), strict=True)):
            row["shade"] = words.number(value, 3) if tip else None
            if math.isfinite(value):
                row["value"], row["flag"] = value, bool(flagged and flagged[at][i]) or None
                if roomy:
                    row["label"] = _count(value) if counts else _short(value, reach)
        cells.append(list(zip(places, rows, strict=True)))
    tips = tooltip(**titles_of(row for placed in cells for _, row in placed))
    tips[1:1] = tooltip(shade=tip) if tip else []
    lacking, missed = len(finite) < sum(map(len, shades)), any(map(np.any, flagged or ()))

    def layers(layout: Layout) -> list[Any]:
        colour = amount("value", title, scale=scale, legend=_LEGEND | ticks)
        text = {"text": "datum.label", "fontSize": min(cell_size(layout)[1] * 0.8, 11)}
        return cell_layers(
            layout,
            colour,
            "!isValid(datum.value)",
            "datum.flag" if missed else None,
            text if lacking or is_roomy(layout) else None,
            tips,
        )

    return on_grids(
        entries,
        cells,
        layers,
        f"× {absent}" * lacking,
        "Outlined: the 95% interval misses the exact value" * missed,
        f"Colours stop at a size of {words.number(reach, 2)}" * bool((abs(finite) > reach).any()),
    )


def _values(sheet: Sheet) -> Floats:
    return sheet.value_at(sheet.cells.numbers)


def values(results: Results) -> Chart:
    """V on one diverging scale; for a run, its greedy action's Q. Without a layout, `ranked`."""
    entries = entries_of(results, "values", Prediction, Run, Values)
    if any(entry.sheet.layout is None for entry in entries):
        return ranked(entries)
    sampled = all(entry.sheet.visits is not None for entry in entries)
    absent = "no estimate: never visited" if sampled else "no value"
    if any(getattr(entry.sheet, "off_policy", False) for entry in entries):
        absent += ", or never with any weight"
    return _heat(entries, [_values(entry.sheet) for entry in entries], "Value", absent)


def visits(results: Results) -> Chart:
    """How many returns stand behind each cell, on a log scale."""
    entries = laid_out(results, "visits", Prediction, Run)
    counts = [entry.sheet.cells.visits for entry in entries]
    shades = [np.where(each > 0, each, np.nan) for each in counts]
    tip = "Count for the whole cell" * any(entry.sheet.cells.shared for entry in entries)
    return _heat(entries, shades, "Returns seen (log scale)", "never visited", tip=tip, counts=True)


def errors(results: Results) -> Chart:
    """Each estimate less its exact value, outlined where the interval misses."""
    entries = laid_out(results, "errors", Prediction)
    shades, missed = [], []
    for entry in entries:
        sheet: Any = entry.sheet
        numbers = sheet.cells.numbers
        shades.append(_values(sheet) - sheet.exact_at(numbers))
        missed.append(sheet.misses(numbers))
    title, absent = "Estimate − exact", "no estimate, or no exact value"
    return _heat(entries, shades, title, absent, tip=title, flagged=missed)


def gaps(results: Results) -> Chart:
    """How far apart the actions' values are: with two, one less the other."""
    entries = laid_out(results, "gaps", Run, Solution)
    moves = {layout_of(entry, "gaps").moves for entry in entries}
    pair = next(iter(moves)) if len(moves) == 1 else ()
    title, shades = "Best Q − next best", []
    for entry in entries:
        sheet = entry.sheet
        assert isinstance(sheet, Deciding)
        gap = sheet.lead
        if len(pair) == 2:
            title = f"Q({pair[0].name}) − Q({pair[1].name})"
            gap = sheet.q_of(pair[0].action) - sheet.q_of(pair[1].action)
        shades.append(gap[sheet.cells.numbers])
    return _heat(entries, shades, title, "fewer than two actions have a value", tip=title)
