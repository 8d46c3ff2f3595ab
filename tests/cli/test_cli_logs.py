"""The command reads logs as the library does, and its advice names options that it has."""

import inspect
import re
import shlex
from pathlib import Path

import pytest

import mcpure as mc
from mcpure.cli import main

HEADER = "episode,state,action,reward\n"
FAULTS = {
    "--format csv": {"steps.log": HEADER + "1,a,0,1\n"},
    "--encoding cp1252": {"a.csv": (HEADER + "1,€,0,1\n").encode("cp1252")},
    "--decimal ,": {"a.csv": HEADER + '1,a,0,"1,250"\n'},
    "--cut-short keep": {"a.csv": "done," + HEADER + "0,1,a,0,1\n"},
    "--column done=": {"a.csv": "done," + HEADER + "1,1,a,0,1\n1,1,a,0,1\n"},
    "--column step=": {"a.csv": "step," + HEADER + "noon,1,a,0,1\n"},
    "--column episode=run,episode": {"a.csv": f"run,step,{HEADER}1,0,1,a,0,1\n2,0,1,a,0,1\n"},
    "--as-text 'app version'": {
        "a.csv": "episode,app version,action,reward\n1,2.1,0,1\n2,2.10,0,1"
    },
    "--across-files join": {"a.csv": HEADER + "1,a,0,1\n", "b.csv": HEADER + "1,b,0,1\n"},
}


@pytest.mark.parametrize("advice", FAULTS)
def test_an_errors_advice_can_be_pasted_into_the_command(run, refused, advice):
    Path("logs").mkdir()
    for name, text in FAULTS[advice].items():
        Path("logs", name).write_bytes(text if isinstance(text, bytes) else text.encode())
    line = "predict logs" + (" --column 'state=app version'" if "version" in advice else "")
    error = refused(line)
    assert advice in error and not re.search(r'\w=["\[N]', error)
    assert "episode return" in run(f"{line} {advice}")


def test_the_logs_own_text_is_quoted_as_it_is(refused):
    Path("odd.csv").write_text(HEADER + "1,a,0,see step=None\n")
    assert "'see step=None'" in refused("predict odd.csv")


def test_measurements_are_warned_of_and_can_be_bucketed(capsys, data):
    Path("fine.csv").write_text(HEADER + "".join(f"{n},{n / 100},0,1\n" for n in range(100)))
    assert main(shlex.split("predict fine.csv")) == 0
    assert "buckets with --observe" in capsys.readouterr().err
    Path("halves.py").write_text("def half(x):\n    return int(x >= 0.5)\n")
    [result] = data("predict fine.csv --observe halves.py:half --bounds -1 2")
    assert [(row["state"], row["count"]) for row in result["v"]] == [(0, 50), (1, 50)]
    assert all(-1 <= row["low"] < 1 < row["high"] <= 2 for row in result["v"])


def test_every_argument_of_the_reader_has_an_option(capsys, refused):
    with pytest.raises(SystemExit):
        main(["predict", "--help"])
    options, roles = capsys.readouterr().out, refused("predict log.csv --column x=y")
    for name in list(inspect.signature(mc.read_episodes).parameters)[1:]:
        assert f"--{name.replace('_', '-')} " in options or f" {name}," in roles
