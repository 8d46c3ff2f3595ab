"""How often each off-policy estimator's 95% interval holds the target's exact return.

A cell gives the coverage, the median half-width, and the share of intervals that say nothing: those
whose standard error is infinite. Only the fitted estimator is given bounds.
The lakes, Taxi and the cliff need Gymnasium.
"""

import argparse
import math
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import gymnasium
import numpy as np

import mcpure as mc
from mcpure.envs.blackjack import Blackjack, stick_at
from mcpure.envs.examples import Gridworld, OneStateLoop

ESTIMATORS = (
    "weighted",
    "ordinary",
    "per_decision",
    "discounting_aware",
    "doubly_robust",
    "fitted",
)


class Case(NamedTuple):
    task: Any
    behaviour: Any
    target: Any
    episodes: int = 2000
    gamma: float = 1.0


def gridworld(left: float, slip: float = 0.0) -> Case:
    grid = mc.tabulate(Gridworld(6, 6, slip=slip))
    leaning = dict.fromkeys(("up", "down", "right"), (1 - left) / 3) | {"left": left}
    return Case(grid, mc.uniform, dict.fromkeys(grid.index.states, leaning))


def softened(task: Any, behaviour: float, target: float, *more: Any) -> Case:
    """Both policies are ε-greedy around the optimum at γ = 0.99."""
    table = mc.tabulate(task)
    best = mc.exact.solve(table, 0.99).policy
    played, judged = (
        {
            state: {a: epsilon / len(legal) + (1 - epsilon) * (a == best[state]) for a in legal}
            for state, legal in zip(table.index.states, table.index.legal, strict=True)
        }
        for epsilon in (behaviour, target)
    )
    return Case(table, played, judged, *more)


def gym(name: str, **options: Any) -> Any:
    return mc.from_gymnasium(gymnasium.make(name, **options))


def ten_steps(clock: bool) -> Case:
    """Each step pays its action. The state is the step, or else a time limit ends the episode."""
    if clock:
        model = mc.Model(0, [0, 1], lambda t, a: {(a, t + 1 if t < 9 else mc.END): 1})
    else:
        model = mc.Model(0, [0, 1], lambda _, a: {(a, 0): 1}, time_limit=10)
    return Case(mc.tabulate(model), mc.uniform, lambda _: {0: 0.1, 1: 0.9}, 1000)


def random_task(seed: int, states: int) -> Any:
    """Three actions with four successors each, of which one is the end, and rewards from 0 to 1."""
    rng = np.random.default_rng(seed)
    transitions = np.zeros((states + 1, 3, states + 1))
    for state, action in np.ndindex(states, 3):
        successors = [*rng.choice(states, 3, replace=False), states]
        transitions[state, action, successors] = rng.dirichlet([3, 3, 3, 1])
    rewards = rng.random(transitions.shape) ** 4
    return mc.from_arrays(
        transitions, rewards, start=0, terminal=[states], time_limit=40, axes="state action next"
    )


def rare_action() -> Case:
    """The target likes an action that pays far more, and that a third of the logs never try."""
    arms = mc.Model("s", [0, 1], lambda _, a: {(20 * a, mc.END): 0.5, (20 * a + 1, mc.END): 0.5})
    return Case(mc.tabulate(arms), {"s": {0: 0.999, 1: 0.001}}, {"s": {0: 0.9, 1: 0.1}}, 1000)


