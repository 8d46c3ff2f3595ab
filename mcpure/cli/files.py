"""What the files named on the command line hold."""

from pathlib import Path
from typing import Any

import mcpure as mc

RESULT, PAGE, OTHER = "a stored result", "a page", "other data"

_NOUNS = {"Run": "control run", "Prediction": "prediction"}


def is_written(path: str) -> bool:
    file = Path(path).expanduser()
    return file.exists() and file.stat().st_size > 0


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


def stored(path: str) -> tuple[Any, ...]:
    results = mc.load(path)
    return results if isinstance(results, tuple) else (results,)


def one_stored(path: str, kind: Any) -> Any:
    """The one result of this kind in the file."""
    found = [result for result in stored(path) if isinstance(result, kind)]
    if len(found) != 1:
        what = _NOUNS.get(kind.__name__, "result of this method")
        raise ValueError(f"expected one {what} in {path}, but it holds {len(found)}")
    return found[0]
