"""Playing and learning in turn, on a table."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Floats, Ints
from mcpure.engine.acting import acting
from mcpure.engine.compile import kernel
from mcpure.engine.dice import BLOCK, key_of
from mcpure.engine.greedy import Mind, new_mind
from mcpure.engine.index import Index
from mcpure.engine.sample import MAX_STEPS, ROOM, kinds_of
from mcpure.engine.scratch import scratch
from mcpure.engine.table import Table
from mcpure.engine.update import Lesson, Notes, update_off_policy, update_on_policy
from mcpure.engine.walk import (
    Opening,
    Track,
    World,
    fixed_world,
    new_track,
    open_world,
    opening,
    sort_by_episode,
    walk,
)

OUTLAST = 20
"""Patience with an episode is at least this many times the longest that has ended."""

_LANES = 256  # The most episodes sampled ahead.
_BUDGET = 1 << 21  # Steps between chances to hear Ctrl-C.


class Plan(NamedTuple):
    """A learner's rule, in the engine's terms."""

    gamma: float
    initial: float = 0.0
    step_size: float | None = None
    every_visit: bool = False
    off_policy: bool = False
    behaviour: AnyPolicy | None = None
    """A fixed policy to play by, in place of the ε-greedy one."""


class Stint(NamedTuple):
    """What came of one call to `play`."""

    episodes: int
    timed_out: int
    longest: int
    loop: Ints | None
    """If the next episode outlasted the patience: the pairs in its second half."""


def new_notes(steps: int) -> Notes:
    return Notes(
        scratch("returns", steps, np.float64),
        scratch("behaviour", steps, np.float64),
        scratch("first_visits", steps, np.uint32),
    )


@kernel
def _learn(
    world: World, start: Opening, chooser: Mind | None, mind: Mind, lesson: Lesson,
    on_policy: bool | None, off_policy: bool | None, key: np.uint64, first: int, epsilon: Floats,
    limit: int, timed: bool, track: Track, notes: Notes, memo: Ints, whole: Floats,
) -> tuple[int, int, int, int]:  # fmt: skip
    """Returns the episodes learned from, those timed out, the longest, and a stuck one's length.

    `memo` carries the number of lanes and the first-visit stamp from call to call. The update
    whose flag is None is never compiled.
    """
    done = timed_out = longest = spent = 0
    while done < len(epsilon) and spent < _BUDGET:
        lanes, ahead = min(memo[0], len(epsilon) - done), epsilon[done:]
        steps, live, length = walk(
            world, start, chooser, ahead, key, first + done, lanes, limit, track
        )
        going, spent = track.episode[steps : steps + live], spent + steps
        over = lanes if not live or (timed and length == limit) else np.int64(going[0])
        if over == 0:
            if lanes == 1:
                return done, timed_out, longest, length
            memo[0] = 1
            continue
        sort_by_episode(track, lanes, steps)
        ends, used = track.ends[:over], 0
        kind, episode = track.sorted_kind[: ends[-1]], track.sorted_episode[: ends[-1]]
        if on_policy is not None:
            used = update_on_policy(
                mind, lesson, kind, episode, ends, memo[1], ahead, notes, whole[done:]
            )
        if off_policy is not None:
            used = update_off_policy(
                mind, lesson, kind, episode, ends, memo[1], ahead, notes, whole[done:]
            )
        if length > longest:
            for e in range(used):
                longest = max(longest, np.int64(ends[e]) - (np.int64(ends[e - 1]) if e else 0))  # type: ignore[assignment]
        for e in going:
            timed_out += e < used
        fit = len(track.kind) * lanes // (2 * steps + 2 * lanes)
        wanted = 2 * memo[0] if used == lanes else (lanes + 2 * used) // 3
        memo[0], memo[1] = max(min(wanted, fit, _LANES), 1), memo[1] + lanes
        done += used
    return done, timed_out, longest, 0


class TablePractice:
    """Learning on a table."""

    random_state = None

    def __init__(self, table: Table, plan: Plan, seed: int) -> None:
        self._table, self._plan, self._seed = table, plan, seed
        self.least_patience = max(1000, 10 * table.rows)
        self._keys: dict[int, np.uint64] = {}
        self._room, self._memo = ROOM // 4, np.array([8, 0])
        chance = None
        if plan.behaviour is None:
            self._world, self._start = open_world(table)
        else:
            behaviour = acting(table, plan.behaviour)
            if behaviour.table is not table and behaviour.table != table:
                raise ValueError("the behaviour of mc.OffPolicy must not depend on the step")
            chance = behaviour.chance
            for choice in np.flatnonzero(chance == 0)[:1]:
                raise not_soft(*table.index.pair(table.pair_of[choice]))
            self._world, self._start = fixed_world(table, chance)
        kinds = kinds_of(table, chance)
        self._lesson = Lesson(
            kinds.pair, kinds.state, kinds.reward, kinds.probability,
            plan.gamma, plan.step_size or 0.0, table.repeats and not plan.every_visit,
        )  # fmt: skip
        values = np.full(len(table.index.state_of), plan.initial)
        self.mind = new_mind(table.index.first_pair, values, values)
        self.max_steps = max(MAX_STEPS, 10 * self.least_patience)

    def index(self) -> Index:
        return self._table.index

    def recall(self, index: Index, mind: Mind, random_state: object) -> None:
        self.mind = mind

    def start_from(self, weights: Floats) -> None:
        """Start episodes at pairs in these proportions, and evenly among look-alike rows."""
        pair = self._table.pair_of
        shares = weights[pair] / np.bincount(pair)[pair]
        self._start = opening(shares, self._world.dice.die, chosen=True)

    def play(self, first: int, epsilon: Floats, patience: int, whole: Floats) -> Stint:
        """Learn from up to one episode for each ε, numbered from `first`."""
        block, offset = divmod(first, BLOCK)
        if block not in self._keys:
            self._keys = {block: key_of(self._seed, block)}
        plan, time_limit = self._plan, self._table.time_limit
        limit, track = time_limit or patience, new_track(_LANES, self._room)
        done, timed_out, longest, stuck = _learn(
            self._world, self._start, self.mind if plan.behaviour is None else None, self.mind,
            self._lesson, not plan.off_policy or None, plan.off_policy or None, self._keys[block],
            offset, epsilon[: BLOCK - offset], limit, bool(time_limit), track, new_notes(self._room),
            self._memo, whole,
        )  # fmt: skip
        if 0 < stuck < limit:
            self._room *= 4
        loop = self._lesson.pair[track.kind[stuck // 2 : stuck]] if stuck == limit else None
        return Stint(done, timed_out, longest, loop)


def not_soft(state: Hashable, action: Hashable) -> ValueError:
    return ValueError(
        f"the behaviour never takes action {action!r} in state {state!r}; "
        "off-policy control needs every action to have some probability"
    )
