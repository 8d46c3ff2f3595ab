"""The files that a path, a folder or a list of them stands for."""

import errno
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mcpure.files.logs.formats import format_of, named_format

AnyPath = str | os.PathLike[str]


class File(NamedTuple):
    path: Path
    name: str
    """What messages call it."""
    format: str


def _as_people_sort(path: Path) -> list[str]:
    """So that part-9 comes before part-10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def _in_folder(folder: Path, format: str | None) -> list[Path]:
    """Without hidden files, or such markers as the _SUCCESS that Spark leaves."""
    found = [
        path
        for path in folder.rglob("*")
        if not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
        and (format or named_format(path))
        and not path.is_dir()
    ]
    if not found:
        raise ValueError(
            f"no file in {folder} has the name of a log, such as steps.csv. To read every file "
            'there, say what they are, as in format="csv"'
        )
    return sorted(found, key=_as_people_sort)


def _paths(given: AnyPath, format: str | None) -> Iterator[Path]:
    start = Path(given).expanduser().absolute()
    if not start.exists():
        pattern = any(mark in os.fspath(given) for mark in ("*", "://"))
        hint = "; a log is local files or a folder, not a pattern or a URL" if pattern else ""
        raise FileNotFoundError(errno.ENOENT, "No such file" + hint, os.fspath(given))
    for path in _in_folder(start, format) if start.is_dir() else [start]:
        if not path.is_file():
            raise OSError(f"cannot read {path}: a log is made of ordinary files")
        yield path


def files_of(given: Sequence[AnyPath], format: str | None) -> tuple[File, ...]:
    paths: dict[Path, Path] = {}
    for path in (path for each in given for path in _paths(each, format)):
        if paths.setdefault(path.resolve(), path) is not path:
            raise ValueError(f"{path} is given twice, so its episodes would count twice")
    folder = os.path.commonpath([path.parent for path in paths.values()])
    return tuple(
        File(path, str(path.relative_to(folder)), format_of(path, format))
        for path in paths.values()
    )
