"""One of our environments, as a Gymnasium environment."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from mcpure.core import checks
from mcpure.core.checks import brief
from mcpure.core.distribution import position_for
from mcpure.core.environment import (
    END,
    TIME_UP,
    Environment,
    Outcome,
    Simulator,
    legal_actions,
    outcomes_of,
    start_of,
)
from mcpure.envs.gym.inspection import private
from mcpure.envs.reach import reachable

_SPARSEST = 100
"""Numbers stay as they are unless their space would be this many times larger than needed."""


def _drawing(possible: Mapping[Any, float]) -> tuple[list[Any], Callable[[float], int]]:
    return list(possible), position_for(list(possible.values()))


class _Sampler:
    """Draws from a model's distributions, and asks the model for each of them once."""

    def __init__(self, model: Environment) -> None:
        self._model, self._first = model, _drawing(start_of(model))
        self._steps: dict[Hashable, tuple[list[Any], Callable[[float], int]]] = {}

    def reset(self, rng: np.random.Generator) -> Any:
        states, position = self._first
        return states[position(rng.random())]

    def step(self, state: Any, action: Hashable, rng: np.random.Generator) -> Outcome:
        if (state, action) not in self._steps:
            self._steps[state, action] = _drawing(outcomes_of(self._model, state, action))
        outcomes, position = self._steps[state, action]
        return outcomes[position(rng.random())]  # type: ignore[no-any-return]


class AnyValue(spaces.Space[Hashable]):
    """The observations of a simulator that does not list them."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, Hashable)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyValue)

    def __repr__(self) -> str:
        return "AnyValue()"


def _span(values: Sequence[Any], most: int) -> Any:
    """The Discrete space that holds these, if they are whole numbers and it has at most `most`."""
    if not all(isinstance(value, int | np.integer) for value in values):
        return None
    low, high = int(min(values)), int(max(values))
    low = 0 if 0 < low <= high < most else low  # Most agents expect to count from 0.
    fits = high - low < most and max(-low, high) < 1 << 62
    return spaces.Discrete(high - low + 1, start=low) if fits else None


def _observation_codes(values: Sequence[Any]) -> tuple[Any, dict[Hashable, Any]]:
    most = _SPARSEST * len(values)
    if (space := _span(values, most)) is not None:
        return space, {value: int(value) for value in values}
    if all(isinstance(value, tuple) and len(value) == len(values[0]) > 0 for value in values):
        parts = [_span(column, most) for column in zip(*values, strict=True)]
        if all(part is not None for part in parts):
            return spaces.Tuple(parts), {value: tuple(map(int, value)) for value in values}
    return spaces.Discrete(len(values)), {value: number for number, value in enumerate(values)}


class Exported(gymnasium.Env[Any, Any]):
    """See `to_gymnasium`. The step that ends an episode shows the last observation again."""

    def __init__(
        self,
        environment: Environment | Simulator,
        observations: Iterable[Hashable] | None,
        actions: Iterable[Hashable] | None,
    ) -> None:
        self._sampler: Simulator | _Sampler
        if isinstance(environment, Simulator):  # Exports may play side by side, in a vector.
            environment = private(environment)
        self._environment = environment
        self._observe = getattr(environment, "observe", None)
        self._time_limit = getattr(environment, "time_limit", None)
        states: list[Any] = []
        if isinstance(environment, Simulator):
            self._sampler, states = environment, [environment.reset(np.random.default_rng(0))]
        elif isinstance(environment, Environment) and not isinstance(environment, type):
            self._sampler = _Sampler(environment)
            if observations is None or actions is None:
                states = list(reachable(environment, "pass observations= and actions="))
            observations = map(self._seen, states) if observations is None else observations
        else:
            raise TypeError(f"expected a model or an mc.Simulator, not {brief(environment)}")
        if actions is None:
            actions = (
                a for state in states for a in legal_actions(environment.actions(state), state)
            )

        self.observations = None if observations is None else tuple(dict.fromkeys(observations))
        self.actions: tuple[Any, ...] = tuple(dict.fromkeys(actions))
        if self.observations == () or not self.actions:
            raise ValueError("observations= and actions= must each list at least one value")
        self._codes: dict[Hashable, Any] | None
        self.observation_space, self._codes = (
            _observation_codes(self.observations) if self.observations else (AnyValue(), None)
        )
        space = _span(self.actions, len(self.actions))
        if space is not None:
            self.actions = tuple(sorted(self.actions))
        self.action_space = spaces.Discrete(len(self.actions)) if space is None else space
        self._lowest = 0 if space is None else int(space.start)
        self._positions = {action: position for position, action in enumerate(self.actions)}
        self._state: Any = END
        self._legal: tuple[Hashable, ...] = ()
        self._steps = 0

    def _seen(self, state: Any) -> Any:
        return state if self._observe is None else self._observe(state)

    def _enter(self, state: Any) -> None:
        self._state, self._legal = state, legal_actions(self._environment.actions(state), state)
        observation = self._seen(state)
        if self._codes is not None and observation not in self._codes:
            raise ValueError(f"the observation {brief(observation)} is missing from observations=")
        for action in self._legal:
            if action not in self._positions:
                raise ValueError(f"{brief(action)} is a new action; list them all in actions=")
        self._shown = observation if self._codes is None else self._codes[observation]

    def _info(self) -> dict[str, Any]:
        mask = np.zeros(len(self.actions), np.int8)
        mask[[self._positions[action] for action in self._legal]] = 1
        return {"action_mask": mask}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._enter(self._sampler.reset(self.np_random))
        self._steps = 0
        return self._shown, self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._state is END:
            raise gymnasium.error.ResetNeeded("no episode is in play; call reset() first")
        if not self.action_space.contains(action):
            raise ValueError(f"the action {brief(action)} is not in {self.action_space}")
        state, chosen = self._state, self.actions[int(action) - self._lowest]
        illegal = chosen not in self._legal
        chosen = self._legal[0] if illegal else chosen
        reward, after = self._sampler.step(state, chosen, self.np_random)
        self._steps += 1
        terminated = after is END
        truncated = not terminated and (after is TIME_UP or self._steps == self._time_limit)
        if after is not END and after is not TIME_UP:
            self._enter(after)
        if terminated or truncated:
            self._state = END
        info = self._info() | {"illegal_action": illegal}
        return self._shown, checks.reward(reward, state, chosen), terminated, truncated, info

    def __str__(self) -> str:
        return f"<to_gymnasium({brief(self._environment)})>"
