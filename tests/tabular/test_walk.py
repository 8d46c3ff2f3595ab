"""Models that cannot be written down as a table are refused, and sound ones are not."""

import random
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest

import mcpure as mc
from mcpure import END

OWN = np.random.default_rng(0)


def drawing(draw, probability):
    return mc.Model("s", [0], lambda s, a: {(int(draw() < probability), END): 1})


@pytest.mark.parametrize(
    "model",
    [
        drawing(random.random, 0.001),
        drawing(np.random.rand, 0.001),
        drawing(lambda: np.random.default_rng().random(), 0.5),
        drawing(random.SystemRandom().random, 0.5),
        mc.Model(0, [0], lambda s, a: {(0, s + OWN.random()): 1}),
        mc.Model(0, [0], lambda s, a: {(s == 777 and OWN.random(), s + 1 if s < 3000 else END): 1}),
        mc.Model(lambda: {random.randrange(2): 1}, [0], lambda s, a: {(s, END): 1}),
    ],
)
def test_a_model_that_draws_is_refused(model):
    with pytest.raises(ValueError, match="draws a random number"):
        mc.tabulate(model)


@dataclass(unsafe_hash=True)
class ByValue:
    cell: int = 0


class ByIdentity:
    cell = 0

    @cached_property
    def reward(self):
        return 2


@pytest.mark.parametrize("length", [3, 10**9])
@pytest.mark.parametrize("kind", [ByValue, ByIdentity])
def test_a_step_that_changes_its_state_is_refused(kind, length):
    def step(state, action):
        state.cell += 1
        return {(1, END if state.cell >= length else state): 1}

    with pytest.raises(ValueError, match="changes its state in place"):
        mc.tabulate(mc.Model(kind(), [0], step))


def test_new_objects_caches_and_unused_draws_are_no_impurity():
    def step(state, action):
        after = ByIdentity()
        after.cell = state.cell + 1
        return {(state.reward, END if after.cell == 3 else after): 1}

    model = mc.Model(ByIdentity(), [0], step, observe=lambda state: state.cell)
    assert mc.exact.solve(model).episode_return == 6
    assert mc.exact.solve(drawing(random.random, 2)).episode_return == 1


@dataclass(eq=False)
class Node:
    neighbours: list


def test_states_may_be_any_objects():
    nodes = [Node([]) for _ in range(30)]
    for node in nodes:
        node.neighbours += nodes
    states = [*nodes, None, int, len, Node, random, float("nan")]
    after = dict(zip(states, [*states[1:], END], strict=True))
    assert mc.tabulate(mc.Model(nodes[0], [0], lambda s, a: {(1, after[s]): 1})).rows == 36


@pytest.mark.parametrize(
    ("first", "grow"), [((), lambda s, a: (*s, a)), ("", lambda s, a: s + f"{a:>99}")]
)
@pytest.mark.parametrize(("actions", "max_states"), [([0], 1_500_000), ([0, 1], 5000)])
def test_a_state_that_is_its_history_is_named(first, grow, actions, max_states):
    model = mc.Model(first, actions, lambda s, a: {(0, grow(s, a)): 0.9, (1, END): 0.1})
    with pytest.raises(ValueError, match="holds the episode's history"):
        mc.tabulate(model, max_states)
