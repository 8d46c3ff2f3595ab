"""Exploring starts that go where the best action is still in doubt."""

import numpy as np
from attrs import frozen

from mcpure.algorithms.exploring_starts import ExploringStarts
from mcpure.core.record import Floats
from mcpure.statistics.estimates import Estimates
from mcpure.tabular.argmax import argmax_by_group

_GROWTH = 0.15  # A round's length, as a share of the episodes before it,
_LEAST_PER_PAIR = 10  # but at least this many episodes for each pair.
_SHARE_FOR_ALL = 0.02
_PRIOR_RETURNS = 30  # Each variance leans toward the typical one, as if by so many more returns.
_DISTRUST = 10  # A gap seen in n returns has its z² divided by 1 + this / √n.
_BREADTH = 1.5  # Higher spreads starts over more contests; lower favours the very closest.


def _levelled(height: Floats, width: Floats, volume: float) -> Floats:
    """Pour `volume` over columns of these heights and widths: how much comes to rest on each."""
    order = np.argsort(height)
    level = np.min((volume + np.cumsum((width * height)[order])) / np.cumsum(width[order]))
    poured: Floats = np.maximum(level - height, 0) * width
    return poured


def starts_by_doubt(q: Estimates, returns: Floats, episodes: float, importance: Floats) -> Floats:
    """Each pair's share of `episodes`, given its `returns` so far and how often its state comes."""
    pairs, known = len(q.mean), np.isfinite(q.stderr)
    best = argmax_by_group(np.nan_to_num(q.mean, nan=-np.inf), q.index.first_pair)[q.index.state_of]
    rival = np.flatnonzero(best != np.arange(pairs))
    seen = np.maximum(returns, 0.5)
    variance = np.where(known, q.stderr, 0) ** 2 * seen
    if not len(rival) or not variance.any():
        return np.ones(pairs)
    typical, best = variance[known].mean(), best[rival]
    # In units of the typical variance, so that the scale of the rewards cannot matter.
    variance = (seen * variance / typical + _PRIOR_RETURNS) / (seen + _PRIOR_RETURNS)
    error = variance / seen
    both = error[rival] + error[best]
    z2 = np.nan_to_num(q.mean[best] - q.mean[rival]) ** 2 / typical / both
    z2 /= 1 + _DISTRUST / np.sqrt(np.minimum(seen[rival], seen[best]))
    # Growing a contest's sample by a small share s raises its height by (z² + breadth) s.
    sample = (np.sqrt(variance[rival]) + np.sqrt(variance[best])) ** 2 / both
    height = z2 - _BREADTH * np.log(both) - 2 * np.log(importance[rival])
    spent = _levelled(height, sample / (z2 + _BREADTH), episodes) / both
    aimed: Floats = np.bincount(np.append(rival, best), np.tile(spent, 2), pairs) * error
    return (1 - _SHARE_FOR_ALL) * aimed / float(aimed.sum()) + _SHARE_FOR_ALL / pairs


@frozen(repr=False)
class AdaptiveStarts(ExploringStarts):
    """Exploring starts in rounds, each aimed by the sampled means and standard errors so far.

    Every action that is not its state's best is in a contest with the best: a gap of z standard
    errors, each of size σ. A contest is the more settled the higher z² − 1.5 ln σ² is, and a
    round's episodes raise the least settled ones to a common level. Within a contest they go to
    the less certain action. A fiftieth of them go to all pairs alike.
    """

    def round_after(self, episodes: int, pairs: int) -> float:
        return max(_LEAST_PER_PAIR * pairs, int(_GROWTH * episodes))

    def starts(self, q: Estimates, episodes: float) -> Floats:
        return starts_by_doubt(q, q.visits, episodes, np.ones(len(q.mean)))
