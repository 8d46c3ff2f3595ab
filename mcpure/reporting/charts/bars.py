"""Shares and costs, as bars."""

from collections.abc import Sequence

import altair as alt
import numpy as np

from mcpure import exact
from mcpure.core import checks
from mcpure.core.record import Floats
from mcpure.exact import Values
from mcpure.reporting import words
from mcpure.reporting.charts.grid import layout_of
from mcpure.reporting.charts.style import (
    HEIGHT,
    INK,
    WIDTH,
    Row,
    amount,
    category,
    layer,
    layered,
    note,
    pick,
    strokes,
    tone,
    toned,
    tooltip,
)
from mcpure.reporting.deciding import RunSheet
from mcpure.reporting.entries import Entry, Results, entries_of
from mcpure.reporting.figures import final_totals, outcome_counts
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

_MOST_KINDS, _BINS = 8, 30
# The room beyond the longest bar is for its label, and may lie past 100%.
_PERCENT = {"labelExpr": "datum.value > 1 ? '' : format(datum.value, '~%')", "tickCount": 5}


def _bars(
    rows: list[Row], names: Sequence[str], labels: Sequence[str], x: Row, y: str, *notes: str
) -> alt.LayerChart:
    """A labelled bar for each of `names` in each series."""
    longest = max((row["size"] for row in rows), default=0) or 1
    x = x | {"scale": {"domain": [0, longest * (1.25 if len(labels) < 2 else 2)], "nice": False}}
    axis = {"labelExpr": pick(names), "labelLimit": 190, "ticks": False, "labelPadding": 6}
    scale = {"domain": list(range(len(names))), "paddingInner": 0.25, "paddingOuter": 0.15}
    down: Row = {"y": category("line", y, scale=scale, axis=axis)}
    if len(labels) > 1:
        within = {"domain": list(range(len(labels))), "paddingInner": 0.1}
        down["yOffset"] = category("tone", scale=within)
    for row in rows:  # Named in place, so that colour is not the only sign.
        row["label"] = row["shown"] + f"  {words.clipped(row['series'], 26)}" * (len(labels) > 1)
        row["name"] = names[row["line"]]
    tips = tooltip(series="Result", name="Bar", shown="Size")

    beside = {"align": "left", "dx": 4, "fontSize": 11, "color": INK}
    layers = [
        layer("bar", x=x, color=tone(labels), tooltip=tips, **down),
        layer("text", None, beside, x=x, text=category("label"), **down),
    ]
    height = max(len(names), 1) * (18 * len(labels) + (7 if len(names) > 4 else 26))
    return layered(toned(rows, labels), layers, width=WIDTH, height=height, title=note(*notes))


def _shares(
    shares: dict[str, Floats], names: Sequence[str], title: str, *notes: str
) -> alt.LayerChart:
    rows = [
        {"series": label, "line": at, "size": size, "shown": words.share(size)}
        for label, sizes in shares.items()
        for at, size in enumerate(sizes.tolist())
    ]
    x = amount("size", "Share of episodes", axis=_PERCENT)
    return _bars(rows, names, list(shares), x, title, *notes)


def _last_returns(entry: Entry) -> Floats:
    recent = [
        run.history.recent[len(run.history.recent) - min(ended, len(run.history.recent)) :]
        for run in entry.results
        for ended in [int(final_totals(run)[:, 1:].sum())]
    ]
    return np.concatenate(recent)


def _histogram(samples: dict[str, Floats], window: str) -> alt.LayerChart:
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
    x = amount("at", "Return", scale={"zero": False, "nice": False}, axis={"grid": False})
    y = amount("size", "Share of episodes", axis={"format": "%", "tickCount": 5}, stack=None)
    step = {"interpolate": "step-after"}
    layers = [
        layer("area", None, step | {"opacity": 0.2}, x=x, y=y, fill=tone(list(samples))),
        layer("line", None, step | {"strokeWidth": 1.5}, x=x, y=y, **strokes(list(samples))),
    ]
    beyond = float(((everything < edges[0]) | (everything > edges[-1])).mean())
    cut = f"Beyond the axis: {words.share(beyond)} of them" * (beyond > 0)
    return layered(
        toned(rows, list(samples)), layers, width=WIDTH, height=HEIGHT, title=note(window, cut)
    )


