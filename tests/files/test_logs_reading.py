"""Logs as people save them give the clean result, or an error that names the place."""

import csv
import gzip
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from log_cases import HEADER, lines

import mcpure as mc
from mcpure.files.logs import parsing
from mcpure.files.logs.database import opened
from mcpure.files.logs.validating_parser import ValidatingParser

CLEAN = HEADER + "1,é,0,0.5\n1,b,1,-1250.25\n2,b,0,2\n"
EPISODES = [
    mc.Episode.from_steps([("é", 0, 0.5), ("b", 1, -1250.25)]),
    mc.Episode.from_steps([("b", 0, 2)]),
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": GERMAN,
    "decimal comma and thousands": GERMAN.replace("1250", "1.250"),
    "quoted decimal comma": CLEAN.replace("0.5", '"0,5"').replace("-1250.25", '"-1250,25"'),
    "thousands": CLEAN.replace("-1250.25", '"−1,250.25"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and title": "\ufeffLog\n" + CLEAN,
    "capitals": CLEAN.replace(HEADER, " Episode ,STATE,Action,ReWard\n"),
    "spaces": CLEAN.replace(",", " , ").replace("\n1 , b", "\n 1, b"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "padded names": CLEAN.replace("\n1,b", "\n1\xa0,b"),
    "names turned into floats": CLEAN.replace("\n1,b", "\n1.0,b"),
    "spaces around quotes": CLEAN.replace(",b,", ', "b" ,') + "  \n",
    "stray quote in a title": '5" wheels\n' + CLEAN,
    "open quote in a title": '"Title\n' + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "mixed the other way": CLEAN.replace("25\n", "25\r\n"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": 'Rewards by episode, state and action; 5" wheels\n\n"a\nnote",,\n' + CLEAN,
    "title and decimal comma": "sep=;\nRun 3, Monday\n" + GERMAN,
    "short rows": CLEAN.replace("reward", "reward,note"),
    "short rows and a note of two lines": CLEAN.replace("d\n", "d,note\n").strip() + ',"a\nb"',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "all quoted": "\n".join('"' + row.replace(",", '","') + '"' for row in CLEAN.splitlines()),
    "interleaved": HEADER + "9,é,0,0.5\n1,b,0,2\n9,b,1,-1250.25\n",
    "interleaved after a rise": HEADER + "1,é,0,0.5\n2,b,0,2\n1,b,1,-1250.25\n",
    "names that look alike": CLEAN.replace("\n1,", "\n1.1,").replace("\n2,", "\n1.10,"),
    "steps out of order": "step," + HEADER + "10,1,b,1,-1250.25\n9,1,é,0,0.5\n0,2,b,0,2\n",
    "other columns": ',reward,note,action,state,episode\n0,.5,"a\nb",0,é,x\n1,-1250.25,,1,b,x\n'
    "2,2e0,,0,b,a\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, way):
    assert read(SAVED[way]) == EPISODES


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "parquet"])
def test_a_clean_file_takes_one_pass(tmp_path, monkeypatch, format):
    monkeypatch.setattr(ValidatingParser, "query", None)
    episodes = [*EPISODES * 6, mc.Episode.from_steps([("b", 0, 2, 0.5)], timed_out=True)]
    path = mc.write_episodes(tmp_path / f"log.{format}")(episodes)
    assert list(mc.read_episodes(path)) == episodes


@pytest.mark.parametrize(
    "text",
    [
        *("Title\n\n" + CLEAN, GERMAN, CLEAN.replace("\n1,", "\nzebra,"), "\ufeff" + CLEAN),
        *(SAVED["short rows"], SAVED["empty rows"].lstrip()),
    ],
)
def test_slight_untidiness_needs_neither_a_sort_nor_the_validating_parser(read, monkeypatch, text):
    monkeypatch.setattr(parsing, "in_order", None)
    monkeypatch.setattr(ValidatingParser, "query", None)
    assert read(text) == EPISODES


def test_a_long_cell_is_no_open_quote(read):
    text, limit = f"{HEADER[:-1]},note\r\n1,a,0,1,{'x' * 200_000}\n", csv.field_size_limit()
    assert len(read(text + "2,a,0,1\n")) == 2
    with pytest.raises(ValueError, match="line 3: the reward is missing"):
        read(text + "2,a,0,\n")
    assert csv.field_size_limit() == limit


def test_a_decimal_mark_that_shows_only_late_is_heeded(read):
    text = HEADER.replace(",", ";") + "1;a;0;1\n" * 3000 + "1;a;0;1.250\n"
    assert read(text + "1;a;0;0,5\n")[0].rewards[-2:] == (1250, 0.5)
    assert read(text + "1;a;0;0.5\n")[0].rewards[-2:] == (1.25, 0.5)


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.csv.gz"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "cp1252", "mac_roman"])
def test_any_encoding_can_be_named(read, encoding, name):
    text = HEADER + "1,5 € – é,0,1\n"
    if name == "log.jsonl":
        text = '{"episode": 1, "state": "5 € – é", "action": 0, "reward": 1}'
    saved = gzip.compress(text.encode(encoding)) if "gz" in name else text.encode(encoding)
    assert read(saved, name, encoding=encoding)[0].states == ("5 € – é",)
    with pytest.raises(ValueError, match='encoding="cp1252"'):
        read(saved, name)


FAULTS = [
    (HEADER + "1,a,0,1\n\n1,a,0,\n", "log.csv, line 4: the reward is missing"),
    (HEADER + "1,a,0,1\n1,a,0\n", "line 3: the reward is missing"),
    ("Title\n\n" + HEADER + '1,"a\nb",0,1\n1,a,0,lots\n', "line 6: the reward is 'lots'"),
    (HEADER + "1,a,0,nan\n", "line 2: the reward is 'nan'"),
    (HEADER + "1,a,0,1e99\n", "line 2: the reward is '1e99'"),
    (HEADER + "1,a,0,1\n1, ,0,1\n", "line 3: the state is missing"),
    (HEADER + "1,a,,1\n", "line 2: the action is missing"),
    (HEADER + "1,a,0,1\n,a,0,1\n", "line 3: the episode is missing"),
    (HEADER + "1,a,0,0,5\n", "line 2: the row has more cells than the header"),
    (HEADER + "1,a,0,0\n1,a,0,0,,5\n", "line 3: the row has more cells than the header"),
    (HEADER + "1,a,0\n", "line 2: the reward is missing"),
    (HEADER[:-1] + ",note\n1,a,0,0\n1,a,0,0,x,5\n", "line 3: the row has more cells"),
    (HEADER + '1,a,0,0\n1,"a" b,0,0\n', "line 3: a quote opens"),
    (HEADER + '1,a,0,0.5\n1,a,0,"0,5"\n', "line 3: the reward is '0,5'"),
    (HEADER + '1,a,0,1\n1,a,0,"1,250"\n', "line 3: the mark in '1,250' could be"),
    (HEADER.replace(",", ";") + "1;a;0;1.250\n", "line 2: the mark in '1.250' could be"),
    (CLEAN + "Total,,,3\n", "line 5: the state is missing"),
    (CLEAN + CLEAN, "line 5: the reward is 'reward'"),
    (HEADER[:-1] + ',note\n1,a,0,1,"open\n2,a,0,1,\n3,a,0,1,\n', "line 2: a quote opens"),
    (HEADER[:-1] + ',note\n1,a,0,1,"open\n2,a,0,1,"shut"\n3,a,0,1,\n', "line 2: a quote opens"),
    ("step," + HEADER + "0,1,a,0,1\n0,2,a,0,1\n0,1,b,0,1\n", "line 4: step 0 of episode 1 is rep"),
    ("step," + HEADER + "0,1,a,0,1\n0,1,a,0,1\n", "line 3: step 0 .* repeated from line 2"),
    ("step," + HEADER + ",1,a,0,1\n", "line 2: the step is missing"),
    ("probability," + HEADER + "0,1,a,0,1\n", "line 2: the probability is '0'"),
    ("probability," + HEADER + "50,1,a,0,1\n", "line 2: the probability is '50'"),
    ("probability," + HEADER + "half,1,a,0,1\n", "line 2: the probability is 'half'"),
    ("truncated," + HEADER + "maybe,1,a,0,1\n", "line 2: the truncated flag is 'maybe'"),
    ("Title\nepisode,state,action,pay\n", "line 2: there is no column 'reward' among .*'pay'"),
    ("Reward," + HEADER, "'Reward' and 'reward' could each be the reward"),
    ("\n", "is empty"),
    pytest.param("," * 20_000 + CLEAN, "over 20,000 columns", id="too wide"),
]


@pytest.mark.parametrize(("text", "message"), FAULTS)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_an_episode_that_comes_back_far_later_is_joined_and_a_late_fault_found(read, tmp_path):
    text = HEADER + "".join(f"{n},a,0,1\n" for n in range(300_000))
    (tmp_path / "long.csv").write_text(text + "0,b,0,5\n")
    log = mc.read_episodes(tmp_path / "long.csv")
    assert (len(log), next(iter(log)).rewards) == (300_000, (1, 5))
    with pytest.raises(ValueError, match="line 300002: the reward is missing"):
        read(text + "300000,b,0,\n")


def test_the_user_can_settle_the_decimal_mark(read):
    for text, point, comma in ('"1,250"', 1250, 1.25), ("1.250", 1.25, 1250):
        rewards = [read(f"{HEADER}1,a,0,{text}", decimal=mark)[0].rewards for mark in ".,"]
        assert rewards == [(point,), (comma,)]


def test_cut_episodes_are_refused_until_the_user_decides(read):
    text = "Truncated," + HEADER + ",1,a,0,1\nTRUE,1,b,0,1\nno,2,a,0,5\n"
    with pytest.raises(ValueError, match=r"line 3: episode 1 is marked as cut short \(1 in all"):
        read(text)
    steps, whole = [("a", 0, 1), ("b", 0, 1)], mc.Episode.from_steps([("a", 0, 5)])
    assert read(text, cut_short="drop") == [whole]
    for saved in text, "Title\n" + text:
        assert read(saved, cut_short="keep") == [mc.Episode.from_steps(steps, True), whole]
    assert read(text, truncated=None) == [mc.Episode.from_steps(steps), whole]


def test_columns_can_be_named_and_combined(read):
    text = (
        'run,game,Step,"ace\'); --",move,"pay, ""net""",p\n1,1,13,true,hit,1,.5\n2,1,13,no,hit,2,\n'
    )
    names = {"state": ["step", "ace'); --"], "action": "move", "reward": 'pay, "net"'}
    assert read(text, episode=["run", "game"], probability="p", **names) == [
        mc.Episode.from_steps([((13, True), "hit", 1, 0.5)]),
        mc.Episode.from_steps([((13, "no"), "hit", 2)]),
    ]
    with pytest.raises(ValueError, match="no column 'chance'"):
        read(CLEAN, probability="chance")


def test_spellings_of_one_state_are_one_state(read):
    spellings = ["(1, True)", "[1,true]", "(1.0,\xa0True)", "(np.int64(1), np.True_)"]
    episodes = read(HEADER + "".join(f'{n},"{s}",0,{n}\n' for n, s in enumerate(spellings)))
    assert {state: e.count for state, e in mc.first_visit()(episodes).items()} == {(1, True): 4}


def test_json_lines_as_programs_write_them(read):
    rows = {"state": {"x": 1, "y": [2]}}, None, {"state": {"y": [3], "x": 4}, "reward": "0.5"}
    text = "\ufeff" + lines(*rows).replace("reward", "Reward").replace("\n", "\r\n")
    assert read(text, "log.jsonl") == [
        mc.Episode.from_steps([((1, (2,)), 0, 1), ((4, (3,)), 0, 0.5)])
    ]
    assert read(lines({"state": "e\u0301"}), "log.jsonl")[0].states == ("é",)
    odd = lines({'it\'s "odd"': 7})
    assert read(odd, "log.jsonl", state='it\'s "odd"')[0].states == (7,)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines({}, None, {"reward": None}), "line 3: the reward is missing"),
        (lines({"reward": [1, 2]}), "line 1: a row that holds an episode needs lists"),
        (lines({}, {"state": None}), "line 2: the state is missing"),
        (lines({}, {"state": [float("nan")]}), "line 2: the state is or holds NaN"),
        (lines({"state": {"x": 1}}, {"state": {"y": 1}}), r"line 2: the state has the keys \['y'"),
        (lines({}) + '{"note": 1}\n', "line 2: the reward is missing"),
        (lines({}, None) + '{"episode": 1,\n' + lines({}), "line 3: expected a whole JSON object"),
        (lines(*[{}] * 30_000, {"truncated": True}), "line 30001: episode 1 is marked as cut"),
        ("7\n", "line 1: expected a whole JSON object"),
    ],
    ids=range(9),
)
def test_a_fault_in_json_lines_is_named_with_its_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, "log.jsonl")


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
