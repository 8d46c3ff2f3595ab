"""The pictures in reports/README.md. Name some, or none for all: `gallery.py policy track`.

With `--quick` it draws them from few episodes, and saves nothing.
"""

import io
import sys
from pathlib import Path
from typing import Any

from PIL import Image
from toolz import pipe

import mcpure as mc
from mcpure.casino.drawing import strategy
from mcpure.envs import blackjack, casino, racetrack
from mcpure.envs.examples import LEFT, OneStateLoop, starting_at

QUICK = "--quick" in sys.argv


def size(count: int) -> int:
    return max(count // 1000, 2) if QUICK else count


def policy() -> Any:
    game = blackjack.Blackjack(blackjack.SIMPLE)
    run = pipe(game, mc.control(mc.EpsilonGreedy(0.1), episodes=size(500_000), seed=17))
    chart = mc.charts.policy(run, slider=False)
    chart.spec.height = {"step": 15}
    return chart.properties(title=chart.title | {"text": "  ·  ".join(chart.title["text"])})


def values() -> Any:
    hands = mc.play(blackjack.stick_at(20), episodes=size(500_000))
    game = blackjack.Blackjack(blackjack.SUTTON_BARTO)
    return pipe(game, hands, mc.first_visit(), mc.charts.values)


def learners() -> Any:
    named = {
        "ε = 0.1": mc.EpsilonGreedy(0.1),
        "off-policy": mc.OffPolicy(),
        "exploring starts": mc.ExploringStarts(),
        "the default": mc.Automatic(),
    }
    runs = {
        name: pipe(
            blackjack.Blackjack(),
            mc.repeat(mc.control(each, episodes=size(500_000)), seeds=size(40)),
        )
        for name, each in named.items()
    }
    return mc.charts.regret_curve(runs).properties(width=640)


def importance() -> Any:
    game = pipe(blackjack.Blackjack(blackjack.SUTTON_BARTO), starting_at((13, 2, True)))
    at_random, target = mc.play(mc.uniform, episodes=10_000), blackjack.stick_at(20)
    results = {
        name: pipe(game, mc.repeat(at_random, mc.off_policy(target, name), seeds=size(100)))
        for name in ("ordinary", "weighted")
    }
    return mc.charts.error_curve(results).properties(width=640)


def variance() -> Any:
    at_random = mc.play(mc.uniform, episodes=size(10_000_000))
    runs = mc.repeat(at_random, mc.off_policy({"s": LEFT}, "ordinary"), seeds=10)
    return pipe(OneStateLoop(), runs, mc.charts.convergence).properties(width=640)


def track() -> Any:
    tracks = racetrack.BEND, racetrack.CHICANE
    bend, chicane = (mc.charts.paths(mc.exact.solve(racetrack.Racetrack(t))) for t in tracks)
    return bend | chicane


def casino_chart() -> Any:
    rules = casino.Rules(decks=None if QUICK else 6, dealer_hits_soft_17=True, surrender=True)
    chart: Any = strategy(casino.judge(casino.basic_strategy(rules), rules))
    return chart.properties(title=chart.title | {"text": "  ·  ".join(chart.title["text"])})


PICTURES = {each.__name__: each for each in (policy, values, learners, importance, variance, track)}
PICTURES["casino"] = casino_chart


def drawn(chart: Any) -> Image.Image:
    """With a palette, which takes a fraction of the bytes."""
    png = io.BytesIO()
    chart = chart.configure_axis(titleFontWeight="normal", gridColor="#e9ecf0")
    chart.save(png, format="png", scale_factor=1.5)
    return Image.open(png).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)


if __name__ == "__main__":
    names = [name for name in sys.argv[1:] if name != "--quick"]
    if unknown := set(names) - set(PICTURES):
        sys.exit(f"no picture is called {min(unknown)!r}; choose from {', '.join(PICTURES)}")
    for name in names or PICTURES:
        picture = drawn(PICTURES[name]())
        if not QUICK:
            Path("reports").mkdir(exist_ok=True)
            picture.save(f"reports/{name}.png", optimize=True)
