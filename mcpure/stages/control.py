"""The stage for control. The learners are in `algorithms/`."""

from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import Any

from attrs import evolve, field, frozen

from mcpure.algorithms.agent import Agent
from mcpure.algorithms.automatic import Automatic
from mcpure.algorithms.learner import Learner
from mcpure.core import checks
from mcpure.provenance.fingerprint import digest
from mcpure.provenance.introspection import identity
from mcpure.results.origin import Origin
from mcpure.results.run import Run
from mcpure.sampling.table_task import TableTask
from mcpure.sampling.task import Task, task_of
from mcpure.stages.control_loop import ControlLoop
from mcpure.stages.fresh_evaluation import evaluate_afresh
from mcpure.stages.play import as_max_steps
from mcpure.stages.resumable import ResumableStage, Snapshot, Snapshots
from mcpure.tabular.ends import rows_with_no_end


def _episodic(task: Task, gamma: float) -> tuple[Task, float]:
    """What to play, and at what γ. Where no policy can end, discounting is what ends episodes."""
    if gamma < 1 and task.table is not None and rows_with_no_end(task.table).any():
        return TableTask(task.table.discounted(gamma)), 1.0
    return task, gamma


@frozen(repr=False, kw_only=True)
class control(ResumableStage[Run]):
    """The stage that turns an environment into a `Run` of `learner`.

    With no learner named it is `Automatic()`, which needs no settings. Where there is no model,
    the run ends by playing its greedy policy afresh, as `run.evaluation`.

    The policy improves after every episode, and ties are broken at random. An episode that is
    trapped in a greedy loop, or reaches `max_steps`, is abandoned and enters no statistic. The
    actions in its loop are not chosen greedily again until an episode that tries them ends.
    `resume`, `checkpoint` and `checkpoint_seconds` are as for folds.

    >>> from mcpure.envs import blackjack
    >>> run = control(episodes=50_000, seed=0)(blackjack.Blackjack())
    >>> run.policy[20, 10, False] == blackjack.STICK
    True
    """

    learner: Learner = field(factory=Automatic, kw_only=False)
    episodes: int = field(converter=checks.as_episodes)
    seed: int = field(default=0, converter=checks.as_seed)
    gamma: float = field(default=1.0, converter=checks.as_gamma)
    max_steps: int | None = field(default=None, converter=as_max_steps)

    @learner.validator
    def _check(self, _: object, learner: object) -> None:
        if not isinstance(learner, Learner):
            raise TypeError(
                "mc.control expects a learner, such as mc.EpsilonGreedy(0.1), or none for the "
                f"default one; not {checks.brief(learner)}"
            )

    def __call__(self, environment: Any) -> Run:
        return self._run(environment)

    def _episodes_in(self, source: Any) -> int:
        return self.episodes

    def _snapshots(self, source: Any, stops: Iterable[int]) -> Snapshots:
        task = task_of(source, "mc.control")
        played, gamma = _episodic(task, self.gamma)
        agent = Agent(self.learner, gamma)
        interaction = played.interaction(agent, self.seed, self.learner.chooses_starts)
        origin = self._origin(task, agent)
        earlier = self._earlier(origin, self.episodes, Run)
        loop = ControlLoop(agent, interaction, origin, self.episodes, self.max_steps, earlier)

        def result() -> Run:
            run = loop.result()
            run = evolve(run, origin=evolve(run.origin, drawing=task.drawing(run.index.states)))
            if task.table is not None or run.episodes < self.episodes:
                return run
            return evolve(run, evaluation=evaluate_afresh(task, run, self.max_steps))

        yield Snapshot(loop.done, cache(result))
        for stop in chain(stops, [self.episodes]):
            while (before := loop.done) < min(stop, self.episodes):
                loop.advance(min(stop, self.episodes))
                if loop.done > before:
                    yield Snapshot(loop.done, cache(result))
            if loop.done == self.episodes:
                return

    def _origin(self, task: Task, agent: Agent) -> Origin:
        learner, rule = self.learner, type(self.learner.init(agent.q, self.gamma))
        own_code = () if rule.__module__.startswith("mcpure.") else (rule,)
        settings = identity(learner.settings(), *own_code)
        return Origin(
            environment=task.name,
            policy=None,
            algorithm=learner.method(),
            gamma=self.gamma,
            task_fingerprint=task.fingerprint,
            method_fingerprint=digest(type(learner).__name__, settings, self.gamma),
            episode_ranges=((self.seed, 0, 0),),
            bounds=task.return_bounds(self.gamma),
            table=task.table,
        )

    def __repr__(self) -> str:
        return (
            f"control({self.learner}, episodes={self.episodes:_}, seed={self.seed}, "
            f"gamma={self.gamma})"
        )
