"""The compiled loop around a user's functions.

It pauses, in the middle of an episode if need be, for whatever only Python can do: to meet a new
observation, to make room, or to hear Ctrl-C. The user's state goes out and comes back as it is.

What happens to the steps is up to an `actor`, a named tuple with these methods:

    has_room(steps)                          for an episode of that many
    begin(decision)                          gives the first action
    take(step, probability)                  gives the next one
    finish(episode, length, timed_out)
"""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import inlined, method
from mcpure.jit.random_bits import random_bits
from mcpure.sampling.compiled.observations import UNKNOWN, Observations, find
from mcpure.tabular.experience import NO_STATE, Decision, Step

FINISHED, OUT_OF_TIME, NEW_OBSERVATION, NO_ROOM, BAD_REWARD, TOO_LONG = range(6)
_FEW_ACTIONS = 8

_has_room, _begin, _take, _finish = map(method, ("has_room", "begin", "take", "finish"))


class Known(NamedTuple):
    """The observations met so far."""

    observations: Observations
    first_pair: Codes
    """By state; then where the last one's pairs end."""
    certain: Ints
    """By state: a fixed policy's one action there, or −1 if it has several."""
    action_of: Codes
    """By pair: its action's place in the list of all actions."""
    probability: Floats
    """By pair, under a fixed policy; else NaN."""
    cumulative: Floats
    """By pair: the probability of it or an earlier one, or 2 from the last possible one on."""


class Job(NamedTuple):
    """Episodes `first` to `first + count`."""

    key: np.uint64
    first: int
    count: int  # type: ignore[assignment]
    limit: int
    timed: bool
    """Whether the limit is the task's own, and so ends an episode."""
    fixed: bool
    """Whether a fixed policy acts, and not the actor."""
    epsilon: Floats
    """By episode; empty without a learner, and then nobody needs the state at a time-out."""


class Place(NamedTuple):
    """Where the loop stands."""

    episode: int = 0
    step: int = -1
    """−1 before the reset."""
    state: int = 0
    pair: int = 0
    reward: float = 0.0
    done: bool = False
    """These four are of the last step, which the actor has not been told of yet."""


@inlined
def _drawn(known: Known, state: Any, bits: np.uint64) -> Any:
    if known.certain[state] >= 0:  # The next step then need not wait for a draw.
        return known.certain[state]
    first, stop = known.first_pair[state], known.first_pair[state + 1]
    share, action = np.int64(bits >> np.uint64(11)) * 2.0**-53, 0
    if stop - first > _FEW_ACTIONS:
        return np.searchsorted(known.cumulative[first:stop], share, "right")
    for pair in range(first, stop):  # With no branch to mispredict.
        action += share >= known.cumulative[pair]
    return action


def play(
    reset: Any, step: Any, observe: Any, actions: Any, known: Known, actor: Any, job: Job,
    rng: np.random.Generator, budget: int, place: Place, state: Any,
) -> tuple[int, Place, Any]:  # fmt: skip
    """Take up to `budget` steps. Gives why it stopped, and the place and state to go on from."""
    episode, t, last, pair, reward, done = place
    why, learns = OUT_OF_TIME, len(job.epsilon) > 0
    for _ in range(budget):
        if t < 0:
            if episode == job.count:
                why = FINISHED
                break
            state, t, done = reset(rng), 0, False
        cut = t == job.limit and not done
        here = NO_STATE
        if not done and (not cut or (learns and job.timed)):
            here = find(known.observations, observe(state))
            if here == UNKNOWN:
                why = NEW_OBSERVATION
                break
        if not _has_room(actor, t):
            why = NO_ROOM
            break
        bits = random_bits(job.key, job.first + episode, 2 * t + 1)
        decision = Decision(here, t, job.epsilon[episode] if learns else 0.0, bits)
        if t == 0:
            action = np.int64(_begin(actor, decision))
        else:
            taken = Step(last, pair, reward, decision, cut)
            action = np.int64(_take(actor, taken, known.probability[np.uint32(pair)]))
        if done or cut:
            if cut and not job.timed:
                why = TOO_LONG
                break
            _finish(actor, episode, t, cut)
            episode, t = episode + 1, -1
            continue
        if job.fixed:
            action = np.int64(_drawn(known, np.uint32(here), bits))
        last, pair = here, known.first_pair[np.uint32(here)] + action
        outcome = step(state, actions[known.action_of[np.uint32(pair)]], rng)
        reward, state, done, t = float(outcome[0]), outcome[1], outcome[2] != 0, t + 1
        if not abs(reward) <= LARGEST_REWARD:
            why = BAD_REWARD
            break
    return why, Place(episode, t, last, pair, reward, done), state
