"""Sentences that compare results, and those that must not claim too much."""

import numpy as np
from test_report_cases import (
    GAME,
    blocks,
    estimators,
    findings,
    items,
    learned,
    maps,
    page,
    predicted,
)

import mcpure as mc
from mcpure.envs import blackjack
from mcpure.envs.examples import OneStateLoop
from mcpure.reporting import words
from mcpure.reporting.blocks import Figure


def test_estimators_are_compared_by_their_errors():
    told = findings(page(estimators))["Mean squared error, early and late"]
    for name, runs in zip(("ordinary", "weighted"), items(estimators), strict=False):
        truth = mc.exact.of(runs[0]).episode_return
        error = np.mean([(run.episode_return.mean - truth) ** 2 for run in runs])
        assert f"{words.number(error, 2)} for Off-policy, {name}" in told.partition("After 500")[2]


def test_intervals_that_miss_far_too_often_are_called_out():
    payouts = {(0, mc.END): 0.5, (1, mc.END): 0.4999, (10_000, mc.END): 0.0001}
    stages = mc.play(mc.uniform, episodes=1000), mc.first_visit()
    results = mc.repeat(*stages, seeds=40)(mc.Model("s", [0], lambda state, action: payouts))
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
