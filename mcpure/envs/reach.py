"""The states that a model can come to."""

from collections.abc import Iterator
from typing import Any

from mcpure.core.checks import brief
from mcpure.core.environment import END, Environment, legal_actions, outcomes_of, start_of

LONGEST_SEARCH = 1_500_000


def reachable(environment: Environment, advice: str) -> Iterator[Any]:
    """Each state once, nearest first. `advice` says what to do if there are too many."""
    states = list(start_of(environment))
    seen = {*states, END}
    for state in states:  # Grows as it goes.
        yield state
        for action in legal_actions(environment.actions(state), state):
            for _, after in outcomes_of(environment, state, action):
                if after not in seen:
                    seen.add(after)
                    states.append(after)
        if len(states) > LONGEST_SEARCH:
            raise ValueError(
                f"{brief(environment)} has over {LONGEST_SEARCH:,} states, too many to search; "
                f"{advice}"
            )
