"""Episode records, packed into batches."""

from collections.abc import Iterable, Iterator
from itertools import count, islice

import numpy as np

from mcpure.core.checks import brief
from mcpure.core.episode import Episode, Source, Transition
from mcpure.engine.batch import Batch
from mcpure.engine.index import Numbering, index_of
from mcpure.engine.usage import Seen

_STEPS = 1 << 15
_EPISODES = 1 << 14

Usage = dict[Source | None, Seen]
"""For each source, the episodes that were seen."""


def packed(episodes: Iterable[Episode], usage: Usage) -> Iterator[Batch]:
    """Batches of `episodes`, noting in `usage` which they were."""
    remaining = iter(episodes)
    unnumbered = count()
    while True:
        steps: list[Transition] = []
        lengths, timed_out = [], []
        numbers: dict[Source | None, list[int]] = {}
        source: object = ...
        for episode in islice(remaining, _EPISODES):
            if not isinstance(episode, Episode):
                raise TypeError(
                    f"a fold expects episodes, but was given {brief(episode)} among them; "
                    "make each with mc.Episode.from_steps([(state, action, reward), ...])"
                )
            if episode.source is not source:
                source, own = episode.source, numbers.setdefault(episode.source, [])
            own.append(next(unnumbered) if source is None else episode.number)
            steps += episode.transitions
            lengths.append(len(episode.transitions))
            timed_out.append(episode.timed_out)
            if len(steps) >= _STEPS:
                break
        if not lengths:
            return
        for each, own in numbers.items():
            usage.setdefault(each, Seen()).add(own)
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
