"""How near each learner comes to the optimum. AdaptiveStarts was tuned on SIMPLE alone, with
seeds below 3,000; these seeds and the other tasks played no part in that.
"""

import sys
from statistics import fmean, stdev
from typing import Any

from toolz import pipe

import mcpure as mc
from mcpure.envs.blackjack import GYMNASIUM, SIMPLE, SUTTON_BARTO, Blackjack, Rules
from mcpure.envs.examples import Gridworld

QUICK = "--quick" in sys.argv
SEEDS = range(10_000, 10_003 if QUICK else 10_100)
LEARNERS = mc.EpsilonGreedy(0.1), mc.ExploringStarts(), mc.AdaptiveStarts()
CASINO = Rules(dealer_hits_soft_17=True, natural_payout=1.5)


def policies(task: Any, learner: mc.Learner, episodes: int) -> tuple[mc.Policy, ...]:
    learning = mc.control(learner, episodes=episodes // 10 if QUICK else episodes)
    return pipe(task, mc.repeat(learning, lambda run: run.policy, seeds=SEEDS, workers=2))


TASKS: tuple[tuple[mc.Environment, int], ...] = (
    *((Blackjack(rules), 500_000) for rules in (SIMPLE, SUTTON_BARTO, GYMNASIUM, CASINO)),
    (Gridworld(6, 6, slip=0.3), 100_000),
)

print(f"Mean exact regret over {len(SEEDS)} seeds, and its standard error")
for task, episodes in TASKS:
    print(f"{task}, {episodes:,} episodes")
    found = {
        learner: [mc.exact.regret(task, policy) for policy in policies(task, learner, episodes)]
        for learner in LEARNERS
    }
    for learner, regrets in found.items():
        share = fmean(found[LEARNERS[0]]) / fmean(regrets)
        error = stdev(regrets) / len(SEEDS) ** 0.5
        print(f"  {learner!r:30} {fmean(regrets):.6f} ± {error:.6f}   1/{share:.1f}")

print("Runs of 5 million episodes on SIMPLE with no wrong cell")
for learner in LEARNERS:
    right = sum(
        not mc.exact.mistakes(Blackjack(), p) for p in policies(Blackjack(), learner, 5_000_000)
    )
    print(f"  {learner!r:30} {right} of {len(SEEDS)}")
