"""Measuring a job, and printing a row."""

import statistics
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

Job = Callable[[int], object]
"""Takes a seed, which is new for every call."""

_seeds = count()
QUICK = "--quick" in sys.argv  # A spawned process has its parent's arguments.


def sized(full: int) -> int:
    """With --quick, every job is tiny: that shows only that the benchmark still runs."""
    return max(full // 200, 20) if QUICK else full


def once(job: Job) -> float:
    seed, start = next(_seeds), time.perf_counter()
    job(seed)
    return time.perf_counter() - start


def in_turns(*jobs: Job, seconds: float = 1.5) -> list[float]:
    """Each job's median time, warm. They take turns, so that they meet the same conditions."""
    each_round = sum(map(once, jobs))
    rounds = 1 if QUICK else min(max(int(seconds / each_round), 5), 101)
    times = [[once(job) for job in jobs] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*times, strict=True)]


def warm(job: Job) -> float:
    return in_turns(job)[0]


def row(what: str, figure: str, ratio: str = "") -> None:
    print(f"  {what:<66}{figure:>20}{ratio:>24}", flush=True)


def peak_megabytes() -> float:
    """Linux's own count for this process. `getrusage` would start from its parent's."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024
