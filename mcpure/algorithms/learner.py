"""The interface for control: what `mc.control` asks of a learner.

A learner is two records. The first, a frozen subclass of `Learner`, holds its settings. Its `init`
gives the second, its state: a named tuple with the action values `q`, and any other numbers and
arrays. The state's methods are compiled, and change its arrays in place:

    act(decision)   gives an action
    update(...)     learns from what the class's decorator `updates_by` names:

    Visit        after the episode, for each first visit in order. Says if the policy changed
    Trajectory   after the episode, for all of it. Says if the policy changed
    Step         after each step. Gives the next action, if the episode goes on

With a method `counts_from(epsilon)`, first visits are found afresh from that step on.

Those records are in `tabular/experience.py`. The state's arrays of floats, or of records of floats,
are stored with the run. They may have a row for each state or for each pair, and grow as a
simulator shows more states. Between rounds of episodes, `begin_round` may change them from Python.
"""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import attrs
import numpy as np

from mcpure.algorithms.action_values import ActionValues
from mcpure.algorithms.schedules import ByVisits, Schedule
from mcpure.core import checks
from mcpure.core.policy import AnyPolicy, describe
from mcpure.core.record import Flags, Floats
from mcpure.provenance.method import Method
from mcpure.statistics.estimates import Estimates


class NextRound(NamedTuple):
    """Some episodes that are about to be played."""

    done: int
    """How many came before them."""
    episodes: float
    gamma: float
    estimates: Callable[[], Estimates]
    """Works out the means and standard errors of the returns so far, by pair."""
    startable: Flags
    """By state: whether a start there is just like any other visit. It is not where the state
    hides something, such as the time that is left."""


class Learner:
    """A learner's settings. Subclass it as a frozen record; by default it averages returns."""

    __slots__ = ()
    chooses_starts: ClassVar[bool] = False
    """Whether every episode must start at a pair of its choice."""
    weighs_returns: ClassVar[bool] = False
    """Whether its returns have weights: it adds them by `moments.add_weighted`, and not `add`."""
    caution: ClassVar[float] = 0.0
    """The run's policy ranks each action this many standard errors below its score."""

    def __new__(cls, *_: object, **options: object) -> Self:
        checks.refuse_greek(options)
        return object.__new__(cls)

    def init(self, q: ActionValues, gamma: float) -> Any:
        """Its state before any episode."""
        from mcpure.algorithms.on_policy_control import OnPolicyControl

        return OnPolicyControl(q, step_size=0.0)

    def initial_value(self) -> float:
        """Q of an untried action."""
        return 0.0

    def exploration(self) -> float | Schedule:
        """ε: the probability of a random action in place of the greedy one."""
        return 0.0

    def explores_by_visits(self) -> bool:
        """If so, its state needs `epsilon_greedy.act_by_visits` as its `act`."""
        return isinstance(self.exploration(), ByVisits)

    def counts_every_visit(self) -> bool:
        """If it updates by visit: whether it takes later visits as well as first ones."""
        return False

    def fixed_behaviour(self) -> AnyPolicy | None:
        """A policy to play by, in place of `act`."""
        return None

    def reports_changes(self) -> bool:
        """Whether `act` stays the same until `update` says otherwise. That lets a table's
        episodes be sampled ahead, which is several times faster.
        """
        return not self.explores_by_visits()

    def starts(self, q: Estimates, episodes: float) -> Floats:
        """Each pair's share of the starts in a round of `episodes`, by number in `q.index`."""
        return np.ones(len(q.mean))

    def round_after(self, episodes: int, pairs: int) -> float:
        """The length of the round that begins after so many episodes."""
        return math.inf

    def begin_round(self, state: Any, coming: NextRound) -> Floats | None:
        """Adjust the state, if need be. Gives the round's `starts`, or None for the task's own."""
        return self.starts(coming.estimates(), coming.episodes) if self.chooses_starts else None

    def settings(self) -> dict[str, object]:
        """The fields that are not at their defaults."""
        learner: Any = self
        fields = attrs.fields(type(learner)) if attrs.has(type(learner)) else ()
        values = ((f, getattr(self, f.name)) for f in sorted(fields, key=lambda f: f.kw_only))
        return {f.name: value for f, value in values if not _is_default(value, f.default)}

    def method(self) -> Method:
        settings = ((name, describe(value)) for name, value in self.settings().items())
        return Method(type(self).__name__, settings)

    def __repr__(self) -> str:
        return repr(self.method())


def _is_default(value: object, default: object) -> bool:
    """An array's comparison is no plain truth value, and then it counts as a setting."""
    return value is default or (value == default) is True
