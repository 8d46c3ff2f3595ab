"""Users' own classes of states and actions: named tuples, enums, dataclasses and attrs records.

A file only describes a class. If the running program has defined one that fits the description,
its instances are rebuilt field by field, with no import and no call to a constructor. If not,
stand-ins take their place.
"""

from __future__ import annotations

import dataclasses
import enum
import sys
from collections import defaultdict
from collections.abc import Hashable
from contextlib import suppress
from typing import Any, NamedTuple

import attrs

from mcpure.core.labels import fields_of

KINDS = ("tuple", "enum", "dataclass", "attrs")
_SCRIPTS = {"__main__", "__mp_main__"}  # A script's classes change module when it is imported.
_HASH_CACHE = "_attrs_cached_hash"


class Shape(NamedTuple):
    """All that a file says of a class."""

    kind: str
    module: str
    name: str
    fields: tuple[str, ...]
    compared: tuple[str, ...]
    """The fields that equality goes by."""


def shape_of(cls: Any) -> Shape | None:
    """The description of a class whose instances are their fields, and else None."""
    if cls.__hash__ in (None, object.__hash__) or hasattr(cls, "__del__"):
        return None
    if issubclass(cls, enum.Enum):
        by_value = issubclass(cls, int | float | str)
        kind, fields = "enum", {"name": not by_value, "value": by_value}
    elif issubclass(cls, tuple):
        kind, fields = "tuple", fields_of(cls)
    elif attrs.has(cls):
        kind, fields = "attrs", fields_of(cls)
    elif dataclasses.is_dataclass(cls):
        kind, fields = "dataclass", fields_of(cls)
    else:
        return None
    compared = tuple(name for name, counts in fields.items() if counts)
    return Shape(kind, cls.__module__, cls.__qualname__, tuple(fields), compared)


def parts_of(value: Any, shape: Shape) -> tuple[Any, ...]:
    """What `rebuilt` needs to make `value` again."""
    if shape.kind == "enum":  # A member is known by its name, so its value may be anything.
        return value.name, value.value if isinstance(value.value, int | float | str) else None
    if shape.kind == "tuple":
        return tuple(value)
    return tuple(getattr(value, name) for name in shape.fields)


def rebuilt(cls: Any, shape: Shape, parts: tuple[Any, ...]) -> Any:
    """An instance of `cls`, made without running its constructor; None for a lost enum member."""
    if shape.kind == "enum":
        name, value = parts
        if name not in cls.__members__ and issubclass(cls, enum.Flag):
            with suppress(ValueError):
                return cls(value)  # A combination of flags has no member of its own.
        return cls.__members__.get(name)
    value = tuple.__new__(cls, parts) if shape.kind == "tuple" else object.__new__(cls)
    if not hasattr(cls, "_fields") or shape.kind != "tuple":
        for name, part in zip(shape.fields, parts, strict=False):
            object.__setattr__(value, name, part)
    if _HASH_CACHE in getattr(getattr(cls.__hash__, "__code__", None), "co_names", ()):
        object.__setattr__(value, _HASH_CACHE, None)
    return value


def comes_back(value: Any, shape: Shape) -> bool:
    """Whether `rebuilt` gives all of `value`."""
    cls = type(value)
    try:
        copy = rebuilt(cls, shape, parts_of(value, shape))
        kept = set(getattr(copy, "__dict__", ())).union(dir(cls))
        return bool(copy in {value}) and kept.issuperset(getattr(value, "__dict__", ()))
    except (TypeError, AttributeError):
        return False


def defined_classes() -> dict[str, list[type]]:
    """Every class that exists now, by qualified name, the oldest first."""
    found: defaultdict[str, list[type]] = defaultdict(list)
    seen, queue = set(), [object]
    for parent in queue:  # Grows as it goes.
        for cls in type.__subclasses__(parent):
            if id(cls) not in seen:
                seen.add(id(cls))
                queue.append(cls)
                found[cls.__qualname__].append(cls)
    return found


def class_for(shape: Shape, defined: dict[str, list[type]]) -> type | None:
    """The class that fits `shape`. Of several, the one that its module now holds, or the newest."""

    def fits(cls: type) -> bool:
        module = getattr(cls, "__module__", None)
        at_home = module == shape.module or module in _SCRIPTS or shape.module in _SCRIPTS
        return at_home and shape_of(cls) == shape._replace(module=cls.__module__)

    def rank(cls: type) -> tuple[bool, bool]:
        held = getattr(sys.modules.get(cls.__module__), "__dict__", {}).get(shape.name)
        return cls.__module__ == shape.module, held is cls

    return max(filter(fits, reversed(defined.get(shape.name, []))), key=rank, default=None)


class StandIn:
    """An instance of a class that is not defined here. It has its fields and its `repr`.

    It also hashes and compares as the original does, should the class be defined later.
    """

    def __init__(self, shape: Shape, parts: tuple[Any, ...], text: str) -> None:
        vars(self).update(zip(shape.fields, parts, strict=False), __stored__=(shape, parts, text))

    __stored__: tuple[Shape, tuple[Any, ...], str]

    @property
    def _fields(self) -> tuple[str, ...]:
        """As a named tuple has them. An enum's member has none."""
        shape = self.__stored__[0]
        return () if shape.kind == "enum" else shape.fields

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot set {name}: a state or an action never changes")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.__stored__

    def __eq__(self, other: Any) -> bool:
        shape = self.__stored__[0]
        if shape.kind == "enum" and shape.compared == ("value",):
            return bool(_key(self, shape)[0] == other)
        theirs = other.__stored__[0] if isinstance(other, StandIn) else shape_of(type(other))
        alike = theirs is not None and theirs._replace(module=shape.module) == shape
        return alike and _key(self, shape) == _key(other, shape)

    def __hash__(self) -> int:
        shape = self.__stored__[0]
        key = _key(self, shape)
        if shape.kind == "attrs":  # attrs salts each class's hashes with this text.
            return hash((hash(f"<attrs generated hash {shape.module}.{shape.name}>"), *key))
        return hash(key[0] if shape.kind == "enum" else key)

    def __repr__(self) -> str:
        return self.__stored__[2]

    def __str__(self) -> str:
        shape, parts, _ = self.__stored__
        is_member = shape.kind == "enum"
        return f"{shape.name.rpartition('.')[2]}.{parts[0]}" if is_member else repr(self)


def _key(value: object, shape: Shape) -> tuple[Hashable, ...]:
    return tuple(getattr(value, name) for name in shape.compared)


class TupleStandIn(tuple[Any, ...], StandIn):
    """The same for a named tuple, which equals the plain one."""

    def __new__(cls, shape: Shape, parts: tuple[Any, ...], text: str) -> TupleStandIn:
        return super().__new__(cls, parts)

    def __repr__(self) -> str:
        shape = self.__stored__[0]
        named = [f"{name}={part!r}" for name, part in zip(shape.fields, self, strict=False)]
        return f"{shape.name.rpartition('.')[2]}({', '.join(named or map(repr, self))})"
