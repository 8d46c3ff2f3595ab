"""Users' own environments, policies and tracks."""

import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import mcpure as mc
from mcpure.envs.racetrack import Racetrack, Track

TASKS = """
import enum
from dataclasses import dataclass

import gymnasium
import mcpure as mc

print("loading")
Side = enum.Enum("Side", "HEADS TAILS")


@dataclass(frozen=True)
class Coin:
    prize: float = 1

    def start(self):
        return {"toss": 1}

    def actions(self, state):
        return tuple(Side)

    def step(self, state, side):
        return {(self.prize * side.value, mc.END): 1}


def lake():
    return gymnasium.make("FrozenLake-v1", is_slippery=False)


def broken(state):
    return 1 / 0


coin, tails = Coin(), {"toss": Side.TAILS}
once = mc.Simulator(lambda rng: 0, [0], lambda state, action, rng: (7, mc.END))
for name in ("Pond-v0", "Coin"):
    gymnasium.register(name, "gymnasium.envs.toy_text:FrozenLakeEnv", kwargs={"desc": ["SG"]})
"""


@pytest.fixture(autouse=True)
def own_files(here, monkeypatch):
    Path("my work").mkdir()
    for path in ("own_tasks.py", "my work/queue.py"):
        Path(path).write_text(TASKS)
    monkeypatch.setattr(sys, "path", sys.path[:])
    yield
    for name in ("own_tasks", "queue_", "own_helper", "own_user"):
        sys.modules.pop(name, None)
    for name in ("Pond-v0", "Coin"):
        gymnasium.registry.pop(name, None)


@pytest.mark.parametrize("where", ["own_tasks", "own_tasks.py", "'my work/queue.py'"])
def test_an_environment_and_a_policy_come_from_one_load_of_a_file(data, where):
    (told,) = data(f"predict {where}:coin --policy {where}:tails --episodes 9")
    assert told["episode_return"]["mean"] == 2
    assert hasattr(sys.modules["queue"], "Queue")


@pytest.mark.parametrize(
    ("source", "best"),
    [
        ("own_tasks:Coin --option prize=5", 10),
        ("own_tasks.py:lake --gamma 0.5", 0.5**5),
        ("own_tasks.py:lake --time-limit 5", 0),
        ("own_tasks:Pond-v0 --option is_slippery=no --gamma 0.5", 1),
        ("own_tasks.py:Pond --option is_slippery=no --gamma 0.5", 1),
        ("mcpure.envs.examples:Gridworld --option rows=1 --option columns=3", -1),
    ],
)
@pytest.mark.filterwarnings("ignore:.*latest versioned")
def test_an_attribute_is_made_with_its_options_and_comes_before_an_id(data, source, best):
    assert data(f"solve {source}")[0]["best_return"] == pytest.approx(best)


def test_a_simulator_is_played_and_a_file_imports_its_neighbours(data):
    Path("my work/own_helper.py").write_text("from own_tasks import once")
    Path("my work/own_user.py").write_text("from own_helper import once")
    data("solve own_tasks:coin")
    (told,) = data("predict 'my work/own_user.py:once' --policy always:0 --episodes 3")
    assert told["episode_return"]["mean"] == 7


def test_a_built_in_name_comes_before_a_module(data):
    Path("blackjack.py").write_text("raise SystemExit(3)")
    assert "Blackjack" in data("solve blackjack:simple")[0]["environment"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve own_tasks.py", "as in own_tasks.py:NAME"),
        ("solve none.py:coin", "none.py: No such file"),
        ("solve own_none:coin", "No module named 'own_none'"),
        ("solve own_tasks.py:Coins", "has no Coins; it has dataclass, Side, Coin"),
        ("solve own_tasks.py:coin --option prize=2", "is no class or function"),
        ("solve own_tasks.py:Coin --option size=2", "with the arguments of --option"),
        ("solve own_tasks.py:coin --time-limit 2", "only to a Gymnasium environment"),
        ("solve own_tasks.py:coin --policy own_tasks.py:broken", "py, line 31: ZeroDivision"),
        ("solve own_tasks.py:coin --csv own_tasks.py", "which is an input"),
        ("solve own_tasks.py:tails", "environment"),
        ("predict CartPole-v1", "as with --bins 8"),
        ("predict CartPole-v1 --bins 2 --copies 2 --time-limit none", "--copies must be"),
        ("solve gridworld --speeds -4 4", "only to a racetrack"),
        ("solve racetrack --legend 0=wall", "only to racetrack:FILE"),
    ],
)
def test_a_mistake_is_named(run, refused, line, message):
    run("solve own_tasks.py:coin")
    assert message in refused(line)


def test_an_error_in_the_file_gives_its_line(refused):
    Path("own_user.py").write_text("size = 1\ntask = Maze(size)")
    assert "own_user.py, line 2: NameError" in refused("solve own_user.py:task")


def test_the_advice_about_a_track_can_be_followed(data, refused):
    Path("my work/turn.csv").write_text("1,1,1\n2,0,3\n")
    line = "solve 'racetrack:my work/turn.csv'"
    line += " " + refused(line).rpartition("as in ")[2]
    line += " " + refused(line).rpartition("give ")[2]
    (told,) = data(line)
    race = Racetrack(Track("...\nS#F"), speeds=(-4, 4))
    assert told["best_return"] == mc.exact.solve(race).episode_return
    assert told["environment"].startswith("Racetrack(read_track('my work/turn.csv', legend={")


@pytest.mark.parametrize("bins", ["2", "1,1,2:-0.2:0.2,2"])
def test_bins_make_a_box_discrete(data, bins):
    (told,) = data(f"predict CartPole-v1 --bins {bins} --episodes 20")
    counts = [2] * 4 if bins == "2" else [1, 1, 2, 2]
    assert np.max([row["state"] for row in told["v"]], axis=0).tolist() == [n - 1 for n in counts]


def test_an_action_mask_leaves_only_legal_actions(data):
    line = "predict Taxi-v4 --time-limit 5 --episodes 50"
    assert data(f"{line} --action-mask")[0]["episode_return"]["mean"] >= -5
    assert data(line)[0]["episode_return"]["mean"] < -5


@pytest.mark.parametrize("source", ["CartPole-v1 --bins 2", "FrozenLake-v1"])
def test_copies_are_stepped_under_the_time_limit(data, source):
    (told,) = data(f"predict {source} --copies 4 --time-limit 1 --episodes 10")
    assert (told["episodes"], told["timed_out"], told["exact_return"]) == (10, 1, None)


def test_a_folder_named_after_an_id_does_not_hide_it(data):
    Path("FrozenLake-v1").mkdir()
    assert data("solve FrozenLake-v1")[0]["environment"] == "FrozenLake-v1"
