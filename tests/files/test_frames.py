"""Results as tidy tables."""

import csv
import dataclasses
import enum
from typing import NamedTuple

import attrs
import pandas as pd
import pytest
from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack

GAME = blackjack.Blackjack()
FIELDS = ["player_sum", "dealer_card", "usable_ace"]
FACTS = ["mean", "count", "stderr", "low", "high"]


@pytest.fixture(scope="module")
def values():
    return pipe(GAME, mc.play(mc.uniform, episodes=3000, seed=0), mc.first_visit())


@pytest.fixture(scope="module")
def run():
    return pipe(GAME, mc.control(mc.EpsilonGreedy(0.1), episodes=3000, seed=0))


def of_states(*states):
    return mc.first_visit()([mc.Episode.from_steps([(state, 0, 1)]) for state in states])


def test_a_prediction_has_a_row_for_each_state(values):
    frame = mc.to_frame(values, level=0.8)
    assert list(frame) == FIELDS + FACTS and frame["usable_ace"].dtype == bool
    assert frame.values.tolist() == [
        [*state, e.mean, e.count, e.stderr, *e.interval(0.8)] for state, e in values.items()
    ]


def test_q_has_a_row_for_each_pair(values):
    frame = mc.to_frame(values.q)
    assert list(frame) == [*FIELDS, "action", *FACTS]
    assert frame.values[:, :5].tolist() == [[*s, a, e.mean] for (s, a), e in values.q.items()]


def test_a_runs_q_has_no_interval(run):
    frame = mc.to_frame(run)
    assert list(frame) == [*FIELDS, "action", "mean", "count", "greedy"]
    assert frame.values[:, :6].tolist() == [[*s, a, e.mean, e.count] for (s, a), e in run.q.items()]
    assert {tuple(row[:3]): row[3] for row in frame[frame["greedy"]].values} == dict(run.policy)
    assert mc.to_frame(run.q).equals(frame.drop(columns="greedy"))


def test_exact_values_are_those_that_a_look_up_gives():
    exact = mc.exact.solve(GAME)
    assert list(mc.to_frame(exact)) == [*FIELDS, "value"]
    assert mc.to_frame(exact).values.tolist() == [[*s, v] for s, v in exact.v.items()]
    assert mc.to_frame(exact.q).values.tolist() == [[*s, a, v] for (s, a), v in exact.q.items()]


def test_a_distribution_has_a_row_for_each_return():
    episodes = [mc.Episode.from_steps([("a", 0, reward)]) for reward in (2, -1, 2, 2)]
    table = mc.to_frame(mc.return_distribution()(episodes)).to_dict("list")
    assert table == {"return": [-1, 2], "probability": [0.25, 0.75], "cdf": [0.25, 1]}


class Square(NamedTuple):
    x: int
    y: int


class Pair(NamedTuple):
    left: int
    right: int


@dataclasses.dataclass(frozen=True)
class Car:
    speed: int


@attrs.frozen
class Shoe:
    count: int
    decks: int


class Light(enum.Enum):
    RED = 1


@pytest.mark.parametrize(
    ("states", "columns"),
    [
        ([Square(1, 2)], {"x": [1], "y": [2]}),
        ([Car(3)], {"speed": [3]}),
        ([Shoe(4, 6)], {"state_count": [4], "state_decks": [6]}),
        ([Square(1, 2), "home"], {"state": [(1, 2), "home"]}),
        ([(1, 2), (3, 4)], {"state": [(1, 2), (3, 4)]}),
        ([1, "1", None], {"state": [1, "1", None]}),
        ([Light.RED], {"state": [Light.RED]}),
        ([], {"state": []}),
    ],
)
def test_named_fields_become_columns(states, columns):
    assert mc.to_frame(of_states(*states)).drop(columns=FACTS).to_dict("list") == columns


def test_the_csv_holds_the_frame(tmp_path, values, run):
    for result in values, values.q, run, mc.exact.of(values):
        path = pipe(result, mc.to_csv(tmp_path / "table.csv"))
        pd.testing.assert_frame_equal(pd.read_csv(path), mc.to_frame(result), rtol=1e-12, atol=0)


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    path = mc.to_csv(tmp_path / "v.csv")(of_states("=1+1", "007", 7, "é", Light.RED))
    with path.open(encoding="utf-8", newline="") as file:
        states = [row["state"] for row in csv.DictReader(file)]
    assert states == ["'=1+1'", "'007'", "7", "é", "Light.RED"]


def test_other_things_are_refused(tmp_path):
    with pytest.raises(TypeError, match="expected a Prediction"):
        mc.to_frame({"a": 1.0})
    with pytest.raises(TypeError, match=r"mc\.write_episodes"):
        mc.to_csv(tmp_path / "v.csv")([mc.Episode.from_steps([("a", 0, 1)])])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("classes", [[Square], [Car], [Shoe], [Light], [Square, Pair], [Car, Shoe]])
def test_a_loaded_result_whose_classes_are_absent_gives_the_same_table(
    tmp_path, monkeypatch, classes
):
    states = {Square: Square(1, 2), Pair: Pair(3, 4), Car: Car(3), Shoe: Shoe(4, 6)}
    result = of_states(*(states.get(kind, Light.RED) for kind in classes))
    mc.save(tmp_path / "v.mcpure")(result)
    for kind in classes:
        monkeypatch.setattr(kind, "__module__", "elsewhere")
    loaded = mc.load(tmp_path / "v.mcpure")
    monkeypatch.undo()
    assert not any(isinstance(state, tuple(classes)) for state in loaded.v)
    assert mc.to_frame(loaded.q).to_dict("list").keys() == set(mc.to_frame(result.q))
    tables = [mc.to_csv(tmp_path / "v.csv")(each.q).read_text() for each in (result, loaded)]
    assert tables[0] == tables[1]
