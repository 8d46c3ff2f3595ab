"""Every-visit Monte Carlo prediction (Sutton & Barto, section 5.1).

    for each episode, and each step t of it:
        G(t) = R(t+1) + γ G(t+1)
        append G(t) to Returns(S(t))
    V(s) = the average of Returns(s)

The returns of one episode overlap, so they are not independent. Each episode therefore gives a
state one sample, the mean of its returns there, weighted by their number. The average is the same,
and the standard error is honest.
"""

from attrs import frozen

from mcpure.algorithms.first_visit import FirstVisit
from mcpure.algorithms.fold import AveragingFold
from mcpure.statistics.accumulator import Accumulator
from mcpure.statistics.means import add_means
from mcpure.tabular.batch import Batch
from mcpure.tabular.returns import in_sequence, returns_of


@frozen
class EveryVisit(AveragingFold):
    gamma: float

    def step(self, accumulator: Accumulator, batch: Batch) -> Accumulator:
        if not batch.repeats:  # Every visit is a first.
            return FirstVisit(self.gamma).step(accumulator, batch)
        cells = accumulator.cells_for(batch)
        returns, episode_returns = returns_of(batch, self.gamma)
        cells.add_episode_returns(batch, episode_returns)
        batch, returns = in_sequence(batch, returns)
        for values in cells.to_update(batch):
            add_means(values, batch, returns, visits=None)
        return accumulator
