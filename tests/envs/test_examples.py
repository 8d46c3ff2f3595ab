import pickle

import numpy as np
import pytest
from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack, reach
from mcpure.envs.examples import LEFT, Gridworld, OneStateLoop, starting_at


def test_always_left_is_worth_1_in_the_loop():
    assert mc.exact.evaluate(OneStateLoop(), {"s": LEFT}).episode_return == pytest.approx(1)
    assert mc.exact.evaluate(OneStateLoop(), mc.uniform).episode_return == pytest.approx(1 / 11)


def test_the_gridworld_has_the_values_of_figure_4_1():
    published = [[0, 14, 20, 22], [14, 18, 20, 20], [20, 20, 18, 14], [22, 20, 14, 0]]
    v = mc.exact.evaluate(Gridworld(), mc.uniform).v
    found = [[-v.get((row, column), 0) for column in range(4)] for row in range(4)]
    np.testing.assert_allclose(found, published)


def test_the_best_route_is_to_the_nearer_corner():
    v = mc.exact.solve(Gridworld(3, 7)).v
    assert len(v) == 19
    assert dict(v) == pytest.approx({(r, c): -min(r + c, 8 - r - c) for r, c in v})


def test_a_slip_goes_to_either_side():
    outcomes = Gridworld(slip=0.2).step((0, 2), LEFT)
    assert dict(outcomes) == {(-1, (0, 1)): 0.8, (-1, (0, 2)): 0.1, (-1, (1, 2)): 0.1}


def test_the_gridworld_is_drawn_with_arrows_and_goals():
    layout = mc.tabulate(Gridworld(2, 3)).drawing
    assert {move.action: move.symbol for move in layout.moves}[LEFT] == "←"
    assert [(s.row, s.column, s.kind) for s in layout.squares] == [(0, 0, "goal"), (1, 2, "goal")]
    assert all(place.state == (place.row, place.column) for place in layout.places)


def test_a_grid_with_nowhere_to_start_is_refused():
    with pytest.raises(ValueError, match="not 1 by 2"):
        Gridworld(1, 2)


@pytest.mark.parametrize("prepare", [lambda game: game, mc.tabulate])
def test_blackjack_starts_where_figure_5_3_does(prepare):
    game = pipe(blackjack.Blackjack(), prepare, starting_at((13, 2, True)))
    game = pickle.loads(pickle.dumps(game))
    policy = blackjack.stick_at(20)
    assert mc.exact.evaluate(game, policy).episode_return == pytest.approx(-0.277204, abs=1e-6)
    assert {e.states[0] for e in mc.play(policy, episodes=50)(game)} == {(13, 2, True)}
    table = mc.tabulate(game)
    assert {place.state for place in table.drawing.places} == set(table.index.states)
    assert set(table.drawing.key_states) <= set(table.index.states)


def hidden(start):
    """Two rooms that look alike, and pay 0 and 1."""

    def step(state, action):
        return {(0, 0): 0.9, (0, 1): 0.1} if state == "hall" else {(state, mc.END): 1}

    return mc.Model(
        start, ["go"], step, observe=lambda s: "hall" if s == "hall" else "room", time_limit=7
    )


@pytest.mark.parametrize(
    ("start", "chosen", "expected"),
    [
        ({"hall": 0.6, 0: 0.1, 1: 0.3}, "room", {0: 0.25, 1: 0.75}),
        ("hall", "room", {0: 0.5, 1: 0.5}),
        ("hall", 1, {1: 1}),
    ],
)
def test_how_the_start_is_drawn_among_look_alikes(start, chosen, expected):
    model = starting_at(chosen)(hidden(start))
    assert model.start() == pytest.approx(expected)
    assert model.time_limit == 7


def test_a_start_that_cannot_be_had_is_refused(monkeypatch):
    with pytest.raises(ValueError, match=r"never reaches \(9, 9\).*looks like \(0, 1\)"):
        starting_at((9, 9))(Gridworld())
    with pytest.raises(TypeError, match="only a model"):
        starting_at(0)(mc.Simulator(lambda rng: 0, [0], lambda *_: (0, mc.END)))
    monkeypatch.setattr(reach, "LONGEST_SEARCH", 100)
    with pytest.raises(ValueError, match="too many to search"):
        starting_at(-1)(mc.Model(0, [0], lambda n, _: {(0, n + 1): 1}))
