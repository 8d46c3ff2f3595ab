"""Returns and the first-visit rule (Sutton & Barto, sections 3.3 and 5.1).

`fill_returns` and `find_first_visits` are the only statements of either. The functions for one
episode run them as they are; `tabular/returns.py` compiles them to run on whole batches, in which
step `j` belongs to `episode[j]` and is the transition `transition[j]`.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias

from mcpure.core import checks
from mcpure.core.episode import Episode, Transition

Steps: TypeAlias = Episode | Iterable[Sequence[Any]]


def fill_returns(
    transition: Any, episode: Any, reward: Any, gamma: float, later: Any, out: Any
) -> None:
    """G(t) = R(t+1) + γ G(t+1), from the last step back. Episodes may be interleaved.

    `later` holds a zero for each episode, and is left holding each episode's return.
    """
    for j in range(len(transition) - 1, -1, -1):
        out[j] = later[episode[j]] = reward[transition[j]] + gamma * later[episode[j]]


def find_first_visits(
    transition: Any, episode: Any, cell: Any, seen: Any, offset: int, out: Any
) -> int:
    """List in `out` the steps that are their episode's first in their cell; return how many.

    Episodes come one after another. `seen` holds numbers below `offset`, and is left holding
    `offset` plus the last episode in each cell, so that it never needs clearing.
    """
    found = 0
    for j in range(len(transition)):
        here, now = cell[transition[j]], offset + episode[j]
        out[found] = j  # Always written and sometimes kept: no branch to mispredict.
        found += seen[here] != now
        seen[here] = now
    return found


def _transitions(steps: Steps) -> tuple[Transition, ...]:
    if not isinstance(steps, Episode):
        steps = Episode.from_steps(
            (step[0], None, step[1]) if isinstance(step, tuple | list) and len(step) == 2 else step
            for step in steps
        )
    return steps.transitions


def returns(episode: Steps, gamma: float = 1.0) -> tuple[float, ...]:
    """The return that follows each step of an episode, or of (state, reward) pairs.

    >>> returns([("a", 0), ("b", 0), ("c", 1)], gamma=0.9)
    (0.81, 0.9, 1.0)
    """
    gamma = checks.as_gamma(gamma)
    rewards = [step.reward for step in _transitions(episode)]
    out = [0.0] * len(rewards)
    fill_returns(range(len(out)), [0] * len(out), rewards, gamma, [0.0], out)
    return tuple(out)


def first_visit_returns(episode: Steps, gamma: float = 1.0) -> dict[Hashable, float]:
    """The return that follows the first visit to each state.

    >>> first_visit_returns([("a", 1), ("a", 1)])
    {'a': 2.0}
    """
    episode = Episode(_transitions(episode))
    states, after, first = episode.states, returns(episode, gamma), [0] * len(episode)
    seen = dict.fromkeys(states, -1)
    found = find_first_visits(range(len(episode)), [0] * len(episode), states, seen, 0, first)
    return {states[j]: after[j] for j in first[:found]}
