"""Estimates from the model counted from episodes: fitted, cross-fitted, and their differences."""

import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st
from off_policy_cases import GRID, TEN_TIMED, holds, leaning, mostly_one, records, slippery
from oracle import assert_holds, simulator_of
from scipy.stats import binom
from worlds import gammas

import mcpure as mc


def fitted(target, gamma=1.0, **settings):
    return mc.off_policy(target, "fitted", gamma, **settings)


def log_of(*episodes, timed_out=False):
    return [mc.Episode.from_steps(steps, timed_out=timed_out) for steps in episodes]


def plainly_counted(log):
    outcomes = defaultdict(Counter)
    for episode in log:
        later = [*(step.state for step in episode.transitions[1:]), mc.END]
        for step, after in zip(episode, later, strict=True):
            outcomes[step.state, step.action][step.reward, after] += 1
    starts = Counter(episode.transitions[0].state for episode in log)

    def shares(counter):
        return {key: count / counter.total() for key, count in counter.items()}

    return mc.Model(shares(starts), [0, 1], lambda *pair: shares(outcomes[pair]))


@given(gammas, st.integers(0, 1000))
def test_it_is_the_targets_exact_value_on_the_model_counted(gamma, seed):
    log = records(slippery(), 40, seed)
    result = fitted(mostly_one, gamma)(iter(log))
    for model in (plainly_counted(log), mc.fit_model(min_count=1)(log)):
        exact = mc.exact.evaluate(model, mostly_one, gamma)
        assert result.episode_return.mean == pytest.approx(exact.episode_return)
        assert {s: e.mean for s, e in result.v.items()} == pytest.approx(dict(exact.v))
        assert {p: e.mean for p, e in result.q.items()} == pytest.approx(dict(exact.q))


def test_it_needs_no_probabilities_and_says_what_it_assumes():
    log = log_of(*[[(s.state, s.action, s.reward) for s in e] for e in records(GRID, 1000)])
    result = fitted(leaning(0.4))(log)
    low, high = result.episode_return.interval(0.999)
    assert low < mc.exact.evaluate(GRID, leaning(0.4)).episode_return < high < low + 5
    assert "Markov" in repr(result)


@pytest.mark.parametrize("estimator", ["fitted", "doubly_robust"])
@pytest.mark.parametrize("time_limit", [None, 4])
def test_values_hold_the_truth_under_a_time_limit_too(time_limit, estimator):
    stream = mc.play(mc.uniform, episodes=100_000)(slippery(time_limit))
    result = mc.off_policy(mostly_one, estimator, 0.9)(stream)
    exact = mc.exact.of(result)
    assert_holds(result.v, exact.v)
    assert_holds(result.q, exact.q)
    assert_holds({0: result.episode_return}, {0: exact.episode_return})
    assert result.episode_return.stderr < 0.05


def test_the_standard_error_is_the_spread_over_logs():
    table, fold = slippery(6), fitted(mostly_one)
    results = [fold(mc.play(mc.uniform, episodes=500, seed=seed)(table)) for seed in range(100)]
    for estimates in ([r.episode_return for r in results], [r.v[2] for r in results]):
        typical = math.sqrt(np.mean([each.stderr**2 for each in estimates]))
        assert typical == pytest.approx(np.std(np.array(estimates)), rel=3.5 / math.sqrt(200))


def test_a_stream_a_simulators_records_and_a_log_agree(tmp_path):
    stream, fold = mc.play(mc.uniform, episodes=300)(simulator_of(slippery(5))), fitted(mostly_one)
    mc.write_episodes(path := tmp_path / "log.csv")(stream)
    means = [fold(each).v[1].mean for each in (stream, list(stream), mc.read_episodes(path))]
    assert means == pytest.approx([means[0]] * 3)


def test_a_time_out_is_no_end():
    log = records(TEN_TIMED, 50)
    assert fitted(mostly_one)(log).v[0].mean == pytest.approx(9)
    assert fitted(mostly_one, time_limit=30)(log).episode_return.mean == pytest.approx(27)
    assert fitted(mostly_one, 0.5, time_limit=math.inf)(log).v[0].mean == pytest.approx(1.8)
    assert mc.exact.solve(mc.fit_model()(log)).episode_return == pytest.approx(10)
    assert mc.off_policy(mostly_one, "doubly_robust")(log).v[0].mean == pytest.approx(9)


def test_a_time_limit_that_no_episode_reached_widens_the_interval():
    """The behaviour soon quits, and the target goes on until the limit stops it."""
    step = {0: {(0, mc.END): 1}, 1: {(1, "s"): 0.98, (1, mc.END): 0.02}}
    model = mc.Model("s", [0, 1], lambda _, action: step[action], time_limit=30)
    log, truth = records(model, 20_000), mc.exact.evaluate(model, {"s": 1}).episode_return
    estimate = fitted({"s": 1})(log).episode_return
    assert holds(estimate, truth) and holds(estimate, 50, 0.999) and "time limit" in estimate.caveat
    for limit, value in ((30, truth), (math.inf, 50)):
        told = fitted({"s": 1}, time_limit=limit)(log).episode_return
        assert holds(told, value, 0.999) and told.stderr < value / 10 and not told.caveat


