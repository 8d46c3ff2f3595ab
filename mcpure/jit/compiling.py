"""How kernels are compiled."""

from collections.abc import Callable
from functools import cache
from inspect import isgeneratorfunction
from operator import attrgetter
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from mcpure.jit.cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "forceinline": True,  # A call between kernels would pass seven words for every array.
    "_nrt": False,  # Kernels allocate nothing, so they need no reference counting.
}

if numba.config.DISABLE_JIT:
    raise ImportError(
        "mcpure's kernels rely on compiled integer arithmetic, so they cannot run with "
        "NUMBA_DISABLE_JIT set; unset it"
    )


def inlined(function: F) -> F:
    """A part of other kernels, which is compiled and cached along with them."""
    return cast(F, numba.njit(**_OPTIONS)(function))


def kernel(function: F) -> F:
    """Compile `function` on first use. It runs without the GIL, and may not allocate arrays."""
    # A generator does little at each turn, and giving up the GIL would take longer.
    options = _OPTIONS | {"nogil": not isgeneratorfunction(function)}
    compiled = numba.njit(**options)(function)
    compiled._cache = KernelCache(function)
    return cast(F, compiled)


def around_users_code(function: F, counts_references: bool) -> Any:
    """A kernel that calls a user's functions, and so is compiled in each process."""
    return numba.njit(**_OPTIONS | {"_nrt": counts_references})(function)


def bound(function: Any, arguments: tuple[Any, ...]) -> Any:
    """A kernel for arguments of just these types, which it no longer spends time checking."""
    return function.compile(tuple(map(function.typeof_pyval, arguments)))


def distinct(record: Any) -> Any:
    """A named tuple that numba cannot take for another.

    numba tells them apart by their names, so a class that a notebook has defined again would run
    the old one's methods. Ours have names of their own.
    """
    kind: Any = type(record)
    return record if kind.__module__.startswith("mcpure.") else _renamed(kind)._make(record)


@cache
def _renamed(kind: Any) -> Any:
    attributes = {"__slots__": (), "__module__": kind.__module__}
    return type(f"{kind.__name__}_{id(kind):x}", (kind,), attributes)


def by_class(choose: Callable[[Any], Any]) -> Callable[..., Any]:
    """A function for kernels, whose body `choose` picks from the class of its first argument.

    That is a named tuple. The body is picked when the kernel is compiled, and inlined, so the call
    costs nothing.
    """

    def call(record: Any, *arguments: Any) -> Any:
        raise TypeError("only kernels can call this")

    @overload(call, jit_options=_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
    def find(record: Any, *arguments: Any) -> Any:
        found = choose(record.instance_class)
        return getattr(found, "py_func", found)

    return call


def method(name: str) -> Callable[..., Any]:
    """`method("act")(learner, decision)` is `learner.act(decision)`, which numba cannot compile."""
    return by_class(attrgetter(name))
