"""Casino Blackjack, beside hhoppe/blackjack's numba simulator if there is a copy to time.

Clone that outside this project, install what it imports (hhoppe-tools, matplotlib and
more-itertools), and set HHOPPE_BLACKJACK to its folder.
"""

import contextlib
import io
import os
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np
from timing import Job, in_turns, once, peak_megabytes, row, sized
from toolz import pipe

import mcpure as mc
from mcpure.envs import casino

RULES = casino.Rules(decks=6, cut=234)
ROUNDS = sized(1 << 23)
_PEER_ROUNDS = sized(2_000_000)


def _peer(folder: Path) -> Job:
    """Its module is a notebook that runs every experiment, so load only the part before them."""
    path = folder / "blackjack.py"
    definitions = path.read_text("utf-8").split("def test_monte_carlo_house_edge_cpu")[0]
    sys.path.append(str(folder))
    peer: Any = sys.modules.setdefault("hhoppe_blackjack", types.ModuleType("hhoppe_blackjack"))
    with contextlib.redirect_stdout(io.StringIO()), np.errstate():
        exec(compile(definitions, path, "exec"), vars(peer))
    rules = peer.Rules(num_decks=6, cut_card=234, hit_soft17=False, late_surrender=False)
    return lambda seed: peer.monte_carlo_house_edge_cpu(
        rules, peer.Strategy(), _PEER_ROUNDS, parallel=False, quiet=True
    )


def _job(game: casino.Casino, chart: casino.Chart, fold: Any, rounds: int = ROUNDS) -> Job:
    return lambda seed: pipe(game, mc.play(chart, episodes=rounds, seed=seed), fold)


def casino_blackjack() -> None:
    infinite = casino.Casino(casino.Rules(decks=None))
    row("exact solution, infinite deck", f"{once(lambda _: mc.exact.solve(infinite)):.1f} s")
    row("basic strategy, 6 decks", f"{once(lambda _: casino.basic_strategy(RULES)):.1f} s")
    chart, indices = casino.basic_strategy(RULES), list[casino.Index]()
    seconds = once(lambda _: indices.extend(casino.learn_indices(RULES)))
    row("Hi-Lo indices, 6 decks", f"{seconds:.1f} s")

    game, counted = casino.Casino(RULES), casino.Casino(RULES, casino.HI_LO)
    jobs = {
        "basic strategy, return_distribution": _job(game, chart, mc.return_distribution()),
        "basic strategy, V and Q by state": _job(game, chart, mc.first_visit()),
        "Hi-Lo with its 18 best indices, returns by count": _job(
            counted, chart.with_indices(indices[:18]), casino.returns_by_count()
        ),
    }
    folder = os.environ.get("HHOPPE_BLACKJACK")
    peers = [_peer(Path(folder))] if folder else []
    for job in (*jobs.values(), *peers):
        once(job)
    times = in_turns(*jobs.values(), *peers)
    peer_rate = _PEER_ROUNDS / times[-1]
    if peers:
        row("hhoppe/blackjack, basic strategy", f"{peer_rate / 1e6:.1f} M rounds/s")
    for name, seconds in zip(jobs, times, strict=False):
        ratio = f"{ROUNDS / seconds / peer_rate:.1f} × hhoppe" if peers else ""
        row(name, f"{ROUNDS / seconds / 1e6:.1f} M rounds/s", ratio)

    before, rounds = peak_megabytes(), 8 * ROUNDS
    one, two = in_turns(
        *(_job(game, chart, mc.return_distribution(workers=n), rounds) for n in (1, 2))
    )
    row("two workers", f"{rounds / two / 1e6:.1f} M rounds/s", f"{one / two:.2f} × one")
    row("peak memory added by 8 times the rounds", f"{peak_megabytes() - before:.0f} MB")
