"""Every learner on every task, by the exact return of its greedy policy at γ = 1.

default      the default learner, after a tenth of the episodes and after all
stepped      the same, with each model hidden behind a simulator
textbook     the regret of each of the textbook's learners
q-learning   the default's regret beside that of Q-learning, tuned for the task, in as many steps

The default was tuned on the tasks down to the inventory, with seeds below 100. The tasks after
that, and the seeds here, played no part in it.
"""

import argparse
import math
from bisect import bisect
from collections.abc import Callable, Iterable
from functools import cache
from itertools import accumulate, product
from statistics import fmean, median
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from toolz import pipe

import mcpure as mc
from mcpure.envs.blackjack import GYMNASIUM, Blackjack
from mcpure.envs.examples import Gridworld
from mcpure.envs.racetrack import BEND, CHICANE, Racetrack

FIRST_SEED = 1000
TEXTBOOK = mc.EpsilonGreedy(0.1), mc.ExploringStarts(), mc.AdaptiveStarts(), mc.OffPolicy()


def gambler(coins: int, goal: int, heads: float) -> mc.Model:
    """Example 4.3: stake whole coins on a toss, and earn 1 on reaching the goal."""

    def step(capital: int, stake: int) -> Any:
        won = (1, mc.END) if capital + stake == goal else (0, capital + stake)
        return {won: heads, (0, capital - stake or mc.END): 1 - heads}

    return mc.Model(coins, lambda capital: range(1, min(capital, goal - capital) + 1), step)


def inventory(room: int, demand: float, gamma: float) -> Any:
    """An order costs 10, and 2 a unit. A sale earns 8, and a unit left over costs 0.5."""

    def step(stock: int, order: int) -> Any:
        held, cost = stock + order, 10 + 2 * order if order else 0
        odds = [math.exp(-demand) * demand**sold / math.factorial(sold) for sold in range(held)]
        odds.append(max(1 - sum(odds), 0))
        return {(8 * n - (held - n) / 2 - cost, held - n): p for n, p in enumerate(odds)}

    return pipe(mc.Model(0, lambda stock: range(room + 1 - stock), step), mc.discounted(gamma))


def random_task(states: int, actions: int) -> mc.Model:
    """Each action has a reward of its own and three successors, and ends one time in ten."""
    rng = np.random.default_rng(0)
    successors, rewards = rng.integers(states, size=(states, actions, 3)), rng.normal(size=states)

    def step(state: int, action: int) -> Any:
        going_on = [((rewards[after], int(after)), 0.3) for after in successors[state, action]]
        return mc.Distribution([*going_on, ((0, mc.END), 0.1)])

    return mc.Model(0, range(actions), step)


def gym(name: str, **options: Any) -> Any:
    return mc.from_gymnasium(gymnasium.make(name, **options))


MODELS: dict[str, Callable[[], Any]] = {
    "lake": lambda: gym("FrozenLake-v1"),
    "large lake": lambda: gym("FrozenLake8x8-v1"),
    "Taxi": lambda: gym("Taxi-v4"),
    "rainy Taxi": lambda: gym("Taxi-v4", is_rainy=True),
    "cliff": lambda: gym("CliffWalking-v1"),
    "slippery cliff": lambda: gym("CliffWalking-v1", is_slippery=True),
    "bend": lambda: Racetrack(BEND),
    "Blackjack": Blackjack,
    "gambler": lambda: gambler(37, 100, 0.4),
    "inventory": lambda: inventory(20, 4, 0.95),
    "chicane": lambda: Racetrack(CHICANE),
    "slippery grid": lambda: Gridworld(12, 12, slip=0.3),
    "random lake": lambda: gym("FrozenLake8x8-v1", desc=generate_random_map(7, 0.9, seed=1)),
    "Gymnasium Blackjack": lambda: Blackjack(GYMNASIUM),
    "other gambler": lambda: gambler(23, 80, 0.45),
    "other inventory": lambda: inventory(30, 7, 0.9),
    "random task": lambda: random_task(200, 10),
}
# Under a time limit the optimum depends on the step. A search found these, of policies that do not.
BEST_FOUND = {"lake": 0.740165, "large lake": 0.8936}


class Task(NamedTuple):
    table: mc.Table
    best: float

    def regret(self, policy: mc.Policy) -> float:
        try:
            worth = mc.exact.evaluate(self.table, policy.otherwise(mc.uniform)).episode_return
        except mc.EndlessEpisodeError:
            return math.inf
        return max(round(self.best - worth, 6), 0)


