"""What a live environment is made of: its identity, its dice, and whether it copies."""

import copy
from collections.abc import Iterable
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

import gymnasium
import numpy as np

from mcpure.envs.gym.layers import is_bystander
from mcpure.provenance.introspection import GENERATORS, Walk, members_of, parts_of

T = TypeVar("T")

_INCIDENTAL = {"spec", "_cached_spec", "_np_random", "_np_random_seed", "render_mode"}
_CODE = (FunctionType, type)
_FIXED = (*_CODE, tuple, frozenset, CodeType, ModuleType, Enum, np.dtype)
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
    walk = Walk(_parts)
    met = walk.through(roots, but=_CODE)
    data = {id(value): value for value in met}
    code = {id(value): value for value in walk.through(v for v in met if isinstance(v, _CODE))}
    stale = any(
        isinstance(value, gymnasium.Env) or (key in data and not isinstance(value, _FIXED))
        for key, value in code.items()
    )
    # EzPickle copies by calling the constructor again, which loses later edits.
    remade = any(isinstance(v, gymnasium.utils.EzPickle) for v in (data | code).values())
    seeded = (value for value in data.values() if isinstance(value, _SEEDED))
    return Survey(
        walk.digest,
        copies=not (stale or remade),
        holders=[value for value in seeded if not isinstance(value, gymnasium.Wrapper)],
        own=[value for value in data.values() if isinstance(value, GENERATORS)],
        borrowed=[v for key, v in code.items() if isinstance(v, GENERATORS) and key not in data],
    )


def _parts(value: Any) -> Iterable[Any]:
    if is_bystander(value):  # What it has counted so far is no part of the task.
        return getattr(value, "_max_episode_steps", None), value.env
    if isinstance(value, _SEEDED):
        return type(value), {k: v for k, v in sorted(vars(value).items()) if k not in _INCIDENTAL}
    if isinstance(value, _CODE):
        module = value.__module__ if isinstance(value, type) else value.__globals__.get("__name__")
        if str(module).startswith("gymnasium."):
            return (value.__qualname__,)
        if isinstance(value, type) and issubclass(value, gymnasium.Env):
            return members_of(value)
    return parts_of(value)
