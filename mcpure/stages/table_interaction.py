"""Playing and learning in turn, on a table."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from mcpure.algorithms.epsilon_greedy import Mind, new_mind
from mcpure.algorithms.on_policy_control import Lesson, Played, update
from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Codes, Floats, Ints
from mcpure.jit.compiling import kernel
from mcpure.sampling.alias import BLOCK, key_of
from mcpure.sampling.lockstep import (
    Opening,
    Track,
    World,
    begin,
    fixed_world,
    new_track,
    open_world,
    opening,
    walk,
)
from mcpure.sampling.table_sampler import MAX_STEPS, ROOM, transitions_of
from mcpure.tabular.batch import Transitions
from mcpure.tabular.index import Index
from mcpure.tabular.policy import TabularPolicy, tabulate_policy
from mcpure.tabular.returns import SortedSteps, fill_returns, sort_by_episode
from mcpure.tabular.table import Table, memoised

_LANES = 512  # The most episodes sampled ahead.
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

    @property
    def flags(self) -> tuple[bool | None, bool | None]:
        """As `update` takes them."""
        return (None, True) if self.off_policy else (True, None)


class Stint(NamedTuple):
    """What came of one call to `play`."""

    episodes: int
    timed_out: int
    loop: Codes | None = None
    """If the next episode outlasted the patience: the pairs in its second half."""
    trapped: bool = False
    """Whether the greedy policy is known to have no way out from where that episode had got to."""


class Notes(NamedTuple):
    """Scratch, by step."""

    returns: Floats
    behaviour: Floats
    visits: Codes
    sorted: SortedSteps


def new_notes(steps: int) -> Notes:
    returns, behaviour = np.empty(steps, float), np.empty(steps, float)
    return Notes(returns, behaviour, np.empty(steps, np.uint32), SortedSteps.empty(_LANES, steps))


@kernel
def _learn(
    world: World, start: Opening, chooser: Mind | None, mind: Mind, lesson: Lesson,
    on_policy: bool | None, off_policy: bool | None, key: np.uint64, first: int, epsilon: Floats,
    limit: int, timed: bool, track: Track, notes: Notes, memo: Ints, whole: Floats,
) -> tuple[int, int, int]:  # fmt: skip
    """Returns the episodes learned from, those timed out, and a stuck one's length.

    `memo` carries the number of lanes, the first-visit stamp, and a budget of steps.
    """
    done = timed_out = spent = 0
    while done < len(epsilon) and spent < memo[2]:
        lanes, ahead = min(memo[0], len(epsilon) - done), epsilon[done:]
        begin(start, key, first + done, lanes, track)
        steps, live, length = walk(
            world, chooser, ahead, start.chosen, key, first + done, lanes, limit, track
        )
        going, spent = track.episode[steps : steps + live], spent + steps
        over = lanes if not live or (timed and length == limit) else np.int64(going[0])
        if over == 0:
            if lanes == 1:
                return done, timed_out, length
            memo[0] = 1
            continue
        returns, ends = whole[done : done + lanes], notes.sorted.ends[:over]
        for e in range(lanes):
            returns[e] = 0
        # Before sorting, while no step has to wait for the one beside it.
        fill_returns(
            track.kind[:steps], track.episode, lesson.reward, lesson.gamma, returns, notes.returns
        )
        sort_by_episode(track.kind[:steps], track.episode, notes.returns, lanes, notes.sorted)
        played = Played(
            notes.sorted.transition[: ends[-1]], notes.sorted.episode, notes.sorted.returns, ends,
            ahead, start.chosen, memo[1], notes.visits, notes.behaviour,
        )  # fmt: skip
        used = update(mind, lesson, played, on_policy, off_policy)
        for e in going:
            timed_out += e < used
        fit = len(track.kind) * lanes // (2 * steps + 2 * lanes)
        wanted = memo[0] + memo[0] // 16 + 1 if used == lanes else 3 * lanes // 4
        memo[0], memo[1] = max(min(wanted, fit, _LANES), 1), memo[1] + lanes
        done += used
    return done, timed_out, 0


@memoised
def _open(table: Table) -> tuple[World, Opening, Transitions]:
    return *open_world(table), transitions_of(table)


class TablePractice:
    """Learning on a table."""

    random_state = None

    def __init__(self, table: Table, plan: Plan, seed: int) -> None:
        self._table, self._plan, self._seed = table, plan, seed
        self.least_patience = max(1000, 2 * table.rows)
        self._keys: dict[int, np.uint64] = {}
        widest = np.diff(table.index.first_pair).max()  # An update may look at every action.
        self._memo = np.array([8, 0, max(16 * _BUDGET // max(widest, 16), 1)])
        self._make_room(ROOM // 4)
        if plan.behaviour is None:
            self._world, self._start, kinds = _open(table)
        else:
            behaviour = tabulate_policy(table, plan.behaviour)
            if behaviour.table != table:
                raise ValueError("the behaviour of mc.OffPolicy must not depend on the step")
            chance = behaviour.probability
            for choice in np.flatnonzero(chance == 0)[:1]:
                raise not_soft(*table.index.pair(table.pair_of[choice]))
            self._world, self._start = fixed_world(table, chance)
            kinds = transitions_of(table, chance)
        self._lesson = Lesson(
            kinds.pair, kinds.state, kinds.reward, kinds.probability,
            plan.gamma, plan.step_size or 0.0, table.repeats and not plan.every_visit,
        )  # fmt: skip
        values = np.full(len(table.index.state_of), plan.initial)
        self.mind = new_mind(table.index.first_pair, values, values)
        self.max_steps = max(MAX_STEPS, 10 * table.rows)

    def _make_room(self, steps: int) -> None:
        self._track, self._notes = new_track(_LANES, steps), new_notes(steps)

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
            self._keys = {block: key_of(self._seed, block, learning=True)}
        plan, time_limit = self._plan, self._table.time_limit
        limit, track = time_limit or patience, self._track
        done, timed_out, stuck = _learn(
            self._world, self._start, self.mind if plan.behaviour is None else None, self.mind,
            self._lesson, *plan.flags, self._keys[block],
            offset, epsilon[: BLOCK - offset], limit, bool(time_limit), track, self._notes,
            self._memo, whole,
        )  # fmt: skip
        if 0 < stuck < limit:
            self._make_room(4 * len(track.kind))
        if stuck < limit:
            return Stint(done, timed_out)
        loop = self._lesson.pair[track.kind[stuck // 2 : stuck]]
        # Exploring does get out in the end, and that is worth waiting for if the loop might pay.
        futile = plan.gamma == 1 and self._lesson.reward[track.kind[stuck // 2 : stuck]].sum() <= 0
        row = self._table.successor[track.kind[stuck - 1]]
        return Stint(done, timed_out, loop, (futile or not epsilon[done]) and self._trapped(row))

    def _trapped(self, row: int) -> bool:
        if self._plan.behaviour is not None:  # It takes every action, so it finds the way out.
            return False
        greedy = self.mind.pairs["high"][self._table.pair_of] == np.inf
        return bool(TabularPolicy(self._table, greedy).endless[row])


def not_soft(state: Hashable, action: Hashable) -> ValueError:
    return ValueError(
        f"the behaviour never takes action {action!r} in state {state!r}; "
        "off-policy control needs every action to have some probability"
    )
