"""The distribution of returns, beside first-visit prediction on the same episodes."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np
from timing import in_turns, row, sized, warm

import mcpure as mc
from mcpure.algorithms.return_distribution import CountReturns
from mcpure.envs.blackjack import GYMNASIUM, Blackjack, stick_at
from mcpure.envs.examples import Gridworld
from mcpure.tabular.batch import Batch
from mcpure.tabular.index import Index


def _fold(task: Any, policy: Any, episodes: int, fold: Any, seed: int) -> Any:
    return fold(mc.play(policy, episodes=episodes, seed=seed)(task)).episode_return


def _rounds(episodes: int) -> Batch:
    """As a shoe gives them: 40 returns, each listed once, in groups of about 40."""
    rng, zeros, ones = np.random.default_rng(0), np.zeros(40), np.ones(40)
    odds = np.r_[0.42, 0.38, 0.08, np.full(37, 0.12 / 37)]
    played = rng.choice(40, episodes, p=odds).astype(np.uint32)
    group = np.repeat(np.arange(episodes, dtype=np.uint32), rng.integers(35, 46, episodes))
    index = Index(("s",), ("a",), np.zeros(1, np.uint32), np.zeros(1, np.uint32))
    return Batch.of(index, zeros, np.arange(40) / 2, ones, ones, np.zeros(episodes))._replace(
        played=played, copies=np.bincount(played).astype(np.uint32), group=group[:episodes]
    )


def beside_first_visit() -> None:
    taxi = mc.from_gymnasium(gymnasium.make("Taxi-v4"), time_limit=20)
    paying = mc.Model(0, [0, 1], lambda state, a: {(a, 0): 0.45, (-0.3, 0): 0.45, (0, mc.END): 0.1})
    cases: dict[str, Any] = {
        "Blackjack, 3 returns": (Blackjack(GYMNASIUM), stick_at(20), sized(20_000_000), 1.0),
        "gridworld, about 200 returns": (Gridworld(), mc.uniform, sized(500_000), 1.0),
        "Taxi for 20 steps, discounted, rounded": (taxi, mc.uniform, sized(500_000), 0.9),
        "one state, discounted, rounded": (paying, mc.uniform, sized(1_000_000), 0.9),
    }
    for name, (task, policy, episodes, gamma) in cases.items():
        job = partial(_fold, mc.tabulate(task), policy, episodes)
        ours, means = in_turns(
            partial(job, mc.return_distribution(gamma)), partial(job, mc.first_visit(gamma))
        )
        row(name, f"{episodes / ours / 1e6:.3g} million/s", f"{means / ours:.2f} × first_visit")
    fold, batch = CountReturns(1.0), _rounds(2**16)

    def count(seed: int) -> None:
        accumulator = fold.init()
        for _ in range(100):
            fold.step(accumulator, batch)
        fold.result(accumulator)

    rate = 100 * batch.episodes / warm(count)
    row("40 returns in groups of 40, the fold alone", f"{rate / 1e6:.3g} million/s")
