"""Monte Carlo control with exploring starts (Sutton & Barto, section 5.3).

    choose S(0) and A(0) at random, from all pairs              starts
    play an episode from there by the greedy policy             act, with ε = 0
    for each step t, unless its pair came earlier in it:
        Q(S(t), A(t)) ← the average of the returns after it     update
        π(S(t)) ← argmax Q(S(t), a)                             improve

The starts do all the exploring. Its state and its update are those of `on_policy_control.py`.
"""

from typing import ClassVar

from attrs import frozen

from mcpure.algorithms.on_policy_control import OnPolicyLearner


@frozen(repr=False)
class ExploringStarts(OnPolicyLearner):
    """Starts at a uniformly random reachable pair, then acts greedily.

    Where several states look alike, each of them is equally likely to be the start.
    """

    chooses_starts: ClassVar[bool] = True
