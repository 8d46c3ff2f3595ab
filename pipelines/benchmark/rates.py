"""Episodes and steps a second through the public pipelines, with V, Q and their errors read."""

import random
from functools import partial
from typing import Any

import gymnasium
import plain
from timing import in_turns, once, row, sized, warm
from toolz import pipe

import mcpure as mc
from mcpure.envs.blackjack import GYMNASIUM, SIMPLE, Blackjack, stick_at

STICK_20 = stick_at(20)


def predict(task: Any, policy: Any, fold: Any, episodes: int, seed: int) -> Any:
    values = pipe(task, mc.play(policy, episodes=episodes, seed=seed), fold)
    return values.v.stderr, values.q.stderr, values.episode_return


def learn(task: Any, learner: mc.Learner, episodes: int, seed: int) -> Any:
    run = pipe(task, mc.control(learner, episodes=episodes, seed=seed))
    return run.q.stderr, run.policy


def against_the_loop(what: str, episodes: int, seconds: float) -> None:
    rate = episodes / seconds
    row(what, f"{rate / 1e6:.3g} million/s", f"{rate / plain.blackjack_rate():,.0f} × the loop")


def headline() -> None:
    row("plain first-visit loop on Blackjack-v1", f"{plain.blackjack_rate():,.0f}/s")
    prediction = partial(predict, Blackjack(GYMNASIUM), STICK_20, mc.first_visit())
    control = partial(learn, Blackjack(SIMPLE), mc.EpsilonGreedy(0.1))
    for name, job in (("prediction", prediction), ("ε-greedy control", control)):
        row(f"{name}, first call", f"{once(partial(job, sized(500_000))):.2f} s")
        for episodes in (sized(500_000), sized(20_000_000)):
            against_the_loop(
                f"{name}, {episodes:,} episodes", episodes, warm(partial(job, episodes))
            )
    one, two = in_turns(
        *(
            partial(
                predict,
                Blackjack(GYMNASIUM),
                STICK_20,
                mc.first_visit(workers=n),
                sized(100_000_000),
            )
            for n in (1, 2)
        ),
        seconds=12,
    )
    row(
        "prediction, 100,000,000 episodes, two workers",
        f"{sized(100_000_000) / two / 1e6:.0f} million/s",
        f"{one / two:.2f} × one worker",
    )


def methods() -> None:
    game, episodes = Blackjack(GYMNASIUM), sized(500_000)
    guess = mc.exact.evaluate(game, mc.uniform).q
    for stage in (mc.every_visit(), mc.td(0.01), mc.constant_alpha(0.01)):
        seconds = warm(partial(predict, game, STICK_20, stage, episodes))
        against_the_loop(type(stage).__name__, episodes, seconds)
    for name in ("ordinary", "weighted", "per_decision", "doubly_robust", "discounting_aware"):
        gamma = 0.9 if name == "discounting_aware" else 1.0
        fold = mc.off_policy(STICK_20, name, gamma, q=guess if name == "doubly_robust" else None)
        against_the_loop(
            f"off_policy, {name}",
            episodes,
            warm(partial(predict, game, mc.uniform, fold, episodes)),
        )
    for learner in (
        mc.EpsilonGreedy(mc.Harmonic(1000)),
        mc.EpsilonGreedy(mc.Linear(1, 0, episodes)),
        mc.EpsilonGreedy(mc.Exponential(1, 0, sized(50_000))),
        mc.EpsilonGreedy(0.1, step_size=0.01),
        mc.EpsilonGreedy(0.1, initial=1, every_visit=True),
        mc.ExploringStarts(),
        mc.AdaptiveStarts(),
        mc.OffPolicy(),
        mc.OffPolicy(mc.uniform),
        mc.Automatic(),
        mc.EpsilonGreedy(mc.ByVisits(100)),
        mc.QLearning(),
        mc.Sarsa(),
        mc.Sarsa(lambda_=0.9),
    ):
        against_the_loop(
            repr(learner)[:65], episodes, warm(partial(learn, Blackjack(SIMPLE), learner, episodes))
        )
    compared = warm(
        lambda seed: mc.compare(STICK_20, stick_at(17), episodes=episodes, seed=seed)(game)
    )
    against_the_loop("compare, counting both policies' episodes", 2 * episodes, compared)


