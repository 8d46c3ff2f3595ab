"""How episodes change action values, with the policy improved after each one.

Episodes are sampled ahead under the current policy. When that changes in some state, the first
later episode to visit the state is out of date, and so updating stops just before it.
"""

from typing import Any, NamedTuple

import numpy as np

from mcpure.algorithms.epsilon_greedy import Mind, greedy_chance, improve, revalue
from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import inlined, kernel
from mcpure.statistics.moments import add, add_weighted, in_range
from mcpure.tabular.returns import find_first_visits

_ONE = np.uint64(1)


class Lesson(NamedTuple):
    """What the kinds of step mean, and how to learn from them."""

    pair: Codes
    state: Codes
    reward: Floats
    probability: Floats
    """The behaviour's probability of the action; NaN if it is ε-greedy."""
    gamma: float
    step_size: float
    """Zero for the sample average."""
    first_only: bool
    """Whether there are repeated visits to leave out."""


class Played(NamedTuple):
    """Whole episodes, one after another."""

    kind: Codes
    episode: Codes
    following: Floats
    """By step: the return."""
    ends: Codes
    """By episode: where its steps end."""
    epsilon: Floats
    """By episode."""
    chosen: bool
    """Whether first actions were given with the start, and so owe nothing to the policy."""
    stamp: int
    """For the first-visit rule: how many episodes have been sampled before these."""
    visits: Codes
    """Scratch, by step."""
    behaviour: Floats
    """Scratch, by step."""


@inlined
def _first_to_choose(state: Any, lesson: Lesson, played: Played, after: Any, stop: int) -> Any:
    """Where the first episode past `after` starts that chose an action in `state`; else `stop`."""
    kind, episode = played.kind, played.episode
    for j in range(played.ends[after], np.uint32(stop)):
        if lesson.state[kind[j]] == state:
            start = np.int64(played.ends[episode[j] - 1])
            if j > start or not played.chosen:
                return start
    return stop


@inlined
def _average(mind: Mind, lesson: Lesson, played: Played, visit: Any, visits: Any) -> Any:
    """Take in returns, from `visit` on, up to the first that may change the greedy action."""
    while visit < visits:
        j = played.visits[visit] if lesson.first_only else np.uint32(visit)
        number, result = lesson.pair[played.kind[j]], played.following[j]
        cell, pair = mind.moments[number], mind.pairs[number]
        add(cell, result, 1.0)
        if lesson.step_size > 0:
            value = pair.value + lesson.step_size * (result - pair.value)
        else:  # Whole-number returns sum exactly this way, so that equal averages really tie.
            value = (cell.centre * cell.s0 + cell.s1) / cell.s0
        if revalue(pair, value):
            break
        visit += _ONE
    return visit


@kernel
def update_on_policy(mind: Mind, lesson: Lesson, played: Played) -> int:
    """Q(s, a) ← the average of the returns after it (Sutton & Barto, section 5.4).

    Returns how many episodes were used.
    """
    kind, episode = played.kind, played.episode
    visits = stop = len(kind)
    if lesson.first_only:
        visits = find_first_visits(
            kind, episode, lesson.pair, mind.seen, played.stamp, played.visits
        )
    visit = _average(mind, lesson, played, np.uint64(0), np.uint64(visits))
    while visit < np.uint64(visits):
        j = played.visits[visit] if lesson.first_only else np.uint32(visit)
        state = lesson.state[kind[j]]
        if improve(mind, np.int64(state)):
            stop = _first_to_choose(state, lesson, played, episode[j], stop)
            if not lesson.first_only:
                visits = stop
            while lesson.first_only and played.visits[visits - 1] >= stop:
                visits -= 1
        visit = _average(mind, lesson, played, visit + _ONE, np.uint64(visits))
    return int(episode[stop - 1]) + 1


@kernel
def update_off_policy(mind: Mind, lesson: Lesson, played: Played) -> int:
    """Weighted importance sampling toward the greedy policy (Sutton & Barto, section 5.7)."""
    kind, episode = played.kind, played.episode
    for j in range(len(kind)):  # As they were when the actions were taken.
        state, chance = lesson.state[kind[j]], lesson.probability[kind[j]]
        if np.isnan(chance):
            explore, greedy = (
                played.epsilon[episode[j]],
                greedy_chance(mind, state, lesson.pair[kind[j]]),
            )
            chance = explore / mind.among[2 * state + 1] + (1 - explore) * greedy
        played.behaviour[j] = chance
    start, stop, used = 0, len(kind), 0
    while start < stop:
        end: Any = np.int64(played.ends[used])
        weight, scale = 1.0, 0.0
        for step in range(end - 1, start - 1, -1):
            t = np.uint32(step)
            state, number = lesson.state[kind[t]], lesson.pair[kind[t]]
            cell = mind.moments[number]
            add_weighted(cell, played.following[t], weight, scale, 1.0, 1.0)
            value = (cell.centre * cell.weight + cell.offset) / cell.weight
            if (
                revalue(mind.pairs[number], value)
                and improve(mind, np.int64(state))
                and np.isnan(lesson.probability[kind[t]])
            ):
                stop = _first_to_choose(state, lesson, played, episode[t], stop)
            target = greedy_chance(mind, state, number)
            if step == start or target == 0:
                break
            weight, scale = in_range(weight * target / played.behaviour[t], scale)
        start, used = end, used + 1
    return used


@inlined
def update(mind: Mind, lesson: Lesson, played: Played, on: bool | None, off: bool | None) -> int:
    """One of the two updates. The one whose flag is None is never compiled."""
    used = 0
    if on is not None:
        used = update_on_policy(mind, lesson, played)
    if off is not None:
        used = update_off_policy(mind, lesson, played)
    return used
