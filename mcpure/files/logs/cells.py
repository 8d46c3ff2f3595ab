"""States and actions as the text of a cell or as JSON, and back again without loss."""

import ast
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from mcpure.core.checks import brief
from mcpure.core.labels import built_in

_WORDS = {"true": True, "false": False}
_WHOLE = re.compile(r"[+-]?(0|[1-9][0-9]{0,999})")
# Not "12e345", which is more often a hash than a number, but "1e-07", as Python prints it.
_FRACTION = re.compile(r"[+-]?(0|[1-9][0-9]*)(\.[0-9]+([eE][+-]?[0-9]+)?|[eE][+-][0-9]+)|-?1e999")
_FLAT = re.compile(r"\((?:(?:0|-?[1-9][0-9]*|True|False)(?:, (?!\))|(?=\)))){2,}\)")
_NUMERAL = re.compile(r"(?<![\w.])[+-]?\.?\d[\w.+-]*|true|false")
_ITEM = r"(?:-?\d+(?:\.\d*)?(?:e[+-]\d+)?|True|False)"
_NUMPY_ARRAY = re.compile(rf"\[ *{_ITEM}(?:\s+{_ITEM})+ *\]")  # As NumPy prints it: no commas.
_PLAIN = re.compile(r"[^\W\d_]([\w .:/-]*\w)?")
_NOT_LEFT_ALONE = re.compile(
    r"true|false|none|null|na|n/a|nan|inf|infinity|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov"
    r"|dec)[a-z]*[ ./-]*\d.*",
    re.IGNORECASE,
)
"""Words that a spreadsheet or a data frame would turn into a date, a flag or a gap."""

_ESCAPE = "python"
"""JSON has no None (null is a gap), bytes, set or infinity: such go as {"python": "None"}."""


def _normalised(text: str) -> str:
    """Systems differ in how they save an accent or a space. Ours are escaped if it matters."""
    return unicodedata.normalize("NFC", text.replace("\xa0", " "))


def _stripped(text: str) -> str:
    if not (text := text.replace("\xa0", " ").strip()):
        raise ValueError("is missing")
    return text


def cell_text(text: str) -> str:
    """What a cell shows."""
    return _normalised(_stripped(text))


def json_text(text: str) -> str:
    """What a JSON value shows: a string's contents, and anything else as it is written."""
    if text == "null":
        raise ValueError("is missing")
    return _normalised(json.loads(text)) if text[0] == '"' else text


def same_numerals(one: str, other: str) -> bool:
    """Whether two spellings of equal values write their numbers and truth values alike.

    >>> same_numerals("(7.0, TRUE)", "[7, true]"), same_numerals("2.10", "2.1")
    (True, False)
    """

    def numerals(text: str) -> list[str]:
        found = (re.sub(r"\.0?$", "", numeral) for numeral in _NUMERAL.findall(text.lower()))
        return sorted("0" if numeral == "-0" else numeral for numeral in found)

    return numerals(one) == numerals(other)


def _is_writable(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_writable, value))
    return value is None or (isinstance(value, int | float | str | bytes) and value == value)


def writable_label(value: Hashable) -> Any:
    """`value` in built-in types. Refuses what would not read back as an equal."""
    if _is_writable(written := built_in(value)) and {value} == {written}:
        return written
    raise TypeError(
        f"cannot write {brief(value)} to a log, as it would not read back the same. States and "
        "actions can be numbers other than NaN, strings, bytes, booleans, None, and tuples or "
        "frozensets of those; map it to one of these first"
    )


def _literal(value: Any) -> str:
    if isinstance(value, tuple):
        inside = ", ".join(map(_literal, value))
        # A spreadsheet can take "(5,)" for an accountant's minus five.
        return f"[{inside}]" if len(value) == 1 else f"({inside})"
    if isinstance(value, frozenset):
        return "{" + ", ".join(sorted(map(_literal, value))) + "}"
    return repr(value).replace("inf", "1e999") if isinstance(value, float) else repr(value)


