"""From a word on the command line to an environment, a log or a stored result."""

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from mcpure.cli import built_in, files, gym, imports, logs
from mcpure.cli.options import assignment, keywords, refuse

HELP = """\
environments:
  blackjack, blackjack:gymnasium, blackjack:sutton-barto, gridworld, one-state-loop,
  casino, racetrack, racetrack:chicane, racetrack:FILE, FILE.py:NAME, module:NAME,
  a Gymnasium id or a stored result
"""
OPTIONS = ("option", *gym.OPTIONS, "speeds", "legend")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--gamma", type=float, help="the discount (default: 1, or as stored)")
    passed = "for gymnasium.make, the casino's rules, or your own class or function"
    add("--option", type=assignment, action="append", metavar="NAME=VALUE", help=passed)
    gym.add_arguments(parser)
    built_in.add_arguments(parser)


def is_file(source: str) -> bool:
    """Whether it names a file or a folder, even a missing file. A built-in name never does."""
    if built_in.is_named(source) or imports.is_reference(source):
        return False
    path = os.path.expanduser(source)
    # People keep a task's results in a folder named after its id.
    found = os.path.exists(path) and not (os.path.isdir(path) and re.fullmatch(r"\w+-v\d+", source))
    return found or bool(re.search(r"\.[A-Za-z]\w*$|[/\\]$", source))


def is_log(source: str) -> bool:
    """Any file but a stored result is taken for a log."""
    if is_file(source) and source.endswith(".py"):
        raise ValueError(f"say which object of {source} to use, as in {source}:NAME")
    stored = source.endswith(".mcpure")
    return is_file(source) and not stored and files.kind_of(source) != files.RESULT


def refuse_unused(options: Namespace, sources: Sequence[str]) -> None:
    """Refuse the options that none of these sources takes."""
    where = f"to {', '.join(sources)}, only to"
    if all(built_in.is_named(source) or is_file(source) for source in sources):
        unused = gym.OPTIONS if "casino" in sources else ("option", *gym.OPTIONS)
        refuse(options, unused, f"{where} a Gymnasium id or your own code")
    if not any(source.partition(":")[0] == "racetrack" for source in sources):
        refuse(options, ["speeds"], f"{where} a racetrack")
    if not any(map(built_in.track_file, sources)):
        refuse(options, ["legend"], f"{where} racetrack:FILE")


def environment(options: Namespace) -> tuple[Any, float]:
    """The environment that `source` names, and the discount that comes with it."""
    source = options.source
    if is_log(source):
        raise ValueError(
            f"{source} is no stored result, and {options.command} needs an environment to act in; "
            "for a log of episodes, use mcpure predict"
        )
    refuse(options, logs.OPTIONS, "to an environment, only to a log")
    refuse_unused(options, [source])
    return _stored_model(source) if is_file(source) else (named(source, options), 1.0)


def _stored_model(path: str) -> tuple[Any, float]:
    origins = [result.origin for result in files.stored(path)]
    tasks = {(origin.table and origin.table.rolled, origin.gamma) for origin in origins}
    if len(tasks) != 1:
        raise ValueError(f"expected results of one task in {path}, but it holds {len(tasks)}")
    ((table, gamma),) = tasks
    if table is None:
        raise ValueError(
            f"{path} holds no model, since it came from a simulator or a log; "
            "name the environment itself"
        )
    return table, gamma


def named(source: str, options: Namespace) -> Any:
    """A built-in environment, or else a module's attribute, or else one of Gymnasium's."""
    if built_in.is_named(source):
        return built_in.environment(source, options)
    where, _, name = source.rpartition(":")
    if where:
        found = imports.module(where)  # It may register ids with Gymnasium.
        if imports.is_reference(source) and (hasattr(found, name) or not gym.is_registered(name)):
            return _own(source, options)
    return gym.made(name, options)


def _own(reference: str, options: Namespace) -> Any:
    """An environment as it is, or made by a class or a function."""
    found = imports.imported(reference)
    if isinstance(found, type) or (callable(found) and not hasattr(found, "step")):
        try:
            found = found(**keywords(options.option))
        except TypeError as error:
            error.add_note(f"{reference} is called with the arguments of --option NAME=VALUE")
            raise
    else:
        refuse(options, ["option"], f"to {reference}, which is no class or function")
    if gym.is_environment(found):
        refuse(options, ["copies"], f"to {reference}, only to a Gymnasium id")
        return gym.adapted(found, options, options.time_limit)
    refuse(options, gym.OPTIONS, f"to {reference}, only to a Gymnasium environment")
    return found
