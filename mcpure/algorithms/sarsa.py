"""Sarsa(λ) (Sutton & Barto, sections 6.4 and 12.7). It is here to compare Monte Carlo with.

    for each step from S to S′:
        choose A′ in S′, ε-greedily                             act
        δ = R + γ Q(S′, A′) − Q(S, A)                           update, with 0 after the end
        z(S, A) += 1
        for every pair:  Q += α δ z,  z *= γ λ
        make π ε-greedy for Q                                   improve

The eligibility traces z start each episode at 0. A time-out is no end: the state that it came to
still has its value.
"""

from typing import Any, NamedTuple

import numpy as np
from attrs import field, frozen

from mcpure.algorithms import epsilon_greedy
from mcpure.algorithms.action_values import ActionValues, set_value
from mcpure.algorithms.epsilon_greedy import improve
from mcpure.algorithms.td_learner import TDLearner, as_lambda, step_size_for
from mcpure.algorithms.traces import Traces, bump, clear, decay
from mcpure.core.record import Codes
from mcpure.statistics.moments import add
from mcpure.tabular.experience import NO_STATE, Decision, Step, act, updates_by


@updates_by(Step)
class SarsaState(NamedTuple):
    q: ActionValues
    step_size: float
    gamma: float
    lambda_: float
    z: Traces
    state_of: Codes
    """By pair, for those that have a trace."""

    def act(self, decision: Decision) -> Any:
        return epsilon_greedy.act(self, decision)

    def update(self, step: Step) -> int:
        q, z, after, target, action = self.q, self.z, step.next.state, step.reward, 0
        if step.next.step == 1:
            clear(z)
        if after != NO_STATE:
            action = act(self, step.next)
            target += self.gamma * q.pairs[q.first_pair[after] + action].value
        elif step.timed_out:  # At a state that is not known, so there is no target.
            return 0
        add(q.returns[step.pair], target, 1.0)
        delta = target - q.pairs[step.pair].value
        bump(z, step.pair)
        self.state_of[step.pair] = step.state
        for i in range(z.size[0]):
            pair = z.key[i]
            change = step_size_for(self, pair) * delta * z.value[i]
            if set_value(q, pair, q.pairs[pair].value + change):
                improve(q, np.int64(self.state_of[pair]))  # type: ignore[arg-type]
        decay(z, self.gamma * self.lambda_)
        return action


class SarsaByVisits(SarsaState):
    def act(self, decision: Decision) -> Any:
        return epsilon_greedy.act_by_visits(self, decision)


@frozen(repr=False)
class Sarsa(TDLearner):
    """Learns its own ε-greedy policy's Q a step at a time. `lambda_` = 1 is nearly Monte Carlo.

    >>> Sarsa(0.1, step_size=0.5, lambda_=0.9)
    Sarsa(epsilon=0.1, step_size=0.5, lambda_=0.9)
    """

    lambda_: float = field(default=0.0, converter=as_lambda, kw_only=True)

    def init(self, q: ActionValues, gamma: float) -> SarsaState:
        kind, pairs = SarsaByVisits if self.explores_by_visits() else SarsaState, len(q.pairs)
        traces = Traces.empty(pairs), np.zeros(pairs, np.uint32)
        return kind(q, self.step_size or 0.0, gamma, self.lambda_, *traces)