def to_cell(value: Any) -> str:
    """A writable label as a word where that is safe, and else as a Python literal.

    >>> print(*map(to_cell, ["left", 1, "1", "=1+1", (20, 10, False)]), sep=" | ")
    left | 1 | '1' | '=1+1' | (20, 10, False)
    """
    if isinstance(value, str) and _PLAIN.fullmatch(value) and not _NOT_LEFT_ALONE.fullmatch(value):
        return value if from_cell(value) == value else repr(value)
    return _literal(value)


def _value_of(node: ast.expr) -> Hashable:
    """As `ast.literal_eval`, but lists and sets come out hashable, and JSON's words are known."""
    match node:
        case ast.Tuple(items) | ast.List(items):
            return tuple(map(_value_of, items))
        case ast.Set(items) | ast.Dict([], items):
            return frozenset(map(_value_of, items))
        case ast.Name(word) if word in ("true", "false", "null"):
            return _WORDS.get(word)
        case ast.Call(ast.Attribute(ast.Name("np")), [inside]):  # How NumPy 2 prints in a tuple.
            return _value_of(inside)
        case ast.Attribute(ast.Name("np"), "True_" | "False_" as word):
            return word == "True_"
        case ast.Constant() | ast.UnaryOp():
            value: Hashable = ast.literal_eval(node)
            return value
    raise ValueError


def from_cell(text: str) -> Hashable:
    """The value that a cell spells. Text that spells none is itself.

    >>> [from_cell(text) for text in ["7", "007", "'7'", "TRUE", "[1, 2]", "NA"]]
    [7, '007', '7', True, (1, 2), 'NA']
    """
    text = _stripped(text)
    if _FLAT.fullmatch(text):  # The usual state, without the cost of parsing.
        return tuple(map(_part, text[1:-1].split(", ")))
    if _WHOLE.fullmatch(text):
        return int(text)
    if _FRACTION.fullmatch(text):
        return float(text)
    if text == "None" or text.lower() in _WORDS:
        return _WORDS.get(text.lower())
    if text[0] in "([{'\"" or text.startswith(("b'", 'b"')):
        literal = f"[{','.join(text[1:-1].split())}]" if _NUMPY_ARRAY.fullmatch(text) else text
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            with warnings.catch_warnings(action="ignore"):
                value = _value_of(ast.parse(literal, mode="eval").body)
            if text[0] != "(" or isinstance(value, tuple):
                return value
    return _normalised(text)


_part = lru_cache(1 << 12)(from_cell)


def _for_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return [None if item is None else _for_json(item) for item in value]
    if isinstance(value, str):
        fits = value == _normalised(value) and not re.search("[\ud800-\udfff]", value)
    else:
        fits = isinstance(value, int | float) and abs(value) < 2**63
    return value if fits else {_ESCAPE: _literal(value)}


def to_json(value: Any) -> str:
    """A writable label as JSON."""
    return json.dumps(_for_json(value), ensure_ascii=False, separators=(",", ":"))


def json_reader() -> Callable[[str], Hashable]:
    """Reads one column's JSON. An object is the tuple of its values, in the first one's order."""
    orders: dict[tuple[int, ...], list[str]] = {}

    def value_of(item: Any, place: tuple[int, ...] = ()) -> Hashable:
        if isinstance(item, dict):
            if list(item) == [_ESCAPE] and isinstance(item[_ESCAPE], str):
                return from_cell(item[_ESCAPE])
            if item.keys() != set(keys := orders.setdefault(place, list(item))):
                raise ValueError(
                    f"has the keys {brief(list(item))} where an earlier one has {brief(keys)}; an "
                    "object is read as the tuple of its values, so give each the same keys"
                )
            item = [item[key] for key in keys]
        if isinstance(item, list):
            return tuple([value_of(part, (*place, i)) for i, part in enumerate(item)])
        if isinstance(item, float) and math.isnan(item):
            raise ValueError("is or holds NaN, which equals nothing")
        value: Hashable = _normalised(item) if isinstance(item, str) else item
        return value

    def read(text: str) -> Hashable:
        if text == "null":
            raise ValueError("is missing")
        return value_of(json.loads(text))

    return read
