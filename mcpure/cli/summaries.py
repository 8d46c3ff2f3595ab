"""What the command prints: a few lines for people, or everything as JSON for scripts."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

import mcpure as mc
from mcpure.cli import diagnostics
from mcpure.core.checks import counted
from mcpure.core.estimate import to_precision
from mcpure.core.labels import built_in, for_json
from mcpure.exact.assessment import Assessment
from mcpure.reporting.names import Names
from mcpure.results.return_distribution import USUAL_SHARES, ReturnDistribution

Data = dict[str, Any]


class Summary(NamedTuple):
    """Only the form that is wanted gets computed."""

    text: Callable[[], str]
    data: Callable[[], Data]


def _summary(
    parts: Callable[[], Iterable[str]], results: Callable[[], list[Data]], written: dict[str, str]
) -> Summary:
    wrote = [f"Wrote {', '.join(written.values())}"] if written else []
    return Summary(
        lambda: "\n\n".join([*parts(), *wrote]), lambda: {"results": results(), "written": written}
    )


def _figure(value: float | None) -> str:
    return "-" if value is None or math.isnan(value) else f"{value + 0:.5g}"


def _with_interval(estimate: Any) -> str:
    if estimate.no_interval:
        return _figure(estimate.mean)
    low, high = estimate.interval()
    ends = (estimate.mean, low, high)
    figures = ("-" if math.isnan(x) else to_precision(x + 0, (high - low) / 2) for x in ends)
    return "{} [{}, {}]".format(*figures)


def table(rows: Iterable[Sequence[str]]) -> str:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def heading(result: Any) -> str:
    origin = result.origin
    seeds = f", seed {', '.join(map(str, origin.seeds))}" if origin.seeds else ""
    cut = f", {result.timed_out:.1%} timed out" if result.timed_out else ""
    sample = f"{result.episodes:,} episodes{seeds}, gamma {origin.gamma:g}{cut}"
    played = origin.policy or origin.method
    target = f"; target {origin.algorithm.target}" if origin.algorithm.target else ""
    return f"{origin.environment}, {played}: {sample}{target}"


def _fields(record: Any, *names: str) -> Data:
    return {name: for_json(getattr(record, name)) for name in names}


def _about(result: Any, kind: str) -> Data:
    origin = _fields(result.origin, "environment", "policy", "method", "gamma", "seeds", "version")
    return {"kind": kind, **origin, **_fields(result, "episodes", "timed_out")}


def _judged(assessment: Assessment) -> Data:
    figures = _fields(assessment, "exact_return", "regret")
    return figures | {"best_return": for_json(assessment.optimum)}


def _pairs(mapping: Any, name: str) -> list[Data]:
    return [{"state": for_json(state), name: for_json(value)} for state, value in mapping.items()]


def _predictions_text(results: Sequence[Any]) -> str:
    """Folds of one stream side by side, with the exact values of the first."""
    first, assessment = results[0], Assessment(results[0])
    states = [state for state in assessment.key_states if all(state in each for each in results)]
    columns = [["", "episode return", *(repr(built_in(state)) for state in states)]]
    for result in results:
        estimates = [result.episode_return, *(result[state] for state in states)]
        method = result.origin.algorithm
        name = (method.setting("estimator") or method.name).strip("'")
        columns.append([f"{name} [95%]", *map(_with_interval, estimates)])
    if truth := assessment.truth:
        columns.append(["exact", *map(_figure, [truth.episode_return, *map(truth.v.get, states)])])
    lines = [f"Prediction: {heading(first)}", table(zip(*columns, strict=True))]
    if len(first) > len(states):
        lines.append(f"  and {len(first) - len(states):,} more states")
    return "\n".join([*lines, *diagnostics.lines(results)])


def _ends(low: float, high: float) -> Data:
    return {"low": for_json(low), "high": for_json(high)}


def _estimate(estimate: Any, low: float, high: float) -> Data:
    return _fields(estimate, "mean", "stderr", "count") | _ends(low, high)


def _prediction_data(result: Any) -> Data:
    whole, v = result.episode_return, result.v
    ends = np.full((2, len(v.mean)), np.nan) if v.kind.no_interval else v.intervals()
    lows, highs = (each[v.numbers] for each in ends)
    return _about(result, "prediction") | {
        "episode_return": _estimate(whole, *whole.interval()) | {"caveat": whole.caveat or None},
        "exact_return": for_json(Assessment(result).exact_return),
        **diagnostics.data(result),
        "v": [
            {"state": for_json(state), **_estimate(estimate, low, high)}
            for (state, estimate), low, high in zip(v.items(), lows, highs, strict=True)
        ],
    }


def _distribution_text(result: ReturnDistribution) -> str:
    mean = _with_interval(result.episode_return)
    spread = {"mean [95%]": mean, "standard deviation": _figure(result.std)}
    rows = [["share", "quantile [95%]", "mean up to there (CVaR) [95%]"]]
    for share in USUAL_SHARES if result.episodes else ():
        figures = result.quantile(share), result.cvar(share)
        rows.append([f"{share:.0%}", *("{} [{}, {}]".format(*each.written()) for each in figures)])
    return f"Returns: {heading(result)}\n{table(spread.items())}\n\n{table(rows)}"


def _distribution_data(result: ReturnDistribution) -> Data:
    def listed(figure: Callable[[float], Any]) -> list[Data]:
        figures = {share: figure(share) for share in USUAL_SHARES if result.episodes}
        return [
            {"share": p, **_fields(f, "value"), **_ends(*f.interval())} for p, f in figures.items()
        ]

    mean = result.episode_return
    return _about(result, "distribution") | {
        "episode_return": _estimate(mean, *mean.interval()),
        **_fields(result, "std", "groups", "relative_error"),
        "quantiles": listed(result.quantile),
        "cvar": listed(result.cvar),
    }


def _run_text(run: Any) -> str:
    assessment, rows = Assessment(run), {}
    if last := assessment.outcomes:
        rates = f"; won {last.win:.1%}, drew {last.draw:.1%}, lost {last.loss:.1%}"
        window = f"{_figure(last.mean)} in the last {last.episodes:,} episodes"
        rows[assessment.played_return] = window + rates if assessment.contest else window
    for of, mean in assessment.late_means.items():
        rows[f"  their {of}"] = (
            f"{_figure(mean)}, with no discount" if of == "score" else _figure(mean)
        )
    if evaluation := run.evaluation:
        afresh = f"in {counted(evaluation.episodes, 'fresh episode')}"
        rows["return of the greedy policy"] = "none: an episode did not end"
        if not evaluation.endless:
            rows["return of the greedy policy"] = (
                f"{_with_interval(evaluation.episode_return)} {afresh}"
            )
        if not evaluation.endless and assessment.gamma < 1:
            rows["  its score"] = f"{_figure(evaluation.score.mean)}, with no discount"
    for name, value in (("greedy", assessment.exact_return), ("best", assessment.optimum)):
        if not math.isnan(value):
            rows[f"return of the {name} policy"] = f"{_figure(value)}, exactly"
    why = next(iter(assessment.refusals.values()), "").partition(". ")[0]
    rows["exact regret"] = f"unknown: {why}" if why else _figure(assessment.regret)
    undecided = len(assessment.undecided)
    rows["states visited"] = f"{len(run.policy):,}"
    rows["close calls"] = f"{undecided:,} undecided, which is no measure of convergence"
    if run.abandoned:
        rows["abandoned for looping"] = f"{run.abandoned:,} episodes"
    return f"Control: {heading(run)}\n{table(rows.items())}\n{assessment.advice}".rstrip()


def _evaluation(evaluation: Any) -> Data:
    estimates = {name: getattr(evaluation, name) for name in ("episode_return", "score")}
    told = {k: None if e is None else _estimate(e, *e.interval()) for k, e in estimates.items()}
    return _fields(evaluation, "episodes", "endless", "timed_out") | told


def _run_data(run: Any) -> Data:
    assessment = Assessment(run)
    last = assessment.outcomes
    return _about(run, "run") | {
        **_fields(run, "abandoned", "undecided"),
        "exploring": last
        and _fields(last, "mean", "win", "draw", "loss", "episodes") | assessment.late_means,
        "evaluation": run.evaluation and _evaluation(run.evaluation),
        "advice": assessment.advice or None,
        **_judged(assessment),
        "greedy": _pairs(run.policy, "action"),
    }


def of_results(groups: Sequence[Sequence[Any]], written: dict[str, str]) -> Summary:
    """Each group is one run, or folds of one stream."""

    def text(group: Sequence[Any]) -> str:
        if isinstance(group[0], ReturnDistribution):
            return _distribution_text(group[0])
        return _run_text(group[0]) if isinstance(group[0], mc.Run) else _predictions_text(group)

    def data(result: Any) -> Data:
        if isinstance(result, ReturnDistribution):
            return _distribution_data(result)
        return _run_data(result) if isinstance(result, mc.Run) else _prediction_data(result)

    return _summary(
        lambda: map(text, groups), lambda: [data(r) for g in groups for r in g], written
    )


def of_solution(
    model: Any, best: Any, values: Any, policy: Any, written: dict[str, str]
) -> Summary:
    """`values` are those of `policy` or, if that is None, of the best one."""
    assessment = Assessment(values)

    def text() -> Iterable[str]:
        rows = {"return of the best policy": _figure(best.episode_return)}
        if policy is not None:
            rows["return of this policy"] = _figure(assessment.exact_return)
            rows["regret"] = _figure(assessment.regret)
        title = f"Exact: {model.name}: {len(values.v):,} states, gamma {best.gamma:g}"
        yield f"{title}\n{table(rows.items())}"
        lines, names = [["state", "value", "best action"]], Names(model.drawing)
        for state in assessment.key_states:
            actions = " or ".join(map(names.action, best.best.get(state, ())))
            lines.append([repr(built_in(state)), _figure(values.v.get(state)), actions])
        yield table(lines)

    def data() -> list[Data]:
        about = _fields(assessment, "environment", "gamma") | {"version": mc.__version__}
        v = None if values.v.refusal else _pairs(values.v, "value")
        by_state = {"v": v, "v_refusal": values.v.refusal, "best": _pairs(best.best, "actions")}
        return [{"kind": "solution", **about, **_judged(assessment), **by_state}]

    return _summary(text, data, written)
