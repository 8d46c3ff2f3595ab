"""What results show, in sentences that are computed from them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import bdtr

from mcpure import exact
from mcpure.core.checks import counted
from mcpure.core.estimate import Estimate
from mcpure.core.record import Ints
from mcpure.exact.solving import TIE
from mcpure.reporting import words
from mcpure.reporting.blocks import Finding
from mcpure.reporting.deciding import RunSheet
from mcpure.reporting.entries import Entry
from mcpure.reporting.figures import across, exploring_return, outcome_counts
from mcpure.reporting.sheet import PredictionSheet, Sheet, outside

_LONGEST_LIST = 150  # In characters.
_BEYOND_CHANCE = 0.001
MOST_LISTED = 100
"""The rows in a table of states."""


def shown_states(sheet: Sheet) -> Ints:
    """The numbers of the states that the page shows."""
    return sheet.foremost(MOST_LISTED) if sheet.layout is None else sheet.cells.numbers


def coverage(sheet: Sheet) -> Iterator[Finding]:
    """What was never visited, and what the page leaves out."""
    states, known, sentences = len(sheet.index.states), sheet.known, []
    if sheet.table is not None and sheet.visits is not None and known < states:
        sentences.append(f"There is an estimate for {known:,} of the {states:,} states.")
    if sheet.uncomputed:
        sentences.append(
            f"Each state’s value takes a computation of its own, so only {known:,} of the "
            f"{known + sheet.uncomputed:,} states have theirs here. The result itself has them all."
        )
    if sheet.too_large:
        sentences.append("The environment’s layout has too many cells to draw.")
    which = sheet.foremost_are
    if sheet.layout is None and known > MOST_LISTED:
        sentences.append(
            f"The table lists the {MOST_LISTED} {which} of {known:,} states, and leaves out "
            f"{known - MOST_LISTED:,}."
            + " The result itself has them all."
            * (not sheet.uncomputed)
        )
    elif sheet.layout is not None and sheet.cells.shared:
        total = " Visits are summed over all of them." * (sheet.visits is not None)
        sentences.append(f"Several states share a cell, which shows the {which} of them.{total}")
    if sentences:
        yield Finding("What is left out", " ".join(sentences))


def extremes(sheet: Sheet) -> Iterator[Finding]:
    """The best and the worst of the states shown."""
    numbers = shown_states(sheet)
    values = sheet.value_at(numbers)
    if (shown := np.count_nonzero(~np.isnan(values))) < 2 or np.nanmax(values) == np.nanmin(values):
        return

    def told(at: np.intp) -> str:
        number = numbers[at]
        seen = "" if sheet.visits is None else f" from {counted(sheet.visits[number], 'return')}"
        state, ties = sheet.mention(sheet.index.states[number]), (values == values[at]).sum() - 1
        tied = f", tied with {counted(ties, 'other')}" if ties else ""
        return f"{state} ({words.number(values[at], 3)}{seen}{tied})"

    what = "value" if sheet.visits is None else "estimate"
    among = " shown" * bool(shown < sheet.known + sheet.uncomputed)
    yield Finding(
        "Best and worst states",
        f"The highest {what}{among} is for {told(np.nanargmax(values))}, and the lowest is for "
        f"{told(np.nanargmin(values))}.",
    )


def accuracy(entry: Entry) -> Iterator[Finding]:
    """How a prediction stands against the exact values."""
    sheet = entry.sheet
    assert isinstance(sheet, PredictionSheet)
    if sheet.truth is None:
        return
    truth, sentences = sheet.exact_return, []
    estimates = [r.episode_return for r in entry.results if not math.isnan(r.episode_return.mean)]
    if not estimates:
        return

    held = sum(not outside(truth, *estimate.interval()) for estimate in estimates)
    if entry.repeated:
        error = float(np.mean([(estimate.mean - truth) ** 2 for estimate in estimates]))
        error = error if error > (TIE * truth) ** 2 else 0.0
        sentences.append(
            f"Over {counted(len(estimates), 'run')}, the final estimate of the return has a "
            f"mean squared error of {words.number(error, 2)}. The 95% interval holds the exact "
            f"value in {held:,} of them."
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
        numbers = shown_states(sheet)
        errors = np.abs(sheet.value_at(numbers) - sheet.exact_at(numbers))
        if (judged := np.count_nonzero(~np.isnan(errors))) > 1:
            inside, worst = judged - int(sheet.misses(numbers).sum()), np.nanargmax(errors)
            part = "all" if inside == judged else f"{inside:,} ({words.share(inside / judged)})"
            sentences.append(
                f"Of the {judged:,} states checked, {part} have a 95% interval that holds theirs."
            )
            if errors[worst]:
                where = sheet.mention(sheet.index.states[numbers[worst]])
                sentences.append(
                    f"The largest error is {words.number(errors[worst], 2)}, for {where}."
                )
    yield Finding("Against the exact values", " ".join(sentences))


def errors_compared(entries: Sequence[Entry]) -> Iterator[Finding]:
    """Repeated estimators' mean squared errors, early and late, where all have a point."""
    judged = [entry for entry in entries if entry.repeated and entry.sheet.truth is not None]
    curves = {entry.label: exact.error_curve(entry.results) for entry in judged[:6]}
    if len(curves) < 2:
        return
    shared = sorted(set.intersection(*(set(c.episodes.tolist()) for c in curves.values())))

    def after(episodes: int) -> str:
        errors = {name: c.mean[c.episodes == episodes][0] for name, c in curves.items()}
        rounding = (TIE * judged[0].sheet.exact_return) ** 2
        told = (
            f"{words.number(error * (error > rounding), 2)} for {name}"
            for name, error in sorted(errors.items(), key=lambda each: each[1])
        )
        return f"After {counted(episodes, 'episode')} it is {words.listed(told)}."

    if shared:
        moments = sorted({shared[0], shared[-1], *({10} & set(shared))})
        yield Finding("Mean squared error, early and late", " ".join(map(after, moments)))


