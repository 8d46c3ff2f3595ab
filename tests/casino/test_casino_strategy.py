"""Basic strategy, indices, and the price of a ramp."""

import math
from collections import defaultdict
from itertools import groupby

import numpy as np
import pytest
from oracle import mean_and_stderr, z_for
from toolz import pipe

import mcpure as mc
from mcpure.casino.study import Study
from mcpure.envs import casino
from mcpure.envs.casino import DOUBLE, HI_LO, HIT, INSURE, SPLIT, STICK, Casino, Cell, Rules, State

SMALL = Rules(decks=1, cut=30, split_hands=3, surrender=True)
FIRST = STICK, HIT, DOUBLE

ILLUSTRIOUS_18 = {  # The play is made at this Hi-Lo true count and above.
    (casino.INSURANCE, INSURE): 3,
    (Cell("hard", 16, 10), STICK): 0,
    (Cell("hard", 15, 10), STICK): 4,
    (Cell("hard", 16, 9), STICK): 5,
    (Cell("hard", 12, 2), STICK): 3,
    (Cell("hard", 12, 3), STICK): 2,
    (Cell("hard", 12, 4), STICK): 0,
    (Cell("hard", 12, 5), STICK): -2,
    (Cell("hard", 12, 6), STICK): -1,
    (Cell("hard", 13, 2), STICK): -1,
    (Cell("hard", 13, 3), STICK): -2,
    (Cell("hard", 11, 1), DOUBLE): 1,
    (Cell("hard", 10, 10), DOUBLE): 4,
    (Cell("hard", 10, 1), DOUBLE): 4,
    (Cell("hard", 9, 2), DOUBLE): 1,
    (Cell("hard", 9, 7), DOUBLE): 3,
    (Cell("pair", 10, 5), SPLIT): 5,
    (Cell("pair", 10, 6), SPLIT): 4,
}


def test_six_decks_differ_from_an_infinite_one_in_two_cells():
    shoe, infinite = (casino.basic_strategy(Rules(decks=n)).plays for n in (6, None))
    changed = {cell: play for cell, play in shoe.items() if play != infinite[cell]}
    assert changed == {Cell("soft", 13, 5): (DOUBLE, HIT), Cell("soft", 15, 4): (DOUBLE, HIT)}
    assert casino.basic_strategy(Rules(cut=0)) == casino.basic_strategy()


def test_one_deck_has_its_known_exceptions():
    plays = casino.basic_strategy(SMALL).plays
    assert plays[Cell("pair", 7, 10)] == (casino.SURRENDER, STICK)
    assert plays[Cell("hard", 8, 6)] == plays[Cell("hard", 11, 1)] == (DOUBLE, HIT)
    assert plays[Cell("soft", 18, 1)] == (STICK,)


def test_a_cell_that_few_rounds_come_to_is_not_left_to_luck():
    plays = casino.basic_strategy(Rules(decks=2, surrender=True)).plays
    assert {plays[Cell("hard", 4, card)] for card in range(1, 11)} == {(HIT,)}


def test_trials_without_their_luck_have_the_mean_of_plain_returns():
    """One deck is where the luck, which is measured on an infinite deck, is least right."""
    game, rules = Casino(SMALL), Rules(decks=None, split_hands=3, surrender=True)
    chart, study = casino.basic_strategy(rules), Study(game)
    plain = pipe(game, mc.play(chart, episodes=5e6), mc.every_visit()).q
    parts = [study.trials(chart, 15_000, 0)(part) for part in range(20)]
    visits, returns = (np.array([part[field] for part in parts]) for field in (0, 1))
    states, scores = study.prepared.index.states, []
    for number in np.flatnonzero(visits.min(axis=0) >= 5):
        state = states[number]
        means = returns[:, number, state.actions.index(chart(state))] / visits[:, number]
        sampled = plain[state, chart(state)]
        if chart(state) == casino.SURRENDER:
            assert (means == -0.5).all()
            continue
        stderr = math.hypot(sampled.stderr, means.std(ddof=1) / math.sqrt(len(parts)))
        scores.append((means.mean() - sampled.mean) / stderr)
    assert len(scores) > 200 and max(map(abs, scores)) < z_for(len(scores))
    assert abs(np.mean(scores)) < z_for(1) * 2 / math.sqrt(len(scores))  # Rounds share states.


def test_learned_indices_match_the_illustrious_18():
    indices = casino.learn_indices(rounds=3e6)
    chart = casino.basic_strategy().with_indices(indices)
    for (cell, action), published in ILLUSTRIOUS_18.items():
        counts = [count for count in range(-6, 9) if chart.play(cell, count)[0] == action]
        assert counts == list(range(counts[0], 9)) and abs(counts[0] - published) <= 1, cell
    assert [index.worth for index in indices] == sorted((i.worth for i in indices), reverse=True)
    for index in indices[:10]:
        low, high = index.crossing.interval()
        assert low < high < low + 0.5


def test_insurance_pays_exactly_where_a_third_of_the_unseen_cards_are_tens():
    """With these tags, t tens in 52 unseen cards make a true count of 13 (t − 16)."""
    tens = casino.Count({**dict.fromkeys(range(1, 10), 4), 10: -9}, limit=40)
    (index,) = (
        index
        for index in casino.learn_indices(
            SMALL, tens, chart=casino.basic_strategy(Rules(decks=None)), rounds=2e5
        )
        if index.cell == casino.INSURANCE
    )
    assert index.crossing.mean == pytest.approx(13 * (52 / 3 - 16), abs=1e-6)
    assert (index.play, index.above) == ((INSURE,), True)


