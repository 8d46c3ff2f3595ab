"""The tail of the importance weights."""

import numpy as np

from mcpure.reporting import words
from mcpure.reporting.charts import style
from mcpure.reporting.charts.style import Chart, amount, layer, tooltip
from mcpure.reporting.entries import Results, entries_of
from mcpure.results.prediction import Prediction

_POINTS = 60


def weight_tail(results: Results) -> Chart:
    """The share of all importance weight that the heaviest episodes carry."""
    entries = entries_of(results, "weight_tail", Prediction)
    found = {entry.label: entry.first.diagnostics for entry in entries}
    if not all(each and len(each.tail[0]) for each in found.values()):
        raise ValueError("weight_tail draws results of importance sampling that have some weight")
    least = 1 / max(10, *(each.episodes for each in found.values()))
    rows = [
        {"even": float(share), "share": float(share)} for share in np.geomspace(least, 1, _POINTS)
    ]
    drawn = []
    for label, each in found.items():
        shares = np.geomspace(1 / each.episodes, 1, _POINTS)
        carried = np.interp(shares, np.append(0, each.tail[0]), np.append(0, each.tail[1]))
        drawn += [
            {"series": label, "share": share, "weight": weight}
            | {"heaviest": words.share(share), "carry": words.share(weight)}
            for share, weight in zip(shares.tolist(), carried.tolist(), strict=True)
        ]
    ticks = [10.0**-power for power in range(int(-np.log10(least)) + 1)]
    x = amount(
        "share",
        "Heaviest episodes (log scale)",
        scale={"type": "log", "domain": [least, 1], "nice": False},
        axis={"values": ticks, "format": "~%", "labelOverlap": "greedy"},
    )
    y = {"scale": {"domain": [0, 1]}, "axis": {"format": "~%", "tickCount": 5}}
    labels, title = list(found), "Share of all weight"
    tips = tooltip(series="Result", heaviest="Heaviest episodes", carry="Their weight")
    even = {"color": style.MUTED, "strokeWidth": 1, "strokeDash": [2, 3]}
    layers = [
        layer("line", "isValid(datum.even)", even, x=x, y=amount("even", title, **y)),
        layer(
            "line", "isValid(datum.weight)", x=x, y=amount("weight", title, **y), tooltip=tips,
            **style.strokes(labels),
        ),
    ]  # fmt: skip
    return style.plot([*rows, *drawn], layers, labels, "Dotted: if all weighed the same")
