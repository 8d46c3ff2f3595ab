"""Writing a script out of what results record.

A result records its environment, policy and method as text. That text becomes code only where it
is plain calls of mcpure's own names on literals. Anything else is left for the reader to fill in,
and appears only inside a string or a comment.
"""

import ast
import pkgutil
import re
import sys
import warnings
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from mcpure.core.labels import built_in
from mcpure.exact import Solution
from mcpure.reporting.state_view import StateView
from mcpure.tabular.policy import AnyTabularPolicy, TabularPolicy

_READY_MADE = "mcpure.envs"
_PLAIN = (ast.Call, ast.keyword, ast.Constant, ast.UnaryOp, ast.USub, ast.Load)
_COLLECTIONS = (ast.Tuple, ast.List, ast.Dict)
_WIDTH, _MOST_SPELLED = 88, 64


def _modules() -> Iterator[Any]:
    """The ready-made environments' modules; those already loaded first, which is usually enough."""
    found = pkgutil.iter_modules(import_module(_READY_MADE).__path__, f"{_READY_MADE}.")
    for name in sorted((each.name for each in found), key=lambda name: name not in sys.modules):
        with suppress(ImportError):
            yield import_module(name)


def _is_at_home(value: object, module: Any) -> bool:
    return f"{getattr(value, '__module__', '')}.".startswith(f"{module.__name__}.")


def _parsed(text: str) -> ast.expr | None:
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A name is under no duty to be good Python.
        return ast.parse(text, mode="eval").body
    return None


def literal(text: str) -> str | None:
    """`text` written afresh, if it is nothing but a literal."""
    with suppress(ValueError, TypeError):
        if (tree := _parsed(text)) is not None and ast.literal_eval(tree) is not Ellipsis:
            return ast.unparse(tree)
    return None


def _is_optimal(policy: AnyTabularPolicy, solution: Solution) -> bool:
    """Whether it is the solution's own policy, and so plays the same episodes."""
    steps = range(policy.table.time_limit or 1)
    return all(np.array_equal(policy.at(step), solution.target.at(step)) for step in steps)


def _constant(name: str) -> str | None:
    """The code for a policy that is named as the command names `always:ACTION`."""
    match _parsed(name):
        case ast.Call(func=ast.Name(id="always"), args=[action], keywords=[]):
            written = literal(ast.unparse(action))
            return written and f"lambda state: {written}"
    return None


def _spelled(policy: AnyTabularPolicy | None) -> str | None:
    """A small policy as a dict, from the probabilities with which it acted."""
    if not isinstance(policy, TabularPolicy) or policy.table.rows > _MOST_SPELLED:
        return None
    table, chance = policy.table, policy.probability
    odds: dict[object, dict[object, float]] = {}
    for pair, probability in zip(table.pair_of.tolist(), chance.tolist(), strict=True):
        if probability:
            state, action = table.index.pair(pair)
            odds.setdefault(built_in(state), {})[action] = probability
    written = [literal(repr({s: next(iter(a)) if len(a) == 1 else a})) for s, a in odds.items()]
    entries = [f"{entry[1:-1]}," for entry in written if entry]
    if len(entries) < len(written):
        return None
    across = max(_WIDTH // (max(map(len, entries), default=0) + 2), 1)
    lines = (" ".join(entries[at : at + across]) for at in range(0, len(entries), across))
    return "{\n" + "".join(f"    {line}\n" for line in lines) + "}"


class Script:
    """A script being written."""

    def __init__(self) -> None:
        self.imports: dict[str, set[str]] = {}
        self.lines: list[str] = []
        self.variables: dict[Hashable, str] = {}
        self.stems: list[str] = []
        self.complete = True

    def fresh(self, stem: str) -> str:
        self.stems.append(stem)
        return f"{stem}_{count}" if (count := self.stems.count(stem)) > 1 else stem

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
        if (tree := _parsed(text)) is None:
            return None
        nodes, needed = list(ast.walk(tree)), []
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            if isinstance(node, ast.Name):
                if (found := self._resolved(node.id, node in called, own)) is None:
                    return None
                node.id = found[1]
                needed.append(found)
            elif (
                not isinstance(node, _PLAIN + _COLLECTIONS)
                or getattr(node, "value", None) is Ellipsis
            ):
                return None
        if not isinstance(tree, ast.Call | ast.Name):
            return None
        for module, name in needed:
            if module:
                self.imports.setdefault(module, set()).add(name)
        return ast.unparse(tree)

    def either(self, text: str, stem: str, key: Hashable = None) -> str:
        return self.code(text) or self.blank(stem, f"Your own: {text!r}", (text, key))

    def policy(self, text: str, stem: str, view: StateView, acted: AnyTabularPolicy | None) -> str:
        """By its name if it is ready-made or optimal, or else spelled out if it is small."""
        if code := self.code(text) or _constant(text):
            return code
        if acted and view.solution and _is_optimal(acted, view.solution):
            return f"mc.exact.solve({self.environment(view)}, gamma={view.gamma}).policy"
        key = text, acted or view.result.origin.task_fingerprint
        if (stem, key) not in self.variables:
            if (spelled := _spelled(acted)) is None:
                return self.blank(stem, f"Your own: {text!r}", key)
            self.variables[stem, key] = name = self.fresh(stem)
            self.lines += [f"# {text!r}, as it acted:", f"{name} = {spelled}"]
        return self.variables[stem, key]

    def _gymnasium(self, view: StateView) -> str | None:
        """The code for a name such as `FrozenLake-v1(is_slippery=False)`."""
        found = re.fullmatch(r"([\w/-]+-v\d+)(\(.*\))?(, stepped)?", view.environment)
        call = found and _parsed(f"make{found[2] or '()'}")
        if not (found and isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            return None
        options = {each.arg: ast.unparse(each.value) for each in call.keywords}
        if call.args or None in options or not all(map(literal, options.values())):
            return None
        ours = [
            f"{key}={options.pop(key)}" for key in ("time_limit", "action_mask") if key in options
        ]
        made = ", ".join([repr(found[1]), *(f"{key}={value}" for key, value in options.items())])
        self.imports.setdefault("gymnasium", set()).add("make")
        code = self.call("mc.from_gymnasium", [f"make({made})", *ours])
        return f"{code}  # Add your observe=, if you had one." if found[3] else code

    def environment(self, view: StateView) -> str:
        digest = view.table.digest if view.table else None
        key = view.environment, digest
        if ("environment", key) not in self.variables:
            if (code := self.code(view.environment, own=False) or self._gymnasium(view)) is None:
                return self.blank("environment", f"Your own: {view.environment!r}", key)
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
