"""The settings that Sarsa and Q-learning share."""

from typing import Any

from attrs import field, frozen

from mcpure.algorithms.learner import Learner
from mcpure.algorithms.on_policy_control import as_initial, as_step_size
from mcpure.algorithms.schedules import Schedule, as_epsilon
from mcpure.core import checks
from mcpure.jit.compiling import inlined
from mcpure.statistics.moments import count


def as_lambda(lambda_: float) -> float:
    return checks.number("lambda_", lambda_, 0, 1)


@inlined
def step_size_for(learner: Any, pair: Any) -> Any:
    """α or, where that is given as 0, 1 / N(s, a)."""
    return learner.step_size if learner.step_size > 0 else 1 / count(learner.q.returns[pair])


@frozen(repr=False)
class TDLearner(Learner):
    epsilon: float | Schedule = field(default=0.1, converter=as_epsilon)
    step_size: float | None = field(default=0.1, converter=as_step_size, kw_only=True)
    """α; None makes it 1 / N(s, a), where N counts the pair's visits."""
    initial: float = field(default=0.0, converter=as_initial, kw_only=True)
    """The value of an untried action."""

    def initial_value(self) -> float:
        return self.initial

    def exploration(self) -> float | Schedule:
        return self.epsilon

    def settings(self) -> dict[str, object]:
        return {"epsilon": self.epsilon, "step_size": self.step_size} | super().settings()
