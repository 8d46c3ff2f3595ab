"""Recognising a run of episodes by how it opens, whether it comes as a stream, a log or a list."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mcpure.provenance.fingerprint import spelled
from mcpure.tabular.batch import Batch

_VARIED = 48
"""With so many episodes unlike the commonest one, no other sample opens the same way by chance."""

MOST_EPISODES = 1000
_MOST_STEPS = 16  # Of each episode.
_AT_ONCE = 64


class Opening:
    """A fingerprint of the fewest first episodes that are varied; None if there are none such."""

    def __init__(self) -> None:
        self.fingerprint: str | None = None
        self._hash, self._counts = hashlib.sha256(), Counter[str]()
        self._episodes = self._commonest = 0

    def watching(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            wanted = min(MOST_EPISODES - self._episodes, batch.episodes)
            episodes = _spelled_out(batch, wanted)
            while self.fingerprint is None and (episode := next(episodes, None)) is not None:
                self._note(episode)
            yield batch

    def _note(self, episode: str) -> None:
        self._hash.update(f"{episode}\n".encode(errors="backslashreplace"))
        self._counts[episode] += 1
        self._episodes += 1
        self._commonest = max(self._commonest, self._counts[episode])
        if self._episodes - self._commonest == _VARIED:
            self.fingerprint = self._hash.hexdigest()[:32]


def _spelled_out(batch: Batch, episodes: int) -> Iterator[str]:
    names: dict[int, str] = {}
    for start in range(0, episodes, _AT_ONCE):
        numbers: Any = np.arange(start, min(start + _AT_ONCE, episodes))
        numbers = numbers if batch.played is None else batch.played[numbers]
        steps = np.flatnonzero(batch.episode <= numbers.max())
        steps = steps[np.argsort(batch.episode[steps], kind="stable")]
        edges = batch.episode[steps].searchsorted([numbers, numbers + 1]).tolist()
        pairs, rewards = batch.transitions.pair.data, batch.transitions.reward.data
        for first, last in zip(*edges, strict=True):
            text = []
            for each in batch.transition[steps[first : min(last, first + _MOST_STEPS)]].tolist():
                if (pair := pairs[each]) not in names:
                    names[pair] = spelled(batch.index.pair(pair))
                text += [names[pair], str(rewards[each] + 0.0)]
            yield f"{last - first} {' '.join(text)}"
