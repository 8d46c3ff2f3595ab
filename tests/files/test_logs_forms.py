"""Logs as other tools write them: lists, dates, arrays, several files and damaged ones."""

import gzip
import json
import tracemalloc
from datetime import datetime

import gymnasium
import minari
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from log_cases import HEADER, lines, rewards
from minari.data_collector import EpisodeBuffer

import mcpure as mc

BY_EPISODE = {
    "state": [[[0, 1], [2, 3], [9, 9]], [[4, 5]]],  # The first has the state that it ended in.
    "action": [["a", "b"], ["a"]],
    "reward": [[1.0, 0.1], [3.0]],
}
EPISODES = [
    mc.Episode.from_steps([((0, 1), "a", 1), ((2, 3), "b", 0.1)]),
    mc.Episode.from_steps([((4, 5), "a", 3)]),
]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "json": lambda frame, path: frame.to_json(path, orient="records", indent=2),
    "parquet": lambda frame, path: frame.to_parquet(path),
}
FRAMES = {"dict": dict, "pandas": pd.DataFrame, "arrow": pa.table, "polars": pl.DataFrame}


def log_of(columns, form, folder, **options):
    if form in FRAMES:
        return mc.read_episodes(FRAMES[form](columns), **options)
    WRITERS[form](pd.DataFrame(columns), folder / f"log.{form}")
    return mc.read_episodes(folder / f"log.{form}", **options)


@pytest.mark.parametrize("form", [*WRITERS, *FRAMES])
def test_a_row_may_hold_a_whole_episode(tmp_path, form):
    for more in (
        {},
        {"episode": [7, 3], "done": [True, True]},
        {"episode": [[1, 1], [2]], "done": [[False, True], [True]]},
    ):
        assert list(log_of(BY_EPISODE | more, form, tmp_path)) == EPISODES


@pytest.mark.parametrize("form", ["jsonl", "parquet", "dict"])
def test_a_fault_in_an_episodes_lists_is_named_with_its_place(tmp_path, form):
    with pytest.raises(ValueError, match=r"(line 2|row 2|row 1 \(counting from 0\)): .* equally"):
        len(log_of(BY_EPISODE | {"action": [["a", "b"], ["a", "b"]]}, form, tmp_path))
    with pytest.raises(ValueError, match=r"1, item 2: the reward is|0, item 1 .*: the reward is"):
        len(log_of(BY_EPISODE | {"reward": [[1.0, None], [3.0]]}, form, tmp_path))


@pytest.mark.parametrize("form", [*WRITERS, *FRAMES])
def test_a_reward_may_be_an_array_of_one_number(tmp_path, form):
    steps = {"state": [[0], [1]], "action": [0, 0], "reward": [[-1.0], [0.25]]}
    log = log_of(steps | {"done": [[False], [True]]}, form, tmp_path)
    assert list(log) == [mc.Episode.from_steps([((0,), 0, -1), ((1,), 0, 0.25)])]


def test_only_one_number_in_brackets_is_a_reward(read):
    assert rewards(read(HEADER + "1,a,0,[-1.]\n1,a,0,[[ 2.]]\n")) == [(-1, 2)]
    for cell in '"[1,2]"', "[1 200]", "[]":
        with pytest.raises(ValueError, match="line 3: the reward is"):
            read(f"{HEADER}1,a,0,1\n1,a,0,{cell}\n")


@pytest.mark.parametrize("form", [*WRITERS, "dict"])
@pytest.mark.parametrize("role", ["reward", "step", "probability", "done"])
def test_text_that_only_looks_like_a_number_is_refused(tmp_path, form, role):
    for text in "0.2_5" if role == "probability" else "1_5", "+-1":
        step = {"episode": [1], "state": ["a"], "action": [0], "reward": [1], role: [text]}
        with pytest.raises(ValueError, match=f"the {role}.* is '[01+].*'; expected"):
            len(log_of(step, form, tmp_path))


def test_labels_with_underscores_and_signed_numbers_still_read(read):
    [episode] = read(HEADER + "1,s_1_2,0,+1\n1,+-,0,-2e+1\n")
    assert (episode.states, episode.rewards) == (("s_1_2", "+-"), (1, -20))


