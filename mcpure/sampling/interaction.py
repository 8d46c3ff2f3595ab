"""What the control loop asks of any environment: to play some episodes with an agent."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, NamedTuple, Protocol

import numpy as np

from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.tabular.index import Index

RETURN, SCORE, LENGTH = range(3)
"""The rows of episodes' outcomes. The score is the undiscounted return, left out at γ = 1."""


class AnyAgent(Protocol):
    """As much of `algorithms.agent.Agent` as samplers use. They know no learner."""

    state: Any
    gamma: float
    every_visit: bool
    reports_changes: bool
    behaviour: AnyPolicy | None

    def add_states(self, action_counts: Ints) -> None: ...
    def add_state(self, action_count: int) -> None: ...
    def greedy(self) -> Flags: ...
    def fill_epsilons(self, first: int, out: Floats) -> None: ...


class Played(NamedTuple):
    """How many episodes were played and learned from, and how many of those timed out."""

    episodes: int
    timed_out: int
    loop: Codes | None = None
    """If the next episode reached the horizon: the pairs in its second half."""
    trapped: bool = False
    """Whether the greedy policy is known to have no way out from where that episode had got to."""


class Interaction(ABC):
    """An agent in an environment."""

    max_steps: int
    """By default, an episode that gets this long is taken never to end."""
    loop_check_horizon: float = float("inf")
    """The fewest steps after which to ask whether an episode is trapped, if that can be known."""

    @abstractmethod
    def index(self) -> Index:
        """The states so far, each with all its pairs, numbered as the agent's are."""

    @abstractmethod
    def play(self, first: int, epsilon: Floats, horizon: int, outcomes: Floats) -> Played:
        """Play and learn from up to one episode for each ε, numbered from `first`.

        Each one gets a column of `outcomes`. It stops at an episode of `horizon` steps that
        no time limit ends, and soon enough for Ctrl-C to be heard.
        """

    @property
    def random_state(self) -> str | None:
        """What resuming needs, where draws do not follow from the episode's number."""
        return None

    def resume(self, index: Index, random_state: str | None) -> None:
        """Come to the states of a stored run, and to its `random_state`."""
        self.index().expect_same_pairs(index)

    def start_from(self, weights: Floats) -> None:
        """Start episodes at pairs in these proportions."""
        raise NotImplementedError

    def start_as_usual(self) -> None:
        """Undo `start_from`."""
        raise NotImplementedError

    def startable(self) -> Flags:
        """By state: whether `start_from` can make a start there that is like any other visit."""
        return np.zeros(0, bool)


def not_soft(state: Hashable, action: Hashable) -> ValueError:
    return ValueError(
        f"the behaviour never takes action {action!r} in state {state!r}; "
        "off-policy control needs every action to have some probability"
    )
