"""Episodes that depend on each other within a group count as one sample."""

import numpy as np
import pytest

import mcpure as mc


@pytest.mark.parametrize("fold", [mc.first_visit(), mc.every_visit()], ids=repr)
@pytest.mark.parametrize("size", [7, 20_000])
def test_copies_within_a_group_add_no_precision(fold, size):
    rewards = np.random.default_rng(0).normal(size=70_000 // size).tolist()
    alone = [mc.Episode.from_steps([("a", 0, 1), ("a", 1, reward)]) for reward in rewards]
    grouped = fold(
        mc.Episode(episode.transitions, group=group)
        for group, episode in enumerate(alone)
        for _ in range(size)
    )
    plain = fold(alone)
    for read in (lambda r: r.episode_return, lambda r: r.v["a"], lambda r: r.q["a", 1]):
        assert read(grouped).interval() == pytest.approx(read(plain).interval())
        assert read(grouped).count == size * read(plain).count
