"""How the returns are distributed."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mcpure.core.record import Floats
from mcpure.reporting import words
from mcpure.reporting.charts import style
from mcpure.reporting.charts.style import Chart, Row, amount, layer, tooltip
from mcpure.reporting.entries import Entry, Results, entries_of
from mcpure.results.return_distribution import ReturnDistribution

_MOST_BARS, _MOST_STEPS = 60, 200
_TAIL = 0.001
"""Where returns take many values, this share at each end is left off, or it would set the scale."""

_SHARE = {"format": "~%", "tickCount": 6}


def merged(entry: Entry) -> ReturnDistribution:
    """The seeds of a repeated pipeline make one larger sample."""
    result: ReturnDistribution = entry.first
    return result.merge(*entry.results[1:]) if entry.repeated else result


def _drawn(results: Results, chart: str) -> tuple[list[str], dict[str, ReturnDistribution]]:
    entries = entries_of(results, chart, ReturnDistribution)
    each = {entry.label: merged(entry) for entry in entries}
    return list(each), {label: result for label, result in each.items() if result.episodes}


def _shown(results: Sequence[ReturnDistribution]) -> tuple[Floats, str]:
    """The distinct returns that the axis takes in, and a note if those are not all."""
    values = np.unique(np.concatenate([[], *(result.values for result in results)]))
    if len(values) <= _MOST_BARS:
        return values, ""
    low = min(float(result.quantile(_TAIL)) for result in results)
    high = max(float(result.quantile(1 - _TAIL)) for result in results)
    cut = low > values[0] or high < values[-1]
    note = f"Up to {_TAIL:.1%} of episodes lie beyond each end" if cut else ""
    return values[(values >= low) & (values <= high)], note


def _round_width(values: Floats) -> float:
    """A round width gives each bar as many whole numbers as the next."""
    least = (values[-1] - values[0]) / _MOST_BARS
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least)


def _bars(result: ReturnDistribution, values: Floats, width: float) -> Iterator[Row]:
    """With no width, one for each return. Otherwise a bar takes in its right edge."""
    edges = np.ceil(result.values / width - 1e-9) * width if width else result.values
    rights, bar = np.unique(edges, return_inverse=True)
    shares = np.bincount(bar, result.probabilities)
    for right, share in zip(rights.tolist(), shares.tolist(), strict=True):
        if right >= values[0] - width / 2 and right - width <= values[-1]:
            name = words.measured(right, width) if width else words.number(right, 6)
            name = f"above {words.measured(right - width, width)}, up to {name}" if width else name
            row = {"left": right - width, "right": right, "share": share}
            yield row | {"name": name, "shown": words.share(share)}


def distribution(results: Results) -> Chart:
    """The share of episodes with each return or, if there are many, with each range of them."""
    labels, drawn = _drawn(results, "distribution")
    values, note = _shown(list(drawn.values()))
    width = _round_width(values) if len(values) > _MOST_BARS else 0.0
    rows: list[Row] = [
        row | {"series": label}
        for label, result in drawn.items()
        for row in _bars(result, values, width)
    ]
    ends = [row[end] for row in rows for end in ("left", "right")]
    x = amount("right", "Return", scale=style.padded(ends), axis={"tickCount": 7, "grid": False})
    y = amount("share", "Share of episodes", axis=_SHARE, stack=None)
    channels = {"x": x, "y": y, "tooltip": tooltip(series="Result", name="Return", shown="Share")}
    key = style.series(labels, style.COLOURS)
    if width:
        look = {"opacity": 0.85 if len(labels) == 1 else 0.5}
        bars = layer("rect", None, look, x2={"field": "left"}, fill=key, **channels)
        layers = [bars.encode(y2={"datum": 0})]
    else:
        apart = {"xOffset": {"expr": f"(datum.tone - {(len(labels) - 1) / 2}) * 5"}}
        stems = layer(
            "rule", None, {"strokeWidth": 2, **apart}, color=style.tone(labels), **channels
        )
        dot = {"filled": True, "size": 40, "opacity": 1, **apart}
        shape = style.series(labels, style.SHAPES)
        layers = [stems, layer("point", None, dot, fill=key, shape=shape, **channels)]
    return style.plot(rows, layers, labels, note)


def _steps(result: ReturnDistribution, start: float, stop: float) -> Iterator[Row]:
    """Each step of the function or, of many, some spread along both axes."""
    values, shares = result.values, np.append(0, result.probabilities.cumsum())
    at = values[(values > start) & (values < stop)]
    if len(at) > _MOST_STEPS:
        across = at.searchsorted(np.linspace(at[0], at[-1], _MOST_STEPS // 2))
        up = shares[values.searchsorted(at, "right")].searchsorted(np.linspace(0, 1, _MOST_STEPS))
        at = at[np.unique(np.minimum(np.r_[across, up], len(at) - 1))]
    at = np.r_[start, at, stop]
    bins = np.asarray(values.searchsorted(at, "right"))
    points = np.column_stack([at, shares[bins], *result.sample.shares(bins, 0.95)])
    for value, share, low, high in points.tolist():
        low, high = max(low, 0), min(high, 1)
        told = {"shown": words.share(share), "interval": f"{low:.2%} to {high:.2%}"}
        yield {"at": value, "share": share, "low": low, "high": high} | told


def cdf(results: Results) -> Chart:
    """The share of episodes whose return is at most each value, with its 95% band."""
    labels, drawn = _drawn(results, "cdf")
    values, note = _shown(list(drawn.values()))
    scale = style.padded(values.tolist())
    rows = [
        row | {"series": label, "name": words.number(row["at"], 6)}
        for label, result in drawn.items()
        for row in _steps(result, *scale["domain"])
    ]
    x = amount("at", "Return", scale=scale, axis={"tickCount": 7})
    y = amount("share", "Share at or below", scale={"domain": [0, 1]}, axis=_SHARE)
    tips = tooltip(series="Result", name="Return at most", shown="Share", interval="95% interval")
    step, tone = {"interpolate": "step-after"}, style.tone(labels)
    band = {"x": x, "y": y | {"field": "low"}, "y2": {"field": "high"}, "fill": tone}
    layers = [
        layer("area", None, step | {"opacity": 0.17}, **band),
        layer("line", None, step | {"strokeWidth": 1.8}, x=x, y=y, **style.strokes(labels)),
        layer("point", None, {"size": 90, "opacity": 0}, x=x, y=y, fill=tone, tooltip=tips),
    ]
    return style.plot(rows, layers, labels, "Shaded: 95% interval", note)