@pytest.mark.parametrize(
    "steps",
    [
        ("2024-10-01", "2024-09-30"),
        ("2024/1/10 9:00:00", "2024/1/9 10:00:00"),
        ("2024-10-27T02:10:00+01:00", "2024-10-27T02:50:00+02:00"),
        ("2024-01-01 00:00:00.000002", "2024-01-01T00:00:00.000001Z"),
    ],
)
def test_a_date_may_be_the_step(read, steps):
    assert rewards(read("step," + HEADER + "{},1,a,0,2\n{},1,a,0,1\n".format(*steps))) == [(1, 2)]


@pytest.mark.parametrize("form", ["parquet", *FRAMES])
def test_a_timestamp_column_may_be_the_step(tmp_path, form):
    steps = {"episode": [1, 1], "state": [0, 0], "action": [0, 0], "reward": [2, 1]}
    times = {"time": [datetime(2024, 1, 10), datetime(2024, 1, 9, 12)]}
    assert rewards(log_of(steps | times, form, tmp_path, step="time")) == [(1, 2)]


def test_a_date_that_could_be_read_two_ways_is_refused(read):
    with pytest.raises(ValueError, match=r"line 2: the step is '01/02/2024'.* year first"):
        read("step," + HEADER + "01/02/2024,1,a,0,1\n")


def test_json_under_any_name_and_line_ends(read):
    text = lines({}, {"episode": 2, "reward": 3})
    array = json.dumps(list(map(json.loads, text.splitlines())))
    for saved in text, text.replace("\n", "\r"), "\ufeff" + array:
        assert rewards(read(saved, "log.json")) == [(1,), (3,)]
    with pytest.raises(ValueError, match="object 2: the reward is 'x'"):
        read(array.replace("3", '"x"'), "log.json")


@pytest.mark.parametrize(
    ("text", "name"), [(HEADER, "log.csv"), (HEADER + ",,,\n", "log.csv"), ("", "log.jsonl")]
)
def test_an_empty_log_is_refused(read, text, name):
    with pytest.raises(ValueError, match=f"{name} is empty"):
        read(text, name)


