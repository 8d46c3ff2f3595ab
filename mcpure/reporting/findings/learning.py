"""How near runs came to the optimum, and what they earned on the way."""

from collections.abc import Iterator, Sequence
from itertools import starmap

import numpy as np
from toolz import groupby

from mcpure.core.checks import counted
from mcpure.core.estimate import Estimate
from mcpure.reporting import words
from mcpure.reporting.blocks import Finding
from mcpure.reporting.entries import Entry, across
from mcpure.reporting.state_view import StateView

_LONGEST_LIST = 150  # In characters.


def summary(view: StateView) -> str:
    """A run in a sentence or two."""
    learned = f"After {counted(view.result.episodes, 'episode')}, the learned policy"
    visited = counted(view.known, "state")
    each = "an episode (discounted)" if view.gamma < 1 else "an episode"
    if (fresh := view.fresh_return) is not None:
        earned = f"{learned} earns {words.measured(fresh.mean, fresh.stderr)} {each}"
        spread = f"with a 95% interval of {words.interval(fresh)}" if fresh.stderr else "all alike"
        return f"{earned}. That is the mean of {counted(fresh.count, 'fresh episode')}, {spread}."
    if view.truth is None:
        return f"{learned} {'may never end an episode' if view.endless else f'covers {visited}'}."
    text = f"{learned} earns {words.number(view.exact_return)} {each}"
    if view.solution is None:
        return f"{text}."
    if view.regret == 0:
        return f"{text}, which is the best possible."
    return (
        f"{text}, where the best possible is {words.number(view.optimum)}. Its action is "
        f"optimal in {view.known - _wrong(view):,} of the {visited} that it visited."
    )


def _wrong(view: StateView) -> int:
    return sum(starmap(view.policy.is_wrong, enumerate(view.policy.chosen.tolist())))


def optimality(entry: Entry) -> Iterator[Finding]:
    """How near a run came to the optimum. Only a policy with no regret is said to reach it."""
    view = entry.view
    if entry.repeated:
        regrets = np.array([each.regret for each in entry.views])
        if len(finite := regrets[~np.isnan(regrets)]):
            which = " of those that end" if len(finite) < len(regrets) else ""
            yield Finding(
                "Against the optimum",
                f"{(finite == 0).sum():,} of {len(regrets):,} runs ended with no regret. "
                f"The median regret{which} is "
                f"{words.number(float(np.median(finite)), 2)}, and the worst "
                f"{words.number(float(finite.max()), 2)}.",
            )
        return
    if not view.known:
        return
    visited, undecided = counted(view.known, "visited state"), len(view.policy.undecided)
    doubt = (
        f"In {counted(undecided, 'state')} the best action is a close call." if undecided else ""
    )
    if view.solution is None:
        doubt = doubt or "No state is a close call."
        caution = "That is no measure of convergence: an early mistake can look settled."
        yield Finding("Close calls", f"The policy has an action for {visited}. {doubt} {caution}")
        return
    wrong = _wrong(view)
    differs = f"differs from the optimum in {wrong:,} of {visited}"
    if view.truth is None:
        text = f"The greedy policy may never end an episode. It {differs}."
    elif view.regret == 0 and wrong:
        text = (
            f"The greedy policy has no regret. It {differs}, but that costs nothing from the start."
        )
    elif view.regret == 0:
        text = f"The greedy policy has no regret, and its action is optimal in all {visited}."
    else:
        text = (
            f"The greedy policy is not optimal: it loses {words.number(view.regret, 3)} an episode"
        )
        text += f", and {differs}." if wrong else "."
        if view.table is not None and view.table.time_limit:
            text += " Under a time limit, the best action can also change as time runs out."
    yield Finding("Against the optimum", f"{text} {doubt}".rstrip())


def advice(entries: Sequence[Entry]) -> Iterator[Finding]:
    """What to try, for each learner that mostly ends with a bad policy."""
    told = {entry: [view.advice for view in entry.views if view.advice] for entry in entries}
    bad = [entry for entry in entries if 2 * len(told[entry]) > len(entry.views)]
    for text, alike in groupby(lambda entry: told[entry][0], bad).items():
        whose = f" of {words.listed(entry.label for entry in alike)}" if len(entries) > 1 else ""
        yield Finding("What to try", f"The policy{whose} is well short of what it could be. {text}")


