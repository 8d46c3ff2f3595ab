"""Gymnasium, both ways. It is an optional extra, loaded when one of these is first called."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

from mcpure.core.environment import Environment, Simulator
from mcpure.core.vector_simulator import VectorSimulator

if TYPE_CHECKING:
    import gymnasium

    from mcpure.envs.gym.exported import Exported

__all__ = ["from_gymnasium", "to_gymnasium"]


def _expect_gymnasium() -> None:
    if find_spec("gymnasium") is None:
        raise ModuleNotFoundError(
            'this needs Gymnasium: in your clone of mcpure, run pip install ".[gymnasium]"',
            name="gymnasium",
        )


def from_gymnasium(
    env: gymnasium.Env[Any, Any] | gymnasium.vector.VectorEnv[Any, Any, Any],
    *,
    time_limit: int | Literal["own"] | None = "own",
    observe: Callable[[Any], Any] | None = None,
    action_mask: bool = False,
    start_at: Callable[[Any, Any], Any] | None = None,
    identity: str | None = None,
) -> Environment | Simulator | VectorSimulator:
    """The task that `env` poses: a model where one is known to be true, else a `Simulator`.

    A simulator's `reason` says why it is one. `time_limit` replaces the environment's own limit,
    and None lifts it. `observe` makes an observation discrete, as `Bins` does. With `action_mask`,
    only the actions in `info["action_mask"]` are legal. `start_at(env, state)` moves an
    environment that has just been reset to `state`. `identity` is as for `Simulator`.

    A vector environment is stepped with all its copies at once, and `observe` gets the whole batch.

    >>> import gymnasium
    >>> from_gymnasium(gymnasium.make("FrozenLake-v1"), time_limit=None)
    FrozenLake-v1(time_limit=None)
    >>> from_gymnasium(gymnasium.make("Taxi-v4", fickle_passenger=True))
    Taxi-v4(fickle_passenger=True), stepped
    """
    _expect_gymnasium()
    from mcpure.envs.gym.imported import imported

    return imported(env, time_limit, observe, action_mask, start_at, identity)


def to_gymnasium(
    environment: Environment | Simulator,
    *,
    observations: Iterable[Hashable] | None = None,
    actions: Iterable[Hashable] | None = None,
) -> Exported:
    """A `gymnasium.Env` that plays a model, a table or a simulator.

    Whole numbers, and observations that are tuples of them, stay as they are; other values are
    numbered by their place in the result's `observations` and `actions`. A model's are found by
    search. A simulator's observations pass through unless listed, and its actions are those of
    its first state unless listed.

    Gymnasium lets an agent take any action anywhere, so an illegal one is played as the first
    legal one and flagged in `info`, beside the "action_mask".

    >>> from mcpure.envs.examples import Gridworld
    >>> env = to_gymnasium(Gridworld())
    >>> env.observation_space, env.actions
    (Tuple(Discrete(4), Discrete(4)), ('up', 'down', 'left', 'right'))
    """
    _expect_gymnasium()
    from mcpure.envs.gym.exported import Exported

    return Exported(environment, observations, actions)
