"""Guesses for the doubly robust estimator, made from the very episodes that it corrects.

The episodes are dealt into four parts. Each part is corrected with the target's values on the model
counted from the other three, so no episode has a hand in its own guess, and there is no bias.
"""

import numpy as np

from mcpure.algorithms.counted_model import CountedModel, estimates_from
from mcpure.algorithms.fitted_fold import Counted, step_numbers
from mcpure.algorithms.importance_ratios import ImportanceRatios, RatiosOf
from mcpure.algorithms.importance_sampling import Guess
from mcpure.core.record import Floats
from mcpure.statistics.counter import cells_by_name, subsample_of
from mcpure.tabular.batch import Batch

_PARTS = 4
_MOST_GUESSES = 2 * 10**7  # Past this, early steps of a time-limited task share theirs.


class CrossFitted:
    """The same `ratios`, with each step's guesses."""

    def __init__(self, ratios: RatiosOf, counted: Counted, gamma: float) -> None:
        self._ratios, counts = ratios, counted.counts
        self._limit = counts.longest_if_limited
        horizons = min(self._limit or 1, _MOST_GUESSES // (_PARTS * len(counts.tries) + 1) + 1)
        # By part, steps left and pair. One more pair stands for any that is new on this reading.
        self._q, self._v = np.zeros((2, _PARTS, horizons, len(counts.tries) + 1))
        self._find, self._pairs_from = cells_by_name(counts.index), 1 + len(counts.starts)
        for part in range(_PARTS if counted.episodes else 0):
            model = _without(counted, part, gamma, self._limit)
            if model.tries.any():
                for left, values in enumerate(model.values(model.completed())):
                    at = part, min(left, horizons - 1), slice(-1)
                    self._q[at], self._v[at] = _guesses(model, values[:, 0])

    def __call__(self, batch: Batch) -> ImportanceRatios:
        _, horizons, pairs = self._q.shape
        cell = self._find(batch.index)[1 + len(batch.index.states) :]
        pair = np.where(cell < 0, pairs - 1, cell - self._pairs_from)
        part = subsample_of(batch.first + np.arange(batch.episodes)) % _PARTS
        row = part[batch.episode].astype(np.int64) * horizons
        if self._limit:
            row += (self._limit - 1 - step_numbers(batch)).clip(0, horizons - 1)
        at = row * pairs + pair[batch.transitions.pair[batch.transition]]
        guess = Guess(at.astype(np.uint32), self._q.ravel(), self._v.ravel())
        return self._ratios(batch)._replace(guess=guess)


def _without(counted: Counted, part: int, gamma: float, time_limit: int | None) -> CountedModel:
    counts, dealt = counted
    others = np.arange(dealt.count.shape[1]) % _PARTS != part
    count = dealt.count[:, others].sum(axis=1, dtype=float)
    probability, reward = estimates_from(counts, count, dealt.reward[:, others].sum(axis=1))
    return CountedModel(
        counts, probability[:, None], reward[:, None], counts.per_pair(count), gamma, time_limit
    )


def _guesses(model: CountedModel, values: Floats) -> tuple[Floats, Floats]:
    """By pair: q̂, and its state's v̂ = Σ π q̂. What the model lacks is guessed to be typical."""
    counts, state_of = model.counts, model.counts.index.state_of
    v, q = np.split(values[1:], [len(counts.starts)])
    visits = counts.per_state(model.tries)
    v = np.where(visits > 0, v, visits @ v / visits.sum())
    q = np.where(model.tries > 0, q, v[state_of])
    return q, (v + counts.per_state(np.nan_to_num(counts.target) * (q - v[state_of])))[state_of]
