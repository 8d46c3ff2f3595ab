"""Episode records as a source: any iterable of them, packed into batches."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from operator import length_hint
from typing import Any

import numpy as np

from mcpure.core.checks import brief
from mcpure.core.episode import AS_RECORDED, Episode, Provenance, Transition
from mcpure.provenance.episode_ranges import EpisodeRange, EpisodeSet
from mcpure.tabular.batch import Batch
from mcpure.tabular.index import Numbering, index_of
from mcpure.tabular.source import Source

_STEPS = 1 << 15
_EPISODES = 1 << 14


def as_source(episodes: Any, stage: str) -> Source:
    """A stream or a log as it is, and any other episodes as `Records`."""
    if isinstance(episodes, Source):
        return episodes
    if {"step", "start", "turn"} & set(dir(episodes)):
        hint = "put mc.play(policy, episodes=...) between the environment and the fold"
    elif isinstance(episodes, Episode):
        hint = "put the one episode in a list"
    elif isinstance(episodes, str) or {"__fspath__", "columns"} & set(dir(episodes)):
        hint = "read it with mc.read_episodes(...) first"
    elif isinstance(episodes, Mapping) or not isinstance(episodes, Iterable):
        hint = "they come from mc.play(...), mc.read_episodes(...) or a list of mc.Episode"
    else:
        return Records(episodes)
    raise TypeError(f"{stage} expects episodes, not {brief(episodes)}; {hint}")


class Records(Source):
    """It learns where its episodes came from as they pass."""

    def __init__(self, episodes: Iterable[Episode]) -> None:
        self._episodes = episodes
        self._seen: dict[Provenance | None, EpisodeSet] = {}

    @property
    def provenance(self) -> Provenance:
        """What can be said of them all."""
        first = next(iter(self._seen), None)
        alike = first and all(
            each and (each == first or each.task_fingerprint == (first.task_fingerprint or ""))
            for each in self._seen
        )
        return first if first and alike else Provenance("episodes", AS_RECORDED, None, "")

    def episode_ranges(self, episodes: int) -> list[tuple[EpisodeRange, bytes]]:
        known = ((each.seed, *seen.run()) for each, seen in self._seen.items() if each)
        return [((seed, start, stop), skipped) for seed, start, stop, skipped in known]

    def batches(self) -> Iterator[Batch]:
        remaining = iter(self._episodes)
        waiting = list(islice(remaining, 1))
        while waiting:
            batch, waiting = self._packed(chain(waiting, remaining))
            yield batch

    def __length_hint__(self) -> int:
        return length_hint(self._episodes)

    def _packed(self, episodes: Iterator[Episode]) -> tuple[Batch, list[Episode]]:
        """A batch of whole groups, and the episode after it if there is one.

        No record is kept, since holding thousands would set the garbage collector going.
        """
        numbers: dict[Provenance | None, list[int]] = {}
        steps: list[Transition] = []
        lengths, timed_out, begins, waiting = list[int](), [], [], []
        provenance: object = ...
        group, grouped = None, False
        for episode in episodes:
            if not isinstance(episode, Episode):
                raise TypeError(
                    f"a fold expects episodes, but was given {brief(episode)} among them; "
                    "make each with mc.Episode.from_steps([(state, action, reward), ...])"
                )
            new_group = group is None or (group, provenance) != (episode.group, episode.provenance)
            if new_group and (len(steps) >= _STEPS or len(lengths) >= _EPISODES):
                waiting.append(episode)
                break
            if episode.provenance is not provenance:
                provenance, own = episode.provenance, numbers.setdefault(episode.provenance, [])
            group, grouped = episode.group, grouped or episode.group is not None
            own.append(episode.number)
            steps += episode.transitions
            lengths.append(len(episode.transitions))
            timed_out.append(episode.timed_out)
            begins.append(new_group)
        for each, own in numbers.items():
            self._seen.setdefault(each, EpisodeSet()).add(own)
        batch = _batch_of(steps, lengths, timed_out)
        if grouped:
            batch = batch._replace(group=np.cumsum([False, *begins[1:]], dtype=np.uint32))
        return batch, waiting


def _batch_of(steps: list[Transition], lengths: list[int], timed_out: list[bool]) -> Batch:
    pairs = Numbering()
    try:
        pair = [pairs[step.state, step.action] for step in steps]
    except (TypeError, AttributeError) as error:
        raise TypeError(
            f"episodes hold Transition records with hashable states and actions: {error}"
        ) from None
    rewards = [step.reward for step in steps]
    probabilities = [step.probability or np.nan for step in steps]
    return Batch.of(index_of(pairs), pair, rewards, probabilities, lengths, timed_out)
