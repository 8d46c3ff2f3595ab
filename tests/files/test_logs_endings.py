"""A log's flags say where and how its episodes end."""

from itertools import product

import numpy as np
import pytest
from log_cases import HEADER, rewards

import mcpure as mc

FLAGS = ("terminated", "truncated", "timed_out", "done")


def ending(flags):
    """The manual's table."""
    if flags.get("terminated"):
        return "complete"
    if flags.get("truncated"):
        return "cut short"
    if flags.get("timed_out"):
        return "timed out"
    unfinished = "terminated" in flags or flags.get("done") is False
    return "cut short" if unfinished else "complete"


@pytest.mark.parametrize("absent", [(), ("terminated",), ("terminated", "done"), ("done",)])
def test_every_combination_of_flags_ends_an_episode_as_the_manual_says(absent):
    names = [flag for flag in FLAGS if flag not in absent]
    cases = [dict(zip(names, on, strict=True)) for on in product([False, True], repeat=len(names))]
    episode = np.arange(2 * len(cases)) // 2
    log = {"episode": episode, "state": episode, "action": episode, "reward": episode}
    log |= {name: [flag for case in cases for flag in (False, case[name])] for name in names}
    endings = list(map(ending, cases))
    kept, dropped = (mc.read_episodes(log, cut_short=choice) for choice in ("keep", "drop"))
    assert [each.timed_out for each in kept] == [how != "complete" for how in endings]
    assert [each.states[0] for each in dropped] == [
        number for number, how in enumerate(endings) if how != "cut short"
    ]
    with pytest.raises(ValueError, match=rf"cut short.*\({endings.count('cut short')} in all"):
        len(mc.read_episodes(log))


def test_an_unfinished_last_episode_is_cut_short(read):
    text = "done," + HEADER + "0,1,hall,go,-1\n1,1,room,go,-2\n0,2,hall,go,-1\n"
    with pytest.raises(
        ValueError, match=r"line 4: no flag ends episode 2: it was cut short.*done=None"
    ):
        read(text)
    assert rewards(read(text, cut_short="drop")) == [(-1, -2)]
    assert rewards(read(text, done=None)) == [(-1, -2), (-1,)]


def test_flags_part_the_episodes_of_a_log_that_names_none(read):
    text = "state,action,reward,Over,timed_out\na,0,1,no,\nb,0,2,yes,\na,0,3,,1\na,0,4,yes,\n"
    for flag in "done", "terminated":
        episodes = read(text, **{flag: "over"})
        assert rewards(episodes) == [(1, 2), (3,), (4,)]
        assert [episode.timed_out for episode in episodes] == [False, True, False]
    with pytest.raises(ValueError, match=r"no column 'episode' among .*done="):
        read(text)
    with pytest.raises(ValueError, match="'done' is a flag"):
        read(text.replace("Over", "done"), episode="done")


@pytest.mark.parametrize("flag", ["done", "terminated"])
@pytest.mark.parametrize("between", ["", "1,2,a,0,9\n"], ids=["together", "interleaved"])
def test_rows_after_an_end_are_refused(read, flag, between):
    text = f"{flag},{HEADER}0,1,a,0,1\n1,1,b,0,2\n{between}0,1,a,0,3\n1,1,b,0,4\n"
    line = 5 if between else 4
    with pytest.raises(ValueError, match=f"line {line}: .* after its end at line 3.*{flag}=None"):
        read(text)


def test_an_episode_that_is_finished_later_in_the_file_is_whole(read):
    text = "step,done," + HEADER + "1,1,7,b,0,2\n0,1,8,a,0,5\n0,0,7,a,0,1\n"
    assert rewards(read(text)) == [(1, 2), (5,)]


@pytest.mark.parametrize("named", [False, True])
def test_episodes_longer_than_a_chunk_end_rightly(named):
    lengths = np.array([3, 300_000, 2, 150_000, 1])
    episode = np.repeat(np.arange(5), lengths)
    last = np.append(np.diff(episode) > 0, True)
    log = {"state": episode, "action": episode, "reward": np.ones(len(episode)), "done": last}
    log |= {"truncated": last & (episode == 3)} | ({"episode": episode} if named else {})
    values = mc.first_visit()(mc.read_episodes(log, cut_short="drop"))
    assert {state: value.mean for state, value in values.items()} == {0: 3, 1: 3e5, 2: 2, 4: 1}


def test_a_logs_batches_can_be_read_twice(read, tmp_path):
    read("truncated,done," + HEADER + "1,1,1,a,0,1\n0,1,2,a,0,1\n", cut_short="keep")
    log = mc.read_episodes(tmp_path / "log.csv", cut_short="keep")
    for _ in range(2):
        assert [batch.timed_out.tolist() for batch in log.batches()] == [[True, False]]


def test_an_error_names_no_episode_where_the_log_does_not(read):
    with pytest.raises(ValueError, match="line 3: no flag ends the episode: it was cut short"):
        read("state,action,reward,done\na,0,1,1\na,0,1,0\n")
