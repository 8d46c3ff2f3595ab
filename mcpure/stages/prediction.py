"""On-policy prediction (Sutton & Barto, section 5.1)."""

from attrs import evolve, frozen

from mcpure.algorithms.first_visit import OnPolicy
from mcpure.results.origin import Origin
from mcpure.stages.fold import Fold
from mcpure.stages.play import Stream
from mcpure.statistics.accumulator import Rule


@frozen(repr=False)
class first_visit(Fold):
    """The fold that averages the return after each episode's first visit to a state or pair.

    >>> from mcpure import Episode
    >>> first_visit()([Episode.from_steps([("a", 0, 1), ("a", 0, 1)])]).v["a"].mean
    2.0
    """

    def _rule(self, origin: Origin | None, stream: Stream | None) -> Rule:
        return OnPolicy(self.gamma, every_visit=False)


@frozen(repr=False)
class every_visit(Fold):
    """The fold that averages the returns after all visits. Its errors count episodes, not visits.

    >>> from mcpure import Episode
    >>> every_visit()([Episode.from_steps([("a", 0, 1), ("a", 0, 1)])]).v["a"].mean
    1.5
    """

    def _rule(self, origin: Origin | None, stream: Stream | None) -> Rule:
        return OnPolicy(self.gamma, every_visit=True)

    def _signed(self, origin: Origin) -> Origin:
        return evolve(origin, every_visit=True)
