"""Drawing curves against episodes, with their bands and levels, on scales that suit them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from mcpure.reporting import words
from mcpure.reporting.charts import style
from mcpure.reporting.charts.style import Chart, Row, amount, category, layer, tooltip
from mcpure.reporting.names import shortened
from mcpure.results.curve import Curve

_MOST_POINTS = 500
_ROUNDING = 1e-15  # Below this share of the largest value, a log scale shows zero.

_SHORT = "format(datum.value, '~s')"

Lines = Mapping[str, Sequence[Curve]]


def _linear_scale(curves: list[Curve], levels: Sequence[float]) -> Row:
    """Room for the levels and for most of every curve. A few wild values would flatten it all."""
    means = np.concatenate([[], *(curve.mean for curve in curves)])
    ends = [end for c in curves for end in (c.low, c.high) if end is not None]
    seen = np.concatenate([means, *ends])
    seen = seen[np.isfinite(seen)]
    low, high = min(levels, default=math.inf), max(levels, default=-math.inf)
    if len(seen):
        lower, upper = np.quantile(seen, [0.05, 0.95])
        room = 1.5 * (max(upper, high) - min(lower, low)) or math.inf
        low, high = (
            min(low, max(seen.min(), lower - room)),
            max(high, min(seen.max(), upper + room)),
        )
    return style.padded([low, high] if low <= high else [], 0.07)


def _log_ticks(low: float, high: float) -> list[float]:
    """Powers of ten; fewer over a wide range, and with 2 and 5 over a narrow one."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    digits = (1, 2, 5) if high < 1000 * low else (1,)
    ticks = [float(f"{d}e{power}") for power in powers[:: len(powers) // 10 + 1] for d in digits]
    return [tick for tick in ticks if low <= tick <= high]


def _log_scale(curves: list[Curve]) -> tuple[Row, Row, float]:
    """A log scale, its axis and its floor. If anything is zero, the floor stands for zero."""
    means = np.concatenate([[], *(curve.mean for curve in curves)])
    positive = means[means > _ROUNDING * means.max(initial=_ROUNDING)]
    least, most = (float(positive.min()), float(positive.max())) if len(positive) else (1, 1)
    floor, label = least / 2.5, "format(datum.value, datum.value < 1e-5 ? '~e' : ',~r')"
    ticks = _log_ticks(floor, 2.5 * most)
    if len(positive) < len(means):
        floor /= (most / floor * 2.5) ** 0.15
        ticks, label = [floor, *ticks], f"datum.value < {floor * 1.01} ? '0' : {label}"
    scale = {"type": "log", "domain": [floor, 2.5 * most], "nice": False}
    return scale, {"values": ticks, "labelExpr": label}, floor


def _episodes(curves: list[Curve], log: bool) -> Row:
    drawn = [curve.episodes for curve in curves if len(curve)]
    first = min((int(each[0]) for each in drawn), default=1)
    last = max((int(each[-1]) for each in drawn), default=1)
    if not log:
        axis: Row = {"labelExpr": _SHORT, "tickCount": min(last, 5), "grid": False}
        return amount("episodes", "Episodes", scale={"domain": [0, last]}, axis=axis)
    last = max(last, 10 * first)
    axis = {"labelExpr": _SHORT, "values": _log_ticks(first, last), "labelOverlap": "greedy"}
    scale = {"type": "log", "domain": [first, last], "nice": False}
    return amount("episodes", "Episodes (log scale)", scale=scale, axis=axis)


def _rows(label: str, line: int, curve: Curve, limits: tuple[float, float]) -> list[Row]:
    kept = np.unique(np.linspace(0, len(curve) - 1, min(len(curve), _MOST_POINTS)).round())
    rows = []
    for at in kept.astype(int).tolist():
        mean = float(curve.mean[at])
        row = {"series": label, "line": line, "episodes": int(curve.episodes[at])}
        row |= {"mean": max(mean, limits[0]) if limits[1] == math.inf else mean}
        row["shown"] = words.number(mean)
        if curve.low is not None and curve.high is not None:
            low, high = float(curve.low[at]), float(curve.high[at])
            row["low"], row["high"] = (min(max(end, limits[0]), limits[1]) for end in (low, high))
            row["interval"] = words.between(low, high, 0)
        rows.append(row)
    return rows


def line_chart(
    lines: Lines,
    title: str,
    *notes: str,
    log_x: bool = True,
    log_y: bool = False,
    dots: bool = False,
    level: str = "",
    levels: Mapping[str, float] | None = None,
) -> Chart:
    """Curves with their bands and, as rules, the `levels` that each should reach."""
    labels, curves = list(lines), [curve for each in lines.values() for curve in each]
    levels = {label: value for label, value in (levels or {}).items() if math.isfinite(value)}
    if log_y:
        scale, axis, floor = _log_scale(curves)
        limits, cut = (floor, math.inf), False
    else:
        scale, axis = _linear_scale(curves, list(levels.values())), {"tickCount": 6}
        limits = tuple(scale["domain"])
        cut = any(((c.mean < limits[0]) | (c.mean > limits[1])).any() for c in curves)
    rows = [
        row
        for label, each in lines.items()
        for line, curve in enumerate(each)
        for row in _rows(label, line, curve, limits)
    ]
    x = _episodes(curves, log_x)
    y = amount("mean", f"{title} (log scale)" if log_y else title, scale=scale, axis=axis)
    bundled, banded = len(curves) > len(labels), any("low" in row for row in rows)
    width = 1.1 if bundled else 1.8 if log_x else 1.4
    stroke = {"clip": not log_y, "strokeWidth": width, "strokeJoin": "round"}
    stroke["opacity"] = 0.75 if bundled else 1
    tips = [category("series", "Result"), amount("episodes", "Episodes", format=",")]
    tips += tooltip(shown=title, **({"interval": "95% interval"} if banded else {}))
    visible = dots or any(len(curve) == 1 for curve in curves)
    dot = {
        "filled": True,
        "clip": not log_y,
        "size": 22 if visible else 90,
        "opacity": int(visible),
    }
    plain, apart = style.tone(labels), style.strokes(labels)
    layers = [
        layer("line", "datum.episodes", stroke, x=x, y=y, detail=category("line"), **apart),
        layer("point", "datum.episodes", dot, x=x, y=y, fill=plain, tooltip=tips),
    ]
    if banded:
        band = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}, "fill": plain}
        layers.insert(
            0, layer("area", "isValid(datum.low)", {"opacity": 0.17, "clip": True}, **band)
        )
    if len({words.number(value, 9) for value in levels.values()}) == 1:
        value = next(iter(levels.values()))
        rows.append({"rule": f"{level} {words.number(value)}", "mean": value})
        look = {"x": {"expr": "width"}, "align": "right", "baseline": "bottom", "dy": -4, "dx": -3}
        look |= {} if log_x else {"x": 0, "align": "left", "dx": 5}  # Where the curve is not.
        look |= {"fontSize": 11, "fontWeight": "bold"}
        halo = look | {"stroke": "white", "strokeWidth": 5, "strokeJoin": "round"}
        # Under the lines, or it would hide one that has got there.
        layers.insert(0, layer("rule", "datum.rule", {"strokeWidth": 1, "color": style.MUTED}, y=y))
        for each in (halo, look | {"color": style.INK}):
            layers.append(layer("text", "datum.rule", each, y=y, text=category("rule")))
    elif levels:
        rows += [{"rule": level, "series": label, "mean": at} for label, at in levels.items()]
        layers.append(layer("rule", "datum.rule", {"strokeWidth": 1}, y=y, color=plain))
        notes = (*notes, f"Level lines: each result’s {level.lower()}")
    empty = [label for label, each in lines.items() if not any(map(len, each))]
    return style.plot(
        rows,
        layers,
        labels,
        *notes,
        "Shaded: 95% interval" if banded else "",
        "A few values lie beyond the axis" if cut else "",
        *(f"Nothing to draw for {label}" for label in shortened(empty)),
    )