CASES: dict[str, Callable[[], Case]] = {
    "gridworld 0.28": lambda: gridworld(0.28),
    "gridworld 0.31": lambda: gridworld(0.31),
    "gridworld 0.40": lambda: gridworld(0.40),
    "lake 0.3 to 0.2": lambda: softened(gym("FrozenLake-v1"), 0.3, 0.2, 5000),
    "lake 0.3 to 0.1": lambda: softened(gym("FrozenLake-v1"), 0.3, 0.1, 5000),
    "Taxi 0.5 to 0.3": lambda: softened(gym("Taxi-v4"), 0.5, 0.3),
    "Taxi 0.5 to 0.7": lambda: softened(gym("Taxi-v4"), 0.5, 0.7),
    "ten steps": lambda: ten_steps(clock=True),
    "ten steps, timed": lambda: ten_steps(clock=False),
    "Blackjack": lambda: Case(mc.tabulate(Blackjack()), mc.uniform, stick_at(20), 10_000),
    "Example 5.5": lambda: Case(mc.tabulate(OneStateLoop()), mc.uniform, {"s": "left"}),
    "slippery grid 0.33": lambda: gridworld(0.33, slip=0.3)._replace(episodes=300, gamma=0.95),
    "large lake 0.4 to 0.3": lambda: softened(gym("FrozenLake8x8-v1"), 0.4, 0.3, 1000),
    "cliff 0.3 to 0.1": lambda: softened(gym("CliffWalking-v1"), 0.3, 0.1, 500, 0.95),
    "random, 20 states": lambda: softened(random_task(1, 20), 0.8, 0.3, 1000),
    "random, 300 states": lambda: softened(random_task(2, 300), 0.4, 0.0, 2000),
    "random, 50 episodes": lambda: softened(random_task(3, 5), 0.6, 0.4, 50),
    "a rare action": rare_action,
}


def simulator_of(table: Any) -> mc.Simulator:
    """The same task with its model hidden."""
    edges, first = table.first_outcome.tolist(), table.first_choice.tolist()
    outcomes = [*zip(table.probability.tolist(), table.reward.tolist(), table.successor.tolist())]  # noqa: B905
    starts = table.initial.cumsum()

    def step(row: int, action: Any, rng: np.random.Generator) -> tuple[float, Any]:
        choice, left = first[row] + table.actions(row).index(action), rng.random()
        for probability, reward, successor in outcomes[edges[choice] : edges[choice + 1]]:  # noqa: B007
            if (left := left - probability) < 0:
                break
        return reward, mc.END if successor < 0 else successor

    return mc.Simulator(
        lambda rng: int(starts.searchsorted(rng.random() * starts[-1], "right")), table.actions,
        step, observe=table.observe, time_limit=table.time_limit, identity=table.digest,
    )  # fmt: skip


def samples(case: Case, source: str, seeds: range) -> Iterator[Any]:
    task = simulator_of(case.task) if source == "simulator" else case.task
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            episodes = mc.play(case.behaviour, episodes=case.episodes, seed=seed)(task)
            if source == "log":
                mc.write_episodes(path := Path(folder, "log.parquet"))(episodes)
            yield mc.read_episodes(path) if source == "log" else episodes


def cell(estimates: list[mc.Estimate], truth: float) -> str:
    ends = [estimate.interval() for estimate in estimates]
    covered = fmean(low - 1e-9 <= truth <= high + 1e-9 for low, high in ends)
    silent = fmean(
        math.isinf(estimate.stderr) or math.isinf(high - low)
        for estimate, (low, high) in zip(estimates, ends, strict=True)
    )
    return f"{covered:4.0%} ±{median((high - low) / 2 for low, high in ends):<8.3g}{silent:4.0%}"


def study(name: str, source: str, seeds: range) -> None:
    case = CASES[name]()
    truth = mc.exact.evaluate(case.task, case.target, case.gamma).episode_return
    bounds = case.task.bounds(case.gamma)
    # With no discount, the discounting-aware estimator is the weighted one.
    names = [each for each in ESTIMATORS if case.gamma < 1 or each != "discounting_aware"]
    found: dict[str, list[mc.Estimate]] = {each: [] for each in names}
    for episodes in samples(case, source, seeds):
        for each in names:
            given = bounds if each == "fitted" else None
            fold = mc.off_policy(case.target, each, case.gamma, bounds=given)
            found[each].append(fold(episodes).episode_return)
    cells = (cell(found[each], truth) if each in found else " " * 18 for each in ESTIMATORS)
    print(f"{name:22}{source:10}{truth:8.4g}", *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two cases and two seeds")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--case", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--source", nargs="+", default=["stream", "simulator", "log"])
    options = parser.parse_args()
    if options.quick:
        options.seeds, options.case = 2, ["ten steps, timed", "a rare action"]
    print(f"{'case':22}{'source':10}{'truth':>8}", *(f"{n:18}" for n in ESTIMATORS), sep=" | ")
    for name in options.case:
        for source in options.source:
            study(name, source, range(options.first_seed, options.first_seed + options.seeds))
