"""Reports of every kind, shared by the tests of the page, the charts and the browser."""

import math
from functools import cache

import altair as alt
import gymnasium
from toolz import pipe

import mcpure as mc
from mcpure.core.layout import Axis, Fact, Layout, Move, Place, Square
from mcpure.envs import blackjack, racetrack
from mcpure.envs.examples import Gridworld, OneStateLoop, starting_at
from mcpure.reporting.blocks import Figure, Findings

MARKUP = '</script><img src=x onerror="window.hacked=1">\'\\\n<!--{{7*7}}'
LAKE_POLICY = dict(enumerate([0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]))
DESKTOP, PHONE = 1200, 375
GAME = blackjack.Blackjack()


def predicted(environment, policy, episodes, fold=None, seed=0):
    return pipe(
        environment, mc.play(policy, episodes=episodes, seed=seed), fold or mc.first_visit()
    )


def learned(environment, episodes, learner=None, seed=0):
    return mc.control(learner or mc.EpsilonGreedy(0.1), episodes=episodes, seed=seed)(environment)


def main():
    game, policy = blackjack.Blackjack(blackjack.GYMNASIUM), blackjack.stick_at(20)
    both = [predicted(game, policy, 500_000, f) for f in (mc.first_visit(), mc.every_visit())]
    return [*both, learned(GAME, 500_000, seed=17)]


def estimators():
    game, play = starting_at((13, 2, True))(GAME), mc.play(mc.uniform, episodes=500)
    folds = [mc.off_policy(blackjack.stick_at(20), name) for name in ("ordinary", "weighted")]
    loop = mc.repeat(play, mc.off_policy({"s": "left"}, "ordinary"), seeds=[3, 5, 8])
    return [*(mc.repeat(play, fold, seeds=30)(game) for fold in folds), loop(OneStateLoop())]


def learners():
    both = {"Soft": mc.EpsilonGreedy(mc.Harmonic(100)), "Starts": mc.ExploringStarts()}
    runs = {k: mc.repeat(mc.control(v, episodes=5000), seeds=3)(GAME) for k, v in both.items()}
    return [runs, mc.exact.solve(GAME)]


def maps():
    lake = mc.from_gymnasium(gymnasium.make("FrozenLake-v1"))
    both = [predicted(lake, LAKE_POLICY, 2000, f) for f in (mc.first_visit(), mc.every_visit())]
    track = learned(racetrack.Racetrack(racetrack.CHICANE), 3000)
    return [*both, learned(lake, 5000), mc.exact.solve(lake), track, learned(Gridworld(), 300)]


def scarce():
    policy = blackjack.stick_at(20)
    return [
        predicted(GAME, policy, 0),
        predicted(GAME, policy, 1),
        *(learned(GAME, n) for n in (0, 1)),
    ]


def modelless():
    def step(state, action, rng):
        return rng.normal(action), mc.END if state == 3 else state + 1

    walk = mc.Simulator(lambda rng: 0, [0, 1], step, name="Walk")
    log = [mc.Episode.from_steps([("a", 0, 1.0)])] * 2
    gain = mc.compare(blackjack.stick_at(17), blackjack.stick_at(20), episodes=2000)
    return [
        *(predicted(walk, mc.uniform, 100), learned(walk, 500), learned(walk, 0)),
        *(mc.first_visit()(log), mc.first_visit()([])),
        {"17 over 20": gain(GAME), "Again": mc.repeat(gain, seeds=4)(GAME)},
    ]


def marked_up():
    states, actions = [MARKUP, "constructor", "__proto__"], [MARKUP, "constructor"]

    def model(**extra):
        layout = Layout(
            columns=Axis(MARKUP, states),
            rows=Axis(MARKUP, [MARKUP]),
            panels=[MARKUP],
            places=[Place(state, at, 0) for at, state in enumerate(states)],
            moves=[Move(action, action, action) for action in actions],
            facts=[Fact(MARKUP, [0.1, 0.2, 0.3])],
            **extra,
        )
        return mc.Model(
            dict.fromkeys(states, 1 / 3),
            actions,
            lambda state, action: {(len(state + action), mc.END): 0.5, (0, mc.END): 0.5},
            name=MARKUP + str(extra),
            layout=lambda _: layout,
        )

    def policy(state):
        return actions[0]

    policy.__name__ = MARKUP
    grid, map_ = model(), model(squares=[Square(0, 0, MARKUP)])
    rows = [{"x": MARKUP, "y": 1}, {"x": "b", "y": math.nan}]
    own = alt.Chart({"values": rows}, title=MARKUP).mark_bar().encode(x="x:N", y="y:Q")
    named = {MARKUP: predicted(grid, policy, 50), "constructor": predicted(grid, mc.uniform, 50)}
    runs = {MARKUP + "a": learned(grid, 50), MARKUP + "b": learned(grid, 60)}
    return [MARKUP, named, runs, learned(map_, 50), {MARKUP + "c": own}, MARKUP]


def long_names():
    """States that are alike but for one part, wherever it is."""
    boards = [tuple("XO XO X" + a + b) for a in "XO" for b in "XO"]
    urls = [f"https://shop.example/{'aisle/' * 12}{item}/{'shelf/' * 12}" for item in range(20)]
    states = [7, "7", *boards, *urls]
    start = dict.fromkeys(states, 1 / len(states))
    task = mc.Model(
        start, [0], lambda s, a: {(states.index(s) - 30, mc.END): 0.5, (0, mc.END): 0.5}
    )
    return [predicted(task, mc.uniform, 2000)]


KINDS = [main, estimators, learners, maps, scarce, modelless, marked_up, long_names]


@cache
def items(kind):
    return kind()


@cache
def page(kind):
    return mc.report(*items(kind), title=MARKUP if kind is marked_up else kind.__name__)


def blocks(report, kind):
    return [b for section in report.sections for b in section.blocks if isinstance(b, kind)]


def specs(report):
    return "".join(figure.spec for figure in blocks(report, Figure))


def findings(report):
    return {f.lead: f.text for block in blocks(report, Findings) for f in block.findings}
