"""`mcpure predict --distribution` gives what the fold gives."""

from pathlib import Path

import pytest

import mcpure as mc
from mcpure.envs.examples import Gridworld

LINE = "predict gridworld --distribution"


def test_it_prints_stores_and_resumes_the_fold(run, data):
    returns = mc.return_distribution(0.9)(mc.play(mc.uniform, episodes=900, seed=3)(Gridworld()))
    run(f"{LINE} --episodes 400 --seed 3 --gamma 0.9 --checkpoint kept")
    out = run(f"{LINE} --episodes 900 --checkpoint kept --csv t.csv --report p.html")
    assert mc.load("kept") == returns
    assert "{} [{}, {}]".format(*returns.cvar(0.05).written()) in out
    assert len(Path("t.csv").read_text().splitlines()) == 1 + len(returns.values)
    assert "Distribution of returns" in Path("p.html").read_text("utf-8")
    (told,) = data(f"{LINE} --episodes 900 --resume kept")
    assert (told["kind"], told["std"]) == ("distribution", returns.std)
    for name, figure in (("quantiles", returns.quantile), ("cvar", returns.cvar)):
        (row,) = (row for row in told[name] if row["share"] == 0.25)
        assert (row["value"], row["low"], row["high"]) == (figure(0.25), *figure(0.25).interval())


def test_it_reads_a_log(data):
    (told,) = data("predict log.csv --column episode=game --column state=s --distribution")
    assert {row["value"] for row in told["quantiles"]} == {1, 4}


@pytest.mark.parametrize("episodes", [0, 1])
def test_next_to_no_episodes_still_give_a_summary(run, data, episodes):
    assert f"{episodes} episode" in run(f"{LINE} --episodes {episodes}")
    assert data(f"{LINE} --episodes {episodes}")[0]["std"] is None


def test_it_is_of_the_policy_played(refused):
    assert "--target" in refused(f"{LINE} --target uniform")
