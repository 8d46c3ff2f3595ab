"""What only a new process shows: imports, cold starts, compiling and peak memory."""

import os
import subprocess
import sys
import tempfile

import plain
from timing import in_turns, once, row, sized

PEAK = """
from timing import peak_megabytes
import mcpure as mc
from mcpure.envs.blackjack import Blackjack, stick_at
n = {episodes}
({job})(Blackjack()).q
print(peak_megabytes())
"""
JOBS = {
    "prediction": "lambda game: mc.first_visit()(mc.play(stick_at(20), episodes=n)(game))",
    "off-policy": "lambda game: mc.off_policy(stick_at(20))(mc.play(mc.uniform, episodes=n)(game))",
    "ε-greedy control": "mc.control(mc.EpsilonGreedy(0.1), episodes=n)",
    "adaptive starts": "mc.control(mc.AdaptiveStarts(), episodes=n)",
}


def python(*arguments: str, **variables: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        command, env = [sys.executable, *arguments], os.environ | variables
        return subprocess.check_output(command, cwd=folder, env=env, text=True)


def cold_starts_and_memory() -> None:
    ours, numpy = in_turns(
        lambda _: python("-c", "import mcpure"), lambda _: python("-c", "import numpy")
    )
    row("import mcpure", f"{ours:.3f} s", f"{ours / numpy:.2f} × import numpy")
    rate = plain.blackjack_rate()
    with tempfile.TemporaryDirectory() as cache:
        variables = {"NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache}

        def main_job(_: int) -> None:
            python("-m", "mcpure", "blackjack", **variables)

        first, (later,) = once(main_job), in_turns(main_job)
    row(
        "mcpure blackjack, the very first run",
        f"{first:.1f} s",
        f"loop's 500,000: {500_000 / rate:.1f} s",
    )
    row(
        "mcpure blackjack, compiled code cached",
        f"{later:.2f} s",
        f"loop's 50,000: {50_000 / rate:.2f} s",
    )
    for name, job in JOBS.items():
        # The first of these may have to compile, which takes memory of its own.
        _, small, large = (
            float(
                python("-c", PEAK.format(episodes=n, job=job), PYTHONPATH=os.path.dirname(__file__))
            )
            for n in map(sized, (10**6, 10**6, 10**8))
        )
        row(
            f"peak memory at 100 million episodes, {name}",
            f"{large:.0f} MB",
            f"{large / small:.2f} × at 1 million",
        )
