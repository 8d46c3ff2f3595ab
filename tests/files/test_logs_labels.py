"""Labels that differ stay apart, gaps are never labels, and measurements can be bucketed."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from log_cases import HEADER, lines

import mcpure as mc


def of_states(*cells):
    return HEADER + "".join(f'{n},"{cell}",0,{n}\n' for n, cell in enumerate(cells))


def states(episodes):
    return [state for episode in episodes for state in episode.states]


def with_states(column):
    return {"episode": [1, 2, 3], "state": column, "action": [0, 0, 0], "reward": [1, 2, 3]}


@pytest.mark.parametrize(
    "cells",
    [
        *(("2.1", "2.10"), ("1", "true"), ("FALSE", "0.0"), ("(1, 2.10)", "(1, 2.1)")),
        *(("[1, 0]", "[true, 0]"), ("+1", "1"), ("0.1", "0.10000000000000001")),
    ],
    ids=str,
)
def test_two_labels_with_one_value_are_refused_or_read_as_text(read, cells):
    with pytest.raises(ValueError, match=r'line 3: the state is .* as_text="state"'):
        read(of_states(*cells))
    assert states(read(of_states(*cells), as_text="state")) == list(cells)


def test_spellings_of_one_label_are_not_refused(read):
    cells = ["7", "7.0", " 7", "-0.0", "0", "[2 -3]", "(2, -3)", "[ 2. -3.]", "True", "TRUE"]
    assert states(read(of_states(*cells))) == [7, 7, 7, 0, 0, *[(2, -3)] * 3, True, True]


def test_each_column_of_a_state_is_judged_by_itself(read):
    text = "episode,version,ace,action,reward\n1,2.1,1,0,1\n2,2.10,0,0,1\n3,true,0,0,1\n"
    with pytest.raises(ValueError, match='as_text="version"'):
        read(text, state=["version", "ace"])
    episodes = read(text, state=["version", "ace"], as_text=["Version"])
    assert states(episodes) == [("2.1", 1), ("2.10", 0), ("true", 0)]


def test_true_and_one_stay_apart_in_json_and_in_frames(read):
    text, frame = lines({"state": True}, {"state": 1}), with_states([True, 1, "x"])
    with pytest.raises(ValueError, match="line 2: the state is '1', and an earlier one is 'true'"):
        read(text, "log.jsonl")
    with pytest.raises(ValueError, match=r"row 1 .* is '1', and an earlier one is 'True'"):
        len(mc.read_episodes(frame))
    assert states(read(text, "log.jsonl", as_text="state")) == ["true", "1"]
    assert states(mc.read_episodes(frame, as_text="state")) == ["True", "1", "x"]


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_equal_labels_of_different_types_are_written_alike(tmp_path, format):
    long = mc.Episode.from_steps([(True, (1, 1e22), 0)] * 40_000)  # It fills a batch.
    episodes = [long, mc.Episode.from_steps([(1, (True, 10**22), 0)])]
    path = mc.write_episodes(tmp_path / f"log.{format}")(episodes)
    assert list(mc.read_episodes(path)) == episodes


def test_a_no_break_space_is_a_space_in_json_as_in_csv(read):
    text = lines({"state": "front page"}, {"state": "front\xa0page"})
    assert states(read(text, "log.jsonl")) == ["front page"] * 2


WITH_GAPS = {
    "arrow dictionary": lambda: pa.array(["a", None, "b"]).dictionary_encode(),
    "arrow dictionary of numbers": lambda: pa.array([5, None, 6]).dictionary_encode(),
    "null among its values": lambda: pa.array(["a", None, "b"]).dictionary_encode("encode"),
    "arrow strings": lambda: pa.array(["a", None, "b"]),
    "arrow booleans": lambda: pa.array([True, None, False]),
    "arrow lists": lambda: pa.array([[1], None, [2]]),
    "pandas on arrow": lambda: pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(["a", None, "b"]).dictionary_encode())
    ),
    "polars strings": lambda: pl.Series(["a", None, "b"]),
    "polars categories": lambda: pl.Series(["a", None, "b"], dtype=pl.Categorical),
    "polars booleans": lambda: pl.Series([True, None, False]),
    "polars structs": lambda: pl.Series([{"x": 1}, None, {"x": 2}]),
}


@pytest.mark.parametrize("role", ["episode", "state", "action"])
@pytest.mark.parametrize("kind", WITH_GAPS)
def test_a_null_in_arrow_or_polars_is_a_gap(kind, role):
    column = WITH_GAPS[kind]()
    table = pa.table if "arrow" in kind.split()[0] else pl.DataFrame if "polars" in kind else dict
    with pytest.raises(ValueError, match=f"row 1 .*: the {role} is missing"):
        len(mc.read_episodes(table(with_states([1, 2, 3]) | {role: column})))


@pytest.mark.parametrize("table", [pa.table, pl.DataFrame, pl.LazyFrame])
def test_arrow_and_polars_columns_keep_their_values(table):
    large = [2**60, 2**60 + 1, 7]
    assert states(mc.read_episodes(table(with_states(large)))) == large
    structs = [{"x": x, "y": [0.5]} for x in large]
    assert states(mc.read_episodes(table(with_states(structs)))) == [(x, (0.5,)) for x in large]


def test_a_lazy_frame_works_out_only_the_columns_in_use():
    failing = pl.col("state").cast(pl.Int64).alias("other")
    frame = pl.LazyFrame(with_states(["a", "b", "c"])).with_columns(failing)
    assert states(mc.read_episodes(frame)) == ["a", "b", "c"]


def test_observe_sorts_measurements_into_buckets(read):
    text = of_states("[0.25 1.5 ]", "[ 0.5 -1. ]", "[1.75 2.  ]")
    episodes = read(text, observe=lambda state: np.digitize(state, [1]))
    assert states(episodes) == [(0, 1), (0, 0), (1, 1)]
    with pytest.raises(ZeroDivisionError) as raised:
        read(text, observe=lambda state: 1 / (state[0] - 0.5))
    assert raised.value.__notes__ == ["observe was given the state (0.5, -1.0)"]


def test_buckets_stay_right_when_measurements_are_forgotten(monkeypatch):
    monkeypatch.setattr("mcpure.files.logs.pairs.MOST_MEASUREMENTS", 10)
    rows = np.arange(300_000)
    log = {"episode": rows, "state": rows // 100, "action": rows % 2, "reward": rows // 100 % 3}
    values = mc.first_visit()(mc.read_episodes(log, observe=lambda state: state % 3))
    assert {state: (e.mean, e.count) for state, e in values.items()} == {
        state: (state, 100_000) for state in range(3)
    }


def test_a_log_whose_states_never_repeat_says_so(read, recwarn):
    text = of_states(*(n / 7 for n in range(100)), *[0.5] * 200)
    read(text, observe=round)
    assert not recwarn
    with pytest.warns(UserWarning, match=r"nearly all the 101 states .* only once.*observe="):
        read(text)


@pytest.mark.parametrize("gamma", [1, 0.9])
def test_bounds_keep_a_rare_states_interval_finite(gamma):
    def interval(**bounds):
        log = mc.read_episodes(with_states("aab"), **bounds)
        return mc.first_visit(gamma)(log).v["b"].interval()

    assert interval() == (-math.inf, math.inf)
    low, high = interval(bounds=(0, 5))
    assert 0 <= low <= 3 <= high <= 5
