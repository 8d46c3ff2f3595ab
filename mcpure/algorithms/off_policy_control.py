"""Off-policy Monte Carlo control (Sutton & Barto, section 5.7). The target π is greedy.

    play an episode by a soft behaviour b                       act
    W ← 1
    for each step t, from the last one back:                    update
        C(S(t), A(t)) += W
        Q(S(t), A(t)) += W / C(S(t), A(t)) × (G(t) − Q(S(t), A(t)))
        make π greedy for Q in S(t)                             improve
        W ← W π(A(t)|S(t)) / b(A(t)|S(t)), and stop if that is 0

So Q is the average of the returns, weighted by W, and C is `q.returns[pair].weight`. The book stops
at an action that is not greedy, where π is 0; here tied actions share π between them.
"""

import math
from typing import Any, ClassVar, NamedTuple

from attrs import converters, field, frozen

from mcpure.algorithms import epsilon_greedy
from mcpure.algorithms.action_values import ActionValues, set_value
from mcpure.algorithms.epsilon_greedy import improve
from mcpure.algorithms.learner import Learner
from mcpure.algorithms.schedules import Schedule, as_epsilon
from mcpure.core.policy import AnyPolicy, as_policy
from mcpure.statistics.moments import add_weighted, in_range, weighted_average
from mcpure.tabular.experience import Decision, Trajectory, updates_by


@updates_by(Trajectory)
class OffPolicyControl(NamedTuple):
    q: ActionValues

    def act(self, decision: Decision) -> Any:
        return epsilon_greedy.act(self, decision)

    def probability(self, state: int, pair: int, epsilon: float) -> Any:
        return epsilon_greedy.probability(self, state, pair, epsilon)

    def update(self, episode: Trajectory) -> bool:
        q, changed = self.q, False
        weight, exponent = 1.0, 0.0  # W is weight × 2^exponent, which cannot overflow.
        for t in range(len(episode.pairs) - 1, -1, -1):
            state: Any = episode.states[t]
            pair = episode.pairs[t]
            add_weighted(
                q.returns[pair], episode.returns[t], weight, exponent, visits=1.0, copies=1.0
            )
            if set_value(q, pair, weighted_average(q.returns[pair])):
                changed |= improve(q, state)
            target = epsilon_greedy.greedy_probability(q, state, pair)
            if t == 0 or target == 0:
                break
            weight, exponent = in_range(weight * target / episode.probabilities[t], exponent)
        return changed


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
    weighs_returns: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        if self.behaviour is not None and self.epsilon is not None:
            raise ValueError("mc.OffPolicy takes a fixed behaviour or an epsilon, not both")
        if self.explores_by_visits():
            raise ValueError("mc.OffPolicy takes one ε for a whole episode, so not mc.ByVisits")
        if self.epsilon == 0:
            raise ValueError("off-policy control needs epsilon above 0, to try every action")

    def init(self, q: ActionValues, gamma: float) -> OffPolicyControl:
        return OffPolicyControl(q)

    def initial_value(self) -> float:
        return -math.inf

    def exploration(self) -> float | Schedule:
        return 0.3 if self.epsilon is None else self.epsilon

    def fixed_behaviour(self) -> AnyPolicy | None:
        return self.behaviour
