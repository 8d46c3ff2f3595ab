"""The distribution of returns equals that of the sorted returns, however they are folded."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st
from worlds import bandit, corridor

import mcpure as mc
from mcpure.algorithms.return_distribution import CountReturns
from mcpure.envs.blackjack import Blackjack, stick_at
from mcpure.statistics.histogram import MOST_BINS, REPLICATES
from mcpure.statistics.moments import summary
from pipelines.risk_coverage import GROUP, TASKS, Drawn, figures, shared_luck

FOLD = CountReturns(1.0)


def source(returns):
    returns = np.array(returns, float)
    return Drawn(lambda rng, size: returns, returns.size, 0)


def of(returns):
    return mc.return_distribution()(source(returns))


def worst(returns, share):
    """The mean of the lowest `share`, with a part of the return on the edge."""
    weights = np.clip(share * len(returns) - np.arange(len(returns)), 0, 1)
    return np.average(np.sort(returns), weights=weights)


@settings(deadline=None, max_examples=50)
@given(
    st.lists(st.integers(-3, 3) | st.floats(-1e9, 1e9, width=32), min_size=2, max_size=80),
    st.integers(1, 64).map(lambda n: n / 64),
)
def test_few_returns_give_the_figures_of_the_sorted_list(returns, share):
    result, near = of(returns), {"rel": 1e-9, "abs": 1e-12 * max(map(abs, returns))}
    assert result.relative_error == 0
    assert result.values.tolist() == sorted(set(returns))
    assert float(result.quantile(share)) == sorted(returns)[math.ceil(share * len(returns)) - 1]
    assert float(result.cdf(returns[0])) == np.mean(np.array(returns) <= returns[0])
    assert float(result.cvar(share)) == pytest.approx(worst(returns, share), **near)
    assert result.std == pytest.approx(np.std(returns, ddof=1), **near)
    for figure in (result.quantile(share), result.cdf(returns[0]), result.cvar(share)):
        low, high = figure.interval()
        assert low - near["abs"] <= float(figure) <= high + near["abs"]


@pytest.mark.parametrize(
    ("draw", "error"),
    [
        (lambda rng, n: rng.normal(size=n), 1e-3),
        (lambda rng, n: 1e9 + rng.normal(size=n), 1e-12),
        (lambda rng, n: rng.choice([-1, 1], n) * 10 ** rng.uniform(-9, 9, n), 2**-8),
        (lambda rng, n: rng.choice([-1, 1], n) * 10 ** rng.uniform(-300, 70, n), 2**-3),
    ],
)
def test_many_returns_fit_the_bins_within_the_stated_error(draw, error):
    returns = draw(np.random.default_rng(0), 100_000)
    result = of(returns)
    assert len(result.values) <= MOST_BINS[1]
    assert 0 < result.relative_error <= error
    rounded = np.repeat(result.values, (result.probabilities * len(returns)).round().astype(int))
    assert (abs(rounded - np.sort(returns)) <= result.relative_error * abs(rounded)).all()
    assert result.std == pytest.approx(returns.std(ddof=1))
    assert float(result.cvar(0.05)) == pytest.approx(worst(returns, 0.05), rel=error)


def test_a_common_return_among_many_stays_exact():
    result = of([-0.1] * 20_000 + [*np.random.default_rng(0).uniform(0, 9, 60_000)])
    assert result.relative_error
    assert (float(result.quantile(0.1)), float(result.cdf(-0.1))) == (-0.1, 0.25)


def test_a_figure_is_a_number_with_an_interval():
    share = pickle.loads(pickle.dumps(of([1, 2, 3, 4]).cdf(1)))
    assert (f"{share:.0%}", share < 0.3, 1 - share) == ("25%", True, 0.75)
    assert f"{share}" == "Statistic({}, interval=({}, {}))".format(*share.written())
    assert share.interval(0.5)[0] > share.interval()[0]


def test_a_return_off_by_rounding_counts_as_the_round_number():
    assert float(of([0.1 + 0.2, 1]).cdf(0.3)) == 0.5


@pytest.mark.parametrize("shape", [(90_000,), (4500, GROUP)])
def test_merging_equals_counting_in_one_go(shape):
    returns = np.random.default_rng(1).normal(size=shape)
    cuts = [len(returns) // 900, len(returns) // 9]
    batches = [next(source(part).batches()) for part in np.split(returns, cuts)]
    parts = [pickle.loads(pickle.dumps(FOLD.step(FOLD.init(), batch))) for batch in batches]
    merged = FOLD.result(reduce(FOLD.merge, parts, FOLD.init()))
    stepped = FOLD.result(reduce(FOLD.step, batches, FOLD.init()))
    assert merged.histogram == stepped.histogram == of(returns).statistics.histogram


def test_episodes_listed_once_count_as_often_as_they_were_played():
    returns, played = np.array([5.0, -1, 2]), np.array([2, 2, 1, 2] * GROUP, np.uint32)
    listed = next(source(returns).batches())._replace(
        played=played, copies=np.bincount(played).astype(np.uint32), timed_out=played < 0
    )
    for shape in (-1,), (-1, GROUP):
        (each,) = source(returns[played].reshape(shape)).batches()
        once = listed._replace(group=each.group)
        one, other = (FOLD.result(FOLD.step(FOLD.init(), batch)) for batch in (once, each))
        assert one.histogram == other.histogram
        np.testing.assert_allclose(summary(one.moments), summary(other.moments))


@pytest.mark.parametrize("groups", [REPLICATES - 28, 30 * REPLICATES])
def test_a_group_of_equal_returns_says_as_much_as_one_episode(groups):
    returns = np.random.default_rng(2).normal(size=groups)
    alone, grouped = of(returns), of(np.repeat(returns[:, None], GROUP, axis=1))
    assert (grouped.groups, grouped.episodes) == (groups, groups * GROUP)
    assert grouped.episode_return.stderr == pytest.approx(alone.episode_return.stderr)
    noise = 4 / math.sqrt(2 * REPLICATES) if groups > REPLICATES else 1e-9
    for name in ("cdf", "cvar(0.25)"):
        widths = [np.diff(figures(result, 0)[name].interval()) for result in (alone, grouped)]
        assert widths[1] == pytest.approx(widths[0], rel=noise)


def test_groups_do_not_merge_with_independent_episodes():
    with pytest.raises(ValueError, match="come in groups"):
        of([1, 2]).merge(mc.return_distribution()(Drawn(shared_luck, GROUP, seed=1)))


@pytest.mark.parametrize("task", ["a loss in 5.2% of episodes", "normal", "groups, whole numbers"])
def test_intervals_hold_the_truth(task):
    runs, truth = 100, figures(TASKS[task](1_000_000, 0), -1)
    samples = [figures(TASKS[task](4000, seed), -1) for seed in range(1, runs + 1)]
    for name, true in truth.items():
        low, high = np.array([sample[name].interval() for sample in samples]).T
        held = np.mean((low <= float(true)) & (float(true) <= high))
        assert held >= 0.95 - 3.5 * math.sqrt(0.95 * 0.05 / runs), name


@pytest.mark.parametrize(
    ("task", "policy", "gamma"),
    [(Blackjack(), stick_at(20), 1), (corridor(time_limit=9), mc.uniform, 0.9)],
)
def test_a_stream_gives_what_its_episodes_give(task, policy, gamma):
    stream = mc.play(policy, episodes=3000)(task)
    result, values = mc.return_distribution(gamma)(stream), mc.first_visit(gamma)(stream)
    returns = [mc.returns(episode, gamma)[0] for episode in stream]
    assert result.statistics.histogram == of(returns).statistics.histogram
    assert result.episode_return.mean == pytest.approx(values.episode_return.mean)
    assert result.episode_return.stderr == pytest.approx(values.episode_return.stderr)
    assert result.timed_out == values.timed_out


def test_workers_resuming_and_storing_change_no_bit(tmp_path):
    task = mc.tabulate(mc.Model(0, [0, 1], noisy_step, time_limit=30))
    stream = mc.play(mc.uniform, episodes=200_000)(task)
    assert stream.sampler.span < 150_000
    whole = mc.return_distribution(0.9)(stream)
    assert whole.relative_error
    with ThreadPoolExecutor(2) as pool:
        assert mc.return_distribution(0.9, executor=pool)(stream) == whole
    kept = mc.return_distribution(0.9, checkpoint=tmp_path / "kept")
    kept(evolve(stream, episodes=150_000))
    assert kept(stream) == whole == mc.load(tmp_path / "kept")


def noisy_step(state, action):
    return {(action, 0): 0.5, (-0.3, 0): 0.5}


def test_results_merge_unless_they_share_episodes():
    streams = [mc.play(stick_at(20), episodes=500, seed=seed)(Blackjack()) for seed in (0, 1)]
    one, other = map(mc.return_distribution(), streams)
    both = mc.return_distribution()([*streams[0], *streams[1]])
    assert mc.merge(one, other).statistics.histogram == both.statistics.histogram
    assert mc.merge(one, other).std == pytest.approx(both.std)
    with pytest.raises(ValueError, match="share episodes"):
        mc.merge(one, one)
    with pytest.raises(TypeError, match="a distribution"):
        mc.merge(one, mc.first_visit()(streams[1]))


def test_a_small_sample_does_not_rule_out_a_rare_loss():
    result = mc.return_distribution()(
        mc.play(mc.uniform, episodes=20)(bandit({0: 1 - 1e-9, -9: 1e-9}))
    )
    assert result.quantile(0.01).interval() == result.cvar(0.01).interval() == (-9, 0)
    assert result.cdf(-1).interval()[1] > 0.1


@pytest.mark.parametrize("returns", [[], [3], [[1, 2] * (GROUP // 2)]])
def test_next_to_no_episodes_print_and_store(returns, tmp_path):
    result = mc.save(tmp_path / "kept")(of(returns))
    assert mc.load(tmp_path / "kept") == result
    assert f"{np.size(returns)} episode" in repr(result)
    if returns:
        assert result.cvar(0.5).interval() == (-math.inf, math.inf)
    else:
        with pytest.raises(ValueError, match="without episodes"):
            result.quantile(0.5)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"counts": [[1, 1]]}, "do not fit their counts"),
        ({"groups": 2}, "do not fit their counts"),
        ({"low": [1, 3, 2]}, "do not rise"),
        ({"high": [1, 2, math.nan]}, "do not rise"),
        ({"counts": [[4, 0, -1]]}, "impossible count"),
        ({"counts": [[1, 1, 2]]}, "do not fit the moments"),
    ],
)
def test_a_damaged_histogram_is_refused(damage, message, tmp_path):
    result = of([1, 2, 3])
    statistics = evolve(result.statistics, histogram=evolve(result.statistics.histogram, **damage))
    mc.save(tmp_path / "kept")(evolve(result, statistics=statistics))
    with pytest.raises(ValueError, match=message):
        mc.load(tmp_path / "kept")


@pytest.mark.parametrize("share", [0, 5, -0.1, math.nan])
def test_a_share_is_above_0_and_at_most_1(share):
    with pytest.raises(ValueError, match="the share must be"):
        of([1, 2]).cvar(share)


def test_an_estimate_serves_as_the_point_of_the_cdf():
    returns = of([0, 0, 0, 8])
    assert returns.cdf(returns.episode_return) == 0.75
