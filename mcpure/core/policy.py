"""Policies: a mapping or a function from state to an action, or to {action: probability}."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeGuard

from attrs import field, frozen

from mcpure.core.checks import brief, counted
from mcpure.core.display import Shown
from mcpure.core.distribution import Distribution, checked


class FixedPolicy:
    """Marks a hashable policy that can never change, so that its table may be reused."""

    __slots__ = ()


@frozen(repr=False)
class Uniform(FixedPolicy):
    """Every legal action, equally likely."""

    def __repr__(self) -> str:
        return "uniform"


uniform = Uniform()

AnyPolicy: TypeAlias = Mapping[Any, Any] | Callable[[Any], Any] | Uniform


class MissingEntryError(KeyError, ValueError):
    """A policy says nothing about a state in which it has to act."""

    def __str__(self) -> str:
        return str(self.args[0])


def missing(key: object, example: object, what: str) -> KeyError:
    """The error for a failed look-up, which shows what a key looks like."""
    shape = "there are none" if example is None else f"one looks like {example!r}"
    return KeyError(f"no {what} {brief(key)}: it was never reached, or is written wrongly; {shape}")


def _entries(entries: Mapping[Any, Any]) -> dict[Any, Any]:
    return {
        state: Distribution(choice) if isinstance(choice, dict) else choice
        for state, choice in entries.items()
    }


@frozen(eq=False, repr=False)
class Policy(Shown, Mapping[Any, Any]):
    """A read-only table of actions.

    >>> Policy({"low": "hit"})["low"]
    'hit'
    """

    _entries: dict[Any, Any] = field(converter=_entries)
    fallback: AnyPolicy | None = None

    def otherwise(self, fallback: AnyPolicy) -> Policy:
        """This policy, played with `fallback` (such as `mc.uniform`) where it has no entry."""
        return Policy(self._entries, as_policy(fallback))

    def __getitem__(self, state: Any) -> Any:
        try:
            return self._entries[state]
        except (KeyError, TypeError):
            raise missing(state, next(iter(self), None), "state") from None

    def __contains__(self, state: object) -> bool:
        return state in self._entries

    def __iter__(self) -> Iterator[Any]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.fallback == getattr(other, "fallback", None)

    def __hash__(self) -> int:
        return hash(frozenset(self._entries.items()))

    def __repr__(self) -> str:
        rest = "" if self.fallback is None else f".otherwise({describe(self.fallback)})"
        return f"Policy({counted(len(self), 'state')}){rest}"


@frozen(repr=False)
class TimedPolicy(Shown, Mapping[Any, Any]):
    """One policy for each step of a time-limited task. As a mapping it is the first of them."""

    steps: tuple[Policy, ...] = field(converter=tuple[Policy, ...])

    def __getitem__(self, state: Any) -> Any:
        return self.steps[0][state]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.steps[0])

    def __len__(self) -> int:
        return len(self.steps[0])

    def __repr__(self) -> str:
        return f"TimedPolicy({counted(len(self), 'state')}, {len(self.steps):,} steps)"


def as_policy(policy: AnyPolicy) -> AnyPolicy:
    """`policy`, checked; a plain dict is copied, so that later edits to it change nothing."""
    if type(policy) is dict:
        return Policy(
            {s: checked(c, _about(s)) if isinstance(c, Mapping) else c for s, c in policy.items()}
        )
    if isinstance(policy, Mapping | Uniform) or callable(policy):
        return policy
    hint = ""
    if hasattr(policy, "policy"):
        hint = "; pass its .policy"
    elif hasattr(policy, "__len__"):
        hint = "; for a list of actions by state number, pass dict(enumerate(actions))"
    raise TypeError(
        "a policy is a mapping or a function from state to an action or to "
        f"{{action: probability}}, not {brief(policy)}{hint}"
    )


def describe(policy: object) -> str:
    """A policy's name, for reports."""
    return getattr(policy, "__name__", None) or brief(policy)


def _about(state: Hashable) -> Callable[[], str]:
    return lambda: f"the policy in state {brief(state)}"


def choices(
    policy: AnyPolicy, state: Hashable, legal: Sequence[Hashable] | None
) -> Mapping[Hashable, float]:
    """The probability of each action that `policy` may take. `legal` is None where unknown."""
    if isinstance(policy, Policy) and policy.fallback is not None and state not in policy:
        return choices(policy.fallback, state, legal)
    if isinstance(policy, Uniform):
        if legal is None:
            raise ValueError(
                "mc.uniform needs the legal actions, which episodes do not record; "
                "use a function such as lambda state: {0: 0.5, 1: 0.5}"
            )
        return dict.fromkeys(legal, 1 / len(legal))
    try:
        choice = policy(state) if callable(policy) else policy[state]
    except KeyError as error:
        raise MissingEntryError(
            f"the policy has no entry for state {brief(state)}, which is reached. To act at "
            "random in such states, pass mc.Policy(policy).otherwise(mc.uniform)"
        ) from error
    except Exception as error:
        error.add_note(f"raised by the policy in state {brief(state)}")
        raise
    if type(choice) is int and (legal is None or choice in legal):  # By far the commonest.
        return {choice: 1.0}
    if isinstance(choice, (dict, Mapping)):  # The first test is much the quicker.
        weights = checked(choice, _about(state))
    elif isinstance(choice, Hashable):
        weights = {choice: 1.0}
    else:
        raise TypeError(
            f"{_about(state)()} gives {brief(choice)}; "
            "expected an action or {action: probability}"
        )
    allowed = weights if legal is None else set(legal)
    for action in weights:
        if action not in allowed:
            raise ValueError(
                f"{_about(state)()} takes the illegal action {brief(action)}; "
                f"the legal ones are {brief(legal)}"
            )
    return weights


def may_draw(policy: AnyPolicy) -> TypeGuard[Callable[[Any], Any]]:
    """Whether it is a function that is not known to give the same answer every time."""
    return callable(policy) and not isinstance(policy, FixedPolicy)


def impure(state: Hashable) -> ValueError:
    """The error for a function that draws its own random numbers."""
    return ValueError(
        f"the policy gave two different answers for state {brief(state)}. "
        "To act at random, return {action: probability} and let mcpure draw"
    )