def test_a_chart_plays_any_rules():
    chart = casino.Chart({Cell("hard", 16, 10): (casino.SURRENDER, STICK)})
    assert chart(State(16, 10, False, False, (*FIRST, casino.SURRENDER))) == casino.SURRENDER
    assert chart(State(16, 10, False, False, (*FIRST, SPLIT))) == STICK
    assert chart(State(12, 10, True, True, (STICK, HIT))) == HIT
    assert chart(State(16, 1, False, False, (casino.DECLINE, INSURE))) == casino.DECLINE
    with pytest.raises(ValueError, match="no play for hard 15 v 10"):
        chart(State(15, 10, False, False, FIRST))
    counting = chart.with_indices([casino.Index(Cell("hard", 16, 10), (HIT,), -1, above=False)])
    assert [counting(State(16, 10, False, False, FIRST, n)) for n in (-1, 0)] == [HIT, STICK]
    with pytest.raises(ValueError, match="needs a true count"):
        counting(State(16, 10, False, False, FIRST))


@pytest.mark.parametrize(
    ("cell", "play", "message"),
    [
        (Cell("hard", 11, 6), ("Hit",), "expected some of"),
        (Cell("hard", 11, 6), (), "expected some of"),
        (Cell("hard", 16, 6), (SPLIT,), "expected some of"),
        (casino.INSURANCE, (HIT,), "expected some of"),
        (Cell("hard", 11, 6), (DOUBLE,), "say what to do otherwise"),
        (Cell("hard", 11, 6), HIT, "a tuple of actions"),
        (Cell("hard", 11, 11), (HIT,), "an ace is 1"),
        (Cell("pair", 16, 6), (SPLIT,), "no chart has"),
        (Cell("pairs", 8, 6), (SPLIT,), "no chart has"),
    ],
    ids=str,
)
def test_a_play_that_would_never_be_made_is_refused(cell, play, message):
    with pytest.raises((ValueError, TypeError), match=message):
        casino.Chart({cell: play})
    with pytest.raises((ValueError, TypeError), match=message):
        casino.Index(cell, play, 2)


@pytest.fixture(scope="module")
def counted():
    rounds = mc.play(mc.uniform, episodes=5000)(Casino(SMALL, HI_LO))
    shoes = [
        [(episode[0].state.true_count, sum(episode.rewards)) for episode in shoe]
        for _, shoe in groupby(rounds, lambda episode: episode.group)
    ]
    return casino.returns_by_count()(rounds), shoes


def assert_is(estimate, groups):
    assert (estimate.mean, estimate.stderr) == pytest.approx(mean_and_stderr(groups))


def test_returns_and_frequencies_by_count_take_the_shoe_as_their_unit(counted):
    result, shoes = counted
    seen = defaultdict(lambda: defaultdict(list))
    for number, shoe in enumerate(shoes):
        for count, won in shoe:
            seen[count][number].append(won)
    assert set(result.returns) == set(result.frequency) == set(seen)
    for count, by_shoe in seen.items():
        assert_is(result.returns[count], list(by_shoe.values()))
        assert_is(result.frequency[count], [[c == count for c, _ in shoe] for shoe in shoes])
    assert_is(result.episode_return, [[won for _, won in shoe] for shoe in shoes])


def test_a_ramp_is_priced_as_if_it_had_been_played(counted):
    result, shoes = counted

    def bet(count):
        return 0 if count < 0 else 1 if count < 3 else 5

    price, won = result.price({-1: 0, 0: 1, 3: 5}), [[bet(c) * x for c, x in s] for s in shoes]
    assert price == result.price(bet) and price.flat_bet == result.episode_return
    assert_is(price.win_rate, won)
    assert price.std == pytest.approx(np.concatenate(won).std())
    assert price.mean_bet == pytest.approx(np.mean([bet(c) for s in shoes for c, _ in s]))
    assert (price.score, price.risk_of_ruin(1000)) == (0, 1)  # Random play loses.


def test_counting_beats_the_house():
    chart = casino.basic_strategy().with_indices(
        casino.Index(cell, (action, HIT)[: 1 + (action == DOUBLE)], count)
        for (cell, action), count in ILLUSTRIOUS_18.items()
    )
    rounds = mc.play(chart, episodes=2e7)(Casino(Rules(), HI_LO))
    price = casino.returns_by_count()(rounds).price({1: 1, 2: 2, 3: 4, 4: 6, 5: 8})
    rate, variance = price.win_rate.mean, price.std**2
    assert price.flat_bet.interval()[1] < 0 < price.win_rate.interval()[0]
    assert price.score == pytest.approx(1e6 * rate**2 / variance)
    assert price.risk_of_ruin(variance / rate) == pytest.approx(math.exp(-2))  # The Kelly bettor's.
    assert price.score_interval()[0] < price.score < price.score_interval()[1]
    low, high = price.risk_of_ruin_interval(500)
    assert low < price.risk_of_ruin(500) < high


@pytest.mark.parametrize(
    ("ramp", "message"),
    [
        ({0: -1}, "the bet at -10 must be from 0"),
        ({0: 0}, "sits out every round"),
        ({11: 1}, "whole numbers from -10 to 10"),
        ({0.5: 1}, "a bet for 0.5"),
        ([1, 2, 4], "a ramp is a function"),
        ({}, "a ramp is a function"),
    ],
)
def test_impossible_ramps_are_refused(counted, ramp, message):
    with pytest.raises((ValueError, TypeError), match=message):
        counted[0].price(ramp)


def test_returns_by_count_need_a_count():
    with pytest.raises(ValueError, match="whose cards are counted"):
        pipe(Casino(SMALL), mc.play(mc.uniform, episodes=10), casino.returns_by_count())
