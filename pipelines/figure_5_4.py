"""Sutton & Barto, Figure 5.4: ordinary importance sampling with infinite variance."""

from toolz import pipe

import mcpure as mc
from mcpure.envs.examples import LEFT, OneStateLoop

ABOUT = (
    "Always going left is worth exactly 1, and the episodes come from choosing at random. Each "
    "loop doubles an episode’s weight, so the ordinary estimate has infinite variance: it sags "
    "below 1, leaps when a long episode comes, and sags again. The weighted estimate is 1 from "
    "the first episode that always goes left."
)


def always_left(state: str) -> str:
    return LEFT


at_random = mc.play(mc.uniform, episodes=10_000_000)
results = {
    name: pipe(OneStateLoop(), mc.repeat(at_random, mc.off_policy(always_left, name), seeds=10))
    for name in ("ordinary", "weighted")
}
pipe(
    mc.report(ABOUT, results, title="Figure 5.4: infinite variance"),
    mc.save_html("reports/figure_5_4.html"),
)
