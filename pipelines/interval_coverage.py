"""How often 95% intervals hold the exact value, over 2,000 seeds, or 3 with --quick.

The lake needs Gymnasium. `off_policy_coverage.py` has the hard off-policy cases.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from math import inf
from statistics import fmean
from typing import Any

import gymnasium
from toolz import pipe

import mcpure as mc
from mcpure.envs.blackjack import Blackjack, stick_at
from mcpure.envs.examples import Gridworld

SEEDS = 3 if "--quick" in sys.argv else 2000
GAME, STICK_20, STATE = Blackjack(), stick_at(20), (20, 10, False)
LAKE = mc.from_gymnasium(gymnasium.make("FrozenLake-v1"))
CAREFUL = dict(enumerate([0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]))
FIRST, EVERY, WEIGHTED = mc.first_visit(), mc.every_visit(), mc.off_policy(STICK_20)


def study(
    name: str,
    task: Any,
    *stages: Any,
    pick: Callable[[Any], Mapping[Any, Any]] = lambda result: result.v,
    truth: Callable[[Any], Any] = lambda result: mc.exact.of(result),
    sizes: tuple[float, float] = (500, inf),
) -> None:
    """Print the coverage of the values whose mean effective sample size lies within `sizes`."""
    exact = pick(truth(pipe(task, mc.repeat(*stages, seeds=1))[0]))
    hits: dict[Any, list[bool]] = defaultdict(list)
    effective: dict[Any, list[float]] = defaultdict(list)

    def note(result: Any) -> None:
        for key, estimate in pick(result).items():
            low, high = estimate.interval()
            hits[key].append(low <= exact[key] <= high)
            effective[key].append(estimate.effective)

    pipe(task, mc.repeat(*stages, note, seeds=SEEDS))
    shares = [fmean(hits[key]) for key in hits if sizes[0] <= fmean(effective[key]) <= sizes[1]]
    spread = f"from {min(shares):.1%} to {max(shares):.1%}"
    print(f"{name:44}{len(shares):4} values  {fmean(shares):.1%}, {spread}", flush=True)


study("first-visit, Blackjack", GAME, mc.play(STICK_20, episodes=150_000), FIRST)
study("first-visit, FrozenLake", LAKE, mc.play(CAREFUL, episodes=2000), FIRST)
study("every-visit, FrozenLake", LAKE, mc.play(CAREFUL, episodes=4000), EVERY)
study("every-visit, gridworld", Gridworld(), mc.play(mc.uniform, episodes=3000), EVERY)
study("weighted, Blackjack", GAME, mc.play(mc.uniform, episodes=500_000), WEIGHTED)

few = partial(study, sizes=(24, 60))
few("a few dozen returns, Blackjack V", GAME, mc.play(STICK_20, episodes=6000), FIRST)
few(
    "a few dozen returns, Blackjack Q",
    GAME,
    mc.play(mc.uniform, episodes=15_000),
    FIRST,
    pick=lambda result: result.q,
)
few("a few dozen returns, FrozenLake", LAKE, mc.play(mc.uniform, episodes=400), FIRST)

endless = mc.play(STICK_20, episodes=1e9)
study(
    "stopping on the return",
    GAME,
    endless,
    mc.until(0.05),
    pick=lambda result: {0: result.episode_return},
)
study(
    "stopping on one state",
    GAME,
    endless,
    mc.until(0.05, states=[STATE]),
    pick=lambda result: {0: result.v[STATE]},
)

better, worse = (mc.exact.evaluate(GAME, stick_at(n)).episode_return for n in (17, 18))
study(
    "the difference of two policies",
    GAME,
    mc.compare(stick_at(17), stick_at(18), episodes=2000),
    pick=lambda difference: {0: difference},
    truth=lambda _: better - worse,
)
