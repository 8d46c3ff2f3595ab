"""Logs from Parquet, data frames and awkward paths, and what reading them needs."""

import os
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from log_cases import CLEAN, EPISODES, HEADER

import mcpure as mc
from mcpure.files.logs.database import opened


def test_parquet_from_another_program(tmp_path, read):
    path = tmp_path / "other.parquet"
    row = "SELECT uuid() Episode, {'x': 1, 'y': [2.5]} State, '1' AS Action"
    duckdb.sql(f"{row}, 0.1::FLOAT Reward").write_parquet(str(path))
    step = ((1, (2.5,)), "1", float(np.float32(0.1)))
    assert list(mc.read_episodes(path)) == [mc.Episode.from_steps([step])]
    duckdb.sql(f"{row}, unnest([1, NULL]) Reward").write_parquet(str(path))
    with pytest.raises(ValueError, match="row 2: the reward is missing"):
        list(mc.read_episodes(path))
    with pytest.raises(ValueError, match=r"cannot read cut\.parquet"):
        read(path.read_bytes()[:-20], "cut.parquet")


def test_parquet_columns_that_differ_only_in_case_are_told_apart(tmp_path):
    path, columns = tmp_path / "log.parquet", {"episode": [1], "action": [0], "reward": [1]}
    pd.DataFrame({"info": [{"x": [3]}], "X": [1], "x": [2]} | columns).to_parquet(path)
    assert [next(iter(mc.read_episodes(path, state=name))).states for name in "Xx"] == [(1,), (2,)]
    pd.DataFrame({"state": [1], "Reward": [5]} | columns).to_parquet(path)
    with pytest.raises(ValueError, match="could each be the reward"):
        len(mc.read_episodes(path))


@pytest.mark.parametrize("dtype", ["Int64", "category"])
def test_an_empty_row_rounds_none_of_a_frames_integers(dtype):
    large = pd.Series([2**60, None, 2**60 + 1], dtype="Int64").astype(dtype)
    frame = pd.DataFrame(
        {"episode": large, "state": large, "action": large, "reward": [1, None, 1]}
    )
    assert [episode.states for episode in mc.read_episodes(frame)] == [(2**60,), (2**60 + 1,)]


@pytest.mark.parametrize("role", ["episode", "state", "action", "reward"])
def test_a_masked_value_is_a_gap(role):
    columns = dict.fromkeys(HEADER.strip().split(","), np.ones(2))
    with pytest.raises(ValueError, match=f"row 1 .*: the {role} is missing"):
        len(mc.read_episodes(columns | {role: np.ma.array([1, 99], mask=[False, True])}))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_forked_processes_read_one_log_at_once():
    script = """
import multiprocessing, numpy as np, mcpure as mc
from mcpure.files.logs import step_store
step_store.BATCH_STEPS, rows = 500, np.arange(600_000)
log = mc.read_episodes(dict(episode=rows, state=rows % 5, action=rows % 2, reward=rows))
def whole(_):
    return (np.concatenate([batch.transitions.reward for batch in log.batches()]) == rows).all()
len(log)
with multiprocessing.get_context("fork").Pool(3) as pool:
    print(all(pool.map(whole, range(6))))
"""
    assert run(script) == "True\n"


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype("category"),
        lambda frame: frame.astype(object),
        lambda frame: frame.iloc[[0, 2, 1]].rename(columns=str.title),
        lambda frame: frame.reindex([0, 7, 1, 2]),
        lambda frame: frame.assign(episode=pd.to_datetime(frame["episode"], unit="D")),
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.assign(step=[0, 1, 0]).iloc[[1, 0, 2]].set_index(["episode", "step"]),
        lambda frame: pa.Table.from_pandas(frame),
    ],
)
def test_data_frames_of_any_dtypes(tmp_path, change):
    (tmp_path / "log.csv").write_text(CLEAN, "utf-8")
    assert list(mc.read_episodes(change(pd.read_csv(tmp_path / "log.csv")))) == EPISODES


def test_nan_within_a_frames_state_is_a_gap():
    with pytest.raises(ValueError, match=r"row 0 .*: the state is missing"):
        len(
            mc.read_episodes({"episode": [1], "state": [(1, np.nan)], "action": "a", "reward": [0]})
        )


