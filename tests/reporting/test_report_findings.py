"""Sentences that compare results, and those that must not claim too much."""

import numpy as np
import pytest
from attrs import evolve
from report_cases import (
    GAME,
    blocks,
    estimators,
    findings,
    items,
    learned,
    main,
    maps,
    page,
    predicted,
)

import mcpure as mc
from mcpure.cli import summaries
from mcpure.core.layout import Axis, Place
from mcpure.envs import blackjack
from mcpure.envs.examples import Gridworld, OneStateLoop
from mcpure.reporting import words
from mcpure.reporting.blocks import Figure, Listing


def test_estimators_are_compared_by_their_errors():
    told = findings(page(estimators))["Mean squared error, early and late"]
    for name, runs in zip(("ordinary", "weighted"), items(estimators), strict=False):
        truth = mc.exact.of(runs[0]).episode_return
        error = np.mean([(run.episode_return.mean - truth) ** 2 for run in runs])
        assert f"{words.number(error, 2)} for Off-policy, {name}" in told.partition("After 500")[2]


def test_intervals_that_miss_far_too_often_are_called_out():
    def coin(heads):
        return mc.Model("s", [0], lambda s, a: {(1, mc.END): heads, (0, mc.END): 1 - heads})

    played = mc.repeat(mc.play(mc.uniform, episodes=1000), mc.first_visit(), seeds=40)(coin(0.5))
    other = mc.tabulate(coin(0.53))
    results = [evolve(each, origin=evolve(each.origin, table=other)) for each in played]
    assert "too few to be chance" in findings(mc.report(results))["Against the exact values"]


def test_intervals_that_hold_only_by_saying_nothing_are_called_out():
    play = mc.play(mc.uniform, episodes=1000)
    report = mc.report(
        {
            name: mc.repeat(play, mc.off_policy({"s": "left"}, name), seeds=40)(OneStateLoop())
            for name in ("ordinary", "weighted")
        }
    )
    told = findings(report)
    assert "In 40 the standard error is infinite" in told["Against the exact values: ordinary"]
    assert "too few" not in told["Against the exact values: weighted"]
    assert "is 0 for weighted" in told["Mean squared error, early and late"]
    assert "Every run gave this estimate" in report.answers[1].notes[0]


def test_a_tie_for_the_worst_state_is_said_to_be_one():
    values = predicted(GAME, blackjack.stick_at(20), 30)
    lost = sum(estimate.mean == -1 for estimate in values.v.values())
    assert f"tied with {lost - 1} others)." in findings(mc.report(values))["Best and worst states"]


def test_a_numbered_state_is_placed_on_its_map():
    assert "state 14 at (3, 2)" in findings(page(maps))["Best and worst states: First-visit"]


def test_each_of_five_learners_has_its_panels_on_one_line():
    report = mc.report({f"L{n}": learned(GAME, 20, seed=n) for n in range(5)})
    (grids,) = [each for each in blocks(report, Figure) if each.title == "The learned policy"]
    at = [
        grids.spec.index(f"L{n} \\\\u00b7 {p}") for n in range(5) for p in ("No usable", "Usable")
    ]
    assert at == sorted(at)


def test_targets_that_are_named_alike_are_not_taken_for_seeds_of_one():
    coin = mc.Model("s", [0, 1], lambda state, action: {(action, mc.END): 1})
    both = [predicted(coin, mc.uniform, 50, mc.off_policy({"s": a}), seed=a) for a in (0, 1)]
    assert [answer.value for answer in mc.report(both).answers] == ["0", "1"]


def test_each_discount_has_its_own_optimum_in_the_table():
    runs = [mc.control(mc.EpsilonGreedy(0.1), episodes=50, gamma=g)(GAME) for g in (1, 0)]
    (table,) = blocks(mc.report(runs), Listing)
    rows = {row[0].removeprefix("No usable ace: "): row[1:] for row in table.rows}
    assert rows["The optimum, γ = 1"] != rows["The optimum, γ = 0"]


def test_an_action_that_is_best_by_the_time_it_is_taken_is_not_said_to_go_unused():
    steps = {
        ("first", "wait"): (0, "second"),
        ("second", "wait"): (0, "third"),
        ("second", "cash"): (1, mc.END),
        ("third", "cash"): (5, mc.END),
    }
    task = mc.Model(
        "first",
        lambda state: [action for there, action in steps if there == state],
        lambda state, action: {steps[state, action]: 1},
        time_limit=2,
    )
    told = findings(mc.report(learned(task, 500)))["Against the optimum"]
    assert "in 1 of 2 visited states, but that costs nothing from the start" in told


def drifting(states, **options):
    """Later states pay more, and are reached with less time left."""

    def step(state, action):
        return {(state, min(state + 1, states - 1)): 1}

    return mc.Model(0, [0], step, time_limit=states, **options)


