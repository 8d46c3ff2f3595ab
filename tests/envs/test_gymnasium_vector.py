"""Vector environments give the answers of a plain loop, however they begin the next episode."""

import itertools
import math
import pickle
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
from oracle import z_for
from storage_cases import everything

import mcpure as mc
from mcpure.algorithms.action_values import ActionValues
from mcpure.tabular.experience import Step

gym = pytest.importorskip("gymnasium")
spaces, MODES = gym.spaces, list(gym.vector.AutoresetMode)

SIDES = mc.Bins([1, 1, 2, 2], [-1] * 4, [1] * 4)


class Fuse(gym.Env):
    """Burns for 1 step or for 30, by the toss of a coin, and pays the number of each step."""

    observation_space, action_space = spaces.Discrete(31), spaces.Discrete(2, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.length = 0, 30 if self.toss() < 0.5 else 1
        return 0, self.info()

    def toss(self):
        return self.np_random.random()

    def info(self):
        return {"action_mask": np.array([1, self.steps % 2], np.int8)}

    def step(self, action):
        assert action in (5, 6)
        self.steps += 1
        return self.steps, self.steps, self.steps == self.length, self.steps == 20, self.info()


def copies_of(kind, copies=8, mode=MODES[0], **options):
    return mc.from_gymnasium(
        gym.vector.SyncVectorEnv([kind] * copies, autoreset_mode=mode), **options
    )


def poles(copies=64, **options):
    return mc.from_gymnasium(gym.make_vec("CartPole-v1", copies, **options), observe=SIDES)


def play(task, episodes, seed=0, policy=mc.uniform):
    return mc.play(policy, episodes=episodes, seed=seed)(task)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("masked", [False, True])
def test_every_episode_is_whole_and_long_ones_get_their_share(mode, masked):
    """Of the first 200 to end, nearly all would be short."""
    episodes = list(play(copies_of(Fuse, 200, mode, action_mask=masked), 400))
    whole = {((0,), (1,), False), (tuple(range(20)), tuple(range(1, 21)), True)}
    assert {(e.states, e.rewards, e.timed_out) for e in episodes} == whole
    assert abs(sum(e.timed_out for e in episodes) - 200) < z_for(6) * 10
    taken = {(s.state % 2, s.action, s.probability) for e in episodes for s in e}
    even = {(0, 5, 1)} if masked else {(0, 5, 0.5), (0, 6, 0.5)}
    assert taken == {(1, 5, 0.5), (1, 6, 0.5), *even}


def test_cartpole_agrees_with_a_plain_loop():
    def policy(state):
        return {state[3]: 0.6, 1 - state[3]: 0.4}

    env, rng, lengths = gym.make("CartPole-v1", max_episode_steps=60), np.random.default_rng(0), []
    for seed in range(500):
        (observation, _), over = env.reset(seed=seed), False
        lengths.append(0)
        while not over:
            action = int((observation[3] >= 0) == (rng.random() < 0.6))
            observation, _, terminated, truncated, _ = env.step(action)
            lengths[-1], over = lengths[-1] + 1, terminated or truncated
    ours = mc.first_visit()(
        play(poles(1024, max_episode_steps=60), 20_000, 0, policy)
    ).episode_return
    stderr = math.hypot(ours.stderr, np.std(lengths) / math.sqrt(len(lengths)))
    assert abs(ours.mean - np.mean(lengths)) < z_for(1) * stderr


def lengths_in(batches):
    return [length for batch in batches for length in np.bincount(batch.episode).tolist()]


def test_a_stream_is_a_value_however_it_is_read():
    task = poles(128)
    stream = play(task, 10_000)
    whole = mc.every_visit()(stream)
    assert list(itertools.islice(stream, 50)) == list(play(task, 50)) != list(play(task, 50, 1))
    resumed = mc.every_visit(resume=mc.every_visit()(play(poles(128), 8500)))(stream)
    copied = mc.every_visit()(play(pickle.loads(pickle.dumps(task)), 10_000))
    assert everything(whole) == everything(resumed) == everything(copied)
    others = play(task, 10**7, 1).batches()
    interrupted = [batch for batch, _ in zip(stream.batches(), others, strict=False)]
    assert len(interrupted) > 2 and lengths_in(interrupted) == lengths_in(stream.batches())
    with pytest.raises(ValueError, match="cannot merge"):
        whole.merge(mc.every_visit()(play(poles(128, sutton_barto_reward=True), 10, 1)))


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1"])
def test_states_are_those_of_one_copy_and_values_those_of_its_model(name):
    model, task = mc.from_gymnasium(gym.make(name)), mc.from_gymnasium(gym.make_vec(name, 4))
    result, exact = mc.first_visit()(play(task, 600)), mc.exact.evaluate(model, mc.uniform)
    assert set(result.v) <= set(exact.v)
    estimate = result.episode_return
    assert abs(estimate.mean - exact.episode_return) < z_for(2) * estimate.stderr


def test_copies_with_generators_of_their_own_do_not_play_alike():
    class Own(Fuse):
        def __init__(self):
            self.rng = np.random.default_rng(0)

        def toss(self):
            return self.rng.random()

    assert len(Counter(map(len, play(copies_of(Own, 40), 40)))) == 2


def test_copies_in_other_processes():
    results = []
    for seed in 0, 1:
        env = gym.make_vec("FrozenLake-v1", 2, vectorization_mode="async")
        results.append(mc.first_visit()(play(mc.from_gymnasium(env), 20, seed)))
        env.close()
    assert mc.merge(*results).episodes == 40


def test_envpool():
    envpool = pytest.importorskip("envpool")
    task = mc.from_gymnasium(envpool.make_gymnasium("FrozenLake-v1", num_envs=16))
    first, second = (mc.first_visit()(play(task, 2000, seed)) for seed in (0, 1))
    assert first == mc.first_visit()(play(task, 2000)) and first.v[0] != second.v[0]
    exact = mc.exact.evaluate(mc.from_gymnasium(gym.make("FrozenLake-v1")), mc.uniform)
    estimate = first.merge(second).episode_return
    assert abs(estimate.mean - exact.episode_return) < z_for(1) * estimate.stderr


class Doors(Fuse):
    """Only the second action pays, and the limit of 3 steps always ends an episode."""

    def step(self, action):
        self.steps += 1
        return self.steps, int(action == 6) * self.toss(), False, self.steps == 3, self.info()


LEARNERS = [mc.EpsilonGreedy(mc.Linear(1, 0.2, 300)), mc.OffPolicy(), mc.OffPolicy(mc.uniform)]


@pytest.mark.parametrize(("learner", "mode"), list(zip(LEARNERS, MODES, strict=True)), ids=repr)
def test_learners_learn_and_resume_from_anywhere_in_a_round(learner, mode, tmp_path):
    task, run, path = copies_of(Doors, 7, mode), None, tmp_path / "run.mcpure"
    for episodes in 0, 3, 333, 1000:
        mc.save(path)(mc.control(learner, episodes=episodes, resume=run)(task))
        run = mc.load(path)
    assert run == mc.control(learner, episodes=1000)(task)
    assert (dict(run.policy), run.timed_out_episodes) == ({0: 6, 1: 6, 2: 6}, 1000)
    assert abs(run.q[2, 6].mean - 0.5) < z_for(3) * run.q[2, 6].stderr


class Seen(NamedTuple):
    """Counts each (state, next state, timed out) that it is shown, and always takes action 0."""

    q: ActionValues
    counts: np.ndarray

    updates_by = Step

    def act(self, decision):
        return 0

    def update(self, step):
        self.counts[step.state * 8 + step.next.state * 2 + step.timed_out] += 1
        return 0


class Watcher(mc.Learner):
    def init(self, q, gamma):
        return Seen(q, np.zeros(32))


@pytest.mark.parametrize("mode", MODES)
def test_a_learner_by_step_is_shown_the_state_at_a_time_out(mode):
    run = mc.control(Watcher(), episodes=20)(copies_of(Doors, 3, mode))
    counts = run.learner_state.own_arrays[0].values.reshape(4, 4, 2)
    assert run.index.states == (0, 1, 2, 3)
    assert np.argwhere(counts == 20).tolist() == [[0, 1, 0], [1, 2, 0], [2, 3, 1]]


def test_control_gives_up_on_episodes_that_never_end():
    with pytest.raises(mc.EndlessEpisodeError):
        mc.control(mc.EpsilonGreedy(), episodes=100, max_steps=50)(copies_of(Endless, 2))


def one_copys(observe, copies):
    return mc.from_gymnasium(gym.make_vec("CartPole-v1", copies), observe=observe)


class Endless(Fuse):
    def step(self, action):
        return 0, 0, False, False, self.info()


class Broken(Fuse):
    def step(self, action):
        return 0, math.nan, False, False, {}


class Fickle(Fuse):
    def info(self):
        return {"action_mask": np.array([1, self.length == 1], np.int8)}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: copies_of(Endless), "had not ended after 100 steps"),
        (lambda: copies_of(Broken), "the reward for action . in state 0 is nan"),
        (lambda: copies_of(Fickle, action_mask=True), "must have the same legal actions"),
        (lambda: copies_of(Fuse, observe=lambda batch: batch[0]), "takes the whole batch"),
        (lambda: one_copys(lambda x: x[2] > 0, copies=4), "takes the whole batch"),
        (lambda: one_copys(lambda x: int(x[2] > 0), copies=8), "takes the whole batch"),
        (lambda: mc.Simulator(print, 2, print), r"pass range\(n\)"),
        (lambda: copies_of(Fuse, time_limit=5), "max_episode_steps="),
        (lambda: mc.discounted(0.9)(copies_of(Fuse)), "ends its own episodes"),
        (lambda: mc.from_gymnasium(gym.make_vec("CartPole-v1", 2)), "observe="),
    ],
)
def test_faults_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        list(mc.play(mc.uniform, episodes=20, max_steps=100)(make()))
