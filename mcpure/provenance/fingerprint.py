"""Spelling values so that equal ones read the same in every process."""

import dataclasses
import functools
import hashlib
from collections.abc import Hashable, Mapping
from typing import Any

import attrs
import numpy as np

from mcpure.provenance.introspection import identity, shown

_DEEPEST = 100
_PLAIN = {int, str, float}


def _compared_fields(value: Any) -> list[str] | None:
    """For a record that compares by value, the fields that count."""
    kind: Any = type(value)
    if (stored := getattr(value, "__stored__", None)) and stored[0].kind in ("attrs", "dataclass"):
        return list(stored[0].compared)  # A stand-in from a stored result.
    if kind.__eq__ is object.__eq__:
        return None
    if dataclasses.is_dataclass(type(value)):
        return [field.name for field in dataclasses.fields(value) if field.compare]
    if attrs.has(type(value)):
        return [field.name for field in attrs.fields(type(value)) if field.eq]
    return None


def spelled(value: object, depth: int = 0) -> str:
    """Like `repr`, without addresses or the order of sets."""
    if type(value) in _PLAIN:
        return repr(value)
    if isinstance(value, bool | np.generic):
        return repr(int(value) if isinstance(value, bool | np.bool_) else value.item())
    if depth > _DEEPEST:
        return "..."
    if type(value) is tuple and set(map(type, value)) <= _PLAIN:
        return f"({','.join(map(repr, value))})"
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
    return shown(value)


def digest(*values: object) -> str:
    """A short name for these values."""
    return hashlib.sha256(spelled(values).encode()).hexdigest()[:32]


def policy_fingerprint(policy: object) -> str:
    """A table of actions by its entries, and anything else by its code and data."""
    if isinstance(policy, Mapping):
        return digest(policy, identity(getattr(policy, "fallback", None)))
    return identity(policy)
