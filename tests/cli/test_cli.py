"""The command gives what the pipelines give, and one clear line for a mistake."""

import enum
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import pytest
from storage_cases import FORMAT_1
from toolz import pipe

import mcpure as mc
from mcpure.cli import main
from mcpure.cli.commands import parser
from mcpure.envs import blackjack, examples

GAME = blackjack.Blackjack()
COLUMNS = "--column episode=game --column state=s"
COMMAND = [sys.executable, "-m", "mcpure"]


def test_blackjack_runs_both_exercises_with_their_defaults(run):
    out = run("blackjack --save all.mcpure")
    game = blackjack.Blackjack(blackjack.GYMNASIUM)
    hands = pipe(game, mc.play(blackjack.stick_at(20), episodes=500_000, seed=0))
    learned = pipe(GAME, mc.control(mc.EpsilonGreedy(0.1), episodes=500_000, seed=17))
    first = mc.first_visit()(hands)
    assert mc.load("all.mcpure") == (first, mc.every_visit()(hands), learned)
    line = next(line for line in out.splitlines() if "episode return" in line)
    assert line.count(f"{first.episode_return.mean:.4f} [") == 2
    assert line.endswith(f"{mc.exact.of(first).episode_return:.5g}")
    assert f"{mc.exact.regret(GAME, learned.policy):.5g}" in out
    assert len(out.splitlines()) < 25
    assert "Blackjack" in Path("reports/blackjack.html").read_text(encoding="utf-8")


def test_predict_equals_the_pipeline(data):
    (told,) = data("predict blackjack --policy stick-at:19 --episodes 2e3 --seed 7 --gamma 0.9")
    stream = mc.play(blackjack.stick_at(19), episodes=2000, seed=7)(GAME)
    values = mc.first_visit(0.9)(stream)
    assert told["exact_return"] == mc.exact.of(values).episode_return
    assert told["episode_return"]["mean"] == values.episode_return.mean
    assert len(told["v"]) == len(values)
    for row in told["v"]:
        estimate = values[tuple(row["state"])]
        assert (row["mean"], row["count"]) == (estimate.mean, estimate.count)
        assert (row["low"], row["high"]) == pytest.approx(estimate.interval())


@pytest.mark.parametrize(
    ("options", "learner"),
    [
        ("--epsilon 0.2 --step-size 0.1", mc.EpsilonGreedy(0.2, step_size=0.1)),
        ("--initial 1", mc.EpsilonGreedy(initial=1)),
        ("--learner exploring-starts", mc.ExploringStarts()),
        ("--learner adaptive-starts", mc.AdaptiveStarts()),
        ("--learner off-policy", mc.OffPolicy()),
    ],
)
def test_control_equals_the_pipeline(data, options, learner):
    (told,) = data(f"control gridworld --episodes 2_000 --gamma 0.9 --save r {options}")
    learned = pipe(examples.Gridworld(), mc.control(learner, episodes=2000, gamma=0.9))
    assert mc.load("r") == learned
    assert {tuple(row["state"]): row["action"] for row in told["greedy"]} == dict(learned.policy)
    assert told["regret"] == pytest.approx(told["best_return"] - told["exact_return"], abs=1e-9)


def test_solve_takes_a_stored_model_and_judges_a_stored_policy(data):
    (told,) = data("solve short.mcpure --policy short.mcpure --otherwise uniform --csv v.csv")
    policy = mc.load("short.mcpure").policy.otherwise(mc.uniform)
    assert told["regret"] == mc.exact.regret(GAME, policy)
    assert told["best_return"] == mc.exact.solve(GAME).episode_return
    assert len(Path("v.csv").read_text().splitlines()) == 1 + len(told["v"]) == 201


