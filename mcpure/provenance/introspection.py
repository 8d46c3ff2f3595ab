"""Telling whether code and its data are what they were: a policy, a learner or a simulator."""

import dis
import hashlib
import random
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from inspect import getattr_static
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

_ATOMS = (type(None), int, float, str, bytes, np.generic)
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


class Walk:
    """Goes breadth first through values and their `parts`, and digests all that it meets."""

    def __init__(self, parts: Callable[[Any], Iterable[Any]]) -> None:
        self._parts, self._hash = parts, hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}  # Holding each keeps its id from reuse.

    def through(self, roots: Iterable[object], but: tuple[type, ...] = ()) -> list[Any]:
        """All that is met on the way, atoms aside. Values of the types `but` are not entered."""
        queue, met, seen, note = deque(roots), [], self._seen, self._hash.update
        while queue:
            value = queue.popleft()
            if isinstance(value, _ATOMS):
                note(_spelled(value))
                continue
            met.append(value)
            if id(value) in seen:
                note(b"@%d," % seen[id(value)][0])
            elif not isinstance(value, but):
                if not isinstance(value, tuple):  # Whether equal tuples are shared is an accident.
                    seen[id(value)] = len(seen), value
                parts = list(self._parts(value))
                note(f"{type(value).__name__}:{len(parts)},".encode())
                queue.extend(parts)
        return met

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()[:32]


def identity(*roots: object) -> str:
    """A digest of all that `roots` hold or refer to, the same in every process."""
    walk = Walk(parts_of)
    walk.through(roots)
    return walk.digest


def _spelled(value: object) -> bytes:
    plain = value.item() if isinstance(value, np.generic) else value
    if isinstance(plain, bytes):
        return hashlib.sha256(plain).digest()
    return f"{hex(plain) if type(plain) is int else plain!r},".encode()


def parts_of(value: Any) -> Iterable[Any]:
    """What `value` is made of, one level down."""
    if isinstance(value, np.ndarray):
        flat = value.ravel().tolist() if value.dtype == object else [value.tobytes()]
        return value.shape, value.dtype.str, *flat
    if isinstance(value, GENERATORS):
        return ()
    if isinstance(value, dict | MappingProxyType):
        return (part for item in value.items() for part in item)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, tuple | list | deque):
        return value
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__self__, value.__func__
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts
    if isinstance(value, FunctionType | type):
        return _definition(value)
    if isinstance(value, ModuleType):
        return (value.__name__,)
    if isinstance(value, property):
        return (value.fget,)
    return _contents(value)


def _contents(value: Any) -> Iterable[Any]:
    """Of any other object. Its `repr` is a last resort, since that may leave out what matters."""
    if getattr_static(value, "__wrapped__", None) is not None:  # Cached or compiled.
        return (value.__wrapped__,)
    try:
        if hasattr(type(value), "__array__"):  # A data frame or a tensor.
            return np.asarray(value), *map(np.asarray, getattr(value, "axes", ()))
        recipe = value.__reduce_ex__(4)  # What a copy would be made from.
    except Exception:
        return (shown(value),)
    return (recipe,) if isinstance(recipe, str) else recipe[1:]


def shown(value: object) -> str:
    """`repr`, without the addresses that change from one process to the next."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _is_users(module: str) -> bool:
    """Whether it is the user's own code. A library's would lead on through the whole library."""
    package = module.partition(".")[0]
    file = str(getattr(sys.modules.get(module), "__file__", None))
    installed = "site-packages" in file or "dist-packages" in file
    return not installed and package not in (*sys.stdlib_module_names, "gymnasium", "mcpure")


def _definition(value: Any) -> Iterable[Any]:
    """A library's classes go by name; a user's, and any function, by what they are made of."""
    if not isinstance(value, type):
        cells = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, *cells, *_used(value)
    return members_of(value) if _is_users(str(value.__module__)) else (value.__qualname__,)


def members_of(value: type) -> Iterable[Any]:
    members = (
        v
        for k, v in vars(value).items()
        if k[:2] != "__" or (isinstance(v, FunctionType) and _is_written(v))
    )
    return value.__qualname__, *value.__bases__, *members


def _is_written(method: FunctionType) -> bool:
    """Rather than generated, as a record's `__hash__` is, with numbers that vary by process."""
    return not method.__code__.co_filename.startswith(("<attrs", "<string>")) and not hasattr(
        method, "__wrapped__"
    )


def _used(function: FunctionType) -> list[Any]:
    """The globals that it reads, and what it reads from the user's other modules."""
    scope, code = function.__globals__, function.__code__
    used = [scope[name] for name in _names(code, "LOAD_GLOBAL") if name in scope]
    used += [
        sys.modules[name]
        for name in _names(code, "IMPORT_NAME")
        if name in sys.modules and _is_users(name)
    ]
    read, opened = _names(code, "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"), set()
    for module in used:  # Grows as it goes, into a package's modules.
        if isinstance(module, ModuleType) and module not in opened and _is_users(module.__name__):
            opened.add(module)
            used += [vars(module)[name] for name in read if name in vars(module)]
    return [
        v
        for v in used
        if not isinstance(v, FunctionType) or v.__globals__ is scope or _is_users(str(v.__module__))
    ]


@lru_cache(maxsize=1024)
def _names(code: CodeType, *operations: str) -> list[str]:
    inner = [const for const in code.co_consts if isinstance(const, CodeType)]
    own = [step.argval for step in dis.get_instructions(code) if step.opname in operations]
    return [*own, *(name for each in inner for name in _names(each, *operations))]
