"""A policy's likeliest episodes, drawn across a map."""

from collections.abc import Iterator
from typing import Any

from mcpure.core import checks
from mcpure.core.layout import Layout, Place
from mcpure.reporting import words
from mcpure.reporting.charts import grid, style
from mcpure.reporting.charts.style import Chart, Row, amount, category, layer, tooltip
from mcpure.reporting.entries import Results
from mcpure.reporting.likeliest_paths import likeliest_paths
from mcpure.reporting.state_view import StateView
from mcpure.tabular.policy import TimedTabularPolicy

_SIGNS = {"goal": "◆", "": "■"}
_MISHAP = "✕"


def _event(kind: str, last: bool) -> str:
    if not kind:
        return "the episode ends" if last else "jumps to another square"
    met = {"goal": "reaches the goal", "wall": "hits a wall"}.get(kind, f"falls into the {kind}")
    return met if last else f"{met}, and starts again"


def _cells(view: StateView, starts: int) -> Iterator[tuple[Place, Row]]:
    yield from ((place, {"road": True}) for place in view.cells.places)
    for number, path in enumerate(likeliest_paths(view, starts)):
        step = 0
        for at, leg in enumerate(path.legs, 1):
            about: Row = {"path": number, "leg": at, "chance": words.share(path.probability)}
            for place in leg.places:
                step += 1
                yield place, about | {"step": step, "state": view.names.state(place.state)}
            kind, right, down = leg.stop
            about |= {
                "event": _event(kind, at == len(path.legs)),
                "sign": _SIGNS.get(kind, _MISHAP),
            }
            yield leg.places[-1], about | {"step": step + 0.5, "right": right, "down": down}


def _layers(layout: Layout) -> list[Any]:
    side, chance = grid.cell_size(layout)[0], "Chance of this whole path"
    square = f"item.mark.group.width / {len(layout.columns.labels)}"
    off_centre = {
        "xOffset": {"expr": f"(datum.right || 0) * {square}"},
        "yOffset": {"expr": f"(datum.down || 0) * {square}"},
    }
    colours = [style.COLOURS[i] for i in (0, 1, 3, 4, 5, 6)]
    colour = category("path", scale={"range": colours}, legend=None)
    line = off_centre | {"strokeWidth": 2, "strokeJoin": "round"}
    dot = {"filled": True, "opacity": 1, "size": min(side * 3, 70), "stroke": "white"}
    sign = off_centre | {"fontSize": min(max(side * 0.5, 13), 20), "fontWeight": "bold"}
    halo = sign | {"stroke": "white", "strokeWidth": 3, "strokeJoin": "round"}
    tips = tooltip(state="State", step="Step", chance=chance)
    told = {"text": category("sign"), "tooltip": tooltip(event="Here", chance=chance)}
    return [
        layer("rect", "datum.road", {"fill": style.PLAIN, **grid.gutters(layout)}),
        layer(
            "line", "datum.leg", line, color=colour, detail=category("leg"), order=amount("step")
        ),
        layer("point", "datum.state", dot | {"strokeWidth": 0.6}, color=colour, tooltip=tips),
        layer("text", "datum.sign", halo, text=category("sign")),
        layer("text", "datum.sign", sign, color=colour, **told),
    ]


def paths(results: Results, *, starts: int = 6) -> Chart:
    """On a map, the policy's most likely episode from each of up to `starts` starts."""
    layouts, starts = grid.laid_out(results, "paths"), checks.whole("starts", starts, 1)
    grids = [grid.Grid(e.view_label, layouts[e], list(_cells(e.view, starts))) for e in layouts]
    events = {f"{r['sign']} {r['event']}" for each in grids for _, r in each.cells if "sign" in r}
    timed = any(entry.view.table and entry.view.table.time_limit for entry in layouts)
    why = "no likely way to the end in time" if timed else "no way to the end"
    lost = any(not any("path" in row for _, row in each.cells) for each in grids)
    notes = [f"No path: the policy has {why}"] if lost else []
    if any(isinstance(entry.view.target, TimedTabularPolicy) for entry in layouts):
        notes.append("By the actions that the policy takes at the first step")
    return grid.on_grids(grids, _layers, *sorted(events), *notes)
