"""The rules of Blackjack, and the figures known for them."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import assert_holds, z_for
from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack
from mcpure.envs.blackjack import GYMNASIUM, HIT, SIMPLE, STICK, SUTTON_BARTO, Blackjack, Rules
from mcpure.envs.blackjack.rules import dealer_draws
from mcpure.envs.cards import RANKS, Hand

hands = st.lists(st.sampled_from(RANKS), min_size=1, max_size=12).map(Hand)
any_rules = st.builds(
    Rules,
    dealer_hits_soft_17=st.booleans(),
    first_decision=st.integers(4, 12),
    natural=st.sampled_from(["plain", "wins_on_stick", "wins_at_once"]),
    natural_payout=st.sampled_from([1.0, 1.5]),
)
STICK_20 = blackjack.stick_at(20)


@given(hands)
def test_totals_match_brute_force_over_all_ace_values(hand):
    values = [(1, 11) if card.rank == 1 else (min(card.rank, 10),) for card in hand.cards]
    sums = {sum(choice) for choice in itertools.product(*values)}
    best = max((total for total in sums if total <= 21), default=min(sums))
    assert (hand.total, hand.usable_ace, hand.bust) == (best, best > min(sums), best > 21)


@given(hands, st.randoms())
def test_card_order_never_matters(hand, random):
    other = Hand(random.sample(hand.cards, len(hand.cards)))
    assert (other.total, other.usable_ace, other.natural) == (
        hand.total,
        hand.usable_ace,
        hand.natural,
    )


def test_aces():
    assert (Hand.of(1, 5).total, Hand.of(1, 5).usable_ace) == (16, True)
    assert (Hand.of(2, 9, 1).total, Hand.of(2, 9, 1).usable_ace) == (12, False)
    assert not dealer_draws(SIMPLE, Hand.of(2, 4, 1))
    assert dealer_draws(Rules(dealer_hits_soft_17=True), Hand.of(2, 4, 1))


@given(any_rules, st.integers(0, 10**6))
def test_the_dealer_stops_at_the_first_chance(rules, seed):
    cards = blackjack.deal(rules, seed=seed).stick().dealer.cards
    for count in range(2, len(cards) + 1):
        hand = Hand(cards[:count])
        stands = hand.total >= 17 + (hand.usable_ace and rules.dealer_hits_soft_17)
        assert stands == (count == len(cards))


@given(any_rules)
def test_every_distribution_sums_to_one(rules):
    table = mc.tabulate(Blackjack(rules))
    assert table.initial.sum() == pytest.approx(1, abs=1e-12)
    assert np.add.reduceat(table.probability, table.first_outcome[:-1]) == pytest.approx(
        1, abs=1e-12
    )


@pytest.mark.parametrize(
    "rules", [SUTTON_BARTO, GYMNASIUM, Rules(dealer_hits_soft_17=True, natural_payout=1.5)]
)
def test_dealing_card_by_card_agrees_with_the_table(rules):
    rng, game = np.random.default_rng(0), Blackjack(rules)
    episodes = []
    for _ in range(6000):
        hand = blackjack.deal(rules, cards=rng.integers(1, 14, 30).tolist())
        while hand.reward is None:
            hand = hand.step(int(rng.integers(2)))
        episodes.append(hand.episode)
    dealt, exact = mc.first_visit()(episodes), mc.exact.evaluate(game, mc.uniform)
    assert_holds(dealt.q, exact.q, least=10)
    assert_holds({0: dealt.episode_return}, {0: exact.episode_return})
    table = mc.tabulate(game)
    possible = {
        (table.state(row), action, reward, None if to is mc.END else table.state(to))
        for row in range(table.rows)
        for action in table.actions(row)
        for reward, to in table.step(row, action)
    }
    for episode in episodes:
        for step, after in zip(episode, [*episode.states[1:], None], strict=True):
            assert (step.state, step.action, step.reward, after) in possible


def test_a_natural_against_a_drawn_21():
    cards = [1, 10, 7, 4, 10]
    assert blackjack.deal(SUTTON_BARTO, cards=cards).stick().reward == 1
    assert blackjack.deal(SUTTON_BARTO, cards=cards).hit().reward == 1
    assert blackjack.deal(SIMPLE, cards=cards).stick().reward == 0


def test_a_transition_holds_the_state_acted_in_and_none_follows_the_end():
    hand = blackjack.deal(cards=[10, 3, 6, 10, 10]).hit()
    assert hand.episode == mc.Episode.from_steps([((13, 6, False), HIT, -1)])
    with pytest.raises(ValueError, match="over"):
        hand.stick()


def test_playing_a_hand_repeats_and_tells_its_story():
    hand = blackjack.play_hand(mc.uniform, seed=5)
    assert hand == blackjack.play_hand(mc.uniform, seed=5)
    assert str(hand).startswith("Player is dealt") and str(hand).endswith(f"{hand.reward:+g}")


@pytest.mark.parametrize(
    ("rules", "states", "stick_on_20", "optimal"),
    [
        (SIMPLE, 200, -0.353554, -0.046556),
        (SUTTON_BARTO, 200, -0.350111, -0.043113),
        (GYMNASIUM, 280, -0.350111, -0.043113),
        (Rules(first_decision=4), 280, -0.353554, -0.046556),
        (Rules(first_decision=4, natural_payout=1.5), 280, -0.332727, -0.025729),
    ],
)
def test_exact_values(rules, states, stick_on_20, optimal):
    values = mc.exact.evaluate(Blackjack(rules), STICK_20)
    assert len(values.v) == states
    assert values.episode_return == pytest.approx(stick_on_20, abs=5e-7)
    assert mc.exact.solve(Blackjack(rules)).episode_return == pytest.approx(optimal, abs=5e-7)
    known = {
        (13, 2, True): -0.277204,
        (20, 10, False): 0.434958,
        (18, 6, False): -0.701212,
        (19, 6, False): -0.722554,
        (20, 6, False): 0.703959,
    }
    assert {state: values.v[state] for state in known} == pytest.approx(known, abs=5e-7)
    assert values.v[13, 2, True] == pytest.approx(-0.27726, abs=3e-4)  # The book's own simulation.


def test_a_soft_21_mixes_naturals_with_drawn_hands():
    for rules, value in ((SIMPLE, 0.888576), (GYMNASIUM, 0.915572)):
        assert mc.exact.evaluate(Blackjack(rules), STICK_20).v[21, 10, True] == pytest.approx(
            value, abs=5e-7
        )


@pytest.mark.parametrize("rules", [SIMPLE, SUTTON_BARTO, GYMNASIUM])
def test_the_optimal_policy_is_figure_5_2(rules):
    lowest_stick = {
        False: [17, 13, 13, 12, 12, 12, 17, 17, 17, 17],
        True: [19, 18, 18, 18, 18, 18, 18, 18, 19, 19],
    }
    for (total, card, ace), action in mc.exact.solve(Blackjack(rules)).policy.items():
        assert action == (STICK if total >= lowest_stick[ace][card - 1] else HIT)


def test_published_action_values():
    q = mc.exact.solve(Blackjack()).q
    sticking = [q[(16, card, False), STICK] for card in range(2, 7)]
    assert sticking == pytest.approx(
        [-0.292784, -0.252250, -0.211063, -0.167193, -0.153699], abs=5e-7
    )
    assert [q[(12, card, False), HIT] for card in (3, 4)] == pytest.approx(
        [-0.233691, -0.213537], abs=5e-7
    )
    gaps = sorted((abs(q[s, HIT] - q[s, STICK]), s) for s, action in q if action == HIT)
    assert [(round(gap, 4), s) for gap, s in gaps[:2]] == [
        (0.0025, (12, 4, False)),
        (0.0065, (16, 10, False)),
    ]


def softened(policy, epsilon):
    return {
        state: {action: 1 - epsilon / 2, 1 - action: epsilon / 2}
        for state, action in policy.items()
    }


@pytest.mark.parametrize(
    ("epsilon", "rates", "worth"),
    [
        (0, (0.429457, 0.094530, 0.476013), -0.046556),
        (0.1, (0.415760, 0.089861, 0.494379), -0.078619),
    ],
)
def test_outcome_rates_of_the_optimal_policy(epsilon, rates, worth):
    game, episodes = Blackjack(), 200_000
    policy = softened(mc.exact.solve(game).policy, epsilon)
    assert mc.exact.evaluate(game, policy).episode_return == pytest.approx(worth, abs=5e-7)
    seen = Counter(episode[-1].reward for episode in mc.play(policy, episodes=episodes)(game))
    for reward, rate in zip((1, 0, -1), rates, strict=True):
        assert abs(seen[reward] / episodes - rate) < z_for(6) * math.sqrt(
            rate * (1 - rate) / episodes
        )


def test_the_best_soft_policy_is_wrong_in_two_cells():
    game = Blackjack()
    policy = mc.exact.solve(game).policy
    for _ in range(5):
        q = mc.exact.evaluate(game, softened(policy, 0.1)).q
        policy = {state: int(q[state, HIT] > q[state, STICK]) for state in policy}
    assert {m.state for m in mc.exact.mistakes(game, policy)} == {(12, 3, False), (16, 10, False)}
    assert mc.exact.regret(game, policy) == pytest.approx(0.000427, abs=5e-7)


@pytest.mark.parametrize("rules", [SIMPLE, SUTTON_BARTO, GYMNASIUM])
@pytest.mark.parametrize("policy", [STICK_20, mc.uniform])
def test_sampled_values_match_exact_ones_in_every_state(rules, policy):
    game = Blackjack(rules)
    values = pipe(game, mc.play(policy, episodes=10_000_000, seed=1), mc.first_visit())
    exact = mc.exact.evaluate(game, policy)
    assert set(values.v) == set(exact.v)
    assert_holds(values.v, exact.v)
    assert_holds(values.q, exact.q)
    assert_holds({0: values.episode_return}, {0: exact.episode_return})
