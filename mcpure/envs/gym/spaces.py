"""Gymnasium's discrete spaces as plain, hashable values."""

import copy
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces

from mcpure.core.checks import brief
from mcpure.core.environment import ContinuousObservationError
from mcpure.core.labels import as_label
from mcpure.envs.gym.inspection import is_envpool, private

MAX_ACTIONS = 100_000

_LARGEST_BOUND = 1e30  # Spaces also write the largest float for no bound.
_RANDOM_STEPS = 3000


def _parts(keys: tuple[Any, ...], readers: tuple[Any, ...], value: Any) -> tuple[Any, ...]:
    return tuple([read(value[key]) for key, read in zip(keys, readers, strict=True)])


def _integers(value: Any) -> tuple[int, ...]:
    return tuple(map(int, value))


def reader(space: Any) -> Callable[[Any], Hashable]:
    """What turns an observation from `space` into a state."""
    if isinstance(space, spaces.Discrete):
        return int
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return as_label
    if isinstance(space, spaces.Tuple | spaces.Dict):
        inner = space.spaces if isinstance(space.spaces, Mapping) else dict(enumerate(space.spaces))
        readers = tuple(map(reader, inner.values()))
        if isinstance(space, spaces.Tuple) and set(readers) == {int}:
            return _integers
        return partial(_parts, tuple(inner), readers)
    raise ContinuousObservationError(
        f"mcpure needs discrete observations, not a {type(space).__name__}",
        "Give mc.from_gymnasium a function that makes them so, such as observe=mc.Bins.of(env, 8)",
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


def box_ranges(env: Any, given: Iterable[Any] | None) -> list[tuple[float, float]]:
    """See `Bins.of`."""
    space = getattr(env, "single_observation_space", getattr(env, "observation_space", None))
    if not isinstance(space, spaces.Box):
        raise TypeError(
            f"bins need an environment whose observations are a Box, not {brief(space)}"
        )
    bounds = np.stack([space.low.ravel(), space.high.ravel()], axis=1).astype(float)
    ranges = [None] * len(bounds) if given is None else list(given)
    if len(ranges) != len(bounds):
        raise ValueError(f"an observation has {len(bounds)} numbers, not {len(ranges)}")
    for number, own in enumerate(ranges):
        if own is not None:
            bounds[number] = own
    if (unbounded := np.abs(bounds) > _LARGEST_BOUND).any():
        bounds[unbounded] = _seen(env, len(bounds))[unbounded]
    return [(low, high) for low, high in bounds.tolist()]


def _seen(env: Any, size: int) -> Any:
    """The ranges in random play, without the rarest values. One that spans 0 is centred on it."""
    copies, actions = getattr(env, "num_envs", None), copy.deepcopy(env.action_space)
    env = env if copies else private(env)
    if not is_envpool(env):  # EnvPool's seeds are fixed when it is made.
        env.reset(seed=0)
    actions.seed(0)
    seen = [env.reset()[0]]
    for _ in range(max(_RANDOM_STEPS // (copies or 1), 100)):
        action = actions.sample()
        if copies and not np.ndim(action):  # EnvPool's action space is that of one copy.
            action = np.array([actions.sample() for _ in range(copies)])
        observation, _, terminated, truncated, _ = env.step(action)
        seen.append(np.array(observation))
        if not copies and (terminated or truncated):
            env.reset()
    low, high = np.quantile(np.reshape(seen, (-1, size)), [0.01, 0.99], axis=0)
    reach, centred = np.maximum(-low, high), (low < 0) & (high > 0)
    ranges = np.stack([np.where(centred, -reach, low), np.where(centred, reach, high)], axis=1)
    return np.vectorize(lambda end: float(f"{end:.3g}"))(ranges)
