"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# numba's cache notices edits to a kernel's own file but not to its callees', so the cache's name
# carries a digest of every file that holds a kernel.
_HERE = Path(__file__).parent
_SOURCES = [*sorted(_HERE.glob("*.py")), _HERE.parent / "core" / "returns.py"]
_EDITION = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:8]

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _compiled(function: Any, **options: Any) -> Any:
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__doc__, copy.__qualname__ = function.__doc__, f"{function.__name__}_{_EDITION}"
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(copy)
    except RuntimeError:  # Nowhere to write the cache: compile afresh in each process.
        return numba.njit(**_OPTIONS, **options)(copy)


def kernel(function: F) -> F:
    """Compile `function` on first use. It runs without the GIL, and may not allocate arrays.

    Having no arrays of its own lets it skip numba's reference counting.
    """
    return cast(F, _compiled(function, _nrt=False))


def inlined(function: F) -> F:
    """A part of a kernel, compiled into each of its callers."""
    return cast(F, numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function))
