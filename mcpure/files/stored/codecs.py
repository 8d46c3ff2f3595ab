"""The kinds of field in a stored result. Each is stated once, for both writing and reading."""

from __future__ import annotations

import math
import typing
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import DTypeLike, NDArray

from mcpure.core.checks import brief
from mcpure.files.stored.archive import Archive, array_name, expect
from mcpure.files.stored.labels import LabelReader, LabelWriter


@attrs.define
class Writing:
    """What has been set aside so far, to be stored once."""

    label: LabelWriter = attrs.Factory(LabelWriter)
    arrays: list[NDArray[Any]] = attrs.Factory(list)
    shared: dict[str, list[Any]] = attrs.Factory(dict)
    numbers: dict[Any, int] = attrs.Factory(dict)


@attrs.define
class Reading:
    """What a field may refer to."""

    archive: Archive
    label: LabelReader = attrs.Factory(lambda: LabelReader(()))
    shared: dict[str, tuple[Any, ...]] = attrs.Factory(dict)


class Codec(NamedTuple):
    """From a value to JSON, and from JSON that cannot be trusted to a value."""

    write: Callable[[Any, Writing], Any]
    read: Callable[[Any, Reading], Any]


def _of_type(data: Any, kind: type, what: str) -> Any:
    if type(data) is not kind:
        raise ValueError(f"{brief(data)} is not {what}")
    return data


def _plain(kind: type, what: str) -> Codec:
    return Codec(lambda value, _: kind(value), lambda data, _: _of_type(data, kind, what))


TEXT, FLAG = _plain(str, "text"), _plain(bool, "true or false")
LABEL = Codec(lambda value, to: to.label(value), lambda data, source: source.label(data))
LABELS = Codec(  # As one tuple that adds no depth, which saves two calls for each of millions.
    lambda values, to: to.label(values, -1),
    lambda data, source: source.label(_of_type(data, list, "an array"), -1),
)


BYTES = Codec(
    lambda value, _: value.hex(), lambda data, source: bytes.fromhex(TEXT.read(data, source))
)


def whole(low: int = 0, high: float = 2**63 - 1) -> Codec:
    def read(data: Any, _: Reading) -> Any:
        expect(
            low <= _of_type(data, int, "a whole number") <= high, f"{brief(data)} is out of range"
        )
        return data

    return Codec(lambda value, _: int(value), read)


def number(low: float = -math.inf, high: float = math.inf) -> Codec:
    """JSON has no infinities, so they are text."""

    def read(data: Any, _: Reading) -> float:
        value = float(data if data in ("inf", "-inf") else _of_type(data, float, "a number"))
        expect(low <= value <= high, f"{value} is out of range")
        return value

    return Codec(lambda value, _: float(value) if math.isfinite(value) else str(value), read)


def optional(codec: Codec) -> Codec:
    return Codec(
        lambda value, to: None if value is None else codec.write(value, to),
        lambda data, source: None if data is None else codec.read(data, source),
    )


def each(codec: Codec) -> Codec:
    """A tuple of any length."""
    return Codec(
        lambda values, to: [codec.write(value, to) for value in values],
        lambda data, source: tuple(
            codec.read(item, source) for item in _of_type(data, list, "an array")
        ),
    )


def row(*codecs: Codec) -> Codec:
    """A tuple with one item for each codec."""

    def read(data: Any, source: Reading) -> tuple[Any, ...]:
        size = len(codecs)
        expect(len(_of_type(data, list, "an array")) == size, f"{size} items were expected")
        return tuple(codec.read(item, source) for codec, item in zip(codecs, data, strict=True))

    return Codec(
        lambda values, to: [c.write(value, to) for c, value in zip(codecs, values, strict=True)],
        read,
    )


def _as(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """In C order, and with records matched by the names of their fields."""
    if dtype.names is None or values.dtype == dtype:
        return np.ascontiguousarray(values, dtype)
    copy = np.zeros(values.shape, dtype)
    for name in set(dtype.names).intersection(values.dtype.names or ()):
        copy[name] = values[name]
    return copy


def array(dtype: DTypeLike, dimensions: int = 1, live: DTypeLike | None = None) -> Codec:
    """The name of a member that holds `dtype`. In memory the array is of type `live`."""
    stored, wanted = np.dtype(dtype), np.dtype(dtype if live is None else live)

    def write(values: NDArray[Any], to: Writing) -> str:
        to.arrays.append(_as(values, stored))
        return array_name(len(to.arrays) - 1)

    def read(data: Any, source: Reading) -> NDArray[Any]:
        return _as(source.archive.array(TEXT.read(data, source), stored, dimensions), wanted)

    return Codec(write, read)


def record(
    cls: Callable[..., Any],
    fields: dict[str, Codec],
    check: Callable[[Any], None] = lambda _: None,
    defaulted: frozenset[str] = frozenset(),
    **attributes: str,
) -> Codec:
    """An object with these fields. Those in `defaulted` may be absent, and others are ignored.

    `attributes` names the attribute of each field that has another name in memory.
    """
    attribute = {name: attributes.get(name, name) for name in fields}

    def read(data: Any, source: Reading) -> Any:
        _of_type(data, dict, "an object")
        values = {}
        for name, codec in fields.items():
            if name in data:
                try:
                    values[attribute[name]] = codec.read(data[name], source)
                except ValueError as error:
                    raise ValueError(f"{name}: {error}") from error
            else:
                expect(name in defaulted, f"the field {name} is missing")
        check(made := cls(**values))
        return made

    return Codec(
        lambda value, to: {
            name: c.write(getattr(value, attribute[name]), to) for name, c in fields.items()
        },
        read,
    )


def shared(section: str, codec: Codec) -> Codec:
    """A position in a list of the header, where equal values stand once."""

    def write(value: Any, to: Writing) -> int:
        # By identity first, since hashing a large index for each of many results is slow.
        position = to.numbers.get(id(value))
        if position is None and (position := to.numbers.get(value)) is None:
            data, listed = codec.write(value, to), to.shared.setdefault(section, [])
            position = to.numbers[value] = len(listed)
            listed.append(data)
        to.numbers[id(value)] = position
        return position

    def read(data: Any, source: Reading) -> Any:
        listed = source.shared[section]
        return listed[whole(0, len(listed) - 1).read(data, source)]

    return Codec(write, read)


def annotated(hint: Any) -> Codec:
    """Plain data, by its annotations. A field that has a default may be absent."""
    arguments = typing.get_args(hint)
    if isinstance(hint, UnionType) and len(arguments) == 2 and arguments[1] is NoneType:
        return optional(annotated(arguments[0]))
    if typing.get_origin(hint) is tuple and arguments[-1] is ...:
        return each(annotated(arguments[0]))
    if not (isinstance(hint, type) and attrs.has(hint)):
        return LABEL
    hints, fields = typing.get_type_hints(hint), attrs.fields(hint)
    return record(
        hint,
        {field.name: annotated(hints[field.name]) for field in fields},
        defaulted=frozenset(field.name for field in fields if field.default is not attrs.NOTHING),
    )
