"""States and actions as JSON, and back.

None, booleans, numbers and strings are themselves, and a tuple is an array. Anything else is an
object with one key, the name of its type, which holds the array of its parts.
"""

import math
from collections.abc import Callable, Hashable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from mcpure.core.checks import brief
from mcpure.files.stored import classes
from mcpure.files.stored.archive import expect
from mcpure.files.stored.classes import Shape, StandIn, TupleStandIn

DEEPEST = 100
_PLAIN = frozenset({type(None), bool, int, str})


class _Tag(NamedTuple):
    """How a type comes apart, the types of its parts, and how they go together again."""

    name: str
    parts: Callable[[Any], tuple[Any, ...]]
    types: tuple[type, ...]
    build: Callable[..., Hashable]


def _as_text(name: str, text: Callable[[Any], str], build: Callable[[str], Hashable]) -> _Tag:
    return _Tag(name, lambda value: (text(value),), (str,), build)


def _numpy(name: str) -> tuple[type, _Tag]:
    kind = np.dtype(name).type
    return kind, _Tag(f"numpy.{name}", lambda value: (value.item(),), (type(kind().item()),), kind)


_NUMPY = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
_TAGS: dict[type, _Tag] = {
    float: _as_text("float", repr, float),
    bytes: _as_text("bytes", bytes.hex, bytes.fromhex),
    complex: _Tag("complex", lambda z: (z.real, z.imag), (float, float), complex),
    Fraction: _Tag("fraction", Fraction.as_integer_ratio, (int, int), Fraction),
    Decimal: _as_text("decimal", str, Decimal),
    range: _Tag("range", lambda r: (r.start, r.stop, r.step), (int, int, int), range),
    UUID: _as_text("uuid", str, UUID),
    date: _as_text("date", date.isoformat, date.fromisoformat),
    time: _as_text("time", time.isoformat, time.fromisoformat),
    datetime: _as_text("datetime", datetime.isoformat, datetime.fromisoformat),
    timedelta: _Tag(
        "timedelta", lambda t: (t.days, t.seconds, t.microseconds), (int, int, int), timedelta
    ),
    np.datetime64: _as_text("numpy.datetime64", str, np.datetime64),
    np.longlong: _numpy("int64")[1],
    np.ulonglong: _numpy("uint64")[1],
    **dict(map(_numpy, [*_NUMPY.split(), "complex64", "complex128", "str", "bytes"])),
}
_BY_NAME = {tag.name: tag for tag in _TAGS.values()}


def _unstorable(value: object, why: str) -> TypeError:
    return TypeError(
        f"cannot store the state or action {brief(value)}: {why}. Make states and actions of "
        "numbers, strings, tuples, frozensets, enums, named tuples, or frozen dataclasses or attrs "
        "records of those; an environment's observe() can turn its own states into such"
    )


class LabelWriter:
    """Turns values into JSON, and lists the classes that it meets."""

    def __init__(self) -> None:
        self.shapes: dict[Shape, int] = {}
        self._known: dict[type, Shape] = {}

    def __call__(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        if kind in _PLAIN or (kind is float and math.isfinite(value)):
            return value
        if depth > DEEPEST:
            raise _unstorable(value, f"it lies more than {DEEPEST} levels deep")
        if kind is tuple:
            return [part if type(part) in _PLAIN else self(part, depth + 1) for part in value]
        if kind is frozenset:  # Sorted, so that equal results make equal files.
            return {"frozenset": sorted(self(tuple(value), depth), key=repr)}
        if tag := _TAGS.get(kind):
            return {tag.name: self(tag.parts(value), depth)}
        if isinstance(value, StandIn):
            shape, parts, text = value.__stored__
        else:
            shape = self._known.get(kind) or self._meet(value)
            parts, text = classes.parts_of(value, shape), ""
            if shape.kind != "tuple":
                text = repr(value)
        number = self.shapes.setdefault(shape, len(self.shapes))
        return {"instance": [number, text, *self(parts, depth)]}

    def _meet(self, value: object) -> Shape:
        kind = type(value)
        shape = classes.shape_of(kind)
        if shape is None:
            raise _unstorable(value, f"a file cannot hold objects of type {kind.__name__}")
        if not classes.comes_back(value, shape):
            raise _unstorable(value, f"a {kind.__name__} cannot be rebuilt from its fields alone")
        self._known[kind] = shape
        return shape


class LabelReader:
    """The inverse of `LabelWriter`."""

    def __init__(self, shapes: tuple[Shape, ...]) -> None:
        defined = classes.defined_classes() if shapes else {}
        self._classes = [(shape, classes.class_for(shape, defined)) for shape in shapes]

    def __call__(self, data: Any, depth: int = 0) -> Any:
        kind = type(data)
        if kind is not list and kind is not dict:
            return data
        expect(depth <= DEEPEST, "a state or action is nested too deeply")
        if kind is list:
            return tuple([p if type(p) in _PLAIN else self(p, depth + 1) for p in data])
        ((name, listed),) = data.items()
        expect(type(listed) is list, "the parts of a state or action are not an array")
        parts = self(listed, depth)
        if name == "frozenset":
            return frozenset(parts)
        if name == "instance":
            return self._instance(parts[0], parts[1], parts[2:])
        tag = _BY_NAME.get(name)
        if tag is None or tuple(map(type, parts)) != tag.types:
            raise ValueError(f"{brief(data)} is no state or action")
        with np.errstate(over="raise"):
            return tag.build(*parts)

    def _instance(self, number: int, text: str, parts: tuple[Any, ...]) -> Any:
        expect(0 <= number < len(self._classes) and type(text) is str, "a class is not listed")
        shape, cls = self._classes[number]
        any_length = shape.kind == "tuple" and not shape.fields
        expect(any_length or len(parts) == len(shape.fields), "an instance lacks fields")
        if cls is not None and (value := classes.rebuilt(cls, shape, parts)) is not None:
            return value
        return (TupleStandIn if shape.kind == "tuple" else StandIn)(shape, parts, text)
