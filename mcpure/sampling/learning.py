"""Showing finished episodes to a learner, in the form that its `update` takes.

The episodes may have been sampled ahead, under the policy as it was. When that changes in some
state, the first later episode to choose there is out of date, and so learning stops just before it.
"""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.jit.compiling import by_class, inlined, method
from mcpure.tabular.experience import Step, Trajectory, Visit, update
from mcpure.tabular.returns import SortedSteps, find_first_visits


class StepArrays(NamedTuple):
    """By transition, or by step."""

    state: Codes
    pair: Codes
    reward: Floats
    probability: Floats
    """A fixed behaviour's probability of the action; NaN if the learner chose it."""

    @staticmethod
    def empty(size: int) -> "StepArrays":
        return StepArrays(*np.empty((2, size), np.uint32), *np.empty((2, size)))


class Workspace(NamedTuple):
    visits: Codes
    steps: StepArrays
    last_seen: Ints
    """By pair, for the first-visit rule; empty if every visit counts, or is a first."""
    counts_steps: bool
    """Whether the fewest steps from each pair to an end have yet to be found."""

    @staticmethod
    def empty(steps: int, pairs: int, counts_steps: bool = True) -> "Workspace":
        visits, last_seen = np.empty(steps, np.uint32), np.full(pairs, -1)
        return Workspace(visits, StepArrays.empty(steps), last_seen, counts_steps)


class Finished(NamedTuple):
    """Whole episodes, one after another."""

    steps: SortedSteps
    """With `ends` cut to the episodes that there are."""
    transitions: StepArrays
    epsilon: Floats
    timed_out: Flags
    """Both by episode."""
    sampled_before: int
    """How many episodes this workspace has seen before these."""
    ahead: bool
    """Whether a change of policy puts later ones out of date."""
    chosen_starts: bool
    """Whether first actions came with the start, and so owe nothing to the policy."""


@inlined
def _first_out_of_date(episodes: Finished, state: Any, after: Any, stop: Any) -> Any:
    """Where the first episode past `after` starts that chose an action in `state`; else `stop`."""
    steps = episodes.steps
    for j in range(steps.ends[after], np.uint32(stop if episodes.ahead else 0)):
        if episodes.transitions.state[steps.transition[j]] == state:
            start = np.int64(steps.ends[steps.episode[j] - 1])
            if j > start or not episodes.chosen_starts:
                return start
    return stop


@inlined
def _steps_of(steps: SortedSteps, episode: Any) -> tuple[Any, Any]:
    """Where an episode's steps start and end."""
    before = np.int64(steps.ends[np.int64(episode) - 1])
    return before if episode else np.int64(0), np.int64(steps.ends[episode])


def _whole(learner: Any, episodes: Finished, numbers: Codes, out: Codes) -> Any:
    return numbers


def _in_two(learner: Any, episodes: Finished, numbers: Codes, out: Codes) -> Any:
    steps = episodes.steps
    for j in range(steps.ends[-1]):
        episode = numbers[j]
        step = np.int64(j) - _steps_of(steps, episode)[0]
        out[j] = 2 * episode + (step >= _counts_from(learner, episodes.epsilon[episode]))
    return out


_counts_from = method("counts_from")
_stretches = by_class(lambda learner: _in_two if hasattr(learner, "counts_from") else _whole)
"""By step: a number for the stretch within which first visits are found; under twice the count of
episodes. A stretch is an episode, unless the learner parts it in two."""


def _learn_by_visit(learner: Any, episodes: Finished, work: Workspace) -> Any:
    """One flat loop over all the visits, since a loop for each episode would be mispredicted."""
    steps, transitions = episodes.steps, episodes.transitions
    first_only = len(work.last_seen) > 0
    visits = stop = np.int64(steps.ends[-1])
    if first_only:
        stretch = _stretches(learner, episodes, steps.episode, work.steps.state)
        visits = np.int64(
            find_first_visits(
                steps.transition[:stop], stretch, transitions.pair, work.last_seen,
                2 * episodes.sampled_before, work.visits,
            )
        )  # fmt: skip
    i = np.int64(0)
    while i < visits:
        j = work.visits[np.uint32(i)] if first_only else np.uint32(i)
        state, pair = transitions.state[steps.transition[j]], transitions.pair[steps.transition[j]]
        episode = steps.episode[j]
        start, end = _steps_of(steps, episode)
        visit = Visit(
            np.int64(state), np.int64(pair), steps.returns[j], np.int64(j) - start, end - start,  # type: ignore[arg-type]
            episodes.timed_out[episode], episodes.epsilon[episode],
        )  # fmt: skip
        if update(learner, visit):
            stop = _first_out_of_date(episodes, state, episode, stop)
            if not first_only:
                visits = stop
            while first_only and work.visits[visits - 1] >= stop:
                visits -= 1
        i += 1
    return np.int64(steps.episode[stop - 1]) + 1


def _unknown(learner: Any, state: int, pair: int, epsilon: float) -> float:
    return np.nan


_probability = by_class(lambda learner: getattr(learner, "probability", _unknown))


def _learn_by_episode(learner: Any, episodes: Finished, work: Workspace) -> Any:
    steps, transitions, own = episodes.steps, episodes.transitions, work.steps
    stop = np.int64(steps.ends[-1])
    for j in range(stop):
        k = steps.transition[j]
        state, pair, probability = (
            transitions.state[k],
            transitions.pair[k],
            transitions.probability[k],
        )
        if np.isnan(probability):
            probability = _probability(learner, state, pair, episodes.epsilon[steps.episode[j]])
        own.state[j], own.pair[j] = state, pair
        own.reward[j], own.probability[j] = transitions.reward[k], probability
    start, used = np.int64(0), 0
    while start < stop:
        end = np.int64(steps.ends[used])
        trajectory = Trajectory(
            own.state[start:end], own.pair[start:end], own.reward[start:end],
            steps.returns[start:end], own.probability[start:end], episodes.epsilon[used],
        )  # fmt: skip
        if update(learner, trajectory):
            for state in trajectory.states:
                stop = _first_out_of_date(episodes, state, used, stop)
        start, used = end, used + 1
    return used


def _learned_already(learner: Any, episodes: Finished, work: Workspace) -> int:
    return len(episodes.steps.ends)


_LEARN = {Visit: _learn_by_visit, Trajectory: _learn_by_episode, Step: _learned_already}

_learn = by_class(lambda learner: _LEARN[learner.updates_by])


@inlined
def learn(learner: Any, episodes: Finished, work: Workspace) -> Any:
    """Gives how many of the episodes it has used."""
    used = _learn(learner, episodes, work)
    steps, fewest = episodes.steps, learner.q.fewest_steps
    for j in range(steps.ends[used - 1] if work.counts_steps else np.uint32(0)):
        pair = episodes.transitions.pair[steps.transition[j]]
        left = np.uint32(steps.ends[steps.episode[j]] - j)
        # Zero wraps round to the top.
        if np.uint32(fewest[pair] - 1) >= left and not episodes.timed_out[steps.episode[j]]:
            fewest[pair] = left
    return used
