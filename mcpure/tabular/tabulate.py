"""Walking an environment once, to write down its table."""

from array import array
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any

import numpy as np

from mcpure.core import checks
from mcpure.core.checks import brief
from mcpure.core.environment import (
    END,
    Environment,
    Simulator,
    legal_actions,
    limit_of_time,
    outcomes_of,
    start_of,
)
from mcpure.tabular.index import Index, Numbering
from mcpure.tabular.table import Table

MAX_STATES = 1_500_000
OUTCOMES_PER_STATE = 20
"""The limit on outcomes is this many times the limit on states."""


def tabulate(environment: Environment, max_states: int = MAX_STATES) -> Table:
    """The table of every state that `environment` can reach.

    Stages call this themselves. Call it first, and pass the table on in the environment's place,
    to walk a large model only once or to raise the limit on size.
    """
    if isinstance(environment, Table):
        return environment
    if isinstance(environment, Simulator):
        raise TypeError(
            f"{environment} can only be stepped, because {environment.reason}. "
            "Exact values and chosen starts need a model of its probabilities"
        )
    expect_environment(environment, "this")
    max_states = checks.whole("max_states", max_states, 1)
    walk: Callable[[Any, int], Table] = _remembered if _is_built_in(environment) else _walk
    return walk(environment, max_states)


def expect_environment(environment: object, stage: str) -> None:
    """Refuse what is neither a model nor a simulator."""
    if isinstance(environment, type):
        hint = f"; call it first: {environment.__name__}()"
    elif isinstance(environment, Table | Simulator) or all(
        callable(getattr(environment, name, None)) for name in ("start", "actions", "step")
    ):
        return
    elif hasattr(environment, "action_space"):
        hint = "; wrap it in mc.from_gymnasium(...)"
    else:
        hint = "; a pipeline starts with one, such as blackjack.Blackjack() or mc.Model(...)"
    raise TypeError(f"{stage} expects an environment, not {brief(environment)}{hint}")


def _is_built_in(environment: object) -> bool:
    """Whether it is a frozen record of ours, with only our functions, whose table cannot go stale.

    Users' functions may read variables that a notebook changes from one cell to the next.
    """
    names = "start", "actions", "step", "observe", "layout"
    parts = type(environment), *filter(None, (getattr(environment, name, None) for name in names))
    return all(str(getattr(part, "__module__", "")).startswith("mcpure.") for part in parts)


def _number_of(sight: Hashable, state: object, observations: Numbering) -> int:
    try:
        return observations[sight]
    except TypeError:
        raise TypeError(
            f"the observation {brief(sight)} of state {brief(state)} must be hashable"
        ) from None


def _walk(environment: Any, max_states: int) -> Table:
    observe = getattr(environment, "observe", None)
    start = start_of(environment)
    states = list(start)
    rows: dict[Any, int] = {state: row for row, state in enumerate(states)} | {END: -1}
    observations, actions = Numbering(), Numbering()
    menus: list[tuple[Hashable, ...]] = []
    observation, state_of, action_of = array("I"), array("I"), array("I")
    first_outcome, successor = array("q", [0]), array("q")
    probability, reward = array("d"), array("d")

    legal: Any = object()
    for number, state in enumerate(states):  # Grows as it goes.
        if (offered := environment.actions(state)) is not legal:  # The same tuple is still sound.
            legal = legal_actions(offered, state)
            codes = array("I", [actions[each] for each in legal])
        if observe is not None:
            number = _number_of(sight := observe(state), state, observations)
        observation.append(number)
        if number == len(menus):
            menus.append(legal if not menus or legal != menus[-1] else menus[-1])
            state_of.fromlist([number] * len(legal))
            action_of += codes
        elif set(legal) != set(menus[number]):
            raise ValueError(
                f"states that look like {brief(sight)} must have the same legal actions, "
                f"but one has {menus[number]} and {brief(state)} has {legal}"
            )
        for action in menus[number]:
            for outcome, chance in outcomes_of(environment, state, action).items():
                row = rows.setdefault(outcome[1], len(states))
                if row == len(states):
                    states.append(outcome[1])
                successor.append(row)
                probability.append(chance)
                reward.append(checks.reward(outcome[0], state, action))
            first_outcome.append(len(successor))
        if len(states) > max_states or len(successor) > OUTCOMES_PER_STATE * max(max_states, 1000):
            raise ValueError(
                f"{brief(environment)} has more than {max_states:,} states, or more than "
                f"{OUTCOMES_PER_STATE} times as many outcomes. If it is finite, raise the limit "
                "with mc.tabulate(environment, max_states=...); if not, make it an mc.Simulator"
            )
    index = Index(
        states if observe is None else observations,
        actions,
        np.asarray(state_of),
        np.asarray(action_of),
        complete=True,
    )
    layout = getattr(environment, "layout", None)
    named = " object at 0x" not in repr(environment)
    return Table(
        name=repr(environment)[:300] if named else f"{type(environment).__name__}()",
        index=index,
        observation=np.asarray(observation),
        initial=np.pad(list(start.values()), (0, len(states) - len(start))),
        first_outcome=np.asarray(first_outcome),
        probability=np.asarray(probability),
        reward=np.asarray(reward),
        successor=np.asarray(successor),
        time_limit=limit_of_time(getattr(environment, "time_limit", None)),
        drawing=None if layout is None else layout(index.states),
    )


_remembered = lru_cache(maxsize=8)(_walk)
