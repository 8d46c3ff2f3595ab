"""The states that a model can come to."""

from collections.abc import Iterator
from typing import Any

from mcpure.core.environment import Environment
from mcpure.tabular.walk import MAX_STATES, Walk

LONGEST_SEARCH = MAX_STATES


def reachable(environment: Environment, advice: str) -> Iterator[Any]:
    """Each state once, nearest first. `advice` says what to do if there are too many."""
    return iter(Walk(environment, LONGEST_SEARCH, f"That is too many to search; {advice}"))
