"""Models of the Gymnasium environments whose source we have read, where they are the truth."""

from collections.abc import Hashable, Iterable, Sequence
from operator import index
from typing import Any

import numpy as np
from attrs import frozen
from gymnasium.envs.toy_text import blackjack as gym_blackjack
from gymnasium.envs.toy_text import taxi

from mcpure.core.distribution import Distribution
from mcpure.core.environment import END, Environment, Model, Outcome
from mcpure.envs.blackjack import GYMNASIUM, HIT, STICK, Blackjack, Rules
from mcpure.envs.cards import RANKS
from mcpure.envs.gym.layouts import layout_of
from mcpure.envs.gym.rules import READ, is_as_read, passes_through


class NoModelError(Exception):
    """Says why an environment has to be stepped."""


def model_of(
    stack: list[Any], actions: Sequence[Hashable], masked: bool, time_limit: int | None, name: str
) -> Environment:
    """A model that later changes to the environment do not touch, or `NoModelError`."""
    *wrappers, core = stack
    for wrapper in wrappers:
        if not passes_through(wrapper):
            raise NoModelError(f"the wrapper {type(wrapper).__name__} may change what happens")
    _expect_as_read(core)
    if masked and type(core) is not taxi.TaxiEnv:
        raise NoModelError("it has no action mask")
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
    legal: Any = actions
    if masked:
        legal = {s: tuple(np.flatnonzero(core.action_mask(s)).tolist()) for s in rows}.__getitem__
    layout = layout_of(core)
    return Model(start, legal, _Steps(steps), time_limit=time_limit, layout=layout, name=name)


def _expect_as_read(core: Any) -> None:
    if is_as_read(core):
        return
    name, *parents = (kind.__name__ for kind in type(core).__mro__)
    if READ.keys() & parents:
        raise NoModelError(f"{name} is a subclass, and may change what happens")
    if name in READ:
        raise NoModelError(
            f"the rules of {name} have been replaced, or are from a release of Gymnasium that "
            "mcpure does not know"
        )
    raise NoModelError(f"mcpure has no model that is known to be true of {name}")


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
    return Distribution((outcome, float(probability)) for outcome, probability in weights)


def _outcomes(transitions: Iterable[Any]) -> Distribution[Outcome]:
    return _distribution(
        ((float(reward), END if terminated else index(after)), probability)
        for probability, after, reward, terminated in transitions
    )


@frozen(eq=False)
class _Steps:
    outcomes: dict[tuple[int, Hashable], Distribution[Outcome]]

    def __call__(self, state: int, action: Hashable) -> Distribution[Outcome]:
        return self.outcomes[state, action]
