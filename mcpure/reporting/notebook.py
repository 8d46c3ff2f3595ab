"""Compact HTML forms of results, for notebooks. They draw no chart and solve nothing."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from mcpure.core.checks import counted
from mcpure.core.episode import Episode
from mcpure.core.estimate import Estimate
from mcpure.core.policy import Policy, TimedPolicy
from mcpure.exact import Solution, Values
from mcpure.exact.assessment import Assessment
from mcpure.reporting import words
from mcpure.reporting.names import named, shortened
from mcpure.reporting.templates import TEMPLATES
from mcpure.results.prediction import Prediction
from mcpure.results.return_distribution import USUAL_SHARES, ReturnDistribution
from mcpure.results.run import Run
from mcpure.statistics.estimates import Estimates, Keyed

MOST_ROWS = 10

Table = tuple[Sequence[str], Iterable[Sequence[str]], int]
"""The head, the rows, of which only the first few are asked for, and how many there are."""

_NO_TABLE: Table = ((), (), 0)


def form(
    title: str, subtitle: str, figures: Iterable[tuple[str, str]] = (), table: Table = _NO_TABLE
) -> str:
    head, rows, total = table
    columns = zip(*islice(rows, MOST_ROWS), strict=True)
    shown = list(zip(*(shortened(column, 200) for column in columns), strict=True))
    return TEMPLATES.get_template("notebook.jinja").render(
        title=title,
        subtitle=shortened([subtitle], 300)[0],
        figures=list(figures),
        head=head,
        rows=shown,
        more=total - len(shown),
    )


def _figures(estimate: Estimate) -> dict[str, str]:
    figures = {"mean": words.figures(estimate)["mean"]}
    if estimate.no_interval:
        return figures | {"count": f"{estimate.count:,}"}
    return figures | {
        "95% interval": words.interval(estimate),
        "standard error": words.number(estimate.stderr, 2),
        "count": f"{estimate.count:,}",
    }


def _keyed(values: Keyed[Any]) -> Table:
    name = "state, action" if values.by_pair else "state"
    index, numbers = values.index, values.numbers
    if isinstance(values, Estimates):
        numbers = numbers[np.argsort(-values.visits[numbers], kind="stable")]
    keys = [index.pair(n) if values.by_pair else index.states[n] for n in numbers[:MOST_ROWS]]
    if not isinstance(values, Estimates):
        return [name, "value"], [[named(k), words.number(values[k], 6)] for k in keys], len(values)
    figures = [_figures(values[key]) for key in keys]
    lines = [[named(key), *each.values()] for key, each in zip(keys, figures, strict=True)]
    return [f"{name} (most visited first)", *(figures[0] if figures else ())], lines, len(values)


def _choice(choice: object) -> str:
    if isinstance(choice, Mapping):
        odds = islice(choice.items(), MOST_ROWS)
        return ", ".join(f"{named(action)}: {p:.3g}" for action, p in odds)
    return named(choice)


def _policy(policy: Mapping[Any, Any]) -> Table:
    rows = ([named(state), _choice(policy[state])] for state in policy)
    return ["state", "action"], rows, len(policy)


def _episode(episode: Episode) -> str:
    odds = any(step.probability is not None for step in episode.transitions[:MOST_ROWS])
    rows = (
        [str(at), named(step.state), named(step.action), words.number(step.reward)]
        + ([words.number(step.probability or math.nan)] if odds else [])
        for at, step in enumerate(episode)
    )
    head = ["step", "state", "action", "reward", *(["probability"] if odds else [])]
    about = counted(len(episode), "step") + (
        ", ended by the time limit" if episode.timed_out else ""
    )
    total = [("sum of rewards", words.number(math.fsum(episode.rewards)))]
    return form("Episode", about, total, (head, rows, len(episode)))


def _played(result: Prediction | Run | ReturnDistribution) -> list[tuple[str, str]]:
    timed_out = [("timed out", words.share(result.timed_out))] if result.timed_out else []
    return [("episodes", f"{result.episodes:,}"), *timed_out]


def _return(estimate: Estimate, name: str = "return") -> list[tuple[str, str]]:
    figures = [(name, words.figures(estimate)["mean"])]
    figures += [] if estimate.no_interval else [("95% interval", words.interval(estimate))]
    return [*figures, ("note", estimate.caveat)] if estimate.caveat else figures


def _prediction(result: Prediction) -> str:
    estimate = result.episode_return
    figures = [*_played(result), *_return(estimate)]
    if estimate.effective < result.episodes * (1 - 1e-9):
        figures.append(("effective sample size", words.number(estimate.effective, 3)))
    return form("Prediction", str(result.origin), figures, _keyed(result.v))


def _distribution(result: ReturnDistribution) -> str:
    spread = "standard deviation", words.number(result.std)
    figures = [*_played(result), *_return(result.episode_return), spread]
    rows = [
        [f"{share:.0%}", result.quantile(share).written()[0], result.cvar(share).written()[0]]
        for share in (USUAL_SHARES if result.episodes else ())
    ]
    table = ["share", "quantile", "CVaR"], rows, len(rows)
    return form("Distribution of returns", str(result.origin), figures, table)


def _run(run: Run) -> str:
    assessment, figures = Assessment(run), _played(run)
    if run.abandoned:
        figures.append(("abandoned", f"{run.abandoned:,}"))
    if (fresh := assessment.fresh_return) is not None:
        figures += _return(fresh, "greedy policy’s return, played afresh")
    if late := assessment.outcomes:
        figures.append((f"{assessment.played_return}, last tenth", words.number(late.mean, 3)))
    figures += [(of, words.number(mean, 3)) for of, mean in assessment.late_means.items()]
    figures.append(("close calls (no measure of convergence)", f"{len(assessment.undecided):,}"))
    rows = (
        [named(state), named(action), words.number(q.mean, 3), f"{q.count:,}"]
        for state, action in run.policy.items()
        for q in [run.q[state, action]]
    )
    head = ["state", "greedy action", "its Q", "count"]
    return form("Run", str(run.origin), figures, (head, rows, len(run.policy)))


def html(value: object) -> str | None:
    """A short table of `value`, with all its text escaped; None if it is of no kind known here.

    >>> "95% interval" in html(Estimate(0.5, 0.01, 2500, 2500.0))
    True
    """
    match value:
        case Prediction():
            return _prediction(value)
        case Run():
            return _run(value)
        case ReturnDistribution():
            return _distribution(value)
        case Estimate():
            return form(type(value).__name__, value.caveat, _figures(value).items())
        case Keyed():
            title = "Estimates" if isinstance(value, Estimates) else "Exact values"
            return form(title, "", (), _keyed(value))
        case Values():
            title = "Optimal values" if isinstance(value, Solution) else "Exact values"
            about = f"{Assessment(value).environment}, γ = {value.gamma:g}"
            worth = [("return", words.number(value.episode_return, 6))]
            return form(title, about, worth, _keyed(value.v))
        case Policy():
            return form("Policy", repr(value).removeprefix("Policy"), (), _policy(value))
        case TimedPolicy():
            about = f"for {counted(len(value.steps), 'step')}; this is the first"
            return form("Timed policy", about, (), _policy(value))
        case Episode():
            return _episode(value)
    return None
