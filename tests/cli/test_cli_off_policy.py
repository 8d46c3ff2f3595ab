"""`mcpure predict --target`."""

from pathlib import Path

import pytest

import mcpure as mc
from mcpure.envs.blackjack import Blackjack, stick_at

PLAYED = "predict blackjack --episodes 2000 --target stick-at:20"


def bandit_log(name, lucky):
    """With no probabilities. Arm 0 pays 1, arm 1 pays 2, and arm 2 is tried only three times."""
    steps = [(0, 1)] * 20 + [(1, 2)] * 20 + [(2, lucky)] * 3
    rows = (f"{episode},s,{action},{reward}\n" for episode, (action, reward) in enumerate(steps))
    Path(name).write_text("episode,state,action,reward\n" + "".join(rows))


def test_all_estimators_side_by_side_are_the_librarys(data):
    found = data(f"{PLAYED} --estimator all --save all.mcpure")
    stream = mc.play(mc.uniform, episodes=2000)(Blackjack())
    names = ["weighted", "ordinary", "per_decision", "doubly_robust", "fitted"]
    expected = [mc.off_policy(stick_at(20), name)(stream) for name in names]
    assert [each["episode_return"]["mean"] for each in found] == [
        each.episode_return.mean for each in expected
    ]
    assert list(mc.load("all.mcpure")) == expected


def test_a_log_without_probabilities_is_sent_to_the_fitted_estimator(data, refused):
    bandit_log("arms.csv", 9)
    assert 'estimator "fitted" needs none' in refused("predict arms.csv --target always:1")
    (found,) = data("predict arms.csv --target always:1 --estimator fitted")
    assert found["episode_return"]["mean"] == 2


def test_states_with_no_finite_interval_say_why(run):
    rows = (f"{i},a,0,{i % 3},1\n{i},b,0,1,1\n" for i in range(50))
    Path("flat.csv").write_text("episode,state,action,reward,probability\n" + "".join(rows))
    assert "in 1 state: no finite interval" in run("predict flat.csv --target always:0")


def test_two_targets_are_compared(data, run):
    bandit_log("arms.csv", 2)
    line = "predict arms.csv --target always:1 --versus always:0 --estimator fitted"
    (found,) = data(line)
    assert 0 < found["low"] < found["mean"] == 1 < found["high"]
    assert "always:1 less always:0" in run(line)


def test_a_policy_is_learned_from_one_log_and_judged_on_another(data, refused):
    bandit_log("train.csv", 9), bandit_log("test.csv", 0)
    judged = "--target learned:train.csv --estimator fitted"
    assert data(f"predict test.csv {judged}")[0]["episode_return"]["mean"] == 2
    assert data(f"predict test.csv {judged} --min-count 1")[0]["episode_return"]["mean"] == 0
    assert "these very episodes" in refused(f"predict train.csv {judged}")
    assert "is an input" in refused(f"predict test.csv {judged} --csv train.csv")


def test_time_outs_at_different_steps_need_a_horizon(data, refused):
    rows = "1,s,0,1,false\n1,s,0,1,true\n2,s,0,1,true\n"
    Path("cut.csv").write_text("episode,state,action,reward,timed_out\n" + rows)
    line = "predict cut.csv --target always:0 --estimator fitted"
    assert "Give --horizon" in refused(line)
    assert data(f"{line} --horizon 7")[0]["episode_return"]["mean"] == 7


def test_every_visit_goes_with_a_target(data):
    (found,) = data(f"{PLAYED} --every-visit")
    assert "every_visit=True" in found["method"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict blackjack --versus stick-at:20", "--versus does not apply without --target"),
        (f"{PLAYED} --horizon 5", "without --estimator fitted"),
        (f"{PLAYED} --min-count 5", "without a policy learned:LOG"),
        (f"{PLAYED} --estimator all --csv v.csv", "with several estimators"),
        (f"{PLAYED} --versus stick-at:17 --save d.mcpure", "with --versus"),
        (f"{PLAYED} --distribution", "with --distribution"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(refused, line, message):
    assert message in refused(line)
