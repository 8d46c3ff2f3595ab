"""How a log is to be read."""

import codecs
from collections.abc import Callable, Hashable
from typing import Any

from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.environment import Bounds, as_bounds
from mcpure.files.logs.columns import Columns
from mcpure.files.logs.formats import FORMATS


def _one_of(*allowed: str) -> Any:
    def check(_: object, option: Any, value: object) -> None:
        if value is not None and value not in allowed:
            raise ValueError(f"{option.name}= must be one of {allowed}, not {checks.brief(value)}")

    return field(validator=check)


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, TypeError):
        raise ValueError(
            f"{checks.brief(name)} is no encoding that Python knows; name one as in "
            'encoding="cp1252"'
        ) from None
    return codecs.lookup(name).name


def _function(_: Any, __: Any, observe: Any) -> None:
    if observe is not None and not callable(observe):
        raise TypeError(f"observe= is a function of the state, not {checks.brief(observe)}")


@frozen(kw_only=True)
class Options:
    """The arguments of `read_episodes`."""

    columns: Columns
    observe: Callable[[Any], Hashable] | None = field(validator=_function)
    bounds: Bounds = field(converter=as_bounds)
    cut_short: str | None = _one_of("keep", "drop")
    across_files: str | None = _one_of("join", "separate")
    decimal: str | None = _one_of(".", ",")
    encoding: str = field(converter=_encoding)
    format: str | None = _one_of(*FORMATS)
