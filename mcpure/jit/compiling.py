"""How kernels are compiled."""

from collections.abc import Callable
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
    compiled: Any = inlined(function)
    compiled._cache = KernelCache(function)
    return cast(F, compiled)


def bound(function: Any, arguments: tuple[Any, ...]) -> Any:
    """A kernel for arguments of just these types, which it no longer spends time checking."""
    return function.compile(tuple(map(function.typeof_pyval, arguments)))


def method(name: str) -> Callable[..., Any]:
    """A function with which a kernel calls the method `name` of any named tuple.

    `method("act")(learner, decision)` is `learner.act(decision)`, which numba cannot compile. The
    method is found when the kernel is compiled, and inlined, so the call costs nothing.
    """

    def call(record: Any, *arguments: Any) -> Any:
        return getattr(record, name)(*arguments)

    @overload(call, jit_options=_OPTIONS, strict=False)  # type: ignore[untyped-decorator]
    def find(record: Any, *arguments: Any) -> Any:
        found = getattr(record.instance_class, name)
        compiled = inlined(getattr(found, "py_func", found))

        def forward(record: Any, *arguments: Any) -> Any:
            return compiled(record, *arguments)

        forward.__qualname__ = f"call_{found.__qualname__}"  # Cached symbols must not collide.
        return forward

    return call
