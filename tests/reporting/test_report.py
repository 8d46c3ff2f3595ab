"""What a page says."""

import json
import math

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from report_cases import (
    GAME,
    KINDS,
    blocks,
    estimators,
    findings,
    items,
    learned,
    learners,
    main,
    maps,
    modelless,
    page,
    predicted,
    scarce,
    specs,
)
from worlds import gammas, tasks

import mcpure as mc
from mcpure.core.layout import Axis, Layout, Place
from mcpure.envs import blackjack
from mcpure.envs.examples import Gridworld
from mcpure.exact.assessment import Assessment
from mcpure.reporting import words
from mcpure.reporting.blocks import Figure, Listing
from mcpure.reporting.cards import as_tables

STICK_20 = blackjack.stick_at(20)


def number(text):
    return float(text.replace("−", "-").replace(",", ""))


def notes(answer):
    return " ".join(answer.notes)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_report_has_an_answer_and_charts_in_strict_json(kind):
    report = page(kind)
    assert report.answers and blocks(report, Figure)
    for each in blocks(report, Figure):
        json.loads(each.spec, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))
    said = " ".join([*findings(report).values(), repr(report.answers)]).lower().split()
    assert not {"nan", "inf"} & {word.strip(".,()'−-") for word in said}


def test_the_main_job_opens_with_its_answers():
    first, run = page(main).answers
    assert (
        first.label
        == dict(first.setup)["Method"].removesuffix(", γ = 1")
        == "First-visit and every-visit"
    )
    assert number(first.value) == round(items(main)[0].episode_return.mean, 4)
    assert dict(first.figures)["Exact value"] == "−0.3501"
    assert dict(first.figures)["Regret"] == "0.307"
    assert dict(first.setup)["Environment"] == "Blackjack(GYMNASIUM)"
    assert dict(run.setup)["Seed"] == "17" and dict(run.setup)["Episodes"] == "500,000"
    assert dict(run.figures)["Optimum"] == "−0.04656"


def test_the_return_while_exploring_is_kept_apart_from_the_greedy_one():
    run, answer = items(main)[2], page(main).answers[1]
    assert number(answer.value) == round(mc.exact.of(run).episode_return, 5)
    played = dict(answer.figures)["Return while exploring"]
    assert number(played) == round(run.history.outcomes().mean, 4)
    told = findings(page(main))["Two returns, both true"]
    assert played in told and answer.value in told and f"{run.history.outcomes().win:.1%}" in told


def test_the_error_of_the_exploring_return_is_that_of_its_episodes():
    run = items(main)[2]
    late, estimate = run.history.outcomes(), Assessment(run).exploring_return
    expected = math.sqrt((late.win + late.loss - late.mean**2) / late.episodes)
    # It comes from 100 bins, so it has a relative error of 1 / √198 itself.
    assert estimate.count == late.episodes
    assert estimate.stderr == pytest.approx(expected, rel=4 / math.sqrt(198))


def test_the_main_page_is_small_and_has_all_its_parts():
    report = page(main)
    assert len(report.html.encode()) < 2_000_000
    assert {figure.title for figure in blocks(report, Figure)} >= {
        *("State values", "Key states", "Convergence", "Error against the exact values", "Visits"),
        *("The learned policy", "Learning curve", "Regret of the greedy policy"),
        *("Wins, draws and losses", "The gap between the actions", "How often the dealer busts"),
    }
    assert "agree in all 280 states" in findings(report)["First-visit and every-visit"]


def test_findings_on_the_optimum_are_the_books():
    told = findings(mc.report(mc.exact.solve(GAME)))
    assert told["Where to STICK, no usable ace"] == (
        "The optimal policy chooses STICK on player sum 17–21 with dealer showing A, 7–10; "
        "on 12–21 with 4–6; on 13–21 with 2–3. Elsewhere it chooses HIT."
    )
    assert "with dealer showing 2–8; on 19–21 with A, 9–10" in told["Where to STICK, usable ace"]
    # The book's thresholds differ by 2 + 5 + 5 + 6 + 6 + 6 + 1 + 1 + 2 + 2 cells.
    assert "from STICK to HIT in 36." in told["What “usable ace” changes"]
    assert "6 (42.3%)" in told["How often the dealer busts"]