def test_under_a_time_limit_the_best_states_are_those_with_the_best_values_shown():
    solution = mc.exact.solve(drifting(150))
    (table,) = blocks(mc.report(solution), Listing)
    best = sorted(solution.v, key=solution.v.get, reverse=True)[:100]
    assert [row[0] for row in table.rows] == list(map(str, best))


def test_exact_values_that_would_take_too_long_are_said_to_be_left_out(monkeypatch):
    def layout(states):
        places = [Place(state, state, 0) for state in states]
        return mc.Layout(columns=Axis("At", "abcdefghi"), rows=Axis("", "a"), places=places)

    monkeypatch.setattr("mcpure.reporting.state_view.EXACT_WORK", 0)
    for options in ({}, {"layout": layout}):
        told = findings(mc.report(mc.exact.solve(drifting(9, **options))))
        assert "only 5 of the 9 states" in told["What is left out"]
        assert "The highest value shown" in told["Best and worst states"]


@pytest.mark.parametrize("fold", [mc.td(0.1, lambda_=0.5), mc.constant_alpha(0.1)])
def test_values_learned_with_a_step_size_are_given_no_interval(fold):
    values = predicted(GAME, blackjack.stick_at(20), 500, fold)
    report = mc.report(values)
    assert report.answers[0].label in ("TD(0.5), α = 0.1", "Constant α = 0.1")
    truth = mc.exact.of(values).v
    error = np.sqrt(np.mean([(values[state].mean - truth[state]) ** 2 for state in values]))
    told = findings(report)["Against the exact values"]
    assert f"squared error is {words.number(error, 2)}" in told and "95%" not in told
    by_state = [each.spec for each in report.figures if each.title != "Convergence"]
    assert "95%" not in "".join(by_state) + values.v._repr_html_()
    summary = summaries.of_results([[values]], {})
    assert summary.data()["results"][0]["v"][0]["low"] is None and summary.text().count("[") == 2
    assert report.code_is_complete


def corridor(**options):
    """Going on pays 1 for each of five steps, and stopping pays nothing."""

    def step(state, action, rng):
        return (1 + rng.normal() / 9, state + 1) if action and state < 5 else (0, mc.END)

    return mc.Simulator(lambda rng: 0, [0, 1], step, **options)


def test_a_discounted_run_on_a_simulator_gives_its_fresh_return_and_its_plain_score():
    run = mc.control(mc.EpsilonGreedy(0.2), episodes=2000, gamma=0.5)(corridor())
    report, fresh = mc.report(run), run.evaluation.episode_return
    (answer,) = report.answers
    assert (
        answer.quantity == "Discounted return of the greedy policy, from 100 episodes played afresh"
    )
    assert answer.value == words.measured(fresh.mean, fresh.stderr)
    figures = dict(answer.figures)
    assert figures["95% interval"] == words.interval(fresh)
    assert float(figures["Score, with no discount"]) == pytest.approx(5, abs=0.1)
    assert "Discounted return while exploring" in figures
    assert {"Score of an episode", "Length of an episode"} <= {f.title for f in report.figures}
    assert "Wins, draws and losses" not in report.html and "won" not in str(findings(report))
    assert "no measure of convergence" in findings(report)["Close calls"]
    summary = summaries.of_results([[run]], {})
    assert "in 100 fresh episodes" in summary.text() and "their score" in summary.text()
    assert summary.data()["results"][0]["evaluation"]["episode_return"]["mean"] == fresh.mean
    assert words.interval(fresh) in run._repr_html_()


def test_advice_comes_just_where_the_regret_is_large():
    bad, good = learned(GAME, 300), items(main)[2]
    assert bad.advice in findings(mc.report(bad))["What to try"]
    assert bad.advice in summaries.of_results([[bad]], {}).text()
    assert "What to try" not in findings(page(main))
    assert good.advice not in summaries.of_results([[good]], {}).text()


def test_no_learner_is_blamed_for_what_only_seeing_the_time_would_win():
    steps = {"wait": {(1, "s"): 1}, "cash": {(5, mc.END): 1}}
    task = mc.Model("s", list(steps), lambda state, action: steps[action], time_limit=9)
    told = findings(mc.report(learned(task, 2000)))
    assert "until time runs short" in told["The costliest mistakes"] and "What to try" not in told


def test_chosen_starts_are_named_even_if_the_last_round_had_none():
    runs = (learned(Gridworld(), episodes, mc.Automatic()) for episodes in range(1000, 3000, 100))
    run = next(run for run in runs if run.learner_state.starts is None)
    assert "Return from chosen starts" in dict(mc.report(run).answers[0].figures)
