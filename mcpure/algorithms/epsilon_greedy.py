"""The ε-greedy policy (Sutton & Barto, section 5.4).

    π(a|s) = ε / |A(s)| + (1 − ε) / (the number of greedy actions)   if a is greedy
             ε / |A(s)|                                             if not

An action is greedy if no other in its state has a higher Q. Ties are broken at random, each time.
Any learner whose state has action values `q` can take these functions as its methods.
"""

from typing import Any

import numpy as np

from mcpure.algorithms.action_values import ActionValues, is_greedy, set_margins
from mcpure.jit.compiling import inlined, kernel
from mcpure.jit.random_bits import below, uniform
from mcpure.statistics import moments
from mcpure.tabular.experience import Decision


@inlined
def act(learner: Any, decision: Decision) -> Any:
    """Any action with probability ε, and else a greedy one."""
    q, state, bits = learner.q, decision.state, decision.bits
    any_action = below(q.action_count[state], bits)
    greedy_action = q.greedy[q.first_pair[state] + below(q.greedy_count[state], bits)]
    return any_action if uniform(bits) < decision.epsilon else greedy_action


@inlined
def act_by_visits(learner: Any, decision: Decision) -> Any:
    """The same with ε = N₀ / (N₀ + N(s)), where the decision brings N₀ in the place of ε."""
    q, (state, step, scale, bits), visits = learner.q, decision, 0.0
    for pair in range(q.first_pair[state], q.first_pair[state] + q.action_count[state]):
        visits += moments.count(q.returns[pair])
    return act(learner, Decision(state, step, scale / (scale + visits), bits))


@inlined
def probability(learner: Any, state: Any, pair: Any, epsilon: float) -> Any:
    """π(a|s)."""
    q = learner.q
    return epsilon / q.action_count[state] + (1 - epsilon) * greedy_probability(q, state, pair)


@inlined
def greedy_probability(q: ActionValues, state: Any, pair: Any) -> Any:
    """π(a|s) at ε = 0."""
    return is_greedy(q, pair) / q.greedy_count[state]


@kernel
def improve(q: ActionValues, state: int) -> bool:
    """The greedy actions of `state` ← argmax Q(s, a). Says whether that changed them."""
    first = q.first_pair[state]
    pairs, greedy = q.pairs[first : first + q.action_count[state]], q.greedy[first:]
    best = second = -np.inf
    for pair in pairs:
        best, second = max(best, pair.score), max(second, min(best, pair.score))
    count, changed = 0, False
    for action in range(len(pairs)):
        if pairs[action].score == best:
            changed |= greedy[count] != action
            greedy[count] = action
            count += 1
    changed |= count != q.greedy_count[state]
    q.greedy_count[state] = count
    set_margins(pairs, best, second)
    return bool(changed)
