"""Times first-visit V and Q from a CSV log: mcpure, a `csv` module loop and a pandas group-by.

    python pipelines/benchmark_logs.py [--rows 10_000_000] [--repeats 3] [--quick]

The log is Blackjack under a random policy, as `mc.write_episodes` writes it. The loop and the
group-by read only the columns that they need, trust the rows to be in order, and give means alone;
mcpure also checks every cell and gives standard errors. Each runs in a new process, after a small
log has warmed it up, and its best time counts. Peak memory is that of the whole process.
"""

import argparse
import ast
import csv
import math
import multiprocessing
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack

Values = tuple[dict[Any, float], dict[Any, float]]
"""V by state, and Q by (state, action)."""


def with_mcpure(path: Path) -> Values:
    values = pipe(mc.read_episodes(path), mc.first_visit())
    return {s: e.mean for s, e in values.v.items()}, {p: e.mean for p, e in values.q.items()}


def with_csv_loop(path: Path) -> Values:
    totals: dict[Any, float] = defaultdict(float)
    counts: dict[Any, int] = defaultdict(int)

    def fold(steps: list[tuple[str, str, float]]) -> None:
        step_return = 0.0
        first: dict[Any, float] = {}
        for state, action, reward in reversed(steps):
            step_return += reward
            first[state] = first[state, action] = step_return
        for key, value in first.items():
            totals[key] += value
            counts[key] += 1

    with path.open(newline="") as file:
        rows = csv.reader(file)
        e, s, a, r = map(next(rows).index, ("episode", "state", "action", "reward"))
        current = None
        steps: list[tuple[str, str, float]] = []
        for row in rows:
            if row[e] != current:
                fold(steps)
                current, steps = row[e], []
            steps.append((row[s], row[a], float(row[r])))
        fold(steps)
    means = {key: total / counts[key] for key, total in totals.items()}
    v = {key: mean for key, mean in means.items() if isinstance(key, str)}
    return _parsed(v, {key: mean for key, mean in means.items() if key not in v})


def with_pandas(path: Path) -> Values:
    import pandas

    columns = ["episode", "state", "action", "reward"]
    log = pandas.read_csv(path, usecols=columns, dtype={"state": "category"})
    log["return"] = log[::-1].groupby("episode", sort=False)["reward"].cumsum()
    v, q = (
        log[~log.duplicated(["episode", *keys])].groupby(keys, observed=True)["return"].mean()
        for keys in (["state"], ["state", "action"])
    )
    return _parsed(v.to_dict(), q.to_dict())


def _parsed(v: dict[Any, float], q: dict[Any, float]) -> Values:
    return (
        {ast.literal_eval(state): mean for state, mean in v.items()},
        {(ast.literal_eval(state), int(action)): mean for (state, action), mean in q.items()},
    )


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    values: Values


def _peak_megabytes() -> float:
    if sys.platform == "win32":
        return math.nan
    if sys.platform == "linux":  # There, getrusage would count the parent's peak too.
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _timed(way: Callable[[Path], Values], small: Path, path: Path, repeats: int) -> Timing:
    way(small)
    times = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        values = way(path)
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return Timing(*min(times), _peak_megabytes(), values)


def measure(way: Callable[[Path], Values], small: Path, path: Path, repeats: int) -> Timing:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_timed, way, small, path, repeats).result()


def write_log(path: Path, rows: int) -> int:
    """Writes about so many rows, and returns how many."""
    game = blackjack.Blackjack()
    trial = pipe(game, mc.play(mc.uniform, episodes=100_000, seed=0))
    episodes = math.ceil(rows * len(trial) / sum(map(len, trial)))
    pipe(game, mc.play(mc.uniform, episodes=episodes, seed=0), mc.write_episodes(path))
    with path.open("rb") as file:
        return sum(1 for _ in file) - 1


def agree(one: Values, other: Values) -> bool:
    return all(
        a.keys() == b.keys() and all(abs(a[key] - b[key]) < 1e-9 for key in a)
        for a, b in zip(one, other, strict=True)
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000, help="the size of the log")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each, for the best time")
    parser.add_argument("--quick", action="store_true", help="a tiny log, to see that it runs")
    options = parser.parse_args(arguments)
    if options.quick:
        options.rows, options.repeats = 5000, 1
    if options.rows < 10 or options.repeats < 1:
        parser.error("--rows must be 10 or more, and --repeats 1 or more")
    with tempfile.TemporaryDirectory() as folder:
        small, tenth, whole = (Path(folder, f"{name}.csv") for name in ("small", "tenth", "whole"))
        write_log(small, 1000)
        few, rows = write_log(tenth, options.rows // 10), write_log(whole, options.rows)
        print(f"{rows:,} rows, {whole.stat().st_size / 1e6:,.0f} MB of CSV\n")
        print(f"{'':18}{'seconds':>9}{'CPU s':>9}{'rows/s':>13}{'peak MB':>9}{'mcpure is':>11}")
        ours = None
        ways = {"mcpure": with_mcpure, "csv module loop": with_csv_loop, "pandas": with_pandas}
        for name, way in ways.items():
            timing = measure(way, small, whole, options.repeats)
            ours = ours or timing
            if not agree(ours.values, timing.values):
                raise SystemExit(f"{name} and mcpure give different values")
            print(
                f"{name:18}{timing.seconds:9.2f}{timing.cpu_seconds:9.2f}"
                f"{rows / timing.seconds:13,.0f}{timing.megabytes:9,.0f}"
                f"{timing.seconds / ours.seconds:9.1f} ×",
                flush=True,
            )
        less = measure(with_mcpure, small, tenth, options.repeats)
    assert ours is not None
    print(
        f"\nAll three agree to 1e-9. From {few:,} rows to {rows:,}, mcpure takes "
        f"{ours.seconds / less.seconds:.1f} × the time and {ours.megabytes / less.megabytes:.2f} × "
        "the memory."
    )


if __name__ == "__main__":
    main()
