"""A digest of code and of the data that it refers to: a policy's, a learner's or a simulator's."""

import dis
import hashlib
import marshal
import random
import re
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from inspect import getattr_static
from itertools import chain
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from mcpure.core.labels import as_label
from mcpure.core.turns import Turns

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)

_ATOMS = (type(None), int, float, str, bytes, np.generic)
_NUMBERS = {int, float, bool}
_PASSING = {"spec", "_cached_spec", "_np_random", "_np_random_seed", "render_mode"}
_KNOWN_BY_NAME = {*sys.stdlib_module_names, "gymnasium", "mcpure"}


class Walk(NamedTuple):
    """What a walk came upon, breadth first."""

    notes: list[str]
    """A line for each value."""
    parts: dict[int, range]
    """For each value that has parts, where their notes are."""
    met: list[Any]
    """The values, but for numbers, text and tuples."""

    def digest(self) -> str:
        return hashlib.sha256(",".join([*self.notes, ""]).encode()).hexdigest()[:32]

    def _roots(self) -> list[int]:
        return sorted(set(range(len(self.notes))).difference(*self.parts.values()))

    def shared_with(self, other: "Walk") -> str:
        """A digest of the code, and of the data that is the same in a later walk."""
        notes, queue = [], deque(zip(self._roots(), other._roots(), strict=False))
        while queue:
            here, there = queue.popleft()
            pairs = list(zip(self.parts.get(here, ()), other.parts.get(there, ()), strict=False))
            same = self.notes[here] == other.notes[there]
            if same and self.notes[here].startswith(("list:", "deque:")):
                # In a record of recent events, some would agree by chance.
                same = all(self.notes[a] == other.notes[b] for a, b in pairs)
            notes.append(self.notes[here] if same else "")
            queue.extend(pairs if same else ())
        return identity(notes, *dict.fromkeys(v for v in self.met if isinstance(v, CodeType)))


def identity(*roots: object) -> str:
    """A digest of all that `roots` hold or refer to, the same in every process."""
    return walk(roots).digest()


def walk(roots: Iterable[object], enters: Callable[[Any], bool] = lambda value: True) -> Walk:
    """Through `roots`, and the parts of every value that it `enters`."""
    queue = deque(roots)
    notes: list[str] = []
    places: dict[int, range] = {}
    met: list[Any] = []
    seen: dict[int, int] = {}  # `met` holds each value, which keeps its id from reuse.
    while queue:
        while queue:
            value = queue.popleft()
            if isinstance(value, _ATOMS):
                notes.append(_spelled(value))
            elif type(value) is tuple and _NUMBERS.issuperset(map(type, value)):
                notes.append(marshal.dumps(value, 2).hex())  # A table's row, in one go.
            elif id(value) in seen:
                notes.append(f"@{seen[id(value)]}")
            else:
                if not isinstance(value, tuple):  # Whether equal tuples are shared is an accident.
                    seen[id(value)] = len(met)
                    met.append(value)
                parts = list(_parts(value)) if enters(value) else []
                first = len(notes) + 1 + len(queue)
                places[len(notes)] = range(first, first + len(parts))
                notes.append(f"{type(value).__name__}:{len(parts)}")
                queue.extend(parts)
        for name, value in _read_from_modules(met):
            if name not in seen:
                seen[name] = 0
                queue.append(value)
    return Walk(notes, places, met)


def _read_from_modules(met: list[Any]) -> Iterator[tuple[Any, Any]]:
    """A user's module may be held anywhere, and counts for whatever the code reads by name."""
    names = sorted({name for code in met if isinstance(code, CodeType) for name in code.co_names})
    for module in met:
        if isinstance(module, ModuleType) and _is_users(module.__name__):
            scope = vars(module)
            yield from (((id(module), name), scope[name]) for name in names if name in scope)


def _spelled(value: object) -> str:
    plain = as_label(value)
    if isinstance(plain, bytes):
        return hashlib.sha256(plain).hexdigest()
    return repr(hex(plain) if type(plain) is int else plain)


