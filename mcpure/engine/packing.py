"""Episode records, packed into batches."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from mcpure.core.checks import brief
from mcpure.core.episode import Episode, Source, Transition
from mcpure.engine.batch import Batch
from mcpure.engine.index import Numbering, index_of

_STEPS = 1 << 15
_EPISODES = 1 << 14

Usage = dict[Source | None, list[list[int]]]
"""For each source, the [start, stop) runs of its episodes that were seen."""


def packed(episodes: Iterable[Episode], usage: Usage) -> Iterator[Batch]:
    """Batches of `episodes`, noting in `usage` which they were."""
    remaining = iter(episodes)
    source: object = ...
    run = [0, 0]
    while True:
        steps: list[Transition] = []
        lengths, timed_out = [], []
        for episode in islice(remaining, _EPISODES):
            if not isinstance(episode, Episode):
                raise TypeError(
                    f"a fold expects episodes, but was given {brief(episode)} among them; "
                    "make each with mc.Episode.from_steps([(state, action, reward), ...])"
                )
            if episode.source is source and (episode.number == run[1] or source is None):
                run[1] += 1
            else:
                source, run = episode.source, [episode.number, episode.number + 1]
                usage.setdefault(episode.source, []).append(run)
            steps += episode.transitions
            lengths.append(len(episode.transitions))
            timed_out.append(episode.timed_out)
            if len(steps) >= _STEPS:
                break
        if not lengths:
            return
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
