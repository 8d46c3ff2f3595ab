"""The states that a model can come to."""

from collections.abc import Hashable, Iterator
from typing import Any

from mcpure.core.checks import brief
from mcpure.core.distribution import checked
from mcpure.core.environment import END, Environment, Outcome, legal_actions

LONGEST_SEARCH = 1_500_000


def start_of(environment: Environment) -> dict[Any, float]:
    """The possible first states, checked."""
    return checked(environment.start(), lambda: "the start distribution")


def outcomes_of(environment: Environment, state: Any, action: Hashable) -> dict[Outcome, float]:
    """The possible outcomes of a step, checked."""

    def name() -> str:
        return f"the step for action {brief(action)} in state {brief(state)}"

    possible = checked(environment.step(state, action), name)
    for outcome in possible:
        if not isinstance(outcome, tuple) or len(outcome) != 2:
            raise TypeError(
                f"{name()} has the outcome {brief(outcome)}; "
                "expected (reward, next state or mc.END)"
            )
    return possible


def reachable(environment: Environment, advice: str) -> Iterator[Any]:
    """Each state once, nearest first. `advice` says what to do if there are too many."""
    states = list(start_of(environment))
    seen = {*states, END}
    for state in states:  # Grows as it goes.
        yield state
        for action in legal_actions(environment.actions, state):
            for _, after in outcomes_of(environment, state, action):
                if after not in seen:
                    seen.add(after)
                    states.append(after)
        if len(states) > LONGEST_SEARCH:
            raise ValueError(
                f"{brief(environment)} has over {LONGEST_SEARCH:,} states, too many to search; "
                f"{advice}"
            )