def test_an_episode_with_no_step_is_refused():
    with pytest.raises(ValueError, match="no step"):
        fitted({"s": 0})([mc.Episode(()), *log_of([("s", 0, 1)])])


def test_time_outs_at_different_steps_need_a_time_limit():
    log = log_of([("s", 0, 1)] * 3, [("s", 0, 1)] * 5, timed_out=True)
    with pytest.raises(ValueError, match=r"after 3 steps.*for 5.*time_limit="):
        fitted({"s": 0})(log)
    assert fitted({"s": 0}, time_limit=4)(log).episode_return == 4


@pytest.mark.parametrize("hidden", [0, 10])
def test_what_was_never_tried_may_be_at_either_bound(hidden):
    log = log_of(*[[("a", 0, 0), ("b", 0, 1)]] * 300, *[[("a", 0, 2)]] * 300)
    target = {"a": 0, "b": {0: 0.6, 1: 0.4}}
    result = fitted(target, bounds=(0, 10))(log)
    assert result.diagnostics.untried_episodes == pytest.approx(0.2)
    assert result.diagnostics.untried_visits == pytest.approx(0.2 / 1.5)
    estimate = result.episode_return
    assert holds(estimate, 1 + 0.5 * (0.6 + 0.4 * hidden)) and "20% of" in estimate.caveat
    assert not holds(estimate, 1) and not holds(estimate, 3.7)
    assert not result.q["b", 0].caveat and ("b", 1) not in result.q
    unbounded = fitted(target)(log).episode_return
    assert unbounded.interval() == (-math.inf, math.inf) and "give bounds" in unbounded.caveat


@pytest.mark.parametrize("estimator", ["fitted", "weighted"])
def test_an_arm_that_never_paid_may_yet_pay_now_and_then(estimator):
    """An arm that pays one time in 150 fails 300 tries in one log of seven."""
    log = log_of(*[[("s", "dry", 0, 0.5)], [("s", "wet", 1, 0.5)]] * 300)
    for bounds in (None, (0, 1)):
        assert holds(mc.off_policy({"s": "dry"}, estimator, bounds=bounds)(log).v["s"], 1 / 150)


def test_a_few_tries_may_have_missed_the_way_to_a_reward():
    """A step upstream works 3 times in 10, and the source, which no episode reached, pays 1."""
    log = log_of(*[[("bank", "rest", 0.01)]] * 200, *[[("bank", "swim", 0)]] * 3)
    assert holds(fitted({"bank": "swim"}, bounds=(0, 1))(log).episode_return, 0.3)


def test_a_target_that_never_ends_on_the_model_has_no_interval():
    log = log_of(*[[("s", "stay", -1), ("s", "go", 0)]] * 40)
    assert fitted({"s": "stay"})(log).episode_return.stderr == math.inf
    assert fitted({"s": "stay"}, 0.5)(log).episode_return.mean == pytest.approx(-2)


def test_the_target_needs_an_action_only_where_it_goes():
    log = log_of(*[[("a", 0, 1)], [("a", 1, 0), ("b", 0, 5)]] * 20)
    assert fitted({"a": 0})(log).episode_return == 1
    with pytest.raises(KeyError, match="no entry for state 'b'"):
        fitted({"a": 1})(log)


def test_a_group_is_the_unit_of_error():
    rng = np.random.default_rng(0)
    alike = [log_of(*[[("s", 0, reward)]] * 25) for reward in rng.normal(size=400).tolist()]
    grouped = [evolve(episode, group=i) for i, group in enumerate(alike) for episode in group]
    assert fitted({"s": 0})(grouped).episode_return.stderr == pytest.approx(1 / 20, rel=0.45)


def test_cross_fitting_adds_no_bias_even_where_states_are_not_markov():
    """The last reward is the first action, which the state does not show."""
    model = mc.Model(
        (0, 0), [0, 1], lambda s, a: {(s[1], mc.END) if s[0] else (0, (1, a)): 1},
        observe=lambda state: state[0],
    )  # fmt: skip
    log = records(model, 2000)
    assert holds(mc.off_policy(mostly_one, "doubly_robust")(log).episode_return, 0.9, 0.999)
    assert fitted(mostly_one)(log).episode_return < 0.6