def are_identical(one: Entry, other: Entry) -> bool:
    """Whether two predictions saw the same returns in every state."""
    a, b = one.first.v, other.first.v
    return (
        not (one.repeated or other.repeated)
        and len(a) > 0
        and a.index.states == b.index.states
        and np.array_equal(a.visits, b.visits)
        and np.allclose(
            a.mean, b.mean, rtol=1e-12, atol=1e-12 * np.nanmax(abs(a.mean)), equal_nan=True
        )
    )


def difference(one: Entry, other: Entry) -> Iterator[Finding]:
    """How far two predictions are apart."""
    lead, sheet = f"{one.label} beside {words.inline(other.label)}", one.sheet
    origins = one.first.origin, other.first.origin
    rules = {
        origin.every_visit
        for origin in origins
        if origin.task_fingerprint == origins[0].task_fingerprint
    }
    if are_identical(one, other):
        text = f"They agree in all {counted(sheet.known, 'state')}."
        if len(rules) == 2 and sheet.table is not None and not sheet.table.repeats:
            text += " No state can come twice in an episode, so every visit is a first visit."
        yield Finding(lead, text)
        return
    theirs, why = other.first.v, ""
    if len(rules) == 2 and sheet.table is not None and sheet.table.time_limit:
        why = " Their exact values can differ too, because a later visit has less time left."
    elif len(rules) == 2 and one.first.origin.runs == other.first.origin.runs:
        why = " Every-visit also counts the returns after an episode comes back to a state."
    mine = zip(one.first.v, sheet.value_at(one.first.v.numbers).tolist(), strict=True)
    gaps = {
        state: abs(value - theirs.mean[theirs.index.state_number(state)])
        for state, value in mine
        if state in theirs
    }
    if gaps:
        widest = max(gaps, key=gaps.__getitem__)
        yield Finding(
            lead,
            f"Over the {counted(len(gaps), 'state')} that both have, they differ by "
            f"{words.number(float(np.mean(list(gaps.values()))), 2)} on average, and most for "
            f"{sheet.mention(widest)}, by {words.number(gaps[widest], 2)}.{why}",
        )


