"""The page and the charts of a distribution of returns."""

import numpy as np
import pytest
from report_cases import GAME, PHONE

import mcpure as mc
from mcpure.reporting import charts
from pipelines.risk_coverage import TASKS


def hands(episodes, seed=0):
    return mc.return_distribution()(mc.play(mc.uniform, episodes=episodes, seed=seed)(GAME))


def column(chart, name):
    return [row[name] for row in chart.data["values"]]


def test_few_returns_are_drawn_one_by_one_and_seeds_are_pooled():
    seeds = hands(300), hands(300, seed=1)
    both, chart = mc.merge(*seeds), charts.distribution(seeds)
    assert column(chart, "right") == [-1, 0, 1]
    assert column(chart, "share") == both.probabilities.tolist()
    for row in charts.cdf(seeds).data["values"]:
        share = both.cdf(row["at"])
        assert [row["share"], row["low"], row["high"]] == pytest.approx(
            [float(share), *share.interval()]
        )


@pytest.mark.parametrize("task", ["gridworld, uniform", "lognormal losses", "groups, normal"])
def test_many_returns_are_drawn_in_bars_that_hold_their_share(task):
    result = TASKS[task](5000, 0)
    bars = charts.distribution(result).data["values"]
    assert 10 < len(bars) <= 62
    assert sum(bar["share"] for bar in bars) >= 0.998
    for bar in bars:
        between = float(result.cdf(bar["right"])) - float(result.cdf(bar["left"]))
        assert bar["share"] == pytest.approx(between)
    steps = column(charts.cdf(result), "share")
    assert len(steps) < 310
    assert (np.diff(steps) >= 0).all()


def test_the_page_draws_on_a_phone_even_with_next_to_no_episodes(visit):
    results = [hands(0), hands(1), hands(500), TASKS["groups, normal"](2000, 0)]
    with visit(mc.report(*results), PHONE) as tab:
        assert tab.locator(".chart .role-mark").count() >= 8
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        text = tab.locator("body").inner_text()
    assert "each of 100 groups" in text
    assert results[-1].cvar(0.05).written()[0].replace("-", "−") in text
    assert "NaN" not in text
