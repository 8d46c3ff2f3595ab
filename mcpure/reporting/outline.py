"""The order of a page: which results share a card or a section, and what comes first."""

import json
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import altair as alt
from attrs import evolve
from toolz import groupby

from mcpure.core.checks import brief
from mcpure.core.estimate import Estimate
from mcpure.reporting import words
from mcpure.reporting.blocks import Answer, Block, Figure, Findings, Highlight, Section, Text
from mcpure.reporting.charts.style import WIDTH
from mcpure.reporting.entries import Entry, Labelled
from mcpure.reporting.sections import Kind, Options, defined
from mcpure.reporting.state_view import StateView


def _own_figure(chart: Any) -> Figure:
    # Whatever transformer is switched on, the data has to be in the page.
    with alt.data_transformers.enable("default", max_rows=None):
        spec = json.loads(json.dumps(chart.to_dict()), parse_constant=lambda _: None)
    ours = spec.get("width") == WIDTH  # One of `mc.charts`, whose size the user has left alone.
    return Figure("", "", json.dumps(spec, separators=(",", ":")), size="wide", fluid=ours)


def _refusal(item: object) -> TypeError:
    hint = ""
    if hasattr(item, "batches"):
        hint = "; fold the episodes first, as with mc.first_visit()"
    elif callable(item):
        hint = "; mc.report takes results, not stages: pipe(environment, ..., mc.report)"
    return TypeError(
        "mc.report takes predictions, runs, exact values, estimates, Altair charts and text, "
        f"or lists or dicts of them, not {brief(item)}{hint}"
    )


def _kind_of(entry: Entry) -> Kind:
    kinds: list[Kind] = [k for k in defined("KIND") if isinstance(entry.first, k.result)]
    if not kinds:
        raise _refusal(entry.first)
    return max(kinds, key=lambda kind: len(kind.result.__mro__))


def _as_section(label: str | None, item: Any) -> Section:
    """Of an item that is no result."""
    if isinstance(item, Section):
        return item
    if isinstance(item, alt.TopLevelMixin | str):
        item = Text(item) if isinstance(item, str) else _own_figure(item)
    if not isinstance(item, Block):
        raise _refusal(item)
    return Section(label or "", "", [item])


def _task(entry: Entry) -> Hashable:
    """The same for the entries that share a section. A bare estimate is of no known task."""
    if isinstance(entry.first, Estimate):
        return entry
    view = entry.view
    return _kind_of(entry), view.environment, view.table and (view.table.digest, view.drawing)


def _as_one(first: Entry, *twins: Entry) -> Entry:
    label = words.together([entry.label for entry in (first, *twins)])
    return evolve(first, label=label, twins=tuple(twin.first for twin in twins))


def _distinct(entries: Sequence[Entry]) -> list[Entry]:
    """Those that agree become one."""
    agree = _kind_of(entries[0]).agree
    alike = groupby(lambda it: next(e for e in entries if e is it or agree(e, it)), entries)
    return [_as_one(*each) for each in alike.values()]


def _blocks(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    for make in (_kind_of(entries[0]).blocks, *defined("extra")):
        yield from (block for block in make(entries, options) if block != Findings(()))


def _sections(
    items: Sequence[Labelled], groups: dict[Entry, list[Entry]], options: Options
) -> Iterator[Section]:
    """In the order given. What the rules are, and what they imply, is said just once."""
    told: set[Hashable] = {""}
    for label, item in items:
        if not isinstance(item, Entry):
            yield _as_section(label, item)
        elif item in groups and not isinstance(item.first, Estimate):
            layout = item.view.drawing
            rules, stated = (layout.description, layout.facts) if layout else ("", ())
            facts = tuple((f.event, *(round(p, 12) for p in f.probabilities)) for f in stated)
            blocks = list(_blocks(groups[item], evolve(options, new_facts=facts not in told)))
            described = [] if rules in told else [Text(rules)]
            yield Section(_kind_of(item).title, item.view.environment, [*described, *blocks])
            told |= {rules, facts}


def _highlight_first(sections: Iterable[Section]) -> list[Section]:
    opening: list[Section] = []
    rest = []
    for section in sections:
        blocks: list[Block] = []
        for block in section.blocks:
            if isinstance(block, Highlight) and not opening:
                opening.append(Section(block.title, section.subtitle, block.blocks, opens=True))
            else:
                blocks += block.blocks if isinstance(block, Highlight) else [block]
        rest.append(evolve(section, blocks=blocks))
    return [section for section in (*opening, *rest) if section.blocks]


def _side_by_side(groups: Iterable[list[Entry]]) -> Section:
    """What can be compared across environments."""
    blocks: list[Block] = []
    for kind, alike in groupby(lambda group: _kind_of(group[0]), groups).items():
        if len(alike) > 1:
            blocks += kind.side_by_side([entry for group in alike for entry in group])
    return Section("Side by side", "", blocks)


def _answers(group: list[Entry]) -> Iterator[tuple[StateView, Answer]]:
    kind = _kind_of(group[0])
    marks = kind.marks(group)
    return ((e.view, evolve(kind.answer(e), mark=marks.get(e, ""))) for e in group)


def outline(items: Sequence[Labelled], options: Options) -> tuple[list[Answer], list[Section]]:
    """The answers and the sections. Results join the first of their kind on their environment."""
    given = [item for _, item in items if isinstance(item, Entry)]
    groups = {each[0]: _distinct(each) for each in groupby(_task, given).values()}
    sections = [_side_by_side(groups.values()), *_sections(items, groups, options)]
    answers = dict(each for group in groups.values() for each in _answers(group))
    return [answers[e.view] for e in given if e.view in answers], _highlight_first(sections)
