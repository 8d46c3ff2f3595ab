"""The parts of toolz that the project uses, typed so that misordered stages are caught."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar, overload

_A = TypeVar("_A")
_B = TypeVar("_B")
_C = TypeVar("_C")
_D = TypeVar("_D")
_E = TypeVar("_E")
_F = TypeVar("_F")

@overload
def pipe(data: _A, f0: Callable[[_A], _B], /) -> _B: ...
@overload
def pipe(data: _A, f0: Callable[[_A], _B], f1: Callable[[_B], _C], /) -> _C: ...
@overload
def pipe(
    data: _A, f0: Callable[[_A], _B], f1: Callable[[_B], _C], f2: Callable[[_C], _D], /
) -> _D: ...
@overload
def pipe(
    data: _A,
    f0: Callable[[_A], _B],
    f1: Callable[[_B], _C],
    f2: Callable[[_C], _D],
    f3: Callable[[_D], _E],
    /,
) -> _E: ...
@overload
def pipe(
    data: _A,
    f0: Callable[[_A], _B],
    f1: Callable[[_B], _C],
    f2: Callable[[_C], _D],
    f3: Callable[[_D], _E],
    f4: Callable[[_E], _F],
    /,
) -> _F: ...
@overload
def compose_left(f0: Callable[[_A], _B], f1: Callable[[_B], _C], /) -> Callable[[_A], _C]: ...
@overload
def compose_left(
    f0: Callable[[_A], _B], f1: Callable[[_B], _C], f2: Callable[[_C], _D], /
) -> Callable[[_A], _D]: ...
@overload
def compose_left(
    f0: Callable[[_A], _B],
    f1: Callable[[_B], _C],
    f2: Callable[[_C], _D],
    f3: Callable[[_D], _E],
    /,
) -> Callable[[_A], _E]: ...
def partition_all(n: int, seq: Iterable[_A]) -> Iterator[tuple[_A, ...]]: ...
def take(n: int, seq: Iterable[_A]) -> Iterator[_A]: ...
def iterate(func: Callable[[_A], _A], x: _A) -> Iterator[_A]: ...
def merge_with(func: Callable[[list[_B]], _C], *dicts: dict[_A, _B]) -> dict[_A, _C]: ...
def accumulate(binop: Callable[[_A, _B], _A], seq: Iterable[_B], initial: _A) -> Iterator[_A]: ...
def do(func: Callable[[_A], object], x: _A) -> _A: ...
def count(seq: Iterable[object]) -> int: ...
def isdistinct(seq: Iterable[object]) -> bool: ...
def groupby(key: Callable[[_A], _B], seq: Iterable[_A]) -> dict[_B, list[_A]]: ...
def unique(seq: Iterable[_A], key: Callable[[_A], object] | None = None) -> Iterator[_A]: ...