@pytest.mark.parametrize("name", ["log.csv.gz", "log.jsonl.gz"])
def test_a_damaged_gz_is_never_read_as_another_log(read, name):
    rows = ({"episode": n, "reward": n * n % 97} for n in range(200))
    text = (
        lines(*rows) if "json" in name else HEADER + "".join(f"{n},a,0,{n}\n" for n in range(200))
    )
    packed = gzip.compress(text.encode(), mtime=0)
    whole = read(packed, name)
    for at in range(10, len(packed), len(packed) // 25):
        try:
            assert read(packed[:at] + bytes([packed[at] ^ 4]) + packed[at + 1 :], name) == whole
        except ValueError as error:
            assert f"cannot read {name}" in str(error)
    with pytest.raises(ValueError, match="cannot read"):
        read(packed[:-3], name)


@pytest.mark.parametrize("name", ["log.csv.gz", "log.jsonl.gz"])
def test_a_small_gz_with_a_huge_line_is_refused_unread(read, name):
    packed = gzip.compress(HEADER.encode()) + gzip.compress(b"x" * 10**7) * 500  # 5 GB.
    tracemalloc.start()
    with pytest.raises(ValueError, match="a line of over 16,777,216 characters"):
        read(packed, name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8


def folder_of(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    return folder


def test_files_of_any_formats_and_optional_columns_make_one_log(tmp_path):
    episodes = [
        mc.Episode.from_steps([("7", 0, 1), (7, 0, 2)]),
        mc.Episode.from_steps([(7, 0, 3, 0.5)], timed_out=True),
        mc.Episode.from_steps([("7", 0, 4)]),
    ]
    names = ["part-9.jsonl", "part-10.csv.gz", "run/part-1.parquet"]
    paths = [mc.write_episodes(tmp_path / n)([e]) for n, e in zip(names, episodes, strict=True)]
    for other in "_SUCCESS", ".part-9.jsonl", "README.md":
        (tmp_path / other).write_text("no log")
    mc.write_episodes(tmp_path / "empty.csv")([])
    assert list(mc.read_episodes(tmp_path)) == episodes
    assert list(mc.read_episodes(reversed(paths))) == episodes[::-1]
    with pytest.raises(ValueError, match="given twice"):
        mc.read_episodes([tmp_path, paths[0]])


def test_a_name_in_two_files_is_refused_where_it_could_mean_two_things(tmp_path):
    folder_of(tmp_path, a=HEADER + "1,a,0,1\n2,a,0,2\n", b=HEADER + "3,a,0,4\n2,b,0,3\n")
    with pytest.raises(ValueError, match=r"b\.csv, line 3: episode 2 is also at a\.csv, line 3"):
        len(mc.read_episodes(tmp_path))
    assert rewards(mc.read_episodes(tmp_path, across_files="join")) == [(1,), (2, 3), (4,)]
    assert rewards(mc.read_episodes(tmp_path, across_files="separate")) == [(1,), (2,), (4,), (3,)]


@pytest.mark.parametrize(
    ("column", "anew", "going_on"), [("step", "00", "01"), ("done", "11", "01")]
)
def test_steps_or_flags_show_whether_files_name_their_episodes_anew(
    tmp_path, column, anew, going_on
):
    def log(cells, **options):
        a, b = (f"{column},{HEADER}{cell},1,a,0,{n}\n" for n, cell in enumerate(cells))
        return rewards(mc.read_episodes(folder_of(tmp_path, a=a, b=b), **options))

    assert log(anew) == [(0,), (1,)]
    assert log(going_on, across_files="join") == [(0, 1)]
    with pytest.raises(ValueError, match='across_files="join"'):
        log(going_on, cut_short="keep")


def test_an_episode_without_a_name_does_not_run_into_the_next_file(tmp_path):
    header = "state,action,reward,done\n"
    folder_of(tmp_path, a=header + "a,0,1,1\na,0,2,0\n", b=header + "b,0,3,1\n")
    assert rewards(mc.read_episodes(tmp_path, cut_short="drop")) == [(1,), (3,)]
    assert rewards(mc.read_episodes(tmp_path, across_files="join")) == [(1,), (2, 3)]


def test_a_fault_names_its_file(tmp_path):
    folder_of(tmp_path, a=HEADER + "1,a,0,1\n", b=HEADER + "2,a,0,1\n2,a,0,\n")
    with pytest.raises(ValueError, match=r"b\.csv, line 3: the reward is missing"):
        len(mc.read_episodes(tmp_path))
    with pytest.raises(ValueError, match=r"only one of a\.csv and b\.csv has a step"):
        len(mc.read_episodes(folder_of(tmp_path, b="step," + HEADER + "0,2,a,0,1\n")))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("task", ["Blackjack-v1", "Taxi", "CartPole-v1"])
def test_a_minari_data_set_gives_the_episodes_that_were_played(tmp_path, monkeypatch, task):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    environment, buffers, played = gymnasium.make(task, max_episode_steps=2), [], []
    environment.action_space.seed(0)
    for seed in range(8):
        seen, steps, ends = [environment.reset(seed=seed)[0]], [], []
        while not (ends and any(ends[-1])):
            state, action = np.asarray(seen[-1]).tolist(), int(environment.action_space.sample())
            observation, reward, *end, _ = environment.step(action)
            steps.append((tuple(state) if isinstance(state, list) else state, action, reward))
            seen.append(observation)
            ends.append(end)
        played.append(mc.Episode.from_steps(steps, timed_out=not ends[-1][0]))
        observations = tuple(map(list, zip(*seen, strict=True))) if "jack" in task else seen
        _, actions, paid, terminations, truncations = map(
            list, [*zip(*steps, strict=True), *zip(*ends, strict=True)]
        )
        buffers.append(
            EpisodeBuffer(
                observations=observations,
                actions=actions,
                rewards=paid,
                terminations=terminations,
                truncations=truncations,
            )
        )
    data_set = minari.create_dataset_from_buffers("made/here-v0", buffers, environment)
    for log in data_set, tmp_path / "made" / "here-v0":
        assert list(mc.read_episodes(log, cut_short="keep")) == played
