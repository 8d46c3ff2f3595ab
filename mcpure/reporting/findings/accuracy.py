"""How predictions stand against the exact values, and against each other."""

import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from scipy.special import bdtr

from mcpure import exact
from mcpure.core.checks import counted
from mcpure.exact.assessment import outside
from mcpure.exact.solving import TIE
from mcpure.reporting import words
from mcpure.reporting.blocks import Finding
from mcpure.reporting.entries import Entry
from mcpure.reporting.findings import states

_BEYOND_CHANCE = 0.001


def _squared_error(error: float, truth: float) -> str:
    return words.number(error if error > (TIE * truth) ** 2 else 0.0, 2)


def against_exact(entry: Entry) -> Iterator[Finding]:
    """How a prediction stands against the exact values."""
    view = entry.view
    truth, sentences = view.exact_return, []
    estimates = [r.episode_return for r in entry.results if not math.isnan(r.episode_return.mean)]
    if view.truth is None or not estimates:
        return
    held = sum(not outside(truth, *estimate.interval()) for estimate in estimates)
    if entry.repeated:
        error = float(np.mean([(estimate.mean - truth) ** 2 for estimate in estimates]))
        sentences.append(
            f"Over {counted(len(estimates), 'run')}, the final estimate of the return has a "
            f"mean squared error of {_squared_error(error, truth)}. The 95% interval holds the "
            f"exact value in {held:,} of them."
        )
        if vague := sum(math.isinf(estimate.stderr) for estimate in estimates):
            sentences.append(
                f"In {vague:,} the standard error is infinite, so the interval is just the range "
                "of possible returns."
            )
        if bdtr(held, len(estimates), 0.95) < _BEYOND_CHANCE:
            sentences.append("That is too few to be chance: do not trust one run’s interval here.")
    else:
        sentences.append(f"The return’s interval {'holds' if held else 'misses'} the exact value.")
        numbers = states.shown(view)
        errors = np.abs(view.value_at(numbers) - view.exact_at(numbers))
        if (judged := np.count_nonzero(~np.isnan(errors))) > 1:
            inside, worst = judged - int(view.misses(numbers).sum()), np.nanargmax(errors)
            part = "all" if inside == judged else f"{inside:,} ({words.share(inside / judged)})"
            typical = words.number(float(np.sqrt(np.nanmean(errors**2))), 2)
            sentences.append(
                f"Of the {judged:,} states checked, {part} have a 95% interval that holds theirs."
                if view.intervals
                else f"Over {judged:,} states, the root mean squared error is {typical}."
            )
            if errors[worst]:
                where = view.names.mention(view.index.states[numbers[worst]])
                sentences.append(
                    f"The largest error is {words.number(errors[worst], 2)}, for {where}."
                )
    yield Finding("Against the exact values", " ".join(sentences))


def errors_compared(entries: Sequence[Entry]) -> Iterator[Finding]:
    """Repeated estimators' mean squared errors, early and late, where all have a point."""
    judged = [entry for entry in entries if entry.repeated and entry.view.truth is not None]
    curves = {entry.label: exact.error_curve(entry.results) for entry in judged[:6]}
    if len(curves) < 2:
        return
    shared = sorted(set.intersection(*(set(c.episodes.tolist()) for c in curves.values())))

    def after(episodes: int) -> str:
        errors = {name: c.mean[c.episodes == episodes][0] for name, c in curves.items()}
        told = (
            f"{_squared_error(error, judged[0].view.exact_return)} for {name}"
            for name, error in sorted(errors.items(), key=lambda each: each[1])
        )
        return f"After {counted(episodes, 'episode')} it is {words.listed(told)}."

    if shared:
        moments = sorted({shared[0], shared[-1], *({10} & set(shared))})
        yield Finding("Mean squared error, early and late", " ".join(map(after, moments)))


def agree(one: Entry, other: Entry) -> bool:
    """Whether two predictions of the same thing have the same estimate in every state."""
    if one.repeated or other.repeated or _subject(one) != _subject(other):
        return False
    a, b = one.first.v, other.first.v
    if not len(a) or a.index.states != b.index.states or not np.array_equal(a.visits, b.visits):
        return False
    slack = 1e-12 * np.nanmax(abs(a.mean))
    return np.allclose([a.mean, a.stderr], [b.mean, b.stderr], 1e-9, slack, equal_nan=True)


def _subject(entry: Entry) -> Hashable:
    """What was estimated, and from which episodes. Where states recur, the visit rule counts."""
    origin, table = entry.first.origin, entry.view.table
    rule = origin.every_visit if table and table.repeats else None
    return origin.task_fingerprint, origin.algorithm.target, origin.gamma, origin.seeds, rule


def agreement(entry: Entry) -> Iterator[Finding]:
    """Why several methods share a card."""
    view, rules = entry.view, {r.origin.every_visit for r in (entry.first, *entry.twins)}
    if entry.twins:
        text = f"They agree in all {counted(view.known, 'state')}, so they are shown as one."
        if len(rules) == 2 and view.table is not None:
            text += " No state can come twice in an episode, so every visit is a first visit."
        yield Finding(entry.label, text)


def difference(one: Entry, other: Entry) -> Iterator[Finding]:
    """How far two predictions are apart."""
    lead, view = f"{one.label} beside {words.inline(other.label)}", one.view
    origins = one.first.origin, other.first.origin
    alike = origins[0].task_fingerprint == origins[1].task_fingerprint
    averaged = {origin.algorithm.name for origin in origins} == {"first_visit", "every_visit"}
    why = ""
    if alike and averaged and view.table is not None and view.table.time_limit:
        why = " Their exact values can differ too, because a later visit has less time left."
    elif alike and averaged and one.first.origin.runs == other.first.origin.runs:
        why = " Every-visit also counts the returns after an episode comes back to a state."
    both = [state for state in one.first if state in other.first]
    gaps = {state: abs(one.first[state].mean - other.first[state].mean) for state in both}
    if gaps:
        widest = max(gaps, key=gaps.__getitem__)
        yield Finding(
            lead,
            f"Over the {counted(len(gaps), 'state')} that both have, they differ by "
            f"{words.number(float(np.mean(list(gaps.values()))), 2)} on average, and most for "
            f"{view.names.mention(widest)}, by {words.number(gaps[widest], 2)}.{why}",
        )
