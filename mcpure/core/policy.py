"""Policies: a mapping, function or array from state to an action, or to probabilities."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, ItemsView, Iterator, KeysView, Mapping, Sequence
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import NDArray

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

AnyPolicy: TypeAlias = Mapping[Any, Any] | Callable[[Any], Any] | Uniform | NDArray[Any] | list[Any]


class MissingEntryError(KeyError, ValueError):
    """A policy says nothing about a state in which it has to act."""

    def __str__(self) -> str:
        return str(self.args[0])


def missing(key: object, example: object, what: str) -> KeyError:
    """The error for a failed look-up, which shows what a key looks like."""
    shape = "there are none" if example is None else f"one looks like {example!r}"
    return KeyError(f"no {what} {brief(key)}: it was never reached, or is written wrongly; {shape}")


class Probabilities(tuple[float, ...]):
    """A list of probabilities, frozen. A plain tuple would be taken for an action."""

    __slots__ = ()


def _frozen(choice: Any) -> Any:
    if isinstance(choice, np.ndarray):
        choice = choice.tolist()
    if isinstance(choice, list):
        return Probabilities(choice)
    return Distribution(choice) if isinstance(choice, dict) else choice


def _entries(entries: Mapping[Any, Any]) -> dict[Any, Any]:
    mutable = dict, list, np.ndarray
    return {s: _frozen(c) if isinstance(c, mutable) else c for s, c in entries.items()}


@frozen(eq=False, repr=False)
class Policy(Shown, Mapping[Any, Any]):
    """A read-only table of actions.

    >>> Policy({"low": "hit"})["low"]
    'hit'
    """

    _entries: dict[Any, Any] = field(converter=_entries)
    fallback: AnyPolicy | None = None
    learned_from: str | None = field(default=None, kw_only=True)
    """If it was solved on a fitted model: a digest of that model's episodes."""

    def otherwise(self, fallback: AnyPolicy) -> Policy:
        """This policy, played with `fallback` (such as `mc.uniform`) where it has no entry."""
        return evolve(self, fallback=as_policy(fallback))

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

    def keys(self) -> KeysView[Any]:
        """What `dict(policy)` calls."""
        self._warn_of_time()
        return self.steps[0].keys()

    def items(self) -> ItemsView[Any, Any]:
        self._warn_of_time()
        return self.steps[0].items()

    def _warn_of_time(self) -> None:
        warnings.warn(
            "under a time limit the best action depends on the time left. As a dict this policy "
            "keeps only its first step's actions, and earns less. Pass the policy itself; "
            "or, for the first step's actions alone, use policy.steps[0]",
            RuntimeWarning,
            stacklevel=3,
        )

    def __repr__(self) -> str:
        return f"TimedPolicy({counted(len(self), 'state')}, {len(self.steps):,} steps)"


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    copy = np.array(array)
    copy.flags.writeable = False
    return copy


@frozen(eq=False, repr=False)
class ArrayPolicy(FixedPolicy):
    """`array[state]` is an action or a row of probabilities. A tuple state takes several axes."""

    array: NDArray[Any] = field(converter=_read_only)

    def __call__(self, state: Any) -> Any:
        place, shape = state if isinstance(state, tuple) else (state,), self.array.shape
        if len(shape) - len(place) not in (0, 1) or not all(
            isinstance(i, int | np.integer | np.bool_) and 0 <= i < size
            for i, size in zip(place, shape, strict=False)
        ):
            raise ValueError(
                f"the policy is an array of shape {shape}, which has no place for state "
                f"{brief(state)}. States must be whole numbers from 0, or tuples of them with an "
                "axis for each; for others, use a dict or a function"
            )
        return np.asarray(self.array[tuple(map(int, place))]).tolist()

    def __repr__(self) -> str:
        return f"array of shape {self.array.shape}"


def as_policy(policy: AnyPolicy) -> AnyPolicy:
    """`policy`, checked; a dict, list or array is copied, so that later edits change nothing."""
    if isinstance(policy, np.ndarray) and policy.ndim:
        return ArrayPolicy(policy)
    if isinstance(policy, list):
        policy = dict(enumerate(policy))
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
        hint = "; for actions by state number, pass a list or an array"
    raise TypeError(
        "a policy is a mapping, a function or an array from state to an action or to "
        f"{{action: probability}}, not {brief(policy)}{hint}"
    )


def describe(policy: object) -> str:
    """A policy's name, for reports."""
    return getattr(policy, "__name__", None) or brief(policy)


def _about(state: Hashable) -> Callable[[], str]:
    return lambda: f"the policy in state {brief(state)}"


def _by_action(
    listed: Sequence[float], state: Hashable, legal: Sequence[Hashable] | None
) -> dict[Hashable, float]:
    """By action number if the actions are such numbers; else in the order of the legal ones."""
    if legal is None or set(legal) <= set(range(len(listed))):
        return dict(enumerate(listed))
    if len(listed) != len(legal):
        raise ValueError(
            f"{_about(state)()} gives a list of length {len(listed)}; expected a probability "
            f"for each of the actions {brief(legal)}"
        )
    return dict(zip(legal, listed, strict=True))


def choices(
    policy: AnyPolicy, state: Any, legal: Sequence[Hashable] | None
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
    if isinstance(choice, np.ndarray):
        choice = choice.tolist()
    if isinstance(choice, (dict, Mapping)):  # The first test is much the quicker.
        weights = checked(choice, _about(state))
    elif isinstance(choice, (list, Probabilities)):
        weights = checked(_by_action(choice, state, legal), _about(state))
    elif isinstance(choice, Hashable):
        weights = {choice: 1.0}
    else:
        raise TypeError(
            f"{_about(state)()} gives {brief(choice)}; "
            "expected an action, {action: probability} or a list of probabilities"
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
