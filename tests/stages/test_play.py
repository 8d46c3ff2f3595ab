"""The laws of streams: repeatable, lazy, and the same however they are folded."""

import itertools
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_close, assert_holds, assert_is_the_obvious_fold, simulator_of, z_for
from toolz import compose_left, pipe, take
from worlds import bandit, chain, corridor, gammas, tasks

import mcpure as mc
from mcpure.envs.blackjack import GYMNASIUM, Blackjack, stick_at
from mcpure.sampling.alias import alias_tables

GAME = Blackjack(GYMNASIUM)
PLAYS = [
    (GAME, stick_at(20)),
    (corridor(time_limit=9), mc.uniform),
    (simulator_of(corridor()), lambda s: 1),
]


@given(
    st.lists(
        st.lists(st.sampled_from([0, 1e-12, 0.1, 1, 3, 7]), min_size=1).filter(any), min_size=1
    )
)
def test_alias_tables_are_weighted_exactly_as_asked(loads):
    table_of = np.repeat(np.arange(len(loads)), [len(load) for load in loads])
    weights = np.concatenate(loads).astype(float)
    tables, chance = alias_tables(table_of, weights, len(loads)), np.zeros(len(weights))
    for handle in tables.handles.tolist():
        first, slots = handle >> 32, (handle & 0xFFFFFFFF) + 1
        for slot in range(first, first + slots):
            share = int(tables.slots["threshold"][slot]) / 2**64
            chance[tables.slots["outcome"][slot, 0]] += share / slots
            chance[tables.slots["outcome"][slot, 1]] += (1 - share) / slots
    assert chance == pytest.approx(weights / np.bincount(table_of, weights)[table_of], abs=1e-14)
    assert not chance[weights == 0].any()


@pytest.mark.parametrize(("environment", "policy"), PLAYS)
def test_a_stream_is_lazy_repeatable_and_blind_to_its_length(environment, policy):
    endless, short = (mc.play(policy, episodes=n, seed=3)(environment) for n in (10**15, 150))
    assert list(take(150, endless)) == list(short) == list(short)
    assert all(a == b for a, b in zip(short, short, strict=True))
    assert list(short) != list(mc.play(policy, episodes=150, seed=4)(environment))


def test_episodes_keep_their_numbers_however_long_the_stream():
    long, short = (mc.play(stick_at(20), episodes=n)(GAME) for n in (10**9, 20_001))
    assert list(take(20_001, long)) == list(short)


@pytest.mark.parametrize(("environment", "policy"), PLAYS)
@pytest.mark.parametrize("fold", [mc.first_visit(0.9), mc.every_visit(0.9)])
def test_folding_batches_equals_folding_records(environment, policy, fold):
    stream = mc.play(policy, episodes=3000 if isinstance(environment, mc.Simulator) else 60_001)(
        environment
    )
    batched, one_by_one = fold(stream), fold(list(stream))
    assert_close(batched, one_by_one)
    assert batched.timed_out == one_by_one.timed_out
    assert batched.convergence().mean == pytest.approx(one_by_one.convergence().mean)


@given(tasks(), gammas, st.booleans(), st.integers(0, 40))
def test_the_compiled_fold_is_the_obvious_one(task, gamma, every, episodes):
    model, policy, _ = task
    stream = mc.play(policy, episodes=episodes)(model)
    result = (mc.every_visit if every else mc.first_visit)(gamma)(stream)
    assert_is_the_obvious_fold(result, list(stream), gamma, every)


@given(tasks(), gammas, st.booleans())
def test_sampling_agrees_with_exact_values(task, gamma, every):
    model, policy, _ = task
    fold = (mc.every_visit if every else mc.first_visit)(gamma)
    result = pipe(model, mc.play(policy, episodes=100_000), fold)
    exact = mc.exact.evaluate(model, policy, gamma, every_visit=every)
    estimates = {**result.v, **result.q, "whole": result.episode_return}
    truth = {**exact.v, **exact.q, "whole": exact.episode_return}
    for key, estimate in estimates.items():  # The level allows for all the examples together.
        low, high = estimate.interval(1 - 1e-9)
        assert low - 1e-9 * task[2] <= truth[key] <= high + 1e-9 * task[2]


@settings(max_examples=15)
@given(tasks(scales=[1.0]))
def test_a_simulator_samples_what_its_model_does(task):
    model, policy, _ = task
    result = pipe(simulator_of(model), mc.play(policy, episodes=2000), mc.first_visit())
    assert_holds(result.q, mc.exact.evaluate(model, policy).q, least=300)