def test_a_frame_is_copied_and_its_gaps_are_named():
    frame = pd.DataFrame({"episode": 1, "state": [[1], [2]], "action": "a", "reward": [1.0, 2.0]})
    log = mc.read_episodes(frame)
    frame.loc[1, "action"] = np.nan
    with pytest.raises(ValueError, match=r"row 1 .*: the action is missing"):
        list(mc.read_episodes(frame))
    frame.loc[0, "reward"] = np.nan
    with pytest.raises(ValueError, match=r"row 0 .*: the reward is missing"):
        list(mc.read_episodes(frame))
    assert list(log) == [mc.Episode.from_steps([((1,), "a", 1), ((2,), "a", 2)])]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize(
    "name", ["log[1]", "log*", "log?", "it's", "reward=9/log", "s3:/log", "[a]/log", "a\\b"]
)
def test_a_path_is_only_a_path(tmp_path, monkeypatch, name, format):
    monkeypatch.chdir(tmp_path)
    mc.write_episodes(f"log1.{format}")(EPISODES[:1])
    before = set(tmp_path.rglob("*"))
    path = mc.write_episodes(f"{name}.{format}")(EPISODES)
    assert list(mc.read_episodes(path)) == EPISODES
    assert set(tmp_path.rglob("*")) - before <= {path.absolute(), path.absolute().parent}


def test_the_database_keeps_to_itself():
    with opened() as database:
        settings = dict(database.sql.sql("SELECT name, value FROM duckdb_settings()").fetchall())
    for name in "autoinstall_known_extensions", "autoload_known_extensions", "enable_progress_bar":
        assert settings[name] == "false"
    assert Path(settings["temp_directory"]) == database.scratch and not database.scratch.exists()


def test_ctrl_c_in_a_query_is_a_keyboard_interrupt():
    script = """
import _thread, signal, threading
from mcpure.files.logs.database import opened
from mcpure.files.logs.validating_parser import ValidatingParser
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
try:
    with opened() as database:
        threading.Timer(0.2, _thread.interrupt_main).start()
        database.run("SELECT sum(hash(range)) FROM range(1_000_000_000_000)")
except KeyboardInterrupt:
    print("stopped")
"""
    assert run(script) == "stopped\n"


def run(script, folder=None):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("absent", [["pyarrow"], ["pyarrow", "pandas"]])
def test_logs_need_neither_pyarrow_nor_pandas(tmp_path, absent):
    script = f"""
import sys
class Absent:
    def find_spec(name, *_):
        if name in {absent}:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent)
import mcpure as mc
episodes = [mc.Episode.from_steps([("a", 0, 1), ((1, 2), None, 2, 0.5)])]
for format in "csv", "tsv", "jsonl", "parquet":
    assert list(mc.read_episodes(mc.write_episodes("log." + format)(episodes))) == episodes
log = mc.read_episodes(dict(episode="bab", state="xyz", action=[0, 0, 0], reward=[1, 2, 3]))
mc.to_csv("v.csv")(mc.first_visit()(log))
try:
    print(list(mc.read_episodes(mc.to_frame(episodes))) == episodes)
except ImportError as error:
    print(error)
"""
    assert ('pip install ".[pandas]"' if "pandas" in absent else "True") in run(script, tmp_path)
    assert (tmp_path / "v.csv").read_text().splitlines()[1].startswith("x,4.0,1,")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mc.read_episodes("absent.csv"), "No such file"),
        (lambda: mc.read_episodes("logs/*.csv"), "not a pattern or a URL"),
        (lambda: mc.read_episodes(os.devnull), "ordinary files"),
        (lambda: mc.read_episodes(EPISODES), "expects a path, a list of paths"),
        (lambda: mc.read_episodes("log.csv", cut_short=True), "cut_short= must be one of"),
        (lambda: mc.read_episodes([]), "no files"),
        (lambda: mc.read_episodes("log.csv", encoding="zip"), "no encoding that Python knows"),
        (lambda: mc.read_episodes("log.csv", as_text="reward"), "columns of the state or action"),
        (lambda: mc.read_episodes("log.csv", bounds=(1, 0)), "the upper bound"),
        (lambda: mc.read_episodes("log.csv", observe=3), "a function of the state"),
        (lambda: mc.read_episodes("log.csv", state=[]), "a column's name"),
        (lambda: mc.read_episodes("log.csv", reward=None), "reward= is the name of one column"),
        (lambda: mc.read_episodes(dict.fromkeys(HEADER.split(","), 1)), "must hold a value for"),
        (lambda: mc.write_episodes("log.xlsx"), "cannot tell the format"),
        (lambda: mc.write_episodes(EPISODES), "expected a path to write to"),
    ],
)
def test_bad_arguments_are_refused_at_once(tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").touch()
    with pytest.raises((OSError, TypeError, ValueError), match=message):
        call()
