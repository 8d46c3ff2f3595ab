"""All that is known of a state, in words: for tooltips and tables alike."""

import math
from collections.abc import Iterable
from typing import Any

from mcpure.core.record import Ints
from mcpure.exact import Solution
from mcpure.reporting import words
from mcpure.reporting.state_view import StateView
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

TITLES = {
    "result": "Result",
    "state": "State",
    "action": "Action",
    "best": "Optimal",
    "mean": "Mean",
    "estimate": "Estimate",
    "q": "Q of the action",
    "interval": "95% interval",
    "exact": "Exact value",
    "worth": "Policy’s exact value",
    "lead": "Lead over the next",
    "count": "Count",
    "effective": "Effective count",
    "caveat": "Caveat",
}


def titles_of(rows: Iterable[dict[str, Any]]) -> dict[str, str]:
    """Those of `TITLES` that any of these rows has."""
    fields = {key for row in rows for key in row}
    return {key: title for key, title in TITLES.items() if key in fields}


def details(view: StateView, numbers: Ints) -> list[dict[str, Any]]:
    """For each of these states, text under those of `TITLES` that apply to the result."""
    truths, values = view.exact_at(numbers).tolist(), view.value_at(numbers).tolist()
    return [_row(view, *each) for each in zip(numbers.tolist(), truths, values, strict=True)]


def _row(view: StateView, n: int, exact: float, value: float) -> dict[str, str]:
    result, state, stderr = view.result, view.index.states[n], 0.0
    row = {"state": view.names.state(state)}
    if view.visits is not None:
        row["count"] = f"{view.visits[n]:,.0f}"
    if view.intervals:
        stderr, (low, high) = float(result.v.stderr[n]), view.intervals
        seen = not math.isnan(value)
        row["mean"] = words.measured(value, stderr)
        row["interval"] = words.between(low[n], high[n], stderr) if seen else words.ABSENT
        if result.origin.reweighting is not None:
            row["effective"] = words.number(float(result.v.effective[n]), 3)
        if result.v.caveats:
            row["caveat"] = result.v.caveats[n].partition(";")[0] or words.ABSENT
    elif isinstance(result, Prediction):
        row["estimate"] = words.number(value, 3)
    if view.truth is not None:
        row["worth" if isinstance(result, Run) else "exact"] = words.beside(exact, stderr)
    if isinstance(result, Run | Solution):
        policy, pair = view.policy, int(view.policy.chosen[n])
        action = view.names.action(policy.action(pair)) if pair >= 0 else words.ABSENT
        row["action"] = f"{action} (undecided)" if state in policy.undecided else action
        row["lead"] = words.number(float(policy.lead[n]), 2)
    if isinstance(result, Run):
        row["q"] = words.number(value, 3)
        if view.solution is not None:
            best = list(map(view.names.action, view.policy.best(n)))
            row["best"] = " or ".join(words.first_few(best, 3)) or words.ABSENT
    return row
