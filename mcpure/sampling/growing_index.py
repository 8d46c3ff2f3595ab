"""An index that grows as a simulator's states turn up."""

from array import array
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from mcpure.core.checks import brief
from mcpure.core.record import Ints
from mcpure.tabular.factoriser import by_appearance
from mcpure.tabular.index import Index, Numbering, group_of, offsets

Actions = tuple[Hashable, ...]


class GrowingIndex:
    """Numbers states, each with all its legal actions, in the order in which they are added."""

    def __init__(self) -> None:
        self.states: list[Hashable] = []
        self.first_pair, self.state_of = array("q", [0]), array("I")
        self._actions, self._action_of = Numbering(), array("I")
        self._legal: Actions = ()
        self._codes = array("I")

    @property
    def pairs(self) -> int:
        return len(self._action_of)

    def append(self, observation: Hashable, legal: Actions) -> None:
        if legal is not self._legal:
            self._legal, self._codes = legal, array("I", [self._actions[each] for each in legal])
        self._action_of += self._codes
        self.first_pair.append(len(self._action_of))
        self.state_of.fromlist([len(self.states)] * len(legal))
        self.states.append(observation)

    def index(self) -> Index:
        state_of, action_of = np.array(self.state_of), np.array(self._action_of)
        return Index(self.states, self._actions, state_of, action_of, complete=True)

    def excerpt(self, taken: Ints) -> tuple[Index, Ints]:
        """An index of just the states of these pairs, by appearance, and the pairs' numbers in it.

        It is the same whatever was met before, and so on any worker.
        """
        edges = np.frombuffer(self.first_pair, np.int64)
        state, step_state = by_appearance(np.frombuffer(self.state_of, np.uint32)[taken])
        first, own_edges = edges[state], offsets(edges[state + 1] - edges[state])
        state_of, shift = group_of(own_edges).astype(np.uint32), first - own_edges[:-1]
        pair = np.arange(len(state_of)) + shift[state_of]
        action, action_of = by_appearance(np.frombuffer(self._action_of, np.uint32)[pair])
        states, actions = _items(self.states, state), _items(list(self._actions), action)
        return Index(states, actions, state_of, action_of, True), taken - shift[step_state]


def _items(items: Sequence[Hashable], numbers: Ints) -> Iterator[Hashable]:
    return map(items.__getitem__, numbers.tolist())


def expect_same_actions(observation: Hashable, known: Actions, offered: Actions) -> None:
    """A policy sees only the observation, so it would take actions that are not legal."""
    if set(known) != set(offered):
        raise ValueError(
            f"states that look like {brief(observation)} must have the same legal actions, but "
            f"one has {brief(known)} and another has {brief(offered)}. Let the observation show "
            "which are legal"
        )
