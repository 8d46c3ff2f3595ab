"""Models of the Gymnasium environments whose source we have read, where they are the truth."""

import inspect
import math
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from operator import index
from typing import Any

import numpy as np
from attrs import frozen
from gymnasium.envs.toy_text import blackjack as gym_blackjack
from gymnasium.envs.toy_text import cliffwalking, frozen_lake, taxi

from mcpure.core.distribution import Distribution
from mcpure.core.environment import END, Environment, Model, Outcome
from mcpure.core.layout import Layout, Place, Square
from mcpure.envs.blackjack import GYMNASIUM, HIT, STICK, Blackjack, Rules
from mcpure.envs.cards import RANKS
from mcpure.envs.gym.layers import is_bystander, replaced
from mcpure.envs.maps import arrows, map_layout

_OPTIONS: dict[type, str] = {
    gym_blackjack.BlackjackEnv: "natural sab",
    frozen_lake.FrozenLakeEnv: "desc map_name is_slippery success_rate reward_schedule",
    cliffwalking.CliffWalkingEnv: "is_slippery",
    taxi.TaxiEnv: "is_rainy rainy_probability fickle_passenger fickle_probability",
}
"""The options whose effect is accounted for. A later Gymnasium may add one that is not."""

_METHODS = ("step", "reset", "_get_obs", "encode", "decode")
_FUNCTIONS = (
    *("categorical_sample", "cmp", "draw_card", "draw_hand", "usable_ace", "sum_hand"),
    *("is_bust", "score", "is_natural", "_hand_sum_and_usable_ace"),
)
_LAKE = {"S": "start", "H": "hole", "G": "goal"}


class NoModelError(Exception):
    """Says why an environment has to be stepped."""


def model_of(
    layers: list[Any], actions: Sequence[Hashable], time_limit: int | None, name: str
) -> Environment:
    """A model that later changes to the environment do not touch, or `NoModelError`."""
    *around, core = layers
    for layer in around:
        if not is_bystander(layer):
            raise NoModelError(f"the wrapper {type(layer).__name__} may change what happens")
    _expect_as_read(core)
    if type(core) is gym_blackjack.BlackjackEnv:
        return _blackjack(core, actions, time_limit, name)
    if type(core) is taxi.TaxiEnv:
        fickle = core.fickle_passenger and getattr(core, "fickle_probability", 1) > 0
        if fickle:
            raise NoModelError("a fickle passenger changes destination in a way that P leaves out")
    # These three draw every step from P and every start from initial_state_distrib, so the two
    # stay true when edited, as long as they are still distributions.
    try:
        start = _distribution(enumerate(core.initial_state_distrib))
        rows = core.P if isinstance(core.P, dict) else dict(enumerate(core.P))
        steps = {(index(s), a): _outcomes(row[a]) for s, row in rows.items() for a in actions}
    except (LookupError, TypeError, ValueError) as error:
        raise NoModelError(f"its P or initial_state_distrib is not valid ({error})") from None
    entered = {after for outcomes in steps.values() for _, after in outcomes} - {END}
    for state in entered.union(start).difference(rows):
        raise NoModelError(f"its P says nothing of state {state}")
    layout = _layout(core, len(rows))
    return Model(start, actions, _Steps(steps), time_limit=time_limit, layout=layout, name=name)


def _expect_as_read(core: Any) -> None:
    kind = type(core)
    if kind not in _OPTIONS:
        for parent in _OPTIONS:
            if isinstance(core, parent):
                raise NoModelError(f"{kind.__name__} is a subclass, and may change what happens")
        raise NoModelError(f"mcpure has no model that is known to be true of {kind.__name__}")
    changed = replaced(core, _METHODS) or replaced(inspect.getmodule(kind), _FUNCTIONS)
    if changed:
        raise NoModelError(f"Gymnasium's {changed} has been replaced")
    for option in inspect.signature(kind).parameters:
        if option not in ("render_mode", *_OPTIONS[kind].split()):
            raise NoModelError(f"mcpure does not know the effect of its option {option}")


def _blackjack(
    core: Any, actions: Sequence[Hashable], time_limit: int | None, name: str
) -> Environment:
    if sorted(gym_blackjack.deck) != [card.value for card in RANKS]:
        raise NoModelError("Gymnasium's deck has been changed")
    if tuple(actions) != (STICK, HIT):
        raise NoModelError("its action space has been changed")
    payout = 1.5 if core.natural else 1.0
    game = Blackjack(GYMNASIUM if core.sab else Rules(first_decision=4, natural_payout=payout))
    if time_limit is None:
        return game
    return Model(
        game.start, game.actions, game.step,
        observe=game.observe, time_limit=time_limit, layout=game.layout, name=name,
    )  # fmt: skip


def _distribution(weights: Iterable[tuple[Any, float]]) -> Distribution[Any]:
    return Distribution((outcome, float(chance)) for outcome, chance in weights)


def _outcomes(transitions: Iterable[Any]) -> Distribution[Outcome]:
    return _distribution(
        ((float(reward), END if terminated else index(after)), chance)
        for chance, after, reward, terminated in transitions
    )


@frozen(eq=False)
class _Steps:
    outcomes: dict[tuple[int, Hashable], Distribution[Outcome]]

    def __call__(self, state: int, action: Hashable) -> Distribution[Outcome]:
        return self.outcomes[state, action]


def _layout(core: Any, states: int) -> partial[Layout] | None:
    if type(core) is frozen_lake.FrozenLakeEnv:
        marks, directions = np.asarray(core.desc, "c").astype(str), "left down right up"
    elif type(core) is cliffwalking.CliffWalkingEnv:
        marks, directions = np.where(core._cliff, "H", "F"), "up right down left"
        marks.flat[core.start_state_index], marks[-1, -1] = "S", "G"
    else:
        return None
    if math.prod(marks.shape) != states:
        return None
    return partial(_map, tuple(map("".join, marks)), tuple(directions.split()))


def _map(marks: tuple[str, ...], directions: tuple[str, ...], states: Sequence[int]) -> Layout:
    width = len(marks[0])
    return map_layout(
        len(marks),
        width,
        places=(Place(state, state % width, state // width) for state in states),
        squares=(
            Square(column, row, _LAKE[mark])
            for row, line in enumerate(marks)
            for column, mark in enumerate(line)
            if mark in _LAKE
        ),
        moves=arrows(enumerate(directions)),
        key_states=states[:1],
    )
