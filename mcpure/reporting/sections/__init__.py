"""The evidence: one section for the results of each kind on each environment.

Each module here is found by itself. It may define `KIND`, which brings a kind of result to the
page, or `extra(entries, options)`, which yields more blocks for the end of any section.
"""

import pkgutil
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any

from attrs import frozen

from mcpure.reporting.blocks import Answer, Block
from mcpure.reporting.entries import Entry


@frozen
class Options:
    key_states: Sequence[Hashable] | None
    window: int | None
    new_facts: bool = True
    """False if an earlier section has given what this one's rules imply."""


@frozen
class Kind:
    """How the page shows results of one class."""

    result: type
    title: str
    answer: Callable[[Entry], Answer]
    """The card at the top; see `cards.card`."""
    blocks: Callable[[Sequence[Entry], Options], Iterable[Block]] = lambda entries, options: ()
    """For the entries on one environment."""
    side_by_side: Callable[[Sequence[Entry]], Iterable[Block]] = lambda entries: ()
    """For all the entries, if they are on several environments."""
    marks: Callable[[Sequence[Entry]], Mapping[Entry, str]] = lambda entries: {}
    """The best of the entries on one environment, with what makes them so."""
    agree: Callable[[Entry, Entry], bool] = lambda one, other: False
    """Whether two entries on one environment can be shown as one."""


def defined(name: str) -> list[Any]:
    """What this folder's modules have under this name."""
    modules = (import_module(each.name) for each in pkgutil.iter_modules(__path__, f"{__name__}."))
    return [getattr(module, name) for module in modules if hasattr(module, name)]