def hidden(model: Any) -> mc.Simulator:
    """The same task, with nothing to show for itself but sampled steps."""

    def sampler(distribution: Any) -> Callable[[float], Any]:
        outcomes, odds = list(distribution), list(accumulate(distribution.values()))
        return lambda u: outcomes[bisect(odds, u, hi=len(odds) - 1)]

    start, step = sampler(model.start()), cache(lambda *pair: sampler(model.step(*pair)))
    return mc.Simulator(
        lambda rng: start(rng.random()),
        model.actions,
        lambda state, action, rng: step(state, action)(rng.random()),
        observe=model.observe,
        time_limit=model.time_limit,
        identity=model.digest,
    )


def steps_of(run: mc.Run) -> float:
    assert run.history.scores is not None
    return float(run.history.scores[:, 1].sum())


def spread(task: Task, policies: Iterable[mc.Policy]) -> str:
    regrets = [task.regret(policy) for policy in policies]
    return (
        f"median return {task.best - median(regrets):<9.5g} regret: median {median(regrets):<8.2g} "
        f"mean {fmean(regrets):<8.2g} worst {max(regrets):<8.2g}"
    )


def default(task: Task, episodes: int, seeds: range, played: Any = None) -> str:
    runs = [pipe(played or task.table, mc.control(episodes=episodes, seed=seed)) for seed in seeds]
    shown = sorted({n for n in runs[0].noted if n * 10 == episodes} | {episodes})
    lines = (f"{n:>10,} {spread(task, (run.checkpoints[n] for run in runs))}" for n in shown)
    return ("\n" + " " * 21).join(lines)


def stepped(task: Task, episodes: int, seeds: range) -> str:
    return default(task, episodes, seeds, hidden(task.table))


def textbook(task: Task, episodes: int, seeds: range) -> str:
    def regret(learner: mc.Learner, seed: int) -> float:
        return task.regret(mc.control(learner, episodes=episodes, seed=seed)(task.table).policy)

    return "  ".join(
        f"{type(learner).__name__} {median(regret(learner, seed) for seed in seeds):<8.2g}"
        for learner in (mc.Automatic(), *TEXTBOOK)
    )


def q_learning(task: Task, episodes: int, seeds: range) -> str:
    runs = [pipe(task.table, mc.control(episodes=episodes, seed=seed)) for seed in seeds]
    steps = fmean(map(steps_of, runs))

    def regret(learner: mc.Learner, gamma: float, seed: int) -> float:
        stage = mc.control(learner, episodes=math.ceil(steps), seed=seed, gamma=gamma)
        so_far = pipe(task.table, mc.scan(stage, every=max(episodes // 20, 1)))
        return task.regret(next(run for run in so_far if steps_of(run) >= steps).policy)

    grid = product((0.1, 0.5), (0.2, 0.03, 0.004), (0.99, 0.999))
    settings = [(mc.QLearning(epsilon, step_size=size), gamma) for epsilon, size, gamma in grid]
    learner, gamma = min(settings, key=lambda setting: regret(setting[0], setting[1], 0))
    ours = median(task.regret(run.policy) for run in runs)
    theirs = median(regret(learner, gamma, seed) for seed in seeds)
    return f"{steps:>12,.0f} steps  default {ours:<8.2g} {theirs:<8.2g} {learner} at γ = {gamma}"


PARTS = {"default": default, "stepped": stepped, "textbook": textbook, "q-learning": q_learning}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", nargs="?", choices=PARTS, default="default")
    parser.add_argument("--tasks", nargs="+", choices=MODELS, default=list(MODELS), metavar="TASK")
    parser.add_argument("--episodes", type=float, default=1e6)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--quick", action="store_true", help="a tiny run of every part")
    options = parser.parse_args()
    parts = [options.part]
    if options.quick:
        parts, options.tasks, options.episodes, options.seeds = list(PARTS), ["gambler"], 100, 1
    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    for part in parts:
        print(f"{part}: {options.episodes:,.0f} episodes, {options.seeds} seeds")
        for name in options.tasks:
            table = mc.tabulate(MODELS[name]())
            task = Task(table, BEST_FOUND.get(name) or mc.exact.solve(table).episode_return)
            print(f"{name:20}", PARTS[part](task, int(options.episodes), seeds), flush=True)


if __name__ == "__main__":
    main()
