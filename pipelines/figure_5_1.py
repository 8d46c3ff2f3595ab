"""Sutton & Barto, Figure 5.1: the value of sticking on 20 or 21 after few and many episodes."""

from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack

ABOUT = (
    "The value of sticking on 20 or 21. Hands with a usable ace are rarer, so after 10,000 "
    "episodes their estimates are the rougher."
)

game = blackjack.Blackjack(blackjack.SUTTON_BARTO)
results = {
    f"{episodes:,} episodes": pipe(
        game, mc.play(blackjack.stick_at(20), episodes=episodes), mc.first_visit()
    )
    for episodes in (10_000, 500_000)
}
pipe(
    mc.report(ABOUT, results, title="Figure 5.1: state values"),
    mc.save_html("reports/figure_5_1.html"),
)
