"""A merge refuses the overlap that can be shown, and claims only what is true of every part."""

from itertools import combinations

import pytest
from oracle import simulator_of
from worlds import corridor

import mcpure as mc
from mcpure.envs.blackjack import Blackjack, stick_at

fold = mc.first_visit()


def stream(episodes=2000, seed=0, policy=None, task=None):
    return mc.play(policy or stick_at(20), episodes=episodes, seed=seed)(task or Blackjack())


def logged(episodes, path):
    mc.write_episodes(path)(episodes)
    return mc.read_episodes(path)


def anonymous(episodes):
    return [mc.Episode(episode.transitions) for episode in episodes]


@pytest.mark.parametrize("options", [{}, {"policy": mc.uniform, "task": simulator_of(corridor())}])
def test_the_same_episodes_in_any_form_do_not_merge(options, tmp_path):
    forms = [
        stream(**options),
        logged(stream(**options), tmp_path / "log.csv"),
        logged(stream(3000, **options), tmp_path / "grown.jsonl"),
        anonymous(stream(**options)),
        anonymous(stream(500, **options)),
    ]
    mc.save(tmp_path / "all.mcpure")([fold(form) for form in forms])
    for one, other in combinations(mc.load(tmp_path / "all.mcpure"), 2):
        with pytest.raises(ValueError, match="share episodes"):
            mc.merge(one, other)


def test_a_merged_result_remembers_how_each_part_opened():
    merged = mc.merge(fold(stream()), fold(stream(seed=1)), fold(anonymous(stream(seed=2))))
    for seed in range(3):
        with pytest.raises(ValueError, match="share episodes"):
            merged.merge(fold(anonymous(stream(seed=seed))))
    assert merged.merge(fold(anonymous(stream(seed=3)))).episodes == 8000


@pytest.mark.parametrize("episodes", [anonymous(stream(20)), anonymous(stream(1)) * 5000])
def test_equal_episodes_that_may_be_chance_still_merge(episodes):
    assert mc.merge(fold(episodes), fold(episodes)).episodes == 2 * len(episodes)


def test_a_fold_of_the_same_episodes_is_the_same_value(tmp_path):
    for name in "ab":
        mc.save(tmp_path / name)(fold(anonymous(stream())))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_merge_with_a_log_names_no_policy(tmp_path):
    log = logged(stream(seed=1, policy=mc.uniform), tmp_path / "log.csv")
    for merged in (mc.merge(fold(stream()), fold(log)), mc.merge(fold(log), fold(stream()))):
        assert "stick_at" not in repr(merged) and "Blackjack" not in merged.origin.environment
