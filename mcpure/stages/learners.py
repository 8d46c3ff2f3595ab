"""The textbook's learners (Sutton & Barto, sections 5.3, 5.4 and 5.7).

A learner says how to explore and how to average; `mc.control` runs any of them.
"""

import math
from typing import Any, ClassVar

import attrs
import numpy as np
from attrs import converters, field, frozen
from attrs.validators import instance_of

from mcpure.algorithms.schedules import Schedule, as_epsilon
from mcpure.core import checks
from mcpure.core.policy import AnyPolicy, as_policy, describe
from mcpure.core.record import Floats
from mcpure.stages.table_interaction import Plan
from mcpure.statistics.estimates import Estimates


class Learner:
    """What `mc.control` asks of a learner. Subclass it as a frozen record to add one."""

    __slots__ = ()
    chooses_starts: ClassVar[bool] = False

    def plan(self, gamma: float) -> Plan:
        """How returns become action values."""
        return Plan(gamma)

    def exploration(self) -> float | Schedule:
        """The probability of a random action in place of the greedy one."""
        return 0.0

    def starts(self, q: Estimates, episodes: float) -> Floats:
        """Each pair's share of the starts in a round of `episodes`, by number in `q.index`."""
        return np.ones(len(q.mean))

    def round_after(self, episodes: int, pairs: int) -> float:
        """The length of the round that begins after so many episodes."""
        return math.inf

    def settings(self) -> dict[str, object]:
        """The fields that are not at their defaults."""
        learner: Any = self
        fields = attrs.fields(type(learner)) if attrs.has(type(learner)) else ()
        values = ((f, getattr(self, f.name)) for f in sorted(fields, key=lambda f: f.kw_only))
        return {f.name: value for f, value in values if value != f.default}

    def __repr__(self) -> str:
        settings = (f"{name}={describe(value)}" for name, value in self.settings().items())
        return f"{type(self).__name__}({', '.join(settings)})"


def _step_size(size: float) -> float:
    if checks.number("step_size", size, 0, 1) == 0:
        raise ValueError("step_size must be above 0; leave it out for the sample average")
    return float(size)


def _initial(value: float) -> float:
    return checks.number("initial", value, -checks.LARGEST_REWARD, checks.LARGEST_REWARD)


@frozen(kw_only=True, repr=False)
class OnPolicyLearner(Learner):
    """Q is the average of the returns after each pair's first visits."""

    step_size: float | None = field(default=None, converter=converters.optional(_step_size))
    """A constant α for Q ← Q + α (G − Q), in place of the average."""
    initial: float = field(default=0.0, converter=_initial)
    """The value of an untried action. A high one is optimistic, and gets each one tried."""
    every_visit: bool = field(default=False, validator=instance_of(bool))

    def plan(self, gamma: float) -> Plan:
        return Plan(gamma, self.initial, self.step_size, self.every_visit)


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


@frozen(repr=False)
class ExploringStarts(OnPolicyLearner):
    """Starts at a uniformly random reachable pair, then acts greedily.

    Where several states look alike, each of them is equally likely to be the start.
    """

    chooses_starts: ClassVar[bool] = True


@frozen(repr=False)
class OffPolicy(Learner):
    """Learns the greedy policy's values by weighted importance sampling.

    It plays either a fixed `behaviour` that tries every action, or ε-greedily on what it has
    learned; by default with ε = 0.3. An action is never greedy before it has a value.
    """

    behaviour: AnyPolicy | None = field(default=None, converter=converters.optional(as_policy))
    epsilon: float | Schedule | None = field(
        default=None, kw_only=True, converter=converters.optional(as_epsilon)
    )

    def __attrs_post_init__(self) -> None:
        if self.behaviour is not None and self.epsilon is not None:
            raise ValueError("mc.OffPolicy takes a fixed behaviour or an epsilon, not both")
        if self.epsilon == 0:
            raise ValueError("off-policy control needs epsilon above 0, to try every action")

    def plan(self, gamma: float) -> Plan:
        return Plan(gamma, -math.inf, off_policy=True, behaviour=self.behaviour)

    def exploration(self) -> float | Schedule:
        return 0.3 if self.epsilon is None else self.epsilon
