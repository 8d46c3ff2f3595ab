"""Spelling values so that equal ones read the same in every process."""

import functools
import hashlib
from collections.abc import Hashable, Mapping
from dataclasses import is_dataclass
from typing import Any

import attrs
import numpy as np

from mcpure.core.labels import fields_of
from mcpure.provenance.introspection import identity, shown

REPLAYED, UNRECOGNISED = "replayed:", "unrecognised:"

_DEEPEST = 100
_PLAIN = {int, str, float}


def _compared_fields(value: Any) -> list[str] | None:
    """For a record that compares by value, the fields that count."""
    kind: Any = type(value)
    if (stored := getattr(value, "__stored__", None)) and stored[0].kind in ("attrs", "dataclass"):
        return list(stored[0].compared)  # A stand-in from a stored result.
    is_record = kind.__eq__ is not object.__eq__ and (is_dataclass(kind) or attrs.has(kind))
    return [name for name, compared in fields_of(value).items() if compared] if is_record else None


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


def extended(fingerprint: str, *values: object) -> str:
    """A task's fingerprint that also stands for `values`, such as the policy played.

    A simulator's is its kind, a digest of its code, and digests of ever longer replays. Those are
    kept apart, since a slow simulator is replayed only as far as time allows.
    """
    if not fingerprint.startswith((REPLAYED, UNRECOGNISED)):
        return digest(fingerprint, *values)
    kind, code, *replays = fingerprint.split(":")
    return ":".join([kind, digest(code, *values), *replays])


def same_task(one: str, other: str) -> bool:
    """Whether two fingerprints agree, as far as both go."""
    return all(a == b for a, b in zip(one.split(":"), other.split(":"), strict=False))


def why_unrecognised(*fingerprints: str | None) -> str | None:
    """The reason to give for a mismatch, if one of these tasks matches no other run."""
    if any(each and each.startswith(UNRECOGNISED) for each in fingerprints):
        return (
            "the simulator does not play the same episodes from the same seed, so it cannot be "
            "recognised. Draw only from the generator that it is given, and carry nothing from "
            "one episode to the next; or name the task with identity="
        )
    return None


def policy_fingerprint(policy: object) -> str:
    """A table of actions by its entries, and anything else by its code and data."""
    if isinstance(policy, Mapping):
        return digest(policy, identity(getattr(policy, "fallback", None)))
    return identity(policy)
