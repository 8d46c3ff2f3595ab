"""First-visit Monte Carlo prediction (Sutton & Barto, section 5.1).

    for each episode, and each step t of it:
        G(t) = R(t+1) + γ G(t+1)
        unless S(t) came earlier in the episode:
            append G(t) to Returns(S(t))
    V(s) = the average of Returns(s)

Q is the same, with (S(t), A(t)) in place of S(t). Each list Returns(s) is kept as a cell of running
sums, in an `Accumulator`. The last line is `statistics.moments.summary`, run when V is read.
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
        if batch.group is not None:
            return self._step_by_group(accumulator, batch)
        cells = accumulator.cells_for(batch)
        cells.unweighted = True
        returns, episode_returns = returns_of(batch, self.gamma)
        cells.add_episode_returns(batch, episode_returns)
        if batch.repeats:
            batch, returns = in_sequence(batch, returns)
        # Both V and Q; or, where no state repeats, Q alone, from which V is added up at the end.
        for values in cells.to_update(batch):
            visits = first_visits(batch, values.cell_of, values.last_seen)
            steps = batch.transition, batch.episode, batch.copies
            update(values.moments[0], values.cell_of, *steps, returns, visits)
        return accumulator

    def _step_by_group(self, accumulator: Accumulator, batch: Batch) -> Accumulator:
        """Episodes that depend on each other give a state one sample: the mean of their returns."""
        cells = accumulator.cells_for(batch)
        returns, episode_returns = returns_of(batch, self.gamma)
        cells.add_episode_returns(batch, episode_returns)
        batch, returns = in_sequence(batch, returns)
        for values in cells.to_update(batch):
            add_means(values, batch, returns, first_visits(batch, values.cell_of, values.last_seen))
        return accumulator


@kernel
def update(
    cells: Moments, cell_of: Codes, transition: Codes, episode: Codes, copies: Codes | None,
    returns: Floats, visits: Codes | None,
) -> None:  # fmt: skip
    """Append G(t) to Returns(S(t)) for each step t in `visits`, or for all if that is None.

    `cell_of` gives a transition's state, or its pair. An episode that was played several times may
    be listed once, with its number of `copies`.
    """
    for i in range(len(transition) if visits is None else len(visits)):
        t = or_identity(visits, i)
        add(cells[cell_of[transition[t]]], returns[t], copies_of(copies, episode[t]))
