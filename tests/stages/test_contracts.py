"""What holds of every source of episodes with every fold, and of every learner on every task."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
from attrs import evolve, frozen
from oracle import assert_holds, assert_is_the_obvious_fold, simulator_of
from worlds import DealtCorridor, compiled_corridor, corridor

import mcpure as mc
from mcpure.algorithms import epsilon_greedy
from mcpure.algorithms.action_values import ActionValues, set_value
from mcpure.algorithms.epsilon_greedy import improve
from mcpure.algorithms.fold import Fold
from mcpure.stages.fold import FoldStage
from mcpure.statistics.moments import add
from mcpure.tabular.experience import NO_STATE, Step, act, updates_by
from mcpure.tabular.returns import returns_of

MODEL = corridor(4, time_limit=12)
TASKS = {"table": MODEL, "simulator": simulator_of(MODEL), "compiled": compiled_corridor()}
RIGHTWARD = {cell: {-1: 0.3, 1: 0.7} for cell in range(4)}
LEARNERS = [
    mc.EpsilonGreedy(0.2),
    mc.ExploringStarts(),
    mc.AdaptiveStarts(),
    mc.OffPolicy(),
    mc.OffPolicy(mc.uniform),
    mc.EpsilonGreedy(mc.ByVisits(50)),
    mc.QLearning(0.2, step_size=0.02),
    mc.Sarsa(0.2, step_size=0.02, lambda_=0.5),
    mc.Automatic(),
]
OF_EACH_UPDATE = [mc.Automatic(), mc.OffPolicy(), mc.QLearning(0.2, step_size=0.02)]
VECTOR = gymnasium.vector.SyncVectorEnv([lambda: mc.to_gymnasium(MODEL)] * 8)
PAIRINGS = [
    pytest.param(task, learner, id=f"{name}-{learner}")
    for name, task, learners in (
        ("table", MODEL, LEARNERS),
        ("simulator", TASKS["simulator"], [each for each in LEARNERS if not each.chooses_starts]),
        ("compiled", TASKS["compiled"], [*OF_EACH_UPDATE[::2], mc.OffPolicy(mc.uniform)]),
        ("vector", mc.from_gymnasium(VECTOR), OF_EACH_UPDATE),
        ("deck", DealtCorridor(), OF_EACH_UPDATE),
    )
    for learner in learners
]


def stream(task, episodes=3000, seed=1):
    return mc.play(RIGHTWARD, episodes=episodes, seed=seed)(task)


@pytest.fixture(scope="module", params=[*TASKS, "log", "records"])
def source(request, tmp_path_factory):
    episodes = stream(TASKS.get(request.param, MODEL))
    if request.param == "log":
        mc.write_episodes(path := tmp_path_factory.mktemp("log") / "log.csv")(episodes)
        return mc.read_episodes(path)
    return list(episodes) if request.param == "records" else episodes


@pytest.mark.parametrize("every", [False, True])
def test_a_source_gives_its_episodes_to_a_fold(source, every):
    result = (mc.every_visit if every else mc.first_visit)(0.9)(source)
    assert_is_the_obvious_fold(result, list(source), 0.9, every)
    assert_holds(result.q, mc.exact.evaluate(MODEL, RIGHTWARD, 0.9, every_visit=every).q)


def test_a_source_repeats_and_knows_its_time_outs_and_probabilities(source):
    episodes = list(source)
    assert episodes == list(source) and len(episodes) == len(source)
    assert 0 < sum(episode.timed_out for episode in episodes) < len(episodes)
    assert all(len(episode) == 12 for episode in episodes if episode.timed_out)
    assert all(s.probability == RIGHTWARD[s.state][s.action] for e in episodes for s in e)


@pytest.mark.parametrize(
    "fold",
    [mc.first_visit(), mc.off_policy(RIGHTWARD), mc.return_distribution(), mc.td(0.1)],
    ids=repr,
)
def test_every_fold_agrees_on_the_return_and_stores_and_scans(source, fold, tmp_path):
    result, mean = fold(source), np.mean([sum(episode.rewards) for episode in source])
    assert result.episode_return.mean == pytest.approx(mean)
    assert mc.save(tmp_path / "result")(result) == mc.load(tmp_path / "result")
    *_, last = mc.scan(fold, every=700)(source)
    assert (last.episodes, last.episode_return.mean) == (3000, pytest.approx(mean))


@pytest.mark.parametrize(
    "task", [mc.from_gymnasium(VECTOR), DealtCorridor()], ids=["vector", "deck"]
)
def test_so_do_sources_with_moves_or_rewards_of_their_own(task):
    episodes = mc.play(mc.uniform, episodes=3000)(task)
    result = mc.first_visit()(episodes)
    assert_is_the_obvious_fold(result, list(episodes), 1.0, every_visit=False)
    assert_holds(
        {0: result.episode_return}, {0: mc.exact.evaluate(MODEL, mc.uniform).episode_return}
    )
    assert list_returns()(episodes).statistics.returns == tuple(sum(e.rewards) for e in episodes)


@frozen
class Listed:
    returns: tuple

    @property
    def episodes(self):
        return len(self.returns)


class ListReturns(Fold):
    """A fold that cannot merge."""

    def init(self, earlier=None):
        return [] if earlier is None else list(earlier.returns)

    def step(self, accumulator, batch):
        return accumulator + returns_of(batch, 1.0).by_episode.tolist()

    def result(self, accumulator):
        return Listed(tuple(accumulator))


@frozen
class ListedResult:
    origin: object
    statistics: Listed
    resume_point: Listed | None

    @property
    def episodes(self):
        return self.statistics.episodes


@frozen
class list_returns(FoldStage):
    result_type = ListedResult

    def fold_for(self, source):
        return ListReturns()


def test_a_fold_without_merge_takes_episodes_in_the_order_played(source):
    expected = tuple(sum(episode.rewards) for episode in source)
    assert list_returns()(source).statistics.returns == expected
    with ThreadPoolExecutor(1) as pool:
        for options in ({"workers": 2}, {"executor": pool}):
            with pytest.raises(ValueError, match="order played"):
                list_returns(**options)(source)


@pytest.mark.parametrize("task", TASKS)
def test_a_fold_without_merge_resumes(task):
    earlier = list_returns()(stream(TASKS[task], 1500))
    assert list_returns(resume=earlier)(stream(TASKS[task])) == list_returns()(stream(TASKS[task]))


@pytest.mark.parametrize(("task", "learner"), PAIRINGS)
def test_a_learner_learns_repeats_stores_and_resumes(task, learner, tmp_path):
    stage = mc.control(learner, episodes=4000, seed=2)
    run = stage(task)
    assert run.policy == dict.fromkeys(range(4), 1)  # Rightward, which a vector numbers 1 too.
    assert run == stage(task) != evolve(stage, seed=3)(task)
    evolve(stage, episodes=333, checkpoint=tmp_path / "run")(task)
    assert evolve(stage, checkpoint=tmp_path / "run")(task) == run == mc.load(tmp_path / "run")


@pytest.mark.parametrize("learner", LEARNERS[:4], ids=repr)
@pytest.mark.parametrize("task", [MODEL, corridor(3)], ids=["limited", "unlimited"])
def test_sampling_ahead_equals_playing_one_episode_at_a_time(task, learner, monkeypatch):
    stage = mc.control(learner, episodes=3000, gamma=0.9)
    ahead = stage(task)
    monkeypatch.setattr(type(learner), "reports_changes", lambda self: False)
    assert stage(task) == ahead


@updates_by(Step)
class Counting(NamedTuple):
    """A rule of a user's own, by step: Q is the number of steps known to follow."""

    q: ActionValues
    endings: np.ndarray

    def act(self, decision):
        return epsilon_greedy.act(self, decision)

    def update(self, step):
        q, ended = self.q, step.next.state == NO_STATE
        self.endings[0] += ended
        self.endings[1] += step.timed_out and not ended
        later = 0.0 if ended else q.pairs[q.first_pair[step.next.state]].value
        add(q.returns[step.pair], step.reward, 1.0)
        if set_value(q, step.pair, step.reward + later):
            improve(q, step.state)
        return 0 if ended else act(self, step.next)


