"""Sutton & Barto, Figure 5.2: the policy and the values that exploring starts find."""

from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack

ABOUT = (
    "The book draws the optimal policy and its values. Here is what exploring starts learn, and "
    "under it the exact optimum. The closest calls can still go either way after 50 million "
    "episodes."
)

game = blackjack.Blackjack(blackjack.SUTTON_BARTO)
run = pipe(game, mc.control(mc.ExploringStarts(), episodes=50_000_000))
pipe(
    mc.report(ABOUT, run, mc.exact.solve(game), title="Figure 5.2: exploring starts"),
    mc.save_html("reports/figure_5_2.html"),
)
