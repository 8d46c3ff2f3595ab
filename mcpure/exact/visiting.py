"""The value that sampling converges to, where one observation is met in different situations.

Look-alike rows have different values, and under a time limit so has one row at different steps.
The observation's value is their mean, weighted by where and when it is first, or ever, visited.
Every visit is counted by one flow of probability through the table. First visits to a key (a state
or a pair) need a flow of their own, which stops there; several run side by side, in lanes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from attrs import frozen

from mcpure.core.record import Floats, Ints, Record, array_field
from mcpure.jit.compiling import kernel
from mcpure.tabular.bellman import chain_of, values_forward
from mcpure.tabular.policy import AnyTabularPolicy

_MOST_LANES, _MOST_CELLS = 64, 1 << 22


class _Gates(NamedTuple):
    """Where each lane's flow stops."""

    of: Ints
    """By choice: its gate. Most have gate 0, which stops nothing."""
    open: Floats
    """By gate and lane: 1 or 0."""


@kernel
def _advance(
    first_choice: Ints, first_outcome: Ints, probability: Floats, successor: Ints,
    policy: Floats, gates: _Gates, mass: Floats, out: Floats,
) -> None:  # fmt: skip
    """Move `mass`, by row and lane, one step into `out`."""
    for row in range(len(mass)):
        here, anything = mass[row], False
        for lane in range(len(here)):
            anything |= here[lane] > 0
        for choice in range(first_choice[row], first_choice[row + anything]):
            gate = gates.open[gates.of[choice]]
            for i in range(first_outcome[choice], first_outcome[choice + (policy[choice] > 0)]):
                if successor[i] >= 0:
                    there, share = out[successor[i]], policy[choice] * probability[i]
                    for lane in range(len(here)):
                        there[lane] += here[lane] * gate[lane] * share


@frozen(eq=False)
class Visiting(Record):
    """Visits come under `behaviour`, and the returns that follow them under `target`."""

    target: AnyTabularPolicy
    behaviour: AnyTabularPolicy
    gamma: float
    every_visit: bool
    q: Floats = array_field(np.float64)
    """By choice, under the target, with all the time there is."""

    @property
    def at_once(self) -> bool:
        """Whether one flow serves all keys."""
        return self.every_visit or not self.target.table.repeats

    @property
    def lanes(self) -> int:
        """If not: how many keys are worth taking together."""
        table = self.target.table
        return max(min(_MOST_CELLS // table.rows, _MOST_LANES), 1) if table.time_limit else 1

    @property
    def effort(self) -> float:
        """And roughly how many nanoseconds each then takes."""
        table = self.target.table
        return (table.time_limit or 500) * (len(table.reward) + 1e4) / min(self.lanes, 16)

    def values(self, numbers: Ints, by_pair: bool) -> Floats:
        """Of the states or pairs with these numbers, in rising order; NaN for one never visited."""
        table = self.target.table
        state = table.observation[table.row_of]
        key = table.pair_of if by_pair else state
        # A pair that the behaviour never takes is judged at the visits to its state.
        taken = np.bincount(key, self.behaviour.taken) > 0
        chosen = np.flatnonzero(np.isin(key, numbers))
        place = np.searchsorted(numbers, key[chosen])
        if self.at_once:
            gates, lane = (
                _Gates(np.zeros(len(key), np.int64), np.ones((1, 1))),
                np.zeros_like(place),
            )
        else:
            states = table.index.state_of[numbers] if by_pair else numbers
            near = np.isin(state, states)
            stops = np.where(
                taken[numbers], key[near, None] == numbers, state[near, None] == states
            )
            gates, lane = _Gates(near.cumsum() * near, 1.0 - np.pad(stops, ((1, 0), (0, 0)))), place
        flow = self._in_time if table.time_limit else self._untimed
        total, weight = np.zeros((2, len(chosen)))
        for step, (mass, q) in enumerate(flow(gates, chosen)):
            share = (self.behaviour if by_pair else self.target).at(step)[chosen]
            if by_pair:
                share = np.where(taken[key[chosen]], share, 1)
            visits = mass[table.row_of[chosen], lane] * share
            total, weight = total + np.where(visits > 0, q, 0) * visits, weight + visits
        with np.errstate(invalid="ignore"):
            return np.bincount(place, total) / np.bincount(place, weight)

    def _untimed(self, gates: _Gates, chosen: Ints) -> Iterator[tuple[Floats, Floats]]:
        """The visits to each row over all steps, and the Q of the chosen."""
        table, reached = self.target.table, self.behaviour.reached
        probability = self.behaviour.probability * reached[table.row_of]
        visits = chain_of(table, probability, gates.open[gates.of, 0]).visits(table.initial)
        yield (visits * reached)[:, None], self.q[chosen]

    def _in_time(self, gates: _Gates, chosen: Ints) -> Iterator[tuple[Floats, Floats]]:
        """At each step: the probability of each row in each lane, and the Q of the chosen."""
        table = self.target.table
        reward, leads = table.expected_reward[chosen], self.gamma * table.leads[chosen]
        mass = np.repeat(table.initial[:, None], gates.open.shape[1], axis=1)
        for step, later in enumerate(values_forward(self.target, self.gamma)):
            yield mass, reward + leads @ later
            before, mass = mass, np.zeros_like(mass)
            _advance(
                table.first_choice, table.first_outcome, table.probability, table.successor,
                self.behaviour.at(step), gates, before, mass,
            )  # fmt: skip
