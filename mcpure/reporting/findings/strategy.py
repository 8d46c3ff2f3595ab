"""A policy and its values in words, from nothing but the layout's axes, panels and moves."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from toolz import groupby

from mcpure.core.checks import counted
from mcpure.core.layout import Layout
from mcpure.exact import Solution
from mcpure.reporting import words
from mcpure.reporting.blocks import Finding, Listing
from mcpure.reporting.entries import Entry
from mcpure.reporting.state_view import StateView
from mcpure.results.run import Run
from mcpure.tabular.policy import TabularPolicy

Grid = dict[tuple[int, int, int], Any]
"""By (panel, column, row): the action taken, or the value."""
_NOTHING = object()

_MOST_PATTERNS, _MOST_COLUMNS = 6, 16


def _is_a_chart_of_two_moves(view: StateView) -> bool:
    layout = view.layout
    if layout is None or layout.squares or len(layout.moves) != 2:
        return False
    return len(layout.columns.labels) <= _MOST_COLUMNS and not view.cells.shared


def _grid(view: StateView, by_cell: Iterable[Any]) -> Grid:
    cells = zip(view.cells.places, by_cell, strict=True)
    return {(p.panel, p.column, p.row): held for p, held in cells if held is not _NOTHING}


def _actions(view: StateView) -> Grid:
    pairs = view.policy.chosen[view.cells.numbers].tolist()
    return _grid(view, (view.policy.action(pair) if pair >= 0 else _NOTHING for pair in pairs))


def _against_the_first(grid: Grid, panel: int) -> list[tuple[Any, Any]]:
    """What the first panel and this one hold, in each cell that both have."""
    return [(grid[0, c, r], x) for (p, c, r), x in grid.items() if p == panel and (0, c, r) in grid]


def _where(grid: Grid, layout: Layout, panel: int, column: int) -> str:
    """The rows in which the first move is taken, from the bottom up."""
    labels, move = layout.rows.labels, layout.moves[0].action
    there = {row: a for (p, c, row), a in grid.items() if (p, c) == (panel, column)}
    taken = [len(labels) - 1 - row for row, action in there.items() if action == move]
    return words.spans(taken, labels[::-1]) or ("never" if there else words.ABSENT)


def _clauses(grid: Grid, layout: Layout, panel: int) -> list[str]:
    """Where in one panel the first move is taken, the commonest pattern first."""
    rows, columns = words.inline(layout.rows.title), words.inline(layout.columns.title)
    patterns = groupby(lambda c: _where(grid, layout, panel, c), range(len(layout.columns.labels)))
    patterns.pop(words.ABSENT, None)
    if patterns and len(layout.rows.labels) == 1:
        found = patterns.get(layout.rows.labels[0], [])
        return [
            f"with {columns} {words.spans(found, layout.columns.labels)}" if found else "nowhere"
        ]
    clauses: list[str] = []
    for where, found in sorted(patterns.items(), key=lambda each: -len(each[1])):
        down, along = ("", "") if clauses else (f"{rows} ", f"{columns} ")  # Said just once.
        clauses.append("nowhere" if where == "never" else f"on {down}{where}")
        if len(found) < len(layout.columns.labels):
            clauses[-1] += f" with {along}{words.spans(found, layout.columns.labels)}"
    return clauses


def _thresholds(grid: Grid, layout: Layout, who: str) -> Iterator[Finding]:
    """For each panel, where the first of two moves is taken; once, if they are all alike."""
    move, other = (move.name for move in layout.moves)
    panels = {name: _clauses(grid, layout, at) for at, name in enumerate(layout.panels)}
    if len(set(map(tuple, panels.values()))) == 1:
        panels = {"": panels[layout.panels[0]]}
    for name, clauses in panels.items():
        if clauses:
            cut = len(clauses) > _MOST_PATTERNS
            rest = "; and so on." if cut else f". Elsewhere it chooses {other}."
            rest += " That is among the states visited." if len(grid) < len(layout.places) else ""
            text = f"{who} chooses {move} {'; '.join(clauses[:_MOST_PATTERNS])}{rest}"
            yield Finding(f"Where to {move}, {words.inline(name)}".removesuffix(", "), text)


def thresholds(view: StateView) -> Iterator[Finding]:
    """The policy that a run or a solution found."""
    if view.layout and _is_a_chart_of_two_moves(view):
        who = "The optimal policy" if isinstance(view.result, Solution) else "The learned policy"
        yield from _thresholds(_actions(view), view.layout, who)


def in_words(view: StateView) -> Iterator[Finding]:
    """The policy that a prediction or exact values are of, where it is simple enough to say."""
    policy = view.target
    if not isinstance(policy, TabularPolicy) or len(policy.probability) == policy.table.rows:
        return
    table, probability = policy.table, policy.probability
    taken = {table.index.pair(pair) for pair in np.unique(table.pair_of[probability > 0]).tolist()}
    chosen, actions = dict(taken), {action for _, action in taken}
    if np.allclose(probability * np.diff(table.first_choice)[table.row_of], 1):
        yield Finding("The policy", "It chooses among the legal actions at random.")
    elif len(actions) == 1:
        yield Finding("The policy", f"It always chooses {view.names.mention_action(*actions)}.")
    elif len(chosen) == len(taken) and view.layout and _is_a_chart_of_two_moves(view):
        grid = _grid(view, (chosen.get(place.state, _NOTHING) for place in view.cells.places))
        yield from _thresholds(grid, view.layout, "The policy")


def threshold_table(entries: Sequence[Entry]) -> Iterator[Listing]:
    """The same for several policies, with the optimal one under them."""
    first = entries[0].view
    layout = first.layout
    if layout is None or not _is_a_chart_of_two_moves(first) or len(layout.rows.labels) == 1:
        return
    views = {e.view_label if len(entries) > 1 else "Learned": e.view for e in entries}
    if isinstance(first.result, Solution):
        views = {entry.label: entry.view for entry in entries}
    else:
        solutions = {entry.view.gamma: entry.view.solution for entry in entries}
        for gamma, solution in solutions.items():
            if solution is not None:
                which = f", γ = {gamma:g}" if len(solutions) > 1 else ""
                views[f"The optimum{which}"] = StateView(solution)
    grids = {label: _actions(view) for label, view in views.items()}
    columns = range(len(layout.columns.labels))
    yield Listing(
        f"Where to {layout.moves[0].name}",
        f"{layout.rows.title} on which each policy chooses {layout.moves[0].name}, "
        f"by {words.inline(layout.columns.title)}.",
        ["Policy", *layout.columns.labels],
        [
            [
                f"{name}: {label}" if name else label,
                *(_where(grid, layout, panel, c) for c in columns),
            ]
            for panel, name in enumerate(layout.panels)
            for label, grid in grids.items()
        ],
        wide=True,
    )


def _switches(view: StateView, panel: int) -> str:
    both = _against_the_first(_actions(view), panel)
    changes = Counter(pair for pair in both if pair[0] != pair[1])
    clauses = [
        f"from {view.names.action(old)} to {view.names.action(new)} in {count:,}"
        for (old, new), count in changes.most_common(3)
    ]
    if not clauses:
        return "The action is the same in all of them."
    return f"The action changes {words.listed(clauses)}."


def panel_effects(view: StateView) -> Iterator[Finding]:
    """What each later panel changes, cell for cell, against the first."""
    layout = view.layout
    if layout is None or len(layout.panels) < 2 or view.cells.shared:
        return
    values = _grid(
        view, (_NOTHING if np.isnan(v) else v for v in view.value_at(view.cells.numbers))
    )
    what = "value" if view.visits is None else "estimated value"
    for panel, name in list(enumerate(layout.panels))[1:4]:
        gains = np.array([there - first for first, there in _against_the_first(values, panel)])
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
            switches = (
                f" {_switches(view, panel)}" if isinstance(view.result, Run | Solution) else ""
            )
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
