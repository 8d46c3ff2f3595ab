"""The parts that sections of every kind are made from."""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import altair as alt
import numpy as np
from attrs import evolve, field, frozen

from mcpure.reporting import charts, findings, strategy, words
from mcpure.reporting.blocks import Block, Figure, Finding, Listing
from mcpure.reporting.details import details, titles_of
from mcpure.reporting.entries import Entry
from mcpure.reporting.naming import MOST_CELLS
from mcpure.reporting.selection import chosen_states
from mcpure.reporting.sheet import Sheet

_MOST_GRIDS = 6
"""The results in a section that are shown state by state."""


@frozen
class Options:
    key_states: Sequence[Hashable] | None
    window: int | None
    told: set[Hashable] = field(factory=set)
    """The facts that an earlier section has given."""


def figure(title: str, caption: str, chart: Any, wide: bool = False) -> Figure:
    """One of our own charts, which this uses up."""
    # The rows are plain already, so they skip Altair's walk over them. As a part of something
    # larger, the chart also skips whatever theme the user has switched on.
    rows, chart.data = chart.data, alt.Undefined
    spec = chart.to_dict(validate=False, context={"top_level": False, "data": None})
    spec |= spec.pop("vconcat", [{}])[0]  # Grids with a slider come wrapped.
    text = json.dumps(
        spec | {"data": rows}, separators=(",", ":"), ensure_ascii=False, allow_nan=False
    )
    grid, width = spec.get("spec", spec), 400
    if isinstance(grid["width"], dict):
        cells = len(grid["encoding"]["x"]["scale"]["domain"])
        width = grid["width"]["step"] * cells * spec.get("columns", 1)
    return Figure(
        title, caption, text, "wide" if wide or width > 460 else "half" if width > 280 else "third"
    )


def about(entry: Entry, among: Sequence[Entry], found: Iterable[Finding]) -> Iterator[Finding]:
    """Findings that say which result they are about, if there is any doubt."""
    for each in found:
        yield evolve(each, lead=f"{each.lead}: {entry.label}") if len(among) > 1 else each


def by_state(entries: Sequence[Entry], repeated: bool = True) -> tuple[list[Entry], list[Finding]]:
    """The results to show state by state, and a word on that choice if it needs one."""
    able = [entry for entry in entries if entry.sheet.known and (repeated or not entry.repeated)]
    cells = entries[0].sheet.cell_count if entries[0].sheet.layout else 1
    shown = able[: min(_MOST_GRIDS, MOST_CELLS // cells)]
    if not shown or (len(shown) == len(entries) and not any(e.repeated for e in shown)):
        return shown, []
    if len(shown) == len(entries):
        return shown, [
            Finding("Which runs are drawn", "Charts and tables by state show the first seed.")
        ]
    names = words.listed(f"“{entry.sheet_label}”" for entry in shown)
    return shown, [Finding("Which results are drawn", f"Charts and tables by state show {names}.")]


def _states_table(title: str, caption: str, entries: Sequence[Entry], states: Any) -> Listing:
    rows = []
    for entry in entries:
        sheet = entry.sheet
        found, numbers = sheet.numbers_of(states)
        known = dict(zip(found, details(sheet, numbers), strict=True))
        for at, state in enumerate(states):
            row = known.get(at) or {"state": sheet.name(state), "count": "0"}
            rows.append((at, row | {"result": entry.sheet_label}))
    titles = {"state": "State", **({"result": "Result"} if len(entries) > 1 else {})}
    titles |= titles_of(row for _, row in rows)
    head = list(titles.values())
    rows.sort(key=lambda each: each[0])
    body = [[row.get(key, words.ABSENT) for key in titles] for _, row in rows]
    characters = sum(max(map(len, column)) + 2 for column in zip(head, *body, strict=True))
    names = len({"state", "result", "action", "best"} & set(titles))
    return Listing(title, caption, head, body, names, wide=characters > 72)


def without_layout(shown: Sequence[Entry]) -> Iterator[Block]:
    """A ranked plot and a table."""
    sheet = max((entry.sheet for entry in shown), key=lambda sheet: sheet.known)
    if sheet.known > 1:
        chart = charts.ranked(shown, most=24 // max(len(shown) - 1, 1))
        yield figure("States by value", "From the highest value down.", chart)
    states = [sheet.index.states[number] for number in findings.shown_states(sheet)]
    caption = f"The {sheet.foremost_are} first." * (sheet.known > 1)
    if len(states) < sheet.known:
        caption = f"{sheet.foremost_of(len(states))}."
    yield _states_table("The states", caption, shown, states)


def key_states(
    shown: Sequence[Entry], tabled: Sequence[Entry], options: Options
) -> Iterator[Block]:
    """The user's choice or, where grids take the place of a table, the layout's."""
    sheet, chosen = shown[0].sheet, options.key_states
    if chosen is None:
        states = chosen_states(shown, None) if sheet.layout else []
    else:
        states = [s for s in chosen if not sheet.table or sheet.index.state_number(s) is not None]
    if states:
        yield figure("Key states", "A closer look at a few.", charts.key_states(shown, states))
        yield _states_table("Key states in figures", "The same, as a table.", tabled, states)


def new_facts(entry: Entry, options: Options) -> tuple[list[Finding], list[Block]]:
    """What the rules imply, in words and as a chart, unless the page has it already."""
    layout = entry.sheet.layout
    if layout is None or not layout.facts:
        return [], []
    key = tuple((f.event, *(round(p, 12) for p in f.probabilities)) for f in layout.facts)
    if key in options.told:
        return [], []
    options.told.add(key)
    title = f"How often {words.listed(fact.event for fact in layout.facts)}"
    chart = figure(title, "Exact, from the rules alone.", charts.facts(entry))
    return list(strategy.facts(layout)), [chart]


def is_map(sheet: Sheet) -> bool:
    return sheet.layout is not None and bool(sheet.layout.squares)


def paths(shown: Sequence[Entry]) -> Iterator[Block]:
    """On a map: the paths of each different policy."""
    if is_map(shown[0].sheet):
        policies = {np.asarray(entry.sheet.chance).tobytes(): entry for entry in reversed(shown)}
        different = [entry for entry in shown if entry in policies.values()]
        caption = "The likeliest episode from a start."
        yield figure("Most likely paths", caption, charts.paths(different))
