"""A prediction on the page: its return, its values by state, and how they came on."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from toolz import unique

from mcpure.exact.assessment import interval_of, outside
from mcpure.reporting import cards, charts, shared_blocks, words
from mcpure.reporting.blocks import Answer, Block, Findings
from mcpure.reporting.entries import Entry, policy_name
from mcpure.reporting.findings import accuracy, states, strategy
from mcpure.reporting.sections import Kind, Options
from mcpure.reporting.shared_blocks import MOST_SHOWN, about, figure
from mcpure.results.prediction import Prediction


def _answer(entry: Entry) -> Answer:
    view, estimate, off_policy = entry.view, entry.estimate, entry.first.origin.algorithm.target
    figures, notes = {}, []
    if ends := interval_of(estimate):
        figures["95% interval"] = words.interval(estimate)
        if estimate.caveat:
            notes.append(words.sentence(estimate.caveat))
        elif math.isinf(estimate.stderr):
            notes.append("One effective episode says nothing of the spread of returns.")
        elif entry.repeated and not estimate.stderr:
            figures.clear()
            notes.append("Every run gave this estimate, so there is no spread to make an interval.")
        elif not all(map(math.isfinite, ends)):
            notes.append("With no spread seen and no bound known, the interval has no end.")
        if outside(view.exact_return, *ends):
            notes.append("The interval misses the exact value. One in twenty does by chance.")
    elif entry.first.episodes:
        notes.append("No episode followed the target policy to its end, so none has any weight.")
    if entry.first.v.kind.no_interval:
        notes.append("This is the plain average. The values by state have no intervals.")
    if view.truth is not None:
        figures["Exact value"] = words.beside(view.exact_return, estimate.stderr)
    figures |= cards.against_the_optimum(entry)
    if entry.first.origin.reweighting is not None:
        effective = float(np.median([r.episode_return.effective for r in entry.results]))
        name = "Effective sample size (median)" if entry.repeated else "Effective sample size"
        figures[name] = words.number(effective, 3)
    elif off_policy:
        notes.append("It assumes that states are Markov.")
    quantity = "Return of the target policy" if off_policy else "Return of an episode"
    quantity += ", mean over runs" if entry.repeated else ""
    value = words.measured(estimate.mean, estimate.stderr)
    return cards.card(entry, quantity, value, figures, [*notes, *cards.refusals(entry)])


def _estimation(entries: Sequence[Entry]) -> Iterator[Block]:
    """How the estimates of the episode's return came on."""
    repeated = any(entry.repeated for entry in entries)
    if repeated and (judged := [entry for entry in entries if entry.view.truth is not None]):
        caption = "The squared distance of the estimated return from the exact one, over the runs."
        yield figure("Error against episodes", caption, charts.error_curve(judged), True)
    lines = list(unique(entries, key=lambda e: e if e.repeated else e.first.convergence()))
    if played := [entry for entry in lines if entry.first.episodes]:
        caption = "The return as episodes came in."
        caption += " Each line is one run." if repeated else ""
        caption += " Results that agree share a line." if len(lines) < len(entries) else ""
        yield figure("Convergence", caption, charts.convergence(played), repeated)
    if len({(words.number(e.view.exact_return), policy_name(e.first)) for e in entries}) > 1:
        yield figure("Returns side by side", "One line for each result.", charts.returns(entries))


def _blocks(entries: Sequence[Entry], options: Options) -> Iterator[Block]:
    # One seed's states say little about many seeds, so they appear only on request.
    shown, caveats = shared_blocks.by_state(entries, repeated=options.key_states is not None)
    told = entries[:MOST_SHOWN]
    policies = list(unique(told, key=lambda entry: entry.view.target))
    found = [each for e in policies for each in about(e, policies, strategy.in_words(e.view))]
    found += [each for entry in told for each in accuracy.agreement(entry)]
    found += accuracy.errors_compared(entries)
    found += [each for entry in told for each in about(entry, told, accuracy.against_exact(entry))]
    if not shown:
        yield from (Findings(found), *_estimation(entries))
        return
    repeated = any(entry.repeated for entry in entries)
    pair = len(entries) == len(shown) == 2 and not repeated
    found += accuracy.difference(*shown) if pair else ()
    fullest = max(shown, key=lambda entry: entry.first.episodes)
    view, (facts, facts_chart) = fullest.view, shared_blocks.facts(fullest, options)
    yield Findings([*found, *about(fullest, shown, states.overview(view)), *facts, *caveats])
    drawn = view.layout is not None
    returns_first = repeated or not drawn or len(entries) > 2
    yield from _estimation(entries) if returns_first else ()
    if drawn:
        caption = "The estimated return from each state. Point at a cell for more."
        yield figure("State values", caption, charts.values(shown))
        yield from shared_blocks.paths(shown)
    by_default = view.key_states if drawn and options.key_states is None else None
    yield from shared_blocks.key_states(shown, options.key_states or by_default)
    yield from () if returns_first else _estimation(entries)
    if pair and view.known > 2:
        caption = "Each dot is a state. Where the two agree, it lies on the diagonal."
        yield figure("One against the other", caption, charts.agreement(shown))
    yield from facts_chart
    if not drawn:
        yield from shared_blocks.without_layout(shown)
        return
    if judged := [entry for entry in shown if entry.view.truth is not None]:
        ranged = any(entry.view.intervals for entry in judged)
        caption = "About one interval in twenty should miss." if ranged else "State by state."
        yield figure("Error against the exact values", caption, charts.errors(judged))
    yield figure("Visits", "The returns behind each estimate.", charts.visits(shown))


def _side_by_side(entries: Sequence[Entry]) -> Iterator[Block]:
    yield figure("Returns", "Across environments.", charts.returns(entries))


KIND = Kind(Prediction, "Prediction", _answer, _blocks, _side_by_side, agree=accuracy.agree)
