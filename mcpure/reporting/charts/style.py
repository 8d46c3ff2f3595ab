"""What all the charts share: colours, and quick ways to say things in Altair.

Marks, scales and axes are given as dicts, because Altair checks each of its own small objects
against the whole schema as it is made. The tests check every finished chart instead.
"""

import json
import math
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import Any, TypeAlias

import altair as alt

from mcpure.reporting.names import shortened

Chart: TypeAlias = alt.LayerChart | alt.FacetChart | alt.VConcatChart
Row: TypeAlias = dict[str, Any]

INK, MUTED, FAINT = "#1c2530", "#5a6572", "#d6dae0"
PLAIN = "#eef2f6"
# Okabe and Ito's colours, which stay apart in every common kind of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2530")
TINTS = ("#b4d5ea", "#fbe0bb", "#bfe5d6", "#ecd0e1", "#f5efb4", "#d5d2ee")
"""For cells that hold dark text."""
_DASHES = ([1, 0], [7, 3], [2, 2], [9, 3, 2, 3], [4, 4], [13, 3])
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")
WIDTH = 420


def _channel(name: str, options: Row | list[Row]) -> Any:
    kind = getattr(alt, name[0].upper() + name[1:])
    return [kind(**each) for each in options] if isinstance(options, list) else kind(**options)


def layer(mark: str, where: str | None = None, look: Row | None = None, **channels: Any) -> Any:
    """One mark, drawn for the rows that meet the expression `where`."""
    options: Row = {"mark": {"type": mark, "aria": False, **(look or {})}}
    if where is not None:
        options["transform"] = [{"filter": where}]
    return alt.Chart(**options).encode(**{k: _channel(k, v) for k, v in channels.items()})


def layered(rows: Iterable[Row] | None, layers: Sequence[Any], **properties: Any) -> alt.LayerChart:
    """Layers over the same rows."""
    given = {key: value for key, value in properties.items() if value is not None}
    if rows is not None:
        given["data"] = data(rows)
    return alt.LayerChart(layer=list(layers), **given)


def data(rows: Iterable[Row]) -> Any:
    """Inline data. JSON has no NaN or infinity, so those fields are left out, as is None."""
    return {"values": [{k: v for k, v in row.items() if _is_json(v)} for row in rows]}


def _is_json(value: object) -> bool:
    return value is not None and (not isinstance(value, float) or math.isfinite(value))


def amount(field: str, title: str | None = None, **options: Any) -> Row:
    """A quantitative channel."""
    return {"field": field, "type": "quantitative", "title": title, **options}


def category(field: str, title: str | None = None, **options: Any) -> Row:
    """A discrete channel."""
    return {"field": field, "type": "nominal", "title": title, **options}


def padded(values: Sequence[float], share: float = 0.05) -> Row:
    """A scale with a margin round `values`."""
    low, high = min(values, default=0), max(values, default=0)
    margin = share * (high - low) or 0.1 * abs(high) or 1
    return {"domain": [float(low - margin), float(high + margin)], "nice": False, "zero": False}


def tooltip(**titles: str) -> list[Row]:
    """Fields that are already text, by their titles."""
    return [category(field, title) for field, title in titles.items()]


def pick(choices: Sequence[str], index: str = "datum.value") -> str:
    """An expression for one of `choices`. As JSON, users' text stays text in it."""
    # Vega reads the strings "if", "constructor" and the like as names, unless they come in parts.
    parts = ([c[0], c[1:]] if c.isidentifier() and not c[0].isupper() else [c] for c in choices)
    return f"[{','.join('+'.join(map(json.dumps, each)) for each in parts)}][{index}]"


def _scale(domain: Sequence[Any], styles: Sequence[Any]) -> Row:
    return {"domain": list(domain), "range": list(islice(cycle(styles), len(domain)))}


def legend_columns(labels: Sequence[str]) -> Row:
    """About as many as a phone has room for. The labels are short already, so Vega cuts none."""
    across = max(54 // (max(map(len, labels)) + 7), 1)
    return {"columns": math.ceil(len(labels) / math.ceil(len(labels) / across)), "labelLimit": 0}


def _keys(labels: Sequence[str]) -> list[str]:
    """Vega trips over some names in a scale, such as "constructor", so each gets a space."""
    return [f"{label} " for label in shortened(labels, 48)]


def series(labels: Sequence[str], styles: Sequence[Any], **legend: Any) -> Row:
    """A channel that tells results apart. One result alone needs no legend."""
    legend |= {"orient": "bottom", **legend_columns(_keys(labels))}
    scale = _scale(_keys(labels), styles)
    return category("key", scale=scale, legend=legend if len(labels) > 1 else None)


def strokes(labels: Sequence[str]) -> dict[str, Any]:
    """The channels that tell lines apart, by colour and by dashes."""
    key = {"symbolType": "stroke", "symbolSize": 400, "symbolOpacity": 1}
    return {"stroke": series(labels, COLOURS, **key), "strokeDash": series(labels, _DASHES, **key)}


def tone(labels: Sequence[str]) -> Row:
    """The results' colours with no legend. Vega-Lite would merge that of `series` into it."""
    return category("tone", scale=_scale(range(len(labels)), COLOURS), legend=None)


def lines_down(names: Sequence[str], labels: Sequence[str], title: str, **axis: Any) -> Row:
    """The channels that give each of some short `names` a line, with a level for each result."""
    axis |= {"labelExpr": pick(names), "labelLimit": 0, "ticks": False, "labelPadding": 6}
    scale = {"domain": list(range(len(names))), "paddingInner": 0.25, "paddingOuter": 0.15}
    channels = {"y": category("line", title, scale=scale | {"type": "band"}, axis=axis)}
    if len(labels) > 1:
        within = {"domain": list(range(len(labels))), "paddingInner": 0.1}
        channels["yOffset"] = category("tone", scale=within)
    return channels


def plot(
    rows: Iterable[Row],
    layers: Sequence[Any],
    labels: Sequence[str],
    *notes: str,
    height: int = 250,
) -> alt.LayerChart:
    """A whole chart. A row's `series` is one of `labels`, and gives it the `tone` to draw with."""
    marks = {labels[at]: {"tone": at, "key": key} for at, key in enumerate(_keys(labels))}
    toned = (row | marks.get(row.get("series", ""), {}) for row in rows)
    return layered(toned, layers, width=WIDTH, height=height, title=note(*notes))


def note(*sentences: str) -> Row | None:
    """Small print that belongs to a chart, wherever it is taken."""
    lines = [sentence for sentence in sentences if sentence]
    look = {"fontSize": 11, "fontWeight": "normal", "color": MUTED, "offset": 8}
    return {"text": lines, "orient": "bottom", "anchor": "start", **look} if lines else None
