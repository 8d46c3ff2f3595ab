"""The breadth-first search of all the states that a model can reach."""

from array import array
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from mcpure.core import checks
from mcpure.core.checks import brief
from mcpure.core.environment import END, legal_actions, limit_of_time, outcomes_of, start_of
from mcpure.tabular.index import Index, Numbering, offsets
from mcpure.tabular.purity import Recorded, expect_pure_model, generator_states
from mcpure.tabular.state_contents import bytes_in
from mcpure.tabular.table import Table

MAX_STATES = 1_500_000
OUTCOMES_PER_STATE = 20
"""The limit on outcomes is this many times the limit on states."""
BYTES_PER_STATE = 512
"""And so is the limit on the bytes by which all states together outgrow the first."""

_FIRST_CHECK = 1024
_PLAIN = int, float


class Walk:
    """Iterating gives each state once, nearest first, and writes down its row of the table.

    `advice` says what to do if there are too many.
    """

    def __init__(self, environment: Any, max_states: int, advice: str) -> None:
        self._environment, self._max_states, self._advice = environment, max_states, advice
        self._generators = generator_states(environment.start, environment.step)
        self._start = start_of(environment)
        self._states = list(self._start)
        self._rows = {state: row for row, state in enumerate(self._states)} | {END: -1}
        self._observe = getattr(environment, "observe", None)
        self._observations, self._actions = Numbering(), Numbering()
        self._legal: list[tuple[Hashable, ...]] = []  # By observation.
        self._observation, self._state_of, self._action_of = array("I"), array("I"), array("I")
        self._first_outcome, self._successor = array("q", [0]), array("q")
        self._probability, self._reward = array("d"), array("d")
        self._checked = 0, 0  # Rows and choices.

    def __iter__(self) -> Iterator[Any]:
        environment, observe, states = self._environment, self._observe, self._states
        rows, legal_by_observation, successor = self._rows, self._legal, self._successor
        probabilities, rewards = self._probability, self._reward
        most_outcomes = OUTCOMES_PER_STATE * max(self._max_states, 1000)
        next_check = min(_FIRST_CHECK, self._max_states)
        legal: Any = object()
        for number, state in enumerate(states):  # Grows as it goes.
            yield state
            if (offered := environment.actions(state)) is not legal:  # The same tuple is sound.
                legal = legal_actions(offered, state)
                codes = array("I", [self._actions[each] for each in legal])
            if observe is not None:
                number = self._number_of(observe(state), state)
            self._observation.append(number)
            if number == len(legal_by_observation):
                same = number and legal == legal_by_observation[-1]
                legal_by_observation.append(legal_by_observation[-1] if same else legal)
                self._state_of.fromlist([number] * len(legal))
                self._action_of += codes
            elif set(legal) != set(legal_by_observation[number]):
                raise ValueError(
                    f"states that look like {brief(list(self._observations)[number])} must have "
                    f"the same legal actions, but one has {legal_by_observation[number]} and "
                    f"{brief(state)} has {legal}"
                )
            for action in legal_by_observation[number]:
                for (reward, after), p in outcomes_of(environment, state, action).items():
                    row = rows.setdefault(after, len(states))
                    if row == len(states):
                        states.append(after)
                    successor.append(row)
                    probabilities.append(p)
                    plain = type(reward) in _PLAIN and abs(reward) < 10**9  # Spares a call.
                    rewards.append(reward if plain else checks.reward(reward, state, action))
                self._first_outcome.append(len(successor))
            if len(states) > next_check or len(successor) > most_outcomes:
                self._expect_pure()
                self._expect_room(most_outcomes)
                next_check = min(len(states) * 5 // 4, self._max_states)
        self._expect_pure()

    def _number_of(self, observation: Hashable, state: object) -> int:
        try:
            return self._observations[observation]
        except TypeError:
            raise TypeError(
                f"the observation {brief(observation)} of state {brief(state)} must be hashable"
            ) from None

    def _expect_pure(self) -> None:
        """Check the rows written since the last check."""
        (first_row, first_choice), rows = self._checked, len(self._observation)
        edges = offsets(np.bincount(self._state_of)[np.asarray(self._observation[first_row:])])

        def recorded(choice: int) -> Recorded:
            at = int(edges.searchsorted(choice, "right")) - 1
            action = self._legal[self._observation[first_row + at]][choice - edges[at]]
            span = range(*self._first_outcome[first_choice + choice : first_choice + choice + 2])
            after = [END if (row := self._successor[i]) < 0 else self._states[row] for i in span]
            numbers = (each[span.start : span.stop] for each in (self._reward, self._probability))
            state = self._states[first_row + at]
            return Recorded(
                state, action, list(zip(after, *numbers, strict=True)), state in self._rows
            )

        start = None if first_row else self._start
        expect_pure_model(self._environment, start, recorded, int(edges[-1]), self._generators)
        self._checked = rows, len(self._first_outcome) - 1

    def _expect_room(self, most_outcomes: int) -> None:
        name, count, newest = brief(self._environment), len(self._states), self._states[-1]
        growth = bytes_in(newest) - bytes_in(self._states[0])
        history = (
            f"its states keep growing, from {brief(self._states[0])} to {brief(newest)}. If a "
            "state holds the episode's history, keep only what the future depends on"
        )
        if growth * count > BYTES_PER_STATE * max(self._max_states, MAX_STATES):
            raise ValueError(f"{name} would not fit in memory: {history}. {self._advice}")
        if count > self._max_states or len(self._successor) > most_outcomes:
            raise ValueError(
                f"{name} has more than {self._max_states:,} states, or more than "
                f"{OUTCOMES_PER_STATE} times as many outcomes"
                f"{f', and {history}' if growth > 0 else ''}. {self._advice}"
            )

    def table(self) -> Table:
        """Walk all the way."""
        for _ in self:
            pass
        environment = self._environment
        index = Index(
            self._states if self._observe is None else self._observations,
            self._actions,
            np.asarray(self._state_of),
            np.asarray(self._action_of),
            complete=True,
        )
        layout = getattr(environment, "layout", None)
        named = " object at 0x" not in repr(environment)
        return Table(
            name=repr(environment)[:300] if named else f"{type(environment).__name__}()",
            index=index,
            observation=np.asarray(self._observation),
            initial=np.pad(list(self._start.values()), (0, len(self._states) - len(self._start))),
            first_outcome=np.asarray(self._first_outcome),
            probability=np.asarray(self._probability),
            reward=np.asarray(self._reward),
            successor=np.asarray(self._successor),
            time_limit=limit_of_time(getattr(environment, "time_limit", None)),
            drawing=None if layout is None else layout(index.states),
        )
