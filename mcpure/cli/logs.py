"""The options that say how to read a log of episodes."""

from argparse import ArgumentParser, Namespace
from typing import Any

import mcpure as mc
from mcpure.cli.options import assignment, given

_PASSED_ON = ("cut_short", "decimal", "encoding")
OPTIONS = ("column", *_PASSED_ON)

_COMPOUND_ROLES = ("episode", "state", "action")
_ROLES = (*_COMPOUND_ROLES, "reward", "step", "probability", "truncated", "timed_out")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("logs").add_argument
    names = "the log's name for a column, such as reward=payoff or state=row,column"
    add("--column", type=assignment, action="append", metavar="ROLE=NAMES", help=names)
    add("--cut-short", choices=("keep", "drop"), help="what to do with truncated episodes")
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma, if in doubt")
    add("--encoding", help="of a CSV or TSV file (default: utf-8)")


def read(path: str, options: Namespace) -> Any:
    columns: dict[str, Any] = {}
    for role, names in options.column or ():
        if role not in _ROLES:
            raise ValueError(f"--column takes one of {', '.join(_ROLES)}, not {role!r}")
        columns[role] = names.split(",") if "," in names and role in _COMPOUND_ROLES else names
    return mc.read_episodes(path, **columns, **given(options, *_PASSED_ON))
