"""From words on the command line to environments, logs and stored results."""

import os
import re
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import mcpure as mc
from mcpure.cli.arguments import literal
from mcpure.envs import blackjack

LOG_OPTIONS = ("column", "cut_short", "decimal", "encoding")
GYMNASIUM_OPTIONS = ("option", "time_limit")
RESULT, PAGE, OTHER = "a stored result", "a page", "other data"

_RULES = {
    "simple": blackjack.SIMPLE,
    "gymnasium": blackjack.GYMNASIUM,
    "sutton-barto": blackjack.SUTTON_BARTO,
}
_BUILT_IN = ("blackjack", "racetrack", "gridworld", "one-state-loop")
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}  # As text, all would be true.
_ROLES = ("episode", "state", "action", "reward", "step", "probability", "truncated", "timed_out")


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the user gave, so that defaults are the library's own."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def refuse(options: Namespace, names: Iterable[str], where: str) -> None:
    """An option that would do nothing is a mistake."""
    for name in names:
        lifted = name == "time_limit" and name in options
        if lifted or given(options, name):
            raise ValueError(f"--{name.replace('_', '-')} does not apply {where}")


def is_file(source: str) -> bool:
    """Whether it names a file, even a missing one. A built-in name never does."""
    if source.partition(":")[0] in _BUILT_IN:
        return False
    path = os.path.expanduser(source)
    found = os.path.exists(path) and not os.path.isdir(path)
    return found or bool(re.search(r"\.[A-Za-z]\w*$|[/\\]$", source))


def is_gymnasium_id(source: str) -> bool:
    return source.partition(":")[0] not in _BUILT_IN and not is_file(source)


def kind_of(path: str) -> str:
    """What a file holds, by how it begins, whatever its name."""
    source = Path(path).expanduser()
    if source.exists() and not source.is_file():  # Looking into a pipe would use it up.
        return OTHER
    with source.open("rb") as file:
        start = file.read(64)
    if start.startswith(b"PK") and b"mcpure.json" in start:
        return RESULT
    return PAGE if start.lstrip().lower().startswith((b"<!doctype html", b"<html")) else OTHER


def is_log(source: str) -> bool:
    """Any file but a stored result is taken for a log."""
    return is_file(source) and not source.endswith(".mcpure") and kind_of(source) != RESULT


def stored(path: str) -> tuple[Any, ...]:
    results = mc.load(path)
    return results if isinstance(results, tuple) else (results,)


def one_stored(path: str, kind: Any) -> Any:
    """The one result of this kind in the file."""
    found = [result for result in stored(path) if isinstance(result, kind)]
    if len(found) != 1:
        what = "control run" if kind is mc.Run else "prediction"
        raise ValueError(f"expected one {what} in {path}, but it holds {len(found)}")
    return found[0]


def log(path: str, options: Namespace) -> Any:
    columns: dict[str, Any] = {}
    for role, names in options.column or ():
        if role not in _ROLES:
            raise ValueError(f"--column takes one of {', '.join(_ROLES)}, not {role!r}")
        columns[role] = names.split(",") if "," in names and role in _ROLES[:3] else names
    return mc.read_episodes(path, **columns, **given(options, *LOG_OPTIONS[1:]))


def environment(options: Namespace) -> tuple[Any, float]:
    """The environment that `source` names, and the discount that comes with it."""
    source = options.source
    if is_log(source):
        raise ValueError(
            f"{source} is no stored result, and {options.command} needs an environment to act in; "
            "for a log of episodes, use mcpure predict"
        )
    refuse(options, LOG_OPTIONS, "to an environment, only to a log")
    if not is_gymnasium_id(source):
        refuse(options, GYMNASIUM_OPTIONS, f"to {source}, only to a Gymnasium id")
    if not is_file(source):
        return named(source, options), 1.0
    origins = [result.origin for result in stored(source)]
    tasks = {(origin.table and origin.table.rolled, origin.gamma) for origin in origins}
    if len(tasks) != 1:
        raise ValueError(f"expected results of one task in {source}, but it holds {len(tasks)}")
    ((table, gamma),) = tasks
    if table is None:
        raise ValueError(
            f"{source} holds no model, since it came from a simulator or a log; "
            "name the environment itself"
        )
    return table, gamma


def named(source: str, options: Namespace) -> Any:
    """A built-in environment, or one of Gymnasium's."""
    if is_gymnasium_id(source):
        return _from_gymnasium(source, options)
    name, _, variant = source.partition(":")
    if name == "blackjack":
        rules = _RULES.get(variant.lower().replace("_", "-") or "simple")
        if rules is None:
            raise ValueError(f"blackjack's rules are {', '.join(_RULES)}, not {variant!r}")
        return blackjack.Blackjack(rules)
    from mcpure.envs import examples, racetrack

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
    limit = {"time_limit": options.time_limit} if "time_limit" in options else {}
    return mc.from_gymnasium(made, **limit)