def test_a_gymnasium_id_takes_options_and_a_time_limit(data):
    pytest.importorskip("gymnasium")
    lake = "FrozenLake-v1 --option is_slippery=False --option map_name=4x4"
    assert data(f"solve {lake} --gamma 0.5")[0]["best_return"] == pytest.approx(0.5**5)
    assert data(f"solve {lake} --time-limit 5")[0]["best_return"] == 0
    (told,) = data(f"predict {lake} --policy optimal --gamma 0.5 --time-limit none --episodes 9")
    assert told["episode_return"]["mean"] == pytest.approx(0.5**5)


def test_a_log_is_folded_on_and_off_policy(data):
    (told,) = data(f"predict log.csv {COLUMNS} --every-visit")
    assert {row["state"]: row["mean"] for row in told["v"]} == {"a": 2.5, "b": 1}
    assert told["exact_return"] is None
    assert data(f"predict log.csv {COLUMNS} --target always:0")[0]["episode_return"]["mean"] == 1


def test_report_takes_stored_results_logs_and_environments(run):
    assert "Wrote reports" in run(
        f"report short.mcpure log.csv gridworld {COLUMNS} --title 'My study'"
    )
    page = Path("reports/short.html").read_text(encoding="utf-8")
    assert all(word in page for word in ("My study", "EpsilonGreedy", "log.csv", "Gridworld"))


@pytest.mark.parametrize("command", ["predict", "control", "solve", "solve --policy uniform"])
def test_each_command_writes_a_page_and_a_table(run, command):
    assert "Wrote t.csv, p.html" in run(f"{command} gridworld --report p.html --csv t.csv")
    assert "Gridworld" in Path("p.html").read_text(encoding="utf-8")
    assert len(Path("t.csv").read_text().splitlines()) > 14


