"""What a live environment is made of: enough to tell it from another, and whether it copies."""

import dataclasses
import dis
import hashlib
import re
from collections import deque
from collections.abc import Iterable, Mapping
from functools import partial
from inspect import getattr_static
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from mcpure.envs.gym.layers import is_bystander

_INCIDENTAL = {"spec", "_cached_spec", "_np_random", "_np_random_seed", "render_mode"}
_ATOMS = (type(None), int, float, str, bytes, np.generic)
_FIXED = (tuple, frozenset, CodeType, FunctionType, type, ModuleType)


class Survey(NamedTuple):
    digest: str
    copies: bool
    """Whether a deep copy would behave like the original."""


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
    return Survey(digest.hexdigest()[:32], copies)


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, np.ndarray):
        flat = value.ravel().tolist() if value.dtype == object else [value.tobytes()]
        return value.shape, value.dtype.str, *flat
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
    if is_bystander(value):  # What it has counted so far is no part of the task.
        return getattr(value, "_max_episode_steps", None), value.env
    is_open = (
        isinstance(value, gymnasium.Env)
        or dataclasses.is_dataclass(value)
        or getattr_static(value, "__repr__") is object.__repr__
    )
    if is_open and hasattr(value, "__dict__"):
        return type(value), {k: v for k, v in sorted(vars(value).items()) if k not in _INCIDENTAL}
    return (re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value)),)


def _definition(value: Any) -> Iterable[Any]:
    """Gymnasium's own classes and functions go by name, and a user's by what they are made of."""
    if isinstance(value, type):
        if not issubclass(value, gymnasium.Env) or value.__module__.startswith("gymnasium."):
            return (value.__qualname__,)
        members = [v for k, v in vars(value).items() if not k.startswith(("__", "_abc"))]
        return value.__qualname__, *value.__bases__, *members
    scope = value.__globals__
    if scope.get("__name__", "").startswith("gymnasium."):
        return (value.__qualname__,)
    used = [scope[name] for name in _globals(value.__code__) if name in scope]
    # A library's functions would lead on through the whole library.
    near = [v for v in used if not isinstance(v, FunctionType) or v.__globals__ is scope]
    cells = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
    return value.__code__, value.__defaults__, value.__kwdefaults__, *cells, *near


def _globals(code: CodeType) -> list[str]:
    inner = [const for const in code.co_consts if isinstance(const, CodeType)]
    own = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    return [*own, *(name for each in inner for name in _globals(each))]
