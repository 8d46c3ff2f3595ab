"""How options are read, and which of them the user gave."""

import ast
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from typing import Any

_WORDS = {"true": "True", "false": "False", "none": "None", "null": "None"}
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}  # As text, all would be true.


def whole(text: str) -> int:
    """A count as people write it. A float would round a large seed.

    >>> whole("500_000"), whole("1e6"), whole("2.5e3")
    (500000, 1000000, 2500)
    """
    try:
        number = Decimal(text)
        if 0 <= number < 10**100 and number == int(number):
            return int(number)
    except InvalidOperation:
        pass
    raise ArgumentTypeError(
        f"expected a whole number, 0 or more, such as 500_000 or 1e6, not {text!r}"
    )


def literal(text: str) -> Any:
    """A number, a truth value, a list or the like if it reads as one, and else the text.

    >>> literal("0.5"), literal("false"), literal("(1, -1)"), literal("8x8")
    (0.5, False, (1, -1), '8x8')
    """
    try:
        return ast.literal_eval(_WORDS.get(text.lower(), text))
    except (ValueError, SyntaxError, TypeError):
        return text


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return name, value


def keywords(assignments: Iterable[tuple[str, str]] | None) -> dict[str, Any]:
    """Arguments for a call, from NAME=VALUE options."""
    return {name: _SWITCHES.get(text.lower(), literal(text)) for name, text in assignments or ()}


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the user gave, so that defaults are the library's own."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def refuse(options: Namespace, names: Iterable[str], where: str) -> None:
    """An option that would do nothing is a mistake."""
    flags = [f"--{name.rstrip('_').replace('_', '-')}" for name in given(options, *names)]
    if flags:
        raise ValueError(f"{flags[0]} does not apply {where}")
