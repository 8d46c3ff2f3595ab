"""How a round goes at each true count."""

from statistics import median
from typing import Any

from mcpure.reporting import words
from mcpure.reporting.charts import style
from mcpure.reporting.charts.style import Chart, Row, amount, layer, tooltip
from mcpure.reporting.count_words import count_label, percent, percent_interval
from mcpure.results.returns_by_count import ReturnsByCount

_PERCENT = {"format": "~%", "tickCount": 6}
_RARE = 0.0005
"""Counts with a smaller share of the rounds are too vague to draw: they would set the scale."""
_WIDE = 4
"""Nor does an interval set it that is more than so many times as wide as the median one."""


def _by_count(result: ReturnsByCount) -> tuple[list[Row], dict[str, Any], str]:
    """The rows, the channels that both charts share, and a note."""
    frequency = result.frequency
    rows: list[Row] = []
    for count, mean in result.returns.items():
        if frequency[count] >= _RARE:
            low, high = mean.interval()
            told = {"shown": percent(mean), "interval": percent_interval(mean)}
            told |= {
                "name": count_label(result, count),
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


def return_by_count(result: ReturnsByCount) -> Chart:
    rows, channels, note = _by_count(result)
    widest = _WIDE * median([row["high"] - row["low"] for row in rows] or [0])
    narrow = [row for row in rows if row["high"] - row["low"] <= widest]
    ends = [row[end] for row in narrow for end in ("low", "high")]
    scale = style.padded([0, *ends, *(row["mean"] for row in rows)], 0.05) | {"clamp": True}
    lines = "Lines: 95% intervals"
    if len(narrow) < len(rows):
        lines += "; the widest may be cut at the edge"
    y = amount("mean", "Return of a bet of 1", axis=_PERCENT, scale=scale)
    colour = {"color": style.COLOURS[0]}
    layers = [
        layer("rule", None, {"color": style.MUTED}).encode(y={"datum": 0}),
        layer("rule", None, colour, y=y | {"field": "low"}, y2={"field": "high"}, **channels),
        layer("point", None, colour | {"filled": True, "size": 40, "opacity": 1}, y=y, **channels),
    ]
    return style.plot(rows, layers, [""], lines, note)


def frequency_by_count(result: ReturnsByCount) -> Chart:
    rows, channels, note = _by_count(result)
    channels["x"] |= {"field": "left"}
    y = amount("share", "Share of rounds", axis=_PERCENT)
    bars = layer("rect", None, {"color": style.COLOURS[0]}, x2={"field": "right"}, y=y, **channels)
    return style.plot(rows, [bars.encode(y2={"datum": 0})], [""], note)