@pytest.mark.parametrize("estimator", ["fitted", "doubly_robust", "weighted"])
def test_results_store_with_their_intervals_and_diagnostics(estimator, tmp_path):
    stream = mc.play(mc.uniform, episodes=12)(GRID)
    for episodes in (stream, list(stream), []):
        result = mc.off_policy(leaning(0.3), estimator)(episodes)
        mc.save(path := tmp_path / f"{len(episodes)}{type(episodes).__name__}.mcpure")(result)
        loaded = mc.load(path)
        assert loaded == result and loaded.diagnostics == result.diagnostics
        assert (loaded.episode_return, dict(loaded.q)) == (result.episode_return, dict(result.q))


def test_fitted_results_say_why_they_neither_merge_nor_resume():
    one, other = (fitted(mostly_one)(records(TEN_TIMED, 5, seed)) for seed in (0, 1))
    with pytest.raises(ValueError, match="a model of its own episodes"):
        mc.merge(one, other)
    with pytest.raises(ValueError, match="cannot resume, since"):
        fitted(mostly_one, resume=one)


def test_each_point_of_a_scan_is_the_fit_of_the_episodes_so_far():
    playing = lambda episodes: mc.play(mc.uniform, episodes=episodes)(slippery(4))  # noqa: E731
    scanned = {r.episodes: r for r in mc.scan(fitted(mostly_one), every=50)(playing(200))}
    assert dict(scanned[100].q) == dict(fitted(mostly_one)(playing(100)).q)


def test_a_learned_policy_keeps_to_well_tried_actions_and_is_judged_on_other_episodes():
    def log(lucky):
        return log_of(*[[("s", "safe", 1)]] * 12, *[[("s", "rare", lucky)]] * 9)

    solution = mc.exact.solve(mc.fit_model()(log(5)))
    assert solution.policy["s"] == "safe" and "optimistic" in repr(solution)
    assert mc.exact.solve(mc.fit_model(min_count=9)(log(5))).policy["s"] == "rare"
    with pytest.raises(ValueError, match="learned from these very episodes"):
        fitted(solution.policy)(log(5)[::-1])
    assert fitted(solution.policy)(log(0)).episode_return == 1


def test_a_fitted_model_keeps_a_way_to_the_end():
    log = log_of(*[[("s", "stay", -1)] * 5 + [("s", "go", -1)]] * 3)
    assert mc.exact.solve(mc.fit_model()(log)).policy["s"] == "go"


@pytest.mark.parametrize("estimator", ["fitted", "weighted", "doubly_robust"])
def test_two_targets_on_one_log_share_their_luck(estimator):
    table, seeds = slippery(4), 40
    first, second = (lambda _, p=p: {0: 1 - p, 1: p} for p in (0.65, 0.6))
    a, b = (mc.exact.evaluate(table, target).episode_return for target in (first, second))
    logs = [mc.play(mc.uniform, episodes=1000, seed=seed)(table) for seed in range(seeds)]
    differences = [mc.compare(first, second, estimator=estimator)(log) for log in logs]
    assert sum(holds(each, a - b) for each in differences) >= binom.ppf(0.001, seeds, 0.95)
    one, other = (mc.off_policy(t, estimator)(logs[0]).episode_return for t in (first, second))
    assert differences[0].mean == pytest.approx(one - other)
    assert differences[0].stderr < one.stderr / 3


def test_a_difference_keeps_what_widened_either_side():
    log = log_of(*[[("s", 0, 1)], [("s", 1, 0)]] * 200)
    sometimes_new = {"s": {0: 0.9, 2: 0.1}}
    difference = mc.compare({"s": 1}, sometimes_new, estimator="fitted", bounds=(0, 10))(log)
    assert holds(difference, -0.9) and holds(difference, -1.9) and not holds(difference, 0)
    assert "never tried" in difference.caveat


@pytest.mark.parametrize(
    ("estimator", "bounds"),
    [("fitted", None), ("fitted", (0, 12)), ("weighted", None), ("doubly_robust", None)],
)
def test_a_reward_that_no_episode_reached_is_allowed_for(estimator, bounds):
    def swim(place, upstream):
        if not upstream:
            return {(0.005 * (place == 0), max(place - 1, 0)): 1}
        return {(float(place == 4), min(place + 1, 4)): 0.2, (0.001, place): 0.8}

    river, target = mc.Model(0, [0, 1], swim, time_limit=12), lambda place: {0: 0.2, 1: 0.8}
    truth, held = mc.exact.evaluate(river, target).episode_return, 0
    for seed in range(20):
        played = mc.play(mc.uniform, episodes=500, seed=seed)(river)
        log = [mc.Episode(episode.transitions, episode.timed_out) for episode in played]
        estimate = mc.off_policy(target, estimator, bounds=bounds)(log).episode_return
        low, high = estimate.interval()
        held += low <= truth <= high
        assert high < np.inf if bounds else "bounds" in estimate.caveat
    assert held >= 18
