"""Results know just which episodes went into them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from worlds import corridor

import mcpure as mc
from mcpure.provenance.episode_ranges import EpisodeSet, share_episodes

EPISODES = list(mc.play(mc.uniform, episodes=40)(corridor(2)))
numbers = st.lists(st.integers(0, 39), min_size=1, max_size=12)


@given(st.lists(st.lists(numbers, min_size=1, max_size=3), max_size=3), st.sampled_from([0, 2**40]))
def test_sides_share_episodes_just_when_their_sets_do(sides, offset):
    def run(batches):
        seen = EpisodeSet()
        for batch in batches:
            seen.add([offset + number for number in batch])
        start, stop, skipped = seen.run()
        return [((7, start, stop), skipped)]

    sets = [set().union(*batches) for batches in sides]
    overlap = sum(map(len, sets)) > len(set().union(*sets))
    assert share_episodes(*map(run, sides)) == overlap


@given(numbers, numbers, numbers)
def test_filtered_results_merge_just_when_they_share_nothing(tmp_path_factory, one, two, three):
    two = [number for number in two if number not in one]
    first, second, third = (mc.first_visit()([EPISODES[i] for i in s]) for s in (one, two, three))
    path = tmp_path_factory.getbasetemp() / "filtered.mcpure"
    mc.save(path)(mc.merge(first, second))
    if set(three).isdisjoint(one + two):
        assert mc.merge(mc.load(path), third).episodes == len(one + two + three)
    else:
        with pytest.raises(ValueError, match="share episodes"):
            mc.merge(mc.load(path), third)


def test_a_filter_costs_a_bit_an_episode():
    stream = mc.play(mc.uniform, episodes=40_000)(corridor(2))
    origin = mc.first_visit()(each for each in stream if each.number % 3 == 0).origin
    assert origin.episode_ranges == ((0, 0, 40_000),) and list(map(len, origin.skipped)) == [5000]
