"""Discounting as a probability of ending, which gives episodes to a task that has none."""

from collections.abc import Callable, Hashable
from functools import singledispatch
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core import checks
from mcpure.core.environment import END, UNBOUNDED, Outcome, Simulator
from mcpure.tabular.tabulate import expect_environment, tabulate


@frozen(repr=False)
class discounted:
    """The stage that ends an episode after each step with probability 1 − `gamma`.

    Step t is then reached with probability γᵗ, so the plain sum of rewards has the discounted
    value as its mean. Leave `gamma=1` in the stages that follow, or it counts twice.

    >>> from mcpure import Model, exact
    >>> pension = Model("s", [0], lambda state, action: {(1, "s"): 1})
    >>> exact.solve(discounted(0.75)(pension)).episode_return
    4.0
    """

    gamma: float = field(converter=checks.as_gamma)

    def __call__(self, environment: Any) -> Any:
        return environment if self.gamma == 1 else ending_early(environment, self)

    def __repr__(self) -> str:
        return f"discounted({self.gamma})"


@singledispatch
def ending_early(environment: Any, stage: discounted) -> Any:
    """For a model, a table. Other kinds of environment register their own."""
    expect_environment(environment, "mc.discounted")
    return tabulate(environment).discounted(stage.gamma)


@frozen
class _StepThatMayEnd:
    step: Callable[[Any, Any, np.random.Generator], Outcome]
    gamma: float

    def __call__(self, state: Any, action: Hashable, rng: np.random.Generator) -> Outcome:
        outcome = self.step(state, action, rng)
        if rng.random() < self.gamma:
            return outcome
        try:
            reward, _ = outcome
        except (TypeError, ValueError):
            return outcome  # The runner says what is wrong with it.
        return reward, END


@ending_early.register
def _(environment: Simulator, stage: discounted) -> Simulator:
    return evolve(
        environment,
        step=_StepThatMayEnd(environment.step, stage.gamma),
        bounds=UNBOUNDED,  # Those of whole episodes do not hold for their beginnings.
        name=f"{stage}({environment.name})",
        identity=environment.identity and f"{stage}({environment.identity})",
    )
