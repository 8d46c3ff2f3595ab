"""Q-learning (Sutton & Barto, section 6.5). It is here to compare Monte Carlo with.

    for each step, taken ε-greedily from S to S′:               act
        Q(S, A) += α (R + γ max Q(S′, a) − Q(S, A))             update, with 0 after the end
        make π ε-greedy for Q in S                              improve

A time-out is no end: the state that it came to still has its value.
"""

from typing import Any, NamedTuple

from attrs import frozen

from mcpure.algorithms import epsilon_greedy
from mcpure.algorithms.action_values import ActionValues, set_value
from mcpure.algorithms.epsilon_greedy import improve
from mcpure.algorithms.td_learner import TDLearner, step_size_for
from mcpure.statistics.moments import add
from mcpure.tabular.experience import NO_STATE, Decision, Step, act, updates_by


@updates_by(Step)
class QLearningState(NamedTuple):
    q: ActionValues
    step_size: float
    gamma: float

    def act(self, decision: Decision) -> Any:
        return epsilon_greedy.act(self, decision)

    def update(self, step: Step) -> int:
        q, after, target = self.q, step.next.state, step.reward
        if after != NO_STATE:
            best = q.first_pair[after] + q.greedy[q.first_pair[after]]
            target += self.gamma * q.pairs[best].value
        elif step.timed_out:  # At a state that is not known, so there is no target.
            return 0
        add(q.returns[step.pair], target, 1.0)
        old, alpha = q.pairs[step.pair].value, step_size_for(self, step.pair)
        if set_value(q, step.pair, old + alpha * (target - old)):
            improve(q, step.state)
        return 0 if after == NO_STATE else act(self, step.next)


class QLearningByVisits(QLearningState):
    def act(self, decision: Decision) -> Any:
        return epsilon_greedy.act_by_visits(self, decision)


@frozen(repr=False)
class QLearning(TDLearner):
    """Learns the optimal Q a step at a time, from its own estimate of the next state.

    >>> QLearning(0.1, step_size=0.5)
    QLearning(epsilon=0.1, step_size=0.5)
    """

    def init(self, q: ActionValues, gamma: float) -> QLearningState:
        kind = QLearningByVisits if self.explores_by_visits() else QLearningState
        return kind(q, self.step_size or 0.0, gamma)
