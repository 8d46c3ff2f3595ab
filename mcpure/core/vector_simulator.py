"""Many copies of a simulator, stepped together."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from attrs import frozen

from mcpure.core.record import Flags, Floats, Ints
from mcpure.core.turns import Turns


class Observations(NamedTuple):
    """What the copies show."""

    keys: Ints
    """A row for each copy. Two rows are equal if the observations are."""
    label: Callable[[int], Hashable]
    """The observation of the copy with this number, as a policy sees it."""
    masks: Flags | None
    """For each copy, which actions are legal; None if all always are."""


class VectorStep(NamedTuple):
    """What came of one action in each copy."""

    rewards: Floats
    terminated: Flags
    truncated: Flags
    observations: Observations
    """Where an episode has ended, the first of the next one, unless the copy now idles."""
    final: Callable[[], Observations]
    """The same, but with the last observation of each episode that was truncated."""


@frozen(repr=False, eq=False, kw_only=True)
class VectorSimulator:
    """What `mc.from_gymnasium` makes of a vector environment."""

    copies: int
    actions: tuple[Hashable, ...]
    reset: Callable[[int], Observations]
    """Takes a seed, and begins an episode in every copy."""
    step: Callable[[Ints], VectorStep]
    """Takes the position in `actions` of each copy's action."""
    idles: bool
    """Whether a copy spends the step after an episode's end on beginning the next."""
    parts: Callable[[], Any]
    """The code and data by which it is recognised."""
    name: str
    identity: str | None
    turns: Turns
    reason: str = "it is a vector environment"

    def __repr__(self) -> str:
        return self.name
