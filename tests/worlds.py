"""Small environments for tests, and a Hypothesis strategy that makes up whole ones."""

from hypothesis import strategies as st

import mcpure as mc
from mcpure import END
from mcpure.core.deck_game import Choose, Dealing, End


def corridor(length=5, slip=0.2, time_limit=None):
    """Cells in a row at −1 a step, with the way out on the right."""

    def step(cell, move):
        def outcome(to):
            return -1, END if to == length else max(to, 0)

        return mc.Distribution([(outcome(cell + move), 1 - slip), (outcome(cell - move), slip)])

    return mc.Model(0, [-1, 1], step, time_limit=time_limit, name="corridor")


def bandit(*arms):
    """One state. Each arm is a reward, or {reward: probability}."""

    def step(state, arm):
        payouts = arms[arm] if isinstance(arms[arm], dict) else {arms[arm]: 1}
        return {(reward, END): chance for reward, chance in payouts.items()}

    return mc.Model("s", range(len(arms)), step, name="bandit")


def chain(length):
    """One action, and exactly `length` steps of reward 1."""
    return mc.Model(1, [0], lambda s, a: {(1, s + 1 if s < length else END): 1}, name="chain")


@st.composite
def _weights(draw, outcomes):
    weights = [draw(st.integers(0, 4)) for _ in outcomes]
    weights[0] += 1
    pooled = {}
    for outcome, weight in zip(outcomes, weights, strict=True):
        pooled[outcome] = pooled.get(outcome, 0) + weight / sum(weights)
    return pooled


@st.composite
def tasks(draw, look_alikes=True, limits=True, scales=(1.0, 1e-30, 1e30)):
    """(model, policy, size of its rewards). Every action may end, so that every policy does."""
    size, scale = draw(st.integers(1, 5)), draw(st.sampled_from(scales))
    cyclic, alike = draw(st.booleans()), look_alikes and draw(st.booleans())
    sight = [draw(st.integers(0, state)) if alike else state for state in range(size)]
    menus = {seen: "abc"[: draw(st.integers(1, 3))] for seen in sight}
    reward = st.integers(-3, 3).map(lambda whole: whole * scale)
    steps = {}
    for state in range(size):
        onward = st.sampled_from([END, *range(0 if cyclic else state + 1, size)])
        for action in menus[sight[state]]:
            others = draw(st.lists(st.tuples(reward, onward), max_size=3))
            steps[state, action] = draw(_weights([(draw(reward), END), *others]))
    model = mc.Model(
        draw(_weights(range(size))),
        lambda state: menus[sight[state]],
        lambda state, action: steps[state, action],
        observe=sight.__getitem__,
        time_limit=draw(st.none() | st.integers(1, 6)) if limits else None,
    )
    return (
        model,
        {
            seen: draw(_weights(action_probabilities))
            for seen, action_probabilities in menus.items()
        },
        scale,
    )


gammas = st.sampled_from([0.0, 0.5, 0.9, 1.0])


def _start(rng):
    return 0


def _slip(cell, move, rng):
    to = cell + move if rng.random() < 0.8 else cell - move
    return -1, max(to, 0), to == 4


def compiled_corridor():
    """`corridor(4, time_limit=12)`, as numba functions."""
    return mc.CompiledSimulator(_start, [-1, 1], _slip, time_limit=12)


class DealtCorridor(mc.DeckGame):
    """`corridor(4, time_limit=12)`, with a card for each slip. Its steps are paid at the end."""

    shoe = mc.Shoe({"on": 4, "slip": 1}, infinite=True)

    def start(self):
        return 0, 0, None

    def turn(self, position):
        cell, steps, move = position
        if cell == 4 or steps == 12:
            return End(reward=-steps)
        return Choose(observation=cell, actions=(-1, 1)) if move is None else Dealing.DRAW

    def after_action(self, position, move):
        return *position[:2], move

    def after_card(self, position, card):
        cell, steps, move = position
        return max(cell + (move if card == "on" else -move), 0), steps + 1, None