def outcomes(results: Results) -> alt.LayerChart:
    """The distribution of returns late in a run, exploration included.

    For a contest it is the wins, draws and losses of the last tenth. Otherwise it is the returns
    of the last tenth, or the last 10,000 if that is fewer.
    """
    entries = entries_of(results, "outcomes", Run)

    def window(totals: Sequence[float]) -> str:
        sizes = {round(total / len(e.results)) for e, total in zip(entries, totals, strict=True)}
        each = " of each run" * (len(entries) > 1 or entries[0].repeated)
        return f"The last {words.episodes(sizes)}{each}"

    if all(entry.sheet.contest for entry in entries):
        counts = {entry.label: outcome_counts(entry) for entry in entries}
        shares = {label: each / each.sum() for label, each in counts.items() if each.sum()}
        span = window([each.sum() for each in counts.values()])
        return _shares(shares, ("Win", "Draw", "Loss"), "Outcome", span)
    samples = {entry.label: _last_returns(entry) for entry in entries}
    span = window(list(map(len, samples.values())))
    kinds = np.unique(np.concatenate(list(samples.values())))[::-1]
    if len(kinds) > _MOST_KINDS:
        return _histogram(samples, span)
    shares = {label: (s == kinds[:, None]).mean(axis=1) for label, s in samples.items() if len(s)}
    return _shares(shares, [words.number(kind, 6) for kind in kinds.tolist()], "Return", span)


def mistakes(run: Results, *, most: int = 8) -> alt.LayerChart:
    """The states in which a run's greedy policy loses most, by exact cost for each episode."""
    entry, *others = entries_of(run, "mistakes", Run)
    if others:
        raise ValueError(f"mc.charts.mistakes draws one run, not {1 + len(others)}")
    sheet = entry.sheet
    assert isinstance(sheet, RunSheet)
    if sheet.truth is None or sheet.solution is None:
        exact.of(sheet.result)  # One of these two says why there is nothing to judge by.
        exact.solve(sheet.table, sheet.gamma)  # type: ignore[arg-type]
    found, most = sheet.mistakes, checks.whole("most", most, 1)
    rows = [
        {"series": entry.sheet_label, "line": at, "size": m.cost, "shown": words.number(m.cost, 2)}
        for at, m in enumerate(found[:most])
    ]
    names = [
        f"{sheet.brief_name(m.state)}: "
        + (sheet.action_mention(m.action) if m.state in sheet.result.policy else "unvisited")
        for m in found[:most]
    ]
    cut = f"The {len(rows)} costliest of {len(found):,}" * (len(rows) < len(found))
    x = amount("size", "Return lost in an episode", axis={"tickCount": 3})
    return _bars(rows, names, [entry.sheet_label], x, "Mistake", cut if found else "None")


def facts(result: Results) -> alt.LayerChart:
    """What the layout says that the rules imply for each column, such as the dealer busting."""
    entry = entries_of(result, "facts", Prediction, Run, Values)[0]
    layout = layout_of(entry, "facts")
    if not layout.facts:
        raise ValueError(f"the layout of {entry.sheet.environment} states no facts")
    rows = [
        {"series": fact.event, "line": at, "size": size, "shown": words.share(size)}
        for fact in layout.facts
        for at, size in enumerate(fact.probabilities)
    ]
    events = [fact.event for fact in layout.facts]
    title = f"Chance that {events[0]}" if len(events) == 1 else "Chance"
    x = amount("size", title, axis=_PERCENT)
    return _bars(rows, layout.columns.labels, events, x, layout.columns.title)