def _wrapped(name: str) -> Any:
    return gymnasium.Wrapper(gymnasium.make(name))


def gymnasium_tasks() -> None:
    for name, few, many in (
        ("FrozenLake8x8-v1", sized(1500), sized(500_000)),
        ("Taxi-v4", 200, sized(100_000)),
    ):
        env = gymnasium.make(name)
        task, actions = mc.from_gymnasium(env), int(env.action_space.n)  # type: ignore[attr-defined]
        sample = pipe(task, mc.play(mc.uniform, episodes=many), mc.every_visit())
        length = sample.v.visits.sum() / many

        def at_random(state: object, actions: int = actions) -> int:
            return int(random.random() * actions)

        loop, ours = in_turns(
            partial(plain.prediction, env, at_random, few),
            partial(predict, task, mc.uniform, mc.first_visit(), many),
        )
        row(f"{name}, plain loop", f"{few * length / loop:,.0f} steps/s")
        row(
            f"{name}, compiled",
            f"{many * length / ours / 1e6:.0f} million steps/s",
            f"{many / ours / (few / loop):,.0f} × its loop",
        )
    # Any wrapper might change the rules, so these are stepped. Where ε is 1, a learner
    # that acts at random keeps the episodes as long as the loop's.
    for name, env, policy, epsilon, episodes in (
        ("Blackjack-v1", _wrapped("Blackjack-v1"), plain.stick_on_20, 0.1, sized(10_000)),
        ("FrozenLake8x8-v1", _wrapped("FrozenLake8x8-v1"), lambda state: 1, 1.0, sized(3000)),
        ("a bare corridor of 1", plain.Corridor(1), lambda state: 1, 1.0, sized(50_000)),
        ("a bare corridor of 8", plain.Corridor(8), lambda state: 1, 1.0, sized(5000)),
        (
            "10,000 bare states",
            plain.Scatter(sized(10_000)),
            lambda state: state % 4,
            0.1,
            sized(20_000),
        ),
        (
            "100,000 bare states",
            plain.Scatter(sized(100_000)),
            lambda state: state % 4,
            0.1,
            sized(50_000),
        ),
    ):
        task = mc.from_gymnasium(env)
        assert isinstance(task, mc.Simulator)
        loop, ours = in_turns(
            partial(plain.prediction, env, policy, episodes),
            partial(predict, task, policy, mc.first_visit(), episodes),
        )
        row(
            f"{name}, stepped prediction",
            f"{episodes / ours:,.0f}/s",
            f"{ours / loop:.2f} × its loop's time",
        )
        loop, ours = in_turns(
            partial(plain.control, env, epsilon, episodes),
            partial(learn, task, mc.EpsilonGreedy(epsilon), episodes),
        )
        row(
            f"{name}, stepped control",
            f"{episodes / ours:,.0f}/s",
            f"{ours / loop:.2f} × its loop's time",
        )


def interfaces() -> None:
    game = Blackjack(GYMNASIUM)

    def filtered(episodes: Any) -> mc.Prediction:
        return mc.first_visit()(episode for episode in episodes if episode[0].state.dealer_card > 1)

    def separate_runs(job: Any, seed: int) -> None:
        for run in range(sized(200_000) // 1000):
            job(1000, 200 * seed + run)

    against_the_loop(
        "records through a Python filter, then folded",
        sized(200_000),
        warm(partial(predict, game, STICK_20, filtered, sized(200_000))),
    )
    for name, job in (
        ("prediction", partial(predict, game, STICK_20, mc.first_visit())),
        (
            "prediction, policy as a function",
            partial(predict, game, plain.stick_on_20, mc.first_visit()),
        ),
        ("control", partial(learn, game, mc.EpsilonGreedy(0.1))),
    ):
        against_the_loop(
            f"200 runs of 1,000 episodes: {name}", sized(200_000), warm(partial(separate_runs, job))
        )
