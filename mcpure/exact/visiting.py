"""The value that sampling converges to, where one observation is met in different situations.

Look-alike rows have different values, and under a time limit so has one row at different steps.
The observation's value is their mean, weighted by where and when it is first, or ever, visited.
"""

import numpy as np
from attrs import frozen

from mcpure.core.record import Flags, Floats, Ints, Record, array_field
from mcpure.engine.acting import Acting
from mcpure.engine.compile import kernel
from mcpure.exact.linear import backup_for


@kernel
def _advance(
    first_choice: Ints, first_outcome: Ints, probability: Floats, reward: Floats, successor: Ints,
    chance: Floats, mass: Floats, extra: Floats, gamma: float, out: Floats,
) -> float:  # fmt: skip
    """Move `mass` by row, and `extra` by choice, one step into `out`; give the reward earned."""
    earned = 0.0
    for row in range(len(mass)):
        for choice in range(first_choice[row], first_choice[row + 1]):
            flow = mass[row] * chance[choice] + extra[choice]
            if flow:
                for i in range(first_outcome[choice], first_outcome[choice + 1]):
                    earned += flow * probability[i] * reward[i]
                    if successor[i] >= 0:
                        out[successor[i]] += gamma * flow * probability[i]
    return earned


@frozen(eq=False)
class Visiting(Record):
    """Visits come under `behaviour`, and the returns that follow them under `target`."""

    target: Acting
    behaviour: Acting
    gamma: float
    every_visit: bool
    q: Floats = array_field(np.float64)
    """By choice, under the target."""

    def value(self, number: int, by_pair: bool) -> float:
        """Of the state or pair with this number in the index; NaN if it is never visited."""
        table, chance = self.target.table, self.behaviour.chance
        state = table.index.state_of[number] if by_pair else number
        there = (table.observation == state)[table.row_of]
        follow = (table.pair_of == number) * 1.0 if by_pair else there * self.target.chance
        # A pair that the behaviour never takes is judged at the visits to its state.
        counted = by_pair and bool((follow * chance).any())
        visit = follow * chance if counted else follow
        stops: Flags = (follow > 0 if counted else there) & (not self.every_visit)
        weigh = self._in_time if table.time_limit else self._untimed
        total, weight = weigh(visit, np.where(stops, 0, chance))
        return total / weight if weight > 0 else np.nan

    def _untimed(self, visit: Floats, onward: Floats) -> tuple[float, float]:
        table = self.target.table
        reached = np.isfinite(self.behaviour.distance)[table.row_of]
        weights = backup_for(table).occupancy(onward * reached, 1.0)[table.row_of] * visit * reached
        return float(weights[weights > 0] @ self.q[weights > 0]), float(weights.sum())

    def _in_time(self, visit: Floats, onward: Floats) -> tuple[float, float]:
        table, chosen = self.target.table, np.flatnonzero(visit)
        rows, shares = table.row_of[chosen], visit[chosen]
        chance, nothing, arriving = (
            self.target.chance.copy(),
            np.zeros(len(visit)),
            np.zeros(len(visit)),
        )
        before, after, total, weight = table.initial.copy(), np.zeros(table.rows), 0.0, 0.0
        for _ in range(table.time_limit or 0):
            arriving[chosen] = visits = before[rows] * shares
            weight += visits.sum()
            next_before, next_after = np.zeros((2, table.rows))
            _advance(*table.dynamics, onward, before, nothing, 1.0, next_before)
            total += _advance(*table.dynamics, chance, after, arriving, self.gamma, next_after)
            before, after = next_before, next_after
        return total, weight
