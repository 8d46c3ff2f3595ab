"""Maps of Gymnasium's lakes, cliff and taxi, for reports."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv, TaxiEnv

from mcpure.core.layout import Layout, Move, Place, Square
from mcpure.envs.maps import arrows, map_layout

_SQUARES = {"S": "start", "H": "hole", "G": "goal"}
_STANDS = "RGYB"
_TAXI_MOVES = (Move(4, "pick up", "P"), Move(5, "drop off", "D"))


def layout_of(core: Any) -> Callable[[Sequence[int]], Layout] | None:
    """None for any other environment, or if it no longer holds what a map is made from."""
    try:
        if type(core) is TaxiEnv:
            return partial(_taxi, tuple(tuple(core.decode(state)) for state in range(len(core.P))))
        if type(core) is FrozenLakeEnv:
            marks, directions = np.asarray(core.desc, "c").astype(str), "left down right up"
            rules = "An episode ends at the goal, or in a hole."
        elif type(core) is CliffWalkingEnv:
            marks, directions = np.where(core._cliff, "H", "F"), "up right down left"
            marks.flat[core.start_state_index], marks[-1, -1] = "S", "G"
            rules = "An episode ends at the goal. A fall from the cliff leads back to the start."
        else:
            return None
        slippery = any(sum(outcome[0] > 0 for outcome in row[0]) > 1 for row in core.P.values())
    except (AttributeError, LookupError, TypeError):
        return None
    if marks.size != len(core.P):
        return None
    if slippery:
        rules += " The ground is slippery, so a move may go to either side instead."
    return partial(_map, tuple(map("".join, marks)), tuple(directions.split()), slippery, rules)


def _map(
    marks: Sequence[str],
    directions: Sequence[str],
    slippery: bool,
    rules: str,
    states: Sequence[int],
) -> Layout:
    width = len(marks[0])
    return map_layout(
        len(marks),
        width,
        places=(Place(state, state % width, state // width) for state in states),
        squares=(
            Square(column, row, _SQUARES[mark])
            for row, line in enumerate(marks)
            for column, mark in enumerate(line)
            if mark in _SQUARES
        ),
        moves=arrows(enumerate(directions), slippery),
        key_states=states[:1],
        description=rules,
    )


def _taxi(decoded: Sequence[tuple[int, ...]], states: Sequence[int]) -> Layout:
    def place(state: int) -> Place:
        row, column, passenger, destination = decoded[state]
        where = "aboard" if passenger == len(_STANDS) else _STANDS[passenger]
        name = f"taxi ({row}, {column}), fare {where} to {_STANDS[destination]}"
        return Place(state, column, row, name=name)

    moves = *arrows(enumerate(["down", "up", "right", "left"])), *_TAXI_MOVES
    rules = (
        "A taxi fetches a fare from one of the stands R, G, Y and B, and an episode ends when "
        "it drops them at the one they are bound for. Its place is (row, column)."
    )
    return map_layout(5, 5, places=map(place, states), squares=(), moves=moves, description=rules)
