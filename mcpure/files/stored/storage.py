"""Saving results, and loading them again."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

from attrs import field, frozen

from mcpure.atomic import replacing, writable
from mcpure.core.checks import brief
from mcpure.core.version import VERSION
from mcpure.files.stored import archive
from mcpure.files.stored.format import FORMAT, Result, decoded, encoded

R = TypeVar("R", bound=Result | tuple[Result, ...] | list[Any])


@contextmanager
def _uncollected() -> Iterator[None]:
    """Labels make millions of lists and no cycle, so the collector would search them in vain.

    With it running, 500,000 nested states take 2.5 times as long to save, and twice to load.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@frozen(repr=False)
class save:
    """The stage that stores a result or a tuple of results, and passes it on.

    The file is replaced whole or not at all. As `checkpoint=`, it stores a run as it goes.
    """

    path: Path = field(converter=writable)

    def __call__(self, result: R) -> R:
        results: Any = tuple(result) if isinstance(result, tuple | list) else result
        for each in results if isinstance(results, tuple) else (results,):
            if not isinstance(each, Result):
                raise TypeError(
                    "mc.save expects the result of a fold or of mc.control, or a tuple of them, "
                    f"not {brief(each)}; for episodes, use mc.write_episodes"
                )
        with replacing(self.path) as draft, _uncollected():
            archive.write(draft, *encoded(results))
        return result

    def __repr__(self) -> str:
        return f"save({os.fspath(self.path)!r})"


def load(path: str | os.PathLike[str]) -> Any:
    """What `mc.save(path)` stored: a result or a tuple of results.

    A file that is cut, corrupt, foreign or of a newer format raises `ValueError`. Nothing that
    the file names is imported or run.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"expected a path, not {brief(path)}; write mc.load(path)")
    source = Path(path).expanduser()
    if source.exists() and not source.is_file():
        raise OSError(f"cannot read {path}: it is not an ordinary file")
    with source.open("rb") as file, _uncollected():
        if not archive.is_ours(file):
            what = "not a result stored by mc.save" if file.tell() else "empty"
            raise ValueError(f"cannot load {path}: it is {what}")
        return _read(file, os.fspath(path))


def _read(file: IO[bytes], name: str) -> Any:
    try:
        opened = archive.Archive(file)
        header = opened.header()
        number = header["format"]
        archive.expect(type(number) is int and number > 0, "its format has no number")
        if number <= FORMAT:
            return decoded(header, opened)
    except MemoryError:
        raise
    except Exception as error:  # zipfile, json and NumPy each have many ways to refuse bad bytes.
        cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise ValueError(
            f"cannot load {name}: it is cut short or corrupt ({cause:.300})"
        ) from error
    raise ValueError(
        f"cannot load {name}: it is of format {number}, from the newer mcpure "
        f"{brief(header.get('written_by'))}, and mcpure {VERSION} reads up to format {FORMAT}. "
        "Upgrade mcpure"
    )
