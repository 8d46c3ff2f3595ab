"""The learners side by side on Blackjack, by exact regret against episodes."""

import sys

from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack

EPISODES, SEEDS = (10_000, 3) if "--quick" in sys.argv else (500_000, 40)

learners = {
    "ε = 0.1": mc.EpsilonGreedy(0.1),
    "ε = min(1, 20,000 / k)": mc.EpsilonGreedy(mc.Harmonic(20_000)),
    "off-policy": mc.OffPolicy(),
    "exploring starts": mc.ExploringStarts(),
    "adaptive starts": mc.AdaptiveStarts(),
    "the default": mc.Automatic(),
}
runs = {
    name: pipe(
        blackjack.Blackjack(), mc.repeat(mc.control(learner, episodes=EPISODES), seeds=SEEDS)
    )
    for name, learner in learners.items()
}
pipe(mc.report(runs, title="Six learners"), mc.save_html("reports/learners.html"))