def test_a_fresh_process_reports_on_classes_that_it_lacks():
    done = subprocess.run([*COMMAND, "report", FORMAT_1, "-o", "p.html"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "corridor" in Path("p.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("episodes", [0, 1])
@pytest.mark.parametrize("command", ["predict gridworld", "control gridworld", "blackjack"])
def test_next_to_no_episodes_still_give_a_summary_and_valid_json(run, data, command, episodes):
    assert f"{episodes} episodes" in run(f"{command} --episodes {episodes}")
    assert data(f"{command} --episodes {episodes}")[0]["episodes"] == episodes


@pytest.mark.parametrize("command", ["predict", "control"])
def test_resuming_and_checkpoints_equal_an_unbroken_run(run, command):
    run(f"{command} blackjack --episodes 900 --seed 3 --gamma 0.9 --save whole")
    run(f"{command} blackjack --episodes 400 --seed 3 --gamma 0.9 --checkpoint kept")
    run(f"{command} kept --resume kept --episodes 900 --save resumed")
    run(f"{command} blackjack --episodes 900 --checkpoint kept")
    assert mc.load("resumed") == mc.load("kept") == mc.load("whole")


@pytest.mark.parametrize(
    "line",
    [
        "predict blackjack --checkpoint kept --save s --report p --csv t",
        "control blackjack --epsilon 0.1 --resume short.mcpure --episodes 90 --checkpoint kept",
    ],
)
def test_a_command_can_be_run_again_as_it_was(run, line):
    assert run(line) == run(line)


def test_a_checkpoint_of_another_run_is_not_taken_for_that_of_resume(run, capsys):
    run("control blackjack --epsilon 0.1 --episodes 60 --seed 5 --checkpoint kept")
    line = "control blackjack --epsilon 0.1 --resume short.mcpure --episodes 90 --checkpoint kept"
    assert main(line.split()) == 1
    assert "kept exists, and is no checkpoint" in capsys.readouterr().err


@pytest.mark.parametrize("off", ["no", "Off", "false", "0"])
def test_gymnasium_options_mean_what_they_say(data, off):
    pytest.importorskip("gymnasium")
    lake = f"FrozenLake-v1 --option is_slippery={off} --option reward_schedule=7,0,0"
    (told,) = data(f"""solve {lake} --option "desc=['SG']" --policy always:right --gamma 0.5""")
    assert told["exact_return"] == 7


@pytest.mark.filterwarnings("default")
def test_what_gymnasium_says_is_told_plainly(capsys):
    pytest.importorskip("gymnasium")
    assert main(["solve", "FrozenLake", "--option", "map_name=9x9"]) == 1
    warning, error = capsys.readouterr().err.splitlines()
    assert warning.isprintable()
    assert "cannot make FrozenLake with {'map_name': '9x9'}" in error


class Side(enum.Enum):
    HEADS, TAILS = 1, 2


def test_an_action_can_be_named_as_its_enum_names_it(data):
    coin = mc.Model("toss", Side, lambda state, side: {(side.value, mc.END): 1})
    pipe(coin, mc.control(mc.EpsilonGreedy(), episodes=1), mc.save("coin.mcpure"))
    assert data("solve coin.mcpure --policy always:tails")[0]["exact_return"] == 2


def test_a_huge_seed_is_not_rounded(data):
    assert data(f"predict gridworld --episodes 1 --seed {2**70 + 1}")[0]["seeds"] == [2**70 + 1]


LONG = "--episodes 1e15"
MISTAKES = {
    "fly": "invalid choice",
    "predict": "required: source",
    "predict blackjack --episodes 1.5": "whole number",
    "predict blackjack --episodes=-1": "whole number",
    "predict blackjack --episodes nan": "whole number",
    "predict blackjack --episodes 1e999999999": "whole number",
    "predict blackjack --gamma 2": "gamma must be from 0 to 1",
    "predict blackjak": "not a file or a built-in environment",
    "predict blackjack:vegas": "rules are simple",
    "predict gridworld:big": "no variants",
    "predict racetrack:none.txt": "none.txt: No such file",
    "predict none.csv": "none.csv: No such file",
    "predict blackjack --policy clever": "a policy is uniform",
    "predict blackjack --policy always:7": "illegal action 7",
    "predict blackjack --policy short.mcpure": "add --otherwise uniform",
    "predict blackjack --otherwise uniform": "without a policy from a stored run",
    "predict gridworld --policy stick-at:20": "a policy for Blackjack",
    "predict gridworld --policy always:left": "never ends",
    "predict gridworld --estimator ordinary": "without --target",
    "predict gridworld --time-limit none": "only to a Gymnasium id",
    "predict gridworld --cut-short keep": "only to a log",
    "predict log.csv": "episode",
    "predict log.csv --seed 0": "--seed does not apply to a log",
    "predict log.csv --column colour=red": "--column takes one of",
    "predict log.csv --column red": "NAME=VALUE",
    f"predict log.csv {COLUMNS} --target optimal": "needs an environment",
    "predict log.csv --csv ./log.csv": "which is an input",
    "predict blackjack --resume short.mcpure": "expected one prediction",
    "predict blackjack --checkpoint short.mcpure": "expected one prediction in short.mcpure",
    "control log.csv": "use mcpure predict",
    "control blackjack --learner exploring-starts --epsilon 0.1": "--epsilon does not apply",
    "control blackjack --resume short.mcpure": "say with --episodes",
    "control blackjack --resume short.mcpure --save short.mcpure": "use --checkpoint",
    f"control gridworld --epsilon 0.1 {LONG} --checkpoint short.mcpure": "different problems",
    f"control blackjack {LONG} --checkpoint log.csv": "which holds other data",
    f"control blackjack {LONG} --save log.csv": "which holds other data",
    f"control blackjack {LONG} --report log.csv": "which holds other data",
    f"control blackjack {LONG} --csv short.mcpure": "which holds a stored result",
    "report -o short.mcpure gridworld": "which holds a stored result",
    "predict gridworld --policy short.mcpure --otherwise uniform": "knows no state of Gridworld",
    "predict gridworld --policy ''": "a policy is uniform",
    f"control blackjack {LONG} --save out --report out": "also given to --save",
    f"control blackjack {LONG} --report log.csv/page.html": "Not a directory",
    f"blackjack {LONG} --report .": "not an ordinary file",
    "report short.mcpure -o short.mcpure": "which is an input",
    "report short.mcpure --gamma 0.5": "which have their own",
    "report blackjack --option a=1": "only to a Gymnasium id",
}


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_gets_one_line_and_changes_no_file(line, capsys):
    before = files()
    with pytest.raises(SystemExit) as exit_:
        sys.exit(main(shlex.split(line)))
    out, err = capsys.readouterr()
    assert exit_.value.code in (1, 2)
    assert re.fullmatch(f"mcpure: error: .*{re.escape(MISTAKES[line])}.*\n", err)
    assert (out, files()) == ("", before)


def test_a_traceback_can_be_had():
    with pytest.raises(ValueError, match="gamma"):
        main(["solve", "blackjack", "--gamma", "2", "--traceback"])


@pytest.mark.parametrize("line", ["", "--version", "predict --help"])
def test_help_loads_no_heavy_library(line):
    command = [sys.executable, "-X", "importtime", "-m", "mcpure", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (mc.__version__ if line == "--version" else "examples:") in done.stdout
    assert "argparse" in done.stderr
    assert not re.search("numba|numpy|altair", done.stderr)


def test_the_examples_in_the_help_parse(capsys):
    for command in ("blackjack", "casino", "predict", "control", "solve", "report"):
        with pytest.raises(SystemExit):
            main([command, "--help"])
        lines = capsys.readouterr().out.partition("examples:\n")[2].splitlines()
        assert {parser().parse_args(line.split()[1:]).command for line in lines} == {command}


def test_the_examples_in_the_manual_run(run, monkeypatch):
    pytest.importorskip("gymnasium")
    manual = (Path(__file__).parent.parents[1] / "docs" / "command.md").read_text(encoding="utf-8")
    lines = re.findall("^mcpure (.*)$", manual, re.MULTILINE)
    assert len(lines) > 5
    monkeypatch.setattr(sys, "path", sys.path[:])
    for name, language in (("gambler.py", "python"), ("turn.csv", "text")):
        Path(name).write_text(re.search(f"```{language}\n(.*?)```", manual, re.DOTALL)[1])
    for line in lines:
        assert run(line)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_is_quiet_and_leaves_the_checkpoint():
    line = f"control blackjack {LONG} --checkpoint kept --checkpoint-seconds 0.05"
    with subprocess.Popen(
        [*COMMAND, *line.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not Path("kept").exists():
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60)[0], process.returncode) == (b"", 130)
        finally:
            process.kill()
    assert mc.load("kept").episodes > 0


@pytest.mark.skipif(os.name != "posix", reason="needs pipes that break")
def test_a_closed_pipe_is_quiet():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "solve", "gridworld"], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_stored_result_of_a_timed_policy_stands_for_the_task_itself():
    lake = mc.from_gymnasium(gymnasium.make("FrozenLake-v1", max_episode_steps=12))
    policies = mc.exact.solve(lake).policy, mc.uniform
    results = [mc.first_visit()(mc.play(policy, episodes=10)(lake)) for policy in policies]
    mc.save("both.mcpure")(tuple(results))
    assert main(["predict", "both.mcpure", "--episodes", "10", "--save", "again.mcpure"]) == 0
    assert mc.load("again.mcpure").origin.table == mc.tabulate(lake)


def test_a_table_does_not_replace_a_log_in_a_folder(run, refused):
    Path("logs").mkdir()
    Path("log.csv").rename("logs/monday.csv")
    assert "folder of logs" in refused(f"predict logs {COLUMNS} --csv logs/monday.csv")
    assert run(f"predict logs {COLUMNS} --csv v.csv") == run(f"predict logs {COLUMNS} --csv v.csv")
