"""Each test runs in a folder of its own, with a small log and a short control run in it."""

import json
import shlex
from pathlib import Path

import pytest
from toolz import pipe

import mcpure as mc
from mcpure.cli import main
from mcpure.envs.blackjack import Blackjack

LOG = "game,s,action,reward,probability\n1,a,0,1,0.5\n2,a,1,3,0.5\n2,b,0,1,0.5\n"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text(LOG)
    pipe(
        Blackjack(), mc.control(mc.EpsilonGreedy(0.1), episodes=50, seed=4), mc.save("short.mcpure")
    )


@pytest.fixture
def run(capsys):
    def run(line):
        status = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert status == 0, err
        return out

    return run


@pytest.fixture
def data(run):
    def strictly(line):
        return json.loads(run(f"{line} --json"), parse_constant=pytest.fail)["results"]

    return strictly


@pytest.fixture
def refused(capsys):
    """The one line with which a command fails."""

    def refused(line):
        assert main(shlex.split(line)) == 1
        out, err = capsys.readouterr()
        assert (out, err.count("\n")) == ("", 1)
        return err

    return refused
