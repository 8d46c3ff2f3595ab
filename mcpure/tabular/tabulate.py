"""Walking an environment once, to write down its table."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

from mcpure.core import checks
from mcpure.core.checks import brief
from mcpure.core.deck_game import DeckGame
from mcpure.core.environment import Environment, Simulator
from mcpure.core.vector_simulator import VectorSimulator
from mcpure.tabular.infinite_deck import deck_table
from mcpure.tabular.table import Table
from mcpure.tabular.walk import MAX_STATES, Walk

AnyModel: TypeAlias = Environment | DeckGame[Any]


def tabulate(environment: AnyModel, max_states: int = MAX_STATES) -> Table:
    """The table of every state that `environment` can reach.

    Stages call this themselves. Call it first, and pass the table on in the environment's place,
    to walk a large model only once or to raise the limit on size.
    """
    if isinstance(environment, Table):
        return environment
    if isinstance(environment, DeckGame):
        return deck_table(environment)
    if hasattr(environment, "reason") and not hasattr(environment, "start"):  # Any simulator.
        raise TypeError(
            f"{environment} can only be stepped, because {environment.reason}. "
            "Exact values need a model of its probabilities"
        )
    expect_environment(environment, "this")
    max_states = checks.whole("max_states", max_states, 1)
    walk: Callable[[Any, int], Table] = _remembered if _is_built_in(environment) else _walk
    return walk(environment, max_states)


def expect_environment(environment: object, stage: str) -> None:
    """Refuse what is neither a model nor a simulator."""
    if isinstance(environment, type):
        hint = f"; call it first: {environment.__name__}()"
    elif isinstance(environment, Table | Simulator | VectorSimulator) or all(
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


def _walk(environment: Any, max_states: int) -> Table:
    advice = (
        "If it is finite, raise the limit with mc.tabulate(environment, max_states=...); "
        "if not, make it an mc.Simulator"
    )
    return Walk(environment, max_states, advice).table()


_remembered = lru_cache(maxsize=8)(_walk)
