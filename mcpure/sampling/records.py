"""Episode records as a source: any iterable of them, packed into batches."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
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
_EPISODES = 1 << 12  # Records that are held for longer set the garbage collector going.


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
        remaining, waiting = iter(self._episodes), list[Episode]()
        while len(episodes := _some(remaining, waiting)) > len(waiting):
            kept = _whole_groups(episodes)
            waiting = episodes[kept:]
            if kept:
                yield self._packed(episodes[:kept])
        if waiting:
            yield self._packed(waiting)

    def __length_hint__(self) -> int:
        return length_hint(self._episodes)

    def _packed(self, episodes: list[Episode]) -> Batch:
        numbers: dict[Provenance | None, list[int]] = {}
        provenance: object = ...
        steps: list[Transition] = []
        for episode in episodes:
            if episode.provenance is not provenance:
                provenance, own = episode.provenance, numbers.setdefault(episode.provenance, [])
            own.append(episode.number)
            steps += episode.transitions
        for each, own in numbers.items():
            self._seen.setdefault(each, EpisodeSet()).add(own)
        pairs = Numbering()
        try:
            pair = [pairs[step.state, step.action] for step in steps]
        except (TypeError, AttributeError) as error:
            raise TypeError(
                f"episodes hold Transition records with hashable states and actions: {error}"
            ) from None
        batch = Batch.of(
            index_of(pairs),
            pair,
            [step.reward for step in steps],
            [step.probability or np.nan for step in steps],
            [len(episode.transitions) for episode in episodes],
            [episode.timed_out for episode in episodes],
        )
        if [episode.group for episode in episodes].count(None) == len(episodes):
            return batch
        begins = [False, *map(_parted, episodes, episodes[1:])]
        return batch._replace(group=np.cumsum(begins, dtype=np.uint32))


def _some(remaining: Iterator[Episode], waiting: list[Episode]) -> list[Episode]:
    """Those `waiting`, and about a batch more."""
    episodes, steps = waiting.copy(), 0
    for episode in islice(remaining, _EPISODES):
        if not isinstance(episode, Episode):
            raise TypeError(
                f"a fold expects episodes, but was given {brief(episode)} among them; "
                "make each with mc.Episode.from_steps([(state, action, reward), ...])"
            )
        episodes.append(episode)
        if (steps := steps + len(episode.transitions)) >= _STEPS:
            break
    return episodes


def _parted(one: Episode, next_one: Episode) -> bool:
    """Whether they are of different groups."""
    return one.group is None or (one.group, one.provenance) != (next_one.group, next_one.provenance)


def _whole_groups(episodes: list[Episode]) -> int:
    """How many come before the last group, which may go on."""
    kept = len(episodes)
    while kept and not _parted(episodes[kept - 1], episodes[-1]):
        kept -= 1
    return kept
