"""Spelling values so that equal ones read the same in every process."""

import dataclasses
import functools
import hashlib
import re
from collections.abc import Hashable, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import attrs
import numpy as np

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_DEEPEST = 8  # Functions may refer to themselves.


def _compared_fields(value: Any) -> list[str] | None:
    """For a record that compares by value, the fields that count."""
    kind: Any = type(value)
    if kind.__eq__ is object.__eq__:
        return None
    if dataclasses.is_dataclass(type(value)):
        return [field.name for field in dataclasses.fields(value) if field.compare]
    if attrs.has(type(value)):
        return [field.name for field in attrs.fields(type(value)) if field.eq]
    return None


def spelled(value: object, depth: int = 0) -> str:
    """Like `repr`, without addresses or the order of sets; a function by what it is made of."""
    if type(value) in (int, str, float):
        return repr(value)
    if isinstance(value, bool | np.generic):
        return repr(int(value) if isinstance(value, bool | np.bool_) else value.item())
    if depth > _DEEPEST:
        return "..."
    deeper = functools.partial(spelled, depth=depth + 1)
    if isinstance(value, tuple | list):
        return f"({','.join(map(deeper, value))})"
    if isinstance(value, frozenset | set | Mapping):
        items = value.items() if isinstance(value, Mapping) else value
        return f"{{{','.join(sorted(map(deeper, items)))}}}"
    if (names := _compared_fields(value)) is not None and isinstance(value, Hashable):
        return f"{type(value).__name__}{deeper([getattr(value, name) for name in names])}"
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, functools.partial):
        return deeper((value.func, value.args, value.keywords))
    if isinstance(value, MethodType):
        return deeper((value.__self__, value.__name__))
    if isinstance(value, CodeType):
        return deeper((value.co_names, value.co_consts, value.co_code))
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        # Lists and dicts that a function closes over are often its working state, not its identity.
        fixed = [cell for cell in cells if not isinstance(cell, list | dict | set)]
        return deeper((value.__code__, value.__defaults__, fixed))
    return _ADDRESS.sub("", repr(value))


def digest(*values: object) -> str:
    """A short name for these values."""
    return hashlib.sha256(spelled(values).encode()).hexdigest()[:32]


def policy_digest(policy: object) -> str:
    """A policy keeps no working state, so all that a function refers to is part of it."""
    if not isinstance(policy, FunctionType):
        return digest(policy, getattr(policy, "fallback", None))
    named = (policy.__globals__.get(name) for name in policy.__code__.co_names)
    data = [value for value in named if not isinstance(value, ModuleType)]
    return digest(policy, data, [cell.cell_contents for cell in policy.__closure__ or ()])
