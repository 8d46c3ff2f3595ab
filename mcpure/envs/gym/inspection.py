"""What a live environment holds: its sources of randomness, and whether it can be copied."""

import copy
from enum import Enum
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import gymnasium
import numpy as np

from mcpure.provenance.introspection import walk

T = TypeVar("T")

_CODE = (FunctionType, type)
_FIXED = (*_CODE, frozenset, CodeType, ModuleType, Enum, np.dtype)


def data_of(*roots: object) -> list[Any]:
    """All that these hold, short of what their functions and classes refer to."""
    return walk(roots, enters=lambda value: not isinstance(value, _CODE)).met


def is_envpool(env: object) -> bool:
    return hasattr(type(env), "all_env_ids")


def private(value: T, *with_it: object) -> T:
    """A copy, so that the user's own is left alone; or their own, if a copy might differ.

    A deep copy shares its functions with the original. If one of them refers to the original's
    data, as `lambda reward: reward + env.unwrapped.s` does, the copy would read stale values.
    """
    data = data_of(value, *with_it)
    copied = {id(each) for each in data if not isinstance(each, _FIXED)}
    shared = walk(each for each in data if isinstance(each, _CODE)).met
    if any(isinstance(each, gymnasium.Env) or id(each) in copied for each in shared):
        return value
    if any(isinstance(each, gymnasium.utils.EzPickle) for each in data):
        return value  # It copies by calling the constructor again, which loses later edits.
    try:
        return copy.deepcopy(value)
    except Exception:  # It holds a window, a connection or the like.
        return value