@pytest.mark.parametrize(("environment", "episodes"), [(GAME, 3_500_000), (corridor(), 400_000)])
@pytest.mark.parametrize("fold", [mc.first_visit, mc.every_visit])
def test_workers_change_no_bit(environment, episodes, fold):
    stream = mc.play(mc.uniform, episodes=episodes)(environment)
    assert episodes > 2 * stream.sampler.span
    with ThreadPoolExecutor(2) as pool:
        assert fold()(stream) == fold(workers=3)(stream) == fold(executor=pool)(stream)


def test_convergence_is_what_shorter_runs_give():
    def after(episodes):
        return pipe(GAME, mc.play(stick_at(20), episodes=episodes), mc.first_visit())

    curve = after(1_300_000).convergence()
    for episodes in (1, 12, 20_000, 1_200_000, 1_300_000):
        at, short = curve.episodes.tolist().index(episodes), after(episodes).episode_return
        assert (curve.mean[at], curve.low[at], curve.high[at]) == pytest.approx(
            (short.mean, *short.interval())
        )


@pytest.mark.parametrize("seed", [0, 2**32, 2**64, 10**40])
def test_neighbouring_seeds_and_episodes_are_independent(seed):
    count, coin = 40_000, bandit({0: 0.5, 1: 0.5})
    a, b = (
        [e[0].reward for e in mc.play(mc.uniform, episodes=count, seed=s)(coin)]
        for s in (seed, seed + 1)
    )
    for one, other in ((a, b), (a[1:], b), (a, b[1:]), (a[1:], a)):
        agree = sum(x == y for x, y in zip(one, other, strict=False)) / count
        assert abs(agree - 0.5) < z_for(16) * 0.5 / math.sqrt(count)


def test_steps_within_an_episode_are_independent():
    tosses = mc.Model(0, [0], lambda s, a: {(0, 0): 0.5, (1, 0): 0.5}, time_limit=6)
    count = 64_000
    seen = Counter(episode.rewards for episode in mc.play(mc.uniform, episodes=count)(tosses))
    for pattern in itertools.product((0, 1), repeat=6):
        assert abs(seen[pattern] - count / 64) < z_for(64) * math.sqrt(count / 64)


def test_a_time_limit_is_part_of_the_task_and_is_reported():
    limited = mc.Model(1, [0], chain(5).step, time_limit=3)
    for environment in (limited, simulator_of(limited)):
        stream = mc.play(mc.uniform, episodes=4)(environment)
        assert all(episode.timed_out and len(episode) == 3 for episode in stream)
        assert "100.0% timed out" in repr(mc.first_visit()(stream))
    just_in_time = mc.Model(1, [0], chain(3).step, time_limit=3)
    assert pipe(just_in_time, mc.play(mc.uniform, episodes=4), mc.first_visit()).timed_out == 0


def test_an_episode_is_never_cut_silently():
    for environment in (chain(5), simulator_of(chain(5))):
        with pytest.raises(mc.EndlessEpisodeError, match="after 3 steps"):
            pipe(environment, mc.play(mc.uniform, episodes=1, max_steps=3), mc.first_visit())


def test_stages_compose_and_policies_take_every_form():
    table = {state: stick_at(20)(state) for state in mc.tabulate(GAME).index.states}
    forms = [stick_at(20), table, lambda s: s.player_sum < 20, lambda s: {int(s[0] < 20): 1.0}]
    results = [compose_left(mc.play(form, episodes=500), mc.first_visit())(GAME) for form in forms]
    assert all(result.q == results[0].q for result in results)


def test_editing_a_policy_later_changes_no_stream():
    policy = {"s": 0}
    stream = mc.play(policy, episodes=3)(simulator_of(bandit(5, 7)))
    policy["s"] = 1
    assert mc.first_visit()(stream).episode_return.mean == 5


def test_an_environment_that_can_change_is_tabulated_afresh():
    class Prize:
        amount = 1

        def start(self):
            return {"s": 1}

        def actions(self, state):
            return [0]

        def step(self, state, action):
            return {(self.amount, mc.END): 1}

    prize = Prize()
    assert mc.exact.solve(prize).episode_return == 1
    prize.amount = 2
    assert mc.exact.solve(prize).episode_return == 2


def test_results_of_the_same_episodes_do_not_merge():
    stream, fold = mc.play(stick_at(20), episodes=300)(GAME), mc.first_visit()
    evens, odds = (fold(itertools.islice(stream, start, None, 2)) for start in (0, 1))
    assert_close(evens.merge(odds), fold(stream))
    for other in (evens, fold(stream), fold(take(3, stream))):
        with pytest.raises(ValueError, match="share episodes"):
            evens.merge(other)
