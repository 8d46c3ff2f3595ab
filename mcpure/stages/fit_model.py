"""The model counted from episodes, as an environment."""

from collections.abc import Iterable

import numpy as np
from attrs import field, frozen

from mcpure.algorithms.counted_model import endless
from mcpure.algorithms.fitted_fold import Counting
from mcpure.core import checks
from mcpure.core.episode import Episode
from mcpure.core.record import Flags
from mcpure.sampling.records import as_source
from mcpure.stages.rereading import as_time_limit, folded, time_limit_of
from mcpure.statistics.counts import Counts
from mcpure.tabular.index import Index, offsets
from mcpure.tabular.table import Table


def _min_count(count: int) -> int:
    return checks.whole("min_count", count, 1)


@frozen(kw_only=True)
class fit_model:
    """The stage that counts a model from episodes, taking their states to be Markov.

    An action is legal where it was tried at least `min_count` times, so a policy solved from the
    model keeps to those. A state with no such action keeps its most tried one. `time_limit` is the
    task's, where the episodes' time-outs do not show it.

    The model flatters a policy that was solved from it: evaluate that on other episodes.

    >>> from mcpure import Episode, exact
    >>> log = [Episode.from_steps([("s", a, r)]) for a, r in [("safe", 1)] * 10 + [("rare", 9)]]
    >>> exact.solve(fit_model()(log)).policy["s"]
    'safe'
    """

    min_count: int = field(default=10, converter=_min_count)
    time_limit: float | None = field(default=None, converter=as_time_limit)

    def __call__(self, episodes: Iterable[Episode]) -> Table:
        source = as_source(episodes, "mc.fit_model")
        counts = folded(Counting(), source).counts
        if not counts.longest:
            raise ValueError("mc.fit_model needs at least one episode")
        limit = counts.time_limit(self.time_limit or time_limit_of(source))
        name = f"fitted to {source.provenance.environment}"
        return _table(counts, _supported(counts, self.min_count), limit, name)


def _supported(counts: Counts, least: int) -> Flags:
    """By pair. A state from which those never end an episode keeps all that was tried there."""
    tries, state_of = counts.tries, counts.index.state_of
    most = np.zeros(len(counts.starts))
    np.maximum.at(most, state_of, tries)
    kept = tries >= np.clip(most, 1, least)[state_of]
    taken = kept[counts.pair] & (counts.probabilities(counts.count) > 0)
    trapped = endless(most == 0, state_of[counts.pair[taken]], counts.next_state[taken])
    supported: Flags = np.where(trapped[state_of], tries > 0, kept)
    return supported


def _table(counts: Counts, kept: Flags, time_limit: int | None, name: str) -> Table:
    """A pair that only ever timed out leads to the end, for want of anywhere else."""
    index, probability = counts.index, counts.probabilities(counts.count)
    pairs = index.by_state[kept[index.by_state]]
    states, row_of = np.unique(index.state_of[pairs], return_inverse=True)
    choice, row = np.full(len(kept), -1), np.full(len(index.states) + 2, -1)
    choice[pairs], row[states] = np.arange(len(pairs)), np.arange(len(states))
    outcomes = np.flatnonzero(kept[counts.pair] & (probability > 0))
    outcomes = outcomes[np.argsort(choice[counts.pair[outcomes]], kind="stable")]
    # The rewards of the time-outs, whose probability went to the next states seen, count too.
    lacking = counts.per_pair(
        counts.reward * (counts.count / counts.tries[counts.pair] - probability)
    )
    reward = (
        counts.reward + np.where(counts.per_pair(probability == 0) > 0, lacking, 0)[counts.pair]
    )
    labels = [index.states[state] for state in states.tolist()]
    return Table(
        name=name,
        index=Index(
            labels, index.actions, row_of.astype(np.uint32), index.action_of[pairs], complete=True
        ),
        observation=np.arange(len(states), dtype=np.uint32),
        initial=counts.starts[states] / counts.starts.sum(),
        first_outcome=offsets(np.bincount(choice[counts.pair[outcomes]])),
        probability=probability[outcomes],
        reward=reward[outcomes],
        successor=row[counts.next_state[outcomes]],
        time_limit=time_limit,
        fitted_to=counts.fingerprint,
    )
