"""The edges: very long runs and episodes, interruptions, threads, and unfriendly machines."""

import os
import select
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from oracle import assert_holds, simulator_of
from toolz import pipe
from worlds import bandit, chain, corridor

import mcpure as mc
from mcpure.atomic import replacing
from mcpure.envs.blackjack import Blackjack, stick_at

posix = pytest.mark.skipif(os.name != "posix", reason="uses signals and terminals")
PRELUDE = """
import mcpure as mc
from mcpure.envs.blackjack import Blackjack, stick_at
from toolz import pipe
"""


def python(code, **options):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]
    return subprocess.Popen(
        command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    )


def test_more_than_2_to_the_32_episodes():
    episodes = 2**32 + 5
    result = pipe(
        bandit({0: 0.25, 1: 0.75}),
        mc.play(mc.uniform, episodes=episodes),
        mc.first_visit(workers=2),
    )
    assert result.episodes == result["s"].count == episodes
    assert_holds(result, {"s": 0.75})


@pytest.mark.parametrize("stepped", [False, True])
def test_episodes_of_a_million_steps(stepped):
    clock = mc.Model("s", [0], lambda s, a: {(1, "s"): 1}, time_limit=10**6)
    task = simulator_of(clock) if stepped else clock
    assert pipe(task, mc.play(mc.uniform, episodes=1), mc.every_visit())["s"].mean == 500_000.5
    assert mc.control(mc.EpsilonGreedy(), episodes=1)(task).q["s", 0].mean == 10**6


def test_long_episodes_with_no_time_limit():
    long = chain(100_000)
    assert pipe(long, mc.play(mc.uniform, episodes=40), mc.first_visit()).episode_return.mean == 1e5
    run = mc.control(mc.EpsilonGreedy(), episodes=5)(long)
    assert (run.abandoned, run.q[1, 0].mean) == (0, 1e5)


@pytest.mark.parametrize("task", [Blackjack(), simulator_of(corridor())], ids=repr)
@pytest.mark.parametrize("episodes", [0, 1])
def test_zero_and_one_episodes(task, episodes):
    for fold in (mc.first_visit(), mc.every_visit(), mc.off_policy(mc.uniform, "ordinary")):
        result = pipe(task, mc.play(mc.uniform, episodes=episodes), fold)
        assert bool(result.v) == bool(result.convergence()) == bool(episodes)
        assert f"{episodes} episode" in repr(result) and result.episode_return.interval()[0] <= -1
    for learner in (mc.EpsilonGreedy(), mc.OffPolicy()):
        run = mc.control(learner, episodes=episodes)(task)
        assert bool(run.policy) == bool(run.history.learning_curve()) == bool(episodes)
        assert f"{episodes} episode" in repr(run)


def test_calls_from_several_threads():
    tasks = [Blackjack(), corridor(), simulator_of(corridor())]

    def job(number):
        task, episodes = tasks[number % 3], 300 if number % 3 == 2 else 100_000
        values = pipe(task, mc.play(mc.uniform, episodes=episodes, seed=number), mc.every_visit())
        return values, mc.control(mc.EpsilonGreedy(), episodes=episodes, seed=number)(task)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(job, range(18))) == list(map(job, range(18)))


def test_a_pipeline_run_inside_another_disturbs_neither():
    def meddle(_):
        mc.control(mc.EpsilonGreedy(), episodes=500)(corridor())
        return pipe(corridor(), mc.play(mc.uniform, episodes=20_000), mc.first_visit())

    stream = mc.play(stick_at(20), episodes=20_000)(Blackjack())
    assert [e for e in stream if e.number % 1500 or meddle(e)] == list(stream)
    plain, meddled = (
        mc.control(mc.AdaptiveStarts(), episodes=30_000, checkpoint=save, checkpoint_seconds=0)(
            Blackjack()
        )
        for save in (None, meddle)
    )
    assert plain == meddled


@posix
@pytest.mark.parametrize(
    "work",
    [
        "pipe(Blackjack(), mc.play(stick_at(20), episodes=n), mc.first_visit())",
        "mc.off_policy(stick_at(20), workers=2)(mc.play(mc.uniform, episodes=n)(Blackjack()))",
        "pipe(Blackjack(), mc.control(mc.EpsilonGreedy(), episodes=n))",
        "mc.repeat(mc.control(mc.EpsilonGreedy(), episodes=n), seeds=4, workers=2)(Blackjack())",
        "pipe(Blackjack(), mc.compare(stick_at(17), stick_at(20), episodes=n))",
        "pipe(Blackjack(), mc.play(stick_at(20), episodes=n), mc.until(1e3 / n))",
        "mc.control(mc.EpsilonGreedy(), episodes=n // 100)(coin)",
        "mc.exact.evaluate(mc.Model(0, [0], loop, time_limit=n // 100), mc.uniform).v",
        "mc.tabulate(mc.Model(0, [0], lambda s, a: {(0, min(s + 1, n)): 1}), 10**15)",
    ],
)
def test_ctrl_c_ends_work_that_would_take_days(work):
    process = python(f"""
        coin = mc.Simulator(lambda rng: 0, [0], lambda s, a, rng: (rng.random(), mc.END))
        loop = lambda state, action: {{(1, 0): 1}}
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        for n in (10**5, 10**14):
            print(flush=True)
            {work}
    """)
    try:
        assert process.stdout.readline() == process.stdout.readline() == "\n"
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
    finally:
        process.kill()


@posix
def test_long_work_shows_a_bar_in_a_terminal_and_is_silent_in_a_pipe():
    import pty
    import termios

    code = """
        import time
        slow = mc.Simulator(lambda rng: 0, [0], lambda s, a, rng: (time.sleep(0.01) or 1, mc.END))
        pipe(slow, mc.play(mc.uniform, episodes=250), mc.first_visit())
    """
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    watched, piped = python(code, stderr=terminal), python(code)
    assert piped.communicate() == ("", "") and watched.wait() == 0
    assert (
        select.select([reader], [], [], 0)[0] and "episodes/s" in os.read(reader, 10_000).decode()
    )


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    package = shutil.copytree(
        Path(mc.__file__).parent, tmp_path / "mcpure", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [path for path in package.iterdir() if path.is_dir()]:
        (folder / "__pycache__").touch()  # A file in the folder's place stops even root.
    nowhere = {
        name: str(package / "py.typed") for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")
    }
    code = """
        values = pipe(Blackjack(), mc.play(stick_at(20), episodes=9), mc.first_visit())
        print(mc.__file__, values.episodes)
    """
    output, _ = python(code, cwd=tmp_path, env=os.environ | nowhere).communicate()
    assert output.split() == [str(package / "__init__.py"), "9"]


def test_caches_go_to_the_users_folder_so_that_uninstalling_leaves_nothing(tmp_path):
    code = """
        pipe(Blackjack(), mc.play(stick_at(20), episodes=9), mc.first_visit())
    """
    variables = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "NUMBA_CACHE_DIR": ""}
    assert python(code, env=variables).communicate() == ("", "")
    assert list((tmp_path / "mcpure").glob("kernels/*"))


def test_importing_loads_nothing_heavy():
    code = """
        import sys
        mc.returns([("a", 1)]), mc.Episode, mc.Model
        print(list({"numba", "altair", "scipy", "duckdb", "gymnasium"} & set(sys.modules)))
    """
    assert python(code).communicate()[0] == "[]\n"


def test_a_failed_write_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "page.html").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half of the n")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
