"""The script at the end of a page."""

import ast
import shlex
from html import unescape
from pathlib import Path

import gymnasium
import pytest
from report_cases import (
    GAME,
    estimators,
    learned,
    learners,
    main,
    maps,
    marked_up,
    page,
    predicted,
    scarce,
)
from toolz import pipe

import mcpure as mc
from mcpure import cli
from mcpure.envs import blackjack, casino
from mcpure.envs.examples import Gridworld

STICK_20 = blackjack.stick_at(20)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def again(report, code=None, **names):
    exec(code or report.code, names)
    return mc.report(names["results"], title=report.title)


def numbers(report):
    return [(answer.label, answer.value, answer.figures) for answer in report.answers]


@pytest.mark.parametrize("kind", [main, estimators, learners, maps, scarce])
def test_the_script_gives_the_same_numbers(kind, tmp_path):
    assert page(kind).code_is_complete
    assert numbers(again(page(kind))) == numbers(page(kind))
    assert (tmp_path / "report.html").exists()


def test_the_script_writes_the_very_same_page(tmp_path):
    game = blackjack.Blackjack(blackjack.Rules(dealer_hits_soft_17=True, natural_payout=1.5))
    run = mc.control(mc.OffPolicy(mc.uniform), episodes=900, gamma=0.9)(game)
    report = mc.report(run, key_states=[blackjack.State(13, 2, True)], window=50, title="It's")
    exec(report.code, {})
    assert (tmp_path / "report.html").read_text("utf-8") == report.html


def test_merged_stopped_and_stepped_results():
    merged = mc.merge(*(predicted(GAME, STICK_20, 100 + seed, seed=seed) for seed in (1, 2)))
    stopped = mc.repeat(mc.play(mc.uniform, episodes=9000), mc.until(0.1), seeds=3)(GAME)
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False, map_name="8x8")
    cards = mc.from_gymnasium(gymnasium.make("Blackjack-v1", sab=False))
    timed = learned(mc.from_gymnasium(lake, time_limit=30), 50)
    report = mc.report(merged, stopped, timed, predicted(cards, mc.uniform, 50))
    assert report.code_is_complete and numbers(again(report)) == numbers(report)


def test_a_users_function_is_left_blank_and_works_once_filled_in():
    def report(state):  # It has the name of one of ours.
        return int(state[0] < 15)

    guess = predicted(GAME, report, 100, seed=9)
    fold = mc.off_policy(report, "doubly_robust", q=guess)
    made = mc.report(predicted(GAME, report, 100), predicted(GAME, mc.uniform, 100, fold))
    assert not made.code_is_complete and "fill in" in made.html
    code = made.code.replace("q = ...", "q = guess").replace("= ...", "= mine")
    assert numbers(again(made, code, mine=report, guess=guess)) == numbers(made)


def test_chosen_episodes_are_not_passed_off_as_a_whole_stream():
    stream = mc.play(STICK_20, episodes=50)(GAME)
    report = pipe(filter(lambda episode: len(episode) > 1, stream), mc.first_visit(), mc.report)
    assert not report.code_is_complete and "mc.play" not in report.code


def test_a_namesake_of_a_ready_made_environment_is_caught():
    coin = mc.Model("s", [0], lambda s, a: {(1, mc.END): 1}, name="Blackjack()")
    with pytest.raises(AssertionError, match="not the same task"):
        again(mc.report(learned(coin, 5)))


@pytest.mark.parametrize(
    "name",
    [
        "__import__('os').getcwd()",
        "print(1)",
        "save('x')",
        "Model(1, 2, 3)",
        "Path('x')",
        "Blackjack(print(1))",
        "Lake-v1(a=print(1))",
        "Lake-v1(a=1)(print(1))",
        "os:Lake-v1",
        "a\nprint(1)",
        "a\rprint(1)",
        "\0",
    ],
)
def test_a_name_never_becomes_code(name):
    coin = mc.Model("s", [0], lambda s, a: {(1, mc.END): 1}, name=name)
    report = mc.report({name: learned(coin, 5)}, title=name)
    assert "environment = ...  # " in report.code
    called = {ast.unparse(n.func) for n in ast.walk(ast.parse(report.code)) if type(n) is ast.Call}
    assert called == {"pipe", "mc.control", "mc.EpsilonGreedy", "mc.report", "mc.save_html"}


def test_markup_stays_inside_strings():
    names = {n.id for n in ast.walk(ast.parse(page(marked_up).code)) if isinstance(n, ast.Name)}
    stems = {name.partition("_")[0] for name in names}
    assert stems == {"pipe", "mc", "environment", "values", "run", "results"}


