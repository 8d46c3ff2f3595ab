"""What a chart costs."""

import math

import pytest
from oracle import z_for
from toolz import pipe

import mcpure as mc
from mcpure.envs import casino
from mcpure.envs.casino import DOUBLE, HIT, INSURE, SPLIT, STICK, Casino, Cell, Chart, Rules
from mcpure.envs.casino.chart import cell_of

INFINITE = Rules(decks=None)


def careless(rules):
    """Its mistakes lead to one another, so what they cost together is not the sum of each alone."""
    plays = {Cell("hard", t, card): (HIT,) for t in range(12, 19) for card in range(1, 11)}
    plays |= {Cell("pair", 10, 9): (SPLIT,), Cell("hard", 8, 10): (DOUBLE, HIT)}
    plays |= {casino.INSURANCE: (INSURE,), Cell("soft", 17, 7): (STICK,)}
    return Chart(casino.basic_strategy(rules).plays | plays)


def test_with_an_infinite_deck_the_costs_are_those_of_the_exact_mistakes():
    chart, game = careless(INFINITE), Casino(INFINITE)
    judgement, costs = casino.judge(chart, INFINITE), {}
    for mistake in mc.exact.mistakes(game, chart):
        costs[cell_of(mistake.state)] = costs.get(cell_of(mistake.state), 0) + mistake.cost
    assert {each.cell: each.cost.mean for each in judgement.mistakes} == pytest.approx(costs)
    assert judgement.cost.interval() == pytest.approx((mc.exact.regret(game, chart),) * 2)
    assert judgement.mistakes[0].cell == max(costs, key=costs.get)


def test_the_closest_call_is_16_against_a_ten():
    judgement = casino.judge(casino.basic_strategy(INFINITE), INFINITE)
    closest = judgement.close_calls[0]
    assert (judgement.cost, judgement.mistakes) == (0, ())
    assert (closest.cell, closest.play, closest.best) == (Cell("hard", 16, 10), (STICK,), (HIT,))
    assert closest.gap.mean == pytest.approx(0.0006, abs=5e-5)


def test_with_a_shoe_the_cost_is_what_playing_both_charts_shows():
    rules = Rules(cut=0)
    cost = casino.judge(careless(rules), rules, rounds=2e5).cost
    best, own = (
        pipe(Casino(rules), mc.play(chart, episodes=4e6, seed=seed), mc.return_distribution())
        for seed, chart in enumerate((casino.basic_strategy(rules), careless(rules)))
    )
    error = math.hypot(cost.stderr, best.episode_return.stderr, own.episode_return.stderr)
    assert abs(best.episode_return - own.episode_return - cost) < z_for(1) * error < cost / 10


@pytest.mark.parametrize(
    ("chart", "options", "message"),
    [
        ("chart.csv", {}, "expected a casino.Chart"),
        (Chart({}), {}, "has no play for"),
        (Chart({}), {"rounds": 10}, "rounds must be"),
        (Chart({}, [casino.Index(casino.INSURANCE, [INSURE], 3)]), {}, "has indices"),
    ],
)
def test_what_cannot_be_judged_is_refused(chart, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        casino.judge(chart, INFINITE, **options)
