"""An agent on a compiled simulator."""

import json
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Floats, Ints
from mcpure.jit.random_bits import key_of, seed_of
from mcpure.sampling.compiled.functions import Functions
from mcpure.sampling.compiled.runner import CompiledRunner
from mcpure.sampling.compiled.stepping import Job
from mcpure.sampling.growing_index import Actions
from mcpure.sampling.in_turn import EpisodeBuffer, conclude, respond
from mcpure.sampling.interaction import AnyAgent, Interaction, Played
from mcpure.sampling.simulator_interaction import soft_probabilities
from mcpure.sampling.simulator_runner import MAX_STEPS
from mcpure.tabular.experience import Decision, Step, act
from mcpure.tabular.index import Index
from mcpure.tabular.policy import expect_pure

_STEPS_AT_ONCE = 1 << 22


class _Learning(NamedTuple):
    """The loop's actor: it hands each step on to the learner."""

    learner: Any
    buffer: EpisodeBuffer
    gamma: float
    first: int
    epsilon: Floats
    outcomes: Floats
    totals: Ints
    """The steps so far, and the episodes that timed out."""

    def has_room(self, steps: int) -> bool:
        return steps <= len(self.buffer.taken.pair)

    def begin(self, decision: Decision) -> Any:
        return act(self.learner, decision)

    def take(self, step: Step, probability: float) -> Any:
        return respond(self.learner, step, probability, self.buffer)

    def finish(self, episode: int, length: int, timed_out: bool) -> None:
        epsilon, outcomes = self.epsilon[episode:], self.outcomes[:, episode:]
        number = self.first + episode
        conclude(self.learner, length, self.gamma, number, epsilon, outcomes, self.buffer)
        self.totals[0] += length
        self.totals[1] += timed_out


class CompiledInteraction(Interaction):
    max_steps = MAX_STEPS

    def __init__(self, functions: Functions, agent: AnyAgent, seed: int) -> None:
        self._agent, self._runner = agent, CompiledRunner(functions, self._meet)
        self._time_limit, self._at_once = functions.time_limit, 16
        self._rng = np.random.default_rng(seed_of(seed, 0, learning=True))
        self._key, self._buffer = key_of(seed, 1, learning=True), EpisodeBuffer.empty(256, 0)
        self._job: tuple[Any, ...] = ()

    def index(self) -> Index:
        return self._runner.index.index()

    @property
    def random_state(self) -> str:
        return json.dumps(self._rng.bit_generator.state)

    def resume(self, index: Index, random_state: Any) -> None:
        for observation, legal in zip(index.states, index.legal, strict=True):
            self._runner.add(observation, legal)
        self._rng.bit_generator.state = json.loads(random_state)

    def play(self, first: int, epsilon: Floats, horizon: int, outcomes: Floats) -> Played:
        agent, totals, known = self._agent, np.zeros(2, np.int64), len(self._runner.index.states)
        self._job = agent.gamma, first, epsilon, outcomes, totals
        count, limit = min(len(epsilon), self._at_once), self._time_limit or horizon
        fixed = agent.behaviour is not None
        job = Job(self._key, first, count, limit, bool(self._time_limit), fixed, epsilon)
        place = self._runner.play(self, job, self._rng)
        steps, timed_out = totals.tolist()
        if agent.behaviour is not None:
            expect_pure(agent.behaviour, self._runner.index.states[known:], place.episode)
        if place.episode < count:
            return Played(place.episode, timed_out, self._buffer.taken.pair[limit // 2 : limit])
        self._at_once = max(min(8 * self._at_once, _STEPS_AT_ONCE * count // steps), 1)
        return Played(count, timed_out)

    def compiled(self) -> _Learning:
        learner = self._agent.state
        pairs = 0 if self._agent.every_visit else len(learner.q.pairs)
        self._buffer = self._buffer.for_pairs(pairs)
        return _Learning(learner, self._buffer, *self._job)

    def make_room(self) -> None:
        self._buffer = self._buffer.doubled()

    def _meet(self, observation: Hashable, legal: Actions) -> list[float] | None:
        self._agent.add_state(len(legal))
        if self._agent.behaviour is None:
            return None
        return soft_probabilities(self._agent.behaviour, observation, legal)
