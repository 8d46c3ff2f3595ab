"""What a live environment is made of: its identity, its dice, and whether it copies."""

import copy
import dis
import hashlib
import random
import re
import sys
from collections import deque
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import partial
from inspect import getattr_static
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple, TypeVar

import gymnasium
import numpy as np

from mcpure.envs.gym.layers import is_bystander

T = TypeVar("T")

_INCIDENTAL = {"spec", "_cached_spec", "_np_random", "_np_random_seed", "render_mode"}
_ATOMS = (type(None), int, float, str, bytes, np.generic)
_FIXED = (tuple, frozenset, CodeType, FunctionType, type, ModuleType, Enum, np.dtype)
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_SEEDED = (gymnasium.Env, gymnasium.Space)


class Survey(NamedTuple):
    digest: str
    copies: bool
    """Whether a deep copy would behave like the original."""
    holders: list[Any]
    """The environments and spaces in its data, each of which has an `np_random`."""
    own: list[Any]
    """Any other random generators in its data."""
    borrowed: list[Any]
    """Those that only its code refers to, such as a module's."""


def private(value: T, *with_it: object) -> T:
    """A copy, so that the user's own is left alone; or their own, if a copy might differ."""
    if survey(value, *with_it).copies:
        try:
            return copy.deepcopy(value)
        except Exception:  # It holds a window, a connection or the like.
            pass
    return value


def survey(*roots: object) -> Survey:
    """Look at all the data, and then at the functions and whatever they refer to.

    A deep copy shares its functions with the original. If one of them refers to the original's
    data, as `lambda reward: reward + env.unwrapped.s` does, the copy would read stale values.
    """
    digest, copies = hashlib.sha256(), True
    data: deque[Any] = deque(roots)
    code: deque[Any] = deque()
    seen: dict[int, tuple[object, bool]] = {}  # Holding each value keeps its id from reuse.
    while data or code:
        queue = data or code
        value = queue.popleft()
        if isinstance(value, _ATOMS):
            digest.update(f"{value.item() if isinstance(value, np.generic) else value!r},".encode())
        elif queue is data and isinstance(value, FunctionType | type):
            code.append(value)
        elif id(value) in seen and not isinstance(value, tuple):
            copies &= queue is data or not seen[id(value)][1] or isinstance(value, _FIXED)
        else:
            seen[id(value)] = value, queue is data
            # EzPickle copies by calling the constructor again, which loses later edits.
            copies &= not isinstance(value, gymnasium.utils.EzPickle)
            copies &= queue is data or not isinstance(value, gymnasium.Env)
            parts = list(_parts(value))
            digest.update(f"{type(value).__name__}:{len(parts)},".encode())
            queue.extend(parts)
    held = [value for value, is_data in seen.values() if is_data]
    return Survey(
        digest.hexdigest()[:32],
        copies,
        holders=[
            v for v in held if isinstance(v, _SEEDED) and not isinstance(v, gymnasium.Wrapper)
        ],
        own=[v for v in held if isinstance(v, _GENERATORS)],
        borrowed=[v for v, is_data in seen.values() if isinstance(v, _GENERATORS) and not is_data],
    )


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, np.ndarray):
        flat = value.ravel().tolist() if value.dtype == object else [value.tobytes()]
        return value.shape, value.dtype.str, *flat
    if is_bystander(value):  # What it has counted so far is no part of the task.
        return getattr(value, "_max_episode_steps", None), value.env
    if isinstance(value, _SEEDED):
        return type(value), {k: v for k, v in sorted(vars(value).items()) if k not in _INCIDENTAL}
    if isinstance(value, _GENERATORS):
        return ()
    if isinstance(value, Mapping):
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
            return _shown(value), np.asarray(value)
        recipe = value.__reduce_ex__(4)  # What a copy would be made from.
    except Exception:
        return (_shown(value),)
    return (recipe,) if isinstance(recipe, str) else recipe[1:]


def _shown(value: object) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def _is_users(module: str) -> bool:
    """Whether it is the user's own code. A library's would lead on through the whole library."""
    package = module.partition(".")[0]
    file = str(getattr(sys.modules.get(module), "__file__", None))
    installed = "site-packages" in file or "dist-packages" in file
    return not installed and package not in (*sys.stdlib_module_names, "gymnasium", "mcpure")


def _definition(value: Any) -> Iterable[Any]:
    """Gymnasium's classes and functions go by name, and a user's by what they are made of."""
    is_class = isinstance(value, type)
    module = str(value.__module__ if is_class else value.__globals__.get("__name__"))
    if module.startswith("gymnasium."):
        return (value.__qualname__,)
    if not is_class:
        cells = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, *cells, *_used(value)
    if not (issubclass(value, gymnasium.Env) or _is_users(module)):
        return (value.__qualname__,)
    members = (v for k, v in vars(value).items() if k == "__call__" or k[:2] != "__")
    return value.__qualname__, *value.__bases__, *members


def _used(function: FunctionType) -> list[Any]:
    """The globals that it reads, and what it reads from the user's other modules."""
    scope, code = function.__globals__, function.__code__
    used = [scope[name] for name in _names(code, "LOAD_GLOBAL") if name in scope]
    for module in [v for v in used if isinstance(v, ModuleType) and _is_users(v.__name__)]:
        read = _names(code, "LOAD_ATTR", "LOAD_METHOD")
        used += [vars(module)[name] for name in read if name in vars(module)]
    return [
        v
        for v in used
        if not isinstance(v, FunctionType) or v.__globals__ is scope or _is_users(str(v.__module__))
    ]


def _names(code: CodeType, *operations: str) -> list[str]:
    inner = [const for const in code.co_consts if isinstance(const, CodeType)]
    own = [step.argval for step in dis.get_instructions(code) if step.opname in operations]
    return [*own, *(name for each in inner for name in _names(each, *operations))]
