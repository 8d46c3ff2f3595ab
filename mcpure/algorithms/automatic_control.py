"""How the default learner acts and updates. What it does between rounds is in `automatic.py`.

    draw the episode's ε, and a step τ
    before τ, act ε-greedily, so as to reach unusual states     act
    at τ, take any action
    after τ, act greedily, but retry rivals that are in doubt
    for each step t from τ on, unless its pair came earlier:    update
        Q(S(t), A(t)) ← the average of the returns after it, of which later ones weigh more
        make π greedy for Q in S(t)                             improve

So Q is that of the greedy policy, and not of one that explores. τ is drawn before the episode:
to learn from the last random action on would favour episodes that end soon after one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcpure.algorithms.action_values import ActionValues, set_score
from mcpure.algorithms.epsilon_greedy import improve
from mcpure.jit.compiling import inlined
from mcpure.jit.random_bits import below, uniform
from mcpure.statistics.moments import add_weighted
from mcpure.tabular.experience import Decision, Visit, updates_by


def _floats(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.float64) for name in names], align=True)


# Everything is a float, flags and counts too, since a run stores a learner's arrays of floats.
BY_PAIR = _floats(
    "retry",  # After τ: the probability of taking this action, if it is the one drawn.
    "steps",  # The average number of steps from it to the end, weighted as its returns are.
    "step_cost",  # It is slight, and tells apart actions whose returns are all but equal.
    "out_of_time",  # The share of its episodes that ran out of time or into a loop, likewise.
    "when",  # The average step at which it was taken,
    "when_variance",  # the variance of that,
    "when_covariance",  # and its covariance with the return.
    "trend",  # How its state's returns change for each step later, under a time limit.
    "usual_visits",  # In recent episodes from the task's usual start.
    "old_value",  # Q when the round began,
    "old_weight",  # and the weight of the returns behind it.
)
ROUND = _floats(
    # These hold throughout a round.
    "usual_start",  # 1 if episodes start as the task does, and 0 if at chosen pairs.
    "tau_below",  # The step that τ stays below.
    "horizon",  # An episode that gets this long is probably in a loop.
    "log_weight",  # A return weighs 2 to this power.
    "forgetting",  # The weight grows as the number of episodes to this power.
    "lowest",  # The lowest Q when the round began.
    "chosen_share",  # The share of a round that is owed to chosen starts.
    "usual_episodes",  # Recent ones from the usual start, up to the round's end.
    # These change as episodes come.
    "usual_steps",  # The steps of those episodes.
    "before_repeat",  # The steps that the last one took before it came back to a pair,
    "most_before_repeat",  # and the most that any has.
)


@inlined
def _tau(now: Any, epsilon: float) -> Any:
    """It comes from the later digits of the episode's ε, and so is the same at each step.

    It is mostly early, since the steps before it teach nothing and use up any time limit.
    """
    u = uniform(np.float64(epsilon).view(np.uint64) << np.uint64(28))
    cube = u * u * u
    return np.int64(now.tau_below * cube * cube)


@inlined
def revalue(learner: Any, pair: Any) -> Any:
    """Set a pair's Q and score. Says whether its state's greedy actions may have changed."""
    returns, own, now = learner.q.returns[pair], learner.pairs[pair], learner.round[0]
    value = returns.centre + returns.offset / returns.weight
    # Actions that have only ever earned the lowest return stay tied, and so are all taken.
    cost = min(own.step_cost * own.steps, abs(value - now.lowest) / 2)
    # A rival is mostly tried later than the greedy action, so compare them at the same step.
    return set_score(learner.q, pair, value, value - own.trend * own.when - cost)


@updates_by(Visit)
class AutomaticControl(NamedTuple):
    q: ActionValues
    pairs: NDArray[np.void]
    round: NDArray[np.void]

    def act(self, decision: Decision) -> Any:
        q, now, state, bits = self.q, self.round[0], decision.state, decision.bits
        first, tau = q.first_pair[state], _tau(now, decision.epsilon)
        any_action = below(q.action_count[state], bits)
        greedy_action = q.greedy[first + below(q.greedy_count[state], bits)]
        later = self.pairs[first + any_action].retry
        if decision.step > now.horizon:  # More and more actions are random, to get out of a loop.
            later = max(later, (decision.step / now.horizon - 1) / 8)
        earlier = decision.epsilon if decision.step < tau else 1.0
        probability = later if decision.step > tau else earlier
        return any_action if uniform(bits) < probability else greedy_action

    def counts_from(self, epsilon: float) -> Any:
        return _tau(self.round[0], epsilon)

    def update(self, visit: Visit) -> Any:
        now, own, begins = self.round[0], self.pairs[visit.pair], visit.step == 0
        own.usual_visits += now.usual_start
        now.usual_steps += now.usual_start * begins * visit.length
        now.before_repeat = 1 if begins else now.before_repeat + (visit.step == now.before_repeat)
        now.most_before_repeat = max(now.most_before_repeat, now.before_repeat)
        if visit.step < _tau(now, visit.epsilon):
            return False
        returns, old_value = self.q.returns[visit.pair], self.q.pairs[visit.pair].value
        add_weighted(returns, visit.g, weight=1.0, scale=now.log_weight, visits=1.0, copies=1.0)
        share, out_of_time = 1 / returns.weight, visit.timed_out | (visit.length >= now.horizon)
        own.steps += share * (visit.length - visit.step - own.steps)
        own.out_of_time += share * (out_of_time - own.out_of_time)
        late = visit.step - own.when
        own.when += share * late
        own.when_variance = (1 - share) * (own.when_variance + share * late * late)
        above = visit.g - old_value if share < 1 else 0.0
        own.when_covariance = (1 - share) * (own.when_covariance + share * late * above)
        greedy_may_change = revalue(self, visit.pair)
        if greedy_may_change:
            return improve(self.q, visit.state)
        return False
