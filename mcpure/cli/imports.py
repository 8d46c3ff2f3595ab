"""The user's own objects, named as FILE.py:NAME or module:NAME."""

import errno
import importlib.util
import os
import re
import sys
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_REFERENCE = re.compile(rf"(.+\.py|{_NAME}):({_NAME})")


def is_reference(word: str) -> bool:
    """Whether it has the form FILE.py:NAME or module:NAME.

    >>> is_reference("tasks/maze.py:small"), is_reference("mazes:Maze-v0")
    (True, False)
    """
    return bool(_REFERENCE.fullmatch(word)) and not os.path.exists(word)


def _search(folder: Path) -> None:
    """Let imports find this folder's modules; last, so that a queue.py hides nothing."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _from_file(path: str) -> ModuleType:
    """Run once, so that an environment and a policy from one file share its classes."""
    file = Path(path).expanduser().resolve()
    if not file.is_file():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    _search(file.parent)
    name = re.sub(r"\W", "_", file.stem)
    while (known := importlib.util.find_spec(name)) and known.origin != str(file):
        name += "_"
    if name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(name, file)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def module(name: str) -> ModuleType:
    """A file, or a module that is installed or in the current folder."""
    if name.endswith(".py"):
        return _from_file(name)
    _search(Path.cwd())
    return importlib.import_module(name)


def imported(reference: str) -> Any:
    """The object that FILE.py:NAME or module:NAME names."""
    if not is_reference(reference):
        raise ValueError(f"expected FILE.py:NAME or module:NAME, not {reference!r}")
    where, _, name = reference.rpartition(":")
    found = module(where)
    try:
        return reduce(getattr, name.split("."), found)
    except AttributeError:
        names = [
            each
            for each, value in vars(found).items()
            if not each.startswith("_") and not isinstance(value, ModuleType)
        ]
        raise ValueError(f"{where} has no {name}; it has {', '.join(names) or 'nothing'}") from None


def users_line(error: BaseException) -> str | None:
    """The last place in the error's traceback that is not in a library."""
    import sysconfig
    import traceback

    installed = map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))
    libraries = (*installed, str(Path(__file__).parents[1]) + os.sep)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(libraries) and frame.filename.endswith(".py"):
            return f"{Path(frame.filename).name}, line {frame.lineno}"
    return None
