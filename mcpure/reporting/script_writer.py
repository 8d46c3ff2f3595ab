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

import attrs
import numpy as np

from mcpure.core.labels import built_in
from mcpure.exact import Solution
from mcpure.reporting.state_view import StateView
from mcpure.results.origin import Origin
from mcpure.tabular.policy import AnyTabularPolicy, TabularPolicy

_READY_MADE = "mcpure.envs"
_LITERALS = (ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.UnaryOp, ast.USub)
_PLAIN = (ast.Call, ast.keyword, ast.Name, ast.Load, *_LITERALS)
_WIDTH, _MOST_SPELLED = 88, 64


def _modules() -> Iterator[Any]:
    """The ready-made environments' modules; those already loaded first, which is usually enough."""
    found = pkgutil.iter_modules(import_module(_READY_MADE).__path__, f"{_READY_MADE}.")
    for name in sorted((each.name for each in found), key=lambda name: name not in sys.modules):
        with suppress(ImportError):
            yield import_module(name)


def _is_at_home(value: object, module: Any) -> bool:
    return f"{getattr(value, '__module__', '')}.".startswith(f"{module.__name__}.")


def _value(module: Any, name: str, called: bool) -> object:
    """What a public name stands for, if it can be called, or else is a constant."""
    with suppress(AttributeError, ImportError):
        value = getattr(module, name)
        constant = repr(value) == name or (name.isupper() and attrs.has(type(value)))
        if not name.startswith("_") and (callable(value) if called else constant):
            return value
    return None


def _offers(module: Any, name: str, called: bool) -> bool:
    value = _value(module, name, called)
    listed = name in getattr(module, "__all__", ())
    return value is not None and (listed or _is_at_home(value, module))


def _is_public(name: str, called: bool, own: bool) -> bool:
    """Whether it is one of `mc`'s names for environments or, with `own`, for records."""
    value = _value(import_module("mcpure"), name, called)
    record = value is not None and (isinstance(value, type) or not called)
    return _is_at_home(value, import_module(_READY_MADE)) or (own and record)


def _is_plain(node: ast.AST) -> bool:
    return isinstance(node, _PLAIN) and getattr(node, "value", None) is not Ellipsis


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
    table = policy.table
    odds: dict[object, dict[object, float]] = {}
    for pair, probability in zip(table.pair_of.tolist(), policy.probability.tolist(), strict=True):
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

    def code(self, text: str, own: bool = True) -> str | None:
        """`text` as code, if that is safe and whole. `own` admits mcpure's stages and learners."""
        tree = _parsed(text)
        if not isinstance(tree, ast.Call | ast.Name) or not all(map(_is_plain, ast.walk(tree))):
            return None
        calls = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
        names = {node: node in calls for node in ast.walk(tree) if isinstance(node, ast.Name)}
        prefixes = {node: "mc" for node in names if _is_public(node.id, names[node], own)}
        if rest := [node for node in names if node not in prefixes]:
            # From one module, since two games may each have their own `Rules`.
            homes = (m for m in _modules() if all(_offers(m, n.id, names[n]) for n in rest))
            if (home := next(homes, None)) is None:
                return None
            prefix = home.__name__.rpartition(".")[2]
            self.imports.setdefault(_READY_MADE, set()).add(prefix)
            prefixes |= dict.fromkeys(rest, prefix)
        for node in names:
            node.id = f"{prefixes[node]}.{node.id}"
        return ast.unparse(tree)

    def method(self, origin: Origin, stem: str, *first: str) -> str:
        """The call of a fold or a learner, with a blank for each setting that is the user's own."""
        method, key = origin.algorithm, origin.method_fingerprint
        plain = all(name.isidentifier() for name, _ in method.settings)
        if not (bare := plain and method.name.isidentifier() and self.code(f"{method.name}()")):
            return self.blank(stem, f"Your own: {origin.method!r}", key)
        arguments = list(first)
        for name, text in method.settings:
            value = literal(text) or self.code(text) or self.blank(name, f"Your own: {text!r}", key)
            arguments.append(f"{name}={value}")
        return f"{bare.removesuffix('()')}({', '.join(arguments)})"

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
        if found[3]:  # A result does not record whether its observations were changed.
            observe = self.blank("observe", "Your observe= or bins, or else None", view.environment)
            ours.append(f"observe={observe}")
        return self.call("mc.from_gymnasium", [f"make({made})", *ours])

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
