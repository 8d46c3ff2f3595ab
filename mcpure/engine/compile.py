"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba

from mcpure.cache import user_cache

F = TypeVar("F", bound=Callable[..., Any])

# numba's cache notices edits to a kernel's own file but not to its callees', so the cache's name
# carries a digest of every file that holds a kernel.
_HERE = Path(__file__).parent
_SOURCES = [*sorted(_HERE.glob("*.py")), _HERE.parent / "core" / "returns.py"]
_EDITION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:8]

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "forceinline": True,  # A call between kernels would pass seven words for every array.
    "_nrt": False,  # Kernels allocate nothing, so they need no reference counting.
}


def kernel(function: F) -> F:
    """Compile `function` on first use. It runs without the GIL, and may not allocate arrays."""
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__doc__, copy.__qualname__ = function.__doc__, f"{function.__name__}_{_EDITION}"
    usual = numba.config.CACHE_DIR  # numba reads it here and now; others' kernels keep theirs.
    numba.config.CACHE_DIR = usual or str(user_cache() or "")
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(copy))
    except RuntimeError:  # Nowhere to write the cache: compile afresh in each process.
        return inlined(copy)  # type: ignore[return-value]
    finally:
        numba.config.CACHE_DIR = usual


def bound(function: Any, arguments: tuple[Any, ...]) -> Any:
    """A kernel for arguments of just these types, which it no longer spends time checking."""
    return function.compile(tuple(map(function.typeof_pyval, arguments)))


def inlined(function: F) -> F:
    """A part of other kernels, which is cached along with them."""
    return cast(F, numba.njit(**_OPTIONS)(function))
