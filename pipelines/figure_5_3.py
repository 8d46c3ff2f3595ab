"""Sutton & Barto, Figure 5.3: ordinary against weighted importance sampling, over 100 runs."""

from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack
from mcpure.envs.examples import starting_at

ABOUT = (
    "The value of a soft 13 against a 2 when sticking on 20 or 21, estimated from episodes that "
    "hit and stick at random. Both estimators converge. The ordinary one is unbiased but wild at "
    "first; the weighted one cannot leave the range of the returns."
)

game = pipe(blackjack.Blackjack(blackjack.SUTTON_BARTO), starting_at((13, 2, True)))
at_random = mc.play(mc.uniform, episodes=10_000)
results = {
    name: pipe(game, mc.repeat(at_random, mc.off_policy(blackjack.stick_at(20), name), seeds=100))
    for name in ("ordinary", "weighted")
}
pipe(
    mc.report(ABOUT, results, title="Figure 5.3: importance sampling"),
    mc.save_html("reports/figure_5_3.html"),
)
