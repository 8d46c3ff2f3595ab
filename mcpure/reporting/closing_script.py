"""Code that makes a report's results again."""

from collections.abc import Sequence
from typing import Any

from mcpure.core.estimate import Estimate
from mcpure.core.labels import built_in
from mcpure.exact import Solution, Values
from mcpure.reporting.entries import Entry
from mcpure.reporting.script_writer import Script, literal
from mcpure.reporting.state_view import StateView
from mcpure.results.run import Run
from mcpure.tabular.policy import rolled


def _fold(script: Script, view: StateView) -> str:
    origin = view.result.origin
    if (target := origin.algorithm.target) is None:
        return script.method(origin, "fold")
    return script.method(origin, "fold", script.policy(target, "target", view, view.target))


def _exact(script: Script, view: StateView) -> str:
    values = view.result
    if values.behaviour is not values.target:
        return f"mc.exact.of({script.blank('prediction', 'The off-policy prediction')})"
    environment = script.environment(view)
    if isinstance(view.result, Solution):
        return f"mc.exact.solve({environment}, gamma={view.gamma})"
    policy = script.policy(values.policy_name, "policy", view, values.target)
    every = ", every_visit=True" if values.every_visit else ""
    return f"mc.exact.evaluate({environment}, {policy}, gamma={view.gamma}{every})"


def _pipeline(script: Script, entry: Entry) -> str:
    """The expression that makes an entry's results."""
    view, first = entry.view, entry.first
    if isinstance(first, Values):
        return _exact(script, view)
    origin = first.origin
    whole = all(isinstance(seed, int) and start == 0 for seed, start, _ in origin.episode_ranges)
    # Episodes that were handled one by one may have been chosen or changed on the way.
    streamed = origin.table is not None or getattr(first, "resume_point", None) is not None
    if not isinstance(first, Run) and not (whole and streamed):
        episodes = script.blank("episodes", "The same episodes: a log, or your own", origin.runs)
        return f"pipe({episodes}, {_fold(script, view)})"
    environment = script.environment(view)
    if not isinstance(first, Run):
        played = origin.table and rolled(origin.table, origin.behaviour)
        policy = script.policy(origin.policy or "", "policy", view, played)
        source, rest, folds = f"mc.play({policy}", "", [_fold(script, view)]
    else:
        learner = script.method(origin, "learner")
        source, rest, folds = f"mc.control({learner}", f", gamma={origin.gamma}", []
        if any(run.abandoned for run in entry.results):  # A run does not record the option.
            script.lines.append("# Give mc.control your max_steps=, if you had one.")
    used = [(seed, stop) for each in entry.results for seed, _, stop in each.origin.episode_ranges]
    if entry.repeated and len({stop for _, stop in used}) == 1:
        seeds = [seed for seed, _ in used]
        which = len(seeds) if seeds == list(range(len(seeds))) else seeds
        stages = [f"{source}, episodes={used[0][1]:_}{rest})", *folds, f"seeds={which}"]
        return script.call("pipe", [environment, script.call("mc.repeat", stages, "    ")])
    if len(used) == 1:
        stage = f"{source}, episodes={used[0][1]:_}, seed={used[0][0]}{rest})"
        return script.call("pipe", [environment, stage, *folds])
    each = ", ".join([environment, f"{source}, episodes=episodes, seed=seed{rest})", *folds])
    listed = f"[\n    pipe({each})\n    for seed, episodes in {used}\n]"
    return listed if entry.repeated else f"mc.merge(*{listed})"


def script(
    entries: Sequence[Entry], title: str, key_states: Sequence[Any] | None, window: int | None
) -> tuple[str, bool]:
    """The code, and whether it runs as it stands."""
    writing, items = Script(), []
    for entry in entries:
        if isinstance(entry.first, Estimate):
            name = writing.blank("estimate", "An estimate does not record how it was made")
        else:
            stem = {Run: "run", Values: "exact", Solution: "exact"}.get(type(entry.first), "values")
            code, name = _pipeline(writing, entry), writing.fresh(stem)
            writing.lines.append(f"{name} = {code}")
        writing.lines.append("")
        items.append(f"{entry.label!r}: {name}")
    arguments = ["results", f"title={title!r}"]
    if window is not None:
        arguments.append(f"window={window}")
    if key_states is not None:
        states = repr(list(map(built_in, key_states)))
        states = literal(states) or writing.blank("key_states", f"Your own: {states!r}")
        arguments.append(f"key_states={states}")
    imports = [
        f"from {m} import {', '.join(sorted(n))}" for m, n in sorted(writing.imports.items())
    ]
    lines = ["from toolz import pipe", "", "import mcpure as mc", *imports, "", *writing.lines]
    lines.append("results = {\n" + "".join(f"    {item},\n" for item in items) + "}")
    page = [writing.call("mc.report", arguments, "    "), "mc.save_html('report.html')"]
    return "\n".join([*lines, writing.call("pipe", page)]) + "\n", writing.complete
