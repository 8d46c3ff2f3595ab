"""States and actions, together called labels, in the forms that other code asks for."""

import dataclasses
import inspect
import math
from enum import Enum
from typing import Any

import attrs
import numpy as np


def as_label(value: Any) -> Any:
    """NumPy's numbers as Python's, and arrays and lists as tuples. All else stays as it is.

    >>> as_label([np.int64(1), np.array([0.5, 2.0])])
    (1, (0.5, 2.0))
    """
    if type(value) is int:  # Most are, and a simulator pays for this on every step.
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if type(value) in (tuple, list):
        return tuple([part if type(part) is int else as_label(part) for part in value])
    return value


def built_in(label: Any) -> Any:
    """As `as_label`, and a named tuple, an `IntEnum` or the like as the built-in that it equals."""
    label = as_label(label)
    if isinstance(label, Enum) and isinstance(label, int | float | str | bytes):
        label = label.value
    kind: Any
    for kind in (bool, int, float, str, bytes, tuple, frozenset):
        if isinstance(label, kind):
            return kind(map(built_in, label) if kind in (tuple, frozenset) else label)
    return label


def for_json(value: Any) -> Any:
    """A label or a number for a script to read. JSON has no NaN or infinity, so those are None.

    >>> for_json((np.True_, float("nan"), b"a"))
    [True, None, "b'a'"]
    """
    value = built_in(value)
    if isinstance(value, tuple):
        return [for_json(part) for part in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else repr(value)


def fields_of(label: Any) -> dict[str, bool]:
    """The named fields of a record or its class, each with whether equality goes by it."""
    kind = label if isinstance(label, type) else type(label)
    if attrs.has(kind):
        return {field.name: bool(field.eq) for field in attrs.fields(kind)}
    if dataclasses.is_dataclass(kind):
        return {field.name: field.compare for field in dataclasses.fields(kind)}
    return dict.fromkeys(getattr(label, "_fields", ()), True)


def field_names(label: Any) -> tuple[str, ...]:
    """As `fields_of`, and a subclass of `tuple` may also name its items by annotations."""
    if not isinstance(label, tuple):
        return tuple(fields_of(label))
    names = tuple(fields_of(label) or inspect.get_annotations(type(label)))
    return names if len(names) == len(label) else ()
