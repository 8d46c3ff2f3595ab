"""Whole episodes from the copies of a vector environment.

They are numbered as they begin, and every one that is counted is played to its end. To take the
first ones to end instead would favour the short.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Flags, Ints
from mcpure.jit.compiling import kernel
from mcpure.sampling.simulator_sampler import BATCH_STEPS
from mcpure.sampling.vector_runner import STEP, VectorRunner

EPISODE = np.dtype(
    [("offset", "i8"), ("length", "i8"), ("reached", "i8"), ("timed_out", "?")], True
)
"""Where its steps are and, if it timed out and that was asked for, the state that it came to."""


class Episodes(NamedTuple):
    steps: Any
    """Of `STEP`."""
    episodes: Any
    """Of `EPISODE`."""

    def packed(self, start: int, stop: int | None = None, room: int = 0) -> "Episodes":
        """These episodes, their steps end to end, with `room` for more. It moves their offsets."""
        episodes = self.episodes[start:stop]
        steps = np.empty(episodes["length"].sum() + room, STEP)
        _pack(self.steps, episodes, steps)
        return Episodes(steps, episodes)


@kernel
def _pack(steps: Any, episodes: Any, out: Any) -> None:
    used = 0
    for episode in episodes:
        for t in range(episode.length):
            out[used + t] = steps[episode.offset + t]
        episode.offset = used
        used += episode.length


@kernel
def _collect(
    ended: Ints, terminated: Flags, reached: Ints, steps: Any, length: Ints, number: Ints,
    done: int, begun: int, used: int, out_steps: Any, out: Any,
) -> int:  # fmt: skip
    """Move the episodes that have ended, and number those that follow. Gives the steps `used`."""
    for i, copy in enumerate(ended):
        place, number[copy] = number[copy] - done, begun + i
        if 0 <= place < len(out):
            episode = out[place]
            episode.offset, episode.length = used, length[copy]
            episode.timed_out, episode.reached = not terminated[copy], reached[copy]
            for t in range(length[copy]):
                out_steps[used + t] = steps[copy, t]
            used += length[copy]
    return used


def whole_episodes(
    runner: VectorRunner, choose: Callable[[Ints], Ints], done: int, stop: int, max_steps: int,
    with_reached: bool = False,
) -> Iterator[Episodes]:  # fmt: skip
    """Episodes `done` to `stop` of a runner that has just been reset, some at a time.

    `choose` is given the number of each copy's episode, and gives each a pair. It ends early if an
    episode outlasts `max_steps`.
    """
    begun = runner.simulator.copies
    number, reached, used = np.arange(begun), np.full(begun, -1), 0
    waiting = Episodes(np.empty(0, STEP), np.zeros(stop - done, EPISODE))
    due = BATCH_STEPS if done else 1 << 12  # A reader may want only a few episodes.
    while done < stop:
        outcome, ended = runner.step(choose(number)), runner.ended
        if runner.longest > max_steps:
            return
        if not len(ended):
            continue
        if with_reached:
            reached = runner.reached(outcome)
        if used + (most := len(ended) * runner.longest) > len(waiting.steps):
            waiting = waiting.packed(0, room=used + most + BATCH_STEPS)
        played = ended, outcome.terminated, reached, runner.steps, runner.length, number
        used, begun = _collect(*played, done, begun, used, *waiting), begun + len(ended)
        if used < due and begun < stop + len(number):
            continue
        ready = min(int(number.min()), stop)
        if ready == stop or (ready > done and used >= due):
            yield waiting.packed(0, ready - done)
            waiting, done = waiting.packed(ready - done, room=2 * BATCH_STEPS), ready
            used = len(waiting.steps) - 2 * BATCH_STEPS
            due = used + max(used, min(2 * due, BATCH_STEPS))
