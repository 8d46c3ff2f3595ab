"""Estimates as dots with their intervals, beside exact values."""

import math
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from mcpure.core import checks
from mcpure.core.estimate import Estimate
from mcpure.exact.assessment import interval_of
from mcpure.reporting import words
from mcpure.reporting.charts import style
from mcpure.reporting.charts.style import Chart, Row, amount, category, layer, tooltip
from mcpure.reporting.entries import Entry, Results, checked_states, entries_of
from mcpure.reporting.names import shortened
from mcpure.reporting.state_details import details, titles_of
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

_MOST_DOTS = 1_000
_DOT = {"filled": True, "opacity": 1, "size": 42}


def _dots(
    rows: list[Row], names: Sequence[str], labels: Sequence[str], x: str, y: str, *notes: str
) -> Chart:
    """One line for each of `names`, on which each series has its own level."""
    ends = [row.get(key, math.nan) for row in rows for key in ("value", "low", "high", "truth")]
    scale = style.padded([end for end in ends if math.isfinite(end)])
    left, right = scale["domain"]
    endless = any(math.isinf(end) for end in ends)
    for row in rows:
        if "low" in row:
            row["low"], row["high"] = max(row["low"], left), min(row["high"], right)
    across = amount("value", x, scale=scale, axis={"tickCount": 6})
    down = style.lines_down(names, labels, y, domain=False, grid=True, gridColor="#f0f2f5")
    tips = tooltip(**({"series": "Result"} if len(labels) > 1 else {}), **titles_of(rows))
    bar = {"x": across | {"field": "low"}, "x2": {"field": "high"}, "stroke": style.tone(labels)}
    dot = {
        "color": style.series(labels, style.COLOURS),
        "shape": style.series(labels, style.SHAPES),
    }
    truth, exact = across | {"field": "truth"}, {"color": style.INK, "thickness": 1.5, "size": 14}
    layers = [
        layer("rule", "isValid(datum.low)", {"strokeWidth": 2.5, "opacity": 0.6}, **bar, **down),
        layer("point", "isValid(datum.value)", _DOT, x=across, tooltip=tips, **dot, **down),
        layer(
            "tick", "isValid(datum.truth)", exact | {"opacity": 1}, x=truth, tooltip=tips, **down
        ),
    ]
    keys = {"low": "Bars: 95% intervals", "truth": "Upright lines: exact values"}
    key = [
        k for field, k in keys.items() if any(math.isfinite(r.get(field, math.nan)) for r in rows)
    ]
    cut = "A bar that reaches the edge has no end" if endless else ""
    height = (12 * len(labels) + (6 if len(names) > 12 else 22)) * max(len(names), 1)
    return style.plot(rows, layers, labels, ". ".join(key), cut, *notes, height=height)


def _states(entries: list[Entry], states: Sequence[Hashable], *notes: str) -> Chart:
    rows = []
    for entry in entries:
        view = entry.view
        lines, numbers = view.numbers_of(states)
        values, truths = view.value_at(numbers).tolist(), view.exact_at(numbers).tolist()
        known = zip(lines, numbers, details(view, numbers), values, truths, strict=True)
        for at, number, row, value, truth in known:
            row |= {"line": at, "series": entry.view_label, "value": value}
            if isinstance(view.result, Prediction):
                row["truth"] = truth
                if view.intervals and not math.isnan(value):
                    row["low"], row["high"] = (float(end[number]) for end in view.intervals)
            rows.append(row)
    seen = {row["line"] for row in rows if not math.isnan(row["value"])}
    names = entries[0].view.names.on_an_axis(states)
    moving = any(isinstance(e.first, Prediction) and not e.view.intervals for e in entries)
    runs = [isinstance(entry.first, Run) for entry in entries]
    return _dots(
        rows,
        names,
        [entry.view_label for entry in entries],
        "Q of the greedy action" if all(runs) else "Value",
        "State",
        "A run’s Q has no interval" if any(runs) else "",
        "A value learned with a step size has no interval" if moving else "",
        "A line with no dot: no estimate" if len(seen) < len(states) else "",
        *notes,
    )


def key_states(results: Results, states: Iterable[Hashable] | None = None) -> Chart:
    """Some states' values with their intervals; by default those that the layout names."""
    entries = entries_of(results, "key_states")
    return _states(
        entries, entries[0].view.key_states if states is None else checked_states(entries, states)
    )


def ranked(results: Results, *, most: int = 30) -> Chart:
    """The `most` states that were visited most, ranked by value. It needs no layout."""
    entries = entries_of(results, "ranked")
    view = max((entry.view for entry in entries), key=lambda view: view.known)
    numbers = view.foremost(checks.whole("most", most, 1))
    numbers = numbers[np.argsort(-view.value_at(numbers), kind="stable")]
    cut = view.foremost_of(len(numbers)) if len(numbers) < view.known else ""
    return _states(entries, [view.index.states[number] for number in numbers], cut)


def returns(results: Results | Estimate) -> Chart:
    """Each prediction's return, or any `Estimate`, with its interval; seeds are pooled."""
    entries = entries_of(results, "returns", Prediction, Estimate)
    rows = []
    for at, entry in enumerate(entries):
        estimate = entry.estimate
        row: Row = {
            "line": at,
            "result": entry.label,
            "value": estimate.mean,
            **words.figures(estimate),
        }
        if ends := interval_of(estimate):
            row["low"], row["high"] = ends
        if isinstance(entry.first, Prediction):
            row["truth"] = entry.view.exact_return
            row["exact"] = words.number(row["truth"])
        rows.append(row)
    predicted = all(isinstance(entry.first, Prediction) for entry in entries)
    names = shortened(entry.label for entry in entries)
    return _dots(rows, names, [""], "Return of an episode" if predicted else "Estimate", "Result")


def agreement(results: Results) -> Chart:
    """Two predictions against each other, with a dot for each state that both have."""
    entries = entries_of(results, "agreement", Prediction)
    if len(entries) != 2:
        raise ValueError(f"mc.charts.agreement draws two predictions, not {len(entries)}")
    one, other = entries
    view = one.view
    states = [view.index.states[number] for number in view.foremost(_MOST_DOTS)]
    rows: list[Row] = [
        {"state": view.names.state(s), "one": one.first[s].mean, "other": other.first[s].mean}
        for s in states
        if s in other.first.v
    ]
    scale = style.padded([row[key] for row in rows for key in ("one", "other")])
    look = {"scale": scale, "axis": {"tickCount": 6}}
    across, up = shortened([one.view_label, other.view_label])
    x, y = amount("one", f"Value: {across}", **look), amount("other", f"Value: {up}", **look)
    tips = [category("state", "State"), amount("one", "Across"), amount("other", "Up")]
    dot = {"filled": True, "color": style.COLOURS[0], "size": 30, "opacity": 0.7}
    layers = [
        layer("line", "!datum.state", {"color": style.FAINT, "strokeWidth": 2}, x=x, y=y),
        layer("point", "datum.state", dot, x=x, y=y, tooltip=tips),
    ]
    cut = f"The {_MOST_DOTS:,} most visited states" if view.known > _MOST_DOTS else ""
    diagonal = [{"one": end, "other": end} for end in scale["domain"]]
    return style.plot([*rows, *diagonal], layers, [], cut)
