"""From a word on the command line to an environment: built in, Gymnasium's, or stored."""

import os
import re
from argparse import ArgumentParser, Namespace
from typing import Any

import mcpure as mc
from mcpure.cli import files, logs
from mcpure.cli.options import assignment, literal, refuse, whole

HELP = """\
environments:
  blackjack, blackjack:gymnasium, blackjack:sutton-barto, gridworld, one-state-loop,
  racetrack, racetrack:chicane, racetrack:FILE, a Gymnasium id or a stored result
"""
OPTIONS = ("option", "time_limit")

_BUILT_IN = ("blackjack", "racetrack", "gridworld", "one-state-loop")
_RULES = ("simple", "gymnasium", "sutton-barto")
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}  # As text, all would be true.


def _limit(text: str) -> int | str:
    return "none" if text.lower() == "none" else whole(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--gamma", type=float, help="the discount (default: 1, or as stored)")
    add = parser.add_argument_group("Gymnasium").add_argument
    add("--option", type=assignment, action="append", metavar="NAME=VALUE", help="for its make()")
    add("--time-limit", type=_limit, metavar="STEPS", help="in place of its own; none lifts it")


def is_file(source: str) -> bool:
    """Whether it names a file, even a missing one. A built-in name never does."""
    if source.partition(":")[0] in _BUILT_IN:
        return False
    path = os.path.expanduser(source)
    found = os.path.exists(path) and not os.path.isdir(path)
    return found or bool(re.search(r"\.[A-Za-z]\w*$|[/\\]$", source))


def is_gymnasium_id(source: str) -> bool:
    return source.partition(":")[0] not in _BUILT_IN and not is_file(source)


def is_log(source: str) -> bool:
    """Any file but a stored result is taken for a log."""
    stored = source.endswith(".mcpure")
    return is_file(source) and not stored and files.kind_of(source) != files.RESULT


def environment(options: Namespace) -> tuple[Any, float]:
    """The environment that `source` names, and the discount that comes with it."""
    source = options.source
    if is_log(source):
        raise ValueError(
            f"{source} is no stored result, and {options.command} needs an environment to act in; "
            "for a log of episodes, use mcpure predict"
        )
    refuse(options, logs.OPTIONS, "to an environment, only to a log")
    if not is_gymnasium_id(source):
        refuse(options, OPTIONS, f"to {source}, only to a Gymnasium id")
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
    """A built-in environment, or one of Gymnasium's."""
    if is_gymnasium_id(source):
        return _from_gymnasium(source, options)
    from mcpure.envs import blackjack, examples, racetrack

    name, _, variant = source.partition(":")
    if name == "blackjack":
        rules = variant.lower().replace("_", "-") or "simple"
        if rules not in _RULES:
            raise ValueError(f"blackjack's rules are {', '.join(_RULES)}, not {variant!r}")
        return blackjack.Blackjack(getattr(blackjack, rules.upper().replace("-", "_")))
    if name == "racetrack":
        track = {"": racetrack.BEND, "bend": racetrack.BEND, "chicane": racetrack.CHICANE}
        return racetrack.Racetrack(track.get(variant) or racetrack.read_track(variant))
    if variant:
        raise ValueError(f"{name} has no variants, so no {variant!r}")
    return examples.Gridworld() if name == "gridworld" else examples.OneStateLoop()


def _from_gymnasium(source: str, options: Namespace) -> Any:
    unknown = f"{source!r} is not a file or a built-in environment ({', '.join(_BUILT_IN)})"
    try:
        import gymnasium
    except ImportError as error:
        raise ImportError(
            f'{unknown}. For a Gymnasium id, run pip install ".[gymnasium]" in a clone of mcpure'
        ) from error
    settings = {
        name: _SWITCHES.get(value.lower(), literal(value)) for name, value in options.option or ()
    }
    try:
        made = gymnasium.make(source, **settings)
    except gymnasium.error.Error as error:
        raise ValueError(f"{unknown}, and Gymnasium says: {error}") from error
    except (LookupError, ValueError) as error:
        raise ValueError(f"Gymnasium cannot make {source} with {settings}: {error!r}") from error
    if options.time_limit is None:
        return mc.from_gymnasium(made)
    limit = None if options.time_limit == "none" else options.time_limit
    return mc.from_gymnasium(made, time_limit=limit)