def test_a_policy_that_changes_with_time_is_of_the_same_task():
    lake = mc.from_gymnasium(gymnasium.make("FrozenLake-v1", max_episode_steps=12))
    best = mc.exact.solve(lake)
    assert len(best.policy.steps) == 12
    report = mc.report(best, mc.exact.evaluate(lake, best.policy), predicted(lake, best.policy, 50))
    assert [section.title for section in report.sections[1:]] == ["Exact values", "Prediction"]
    code = report.code.replace("= ...", "= mine")
    assert numbers(again(report, code, mine=best.policy)) == numbers(report)


def test_exact_values_come_again_under_their_own_visit_rule_and_behaviour():
    lake = mc.from_gymnasium(gymnasium.make("FrozenLake-v1", max_episode_steps=12))
    down = dict.fromkeys(range(16), 1)
    weighted = predicted(lake, mc.uniform, 50, mc.off_policy(down))
    for values, mine in (
        (mc.exact.evaluate(lake, down, every_visit=True), down),
        (mc.exact.of(weighted), weighted),
    ):
        names = {"mine": mine}
        exec(mc.report(values).code.replace("= ...", "= mine"), names)
        assert dict(names["exact"].v) == dict(values.v) != dict(mc.exact.evaluate(lake, down).v)


def test_a_run_that_abandoned_episodes_asks_for_max_steps():
    run = mc.control(mc.EpsilonGreedy(0.5), episodes=50, max_steps=8)(Gridworld())
    assert run.abandoned and "max_steps=" in mc.report(run).code
    assert "max_steps=" not in page(main).code


@pytest.mark.parametrize(
    "line",
    [
        "control racetrack:tracks/my.txt --episodes 50",
        "predict blackjack --policy optimal --episodes 50",
        "predict FrozenLake-v1 --time-limit 12 --policy optimal --episodes 50",
        "predict blackjack --target always:hit --policy always:hit --episodes 50",
        "solve blackjack --policy stick-at:17",
    ],
)
def test_the_commands_pages_end_with_scripts_that_run(line):
    Path("tracks").mkdir()
    Path("tracks/my.txt").write_text("..F\nS.#\n")
    assert cli.main([*shlex.split(line), "--report", "page.html"]) == 0
    first = Path("page.html").read_text("utf-8")
    code = unescape(first.partition('<pre tabindex="0"><code>')[2].partition("</code>")[0])
    assert "..." not in code
    for answer in again(mc.report("Any title"), code).answers:
        assert f'<p class="number">{answer.value}</p>' in first


def test_two_games_keep_their_own_rules_apart():
    table = casino.Casino(casino.Rules(decks=None, split_hands=2))
    game = blackjack.Blackjack(blackjack.Rules(dealer_hits_soft_17=True))
    report = mc.report(predicted(table, mc.uniform, 50), predicted(game, STICK_20, 50))
    assert report.code_is_complete and numbers(again(report)) == numbers(report)


@pytest.mark.parametrize(
    "learner", [mc.Automatic(), mc.Sarsa(mc.ByVisits(10), lambda_=0.5), mc.QLearning(0.1)], ids=repr
)
def test_every_learner_is_written_out(learner):
    report = mc.report(learned(Gridworld(), 50, learner))
    assert report.code_is_complete and numbers(again(report)) == numbers(report)


def test_only_the_setting_that_is_the_users_own_is_left_blank():
    def schedule(episode):
        return max(0.9**episode, 0.05)

    report = mc.report(learned(GAME, 50, mc.EpsilonGreedy(schedule, step_size=0.5)))
    assert "mc.EpsilonGreedy(epsilon=epsilon, step_size=0.5)" in report.code
    code = report.code.replace("= ...", "= mine")
    assert numbers(again(report, code, mine=schedule)) == numbers(report)


def test_returns_by_count_are_made_again():
    game = casino.Casino(casino.Rules(decks=1, split_hands=1), casino.HI_LO)
    result = casino.returns_by_count()(mc.play(mc.uniform, episodes=2000)(game))
    report = mc.report(result)
    assert report.code_is_complete and numbers(again(report)) == numbers(report)


def test_a_stepped_environment_asks_for_its_observe():
    pole = gymnasium.make("CartPole-v1")
    bins = mc.Bins.of(pole, [3] * 4, [(-1, 1)] * 4)
    report = mc.report(predicted(mc.from_gymnasium(pole, observe=bins), mc.uniform, 5))
    assert not report.code_is_complete
    code = report.code.replace("observe = ...", "observe = mine")
    assert numbers(again(report, code, mine=bins)) == numbers(report)
