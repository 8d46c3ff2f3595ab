"""The options that say how to read a log of episodes."""

import re
import shlex
import warnings
from argparse import ArgumentParser, Namespace
from typing import Any

import mcpure as mc
from mcpure.cli.imports import imported
from mcpure.cli.options import assignment, given

_PASSED_ON = ("as_text", "bounds", "cut_short", "across_files", "decimal", "encoding", "format")
OPTIONS = ("column", "observe", *_PASSED_ON)

_COMPOUND_ROLES = ("episode", "state", "action")
_FLAGS = ("done", "terminated", "truncated", "timed_out")
_ROLES = (*_COMPOUND_ROLES, "reward", "step", "probability", *_FLAGS)

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_ARGUMENT = rf"""(?<!\S)({"|".join((*_ROLES, *OPTIONS))})=("[^"]*"|\[[^]]*\]|None|(?!\S))"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("logs").add_argument
    names = (
        "the log's name for a column, such as reward=payoff or state=row,column; step= ignores one"
    )
    add("--column", type=assignment, action="append", metavar="ROLE=NAMES", help=names)
    add("--as-text", action="append", metavar="COLUMN", help="keep its labels as they are spelled")
    add("--observe", metavar="FILE.py:NAME", help="a function that sorts states into buckets")
    add("--bounds", type=float, nargs=2, metavar=("LOW", "HIGH"), help="the limits of a return")
    add("--cut-short", choices=("keep", "drop"), help="what to do with unfinished episodes")
    shared = "what to do with episodes that have one name in several files"
    add("--across-files", choices=("join", "separate"), help=shared)
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma, if in doubt")
    add("--encoding", help="of a text file, such as cp1252 (default: utf-8)")
    formats = ("csv", "tsv", "jsonl", "json", "parquet")
    add("--format", choices=formats, help="if the file's name does not say")


def _as_option(found: re.Match[str]) -> str:
    name, value = found.groups()
    if name is None:  # It is quoted from the log.
        return found[0]
    value = ",".join(re.findall(r'"([^"]*)"', value))
    option = f"--{name.replace('_', '-')}"
    if name in _ROLES:
        option, value = "--column", f"{name}={value}"
    return f"{option} {shlex.quote(value)}" if value else option


def _with_options(message: object) -> str:
    """Advice on `read_episodes`'s arguments, as advice on the command's options.

    >>> print(_with_options('give cut_short="keep", step=None or episode=["run", "game"]'))
    give --cut-short keep, --column step= or --column episode=run,game
    """
    return re.sub(f"{_QUOTED}|{_ARGUMENT}", _as_option, str(message))


def _arguments(options: Namespace) -> dict[str, Any]:
    arguments = given(options, *_PASSED_ON)
    for role, names in options.column or ():
        if role not in _ROLES:
            raise ValueError(f"--column takes one of {', '.join(_ROLES)}, not {role!r}")
        several = "," in names and role in _COMPOUND_ROLES
        arguments[role] = names.split(",") if several else names or None
    if options.observe is not None:
        arguments["observe"] = imported(options.observe)
    return arguments


def read(path: str, options: Namespace) -> Any:
    """The log, already read, so that whatever is said of it can name the command's options."""
    arguments = _arguments(options)
    with warnings.catch_warnings(record=True) as warned:
        try:
            log = mc.read_episodes(path, **arguments)
            len(log)
        except (TypeError, ValueError) as error:
            error.args = (_with_options(error),)
            raise
    for warning in warned:
        warnings.warn(_with_options(warning.message), stacklevel=1)
    return log
