"""The files that a command writes, checked before any work so that nothing is lost."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mcpure as mc
from mcpure.cli.files import OTHER, PAGE, RESULT, is_written, kind_of
from mcpure.cli.options import given

if TYPE_CHECKING:
    from mcpure.cli.summaries import Summary

_READ = ("source", "policy", "target", "otherwise", "resume", "observe")
_WRITTEN = {"checkpoint": RESULT, "save": RESULT, "csv": OTHER, "report": PAGE, "output": PAGE}


def add_arguments(parser: ArgumentParser, *, save: bool = True) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--report", metavar="FILE", help="write an HTML page")
    add("--csv", metavar="FILE", help="write the values as a table")
    if save:
        add("--save", metavar="FILE", help="store the result")


def _files_in(word: str) -> tuple[str, ...]:
    """The file may be all of the word, or part of racetrack:FILE or FILE.py:NAME."""
    return word, word.removeprefix("racetrack:"), word.rpartition(":")[0]


def _same_file(one: str, other: str) -> bool:
    a, b = (Path(name).expanduser().resolve() for name in (one, other))
    return a == b or (a.exists() and b.exists() and a.samefile(b))


def _expect_its_own_kind(option: str, path: str) -> None:
    """`-o *.mcpure`, or a name completed by the shell, must not cost a long run or a log."""
    if is_written(path) and (held := kind_of(path)) != _WRITTEN[option]:
        raise ValueError(
            f"--{option} would overwrite {path}, which holds {held}; "
            "choose another name, or delete it first"
        )


def checked(options: Namespace) -> dict[str, str]:
    """The files to write, by option, once it is clear that all can be and that nothing is lost."""
    from mcpure.atomic import writable

    words = [*given(options, *_READ).values(), *getattr(options, "sources", ())]
    named = [name for word in words for name in _files_in(word)]
    taken = {name: "an input" for name in named if os.path.isfile(os.path.expanduser(name))}
    folders = [Path(word).expanduser().resolve() for word in words if word]
    if getattr(options, "resume", None) in taken:
        taken[options.resume] += "; to extend a run in place, use --checkpoint alone"
    paths = given(options, *_WRITTEN)
    for option, path in paths.items():
        for other, role in taken.items():
            if _same_file(path, other):
                raise ValueError(f"--{option} would overwrite {path}, which is {role}")
        target = writable(path).expanduser().resolve()
        if option == "csv" and target.exists() and set(folders) & set(target.parents):
            raise ValueError(f"--csv would overwrite {path}, which is in a folder of logs")
        _expect_its_own_kind(option, path)
        taken[path] = f"also given to --{option}"
    return paths


def deliver(result: Any, paths: dict[str, str]) -> "Summary":
    """The result is stored first, so that a failure in the rest loses no work."""
    from mcpure.cli import summaries

    if "save" in paths:
        mc.save(paths["save"])(result)
    if "csv" in paths:
        mc.to_csv(paths["csv"])(result)
    if "report" in paths:
        mc.save_html(paths["report"])(mc.report(result))
    return summaries.of_results([[result]], paths)
