"""On-policy first-visit Monte Carlo control (Sutton & Barto, section 5.4).

    play an episode by π, which is ε-greedy                     act
    for each step t, unless its pair came earlier in it:
        append G(t) to Returns(S(t), A(t))                      update
        Q(S(t), A(t)) ← the average of those returns
        make π ε-greedy for Q in S(t)                           improve

With a step size α, Q ← Q + α (G − Q) takes the average's place.

The loop over the steps and the test for a first visit are in `sampling/learning.py`, which every
learner shares. It goes forward where the book goes backward, since G has been worked out before.
"""

from typing import Any, NamedTuple

from attrs import field, frozen
from attrs.validators import instance_of

from mcpure.algorithms import epsilon_greedy
from mcpure.algorithms.action_values import ActionValues, set_value
from mcpure.algorithms.epsilon_greedy import improve
from mcpure.algorithms.learner import Learner
from mcpure.algorithms.schedules import Schedule, as_epsilon
from mcpure.core import checks
from mcpure.statistics.moments import add, average
from mcpure.tabular.experience import Decision, Visit, updates_by


@updates_by(Visit)
class OnPolicyControl(NamedTuple):
    q: ActionValues
    step_size: float
    """α, or 0 for the average."""

    def act(self, decision: Decision) -> Any:
        return epsilon_greedy.act(self, decision)

    def update(self, visit: Visit) -> bool:
        q, returns = self.q, self.q.returns[visit.pair]
        add(returns, visit.g, 1.0)
        if self.step_size > 0:
            old = q.pairs[visit.pair].value
            value = old + self.step_size * (visit.g - old)
        else:
            value = average(returns)
        greedy_may_change = set_value(q, visit.pair, value)
        if greedy_may_change:
            return improve(q, visit.state)
        return False


class OnPolicyControlByVisits(OnPolicyControl):
    def act(self, decision: Decision) -> Any:
        return epsilon_greedy.act_by_visits(self, decision)


def as_step_size(size: float | None) -> float | None:
    if size == 0:
        raise ValueError("step_size must be above 0; step_size=None gives the sample average")
    return None if size is None else checks.as_step_size(size)


def as_initial(value: float) -> float:
    return checks.number("initial", value, -checks.LARGEST_REWARD, checks.LARGEST_REWARD)


@frozen(kw_only=True, repr=False)
class OnPolicyLearner(Learner):
    """The settings that all learners with this update share."""

    step_size: float | None = field(default=None, converter=as_step_size)
    """A constant α for Q ← Q + α (G − Q), in place of the average."""
    initial: float = field(default=0.0, converter=as_initial)
    """The value of an untried action. A high one is optimistic, and gets each one tried."""
    every_visit: bool = field(default=False, validator=instance_of(bool))

    def init(self, q: ActionValues, gamma: float) -> OnPolicyControl:
        kind = OnPolicyControlByVisits if self.explores_by_visits() else OnPolicyControl
        return kind(q, self.step_size or 0.0)

    def initial_value(self) -> float:
        return self.initial

    def counts_every_visit(self) -> bool:
        return self.every_visit


@frozen(repr=False)
class EpsilonGreedy(OnPolicyLearner):
    """Acts at random with probability ε, which is a number or a schedule, and else greedily.

    >>> EpsilonGreedy(0.1, step_size=0.01)
    EpsilonGreedy(epsilon=0.1, step_size=0.01)
    """

    epsilon: float | Schedule = field(default=0.1, converter=as_epsilon)

    def exploration(self) -> float | Schedule:
        return self.epsilon

    def settings(self) -> dict[str, object]:
        return {"epsilon": self.epsilon} | super().settings()
