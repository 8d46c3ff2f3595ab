"""The prediction exercise: the value of sticking on 20 or 21, first-visit and every-visit."""

from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack

game = blackjack.Blackjack(blackjack.GYMNASIUM)
episodes = pipe(game, mc.play(blackjack.stick_at(20), episodes=500_000, seed=0))
first, every = pipe(episodes, mc.first_visit()), pipe(episodes, mc.every_visit())

print(first)
pipe(mc.report(first, every, title="Sticking on 20 or 21"), mc.save_html("reports/prediction.html"))
