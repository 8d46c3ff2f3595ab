"""Which states stand out, and which the page leaves out."""

from collections.abc import Iterator

import numpy as np

from mcpure.core.checks import counted
from mcpure.core.record import Ints
from mcpure.exact import Solution
from mcpure.reporting import words
from mcpure.reporting.blocks import Finding
from mcpure.reporting.findings.strategy import panel_effects
from mcpure.reporting.state_view import StateView
from mcpure.results.run import Run

MOST_LISTED = 100
"""The rows in a table of states."""


def shown(view: StateView) -> Ints:
    """The numbers of the states that the page shows."""
    return view.foremost(MOST_LISTED) if view.layout is None else view.cells.numbers


def coverage(view: StateView) -> Iterator[Finding]:
    """What was never visited, and what the page leaves out."""
    states, known, sentences = len(view.index.states), view.known, []
    if view.table is not None and view.visits is not None and known < states:
        sentences.append(f"There is an estimate for {known:,} of the {states:,} states.")
    if view.uncomputed:
        sentences.append(
            f"Each state’s value takes a computation of its own, so only {known:,} of the "
            f"{known + view.uncomputed:,} states have theirs here."
        )
    if view.drawing and not view.layout:
        sentences.append("The environment’s layout has too many cells to draw.")
    which = view.foremost_are
    if view.layout is None and known > MOST_LISTED:
        sentences.append(
            f"The table lists the {MOST_LISTED} {which} of {known:,} states, and leaves out "
            f"{known - MOST_LISTED:,}."
        )
    elif view.layout is not None and view.cells.shared:
        total = "" if view.visits is None else " Visits are summed over all of them."
        sentences.append(f"Several states share a cell, which shows the {which} of them.{total}")
        if isinstance(view.result, Run | Solution):
            sentences.append("Their actions differ, so the policy has no chart of its own.")
    if sentences:
        yield Finding("What is left out", " ".join(sentences))


def extremes(view: StateView) -> Iterator[Finding]:
    """The best and the worst of the states shown."""
    numbers = shown(view)
    values = view.value_at(numbers)
    if (count := np.count_nonzero(~np.isnan(values))) < 2 or np.nanmax(values) == np.nanmin(values):
        return

    def told(at: np.intp) -> str:
        number = numbers[at]
        seen = "" if view.visits is None else f" from {counted(view.visits[number], 'return')}"
        state, ties = (
            view.names.mention(view.index.states[number]),
            (values == values[at]).sum() - 1,
        )
        tied = f", tied with {counted(ties, 'other')}" if ties else ""
        return f"{state} ({words.number(values[at], 3)}{seen}{tied})"

    what = "value" if view.visits is None else "estimate"
    among = " shown" if count < view.known + view.uncomputed else ""
    yield Finding(
        "Best and worst states",
        f"The highest {what}{among} is for {told(np.nanargmax(values))}, and the lowest is for "
        f"{told(np.nanargmin(values))}.",
    )


def overview(view: StateView) -> list[Finding]:
    return [*extremes(view), *panel_effects(view), *coverage(view)]
