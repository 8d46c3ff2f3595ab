"""Code that makes a report's results again."""

from collections.abc import Sequence
from typing import Any

from mcpure.exact import Solution, Values
from mcpure.reporting.entries import Entry
from mcpure.reporting.script import Script, literal, plain
from mcpure.reporting.sheet import PredictionSheet, Sheet
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run


def _fold(script: Script, sheet: PredictionSheet) -> str:
    origin = sheet.result.origin
    if not sheet.off_policy:
        return script.either(origin.method, "fold")
    target = script.policy(sheet.policy_name, "target", sheet, origin.target)
    rest = origin.method.rpartition(", estimator=")[2]
    stage = script.code(f"off_policy(None, estimator={rest.replace('q=...', 'q=None')}")
    if stage is None:
        return script.blank("fold", f"Your own: {origin.method!r}")
    if "q=None" in stage:
        stage = stage.replace(
            "q=None", f"q={script.blank('q', 'Your guess at Q', origin.method_fingerprint)}"
        )
    return stage.replace("(None", f"({target}", 1)


def _exact(script: Script, sheet: Sheet) -> str:
    visiting = sheet.result.v.visiting
    if visiting.behaviour is not visiting.target:
        return f"mc.exact.of({script.blank('prediction', 'The off-policy prediction')})"
    environment = script.environment(sheet)
    if isinstance(sheet.result, Solution):
        return f"mc.exact.solve({environment}, gamma={sheet.gamma})"
    policy = script.blank("policy", "The policy that was evaluated")
    every = ", every_visit=True" * visiting.every_visit
    return f"mc.exact.evaluate({environment}, {policy}, gamma={sheet.gamma}{every})"


def _pipeline(script: Script, entry: Entry) -> str:
    """The expression that makes an entry's results."""
    sheet, first = entry.sheet, entry.first
    if isinstance(first, Values):
        return _exact(script, sheet)
    origin = first.origin
    whole = all(isinstance(seed, int) and start == 0 for seed, start, _ in origin.episode_ranges)
    # Episodes that were handled one by one may have been chosen or changed on the way.
    streamed = origin.table is not None or getattr(first, "settled", None) is not None
    if isinstance(sheet, PredictionSheet) and not (whole and streamed):
        episodes = script.blank("episodes", "The same episodes: a log, or your own", origin.runs)
        return f"pipe({episodes}, {_fold(script, sheet)})"
    environment = script.environment(sheet)
    if isinstance(sheet, PredictionSheet):
        policy = script.policy(origin.policy or "", "policy", sheet, origin.behaviour)
        source, rest, folds = f"mc.play({policy}", "", [_fold(script, sheet)]
    else:
        learner = script.either(origin.method, "learner", origin.method_fingerprint)
        source, rest, folds = f"mc.control({learner}", f", gamma={origin.gamma}", []
        if any(run.abandoned for run in entry.results):  # A run does not record the option.
            script.lines.append("# Give mc.control your max_steps=, if you had one.")
    used = [
        (seed, stop) for result in entry.results for seed, _, stop in result.origin.episode_ranges
    ]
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
        kinds = {Prediction: "values", Run: "run", Values: "exact"}
        stem = next((stem for kind, stem in kinds.items() if isinstance(entry.first, kind)), None)
        if stem is None:
            name = writing.blank("estimate", "An estimate does not record how it was made")
        else:
            code, name = _pipeline(writing, entry), writing.fresh(stem)
            writing.lines.append(f"{name} = {code}")
        writing.lines.append("")
        items.append(f"{entry.label!r}: {name}")
    arguments = ["results", f"title={title!r}", *[f"window={window}"] * (window is not None)]
    if key_states is not None:
        states = repr(list(map(plain, key_states)))
        states = literal(states) or writing.blank("key_states", f"Your own: {states!r}")
        arguments.append(f"key_states={states}")
    imports = [
        f"from {m} import {', '.join(sorted(n))}" for m, n in sorted(writing.imports.items())
    ]
    lines = ["from toolz import pipe", "", "import mcpure as mc", *imports, "", *writing.lines]
    lines.append("results = {\n" + "".join(f"    {item},\n" for item in items) + "}")
    page = [writing.call("mc.report", arguments, "    "), "mc.save_html('report.html')"]
    return "\n".join([*lines, writing.call("pipe", page)]) + "\n", writing.complete
