"""What the command prints: a few lines for people, or everything as JSON for scripts."""

import math
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import mcpure as mc
from mcpure.core.estimate import to_precision

_SHOWN = 5


class Summary(NamedTuple):
    """Only the form that is wanted gets computed."""

    text: Callable[[], str]
    data: Callable[[], dict[str, Any]]


def plain(value: Any) -> Any:
    """A number or a state for JSON, which has no NaN or infinity."""
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else None
    return [plain(part) for part in value] if isinstance(value, tuple) else repr(value)


def _exactly(result: Any, compute: Callable[[], Any]) -> tuple[Any, str]:
    """An exact answer, or else why there is none."""
    if result.origin.table is None:
        return None, "there is no model"
    try:
        return compute(), ""
    except ValueError as error:
        return None, str(error).partition(". ")[0]


def _figure(value: float | None) -> str:
    return "-" if value is None or math.isnan(value) else f"{value + 0:.5g}"


def _state(state: Any) -> str:
    return repr(tuple(state) if isinstance(state, tuple) else state)


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _key_states(table: Any, known: Any, weight: Callable[[Any], float]) -> list[Any]:
    """Those that the environment points out, or else the weightiest."""
    drawing = getattr(table, "drawing", None)
    keys = [state for state in getattr(drawing, "key_states", ()) if state in known]
    return (keys or sorted(known, key=weight, reverse=True))[:_SHOWN]


def _heading(result: Any) -> str:
    origin = result.origin
    seeds = f", seed {', '.join(map(str, origin.seeds))}" if origin.seeds else ""
    cut = f", {result.timed_out:.1%} timed out" if result.timed_out else ""
    played = f", {origin.policy}" if origin.policy else f", {origin.method}"
    sample = f"{result.episodes:,} episodes{seeds}, gamma {origin.gamma:g}{cut}"
    return f"{origin.environment}{played}: {sample}"


def _about(result: Any, kind: str) -> dict[str, Any]:
    names = ("environment", "policy", "method", "gamma", "seeds", "version")
    origin = {name: plain(getattr(result.origin, name)) for name in names}
    return {"kind": kind, **origin, "episodes": result.episodes, "timed_out": result.timed_out}


def _with_interval(estimate: Any) -> str:
    low, high = estimate.interval()
    figures = (
        "-" if math.isnan(x) else to_precision(x + 0, (high - low) / 2)
        for x in (estimate.mean, low, high)
    )
    return "{} [{}, {}]".format(*figures)


def predictions_text(results: Sequence[Any]) -> str:
    """Folds of one stream side by side, with the exact values of the first."""
    first = results[0]
    states = _key_states(first.origin.table, first, lambda state: first[state].count)
    columns = [["", "episode return", *map(_state, states)]]
    for result in results:
        estimates = [result.episode_return, *(result[state] for state in states)]
        name = result.origin.method.replace(f"(gamma={result.origin.gamma})", "")
        columns.append([f"{name} [95%]", *map(_with_interval, estimates)])
    exact, _ = _exactly(first, lambda: mc.exact.of(first))
    if exact is not None:
        values = [exact.episode_return, *map(exact.v.get, states)]
        columns.append(["exact", *map(_figure, values)])
    more = [f"  and {len(first) - len(states):,} more states"] * (len(first) > len(states))
    rows = list(zip(*columns, strict=True))
    return "\n".join([f"Prediction: {_heading(first)}", *_table(rows), *more])


def _estimate(estimate: Any, low: float, high: float) -> dict[str, Any]:
    mean, stderr = plain(estimate.mean), plain(estimate.stderr)
    ends = {"low": plain(low), "high": plain(high)}
    return {"mean": mean, "stderr": stderr, "count": estimate.count, **ends}


def prediction_data(result: Any) -> dict[str, Any]:
    whole, v = result.episode_return, result.v
    lows, highs = (ends[v.numbers] for ends in v.intervals())
    return _about(result, "prediction") | {
        "episode_return": _estimate(whole, *whole.interval()),
        "exact_return": plain(_exactly(result, lambda: mc.exact.of(result).episode_return)[0]),
        "v": [
            {"state": plain(state), **_estimate(estimate, low, high)}
            for (state, estimate), low, high in zip(v.items(), lows, highs, strict=True)
        ],
    }


def _judged(run: Any) -> tuple[float | None, float | None, str]:
    """What the greedy policy and the best one are worth, and why either is unknown."""
    table, gamma = run.origin.table, run.origin.gamma
    worth, why = _exactly(run, lambda: mc.exact.of(run).episode_return)
    best, why_no_best = _exactly(run, lambda: mc.exact.solve(table, gamma).episode_return)
    return worth, best, why or why_no_best


