"""Estimates as dots with their intervals, beside exact values."""

import math
from collections.abc import Hashable, Iterable, Sequence

import altair as alt
import numpy as np

from mcpure.core import checks
from mcpure.core.estimate import Estimate
from mcpure.exact import Values
from mcpure.reporting import words
from mcpure.reporting.charts.style import (
    COLOURS,
    FAINT,
    INK,
    SHAPES,
    WIDTH,
    Row,
    amount,
    category,
    layer,
    layered,
    note,
    padded,
    pick,
    series,
    tone,
    toned,
    tooltip,
)
from mcpure.reporting.details import details, titles_of
from mcpure.reporting.entries import Entry, Results, entries_of
from mcpure.reporting.figures import pooled_return
from mcpure.reporting.selection import chosen_states
from mcpure.reporting.sheet import PredictionSheet
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

_MOST_DOTS = 1_000


def _dots(
    rows: list[Row], names: Sequence[str], labels: Sequence[str], x: str, y: str, *notes: str
) -> alt.LayerChart:
    """One line for each of `names`, on which each series has its own level."""
    ends = [row.get(key, math.nan) for row in rows for key in ("value", "low", "high", "truth")]
    scale = padded([end for end in ends if math.isfinite(end)])
    left, right = scale["domain"]
    endless = any(math.isinf(end) for end in ends)
    for row in rows:
        if "low" in row:
            row["low"], row["high"] = max(row["low"], left), min(row["high"], right)
    across = amount("value", x, scale=scale, axis={"tickCount": 6})
    axis = {"labelExpr": pick(names), "labelLimit": 150, "ticks": False, "domain": False}
    axis |= {"labelPadding": 6, "grid": True, "gridColor": "#f0f2f5"}
    down = {"y": category("line", y, scale={"domain": list(range(len(names)))}, axis=axis)}
    if len(labels) > 1:
        down["yOffset"] = category(
            "tone", scale={"domain": list(range(len(labels)))}, sort="ascending"
        )
    tips = tooltip(series="Result") * (len(labels) > 1) + tooltip(**titles_of(rows))
    colour = series(labels, COLOURS)
    layers = [
        layer(
            "rule",
            "isValid(datum.low)",
            {"strokeWidth": 2.5, "opacity": 0.6},
            x=across | {"field": "low"},
            x2={"field": "high"},
            stroke=tone(labels),
            **down,
        ),
        layer(
            "point",
            "isValid(datum.value)",
            {"filled": True, "opacity": 1, "size": 42},
            x=across,
            color=colour,
            shape=series(labels, SHAPES),
            tooltip=tips,
            **down,
        ),
        layer(
            "tick",
            "isValid(datum.truth)",
            {"color": INK, "thickness": 1.5, "size": 14, "opacity": 1},
            x=across | {"field": "truth"},
            tooltip=tips,
            **down,
        ),
    ]
    key = ["Bars: 95% intervals"] * any("low" in row for row in rows)
    key += ["Upright lines: exact values"] * any(
        math.isfinite(r.get("truth", math.nan)) for r in rows
    )
    small_print = note(". ".join(key), "A bar that reaches the edge has no end" * endless, *notes)
    step = 12 * len(labels) + (6 if len(names) > 12 else 22)
    height = step * max(len(names), 1)
    return layered(toned(rows, labels), layers, width=WIDTH, height=height, title=small_print)


def _states(entries: list[Entry], states: Sequence[Hashable], *notes: str) -> alt.LayerChart:
    rows = []
    for entry in entries:
        sheet = entry.sheet
        lines, numbers = sheet.numbers_of(states)
        values, truths = sheet.value_at(numbers).tolist(), sheet.exact_at(numbers).tolist()
        known = zip(lines, numbers, details(sheet, numbers), values, truths, strict=True)
        for at, number, row, value, truth in known:
            row |= {"line": at, "series": entry.sheet_label, "value": value}
            if isinstance(sheet, PredictionSheet):
                row["truth"] = truth
                if not math.isnan(value):
                    row["low"], row["high"] = (float(end[number]) for end in sheet.intervals)
            rows.append(row)
    seen = {row["line"] for row in rows if not math.isnan(row["value"])}
    names = [entries[0].sheet.brief_name(state) for state in states]
    runs = [isinstance(entry.first, Run) for entry in entries]
    return _dots(
        rows,
        names,
        [entry.sheet_label for entry in entries],
        "Q of the greedy action" if all(runs) else "Value",
        "State",
        "A run’s Q has no interval" * any(runs),
        "A line with no dot: no estimate" * (len(seen) < len(states)),
        *notes,
    )


