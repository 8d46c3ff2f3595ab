"""Playing a run's greedy policy afresh. Its own episodes explored, and so do not show its worth."""

from mcpure.algorithms.first_visit import FirstVisit
from mcpure.core.environment import EndlessEpisodeError
from mcpure.core.estimate import Estimate
from mcpure.core.policy import uniform
from mcpure.results.evaluation import Evaluation
from mcpure.results.run import Run
from mcpure.sampling.task import Task
from mcpure.statistics.estimates import estimate_at
from mcpure.statistics.moments import summary

_ONE_IN, _MOST_EPISODES = 20, 10_000


def evaluate_afresh(task: Task, run: Run, max_steps: int | None) -> Evaluation | None:
    """None for a run too short to earn one episode. Playing and learning share no random draws."""
    episodes = min(run.episodes // _ONE_IN, _MOST_EPISODES)
    if not episodes:
        return None
    sampler = task.sampler(run.policy.otherwise(uniform), episodes, max_steps)
    folds = [FirstVisit(gamma) for gamma in sorted({run.origin.gamma, 1.0})]
    sums, played = [fold.init() for fold in folds], 0
    try:
        for batch in sampler.in_order(run.origin.seeds[0], episodes):
            batch, played = batch._replace(first=played), played + batch.episodes
            sums = [fold.step(so_far, batch) for fold, so_far in zip(folds, sums, strict=True)]
    except EndlessEpisodeError:
        return Evaluation(episodes, None, None)
    found = [fold.result(so_far) for fold, so_far in zip(folds, sums, strict=True)]
    returns = [
        estimate_at(summary(each.moments[0, :1]), 0, task.return_bounds(fold.gamma), Estimate)
        for fold, each in zip(folds, found, strict=True)
    ]
    return Evaluation(episodes, returns[0], returns[-1], found[0].timed_out / episodes)
