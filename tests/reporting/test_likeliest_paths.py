"""A path on a map is an episode that can happen."""

from itertools import pairwise

import attrs
import gymnasium
import pytest
from report_cases import (
    learned,
)

import mcpure as mc
from mcpure.envs import racetrack
from mcpure.envs.examples import Gridworld
from mcpure.reporting.likeliest_paths import likeliest_paths
from mcpure.reporting.state_view import StateView


def test_the_likeliest_paths_are_ones_that_the_policy_can_drive():
    track = racetrack.Racetrack(racetrack.BEND, noise=0)
    solution = mc.exact.solve(track)
    paths = likeliest_paths(StateView(solution), 3)
    assert len(paths) == 3
    for path in paths:
        cars = [place.state for leg in path.legs for place in leg.places]
        assert len(cars) == pytest.approx(-solution.v[cars[0]])
        for car, after in pairwise([*cars, mc.END]):
            assert dict(track.step(car, solution.policy[car])) == {(-1, after): 1}
        assert path.probability == pytest.approx(1) and path.legs[-1].stop.kind == "goal"


def test_a_policy_that_never_ends_has_no_path():
    assert not likeliest_paths(StateView(learned(racetrack.Racetrack(racetrack.BEND), 0)), 6)


def test_no_path_outlasts_the_time_limit():
    grid = Gridworld(5, 5)
    task = mc.Model(grid.start, grid.actions, grid.step, layout=grid.layout, time_limit=2)
    paths = likeliest_paths(StateView(mc.exact.evaluate(task, mc.uniform)), 23)
    assert len(paths) == 10 and max(len(path.legs[0].places) for path in paths) == 2


def test_a_fall_is_drawn_to_the_hole_next_to_the_last_square():
    lake = mc.from_gymnasium(gymnasium.make("FrozenLake8x8-v1"))
    (path,) = likeliest_paths(StateView(mc.exact.evaluate(lake, mc.uniform)), 1)
    ((*_, last), (kind, right, down)) = attrs.astuple(*path.legs, recurse=False)
    hole = last.column + 2 * right, last.row + 2 * down, "hole"
    assert kind == "hole" and hole in map(attrs.astuple, mc.tabulate(lake).drawing.squares)


@pytest.mark.parametrize("stated", [True, False])
def test_a_crash_ends_a_leg_even_on_a_stored_layout_that_states_no_shifts(stated):
    table = mc.tabulate(racetrack.Racetrack(racetrack.Track("..#F\n..#.\n..#.\nS.#S"), noise=0))
    if not stated:
        places = [attrs.evolve(place, velocity=(0, 0)) for place in table.drawing.places]
        moves = [attrs.evolve(move, shifts=()) for move in table.drawing.moves]
        table = attrs.evolve(table, drawing=attrs.evolve(table.drawing, places=places, moves=moves))
    values = mc.exact.evaluate(table, lambda car: (0, 0) if car.up else (1, 0))
    crashing, straight = likeliest_paths(StateView(values), 2)
    assert [leg.stop.kind for leg in crashing.legs] == ["wall", "goal"]
    assert crashing.legs[1] == straight.legs[0]
