"""States on their environment's grids: one small chart for each result and panel."""

import json
from collections.abc import Callable, Sequence
from itertools import product
from operator import attrgetter
from typing import Any, NamedTuple

import altair as alt
from toolz import groupby

from mcpure.core.layout import Axis, Layout, Place
from mcpure.reporting.charts import style
from mcpure.reporting.charts.style import Chart, Row, category, layer, tooltip
from mcpure.reporting.entries import Entry, Results, entries_of
from mcpure.reporting.layouts import MOST_CELLS
from mcpure.reporting.names import shortened


class Grid(NamedTuple):
    """One result's cells. Each row's `state` is its name."""

    label: str
    layout: Layout
    cells: Sequence[tuple[Place, Row]]


_WALL, _UNREACHABLE = "wall", "out of reach"
_SQUARES = {_WALL: "#59626e", _UNREACHABLE: "#b4bbc4", "goal": "#008562"}
_ROOMY = 28
"""The narrowest cell that holds a number or a word."""


def laid_out(results: Results, chart: str, *kinds: type) -> dict[Entry, Layout]:
    """The entries for a chart that needs a layout, or a refusal that says what to draw instead."""
    layouts = {}
    for entry in entries_of(results, chart, *kinds):
        if (layout := entry.view.layout) is None:
            why = f"has over {MOST_CELLS:,} cells" if entry.view.drawing else "has none"
            raise ValueError(
                f"mc.charts.{chart} needs a layout, and that of {entry.view.environment} {why}; "
                "mc.charts.ranked draws any result"
            )
        layouts[entry] = layout
    return layouts


def grid_of(entry: Entry, layout: Layout, rows: Sequence[Row]) -> Grid:
    """With one row for each of the entry's cells."""
    return Grid(entry.view_label, layout, list(zip(entry.view.cells.places, rows, strict=True)))


