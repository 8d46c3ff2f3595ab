"""The fitted estimator beside a first-visit fold of the same log, in time and in memory."""

import tempfile
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from timing import in_turns, row, sized

import mcpure as mc
from mcpure.envs.blackjack import Blackjack, stick_at


def _wandering(states: int, time_limit: int | None) -> Any:
    """Four actions, each of which ends one time in twenty, or else leads to one of three states."""
    rng, here = np.random.default_rng(0), np.repeat(np.arange(states), 4)
    matrices = []
    for _ in range(4):
        there = np.column_stack([rng.integers(states, size=(states, 3)), np.full(states, states)])
        entries = np.tile([0.45, 0.3, 0.2, 0.05], states), (here, there.ravel())
        matrices.append(sparse.coo_array(entries, shape=(states + 1, states + 1)))
    return mc.from_arrays(
        matrices, rng.random((states + 1, 4)), start=mc.uniform, terminal=[states],
        time_limit=time_limit,
    )  # fmt: skip


def _leaning(_: object) -> dict[int, float]:
    return {0: 0.4, 1: 0.2, 2: 0.2, 3: 0.2}


def _megabytes(fold: Any, log: Any) -> float:
    tracemalloc.start()
    fold(log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def _measure(name: str, path: Path, target: Any) -> None:
    first_visit, fitted, log = (
        mc.first_visit(),
        mc.off_policy(target, "fitted"),
        mc.read_episodes(path),
    )
    for how, episodes in (
        ("from the file", lambda: mc.read_episodes(path)),
        ("once read", lambda: log),
    ):
        plain, own = in_turns(
            *(lambda _, f=fold, e=episodes: f(e()).episode_return for fold in (first_visit, fitted))
        )
        row(f"fitted, {name}, {how}", f"{own:.2f} s", f"{own / plain:.1f} × first-visit")
    row(f"fitted, {name}, memory", f"{_megabytes(fitted, log):.0f} MB")


def fitted_on_logs() -> None:
    cases = {
        "Blackjack, 1 million rows": (Blackjack(), stick_at(20), 750_000),
        "Blackjack, 10 million rows": (Blackjack(), stick_at(20), 7_500_000),
        "1,000 states, 1 million rows": (_wandering(1000, None), _leaning, 50_000),
        "1,000 states, 10 million rows": (_wandering(1000, None), _leaning, 500_000),
        "1,000 states, time limit, 10 million rows": (_wandering(1000, 50), _leaning, 540_000),
        "20,000 states, 10 million rows": (_wandering(sized(20_000), None), _leaning, 500_000),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (task, target, episodes) in cases.items():
            path = Path(folder, "log.csv")
            mc.write_episodes(path)(mc.play(mc.uniform, episodes=sized(episodes))(task))
            _measure(name, path, target)
