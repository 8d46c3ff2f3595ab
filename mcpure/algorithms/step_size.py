"""What the folds share that move V by a step size. Order matters to them, so they cannot merge."""

from abc import abstractmethod
from typing import NamedTuple

from attrs import frozen

from mcpure.algorithms.fold import Fold
from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.jit.compiling import kernel
from mcpure.statistics.cells import Cells, Statistics
from mcpure.statistics.merging import MergedStatistics
from mcpure.statistics.moments import Moments
from mcpure.tabular.batch import Batch
from mcpure.tabular.index import EMPTY_INDEX
from mcpure.tabular.returns import in_sequence, returns_of


class Episodes(NamedTuple):
    """By step, one episode after another."""

    state: Ints
    reward: Floats
    returns: Floats
    episode: Codes
    timed_out: Flags
    """By episode."""


@frozen
class StepSizeFold(Fold[MergedStatistics, Statistics]):
    """A state's cell holds V as its centre. The episode's return is a plain average."""

    step_size: float
    gamma: float
    initial: float

    @abstractmethod
    def learn(self, v: Floats, episodes: Episodes) -> None: ...

    def init(self, earlier: Statistics | None = None) -> MergedStatistics:
        return MergedStatistics(1, earlier)

    def step(self, accumulator: MergedStatistics, batch: Batch) -> MergedStatistics:
        returns, episode_returns = returns_of(batch, self.gamma)
        overall = Cells(EMPTY_INDEX, 1, batch.first)
        overall.count(batch)
        overall.add_episode_returns(batch, episode_returns)
        accumulator.absorb(overall.partial()._replace(index=batch.index))

        batch, returns = in_sequence(batch, returns)
        cells, cell_of_state = accumulator.state_cells(batch.index)
        state = cell_of_state[batch.transitions.state[batch.transition]]
        _count_visits(cells, state, self.initial)
        reward = batch.transitions.reward[batch.transition]
        self.learn(
            cells["centre"], Episodes(state, reward, returns, batch.episode, batch.timed_out)
        )
        return accumulator

    def result(self, accumulator: MergedStatistics) -> Statistics:
        return accumulator.statistics()


@kernel
def _count_visits(cells: Moments, state: Ints, initial: float) -> None:
    for number in state:
        cell = cells[number]
        if cell.visits == 0:
            cell.centre = initial
        cell.s0 = cell.weight = cell.samples = cell.visits = cell.visits + 1
