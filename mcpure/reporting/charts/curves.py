"""Quantities against the number of episodes."""

import math

import numpy as np

from mcpure import exact
from mcpure.core import checks
from mcpure.core.environment import UNBOUNDED
from mcpure.reporting import words
from mcpure.reporting.charts.lines import line_chart
from mcpure.reporting.charts.style import Chart
from mcpure.reporting.entries import CHOSEN_STARTS, Entry, Results, entries_of
from mcpure.results.curve import Curve
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

_MOST_LINES = 20
"""Of a repeated prediction, this many seeds are drawn."""


def _from(curve: Curve, episodes: float) -> Curve:
    kept = curve.episodes >= episodes
    low, high = (None if end is None else end[kept] for end in (curve.low, curve.high))
    return Curve(curve.episodes[kept], curve.mean[kept], low, high)


def convergence(results: Results) -> Chart:
    """The estimate of the return as it went: with its 95% band, or a line for each seed."""
    entries = entries_of(results, "convergence", Prediction)
    lines = {}
    for entry in entries:
        curves = [result.convergence() for result in entry.results[:_MOST_LINES]]
        if entry.repeated:
            lines[entry.label] = [Curve(curve.episodes, curve.mean) for curve in curves]
        else:
            # The first few episodes swing so widely that they would hide the rest.
            lines[entry.label] = [_from(curves[0], min(entry.first.episodes / 100, 100))]
    cut = any(len(entry.results) > _MOST_LINES for entry in entries)
    return line_chart(
        lines,
        "Estimated return",
        f"The first {_MOST_LINES} seeds" if cut else "",
        level="Exact value",
        levels={entry.label: entry.view.exact_return for entry in entries},
    )


def error_curve(results: Results, *, log: bool = True) -> Chart:
    """The squared error of the estimated return; for many seeds, its mean with a 95% band."""
    entries = entries_of(results, "error_curve", Prediction)
    lines = {entry.label: [exact.error_curve(entry.results)] for entry in entries}
    mean = any(entry.repeated for entry in entries)
    late = any(r.convergence().episodes[:1].sum() > 1 for entry in entries for r in entry.results)
    start = "An estimate counts as 0 until some episode has a weight" if late else ""
    return line_chart(lines, "Mean squared error" if mean else "Squared error", start, log_y=log)


def regret_curve(results: Results, *, log: bool = True) -> Chart:
    """The greedy policy's exact regret at each checkpoint; for many seeds, with a 95% band."""
    entries = entries_of(results, "regret_curve", Run)
    lines = {entry.label: [exact.regret_curve(entry.results)] for entry in entries}
    skipped = any(len(lines[e.label][0]) < len(e.first.noted) for e in entries)
    lines = {label: [_from(curve, 1)] for label, (curve,) in lines.items()}
    gaps = "Left out: checkpoints whose policy may never end" if skipped else ""
    return line_chart(lines, "Exact regret", gaps, log_y=log, dots=True)


def _window_of(entry: Entry, window: int | None) -> int:
    """The episodes in the moving average, after rounding to the history's bins."""
    ends = entry.first.history.ends
    if not len(ends):
        return 1
    wanted = max(int(ends[-1]) // 100, 1) if window is None else checks.whole("window", window, 1)
    width = int(np.diff(ends, prepend=0).max())
    return min(max(round(wanted / width), 1) * width, int(ends[-1]))


def learning_curve(results: Results, *, window: int | None = None, of: str = "return") -> Chart:
    """The moving average of the return as played, exploration included, under the optimum.

    `window` is in episodes; by default, a hundredth of the run. `of` can also be "score", which
    is the sum of the rewards with no discount, or "length".
    """
    entries = entries_of(results, "learning_curve", Run)
    named = {entry.played_label: entry for entry in entries}
    windows = {label: _window_of(entry, window) for label, entry in named.items()}
    lines = {}
    for label, entry in named.items():
        curves = [run.history.learning_curve(windows[label], of) for run in entry.results]
        lines[label] = [Curve.across(curves, UNBOUNDED)]
    optima = {label: entry.view.optimum for label, entry in named.items() if of == "return"}
    above = any(optima[label] < lines[label][0].mean.max(initial=-math.inf) for label in optima)
    discounted = of == "return" and any(entry.view.gamma < 1 for entry in entries)
    quantity = "discounted return" if discounted else of
    chosen = any(entry.view.chose_starts for entry in entries)
    return line_chart(
        lines,
        f"{quantity} while exploring".capitalize(),
        f"Moving average over {words.episodes(windows.values())}",
        CHOSEN_STARTS if chosen else "Luck can lift it above the optimum" if above else "",
        log_x=False,
        level="Optimum",
        levels=optima,
    )
