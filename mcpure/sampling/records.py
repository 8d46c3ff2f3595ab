"""Episode records, packed into batches."""

from collections.abc import Iterable, Iterator
from itertools import count, islice

import numpy as np

from mcpure.core.checks import brief
from mcpure.core.episode import Episode, Provenance, Transition
from mcpure.provenance.episode_ranges import EpisodeSet
from mcpure.tabular.batch import Batch
from mcpure.tabular.index import Numbering, index_of

_STEPS = 1 << 15
_EPISODES = 1 << 14

Usage = dict[Provenance | None, EpisodeSet]
"""For each source, the episodes that were seen."""


def packed(episodes: Iterable[Episode], usage: Usage) -> Iterator[Batch]:
    """Batches of `episodes`, noting in `usage` which they were."""
    remaining = iter(episodes)
    unnumbered = count()
    while True:
        steps: list[Transition] = []
        lengths, timed_out = [], []
        numbers: dict[Provenance | None, list[int]] = {}
        source: object = ...
        for episode in islice(remaining, _EPISODES):
            if not isinstance(episode, Episode):
                raise TypeError(
                    f"a fold expects episodes, but was given {brief(episode)} among them; "
                    "make each with mc.Episode.from_steps([(state, action, reward), ...])"
                )
            if episode.provenance is not source:
                source, own = episode.provenance, numbers.setdefault(episode.provenance, [])
            own.append(next(unnumbered) if source is None else episode.number)
            steps += episode.transitions
            lengths.append(len(episode.transitions))
            timed_out.append(episode.timed_out)
            if len(steps) >= _STEPS:
                break
        if not lengths:
            return
        for each, own in numbers.items():
            usage.setdefault(each, EpisodeSet()).add(own)
        pairs = Numbering()
        try:
            pair = [pairs[step.state, step.action] for step in steps]
        except (TypeError, AttributeError) as error:
            raise TypeError(
                f"episodes hold Transition records with hashable states and actions: {error}"
            ) from None
        reward = [step.reward for step in steps]
        probability = [step.probability or np.nan for step in steps]
        yield Batch.of(index_of(pairs), pair, reward, probability, lengths, timed_out)
