"""Shares and costs, as bars."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mcpure.core import checks
from mcpure.core.record import Floats
from mcpure.reporting import words
from mcpure.reporting.charts import style
from mcpure.reporting.charts.grid import laid_out
from mcpure.reporting.charts.style import Chart, Row, amount, category, layer, tooltip
from mcpure.reporting.entries import CHOSEN_STARTS, Entry, Results, entries_of
from mcpure.reporting.names import shortened
from mcpure.results.run import Run

_MOST_KINDS, _BINS = 8, 30
_CROWDED = {"grid": False, "tickCount": 6, "labelOverlap": "greedy", "labelSeparation": 6}
# The room beyond the longest bar is for its label, and may lie past 100%.
_PERCENT = {"labelExpr": "datum.value > 1 ? '' : format(datum.value, '~%')", "tickCount": 5}


def _bars(
    rows: list[Row], names: Sequence[str], labels: Sequence[str], x: Row, y: str, *notes: str
) -> Chart:
    """A labelled bar for each of `names` in each series."""
    longest = max((row["size"] for row in rows), default=0) or 1
    x = x | {"scale": {"domain": [0, longest * (1.25 if len(labels) < 2 else 2)], "nice": False}}
    down = style.lines_down(shortened(names, 36), labels, y)
    series = dict(zip(labels, shortened(labels, 26), strict=True)) if len(labels) > 1 else {}
    for row in rows:  # Named in place, so that colour is not the only sign.
        row["label"] = f"{row['shown']}  {series.get(row['series'], '')}".rstrip()
        row["name"] = names[row["line"]]
    tips = tooltip(series="Result", name="Bar", shown="Size")
    beside = {"align": "left", "dx": 4, "fontSize": 11, "color": style.INK}
    layers = [
        layer("bar", x=x, color=style.tone(labels), tooltip=tips, **down),
        layer("text", None, beside, x=x, text=category("label"), **down),
    ]
    height = max(len(names), 1) * (18 * len(labels) + (7 if len(names) > 4 else 26))
    return style.plot(rows, layers, labels, *notes, height=height)


def _sizes(series: dict[str, Any], show: Callable[[float], str] = words.share) -> list[Row]:
    return [
        {"series": label, "line": at, "size": float(size), "shown": show(size)}
        for label, sizes in series.items()
        for at, size in enumerate(sizes)
    ]


def _shares(shares: dict[str, Any], names: Sequence[str], x: str, y: str, *notes: str) -> Chart:
    return _bars(_sizes(shares), names, list(shares), amount("size", x, axis=_PERCENT), y, *notes)


def _last_returns(entry: Entry) -> Floats:
    late = [v.result.history.recent[-v.outcomes.episodes :] for v in entry.views if v.outcomes]
    return np.concatenate([[], *late])


def _outcome_counts(entry: Entry) -> Floats:
    late = filter(None, (view.outcomes for view in entry.views))
    return sum((o.episodes * np.array([o.win, o.draw, o.loss]) for o in late), np.zeros(3))


def _histogram(samples: dict[str, Floats], title: str, *notes: str) -> Chart:
    everything = np.concatenate(list(samples.values()))
    low, high = np.quantile(everything, [0.005, 0.995], method="nearest")
    if low == high:
        low, high = everything.min(), everything.max()
    if (everything == everything.round()).all():  # Whole returns need bins of whole widths.
        width = np.ceil((high - low + 1) / _BINS)
        edges = low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    else:
        edges = np.linspace(low, high, _BINS + 1)
    rows = []
    for label, sample in samples.items():
        sizes = (np.histogram(sample, edges)[0] / max(len(sample), 1)).tolist()
        steps = zip([edges[0], *edges], [0.0, *sizes, 0.0], strict=True)
        rows += [{"series": label, "at": float(at), "size": size} for at, size in steps]
    x = amount("at", title, scale={"zero": False, "nice": False}, axis=_CROWDED)
    y = amount("size", "Share of episodes", axis={"format": "%", "tickCount": 5}, stack=None)
    step = {"interpolate": "step-after"}
    layers = [
        layer("area", None, step | {"opacity": 0.2}, x=x, y=y, fill=style.tone(list(samples))),
        layer("line", None, step | {"strokeWidth": 1.5}, x=x, y=y, **style.strokes(list(samples))),
    ]
    beyond = float(((everything < edges[0]) | (everything > edges[-1])).mean())
    cut = f"Beyond the axis: {words.share(beyond)} of them" if beyond else ""
    return style.plot(rows, layers, list(samples), *notes, cut)


def outcomes(results: Results) -> Chart:
    """The distribution of returns late in a run, exploration included.

    For a contest it is the wins, draws and losses of the last tenth. Otherwise it is the returns
    of the last tenth, or the last 10,000 if that is fewer.
    """
    entries = entries_of(results, "outcomes", Run)

    def window(totals: Sequence[float]) -> str:
        sizes = {round(total / len(e.results)) for e, total in zip(entries, totals, strict=True)}
        each = " of each run" if len(entries) > 1 or entries[0].repeated else ""
        return f"The last {words.episodes(sizes)}{each}"

    starts = CHOSEN_STARTS if any(entry.view.chose_starts for entry in entries) else ""
    if all(entry.view.contest for entry in entries):
        counts = {entry.played_label: _outcome_counts(entry) for entry in entries}
        shares = {label: each / each.sum() for label, each in counts.items() if each.sum()}
        span = window([each.sum() for each in counts.values()])
        return _shares(
            shares, ("Win", "Draw", "Loss"), "Share of episodes", "Outcome", span, starts
        )
    samples = {entry.played_label: _last_returns(entry) for entry in entries}
    span = window(list(map(len, samples.values())))
    kinds = np.unique(np.concatenate(list(samples.values())))[::-1]
    title = "Discounted return" if any(entry.view.gamma < 1 for entry in entries) else "Return"
    if len(kinds) > _MOST_KINDS:
        return _histogram(samples, title, span, starts)
    shares = {label: (s == kinds[:, None]).mean(axis=1) for label, s in samples.items() if len(s)}
    names = [words.number(kind, 6) for kind in kinds.tolist()]
    return _shares(shares, names, "Share of episodes", title, span, starts)


def mistakes(run: Results, *, most: int = 8) -> Chart:
    """The states in which a run's greedy policy loses most, by exact cost for each episode."""
    entry, *others = entries_of(run, "mistakes", Run)
    if others:
        raise ValueError(f"mc.charts.mistakes draws one run, not {1 + len(others)}")
    view = entry.view
    if view.refusals:
        raise ValueError(f"mistakes cannot be judged: {next(iter(view.refusals.values()))}")
    found, most = view.mistakes, checks.whole("most", most, 1)
    costs = {entry.view_label: [mistake.cost for mistake in found[:most]]}
    rows = _sizes(costs, lambda cost: words.number(cost, 2))
    names = [
        f"{view.names.state(m.state)}: "
        + (view.names.mention_action(m.action) if m.state in view.result.policy else "unvisited")
        for m in found[:most]
    ]
    cut = f"The {len(rows)} costliest of {len(found):,}" if len(rows) < len(found) else ""
    x = amount("size", "Return lost in an episode", axis={"tickCount": 3})
    return _bars(rows, names, [entry.view_label], x, "Mistake", cut if found else "None")


def facts(result: Results) -> Chart:
    """What the layout says that the rules imply for each column, such as the dealer busting."""
    entry, layout = next(iter(laid_out(result, "facts").items()))
    if not layout.facts:
        raise ValueError(f"the layout of {entry.view.environment} states no facts")
    chances = {fact.event: fact.probabilities for fact in layout.facts}
    title = f"Chance that {layout.facts[0].event}" if len(chances) == 1 else "Chance"
    return _shares(chances, layout.columns.labels, title, layout.columns.title)
