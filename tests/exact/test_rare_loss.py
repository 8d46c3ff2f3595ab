"""A sample that has missed a rare, large loss does not look precise."""

import pytest
from toolz import pipe
from worlds import bandit, corridor

import mcpure as mc

RISKY = bandit({-1e5: 1e-4, 0: 0.49995, 1: 0.49995})
TRUTH = -10 + 0.49995


@pytest.mark.parametrize("episodes", [100, 1577, 10_000])
def test_the_interval_holds_the_truth(episodes):
    stages = mc.play(mc.uniform, episodes=episodes), mc.first_visit()
    ends = [result.episode_return.interval() for result in mc.repeat(*stages, seeds=100)(RISKY)]
    assert sum(low <= TRUTH <= high for low, high in ends) >= 88  # Three deviations below 95.


@pytest.mark.parametrize("states", [(), tuple(RISKY.start())])
def test_until_goes_on_to_its_cap(states):
    stages = mc.play(mc.uniform, episodes=5000), mc.until(0.05, states=states)
    with pytest.warns(RuntimeWarning, match="cap"):
        assert pipe(RISKY, *stages).episodes == 5000


def test_a_comparison_allows_for_one_policys_rare_loss():
    model = bandit({-1e5: 1e-4, 0: 0.49995, 1: 0.49995}, {0: 0.5, 1: 0.5})
    stages = (mc.compare(lambda s: 0, lambda s: 1, episodes=1577, seed=s) for s in range(100))
    ends = [stage(model).interval() for stage in stages]
    assert sum(low <= TRUTH - 0.5 <= high for low, high in ends) >= 88


@pytest.mark.parametrize("episodes", [300, 3000])
def test_an_ordinary_sample_keeps_its_own_error(episodes):
    for seed in range(10):
        stream = mc.play([1] * 5, episodes=episodes, seed=seed)(corridor())
        own = mc.first_visit()(stream).v[0]
        assert mc.first_visit()(stream).episode_return.stderr == pytest.approx(own.stderr)


def test_one_loss_too_many_does_not_cut_off_the_truth():
    results = mc.repeat(mc.play(mc.uniform, episodes=1577), mc.first_visit(), seeds=50)(RISKY)
    unlucky = [result.episode_return for result in results if result.episode_return.mean < TRUTH]
    assert unlucky and all(estimate.interval()[1] > TRUTH for estimate in unlucky)
