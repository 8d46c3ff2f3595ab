"""Keeping compiled kernels between runs.

numba's own cache misses edits to a kernel's callees, and stops at a damaged file. Here a file's
name is a digest of all that went into it, so it is never stale, and a bad one is compiled afresh.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from mcpure.atomic import replacing
from mcpure.cache import user_cache

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (mcpure[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def _read(module: str) -> tuple[bytes, tuple[str, ...]]:
    """A digest of a module's source, and the names that it imports, some of which are modules."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    imported = []
    for package, names in _IMPORT.findall(source):
        imported += [package, *(package + b"." + name for name in re.findall(rb"\w+", names))]
    return hashlib.sha256(source).digest(), tuple(name.decode() for name in imported)


@cache
def source_digest(module: str) -> bytes:
    """A digest of one of our modules, and of all those that it imports, however indirectly."""
    modules, seen = [module], {module}
    for each in modules:  # Grows as it goes.
        new = sorted(name for name in set(_read(each)[1]) - seen if name in sys.modules)
        modules += new
        seen.update(new)
    return hashlib.sha256(b"".join(_read(each)[0] for each in modules)).digest()


def _modules_in(kind: Any) -> Iterator[str]:
    """Where the records and functions among a kernel's arguments were defined."""
    if isinstance(kind, numba.types.BaseNamedTuple):
        yield kind.instance_class.__module__
    if isinstance(kind, numba.types.Dispatcher):
        yield "a function"
    if isinstance(kind, tuple | numba.types.BaseTuple):
        for part in kind:
            yield from _modules_in(part)


class KernelCache(NullCache):  # type: ignore[misc]
    """What a numba dispatcher asks for compiled code. Code that calls a user's is not kept."""

    def __init__(self, function: Any) -> None:
        self._name, self._module = function.__qualname__, function.__module__
        if self._module.startswith("mcpure."):
            source_digest(self._module)  # Now, while the files are still the ones imported.

    def _path(self, signature: Any, context: Any) -> Path | None:
        folder = numba.config.CACHE_DIR or user_cache()
        modules = [self._module, *_modules_in(tuple(getattr(signature, "args", signature)))]
        if not folder or not all(module.startswith("mcpure.") for module in modules):
            return None
        versions = sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        parts = str(signature), versions, context.codegen().magic_tuple(), modules
        key = hashlib.sha256(repr((parts, list(map(source_digest, modules)))).encode())
        return Path(folder, "kernels", f"{self._name}-{key.hexdigest()[:24]}")

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(Exception):  # Missing, empty or damaged.
            if path := self._path(signature, context):
                return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        path = self._path(signature, compiled.target_context)
        if path and not compiled.library.has_dynamic_globals:
            with suppress(OSError), replacing(path) as draft:
                draft.write_bytes(serialize.dumps(compiled._reduce()))
