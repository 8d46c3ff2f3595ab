"""Casino Blackjack against published edges, and how often its 95% intervals hold the truth.

python pipelines/casino_checks.py [edges] [coverage] [indices] [control] [--quick]
"""

import sys
from collections.abc import Callable, Iterable
from statistics import fmean, median
from typing import Any

from toolz import pipe

import mcpure as mc
from mcpure.envs import casino
from mcpure.envs.casino import HI_LO, Casino, Cell, Rules, State

QUICK = "--quick" in sys.argv
SPLITS = 2 if QUICK else 4
H17: dict[str, Any] = {"dealer_hits_soft_17": True}
PUBLISHED = [  # House edges in percent, by Wizard of Odds and by hhoppe/blackjack.
    (Rules(decks=6, cut=234, split_hands=SPLITS), 0.426, 0.427),
    (Rules(decks=6, cut=234, **H17), 0.639, 0.641),
    (Rules(decks=6, cut=0, surrender=True), 0.334, 0.333),
    (Rules(decks=8, cut=0, surrender=True, natural_payout=1.2, **H17), 1.913, 1.913),
    (Rules(decks=2, cut=0, surrender=True, **H17), 0.328, 0.329),
    (Rules(decks=1, cut=0, surrender=True, **H17), 0.008, 0.012),
    (Rules(decks=1, cut=26, **H17), 0.159, 0.170),
][: 1 if QUICK else None]
RULES = PUBLISHED[0][0]
RAMP = {1: 1, 2: 2, 3: 4, 4: 6, 5: 8}


def size(full: float, quick: float) -> int:
    return int(quick if QUICK else full)


def edges() -> None:
    for rules, *published in PUBLISHED:
        rounds = size(1e9 if rules.cut == 234 else 3e8, 1e5)  # Short shoes are slower.
        play = mc.play(casino.basic_strategy(rules), episodes=rounds)
        returns = pipe(Casino(rules), play, mc.return_distribution())
        edge, stderr = -100 * returns.episode_return.mean, 100 * returns.episode_return.stderr
        print(f"{rules}: {edge:.3f}% ± {stderr:.3f}, std {returns.std:.4f}; published {published}")


def held(estimates: Iterable[mc.Estimate], truth: mc.Estimate) -> str:
    intervals = (estimate.interval() for estimate in estimates)
    return f"{fmean(low <= truth.mean <= high for low, high in intervals):.1%}"


def coverage() -> None:
    """The truth is a run that is over 1,000 times as long."""
    chart, state = casino.basic_strategy(RULES), State(16, 10, False, False, ("stick", "hit"))
    studies: dict[Any, dict[str, Callable[[Any], mc.Estimate]]] = {
        mc.return_distribution(): {"return": lambda result: result.episode_return},
        mc.first_visit(): {"V(hard 16 v 10)": lambda result: result.v[state]},
        casino.returns_by_count(): {
            "return at +2": lambda result: result.returns[2],
            "frequency of +2": lambda result: result.frequency[2],
            "win rate": lambda result: result.price(RAMP).win_rate,
        },
    }
    for fold, quantities in studies.items():
        game = Casino(RULES, HI_LO if len(quantities) > 1 else None)
        truth = pipe(game, mc.play(chart, episodes=size(5e7, 1e5)), fold)
        for rounds in (3000, 30_000):
            seeds = range(1, 1 + size(2000, 2))
            runs = (pipe(game, mc.play(chart, episodes=rounds, seed=s), fold) for s in seeds)
            found = [[pick(run) for pick in quantities.values()] for run in runs]
            for (name, pick), own in zip(quantities.items(), zip(*found, strict=True), strict=True):
                print(f"{name}, {rounds:,} rounds: {held(own, pick(truth))}")


def indices() -> None:
    """The intervals of the 18 most valuable crossings, against a run 40 times as long."""

    def crossings(rounds: int, seed: int) -> dict[tuple[Cell, Any, bool], Any]:
        learned = casino.learn_indices(RULES, rounds=rounds, seed=seed)
        return {(index.cell, index.play, index.above): index.crossing for index in learned}

    truth = dict(list(crossings(size(2e7, 1e5), 0).items())[:18])
    runs = [crossings(size(5e5, 1e5), seed) for seed in range(1, 1 + size(30, 1))]
    intervals = [(run[key].interval(), truth[key]) for run in runs for key in truth if key in run]
    share = fmean(low <= crossing.mean <= high for (low, high), crossing in intervals)
    print(f"crossings: {share:.1%} of {len(intervals):,}")


def control() -> None:
    game, regrets = Casino(Rules(decks=None, split_hands=SPLITS)), []
    for seed in range(size(3, 1)):
        run = pipe(game, mc.control(episodes=size(1e8, 1e4), seed=seed))
        regrets.append(100 * mc.exact.regret(game, run.policy.otherwise(mc.uniform)))
    print(f"regret: median {median(regrets):.4f}%, from {min(regrets):.4f} to {max(regrets):.4f}")


if __name__ == "__main__":
    every = {study.__name__: study for study in (edges, coverage, indices, control)}
    for name in [name for name in sys.argv[1:] if name != "--quick"] or every:
        every[name]()