def test_findings_follow_the_rules():
    game = blackjack.Blackjack(blackjack.Rules(dealer_hits_soft_17=True))
    busts = game.dealer_finishes(6).map(lambda hand: hand.bust)[True]
    assert (
        f"6 ({busts:.1%})"
        in findings(mc.report(mc.exact.solve(game)))["How often the dealer busts"]
    )
    assert f"{busts:.1%}" != "42.3%"


def test_mistakes_are_counted_and_never_called_optimal():
    run, told = items(main)[2], findings(page(main))
    mistakes = mc.exact.mistakes(GAME, run.policy)
    assert "is not optimal" in told["Against the optimum"]
    assert f"in {len(mistakes)} of 200" in told["Against the optimum"]
    total, card, soft = mistakes[0].state
    name = f"{'soft' if soft else 'hard'} {total} v {'A' if card == 1 else card}"
    assert f"comes from {name} (" in told["The costliest mistakes"]


def test_a_run_with_no_regret_is_said_to_have_none():
    bandit = mc.Model("s", [0, 1], lambda state, action: {(action, mc.END): 1})
    told = findings(mc.report(learned(bandit, 200, mc.ExploringStarts())))
    assert "no regret" in told["Against the optimum"] and "The costliest mistakes" not in told


def test_a_greedy_policy_that_never_ends_has_no_return():
    farm = mc.Model("s", ["stay", "go"], lambda s, a: {(1, s) if a == "stay" else (0, mc.END): 1})
    (answer,) = mc.report(learned(farm, 30, mc.EpsilonGreedy(0.5))).answers
    assert answer.value == "None" and "Regret" not in dict(answer.figures)
    assert "never ends" in notes(answer) and "without limit" in notes(answer)


def test_where_no_policy_is_best_the_page_says_why():
    blind = mc.Model(
        {0: 0.5, 1: 0.5}, [0, 1], lambda s, a: {(int(s == a), mc.END): 1}, observe=lambda s: "fog"
    )
    report = mc.report(learned(blind, 100), predicted(blind, mc.uniform, 100))
    assert all("need different actions" in notes(answer) for answer in report.answers)
    assert report.answers[0].value == "0.5"
    assert not any("optim" in text for text in findings(report).values())


def test_no_episode_and_one_episode():
    none, one, _, _ = page(scarce).answers
    assert none.value == words.ABSENT and "No episode" in notes(none)
    assert dict(one.figures)["95% interval"] == "−1.00 to 1.00"


def test_without_a_model_nothing_exact_is_claimed():
    walk, run, _, log, *_ = page(modelless).answers
    assert list(dict(walk.figures)) == ["95% interval"] and "no model" in notes(walk)
    assert "played afresh" in run.quantity and "Regret" not in dict(run.figures)
    assert dict(log.figures)["95% interval"] == "unbounded" and "no end" in notes(log)


def test_a_difference_says_which_side_of_zero_it_is():
    single, repeated = page(modelless).answers[-2:]
    assert single.label == "17 over 20" and notes(single) == "The interval lies above zero."
    assert dict(repeated.figures)["Runs"] == "4"


def test_off_policy_results_give_the_effective_sample_size():
    answer = page(estimators).answers[1]
    effective = np.median([each.episode_return.effective for each in items(estimators)[1]])
    assert number(dict(answer.figures)["Effective sample size (median)"]) == round(effective, 1)
    assert (dict(answer.setup)["Policy"], dict(answer.setup)["Behaviour"]) == (
        "stick_at(20)",
        "uniform",
    )


def test_seeds_count_as_one_result_however_they_are_passed():
    seeds = items(estimators)[0]
    assert len(page(estimators).answers) == 3
    assert mc.report(*seeds) == mc.report(seeds) == mc.report(list(seeds))
    assert dict(mc.report(seeds).answers[0].setup)["Seeds"] == "0 to 29"
    assert findings(page(learners))["By final regret"].startswith("From the least")


def test_default_labels_are_what_tells_results_apart():
    def labels(*results):
        return [answer.label for answer in mc.report(*results).answers]

    short, long = (predicted(GAME, STICK_20, n) for n in (10, 1000))
    assert labels((short, long)) == ["10 episodes", "1,000 episodes"]
    assert labels(short, predicted(GAME, STICK_20, 10, seed=1)) == ["seed 0", "seed 1"]
    assert labels(short, predicted(GAME, mc.uniform, 10)) == ["stick_at(20)", "uniform"]
    run = learned(GAME, 5)
    assert labels(run, run, run) == [run.origin.method + end for end in ("", " (2)", " (3)")]


