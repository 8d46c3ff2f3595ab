"""A policy and its values in words, from nothing but the layout's axes, panels and moves."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from mcpure.core.checks import counted
from mcpure.core.layout import Layout
from mcpure.reporting import words
from mcpure.reporting.blocks import Finding, Listing
from mcpure.reporting.deciding import Deciding, SolutionSheet
from mcpure.reporting.entries import Entry
from mcpure.reporting.sheet import Sheet

Grid = dict[tuple[int, int, int], Hashable]
"""By (panel, column, row): the action taken."""

_MOST_PATTERNS, _MOST_COLUMNS = 6, 16


def _is_a_chart_of_two_moves(sheet: Sheet) -> bool:
    layout = sheet.layout
    if layout is None or layout.squares or len(layout.moves) != 2:
        return False
    return len(layout.columns.labels) <= _MOST_COLUMNS and not sheet.cells.shared


def _grid(sheet: Deciding) -> Grid:
    places, numbers, *_ = sheet.cells
    return {
        (place.panel, place.column, place.row): sheet.action(pair)
        for place, pair in zip(places, sheet.chosen[numbers].tolist(), strict=True)
        if pair >= 0
    }


def _where(grid: Grid, layout: Layout, panel: int, column: int) -> str:
    """The rows in which the first move is taken, from the bottom up."""
    labels, move = layout.rows.labels, layout.moves[0].action
    there = {row: a for (p, c, row), a in grid.items() if (p, c) == (panel, column)}
    taken = [len(labels) - 1 - row for row, action in there.items() if action == move]
    return words.spans(taken, labels[::-1]) or ("never" if there else words.ABSENT)


def thresholds(sheet: Deciding) -> Iterator[Finding]:
    """For each panel, where the first of two moves is taken."""
    layout = sheet.layout
    if layout is None or not _is_a_chart_of_two_moves(sheet):
        return
    grid, move = _grid(sheet), layout.moves[0].name
    who = "The optimal policy" if isinstance(sheet, SolutionSheet) else "The learned policy"
    rows, columns = words.inline(layout.rows.title), words.inline(layout.columns.title)
    for panel, name in enumerate(layout.panels):
        patterns: dict[str, list[int]] = {}
        for column in range(len(layout.columns.labels)):
            if (where := _where(grid, layout, panel, column)) != words.ABSENT:
                patterns.setdefault(where, []).append(column)
        ranked = sorted(patterns.items(), key=lambda each: -len(each[1]))
        clauses = [
            ("nowhere" if where == "never" else f"on {f'{rows} ' * (at == 0)}{where}")
            + f" with {f'{columns} ' * (at == 0)}{words.spans(found, layout.columns.labels)}"
            for at, (where, found) in enumerate(ranked)
        ]
        if clauses and len(layout.rows.labels) == 1:
            found = patterns.get(layout.rows.labels[0], [])
            which = words.spans(found, layout.columns.labels)
            clauses = [f"with {columns} {which}" if found else "nowhere"]
        if clauses:
            rest = " The table has the rest." * (len(clauses) > _MOST_PATTERNS)
            rest += " That is among the states visited." * (len(grid) < len(layout.places))
            text = f"{who} chooses {move} {'; '.join(clauses[:_MOST_PATTERNS])}.{rest}"
            yield Finding(f"Where to {move}" + f", {words.inline(name)}" * bool(name), text)


def threshold_table(entries: Sequence[Entry]) -> Iterator[Listing]:
    """The same for several policies, with the optimal one under them."""
    first = entries[0].sheet
    layout = first.layout
    if layout is None or not _is_a_chart_of_two_moves(first) or len(layout.rows.labels) == 1:
        return
    sheets = {e.sheet_label if len(entries) > 1 else "Learned": e.sheet for e in entries}
    if isinstance(first, SolutionSheet):
        sheets = {entry.label: entry.sheet for entry in entries}
    else:
        solutions = {entry.sheet.gamma: entry.sheet.solution for entry in entries}
        for gamma, solution in solutions.items():
            if solution is not None:
                which = f", γ = {gamma:g}" * (len(solutions) > 1)
                sheets[f"The optimum{which}"] = SolutionSheet(solution)
    grids = {label: _grid(sheet) for label, sheet in sheets.items() if isinstance(sheet, Deciding)}
    columns, panelled = range(len(layout.columns.labels)), any(layout.panels)
    yield Listing(
        f"Where to {layout.moves[0].name}",
        f"{layout.rows.title} on which each policy chooses {layout.moves[0].name}, "
        f"by {words.inline(layout.columns.title)}.",
        [*[""] * panelled, "Policy", *layout.columns.labels],
        [
            [*[name] * panelled, label, *(_where(grid, layout, panel, c) for c in columns)]
            for panel, name in enumerate(layout.panels)
            for label, grid in grids.items()
        ],
        names=1 + panelled,
        wide=True,
    )


def _switches(sheet: Deciding, panel: int) -> str:
    grid = _grid(sheet)
    both = [(grid[0, c, r], a) for (p, c, r), a in grid.items() if p == panel and (0, c, r) in grid]
    changes = Counter(pair for pair in both if pair[0] != pair[1])
    clauses = [
        f"from {sheet.action_name(old)} to {sheet.action_name(new)} in {count:,}"
        for (old, new), count in changes.most_common(3)
    ]
    if not clauses:
        return "The action is the same in all of them."
    return f"The action changes {words.listed(clauses)}."


def panel_effects(sheet: Sheet) -> Iterator[Finding]:
    """What each later panel changes, cell for cell, against the first."""
    layout = sheet.layout
    if layout is None or len(layout.panels) < 2 or sheet.cells.shared:
        return
    places, numbers, *_ = sheet.cells
    value = {
        (place.panel, place.column, place.row): v
        for place, v in zip(places, sheet.value_at(numbers).tolist(), strict=True)
        if not np.isnan(v)
    }
    what = "value" if sheet.visits is None else "estimated value"
    for panel, name in list(enumerate(layout.panels))[1:4]:
        gains = np.array(
            [
                v - value[0, c, r]
                for (p, c, r), v in value.items()
                if p == panel and (0, c, r) in value
            ]
        )
        if len(gains):
            mean, cells = gains.mean(), counted(len(gains), "cell")
            change = f"{words.number(abs(mean), 2)} {'lower' if mean < 0 else 'higher'}"
            text = (
                f"Against {words.inline(layout.panels[0])}, the {what} is "
                f"{change if mean else 'the same'} on average over the {cells} that both have."
            )
            if gains.any():
                text += (
                    f" It is higher in {(gains > 0).sum():,} and lower in {(gains < 0).sum():,}."
                )
            switches = f" {_switches(sheet, panel)}" if isinstance(sheet, Deciding) else ""
            yield Finding(f"What “{words.inline(name)}” changes", text + switches)


def facts(layout: Layout) -> Iterator[Finding]:
    """Where each of the rules' facts is most and least likely."""
    for fact in layout.facts:
        high, low = (
            f"{layout.columns.labels[at]} ({words.share(fact.probabilities[at])})"
            for at in (np.argmax(fact.probabilities), np.argmin(fact.probabilities))
        )
        yield Finding(
            f"How often {fact.event}",
            f"Most often with {words.inline(layout.columns.title)} {high}, and least often "
            f"with {low}. This follows from the rules, and is exact.",
        )