def optimality(entry: Entry) -> Iterator[Finding]:
    """How near a run came to the optimum. Only a policy with no regret is said to reach it."""
    sheet = entry.sheet
    assert isinstance(sheet, RunSheet)
    if entry.repeated:
        regrets = np.array([each.regret for each in entry.sheets])
        if len(finite := regrets[~np.isnan(regrets)]):
            yield Finding(
                "Against the optimum",
                f"{(finite == 0).sum():,} of {len(regrets):,} runs ended with no regret. "
                f"The median regret{' of those that end' * (len(finite) < len(regrets))} is "
                f"{words.number(float(np.median(finite)), 2)}, and the worst "
                f"{words.number(float(finite.max()), 2)}.",
            )
        return
    if not sheet.known:
        return
    visited, undecided = counted(sheet.known, "visited state"), int(sheet.undecided.sum())
    doubt = f"The samples leave {counted(undecided, 'state') if undecided else 'none'} undecided."
    if sheet.solution is None:
        yield Finding("How settled it is", f"The policy has an action for {visited}. {doubt}")
        return
    wrong = int(sheet.wrong.sum())
    differs = f"differs from the optimum in {wrong:,} of {visited}"
    if sheet.truth is None:
        text = f"The greedy policy may never end an episode. It {differs}."
    elif sheet.regret == 0 and wrong:
        text = (
            f"The greedy policy has no regret. It {differs}, but that costs nothing from the start."
        )
    elif sheet.regret == 0:
        text = f"The greedy policy has no regret, and its action is optimal in all {visited}."
    else:
        text = (
            f"The greedy policy is not optimal: it loses {words.number(sheet.regret, 3)} an episode"
        )
        text += f", and {differs}." if wrong else "."
        if sheet.table is not None and sheet.table.time_limit:
            text += " Under a time limit, the best action can also change as time runs out."
    yield Finding("Against the optimum", f"{text} {doubt}")


def costliest(sheet: RunSheet) -> Iterator[Finding]:
    """The mistakes that lose most."""
    if not sheet.known or not (worst := sheet.mistakes[:3]):
        return
    told = []
    for mistake in worst:
        action, where = sheet.action_mention(mistake.action), sheet.mention(mistake.state)
        if mistake.state not in sheet.result.policy:
            told.append(f"{where} (never visited)")
        elif mistake.action in mistake.best:
            told.append(f"{where} ({action}, as time runs out)")
        else:
            told.append(f"{where} ({action} in place of {sheet.action_mention(mistake.best[0])})")
    while len(told) > 1 and sum(map(len, told)) > _LONGEST_LIST:
        told, worst = told[:-1], worst[:-1]
    part = min(sum(mistake.cost for mistake in worst) / sheet.regret, 1)
    amount = "all" if len(worst) == len(sheet.mistakes) else words.share(part)
    text = f"{amount.capitalize()} of the regret comes from {words.listed(told)}."
    yield Finding("The costliest mistakes", text)


def exploration(entry: Entry) -> Iterator[Finding]:
    """The return as played, kept apart from the greedy policy's."""
    sheet, played = entry.sheet, exploring_return(entry)
    assert isinstance(sheet, RunSheet)
    if entry.repeated or not played.count:
        return
    how = "from starts of its own choosing" if sheet.chooses_starts else "while still exploring"
    text = (
        f"In its last {counted(played.count, 'episode')} the learner earned "
        f"{words.measured(played.mean, played.stderr)} an episode {how}"
    )
    if sheet.contest:
        win, draw, loss = map(words.share, outcome_counts(entry) / played.count)
        text += f": it won {win}, drew {draw} and lost {loss}"
    if sheet.truth is None:
        text += ". That is not the return of its greedy policy."
    else:
        where = "from the ordinary start" if sheet.chooses_starts else "which does not explore"
        text += f". Its greedy policy, {where}, is worth {words.number(sheet.exact_return)}."
    yield Finding("Two returns, both true" if sheet.truth else "The return as played", text)


def _reach(estimate: Estimate, end: int) -> float:
    return estimate.interval()[end] if estimate.stderr else estimate.mean


def ranking(entries: Sequence[Entry]) -> Iterator[Finding]:
    """Which learner ends with least regret, and whether the runs can tell."""
    regrets = {entry.label: across([s.regret for s in entry.sheets]) for entry in entries}
    order = sorted((each.mean, label) for label, each in regrets.items() if each.mean >= 0)
    if len(order) < 2:
        return
    told = [f"{label} ({words.number(mean, 2)})" for mean, label in order[:6]]
    one, other = (regrets[label] for _, label in order[:2])
    if one.count < 2 or other.count < 2:
        caution = "A single run cannot rank a learner: use mc.repeat."
    elif _reach(one, 1) < _reach(other, 0):
        caution = "The 95% intervals of the first two do not overlap."
    else:
        caution = "These runs do not clearly separate the first two."
    yield Finding("By final regret", f"From the least: {words.listed(told)}. {caution}")
