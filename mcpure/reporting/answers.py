"""The top of the page: each item's answer, and what was run to get it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mcpure.core.checks import counted
from mcpure.core.estimate import Estimate
from mcpure.exact import Solution, Values
from mcpure.reporting import words
from mcpure.reporting.blocks import Answer, Listing
from mcpure.reporting.deciding import RunSheet
from mcpure.reporting.entries import Entry, method_name
from mcpure.reporting.figures import across, exploring_return, pooled_return
from mcpure.reporting.sheet import PredictionSheet, outside
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

_MOST_CARDS = 6

Pairs = Iterator[tuple[str, str]]


def _span(values: list[int]) -> str:
    return f"{min(values):,}" + f" to {max(values):,}" * (max(values) > min(values))


def _seeds(entry: Entry) -> str:
    seeds = sorted(seed for result in entry.results for seed in result.origin.seeds)
    if len(seeds) > 2 and seeds[-1] - seeds[0] == len(seeds) - 1:
        return f"{seeds[0]} to {seeds[-1]}"
    return ", ".join(map(str, seeds[:6])) + f" and {len(seeds) - 6:,} more" * (len(seeds) > 6)


def _setup(entry: Entry) -> Pairs:
    sheet = entry.sheet
    yield "Environment", sheet.environment
    if isinstance(sheet, PredictionSheet):
        yield "Policy", sheet.policy_name
        if sheet.off_policy:
            yield "Behaviour", sheet.result.origin.policy or ""
    yield "Method", f"{method_name(entry.first)}, γ = {sheet.gamma:g}"
    if not isinstance(entry.first, Values):
        each = f" in each of {len(entry.results):,} runs" * entry.repeated
        yield "Episodes", _span([result.episodes for result in entry.results]) + each
        if seeds := _seeds(entry):
            yield "Seed" if seeds.isdigit() else "Seeds", seeds
        yield "Version", f"mcpure {entry.first.origin.version}"


def _losses(entry: Entry) -> Iterator[str]:
    """Episodes that did not end in the ordinary way."""
    episodes = sum(result.episodes for result in entry.results)
    if not episodes:
        yield "No episode was played, so there is nothing to estimate."
    if timed_out := sum(result.timed_out * result.episodes for result in entry.results):
        yield f"The time limit ended {words.share(timed_out / episodes)} of the episodes."
    if abandoned := sum(getattr(result, "abandoned", 0) for result in entry.results):
        yield f"Left out of every figure, for looping: {counted(abandoned, 'episode')}."


def _judged(entry: Entry) -> Pairs:
    if not math.isnan(entry.sheet.regret):
        yield "Optimum", words.number(entry.sheet.optimum)
        yield "Regret", words.number(entry.sheet.regret, 3)


def _prediction(entry: Entry) -> Answer:
    sheet, estimate = entry.sheet, pooled_return(entry)
    assert isinstance(sheet, PredictionSheet)
    figures, notes = [], list(_losses(entry))
    if not math.isnan(estimate.mean):
        figures.append(("95% interval", words.interval(estimate)))
        if math.isinf(estimate.stderr):
            notes.append("One effective episode says nothing of the spread of returns.")
        elif entry.repeated and not estimate.stderr:
            figures.pop()
            notes.append("Every run gave this estimate, so there is no spread to make an interval.")
        elif not all(map(math.isfinite, estimate.interval())):
            notes.append("With no spread seen and no bound known, the interval has no end.")
    elif entry.first.episodes:
        notes.append("No episode followed the target policy to its end, so none has any weight.")
    if sheet.truth is not None:
        figures.append(("Exact value", words.beside(sheet.exact_return, estimate.stderr)))
        if not math.isnan(estimate.mean) and outside(sheet.exact_return, *estimate.interval()):
            often = ", and more if a few weights are very heavy" * sheet.off_policy
            notes.append(
                f"The interval misses the exact value. One in twenty does by chance{often}."
            )
    figures += _judged(entry)
    if sheet.off_policy:
        effective = float(np.median([r.episode_return.effective for r in entry.results]))
        name = "Effective sample size" + " (median)" * entry.repeated
        figures.append((name, words.number(effective, 3)))
        if 0 < effective < 100:
            notes.append("A few heavy weights carry this estimate, so its interval may mislead.")
    quantity = "Return of the target policy" if sheet.off_policy else "Return of an episode"
    quantity += ", mean over runs" * entry.repeated
    value = words.measured(estimate.mean, estimate.stderr)
    return Answer(entry.label, quantity, value, figures, _setup(entry), [*notes, *sheet.refusals])


def _run(entry: Entry) -> Answer:
    sheet, played = entry.sheet, exploring_return(entry)
    assert isinstance(sheet, RunSheet)
    notes = list(_losses(entry))
    worths = [each.exact_return for each in entry.sheets if each.truth is not None]
    name = "Return from exploring starts" if sheet.chooses_starts else "Return while exploring"
    mean = words.measured(played.mean, played.stderr)
    interval = [("95% interval", words.interval(played))] if played.count else []
    if len(worths) < len(entry.results):
        if sheet.table is None:
            notes += sheet.refusals
            notes.append("To learn what the greedy policy earns, play it afresh with mc.play.")
        elif entry.repeated:
            endless = len(entry.results) - len(worths)
            notes.append(f"The greedy policy of {counted(endless, 'run')} may never end.")
        else:
            notes += sheet.refusals
        if sheet.solution is not None:
            interval.append(("Optimum", words.number(sheet.optimum)))
        return Answer(entry.label, f"{name}, last tenth", mean, interval, _setup(entry), notes)
    figures = list(_judged(entry))
    if entry.repeated and figures:
        regret = across([each.regret for each in entry.sheets])
        figures[1:] = [("Mean regret", words.number(regret.mean, 3))]
        if regret.stderr > 0:
            low, high = regret.interval()
            figures.append(("its 95% interval", words.between(max(low, 0), high, regret.stderr)))
    if played.count:
        figures += [(name, mean), ("its 95% interval", words.interval(played))]
    if not entry.repeated and (unseen := len(sheet.index.states) - sheet.known):
        notes.append(
            f"The policy is taken to act at random in {counted(unseen, 'unvisited state')}."
        )
    quantity = "Return of the greedy policy, " + ("exact mean" if entry.repeated else "exact")
    value = words.number(float(np.mean(worths)))
    return Answer(entry.label, quantity, value, figures, _setup(entry), [*notes, *sheet.refusals])


def _values(entry: Entry) -> Answer:
    sheet, solved = entry.sheet, isinstance(entry.first, Solution)
    quantity = "Optimal return, exact" if solved else "Return of an episode, exact"
    figures = [] if solved else list(_judged(entry))
    value = words.number(sheet.exact_return)
    return Answer(entry.label, quantity, value, figures, _setup(entry), sheet.refusals)


def _estimate(entry: Entry) -> Answer:
    estimate, figures, notes = pooled_return(entry), [], []
    if type(estimate) is not Estimate:
        notes.append("It averages over changing policies, so it has no interval.")
    elif not math.isnan(estimate.mean):
        low, high = estimate.interval()
        figures.append(("95% interval", words.interval(estimate)))
        side = "lies above" if low > 0 else "lies below" if high < 0 else "includes"
        notes.append(f"The interval {side} zero.")
    figures.append(("Standard error", words.number(estimate.stderr, 2)))
    figures.append(("Runs" if entry.repeated else "Count", f"{estimate.count:,}"))
    quantity = "Mean over runs" if entry.repeated else "Mean"
    return Answer(
        entry.label, quantity, words.measured(estimate.mean, estimate.stderr), figures, (), notes
    )


def answer(entry: Entry) -> Answer:
    if isinstance(entry.first, Prediction):
        return _prediction(entry)
    if isinstance(entry.first, Run):
        return _run(entry)
    return _values(entry) if isinstance(entry.first, Values) else _estimate(entry)


def _columns(each: Answer) -> dict[str, str]:
    columns, last = {"Value": each.value}, ""
    for name, value in each.figures:
        columns[f"{last}: {name}" if name.startswith("its ") else name] = value
        last = name
    return columns | {row[0]: row[1] for row in each.setup}


def as_tables(answers: Sequence[Answer]) -> list[Listing]:
    """Too many answers for a card each: a table for each quantity. Otherwise nothing."""
    tables = []
    quantities = dict.fromkeys(each.quantity for each in answers)
    for quantity in quantities if len(answers) > _MOST_CARDS else ():
        alike = [each for each in answers if each.quantity == quantity]
        rows = list(map(_columns, alike))
        names = list(dict.fromkeys(name for row in rows for name in row))
        setup = {name for each in alike for name, _ in each.setup}
        common = [n for n in names if n in setup and len({row.get(n) for row in rows}) == 1]
        head = [name for name in names if name not in common]
        said = [f"{name}: {rows[0][name]}." for name in common]
        for note in dict.fromkeys(note for each in alike for note in each.notes):
            which = [each.label for each in alike if note in each.notes]
            said.append(note if len(which) == len(alike) else f"{words.listed(which)}: {note}")
        body = [
            [each.label, *(row.get(name, words.ABSENT) for name in head)]
            for each, row in zip(alike, rows, strict=True)
        ]
        tables.append(Listing(quantity, " ".join(said), ["Result", *head], body, wide=True))
    return tables
