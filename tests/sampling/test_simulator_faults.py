"""Simulators that would give a wrong answer, or none, are put right or refused."""

import dataclasses
import functools
import itertools
import multiprocessing
import pickle
import random
import sys
import threading
import types
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import mcpure as mc
from mcpure.sampling.simulator_runner import SimulatorRunner


def predict(simulator, episodes=200, policy=mc.uniform, **options):
    return mc.first_visit(**options)(mc.play(policy, episodes=episodes)(simulator))


def learn(simulator, episodes=200):
    return mc.control(mc.EpsilonGreedy(), episodes=episodes)(simulator)


either_way = pytest.mark.parametrize("run", [predict, learn])


@either_way
def test_look_alikes_with_different_legal_actions_are_refused(run):
    def reset(rng):
        hidden[0] = int(rng.integers(1, 3))
        return hidden[0]

    hidden, step = [0], lambda s, a, rng: (a, mc.END)
    observed = mc.Simulator(reset, range, step, observe=lambda state: "fog")
    unseen = mc.Simulator(lambda rng: reset(rng) and "fog", lambda s: range(hidden[0]), step)
    for simulator in observed, unseen:
        with pytest.raises(ValueError, match="look like 'fog' must have the same legal actions"):
            run(simulator)


@dataclasses.dataclass(unsafe_hash=True)
class ByValue:
    place: int = 0


class ByAddress:
    def __init__(self):
        self.place = 0


def in_place(state, action, rng):
    state.place += 1
    return 1, state if state.place < 3 else mc.END


@either_way
@pytest.mark.parametrize("kind", [ByValue, ByAddress])
def test_a_state_changed_in_place_is_refused_unless_it_is_observed(run, kind):
    with pytest.raises(ValueError, match="changed in place"):
        run(mc.Simulator(lambda rng: kind(), [0], in_place))
    seen = run(mc.Simulator(lambda rng: kind(), [0], in_place, observe=lambda s: s.place))
    assert {state: seen.q[state, 0].mean for state in range(3)} == {0: 3, 1: 2, 2: 1}


def test_objects_that_stay_as_they_are_may_be_states():
    class Node:
        @functools.cached_property
        def child(self):
            return Node()

    root = Node()
    tree = mc.Simulator(
        lambda rng: root, [0, 1], lambda s, a, rng: (1, s.child if a else s), time_limit=3
    )
    assert len(predict(tree).v) == 3


@either_way
def test_an_endless_simulator_with_many_actions_is_refused_before_it_fills_the_memory(run):
    furthest = [0]

    def step(state, action, rng):
        furthest[0] = state
        return 0, state + 1

    with pytest.raises(mc.EndlessEpisodeError, match="2,000,000 new pairs"):
        run(mc.Simulator(lambda rng: 0, range(1000), step, identity="endless"))
    assert furthest[0] < 2000


class Noise:
    def __init__(self, source):
        self.source, self.rng, self.count = source, np.random.default_rng(0), 0

    def reset(self, rng):
        return 0

    def step(self, state, action, rng):
        self.count += 1
        sources = {"own": self.rng, "numpy": np.random, "python": random, "module": GENERATOR}
        return self.count if self.source == "count" else sources[self.source].random(), mc.END


GENERATOR = np.random.default_rng(0)


def noise(source, **options):
    noise = Noise(source)
    return mc.Simulator(noise.reset, [0], noise.step, **options)


def rewards(simulator):
    return [episode.rewards[0] for episode in mc.play(mc.uniform, episodes=50)(simulator)]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.parametrize("source", ["own", "numpy", "python", "module"])
def test_workers_do_not_repeat_each_others_episodes(source):
    np.random.seed(0)
    simulator, played = noise(source, identity="noise"), []
    for _ in range(2):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            played += itertools.chain(*pool.map(rewards, [simulator] * 2))
    assert len(set(played)) == 200


def test_a_copy_that_carries_state_between_episodes_is_refused():
    with pytest.raises(ValueError, match="would not be independent"):
        rewards(pickle.loads(pickle.dumps(noise("count", identity="count"))))


def test_so_is_one_whose_class_brings_its_generator_along_with_every_job(monkeypatch):
    """As a script's classes do on Dask, where each job that arrives resets the generator."""
    cloudpickle = pytest.importorskip("cloudpickle")
    script = {"__name__": "__main__", "mc": mc, "generator": np.random.default_rng(0)}
    exec("class Noise:\n def step(self, *_): return generator.random(), mc.END", script)
    monkeypatch.setitem(sys.modules, "__main__", types.ModuleType("__main__"))
    sent = cloudpickle.dumps(mc.Simulator(lambda rng: 0, [0], script["Noise"]().step))
    with pytest.raises(ValueError, match="would not be independent"):
        rewards(pickle.loads(sent))


def counter():
    """Three steps, which it counts out of sight."""
    hidden = [0]

    def reset(rng):
        hidden[0] = 0
        return 0

    def step(state, action, rng):
        hidden[0] += 1
        return 1, hidden[0] if hidden[0] < 3 else mc.END

    return mc.Simulator(reset, [0], step)


def test_threads_take_turns_on_one_simulator(request):
    request.addfinalizer(functools.partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-5)
    shared = counter()
    twin = mc.Simulator(shared.reset, [0], shared.step)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda each: predict(each, 2000), [shared, twin] * 2))
    assert [(r.episode_return.mean, r.v[2].count) for r in results] == [(3, 2000)] * 4


def test_a_policy_may_run_another_simulator_on_threads():
    inner = mc.repeat(mc.play(mc.uniform, episodes=5), mc.first_visit(), seeds=2, workers=2)
    found = []

    def policy(state):
        return int(inner(counter())[0].episode_return.mean) - 3

    thread = threading.Thread(
        target=lambda: found.append(predict(counter(), 3, policy)), daemon=True
    )
    thread.start()
    thread.join(60)
    assert found[0].episode_return.mean == 3


def test_a_policy_may_run_its_own_simulator_unless_that_has_hidden_state():
    def rolling_out(simulator):
        return lambda state: int(predict(simulator, 2).episode_return.mean) - 3

    plain = mc.Simulator(lambda rng: 0, [0], lambda s, a, rng: (1, s + 1 if s < 2 else mc.END))
    assert predict(plain, 3, rolling_out(plain)).episode_return.mean == 3
    with pytest.raises(ValueError, match="in the middle of one of its own episodes"):
        predict(hidden := counter(), 3, rolling_out(hidden))


def test_a_runner_starts_where_it_is_asked_and_says_where_time_ran_out():
    def step(state, action, rng):
        return 0, mc.TIME_UP if state == 30 else state + 10

    line = mc.Simulator(lambda rng: 0, [0], step, time_limit=2, start_at=lambda state, rng: state)
    runner = SimulatorRunner(line, lambda *_: itertools.repeat(0))
    episodes = runner.episodes(np.random.default_rng(0), 100, iter([None, 1, 2]))
    assert [(next(episodes), runner.reached()) for _ in range(3)] == [
        (mc.TIME_UP, number) for number in (2, 3, None)
    ]
    assert (runner.states, list(runner.taken)) == ([0, 10, 20, 30], [0, 1, 1, 2, 2, 3])