@frozen(repr=False)
class CountingLearner(mc.Learner):
    def init(self, q, gamma):
        return Counting(q, np.zeros(2))


@pytest.mark.parametrize("form", [lambda model: model, simulator_of], ids=["table", "simulator"])
def test_an_update_by_step_sees_the_next_state_and_tells_a_time_out_from_an_end(form):
    def step(cell, action):
        return {(1, mc.END if cell == 3 else cell + 1): 1}

    task = form(mc.Model({0: 0.5, 2: 0.5}, [0], step, time_limit=2))
    half = mc.control(CountingLearner(), episodes=50)(task)
    run = mc.control(CountingLearner(), episodes=100, resume=half)(task)
    assert {cell: run.q[cell, 0].mean for cell in range(4)} == {0: 4, 1: 3, 2: 2, 3: 1}
    (endings,) = run.learner_state.own_arrays
    assert endings.values.tolist() == [100 - run.timed_out_episodes, run.timed_out_episodes]
    assert 0 < run.timed_out_episodes < 100


def test_a_step_may_run_control_of_its_own():
    def step(cell, move, rng):
        mc.control(mc.EpsilonGreedy(1.0), episodes=70)(corridor(2))
        return TASKS["simulator"].step(cell, move, rng)

    stage = mc.control(mc.EpsilonGreedy(0.1), episodes=15)
    nested, plain = (
        stage(evolve(TASKS["simulator"], step=step, identity="a")),
        stage(TASKS["simulator"]),
    )
    assert nested.q == plain.q and nested.history.recent.tolist() == plain.history.recent.tolist()
