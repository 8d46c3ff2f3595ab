"""First-visit Monte Carlo prediction (Sutton & Barto, section 5.1).

    for each episode, and each step t of it:
        G(t) = R(t+1) + γ G(t+1)
        unless S(t) came earlier in the episode:
            append G(t) to Returns(S(t))
    V(s) = the average of Returns(s)

Q is the same, with (S(t), A(t)) in place of S(t). The state is an `Accumulator`, which has a cell
of running sums in place of each list Returns(s).
"""

from attrs import frozen

from mcpure.algorithms.fold import AveragingFold
from mcpure.core.record import Codes, Floats
from mcpure.jit.compiling import kernel
from mcpure.statistics.accumulator import Accumulator
from mcpure.statistics.means import add_means
from mcpure.statistics.moments import Moments, add, copies_of, or_identity
from mcpure.tabular.batch import Batch
from mcpure.tabular.returns import first_visits, in_sequence, returns_of


@frozen
class FirstVisit(AveragingFold):
    gamma: float

    def step(self, accumulator: Accumulator, batch: Batch) -> Accumulator:
        cells = accumulator.cells_for(batch)
        returns, episode_returns = returns_of(batch, self.gamma)
        cells.add_episode_returns(batch, episode_returns)
        if batch.repeats or batch.group is not None:
            batch, returns = in_sequence(batch, returns)
        cells.unweighted = batch.group is None
        for values in cells.v_and_q(batch):
            visits = first_visits(batch, values.cell_of, values.last_seen)
            if batch.group is None:
                steps = batch.transition, batch.episode, batch.copies
                update(values.moments[0], values.cell_of, *steps, returns, visits)
            else:
                add_means(values, batch, returns, visits)
        return accumulator


@kernel
def update(
    cells: Moments, cell_of: Codes, transition: Codes, episode: Codes, copies: Codes | None,
    returns: Floats, visits: Codes | None,
) -> None:  # fmt: skip
    """Append G(t) to Returns(S(t)) for each step t in `visits`, or for all if that is None."""
    for i in range(len(transition) if visits is None else len(visits)):
        t = or_identity(visits, i)
        add(cells[cell_of[transition[t]]], returns[t], copies_of(copies, episode[t]))
