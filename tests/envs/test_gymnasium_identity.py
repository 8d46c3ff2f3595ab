"""A stepped environment is recognised, and its randomness follows the seed."""

import os
import pickle
import random
import subprocess
import sys
import threading
import types
from concurrent.futures import ProcessPoolExecutor

import attrs
import numpy as np
import pytest
from gymnasium_cases import (
    CASES,
    Twice,
    Walk,
    onward,
    plain_loop,
    scaled,
)
from scipy import sparse

import mcpure as mc
from mcpure.sampling.simulator_identity import simulator_fingerprint

gym = pytest.importorskip("gymnasium")
spaces, wrappers = gym.spaces, gym.wrappers


def identity(env, **options):
    return simulator_fingerprint(mc.from_gymnasium(env, **options))


def test_different_tasks_are_told_apart():
    identities = [
        *(identity(Walk(grip)) for grip in (0.7, 0.6)),
        *(identity(scaled(factor)) for factor in (2, 3)),
        *(identity(Twice(wrappers.TimeLimit(Walk(), steps))) for steps in (5, 6)),
        identity(Walk(), observe=lambda place: place % 2),
        identity(Walk(), observe=lambda place: place // 2),
    ]
    assert len(set(identities)) == len(identities)


@pytest.mark.parametrize("case", ["scaled", "twice", "peeking", "own dice", "uncopyable"])
def test_playing_does_not_change_a_tasks_identity(case):
    make, policy, _ = CASES[case]
    env = make()
    simulator = mc.from_gymnasium(env)
    before = simulator_fingerprint(simulator)
    list(mc.play(policy, episodes=5)(simulator))
    plain_loop(env, policy, 3)
    assert simulator_fingerprint(simulator) == identity(env) == before


def test_a_task_has_the_same_identity_in_another_process():
    code = f"from {__name__} import *; print(identity(Walk()), identity(scaled(2)))"
    environ = {**os.environ, "PYTHONHASHSEED": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environ, text=True)
    assert printed.split() == [identity(Walk()), identity(scaled(2))]


@attrs.frozen
class Settings:
    odds: object


class Slotted:
    __slots__ = ("odds",)

    def __init__(self, odds):
        self.odds = odds


def as_frame(odds):
    return pytest.importorskip("pandas").DataFrame({"odds": odds})


@pytest.mark.parametrize("hold", [Settings, Slotted, as_frame, lambda x: sparse.csr_array([x])])
def test_data_that_a_repr_leaves_out_is_part_of_the_identity(hold):
    def holding(middle):
        env, odds = Walk(), np.ones(2001)
        odds[1000] = middle
        env.settings = hold(odds)
        return identity(env)

    assert holding(2) == holding(2) != holding(3)


def test_what_it_reads_from_the_users_other_modules_is_part_of_the_identity(monkeypatch):
    settings = types.ModuleType("settings")
    monkeypatch.setitem(globals(), "SETTINGS", settings)

    def paying(factor):
        settings.factor = factor
        return identity(wrappers.TransformReward(Walk(), lambda reward: SETTINGS.factor * reward))

    assert paying(2) == paying(2) != paying(3)


SETTINGS = None


class Holding(Walk):
    """Its luck comes from something that no seed given to `reset` reaches."""

    def __init__(self, source):
        super().__init__()
        self.source = source(self)

    def luck(self):
        if isinstance(self.source, spaces.Space):
            return self.source.sample()[0] / 10
        return self.source.random()


SOURCES = {
    "generator": lambda env: np.random.default_rng(1),
    "legacy": lambda env: np.random.RandomState(1),
    "python": lambda env: random.Random(1),
    "cached": lambda env: env.np_random,
    "space": lambda env: spaces.Tuple([spaces.Discrete(10)], seed=1),
}


@pytest.mark.parametrize("source", SOURCES)
def test_an_environments_own_generators_follow_the_seed(source):
    env = Holding(SOURCES[source])

    def lengths(simulator, seed):
        return list(map(len, mc.play(onward, episodes=128, seed=seed)(simulator)))

    simulator = mc.from_gymnasium(env)
    played = lengths(simulator, 0)
    assert played == lengths(simulator, 0) == lengths(pickle.loads(pickle.dumps(simulator)), 0)
    assert played != lengths(mc.from_gymnasium(env), 1)
    assert played[:64] != played[64:]


DICE = np.random.default_rng(0)


class ModuleDice(Walk):
    def luck(self):
        return DICE.random()


class GlobalDice(Walk):
    def luck(self):
        return np.random.random()


def lengths_of(simulator):
    return list(map(len, mc.play(onward, episodes=64)(simulator)))


@pytest.mark.parametrize("kind", [ModuleDice, GlobalDice])
def test_workers_do_not_repeat_each_other_on_a_programs_generators(kind):
    np.random.seed(0)
    simulator, played = mc.from_gymnasium(kind()), []
    for _ in range(2):
        with ProcessPoolExecutor(1) as pool:
            played.append(pool.submit(lengths_of, simulator).result())
    assert played[0] != played[1]


def holding_the_global_generator():
    env = Holding(lambda env: np.random.random.__self__)
    env.lock = threading.Lock()
    return env


@pytest.mark.parametrize("make", [GlobalDice, holding_the_global_generator])
def test_a_programs_generators_are_not_reseeded_in_its_own_process(make):
    simulator = mc.from_gymnasium(make())
    np.random.seed(0)
    first, second = lengths_of(simulator), lengths_of(simulator)
    np.random.seed(0)
    assert lengths_of(simulator) == first != second
