"""Recognising a run of episodes by how it opens, whether it comes as a stream, a log or a list."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from mcpure.provenance.fingerprint import spelled
from mcpure.tabular.batch import Batch
from mcpure.tabular.index import Index

_VARIED = 48
"""With so many episodes unlike the commonest one, no other sample opens the same way by chance."""

MOST_EPISODES = 1000
_MOST_STEPS = 16  # Of each episode.
_AT_FIRST = 64


class SourceFingerprint:
    """A fingerprint of the fewest first episodes that are varied; None if there are none such."""

    def __init__(self) -> None:
        self.fingerprint: str | None = None
        self._hash, self._counts = hashlib.sha256(), dict[bytes, int]()
        self._episodes = self._commonest = 0

    def watching(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if self.fingerprint is None:
                self._read(batch, min(MOST_EPISODES - self._episodes, batch.episodes))
            yield batch

    def _read(self, batch: Batch, episodes: int) -> None:
        for episode in _spelled_out(batch, episodes):
            self._hash.update(episode)
            self._counts[episode] = count = self._counts.get(episode, 0) + 1
            self._episodes, self._commonest = self._episodes + 1, max(self._commonest, count)
            if self._episodes - self._commonest == _VARIED:
                self.fingerprint = self._hash.hexdigest()[:32]
                return


def _spelled_out(batch: Batch, episodes: int) -> Iterator[bytes]:
    """Each episode's length and its first steps, with a digest of each pair's labels."""
    known, names = batch.transitions, cache(partial(_name, batch.index))
    for start, stop in pairwise(sorted({0, min(_AT_FIRST, episodes), episodes})):
        numbers: Any = np.arange(start, stop) if batch.played is None else batch.played[start:stop]
        steps = np.flatnonzero(batch.episode <= numbers.max())
        steps = steps[np.argsort(batch.episode[steps], kind="stable")]
        first, last = batch.episode[steps].searchsorted([numbers, numbers + 1])
        row, t = np.nonzero(np.arange(_MOST_STEPS) < (last - first)[:, None])
        transition = batch.transition[steps[first[row] + t]]
        pairs, which = np.unique(known.pair[transition], return_inverse=True)
        rows = np.zeros((len(numbers), 1 + 2 * _MOST_STEPS), "<f8")
        rows[:, 0] = last - first
        rows[row, 1 + t] = np.array(list(map(names, pairs.tolist())))[which]
        rows[row, 1 + _MOST_STEPS + t] = known.reward[transition] + 0.0
        yield from rows.view(f"V{rows.strides[0]}").ravel().tolist()


def _name(index: Index, pair: int) -> int:
    return zlib.crc32(spelled(index.pair(pair)).encode(errors="backslashreplace"))
