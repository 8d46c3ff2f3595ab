"""Q(s, a), with the greedy actions of each state: what every learner keeps."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcpure.core.record import Codes
from mcpure.jit.compiling import inlined
from mcpure.statistics.moments import MOMENTS, Moments

PAIR = np.dtype(
    [
        ("value", np.float64),  # Q(s, a).
        ("score", np.float64),  # The greedy actions have the highest. Most often it is Q.
        ("low", np.float64),  # The margins: while every score stays strictly between its own,
        ("high", np.float64),  # the greedy actions are still the same.
    ],
    align=True,
)


class ActionValues(NamedTuple):
    """A state's pairs lie side by side, so action `a` in state `s` is pair `first_pair[s] + a`."""

    first_pair: Codes
    """By state."""
    action_count: Codes
    """By state."""
    greedy_count: Codes
    """By state: how many actions tie for the highest value."""
    greedy: Codes
    """Those actions, listed from the state's first pair on."""
    pairs: NDArray[np.void]
    returns: Moments
    """By pair: running sums, in place of the book's list Returns(s, a)."""
    fewest_steps: Codes
    """By pair: from it to the end of an episode, as far as is known; 0 if no way is."""

    @staticmethod
    def zeros(states: int, pairs: int) -> ActionValues:
        by_state = (np.zeros(states, np.uint32) for _ in range(3))
        by_pair = (np.zeros(pairs, kind) for kind in (np.uint32, PAIR, MOMENTS, np.uint32))
        return ActionValues._make([*by_state, *by_pair])

    def first(self, states: int, pairs: int) -> ActionValues:
        """A view of the first so many states and pairs."""
        if (states, pairs) == (len(self.first_pair), len(self.pairs)):
            return self
        by_state, by_pair = (a[:states] for a in self[:3]), (a[:pairs] for a in self[3:])
        return ActionValues._make([*by_state, *by_pair])


@inlined
def set_value(q: ActionValues, pair: Any, value: float) -> Any:
    """Q(s, a) ← `value`. Says whether the greedy actions of s may have changed."""
    return set_score(q, pair, value, value)


@inlined
def set_score(q: ActionValues, pair: Any, value: float, score: float) -> Any:
    """The same, for a learner that ranks its actions by something other than Q."""
    own = q.pairs[pair]
    own.value, own.score = value, score
    return not own.low < score < own.high


@inlined
def is_greedy(q: ActionValues, pair: Any) -> Any:
    """Only a greedy action's score can rise without limit and change nothing."""
    return q.pairs[pair].high == np.inf


@inlined
def set_margins(pairs: Any, best: float, second: float) -> None:
    """Part a state's best action from the others halfway, so that most updates need no argmax."""
    halfway = best / 2 + second / 2
    clear = second < halfway < best  # Not so if they tie, or all but.
    for pair in pairs:
        if pair.score == best:
            pair.low, pair.high = halfway if clear or len(pairs) == 1 else np.inf, np.inf
        else:
            pair.low, pair.high = -np.inf, halfway if clear else -np.inf