def key_states(results: Results, states: Iterable[Hashable] | None = None) -> alt.LayerChart:
    """Some states' values with their intervals; by default those that the layout names."""
    entries = entries_of(results, "key_states", Prediction, Run, Values)
    return _states(entries, chosen_states(entries, states))


def ranked(results: Results, *, most: int = 30) -> alt.LayerChart:
    """The `most` states that were visited most, ranked by value. It needs no layout."""
    entries = entries_of(results, "ranked", Prediction, Run, Values)
    sheet = max((entry.sheet for entry in entries), key=lambda sheet: sheet.known)
    numbers = sheet.foremost(checks.whole("most", most, 1))
    numbers = numbers[np.argsort(-sheet.value_at(numbers), kind="stable")]
    cut = sheet.foremost_of(len(numbers)) * (len(numbers) < sheet.known)
    return _states(entries, [sheet.index.states[number] for number in numbers], cut)


def returns(results: Results | Estimate) -> alt.LayerChart:
    """Each prediction's return, or any `Estimate`, with its interval; seeds are pooled."""
    entries = entries_of(results, "returns", Prediction, Estimate)
    rows = []
    for at, entry in enumerate(entries):
        estimate = pooled_return(entry)
        row: Row = {"line": at, "series": "", "value": estimate.mean}
        row["mean"] = words.measured(estimate.mean, estimate.stderr)
        if type(estimate) is Estimate and not math.isnan(estimate.mean):
            row["low"], row["high"] = estimate.interval()
            row["interval"] = words.interval(estimate)
        if isinstance(entry.first, Prediction):
            row["truth"] = entry.sheet.exact_return
            row["exact"] = words.number(row["truth"])
        rows.append(row)
    predicted = all(isinstance(entry.first, Prediction) for entry in entries)
    names = [entry.label for entry in entries]
    return _dots(rows, names, [""], "Return of an episode" if predicted else "Estimate", "Result")


def agreement(results: Results) -> alt.LayerChart:
    """Two predictions against each other, with a dot for each state that both have."""
    entries = entries_of(results, "agreement", Prediction)
    if len(entries) != 2:
        raise ValueError(f"mc.charts.agreement draws two predictions, not {len(entries)}")
    one, other = entries
    sheet = one.sheet
    states = [sheet.index.states[number] for number in sheet.foremost(_MOST_DOTS)]
    rows: list[Row] = [
        {"state": sheet.name(s), "one": one.first[s].mean, "other": other.first[s].mean}
        for s in states
        if s in other.first.v
    ]
    scale = padded([row[key] for row in rows for key in ("one", "other")])
    look = {"scale": scale, "axis": {"tickCount": 6}}
    x = amount("one", f"Value: {words.clipped(one.sheet_label, 36)}", **look)
    y = amount("other", f"Value: {words.clipped(other.sheet_label, 36)}", **look)
    tips = [category("state", "State"), amount("one", "Across"), amount("other", "Up")]
    dot = {"filled": True, "color": COLOURS[0], "size": 30, "opacity": 0.7}
    layers = [
        layer("line", "!datum.state", {"color": FAINT, "strokeWidth": 2}, x=x, y=y),
        layer("point", "datum.state", dot, x=x, y=y, tooltip=tips),
    ]
    cut = f"The {_MOST_DOTS:,} most visited states" * (sheet.known > _MOST_DOTS)
    diagonal = [{"one": end, "other": end} for end in scale["domain"]]
    return layered([*rows, *diagonal], layers, width=WIDTH, height=250, title=note(cut))
