"""The blocks that sections of every kind are made from."""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import product
from typing import Any

import altair as alt
from attrs import evolve
from toolz import unique

from mcpure.reporting import charts, words
from mcpure.reporting.blocks import Block, Figure, Finding, Listing
from mcpure.reporting.entries import Entry
from mcpure.reporting.findings import states, strategy
from mcpure.reporting.layouts import MOST_CELLS, cell_count
from mcpure.reporting.sections import Options
from mcpure.reporting.state_details import details, titles_of

MOST_SHOWN = 6
"""The results in a section that are shown state by state, and that get findings of their own."""


def figure(title: str, caption: str, chart: Any, wide: bool = False) -> Figure:
    """A chart made with `charts.style`, which this uses up."""
    # The rows are plain already, so they skip Altair's walk over them. As a part of something
    # larger, the chart also skips whatever theme the user has switched on.
    rows, chart.data = chart.data, alt.Undefined
    spec = chart.to_dict(validate=False, context={"top_level": False, "data": None})
    spec |= spec.pop("vconcat", [{}])[0]  # Grids with a slider come wrapped.
    spec["data"] = rows
    text = json.dumps(spec, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    grid, width = spec.get("spec", spec), 400
    if isinstance(grid["width"], dict):
        cells = len(grid["encoding"]["x"]["scale"]["domain"])
        width = grid["width"]["step"] * cells * spec.get("columns", 1)
    return Figure(
        title, caption, text, "wide" if wide or width > 460 else "half" if width > 280 else "third"
    )


def about(entry: Entry, among: Sequence[Entry], found: Iterable[Finding]) -> list[Finding]:
    """Findings that say which result they are about, if there is any doubt."""
    return [evolve(f, lead=f"{f.lead}: {entry.label}") if len(among) > 1 else f for f in found]


def by_state(entries: Sequence[Entry], repeated: bool = True) -> tuple[list[Entry], list[Finding]]:
    """The results to show state by state, and a word on that choice if it needs one."""
    able = [entry for entry in entries if entry.view.known and (repeated or not entry.repeated)]
    layout = able[0].view.layout if able else None
    able = [entry for entry in able if bool(entry.view.layout) == bool(layout)]
    shown = able[: min(MOST_SHOWN, MOST_CELLS // (cell_count(layout) if layout else 1))]
    if not shown or (len(shown) == len(entries) and not any(e.repeated for e in shown)):
        return shown, []
    names = words.listed(f"“{entry.view_label}”" for entry in shown)
    which = "the first seed" if len(shown) == len(entries) else names
    return shown, [Finding("Which results are drawn", f"Charts and tables by state show {which}.")]


def _table(title: str, caption: str, entries: Sequence[Entry], listed: list[Hashable]) -> Listing:
    known = {}
    for entry in entries:
        found, numbers = entry.view.numbers_of(listed)
        known[entry] = dict(zip(found, details(entry.view, numbers), strict=True))
    rows = []
    for (at, state), entry in product(enumerate(listed), entries):
        name = entry.view.names.state(state)  # With its result in one cell, which stays in view.
        name += f" · {entry.view_label}" if len(entries) > 1 else ""
        rows.append(known[entry].get(at, {"count": "0"}) | {"state": name})
    titles = titles_of(rows)
    titles.pop("caveat", None)  # Too long for a table; the tooltips have it.
    head = list(titles.values())
    body = [[row.get(key, words.ABSENT) for key in titles] for row in rows]
    characters = sum(max(map(len, column)) + 2 for column in zip(head, *body, strict=True))
    names = len({"state", "action", "best"} & set(titles))
    return Listing(title, caption, head, body, names, wide=characters > 72)


def without_layout(shown: Sequence[Entry]) -> Iterator[Block]:
    """A ranked plot and a table."""
    view = max((entry.view for entry in shown), key=lambda view: view.known)
    if view.known > 1:
        chart = charts.ranked(shown, most=24 // max(len(shown) - 1, 1))
        yield figure("States by value", "From the highest value down.", chart)
    listed = [view.index.states[number] for number in states.shown(view)]
    caption = f"The {view.foremost_are} first." if view.known > 1 else ""
    if len(listed) < view.known:
        caption = f"{view.foremost_of(len(listed))}."
    yield _table("The states", caption, shown, listed)


def key_states(shown: Sequence[Entry], chosen: Sequence[Hashable] | None) -> Iterator[Block]:
    """A plot and a table of those of the chosen states that the task has."""
    view = shown[0].view
    listed = [s for s in chosen or () if not view.table or view.index.state_number(s) is not None]
    if listed:
        yield figure("Key states", "A closer look at a few.", charts.key_states(shown, listed))
        yield _table("Key states in figures", "The same, as a table.", shown, listed)


def facts(entry: Entry, options: Options) -> tuple[list[Finding], list[Block]]:
    """What the rules imply, in words and as a chart, unless the page has it already."""
    layout = entry.view.layout
    if layout is None or not layout.facts or not options.new_facts:
        return [], []
    title = f"How often {words.listed(fact.event for fact in layout.facts)}"
    chart = figure(title, "Exact, from the rules alone.", charts.facts(entry))
    return list(strategy.facts(layout)), [chart]


def is_map(entry: Entry) -> bool:
    return entry.view.layout is not None and bool(entry.view.layout.squares)


def paths(shown: Sequence[Entry]) -> Iterator[Figure]:
    """On a map: the paths of each different policy."""
    if is_map(shown[0]) and shown[0].view.table:
        different = list(unique(shown, key=lambda entry: entry.view.target))
        caption = "The likeliest episode from a start."
        yield figure("Most likely paths", caption, charts.paths(different))


def policy(shown: Sequence[Entry], title: str, caption: str) -> Iterator[Figure]:
    """The action in each cell, unless states share cells; and on a map, where they lead."""
    if shown[0].view.layout and not shown[0].view.cells.shared:
        yield figure(title, caption, charts.policy(shown))
    yield from paths(shown)