def test_many_answers_are_a_table_that_says_once_what_they_share():
    report = mc.report([predicted(GAME, blackjack.stick_at(n), 500) for n in range(14, 21)])
    (table,) = as_tables(report.answers)
    assert [row[:2] for row in table.rows] == [(a.label, a.value) for a in report.answers]
    assert "Episodes: 500." in table.caption and "Policy" in table.head
    assert "<article>" not in report.html and not as_tables(report.answers[:6])


def test_a_time_limit_is_reported():
    assert "The time limit ended" in notes(page(maps).answers[0])
    assert dict(page(maps).answers[3].setup)["Time limit"] == "100 steps"
    assert "less time left" in findings(page(maps))["First-visit beside every-visit"]


def test_key_states_and_the_window_are_the_users_to_choose():
    values, _, run = items(main)
    report = mc.report(values, run, key_states=[(16, 10, False), (5, 2, False)], window=20_000)
    tables = [b for b in blocks(report, Listing) if b.title == "Key states in figures"]
    assert [[row[0] for row in table.rows] for table in tables] == [
        ["hard 16 v 10", "hard 5 v 2"],
        ["hard 16 v 10"],
    ]
    assert "Moving average over 20,000 episodes" in specs(report)
    with pytest.raises(KeyError, match=r"no key state \(6, 20, False\).*looks like"):
        mc.report(values, key_states=[(6, 20, False)])


def test_many_states_give_a_small_page_that_says_what_it_leaves_out():
    side = 317
    layout = Layout(
        columns=Axis("x", map(str, range(side))),
        rows=Axis("y", map(str, range(side))),
        places=(Place(s, s % side, s // side) for s in range(100_000)),
    )
    start = dict.fromkeys(range(100_000), 1e-5)
    wide = mc.Model(start, [0], lambda s, a: {(s % 7, mc.END): 1}, layout=lambda _: layout)
    values = predicted(wide, mc.uniform, 200_000)
    report = mc.report(values)
    told = findings(report)["What is left out"]
    assert f"{len(values):,} of the 100,000 states" in told and "too many cells" in told
    assert f"leaves out {len(values) - 100:,}" in told
    assert len(report.html) < 1_200_000


def test_a_large_map_gives_a_small_page():
    world = Gridworld(60, 60)
    solution = mc.exact.solve(world)
    report = mc.report(predicted(world, solution.policy, 2000), solution)
    assert len(specs(report)) > 2_000_000 > len(report.html.encode())
    assert "largest error" not in findings(report)["Against the exact values"]  # There is none.


def test_a_layout_that_would_misplace_a_state_is_refused():
    layout = Layout(columns=Axis("x", "ab"), rows=Axis("y", "c"), places=[Place("s", 0, 1)])
    coin = mc.Model("s", [0], lambda s, a: {(1, mc.END): 1}, layout=lambda _: layout)
    with pytest.raises(ValueError, match=r"row=1.*outside.*\(2, 1, 1\)"):
        mc.report(learned(coin, 1))


def in_a_row(states):
    return Layout(
        columns=Axis("State", map(str, states)),
        rows=Axis("Row", "r"),
        places=[Place(state, at, 0) for at, state in enumerate(states)],
    )


@settings(max_examples=25)
@given(tasks(), gammas, st.sampled_from([0, 1, 2, 40]), st.sampled_from([None, in_a_row]))
def test_any_small_task_has_a_page_with_the_right_answers(task, gamma, episodes, layout):
    model, policy, _ = task
    model = attrs.evolve(model, layout=layout)
    values = predicted(model, policy, episodes, mc.every_visit(gamma))
    weighted = predicted(model, mc.uniform, episodes, mc.off_policy(policy, gamma=gamma))
    run = mc.control(mc.EpsilonGreedy(0.3), episodes=episodes, gamma=gamma)(model)
    exact = mc.exact.evaluate(model, policy, gamma)
    first, _, third, fourth = mc.report(values, weighted, run, exact).answers
    for shown, truth in [
        (dict(first.figures)["Exact value"], exact.episode_return),
        (third.value, mc.exact.of(run).episode_return),
        (fourth.value, exact.episode_return),
    ]:
        assert number(shown) == pytest.approx(truth, rel=5.1e-4, abs=0)  # Four digits.
