"""How the default learner acts and updates. What it does between rounds is in `automatic.py`.

    draw the episode's ε, and a step τ
    before τ, act ε-greedily, so as to reach unusual states     act
    at τ, take any action
    after τ, act greedily, but for rivals that are still in doubt
    for each step t from τ on, unless its pair came earlier:    update
        Q(S(t), A(t)) ← the average of the returns after it, of which later ones weigh more
        make π greedy for Q in S(t)                             improve

So no return that it learns from has a costly random action in it, except as its first.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcpure.algorithms.action_values import ActionValues, set_score
from mcpure.algorithms.epsilon_greedy import improve
from mcpure.jit.compiling import inlined
from mcpure.jit.random_bits import below, random_bits, uniform
from mcpure.statistics.moments import add_weighted
from mcpure.tabular.experience import Decision, Visit, updates_by


def _floats(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.float64) for name in names], align=True)


BY_PAIR = _floats(
    "retry",  # After τ: the probability of taking this action, if it is the one drawn.
    "steps",  # The average number of steps after it, weighted as its returns are.
    "overlong",  # The share of its episodes that ran to the horizon, weighted likewise.
    "last_episode",  # For the first-visit rule.
    "visits",  # In recent episodes from the task's own start.
    "margin",
    "old_value",
    "old_weight",
)
ROUND = _floats(
    # What holds throughout the round:
    "chosen_starts",  # 1 if episodes start at chosen pairs, and else 0.
    "latest_try",  # τ is below this.
    "horizon",  # An episode that gets this long is probably in a loop.
    "log_weight",  # A return weighs 2 to this power.
    "step_cost",  # Slight: it tells apart actions whose returns are all but equal.
    "lowest",  # The lowest return before the round.
    "forgetting",
    # What the episodes have shown:
    "episodes",  # Ever.
    "longest",  # Ever.
    "repeats",  # 1 if an episode has ever come back to a pair.
    "own_episodes",  # Recent episodes from the task's own start, and
    "own_steps",  # their steps.
    "credit",  # Toward the next round of chosen starts.
)


@inlined
def _step_of_the_try(now: Any, epsilon: float) -> Any:
    """τ, which is mostly early. It is drawn from the episode's ε, so it is the same at each step."""
    u = uniform(random_bits(np.float64(epsilon).view(np.uint64), 0, 0))
    return np.int64(now.latest_try * u * u * u)


@inlined
def revalue(learner: Any, pair: Any) -> Any:
    """Set a pair's Q and score. Says whether its state's greedy actions may have changed."""
    returns, now, own = learner.q.returns[pair], learner.round[0], learner.pairs[pair]
    value = returns.centre + returns.offset / returns.weight
    # Actions that have only ever earned the lowest return stay tied, and so are all tried.
    cost = min(now.step_cost * own.steps + own.margin, abs(value - now.lowest) / 2)
    return set_score(learner.q, pair, value, value - cost)


@updates_by(Visit)
class AutomaticControl(NamedTuple):
    q: ActionValues
    pairs: NDArray[np.void]
    round: NDArray[np.void]

    def act(self, decision: Decision) -> Any:
        q, now, state, bits = self.q, self.round[0], decision.state, decision.bits
        first, tau = q.first_pair[state], _step_of_the_try(now, decision.epsilon)
        any_action = below(q.action_count[state], bits)
        greedy_action = q.greedy[first + below(q.greedy_count[state], bits)]
        # Past the horizon, more and more actions are random, so that no loop holds it for long.
        escape = min((decision.step - now.horizon) / (8 * now.horizon), 1.0)
        later = max(self.pairs[first + any_action].retry, escape)
        earlier = decision.epsilon if decision.step < tau else 1.0
        chance = later if decision.step > tau else earlier
        return any_action if uniform(bits) < chance else greedy_action

    def update(self, visit: Visit) -> bool:
        now, own = self.round[0], self.pairs[visit.pair]
        from_own_start, begins = 1 - now.chosen_starts, visit.step == 0
        now.episodes += begins
        now.own_episodes += from_own_start * begins
        now.own_steps += from_own_start
        own.visits += from_own_start
        if visit.step < _step_of_the_try(now, visit.epsilon):
            return False
        if own.last_episode == now.episodes:
            now.repeats = 1
            return False
        own.last_episode, now.longest = now.episodes, max(now.longest, visit.length)
        returns = self.q.returns[visit.pair]
        add_weighted(returns, visit.g, 1.0, now.log_weight, 1.0, 1.0)
        overlong = visit.length >= min(now.longest, now.horizon)
        own.steps += (visit.length - visit.step - own.steps) / returns.weight
        own.overlong += (overlong - own.overlong) / returns.weight
        return revalue(self, visit.pair) and improve(self.q, visit.state)  # type: ignore[no-any-return]
