"""What a live environment is made of: its identity, its dice, and whether it copies."""

import copy
import hashlib
from collections import deque
from collections.abc import Iterable
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import gymnasium
import numpy as np

from mcpure.core.identity import ATOMS, GENERATORS, members_of, parts_of, spelled_atom
from mcpure.envs.gym.layers import is_bystander

T = TypeVar("T")

_INCIDENTAL = {"spec", "_cached_spec", "_np_random", "_np_random_seed", "render_mode"}
_FIXED = (tuple, frozenset, CodeType, FunctionType, type, ModuleType, Enum, np.dtype)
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
    order: dict[int, int] = {}
    while data or code:
        queue = data or code
        value = queue.popleft()
        if isinstance(value, ATOMS):
            digest.update(spelled_atom(value))
        elif queue is data and isinstance(value, FunctionType | type):
            code.append(value)
        elif id(value) in seen and not isinstance(value, tuple):
            digest.update(b"@%d," % order[id(value)])
            copies &= queue is data or not seen[id(value)][1] or isinstance(value, _FIXED)
        else:
            seen[id(value)] = value, queue is data
            if not isinstance(value, tuple):
                order[id(value)] = len(order)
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
        own=[v for v in held if isinstance(v, GENERATORS)],
        borrowed=[v for v, is_data in seen.values() if isinstance(v, GENERATORS) and not is_data],
    )


def _parts(value: Any) -> Iterable[Any]:
    if is_bystander(value):  # What it has counted so far is no part of the task.
        return getattr(value, "_max_episode_steps", None), value.env
    if isinstance(value, _SEEDED):
        return type(value), {k: v for k, v in sorted(vars(value).items()) if k not in _INCIDENTAL}
    if isinstance(value, FunctionType | type):
        module = value.__module__ if isinstance(value, type) else value.__globals__.get("__name__")
        if str(module).startswith("gymnasium."):
            return (value.__qualname__,)
        if isinstance(value, type) and issubclass(value, gymnasium.Env):
            return members_of(value)
    return parts_of(value)
