"""A learner at work: its state, which grows with the states that it meets."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mcpure.algorithms.action_values import ActionValues
from mcpure.algorithms.epsilon_greedy import improve
from mcpure.algorithms.learner import Learner
from mcpure.algorithms.schedules import fill_epsilons
from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.jit.compiling import bound, distinct, kernel
from mcpure.statistics.moments import Moments, finalise_each
from mcpure.tabular.experience import Step


class Agent:
    """`state` is what kernels take. It has room to spare, and is replaced when that runs out."""

    def __init__(self, learner: Learner, gamma: float) -> None:
        self.learner, self.gamma = learner, gamma
        self.states = self.pairs = 0
        self.state = distinct(learner.init(ActionValues.zeros(0, 0), gamma))
        self.behaviour, self.every_visit = learner.fixed_behaviour(), learner.counts_every_visit()
        self.reports_changes = learner.reports_changes() and self.state.updates_by is not Step
        self._initial = float(learner.initial_value())
        self._add_state: Any = None

    @property
    def q(self) -> ActionValues:
        q: ActionValues = self.state.q.first(self.states, self.pairs)
        return q

    def add_states(self, action_counts: Ints) -> None:
        """All the states of a table, at once."""
        self.states, self.pairs = len(action_counts), int(action_counts.sum())
        self.state = self._resized(self.states, self.pairs)
        q = self.state.q
        q.action_count[:], q.first_pair[1:] = action_counts, action_counts[:-1].cumsum()
        q.pairs["value"] = q.pairs["score"] = self._initial
        _improve_all(q)

    def add_state(self, action_count: int) -> None:
        """One more state, as a simulator shows it."""
        q, state, first = self.state.q, self.states, self.pairs
        self.states, self.pairs = state + 1, first + action_count
        if self.states > len(q.first_pair) or self.pairs > len(q.pairs):
            self.state = self._resized(2 * self.states, 2 * self.pairs)
        arguments = self.state.q, state, first, action_count, self._initial
        self._add_state = self._add_state or bound(_add_state, arguments)
        self._add_state(*arguments)

    def fill_epsilons(self, first: int, out: Floats) -> None:
        """ε for the episodes from number `first` on."""
        fill_epsilons(self.learner.exploration(), first, out)

    def mask(self, pairs: Codes) -> bool:
        """Keep these pairs from being greedy until they are next updated. Says if any was not."""
        score = self.q.pairs["score"]
        news = bool((score[pairs] > -np.inf).any())
        score[pairs] = -np.inf
        _improve_all(self.q)
        return news

    def greedy(self) -> Flags:
        """By pair: `action_values.is_greedy`, for all at once."""
        greedy: Flags = self.q.pairs["high"] == np.inf
        return greedy

    def returns(self) -> Moments:
        """By pair."""
        if not self.learner.weighs_returns:
            finalise_each(self.q.returns)
        return self.q.returns

    def fitted(self) -> Any:
        """A view of the state, with no room to spare."""
        fitted = self.learner.init(self.q, self.gamma)
        views = {
            name: getattr(self.state, name)[: len(array)]
            for name, array in fitted._asdict().items()
            if isinstance(array, np.ndarray)
        }
        return fitted._replace(**views)

    def own_arrays(self) -> Iterator[tuple[str, Floats]]:
        """The state's other arrays of floats, by name, flat and with no room to spare."""
        for name, array in self.fitted()._asdict().items():
            if isinstance(array, np.ndarray) and _of_floats(array.dtype):
                yield name, array.reshape(-1).view(np.float64)

    def restore(
        self, value: Floats, score: Floats, returns: Moments, fewest_steps: Codes | None,
        own: Iterable[tuple[str, Floats]],
    ) -> None:  # fmt: skip
        """Take up where a stored run left off, once its states have been added."""
        q, stored, arrays = self.q, dict(own), dict(self.own_arrays())
        if {k: len(v) for k, v in stored.items()} != {k: len(v) for k, v in arrays.items()}:
            raise ValueError(f"cannot resume a run whose state is not that of {self.learner}")
        q.pairs["value"], q.pairs["score"], q.returns[:] = value, score, returns
        q.fewest_steps[:] = 0 if fewest_steps is None else fewest_steps
        for name, array in arrays.items():
            array[:] = stored[name]
        _improve_all(q)

    def _resized(self, states: int, pairs: int) -> Any:
        state = distinct(self.learner.init(ActionValues.zeros(states, pairs), self.gamma))
        _copy_into(state, self.state)
        return state


def _copy_into(new: Any, old: Any) -> None:
    """Each array of a record, and of the records in it, into the beginning of a larger one."""
    if isinstance(new, np.ndarray):
        new[: len(old)] = old
    elif isinstance(new, tuple):
        for new_part, old_part in zip(new, old, strict=True):
            _copy_into(new_part, old_part)


def _of_floats(dtype: np.dtype[Any]) -> bool:
    if dtype.names is None:
        return dtype == np.float64
    return all(_of_floats(dtype[name]) for name in dtype.names)


@kernel
def _add_state(q: ActionValues, state: int, first: int, action_count: int, value: float) -> None:
    q.first_pair[state], q.action_count[state] = first, action_count
    for pair in q.pairs[first : first + action_count]:
        pair.value = pair.score = value
    improve(q, state)


@kernel
def _improve_all(q: ActionValues) -> None:
    for state in range(len(q.first_pair)):
        improve(q, state)
