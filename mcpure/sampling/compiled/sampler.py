"""Episodes from a compiled simulator under a fixed policy."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Iterator
from itertools import pairwise
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from mcpure.core.policy import AnyPolicy
from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.jit.compiling import kernel
from mcpure.jit.random_bits import key_of, seed_of
from mcpure.sampling.compiled.functions import Functions
from mcpure.sampling.compiled.runner import CompiledRunner
from mcpure.sampling.compiled.stepping import Job
from mcpure.sampling.growing_index import Actions
from mcpure.sampling.task import Detail, Sampler, too_long
from mcpure.tabular.batch import Batch, Transitions
from mcpure.tabular.experience import Decision, Step
from mcpure.tabular.policy import action_probabilities, expect_pure

_PILOT_EPISODES, _PILOT_STEPS = 64, 1 << 12
_SPAN_STEPS = 1 << 19
_BATCH_STEPS = 1 << 15  # A fold's working arrays then stay in the cache.


class _Steps(NamedTuple):
    """The loop's actor: it notes each step."""

    pair: Codes
    episode: Codes
    reward: Floats
    probability: Floats
    timed_out: Flags
    now: Ints
    """The episode in play, and its first step."""

    def has_room(self, steps: int) -> bool:
        return bool(self.now[1] + steps <= len(self.pair))

    def begin(self, decision: Decision) -> int:
        return 0

    def take(self, step: Step, probability: float) -> int:
        j = np.uint64(self.now[1] + step.next.step - 1)
        self.pair[j], self.episode[j] = step.pair, self.now[0]
        self.reward[j], self.probability[j] = step.reward, probability
        return 0

    def finish(self, episode: int, length: int, timed_out: bool) -> None:
        self.timed_out[episode] = timed_out
        self.now[0], self.now[1] = episode + 1, self.now[1] + length


class _Recorder:
    """One thread's runner, and its room for steps."""

    def __init__(self, runner: CompiledRunner) -> None:
        self.runner = runner
        by_step = *np.empty((2, _SPAN_STEPS), np.uint32), *np.empty((2, _SPAN_STEPS))
        self._steps = _Steps._make([*by_step, np.empty(0, bool), np.zeros(2, np.int64)])

    def compiled(self) -> _Steps:
        return self._steps

    def make_room(self) -> None:
        larger = (np.resize(array, 2 * len(array)) for array in self._steps[:4])
        self._steps = _Steps._make([*larger, *self._steps[4:]])

    def batches(self, job: Job, rng: np.random.Generator) -> Iterator[Batch]:
        """They share an index of just their own states, whatever was met before."""
        self._steps = self._steps._replace(timed_out=np.empty(job.count, bool))
        self._steps.now[:] = 0
        if self.runner.play(self, job, rng).episode < job.count:
            raise too_long(job.limit)
        steps, count = self._steps, int(self._steps.now[1])
        pair, renumbered = steps.pair[:count], np.zeros(self.runner.index.pairs, np.uint32)
        distinct = np.empty(min(count, len(renumbered)) + 1, np.int64)
        distinct = distinct[: _list_distinct(pair, renumbered, distinct)]
        index, renumbered[distinct] = self.runner.index.excerpt(distinct)
        episode = steps.episode[:count]
        cuts = np.unique(episode.searchsorted(episode[::_BATCH_STEPS])).tolist()
        for start, stop in pairwise([*cuts, count]):
            own, first = pair[start:stop], episode[start]
            _renumber(own, renumbered, index.state_of, state := np.empty(len(own), np.uint32))
            columns = steps.reward[start:stop], steps.probability[start:stop]
            yield Batch(
                np.arange(len(own), dtype=np.uint32),
                episode[start:stop] - first,
                steps.timed_out[first : episode[stop - 1] + 1],
                Transitions(own, state, *columns),
                index,
            )


@kernel
def _list_distinct(pair: Codes, seen: Codes, out: Ints) -> int:
    found = 0
    for number in pair:
        if not seen[number]:
            seen[number], out[found], found = 1, number, found + 1
    return found


@kernel
def _renumber(pair: Codes, renumbered: Codes, state_of: Codes, state: Codes) -> None:
    for j in range(len(pair)):
        pair[j] = renumbered[pair[j]]
        state[j] = state_of[pair[j]]


class CompiledSampler(Sampler):
    """A span has a generator of its own. The policy is asked once for each observation."""

    def __init__(
        self, functions: Functions, policy: AnyPolicy, max_steps: int, span: int | None = None
    ) -> None:
        self._functions, self._policy, self._max_steps = functions, policy, max_steps
        self._answers: dict[Hashable, list[float]] = {}
        self._unchecked: list[Hashable] = []
        self._asking, self._idle = threading.RLock(), SimpleQueue[_Recorder]()
        self._span = span

    @property
    def span(self) -> int:
        """It goes by a few episodes from a fixed seed, so it is the same for every run."""
        if self._span is None:
            episodes = steps = 0
            for batch in self._batches(0, 0, _PILOT_EPISODES, size=1):
                episodes, steps = episodes + batch.episodes, steps + len(batch.transition)
                if steps > _PILOT_STEPS:
                    break
            self._span = 1 << max(_SPAN_STEPS * episodes // steps, 1).bit_length() - 1
        return self._span

    def afresh(self) -> CompiledSampler:
        return CompiledSampler(self._functions, self._policy, self._max_steps, self._span)

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledSampler, (self._functions, self._policy, self._max_steps, self._span)

    def batches(self, seed: int, start: int, stop: int, detail: Detail) -> Iterator[Batch]:
        return self._batches(seed, start, stop, size=self.span)

    def in_order(self, seed: int, stop: int) -> Iterator[Batch]:
        for start in range(0, stop, self.span):
            size = self.span if start else 1
            yield from self._batches(seed, start, min(start + self.span, stop), size)

    def _batches(self, seed: int, start: int, stop: int, size: int) -> Iterator[Batch]:
        """From the start of a span, `size` episodes at first and then twice as many."""
        rng, key = np.random.default_rng(seed_of(seed, start)), key_of(seed, start + 1, True)
        limit = self._functions.time_limit
        while start < stop:
            count = min(size, stop - start)
            job = Job(key, start, count, limit or self._max_steps, bool(limit), True, np.empty(0))
            try:
                recorder = self._idle.get_nowait()
            except Empty:
                recorder = _Recorder(CompiledRunner(self._functions, self._answer))
            for batch in recorder.batches(job, rng):
                with self._asking:
                    new, self._unchecked = self._unchecked, []
                    expect_pure(self._policy, new, len(batch.transition))
                yield batch
            self._idle.put(recorder)
            start, size = start + count, 2 * size

    def _answer(self, observation: Hashable, legal: Actions) -> list[float]:
        with self._asking:
            if observation not in self._answers:
                self._answers[observation] = action_probabilities(self._policy, observation, legal)
                self._unchecked.append(observation)
            return self._answers[observation]
