"""Sutton & Barto, Figure 5.4: ordinary importance sampling with infinite variance."""

from toolz import pipe

import mcpure as mc
from mcpure.envs.examples import LEFT, OneStateLoop

always_left = mc.off_policy({"s": LEFT}, "ordinary")
results = pipe(
    OneStateLoop(), mc.repeat(mc.play(mc.uniform, episodes=10_000_000), always_left, seeds=10)
)
pipe(
    mc.report(results, title="Figure 5.4: infinite variance"),
    mc.save_html("reports/figure_5_4.html"),
)
