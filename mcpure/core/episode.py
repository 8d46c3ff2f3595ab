"""Episodes, as records."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from attrs import field, frozen

from mcpure.core import checks
from mcpure.core.display import Shown
from mcpure.core.environment import UNBOUNDED, Bounds

AS_RECORDED = "as recorded"
"""The name of a policy that is not known."""


@frozen(repr=False)
class Transition:
    """The state acted in, the action, its reward and, if known, how likely the action was."""

    state: Any
    action: Any
    reward: float
    probability: float | None = None

    def __attrs_post_init__(self) -> None:
        reward = checks.reward(self.reward, self.state, self.action)
        if reward is not self.reward:
            object.__setattr__(self, "reward", reward)
        probability = self.probability
        if probability is not None and not (type(probability) is float and 0 < probability <= 1):
            name = f"the probability of action {self.action!r} in state {self.state!r}"
            object.__setattr__(self, "probability", checks.number(name, probability, 0, 1))
            if not probability:
                raise ValueError(f"{name} is 0, yet the action was taken")

    def __iter__(self) -> Iterator[Any]:
        """So that `for state, action, reward in episode` works."""
        return iter((self.state, self.action, self.reward))

    def __repr__(self) -> str:
        known = "" if self.probability is None else f", probability={self.probability:.4g}"
        return f"Transition({self.state!r}, {self.action!r}, {self.reward:g}{known})"


@frozen(cache_hash=True)
class Provenance:
    """Where episodes come from. Two with the same provenance and number are the same episode."""

    environment: str
    policy: str
    task_fingerprint: str | None = field(repr=False)
    """A digest of the environment and the policy, if they are known."""
    seed: int | str
    """A stream's seed, or a digest that identifies a log."""
    bounds: Bounds = field(default=UNBOUNDED, repr=False)
    """The limits of an undiscounted return."""


@frozen(repr=False, weakref_slot=False)
class Episode(Shown):
    """One whole episode.

    >>> Episode.from_steps([("a", 0, 0.0), ("b", 1, 1.0)])
    Episode('a' 0 +0, 'b' 1 +1)
    """

    transitions: tuple[Transition, ...] = field(converter=tuple[Transition, ...])
    timed_out: bool = False
    """Whether the task's own time limit ended it. It is complete all the same."""
    provenance: Provenance | None = field(default=None, eq=False)
    number: int = field(default=0, eq=False)
    group: int | None = field(default=None, eq=False)
    """Shared by episodes that depend on each other, such as the rounds of one shoe."""

    @staticmethod
    def from_steps(steps: Iterable[Sequence[Any] | Transition], timed_out: bool = False) -> Episode:
        """From (state, action, reward) steps; a fourth item is the action's probability."""
        return Episode(tuple(map(_transition, steps)), timed_out)

    @property
    def states(self) -> tuple[Hashable, ...]:
        return tuple(step.state for step in self.transitions)

    @property
    def actions(self) -> tuple[Hashable, ...]:
        return tuple(step.action for step in self.transitions)

    @property
    def rewards(self) -> tuple[float, ...]:
        return tuple(step.reward for step in self.transitions)

    def __len__(self) -> int:
        return len(self.transitions)

    def __iter__(self) -> Iterator[Transition]:
        return iter(self.transitions)

    def __getitem__(self, step: int) -> Transition:
        return self.transitions[step]

    def __repr__(self) -> str:
        shown = [
            f"{step.state!r} {step.action!r} {step.reward:+g}" for step in self.transitions[:6]
        ]
        if len(self) > 6:
            shown.append(f"... {len(self):,} steps in all")
        if self.timed_out:
            shown.append("timed out")
        return f"Episode({', '.join(shown)})"


def _transition(step: Any) -> Transition:
    if isinstance(step, Transition):
        return step
    if not isinstance(step, tuple | list) or len(step) not in (3, 4):
        raise ValueError(
            "a step is (state, action, reward) or (state, action, reward, probability), "
            f"not {checks.brief(step)}"
        )
    try:
        hash((step[0], step[1]))
    except TypeError:
        raise TypeError(
            f"the state and action of step {checks.brief(step)} must be hashable; use tuples"
        ) from None
    return Transition(*step)
