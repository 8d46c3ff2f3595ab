"""How episodes change action values, with the policy improved after each one.

Episodes are sampled ahead under the current policy. When that changes in some state, the first
later episode to visit the state is out of date, and so updating stops just before it.
"""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Codes, Floats
from mcpure.engine.compile import inlined, kernel
from mcpure.engine.greedy import Mind, greedy_chance, improve, still_greedy
from mcpure.engine.moments import add, add_weighted, in_range
from mcpure.engine.visits import fill_returns, find_first_visits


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


class Notes(NamedTuple):
    """Scratch for one update, by step."""

    following: Floats
    behaviour: Floats
    visits: Codes


@kernel
def _first_to_visit(state: Any, state_of: Codes, kind: Codes, episode: Codes, start: int) -> Any:
    """The first step, from `start` on, of an episode that visits `state`; else the end."""
    for j in range(start, len(kind)):
        if state_of[kind[j]] == state:
            while j > start and episode[j - 1] == episode[j]:
                j -= 1
            return j
    return len(kind)


@inlined
def _revalue(mind: Mind, state: Any, pair: Any, value: float) -> bool:
    mind.value[pair] = mind.score[pair] = value
    return not still_greedy(mind, state) and improve(mind, state)


@kernel
def update_on_policy(
    mind: Mind, lesson: Lesson, kind: Codes, episode: Codes, ends: Codes, stamp: int,
    epsilon: Floats, notes: Notes, whole: Floats,
) -> int:  # fmt: skip
    """Q(s, a) ← the average of the returns after it (Sutton & Barto, section 5.4).

    Returns how many episodes were used, and leaves their returns in `whole`.
    """
    for e in range(len(ends)):
        whole[e] = 0
    fill_returns(kind, episode, lesson.reward, lesson.gamma, whole, notes.following)
    visits, stop = len(kind), len(kind)
    if lesson.first_only:
        visits = find_first_visits(kind, episode, lesson.pair, mind.seen, stamp, notes.visits)
    for i in range(visits):
        j = notes.visits[i] if lesson.first_only else np.uint32(i)
        if j >= stop:
            break
        state, pair, result = lesson.state[kind[j]], lesson.pair[kind[j]], notes.following[j]
        cell = mind.moments[pair]
        add(cell, result)
        if lesson.step_size:
            value = mind.value[pair] + lesson.step_size * (result - mind.value[pair])
        else:  # Whole-number returns sum exactly this way, so that equal averages really tie.
            value = (cell.centre * cell.s0 + cell.s1) / cell.s0
        if _revalue(mind, state, pair, value):
            stop = _first_to_visit(
                state, lesson.state, kind[:stop], episode, np.int64(ends[episode[j]])
            )
    return np.int64(episode[stop - 1]) + 1  # type: ignore[return-value]


@kernel
def update_off_policy(
    mind: Mind, lesson: Lesson, kind: Codes, episode: Codes, ends: Codes, stamp: int,
    epsilon: Floats, notes: Notes, whole: Floats,
) -> int:  # fmt: skip
    """Weighted importance sampling toward the greedy policy (Sutton & Barto, section 5.7)."""
    for e in range(len(ends)):
        whole[e] = 0
    fill_returns(kind, episode, lesson.reward, lesson.gamma, whole, notes.following)
    for j in range(len(kind)):  # As they were when the actions were taken.
        state, chance = lesson.state[kind[j]], lesson.probability[kind[j]]
        if np.isnan(chance):
            explore, actions = epsilon[episode[j]], mind.first[state + 1] - mind.first[state]
            chance = explore / actions + (1 - explore) * greedy_chance(
                mind, state, lesson.pair[kind[j]]
            )
        notes.behaviour[j] = chance
    start, stop, used = 0, len(kind), 0
    while start < stop:
        end, weight, scale = np.int64(ends[used]), 1.0, 0.0
        for j in range(end - 1, start - 1, -1):
            state, pair = lesson.state[kind[j]], lesson.pair[kind[j]]
            cell = mind.moments[pair]
            add_weighted(cell, notes.following[j], weight, scale, 1.0)
            value = (cell.centre * cell.weight + cell.offset) / cell.weight
            if _revalue(mind, state, pair, value) and np.isnan(lesson.probability[kind[j]]):
                stop = _first_to_visit(state, lesson.state, kind[:stop], episode, end)
            target = greedy_chance(mind, state, pair)
            weight, scale = in_range(weight * target / notes.behaviour[j], scale)
            if weight == 0:
                break
        start, used = end, used + 1  # type: ignore[assignment]
    return used
