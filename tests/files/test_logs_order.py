"""However a log's rows are ordered, it has the episodes that grouping them in a dict gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mcpure as mc
from mcpure.files.logs import ordering, step_store
from mcpure.files.logs.validating_parser import ValidatingParser

HEADER = "episode,step,state,action,reward,truncated\n"


def saved(folder, rows, between=""):
    path = folder / "log.csv"
    path.write_text(HEADER + "".join(",".join(map(str, row)) + "\n" + between for row in rows))
    return path


def grouped(rows):
    episodes = {}
    for name, *rest in rows:
        episodes.setdefault(name, []).append(rest)
    whole = (sorted(steps) for steps in episodes.values() if not any(s[-1] for s in steps))
    return [mc.Episode.from_steps([step[1:4] for step in steps]) for steps in whole]


names = st.sampled_from([*"019ab", "01", "10", "a1", "a01", "1a", "9" * 19, "8" + "9" * 18, "1.1"])
steps = st.integers(-3, 9) | st.sampled_from([0.25, 0.5, 0.75])
cut = st.sampled_from([0] * 9 + [1])
logs = st.lists(
    st.tuples(names, steps, st.sampled_from("xyz"), st.integers(0, 1), st.integers(0, 99), cut),
    unique_by=lambda row: row[:2],
    max_size=30,
).filter(grouped)


@settings(max_examples=60, deadline=None)
@given(logs, st.booleans(), st.sampled_from(["", ",,,,,\n", " \n"]))
def test_rows_in_any_order_give_the_same_episodes(tmp_path_factory, rows, tidy, between):
    rows = sorted(rows) if tidy else rows
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "ROWS_IN_MEMORY", 4)
        patch.setattr(step_store, "BATCH_STEPS", 2)
        log = mc.read_episodes(
            saved(tmp_path_factory.mktemp("log"), rows, between), cut_short="drop"
        )
        assert list(log) == grouped(rows)


@pytest.mark.parametrize("length", [3, 5000])
def test_a_large_shuffled_log_gives_the_bits_of_the_sorted_one(length):
    random, size = np.random.default_rng(0), 300_000
    episode, step = np.divmod(random.permutation(size), length)
    columns = {"episode": episode, "step": step, "state": random.integers(500, size=size)}
    columns |= {"action": step % 2, "reward": random.normal(size=size)}
    order = np.lexsort((step, np.unique(episode, return_index=True)[1][episode]))
    in_order = {name: column[order] for name, column in columns.items()}
    shuffled, tidy = (mc.first_visit()(mc.read_episodes(log)) for log in (columns, in_order))
    assert (
        shuffled.statistics == tidy.statistics
        and shuffled.origin.episode_ranges == tidy.origin.episode_ranges
    )


def test_long_episodes_side_by_side_are_sorted_a_share_at_a_time(monkeypatch):
    monkeypatch.setattr(ordering, "ROWS_IN_MEMORY", 1000)
    step, name = np.divmod(np.arange(100_000, dtype=np.uint64), 200)
    rows = {"name": name, "step": step, "row": np.arange(len(step)), "pair": step}
    chunks = list(ordering.in_order([rows]))
    assert max(len(chunk["pair"]) for chunk in chunks) <= 2000
    assert np.concatenate([chunk["pair"] for chunk in chunks]).tolist() == [*range(500)] * 200


def test_interleaving_empty_rows_and_dropping_keep_to_the_quick_way(tmp_path, monkeypatch):
    monkeypatch.setattr(ValidatingParser, "query", None)
    rows = [(2, 1, "x", 0, 1, 0), (1, 0, "y", 0, 2, 1), (2, 0, "z", 0, 3, 0)]
    log = mc.read_episodes(saved(tmp_path, rows, ",,,,,\n"), cut_short="drop")
    assert list(log) == grouped(rows)
    assert mc.first_visit()(log).statistics.index.states == ("z", "x")


def test_a_log_with_no_cut_episode_keeps_to_the_quick_way(tmp_path, monkeypatch):
    monkeypatch.setattr(ValidatingParser, "query", None)
    assert len(mc.read_episodes(saved(tmp_path, [(1, 0, "x", 0, 1, 0)]))) == 1


@pytest.mark.parametrize("between", ["", "\r\n"], ids=["quick", "careful"])
def test_steps_may_be_nanoseconds(tmp_path, between):
    rows = [(1, 1_700_000_000_000_000_000 + tick, "x", 0, tick, 0) for tick in (2, 1)]
    assert list(mc.read_episodes(saved(tmp_path, rows, between))) == grouped(rows)
