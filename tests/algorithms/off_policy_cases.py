"""Tasks and policies on which off-policy estimates are hard."""

import mcpure as mc
from mcpure.envs.examples import Gridworld

GRID = mc.tabulate(Gridworld(6, 6))
TEN_STEPS = mc.Model(0, [0, 1], lambda t, action: {(action, t + 1 if t < 9 else mc.END): 1})
TEN_TIMED = mc.Model(0, [0, 1], lambda _, action: {(action, 0): 1}, time_limit=10)


def mostly_one(_):
    return {0: 0.1, 1: 0.9}


def leaning(left):
    choice = dict.fromkeys(("up", "down", "right"), (1 - left) / 3) | {"left": left}
    return dict.fromkeys(GRID.index.states, choice)


def slippery(time_limit=None):
    """Three states in a row. Going on may slip back, and each step's cost is random."""

    def step(state, action):
        after = mc.END if state + action == 3 else state + action
        return {(2.0 * action - 1, after): 0.5, (-2.0, after): 0.2, (0.0, max(state - 1, 0)): 0.3}

    return mc.tabulate(mc.Model({0: 0.7, 1: 0.3}, [0, 1], step, time_limit=time_limit))


def records(task, episodes, seed=0, policy=mc.uniform):
    return list(mc.play(policy, episodes=episodes, seed=seed)(task))


def holds(estimate, truth, level=0.95):
    low, high = estimate.interval(level)
    return low <= truth <= high
