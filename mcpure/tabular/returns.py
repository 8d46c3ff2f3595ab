"""The returns and first visits of whole batches: `core/returns.py`, compiled as it stands."""

from typing import NamedTuple

import numpy as np

from mcpure.core import returns
from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import kernel
from mcpure.tabular.batch import Batch

fill_returns = kernel(returns.fill_returns)
find_first_visits = kernel(returns.find_first_visits)


class Returns(NamedTuple):
    by_step: Floats
    by_episode: Floats


def returns_of(batch: Batch, gamma: float) -> Returns:
    """G(t) = R(t+1) + γ G(t+1) after each step, and G(0) for each episode listed."""
    by_step, by_episode = np.empty(len(batch.transition)), np.zeros(batch.listed)
    reward = batch.transitions.reward
    fill_returns(batch.transition, batch.episode, reward, gamma, by_episode, by_step)
    return Returns(by_step, by_episode)


def first_visits(batch: Batch, cell_of: Codes, last_seen: Ints) -> Codes | None:
    """The steps that are their episode's first in their state or pair; None if all of them are.

    The episodes come one after another. `last_seen` starts at −1 for each state or pair.
    """
    if not batch.repeats:
        return None
    out = np.empty(len(batch.transition), np.uint32)
    found = find_first_visits(batch.transition, batch.episode, cell_of, last_seen, batch.first, out)
    return out[:found]


class SortedSteps(NamedTuple):
    """Steps with their returns, one episode after another."""

    transition: Codes
    episode: Codes
    returns: Floats
    ends: Codes
    """By episode: where its steps end."""

    @staticmethod
    def empty(episodes: int, steps: int) -> "SortedSteps":
        transition, episode = np.empty((2, steps), np.uint32)
        return SortedSteps(transition, episode, np.empty(steps), np.empty(episodes, np.uint32))


@kernel
def sort_by_episode(
    transition: Codes, episode: Codes, returns: Floats, episodes: int, in_lockstep: bool,
    out: SortedSteps,
) -> None:  # fmt: skip
    """A counting sort. Steps `in_lockstep` begin with one of each episode, which need no count."""
    ends, total = out.ends, np.uint32(0)
    for i in range(episodes):
        ends[i] = in_lockstep
    for number in episode[episodes * in_lockstep : len(transition)]:
        ends[number] += 1
    for i in range(episodes):
        ends[i], total = total, np.uint32(total + ends[i])
    for j in range(len(transition)):
        number = episode[j]
        at = ends[number]
        out.transition[at], out.episode[at], out.returns[at] = transition[j], number, returns[j]
        ends[number] = at + 1


def in_sequence(batch: Batch, by_step: Floats | None = None) -> tuple[Batch, Floats]:
    """The batch with one episode after another, and a value for each step in that order."""
    by_step = np.zeros(len(batch.transition)) if by_step is None else by_step
    if not batch.interleaved:
        return batch, by_step
    out = SortedSteps.empty(batch.listed, len(batch.transition))
    sort_by_episode(batch.transition, batch.episode, by_step, batch.listed, False, out)
    ordered = batch._replace(transition=out.transition, episode=out.episode, interleaved=False)
    return ordered, out.returns
