"""The control exercise: learn Blackjack by on-policy first-visit ε-greedy control."""

from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack

game = blackjack.Blackjack(blackjack.SIMPLE)
run = pipe(game, mc.control(mc.EpsilonGreedy(0.1), episodes=500_000, seed=17))

print(run.history.outcomes(), f"regret {mc.exact.regret(game, run.policy):.5f}")
pipe(mc.report(run, title="Learning Blackjack"), mc.save_html("reports/control.html"))