def shown(value: object) -> str:
    """`repr`, without the addresses that change from one process to the next."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _parts(value: Any) -> Iterable[Any]:
    """What `value` is made of, one level down."""
    if isinstance(value, tuple | list | deque):
        return value
    if isinstance(value, dict | MappingProxyType):
        factory = [value.default_factory] if isinstance(value, defaultdict) else []
        return *factory, *chain.from_iterable(value.items())
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, np.ndarray):
        flat = value.ravel().tolist() if value.dtype == object else [value.tobytes()]
        return value.shape, value.dtype.str, *flat
    if isinstance(value, (*GENERATORS, Turns)):
        return ()
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__self__, value.__func__
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_consts
    if isinstance(value, FunctionType):
        return _function(value)
    if isinstance(value, type):
        return _class(value)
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
        if hasattr(type(value), "np_random"):  # A Gymnasium environment or space.
            return type(value), {k: v for k, v in sorted(vars(value).items()) if k not in _PASSING}
        if hasattr(type(value), "__array__"):  # A data frame or a tensor.
            return np.asarray(value), *map(np.asarray, getattr(value, "axes", ()))
        if compiled := getattr(type(value), "_numba_type_", None):  # An instance of a jitclass.
            return compiled.jit_methods, *(getattr(value, name) for name in compiled.struct)
        recipe = value.__reduce_ex__(4)  # What a copy would be made from.
    except Exception:
        return (shown(value),)
    return (recipe,) if isinstance(recipe, str) else recipe[1:]


def _is_users(module: object) -> bool:
    """Whether it is the user's own code. A library's would lead on through the whole library."""
    file = str(getattr(sys.modules.get(str(module)), "__file__", None))
    installed = "site-packages" in file or "dist-packages" in file
    return not installed and str(module).partition(".")[0] not in _KNOWN_BY_NAME


def _outline(function: FunctionType) -> tuple[Any, ...]:
    """A library's function, without what it refers to."""
    by_name = str(function.__globals__.get("__name__")).partition(".")[0] in _KNOWN_BY_NAME
    return function.__qualname__, None if by_name else function.__code__


def _function(function: FunctionType) -> Iterable[Any]:
    cells = [cell.cell_contents for cell in function.__closure__ or () if cell != CellType()]
    scope, code = function.__globals__, function.__code__
    held = function.__defaults__, function.__kwdefaults__, *cells
    if str(scope.get("__name__")).partition(".")[0] in _KNOWN_BY_NAME:
        return function.__qualname__, *held
    used = [scope[name] for name in _names(code, "LOAD_GLOBAL") if name in scope]
    used += [sys.modules[name] for name in _names(code, "IMPORT_NAME") if name in sys.modules]
    for number, value in enumerate(used):
        foreign = isinstance(value, FunctionType) and value.__globals__ is not scope
        if foreign and not _is_users(value.__module__):
            used[number] = _outline(value)
    return code, *held, *used


def _class(kind: type) -> Iterable[Any]:
    if str(kind.__module__).partition(".")[0] in _KNOWN_BY_NAME:
        return (kind.__qualname__,)
    members = vars(kind)
    if not _is_users(kind.__module__):
        return kind.__qualname__, *(_outline(v) for v in members.values() if _is_written(v))
    own = [value for name, value in members.items() if name[:2] != "__" or _is_written(value)]
    makers = [getattr(kind, name) for name in ("__init__", "__new__")]
    defaults = [
        getattr(m, name, None) for m in makers for name in ("__defaults__", "__kwdefaults__")
    ]
    return kind.__qualname__, *kind.__bases__, *own, *defaults


def _is_written(member: object) -> bool:
    """A method that is not generated, as a record's `__hash__` is, with numbers that vary."""
    return (
        isinstance(member, FunctionType)
        and not member.__code__.co_filename.startswith(("<attrs", "<string>"))
        and not hasattr(member, "__wrapped__")
    )


@lru_cache(maxsize=1024)
def _names(code: CodeType, operation: str) -> list[str]:
    inner = [const for const in code.co_consts if isinstance(const, CodeType)]
    own = [step.argval for step in dis.get_instructions(code) if step.opname == operation]
    return [*own, *(name for each in inner for name in _names(each, operation))]


def reseed(generator: Any, rng: np.random.Generator) -> None:
    """Put one of the `GENERATORS` in a state drawn from `rng`."""
    if isinstance(generator, np.random.Generator):
        bits = generator.bit_generator
        bits.state = type(bits)(rng.integers(1 << 63)).state
    else:
        generator.seed(int(rng.integers(1 << 32)))


GLOBAL_GENERATORS = tuple(vars(module)["random"].__self__ for module in (np.random, random))
"""The whole program draws from these, so a run must not leave them in a state of its choosing."""
