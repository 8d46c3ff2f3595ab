"""Telling whether Gymnasium's rules are the ones whose source we have read.

Names and version numbers cannot say: a release may change a rule, and a program may patch one.
"""

import ast
import inspect
import textwrap
from functools import cache
from types import CodeType, FunctionType
from typing import Any

import gymnasium

from mcpure.provenance.fingerprint import digest

READ = {
    "BlackjackEnv": {"069d9c1765ac7e936217d72c63e4a64c"},
    "CliffWalkingEnv": {"87ff3845bc003d49ebc132187e5ed400"},
    "FrozenLakeEnv": {"87ff3845bc003d49ebc132187e5ed400"},
    "TaxiEnv": {"cefd5b172962d7f4c757925b1908a1a4"},
    "Autoreset": {"49b68d9c244ad984dd072eb7640cf823"},
    "OrderEnforcing": {"0de786ee507ff302f68dc91cb31d3574"},
    "PassiveEnvChecker": {"c37cae7259f8842c498ac60be530bc64", "e75c6b1594f296701640a17331cf4e82"},
    "RecordEpisodeStatistics": {"a4e7664089239999102ebb0e15615e8e"},
    "TimeLimit": {"ccf8f7bf2c0667480ecd5de7eb49549c"},
}
"""The `rules_of` each class in Gymnasium 1.3 and 1.4. Add to these only after reading the code."""


def is_as_read(env: object) -> bool:
    """Whether this environment or wrapper, leaving aside what it wraps, is one that we know."""
    kind = type(env)
    known = kind.__module__.startswith("gymnasium.") and kind.__name__ in READ
    return known and rules_of(env) in READ[kind.__name__]


def passes_through(wrapper: object) -> bool:
    """Whether it is a wrapper that only counts or checks. A time limit is taken over from it."""
    return isinstance(wrapper, gymnasium.Wrapper) and is_as_read(wrapper)


def rules_of(env: object) -> str:
    """A digest of `step` and `reset` and, unless it is a wrapper, of the functions they call."""
    functions = [inspect.getattr_static(env, name) for name in ("step", "reset")]
    if isinstance(env, gymnasium.Wrapper):
        return digest(*map(_body, [*functions, gymnasium.Wrapper.step, gymnasium.Wrapper.reset]))
    for function in functions:  # Grows as it goes.
        if isinstance(function, FunctionType):
            for name in function.__code__.co_names:
                called = inspect.getattr_static(env, name, function.__globals__.get(name))
                plain = callable(called) and not isinstance(called, type)
                if plain and name != "render" and called not in functions:
                    functions.append(called)
    return digest(*map(_body, functions))


def _body(function: object) -> str | None:
    return _statements(function.__code__) if isinstance(function, FunctionType) else None


@cache
def _statements(code: CodeType) -> str | None:
    """Without the signature, the docstring and the comments, which a release may change freely."""
    try:
        source = textwrap.dedent(inspect.getsource(code))
        node: Any = ast.parse(source).body[0]
        first = node.body[1 if ast.get_docstring(node) else 0]
    except (OSError, SyntaxError, AttributeError, TypeError, IndexError):  # No plain `def`.
        return None
    lines = (line.partition("#")[0].rstrip() for line in source.splitlines()[first.lineno - 1 :])
    return "\n".join(filter(None, lines))