def cell_size(layout: Layout) -> tuple[int, int]:
    columns, rows = len(layout.columns.labels), len(layout.rows.labels)
    if layout.squares:
        return (max(min(style.WIDTH // columns, 480 // rows, 56), 4),) * 2
    width = 280 if len(layout.panels) == 3 else style.WIDTH  # Three panels share a line.
    return max(min(width // columns, 64), 4), max(min(600 // rows, 21), 3)


def is_roomy(layout: Layout) -> bool:
    width, height = cell_size(layout)
    return width >= _ROOMY and height >= 14


def _position(field: str, axis: Axis, step: int, whole: bool) -> Row:
    count = len(axis.labels)
    labels = shortened(axis.labels, 12)
    needs = 8 * max(map(len, labels), default=0) + 6 if field == "column" else 16
    every = next((n for n in (1, 2, 5, 10, 20, 50) if n * step >= needs), 100)
    look = {"labelExpr": style.pick(labels), "labelAngle": 0, "ticks": False, "domain": False}
    look |= {"labelPadding": 5, "labelOverlap": False, "labelLimit": 0}
    if every > 1:
        look["values"] = list(range(0, count, every))
    scale: Row = {"type": "band", "padding": 0} | ({"domain": list(range(count))} if whole else {})
    return category(field, axis.title, axis=look, scale=scale) | {"type": "ordinal"}


def _squares(layout: Layout) -> list[Row]:
    """A map's features. What is neither a feature nor a state must not look like a zero."""
    if not layout.squares:
        return []
    occupied = {(place.column, place.row) for place in layout.places}
    cells = product(range(len(layout.columns.labels)), range(len(layout.rows.labels)))
    kinds = dict.fromkeys((cell for cell in cells if cell not in occupied), _UNREACHABLE)
    kinds |= {(square.column, square.row): square.kind for square in layout.squares}
    return [
        {
            "column": column,
            "row": row,
            "square": kind,
            "letter": None if kind in (_WALL, _UNREACHABLE) else kind[:1].upper(),
            "occupied": (column, row) in occupied or None,
        }
        for (column, row), kind in kinds.items()
    ]


def _terrain(layout: Layout, squares: list[Row]) -> tuple[list[Any], list[Any], str]:
    """The layers under and over a map's states, and a key to them."""
    which = f"indexof({json.dumps(list(_SQUARES))}, datum.square) + 1"
    fill = {"expr": style.pick([style.INK, *_SQUARES.values()], which)}
    side, text = cell_size(layout)[0], category("letter")
    letter = {"fontSize": min(side * 0.7, 15), "fontWeight": "bold", "color": "white"}
    paint = {"fill": fill, "stroke": fill, "strokeWidth": 0.6}
    under = [
        layer("rect", "datum.square && !datum.occupied", paint, tooltip=tooltip(square="Square")),
        layer("text", "datum.letter && !datum.occupied", letter, text=text),
    ]
    over = [
        layer("rect", "datum.occupied", {"filled": False, "stroke": style.INK, "strokeWidth": 1})
    ]
    if is_roomy(layout):
        corner = letter | {"fontSize": 10, "dx": 9 - side / 2, "dy": 10 - side / 2}
        halo = {"stroke": "white", "strokeWidth": 3, "strokeJoin": "round"}
        looks = corner | halo, corner | {"color": style.INK}
        over = [layer("text", "datum.occupied && datum.letter", look, text=text) for look in looks]
    key = {
        row["square"]: "Framed" if row["occupied"] and not is_roomy(layout) else row["letter"]
        for row in squares
        if row["letter"]
    }
    if any(row["square"] == _UNREACHABLE for row in squares):
        key[_UNREACHABLE] = "Light grey"
    return under, over, ". ".join(f"{sign}: {kind}" for kind, sign in key.items())


def cell_layers(
    layout: Layout, colour: Row, missing: str, outlined: str, text: Row | None, tips: list[Row]
) -> list[Any]:
    """A coloured cell for each state, with `text` as its look. The other strings are expressions.

    A `missing` cell is grey and crossed, so that it never reads as zero.
    """
    fill = {"condition": {"test": missing, "value": style.FAINT}, **colour}
    look = {"invalid": "show", **gutters(layout)}
    layers = [layer("rect", "datum.state", look, color=fill, tooltip=tips)]
    if outlined:
        stroke = {"expr": f"{outlined} ? '{style.INK}' : null"}
        look = {"filled": False, "stroke": stroke, "strokeWidth": 2 if is_roomy(layout) else 1}
        layers.append(layer("rect", "datum.state", look))
    if text:
        look = text | {"text": {"expr": f"{missing} ? '×' : {text['text']}"}, "color": style.INK}
        layers.append(layer("text", "datum.state", look, tooltip=tips))
    return layers


def gutters(layout: Layout) -> Row:
    return {"stroke": "white", "strokeWidth": 1 if is_roomy(layout) else 0.3}


def _following(mark: Any, lines: list[list[int]]) -> Any:
    """A layer placed by the rows that each facet has, in `lines`, and not through the scale.

    Vega-Lite counts a facet's own rows to size it, and warns unless just one layer supplies them.
    """
    rows = f"{json.dumps(lines)}[datum.facet]"
    step = f"item.mark.group.height / length({rows})"
    edges = {"y": 0, "y2": 1} if mark.mark["type"] == "rect" else {"y": 0.5}
    exprs = {edge: f"(indexof({rows}, datum.row) + {at}) * {step}" for edge, at in edges.items()}
    return mark.encode(**{edge: alt.value({"expr": expr}) for edge, expr in exprs.items()})


def _alike(grids: Sequence[Grid], layers: list[Any], notes: Sequence[str]) -> Chart:
    layout, cells = grids[0].layout, [grid.cells for grid in grids]
    used = sorted({place.panel for placed in cells for place, _ in placed}) or [0]
    # Two results stand side by side. More have a line each, if they have several panels.
    facets = list(product(used, range(len(grids))))
    if len(grids) > 2:
        facets.sort(key=lambda facet: facet[1])
    squares = _squares(layout)
    rows = [
        row | {"facet": facet}
        for facet, (panel, at) in enumerate(facets)
        for row in (
            *squares,
            *({"column": p.column, "row": p.row, **r} for p, r in cells[at] if p.panel == panel),
        )
    ]
    key = ""
    if layout.squares:
        under, over, key = _terrain(layout, squares)
        layers = [*under, *layers, *over]
    width, height = cell_size(layout)
    spans = {frozenset(p.row for p in layout.places if p.panel == panel) for panel in used}
    ragged = len(spans) > 1 and not layout.squares
    if ragged:
        lines = [sorted({p.row for p, _ in cells[at] if p.panel == panel}) for panel, at in facets]
        layers = [layers[0], *(_following(each, lines) for each in layers[1:])]
    shared = {
        "encoding": {
            "x": _position("column", layout.columns, width, True),
            "y": _position("row", layout.rows, height, not ragged),
        },
        "width": {"step": width},
        "height": {"step": height},
        "view": {"stroke": None},
    }
    small_print = style.note(key, *notes)
    if len(facets) == 1:
        return style.layered(rows, layers, title=small_print, **shared)
    names = shortened(grid.label for grid in grids) if len(grids) > 1 else [""]
    titles = [" · ".join(filter(None, (names[at], layout.panels[panel]))) for panel, at in facets]
    header = {"labelExpr": style.pick(titles), "labelFontSize": 12, "labelFontWeight": "bold"}
    header |= {"labelColor": style.INK, "labelPadding": 4}
    options: Row = {"title": small_print} if small_print else {}
    return alt.FacetChart(
        data=style.data(rows),
        facet=category("facet", header=header) | {"type": "ordinal"},
        spec=style.layered(None, layers, **shared),
        columns=3 if len(used) == 3 and len(grids) != 2 else 2,
        spacing=20,
        resolve={
            "scale": {"y": "independent" if ragged else "shared"},
            "axis": {"x": "independent", "y": "independent"},
        },
        **options,
    )


def on_grids(grids: Sequence[Grid], layers: Callable[[Layout], list[Any]], *notes: str) -> Chart:
    """Each grid's cells, drawn by `layers`. Unlike grids go under one another."""
    shape = attrgetter("columns", "rows", "panels", "squares", "moves")
    charts = []
    for group in groupby(lambda grid: shape(grid.layout), grids).values():
        name = group[0].label if len(grids) > len(group) == 1 else ""
        charts.append(_alike(group, layers(group[0].layout), [name, *notes]))
    return charts[0] if len(charts) == 1 else alt.vconcat(*charts)