def _regret(run: Any) -> float:
    """As in `mc.exact.of`, the policy acts at random where the run never went."""
    policy = run.policy.otherwise(mc.uniform)
    return float(mc.exact.regret(run.origin.table, policy, run.origin.gamma))


def _outcomes(run: Any) -> Any:
    try:
        return run.history.outcomes()
    except ValueError:  # No episode ended in the last tenth.
        return None


def run_text(run: Any) -> str:
    rows, (worth, best, why) = [], _judged(run)
    if last := _outcomes(run):
        contest = getattr(getattr(run.origin.table, "drawing", None), "contest", False)
        rates = f"; won {last.win:.1%}, drew {last.draw:.1%}, lost {last.loss:.1%}" * contest
        window = f"{_figure(last.mean)} in the last {last.episodes:,} episodes"
        rows.append(["return while exploring", window + rates])
    for name, value in (("greedy policy", worth), ("best policy", best)):
        if value is not None:
            rows.append([f"return of the {name}", f"{_figure(value)}, exactly"])
    rows.append(["exact regret", f"unknown: {why}" if why else _figure(_regret(run))])
    undecided = sum(state in run.policy for state in run.undecided)
    rows.append(["states visited", f"{len(run.policy):,}, of which {undecided:,} are undecided"])
    if run.abandoned:
        rows.append(["abandoned for looping", f"{run.abandoned:,} episodes"])
    return "\n".join([f"Control: {_heading(run)}", *_table(rows)])


def _pairs(mapping: Any, name: str) -> list[dict[str, Any]]:
    return [{"state": plain(state), name: plain(value)} for state, value in mapping.items()]


def run_data(run: Any) -> dict[str, Any]:
    last, (worth, best, why) = _outcomes(run), _judged(run)
    names = ("mean", "win", "draw", "loss", "episodes")
    return _about(run, "run") | {
        "abandoned": run.abandoned,
        "exploring": last and {name: plain(getattr(last, name)) for name in names},
        "exact_return": plain(worth),
        "best_return": plain(best),
        "regret": None if why else plain(_regret(run)),
        "greedy": _pairs(run.policy, "action"),
        "undecided": plain(run.undecided),
    }


def of_results(groups: Iterable[Sequence[Any]], written: dict[str, str]) -> Summary:
    """Each group is one run, or folds of one stream."""

    def text() -> str:
        parts = [
            run_text(group[0]) if isinstance(group[0], mc.Run) else predictions_text(group)
            for group in groups
        ]
        return "\n\n".join([*parts, *_wrote(written)])

    def data() -> dict[str, Any]:
        results = [
            run_data(result) if isinstance(result, mc.Run) else prediction_data(result)
            for group in groups
            for result in group
        ]
        return {"results": results, "written": written}

    return Summary(text, data)


def _wrote(written: dict[str, str]) -> list[str]:
    return [f"Wrote {', '.join(written.values())}"] if written else []


def of_solution(
    table: Any, best: Any, values: Any, policy: Any, written: dict[str, str]
) -> Summary:
    """`values` are those of `policy` or, if that is None, of the best one."""
    gamma = best.gamma
    regret = 0.0 if policy is None else mc.exact.regret(table, policy, gamma)

    def text() -> str:
        rows = [["return of the best policy", _figure(best.episode_return)]]
        if policy is not None:
            rows.append(["return of this policy", _figure(values.episode_return)])
            rows.append(["regret", _figure(regret)])
        moves = {move.action: move.name for move in getattr(table.drawing, "moves", ())}
        states = [
            [
                _state(state),
                _figure(values.v[state]),
                " or ".join(moves.get(a) or repr(a) for a in best.best.get(state, ())),
            ]
            for state in _key_states(table, values.v, lambda state: 0)
        ]
        heading = f"Exact: {table.name}: {len(values.v):,} states, gamma {gamma:g}"
        lines = [heading, *_table(rows), "", *_table([["state", "value", "best action"], *states])]
        return "\n\n".join(["\n".join(lines), *_wrote(written)])

    def data() -> dict[str, Any]:
        solution = {
            "kind": "solution",
            "environment": table.name,
            "gamma": gamma,
            "version": mc.__version__,
            "exact_return": plain(values.episode_return),
            "best_return": plain(best.episode_return),
            "regret": plain(regret),
            "v": _pairs(values.v, "value"),
            "best": _pairs(best.best, "actions"),
        }
        return {"results": [solution], "written": written}

    return Summary(text, data)
