"""Code that makes a report's results again.

A result records its environment, policy and method as text. That text becomes code only where it
is plain calls of mcpure's own names on literals. Anything else is left for the reader to fill in,
and appears only inside a string or a comment.
"""

import ast
import pkgutil
import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from mcpure.exact import Solution, Values
from mcpure.reporting.entries import Entry
from mcpure.reporting.sheet import PredictionSheet, Sheet
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

_READY_MADE = "mcpure.envs"
_PLAIN = (ast.Call, ast.keyword, ast.Constant, ast.Tuple, ast.List, ast.UnaryOp, ast.USub, ast.Load)
_WIDTH = 88


def _modules() -> Iterator[Any]:
    """The ready-made environments' modules; those already loaded first, which is usually enough."""
    found = pkgutil.iter_modules(import_module(_READY_MADE).__path__, f"{_READY_MADE}.")
    for name in sorted((each.name for each in found), key=lambda name: name not in sys.modules):
        with suppress(ImportError):
            yield import_module(name)


def _is_at_home(value: object, module: Any) -> bool:
    return f"{getattr(value, '__module__', '')}.".startswith(f"{module.__name__}.")


class _Script:
    """A script being written."""

    def __init__(self) -> None:
        self.imports: dict[str, set[str]] = {}
        self.lines: list[str] = []
        self.variables: dict[Hashable, str] = {}
        self.stems: list[str] = []
        self.complete = True

    def fresh(self, stem: str) -> str:
        self.stems.append(stem)
        return stem + f"_{self.stems.count(stem)}" * (self.stems.count(stem) > 1)

    def blank(self, stem: str, what: str, key: Hashable = None) -> str:
        """A variable for the reader to fill in."""
        self.complete = False
        if key is None or (stem, key) not in self.variables:
            name = self.variables[stem, key] = self.fresh(stem)
            self.lines.append(f"{name} = ...  # {what}")
        return self.variables[stem, key]

    def _resolved(self, name: str, called: bool, own: bool) -> tuple[str | None, str] | None:
        """The module to import `name` from, if any, and how to write it."""

        def fits(value: object) -> bool:
            return callable(value) if called else repr(value) == name

        if name.startswith("_"):
            return None
        with suppress(AttributeError, ImportError):
            value = getattr(import_module("mcpure"), name)
            ready_made = _is_at_home(value, import_module(_READY_MADE))
            if fits(value) and (ready_made or (own and (isinstance(value, type) or not called))):
                return None, f"mc.{name}"
        for module in _modules():
            value = getattr(module, name, None)
            if fits(value) and _is_at_home(value, module):
                return module.__name__, name
        return None

    def code(self, text: str, own: bool = True) -> str | None:
        """`text` as code, if that is safe and whole. `own` admits mcpure's stages and learners."""
        try:
            tree = ast.parse(text, mode="eval").body
        except (SyntaxError, ValueError, RecursionError):
            return None
        nodes, needed = list(ast.walk(tree)), []
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            if isinstance(node, ast.Name):
                if (found := self._resolved(node.id, node in called, own)) is None:
                    return None
                node.id = found[1]
                needed.append(found)
            elif not isinstance(node, _PLAIN) or getattr(node, "value", None) is Ellipsis:
                return None
        if not isinstance(tree, ast.Call | ast.Name):
            return None
        for module, name in needed:
            if module:
                self.imports.setdefault(module, set()).add(name)
        return ast.unparse(tree)

    def either(self, text: str, stem: str, key: Hashable = None) -> str:
        return self.code(text) or self.blank(stem, f"Your own: {text!r}", (text, key))

    def environment(self, sheet: Sheet) -> str:
        digest = sheet.table.digest if sheet.table else None
        key = sheet.environment, digest
        if ("environment", key) not in self.variables:
            if (code := self.code(sheet.environment, own=False)) is None:
                return self.blank("environment", f"Your own: {sheet.environment!r}", key)
            name = self.variables["environment", key] = self.fresh("environment")
            self.lines.append(f"{name} = {code}")
            if digest:  # Anyone's class can have a ready-made one's name.
                check = f"mc.tabulate({name}).digest.startswith({digest[:8]!r})"
                self.lines.append(f'assert {check}, "not the same task"')
        return self.variables["environment", key]

    def call(self, start: str, arguments: Sequence[str], indent: str = "") -> str:
        line = f"{start}({', '.join(arguments)})"
        if len(indent + line) <= _WIDTH and "\n" not in line:
            return line
        return f"{start}(\n" + "".join(f"{indent}    {a},\n" for a in arguments) + f"{indent})"


def _fold(script: _Script, sheet: PredictionSheet) -> str:
    origin = sheet.result.origin
    if not sheet.off_policy:
        return script.either(origin.method, "fold")
    target = script.either(sheet.policy_name, "target", origin.recipe)
    rest = origin.method.rpartition(", estimator=")[2]
    stage = script.code(f"off_policy(None, estimator={rest.replace('q=...', 'q=None')}")
    if stage is None:
        return script.blank("fold", f"Your own: {origin.method!r}")
    if "q=None" in stage:
        stage = stage.replace("q=None", f"q={script.blank('q', 'Your guess at Q', origin.recipe)}")
    return stage.replace("(None", f"({target}", 1)


def _pipeline(script: _Script, entry: Entry) -> str:
    """The expression that makes an entry's results."""
    sheet, first = entry.sheet, entry.first
    if isinstance(first, Values):
        environment = script.environment(sheet)
        if isinstance(first, Solution):
            return f"mc.exact.solve({environment}, gamma={sheet.gamma})"
        policy = script.blank("policy", "The policy that was evaluated")
        return f"mc.exact.evaluate({environment}, {policy}, gamma={sheet.gamma})"
    origin = first.origin
    whole = all(isinstance(seed, int) and start == 0 for seed, start, _ in origin.used)
    if isinstance(sheet, PredictionSheet) and not (whole and origin.used and origin.problem):
        episodes = script.blank("episodes", "The same episodes: a log, or your own", origin.used)
        return f"pipe({episodes}, {_fold(script, sheet)})"
    environment = script.environment(sheet)
    if isinstance(sheet, PredictionSheet):
        policy = script.either(origin.policy or "", "policy", origin.problem)
        source, rest, folds = f"mc.play({policy}", "", [_fold(script, sheet)]
    else:
        learner = script.either(origin.method, "learner", origin.recipe)
        source, rest, folds = f"mc.control({learner}", f", gamma={origin.gamma}", []
    used = [(seed, stop) for result in entry.results for seed, _, stop in result.origin.used]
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
    writing, items = _Script(), []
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
        plain = repr([tuple(s) if isinstance(s, tuple) else s for s in key_states])
        try:
            plain = repr(ast.literal_eval(plain))
        except (SyntaxError, ValueError):
            plain = writing.blank("key_states", f"Your own: {plain!r}")
        arguments.append(f"key_states={plain}")
    imports = [
        f"from {m} import {', '.join(sorted(n))}" for m, n in sorted(writing.imports.items())
    ]
    lines = ["from toolz import pipe", "", "import mcpure as mc", *imports, "", *writing.lines]
    lines.append("results = {\n" + "".join(f"    {item},\n" for item in items) + "}")
    page = [writing.call("mc.report", arguments, "    "), "mc.save_html('report.html')"]
    return "\n".join([*lines, writing.call("pipe", page)]) + "\n", writing.complete
