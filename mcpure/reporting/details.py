"""All that is known of a state, in words: for tooltips and tables alike."""

import math
from collections.abc import Iterable
from typing import Any

from mcpure.core.record import Ints
from mcpure.reporting import words
from mcpure.reporting.deciding import Deciding, RunSheet
from mcpure.reporting.sheet import PredictionSheet, Sheet

TITLES = {
    "state": "State",
    "action": "Action",
    "best": "Optimal",
    "mean": "Mean",
    "q": "Q of the action",
    "interval": "95% interval",
    "exact": "Exact value",
    "worth": "Policy’s exact value",
    "lead": "Lead over the next",
    "count": "Count",
    "effective": "Effective count",
}


def titles_of(rows: Iterable[dict[str, Any]]) -> dict[str, str]:
    """Those of `TITLES` that any of these rows has."""
    fields = {key for row in rows for key in row}
    return {key: title for key, title in TITLES.items() if key in fields}


def details(sheet: Sheet, numbers: Ints) -> list[dict[str, Any]]:
    """For each of these states, text under those of `TITLES` that apply to the result."""
    rows = []
    for n, exact, value in zip(
        numbers.tolist(),
        sheet.exact_at(numbers).tolist(),
        sheet.value_at(numbers).tolist(),
        strict=True,
    ):
        row = {"state": sheet.name(sheet.index.states[n])}
        if sheet.truth is not None:
            row["worth" if isinstance(sheet, RunSheet) else "exact"] = words.number(exact)
        if sheet.visits is not None:
            row["count"] = f"{sheet.visits[n]:,.0f}"
        if isinstance(sheet, PredictionSheet):
            v, (low, high) = sheet.result.v, sheet.intervals
            stderr, seen = float(v.stderr[n]), not math.isnan(value)
            row["mean"] = words.measured(value, stderr)
            row["interval"] = words.between(low[n], high[n], stderr) if seen else words.ABSENT
            if sheet.truth is not None:
                row["exact"] = words.beside(exact, stderr)
            if sheet.off_policy:
                row["effective"] = words.number(float(v.effective[n]), 3)
        if isinstance(sheet, Deciding):
            pair = int(sheet.chosen[n])
            row["action"] = sheet.action_name(sheet.action(pair)) if pair >= 0 else words.ABSENT
            row["action"] += " (undecided)" * bool(sheet.undecided[n])
            row["lead"] = words.number(float(sheet.lead[n]), 2)
        if isinstance(sheet, RunSheet):
            row["q"] = words.number(value, 3)
            if sheet.solution is not None:
                row["best"] = _best_actions(sheet, n)
        rows.append(row)
    return rows


def _best_actions(sheet: Deciding, number: int) -> str:
    best = sheet.best(number)
    more = f" or {len(best) - 3} more" * (len(best) > 3)
    return " or ".join(map(sheet.action_name, best[:3])) + more or words.ABSENT