def costliest(view: StateView) -> Iterator[Finding]:
    """The mistakes that lose most."""
    if not view.known or not (worst := view.mistakes[:3]):
        return
    told = []
    for mistake in worst:
        action, where = view.names.mention_action(mistake.action), view.names.mention(mistake.state)
        if mistake.state not in view.result.policy:
            told.append(f"{where} (never visited)")
        elif mistake.cause == "time":
            told.append(f"{where} ({action}, which is best until time runs short)")
        else:
            told.append(
                f"{where} ({action} in place of {view.names.mention_action(mistake.best[0])})"
            )
    while len(told) > 1 and sum(map(len, told)) > _LONGEST_LIST:
        told, worst = told[:-1], worst[:-1]
    part = min(sum(mistake.cost for mistake in worst) / view.regret, 1)
    amount = "all" if len(worst) == len(view.mistakes) else words.share(part)
    text = f"{amount.capitalize()} of the regret comes from {words.listed(told)}."
    yield Finding("The costliest mistakes", text)


def exploration(view: StateView) -> Iterator[Finding]:
    """The return as played, kept apart from the greedy policy's."""
    played, late = view.exploring_return, view.outcomes
    if late is None:
        return
    how = (
        "while exploring, from starts that it could choose"
        if view.chose_starts
        else "while still exploring"
    )
    text = (
        f"In its last {counted(played.count, 'episode')} the learner earned "
        f"{words.measured(played.mean, played.stderr)} an episode {how}"
    )
    if late_means := view.late_means:
        score, length = (words.number(mean, 3) for mean in late_means.values())
        text += f", after discounting (a plain score of {score}, in {length} steps)"
    elif view.gamma < 1:
        text += ", after discounting"
    if view.contest:
        win, draw, loss = map(words.share, (late.win, late.draw, late.loss))
        text += f": it won {win}, drew {draw} and lost {loss}"
    if view.truth is None:
        text += ". That is not the return of its greedy policy."
    else:
        where = "from the ordinary start" if view.chose_starts else "which does not explore"
        text += f". Its greedy policy, {where}, is worth {words.number(view.exact_return)}."
    yield Finding("Two returns, both true" if view.truth else "The return as played", text)


def _reach(estimate: Estimate, end: int) -> float:
    return estimate.interval()[end] if estimate.stderr else estimate.mean


def _regrets(entries: Sequence[Entry]) -> dict[Entry, Estimate]:
    """Of those whose every policy ends, the least first. Other discounts are other tasks."""
    judged = [entry for entry in entries if all(view.regret >= 0 for view in entry.views)]
    if len({entry.view.gamma for entry in judged}) > 1:
        return {}
    regrets = {entry: across(view.regret for view in entry.views) for entry in judged}
    return dict(sorted(regrets.items(), key=lambda each: each[1].mean))


def best(entries: Sequence[Entry]) -> dict[Entry, str]:
    """The learners with the least regret or, with no model, the highest return; unless all tie."""
    losses = {entry: regret.mean for entry, regret in _regrets(entries).items()}
    mark = "least regret" if losses else "highest return"
    if not losses and len({entry.view.gamma for entry in entries}) == 1:
        losses = {e: -fresh.mean for e in entries if (fresh := e.fresh_return) is not None}
    least = [entry for entry in losses if losses[entry] == min(losses.values())]
    return dict.fromkeys(least, mark) if len(least) < len(entries) else {}


def ranking(entries: Sequence[Entry]) -> Iterator[Finding]:
    """Which learner ends with least regret, and whether the runs can tell."""
    if len(regrets := _regrets(entries)) < 2:
        return
    told = [f"{entry.label} ({words.number(each.mean, 2)})" for entry, each in regrets.items()][:6]
    one, other, *_ = regrets.values()
    if one.count < 2 or other.count < 2:
        caution = "A single run cannot rank a learner: use mc.repeat."
    elif _reach(one, 1) < _reach(other, 0):
        caution = "The 95% intervals of the first two do not overlap."
    else:
        caution = "These runs do not clearly separate the first two."
    yield Finding("By final regret", f"From the least: {words.listed(told)}. {caution}")
