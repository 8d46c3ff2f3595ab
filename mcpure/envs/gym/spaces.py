"""Gymnasium's discrete spaces as plain, hashable values."""

import math
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces

MAX_ACTIONS = 100_000


def plain(value: Any) -> Any:
    """NumPy's numbers as Python's, and arrays and lists as tuples."""
    if type(value) is int:
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if type(value) in (tuple, list):
        return tuple([item if type(item) is int else plain(item) for item in value])
    return value


def _parts(keys: tuple[Any, ...], readers: tuple[Any, ...], value: Any) -> tuple[Any, ...]:
    return tuple([read(value[key]) for key, read in zip(keys, readers, strict=True)])


def _integers(value: Any) -> tuple[int, ...]:
    return tuple(map(int, value))


def reader(space: Any) -> Callable[[Any], Hashable]:
    """What turns an observation from `space` into a state."""
    if isinstance(space, spaces.Discrete):
        return int
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return plain
    if isinstance(space, spaces.Tuple | spaces.Dict):
        inner = space.spaces if isinstance(space.spaces, Mapping) else dict(enumerate(space.spaces))
        readers = tuple(map(reader, inner.values()))
        if isinstance(space, spaces.Tuple) and set(readers) == {int}:
            return _integers
        return partial(_parts, tuple(inner), readers)
    raise TypeError(
        f"mcpure needs discrete observations, not a {type(space).__name__}. Give mc.from_gymnasium "
        "a function that makes them so, such as observe=lambda x: numpy.digitize(x, edges)"
    )


def actions_of(space: Any) -> tuple[tuple[Hashable, ...], Callable[[Any], Any] | None]:
    """Every action, and what turns one into a member of `space` if it is not one already."""
    convert = None
    if isinstance(space, spaces.Discrete):
        sizes = [(space.start, space.n)]
    elif isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim == 1:
        sizes = list(zip(space.start, space.nvec, strict=True))
        convert = partial(np.array, dtype=space.dtype)
    elif isinstance(space, spaces.Tuple) and all(isinstance(s, spaces.Discrete) for s in space):
        sizes = [(part.start, part.n) for part in space]
    else:
        raise TypeError(
            f"mcpure needs discrete actions, not a {type(space).__name__}. Wrap the environment "
            "in gymnasium.wrappers.DiscretizeAction, or in an ActionWrapper of your own"
        )
    if (count := math.prod(int(size) for _, size in sizes)) > MAX_ACTIONS:
        raise ValueError(f"the environment has {count:,} actions; the limit is {MAX_ACTIONS:,}")
    ranges = [range(int(first), int(first) + int(size)) for first, size in sizes]
    return tuple(ranges[0] if isinstance(space, spaces.Discrete) else product(*ranges)), convert
