"""The learners side by side on Blackjack, by exact regret against episodes."""

from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack

learners = {
    "ε = 0.1": mc.EpsilonGreedy(0.1),
    "ε = min(1, 20,000 / k)": mc.EpsilonGreedy(mc.Harmonic(20_000)),
    "off-policy": mc.OffPolicy(),
    "exploring starts": mc.ExploringStarts(),
    "adaptive starts": mc.AdaptiveStarts(),
}
runs = {
    name: pipe(blackjack.Blackjack(), mc.repeat(mc.control(learner, episodes=500_000), seeds=40))
    for name, learner in learners.items()
}
pipe(mc.report(runs, title="Five learners"), mc.save_html("reports/learners.html"))
