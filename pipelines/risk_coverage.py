"""How often the 95% intervals of mc.return_distribution hold the true value.

The true values come from one run with a seed of its own, of 2,000 times as many episodes as the
largest of those that are judged.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from attrs import frozen

import mcpure as mc
from mcpure.core.episode import Provenance
from mcpure.envs import casino
from mcpure.envs.blackjack import Blackjack, stick_at
from mcpure.envs.examples import Gridworld
from mcpure.tabular.batch import Batch
from mcpure.tabular.index import Index
from mcpure.tabular.source import Source

Draw = Callable[[np.random.Generator, int], Any]
GROUP, BATCH = 20, 100_000
ONE_PAIR = Index(("s",), ("a",), np.zeros(1, np.uint32), np.zeros(1, np.uint32))


@frozen
class Drawn(Source):
    """One-step episodes whose rewards NumPy draws: a row for each group, if they come in rows."""

    draw: Draw
    episodes: int
    seed: int

    @property
    def provenance(self) -> Provenance:
        return Provenance("drawn", "none", "drawn", self.seed)

    def batches(self) -> Iterator[Batch]:
        rng = np.random.default_rng(self.seed)
        for start in range(0, self.episodes, BATCH):
            size = min(BATCH, self.episodes - start)
            rewards, zeros, ones = self.draw(rng, size), np.zeros(size), np.ones(size)
            group = np.arange(size, dtype=np.uint32) // GROUP if rewards.ndim == 2 else None
            yield Batch.of(ONE_PAIR, zeros, rewards.ravel(), ones, ones, zeros)._replace(
                group=group
            )


def shared_luck(rng: np.random.Generator, size: int) -> Any:
    """A fifth of the variance is common to a group."""
    return rng.normal(size=(size // GROUP, GROUP)) + rng.normal(0, 0.5, (size // GROUP, 1))


def drawn(draw: Draw) -> Callable[[int, int], Any]:
    return lambda episodes, seed: mc.return_distribution()(Drawn(draw, episodes, seed))


def played(environment: Any, policy: Any, gamma: float = 1.0) -> Callable[[int, int], Any]:
    fold = mc.return_distribution(gamma)
    return lambda episodes, seed: fold(mc.play(policy, episodes=episodes, seed=seed)(environment))


@cache
def casino_game() -> Callable[[int, int], Any]:
    return played(casino.Casino(casino.Rules()), casino.basic_strategy(casino.Rules()))


TASKS: dict[str, Callable[[int, int], Any]] = {
    "Blackjack, stick_at(20)": played(Blackjack(), stick_at(20)),
    "gridworld, uniform": played(Gridworld(), mc.uniform),
    "the same, gamma 0.95": played(Gridworld(), mc.uniform, 0.95),
    "a loss in 5.2% of episodes": drawn(
        lambda rng, n: rng.choice([-9, 0, 1], n, p=[0.052, 0.5, 0.448])
    ),
    "normal": drawn(lambda rng, n: rng.normal(size=n)),
    "lognormal losses": drawn(lambda rng, n: -rng.lognormal(size=n)),
    "Student's t, 3 degrees": drawn(lambda rng, n: rng.standard_t(3, n)),
    "0, or an exponential loss": drawn(
        lambda rng, n: -rng.exponential(size=n) * (rng.random(n) < 0.3)
    ),
    "groups, normal": drawn(shared_luck),
    "groups, whole numbers": drawn(lambda rng, n: shared_luck(rng, n).round()),
    "casino Blackjack, by the shoe": lambda episodes, seed: casino_game()(episodes, seed),
}


def figures(result: Any, x: float) -> dict[str, Any]:
    return {
        "mean": result.episode_return,
        "cdf": result.cdf(x),
        "median": result.quantile(0.5),
        "quantile(0.05)": result.quantile(0.05),
        "cvar(0.05)": result.cvar(0.05),
        "cvar(0.25)": result.cvar(0.25),
    }


def coverage(run: Callable[[int, int], Any], truth: Any, episodes: int, runs: int) -> list[str]:
    """For each figure, the share of runs that held the truth, and of those with no finite end."""
    x = float(truth.quantile(0.1))
    true = np.array([float(figure) for figure in figures(truth, x).values()])
    results = (figures(run(episodes, seed), x).values() for seed in range(1, runs + 1))
    low, high = np.array([[each.interval() for each in result] for result in results]).T
    held = ((true >= low.T) & (true <= high.T)).mean(0)
    infinite = np.isinf(high - low).mean(1)
    return [
        f"{h:.1%}" + (f" ({i:.0%} inf)" if i >= 0.005 else "")
        for h, i in zip(held, infinite, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--quick", action="store_true", help="only see that it runs")
    options = parser.parse_args()
    sizes, runs, times = ((200,), 3, 10) if options.quick else ((200, 10_000), options.runs, 2000)
    print("| Task | Episodes | mean | cdf | median | quantile(0.05) | cvar(0.05) | cvar(0.25) |")
    for name, run in TASKS.items():
        truth = run(times * sizes[-1], 0)
        for episodes in sizes:
            cells = " | ".join(coverage(run, truth, episodes, runs))
            print(f"| {name} | {episodes:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
