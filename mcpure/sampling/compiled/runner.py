"""Python's side of playing a compiled simulator: all that the loop pauses for."""

import time
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from typing import Any, Protocol

import numba
import numpy as np

from mcpure.core import checks
from mcpure.core.environment import EndlessEpisodeError, legal_actions
from mcpure.jit.compiling import around_users_code
from mcpure.progress import stop_if_abandoned
from mcpure.sampling.compiled import stepping
from mcpure.sampling.compiled.functions import Functions, expect_fit
from mcpure.sampling.compiled.interrupts import deferred_interrupt
from mcpure.sampling.compiled.observations import Observations
from mcpure.sampling.compiled.stepping import Job, Known, Place
from mcpure.sampling.growing_index import Actions, GrowingIndex
from mcpure.sampling.simulator_runner import MAX_STEPS, PAIRS_PER_STEP

_SECONDS = 0.02  # A call to the loop takes about this long, however slow a step is.

_LOOPS = {counted: around_users_code(stepping.play, counted) for counted in (False, True)}


class Actor(Protocol):
    """Python's side of what the loop calls its actor."""

    def compiled(self) -> Any: ...

    def make_room(self) -> None: ...


class CompiledRunner:
    """`meet(observation, legal)` is called once for each, and may give a fixed policy there."""

    def __init__(
        self, functions: Functions, meet: Callable[[Hashable, Actions], Sequence[float] | None]
    ) -> None:
        self._functions, self._meet = functions, meet
        self.index = GrowingIndex()
        self._numbers: dict[Hashable, int] = {}
        self._legal: Actions = ()
        self._codes: list[int] = []
        self._actions = _container(functions.action_type, [])
        by_state = np.zeros(64, np.uint32), np.zeros(64, np.int64)
        by_pair = np.zeros(64, np.uint32), np.zeros(64), np.zeros(64)
        self._known = Known._make([Observations.empty(16, functions.width), *by_state, *by_pair])
        self._state = functions.reset(np.random.default_rng(0))
        self._loop: Any = None
        self._budget = 16

    def add(self, observation: Hashable, legal: Actions) -> None:
        given = self._meet(observation, legal)
        number, first, known = len(self.index.states), self.index.pairs, self._known
        stop = first + len(legal)
        observations = known.observations.with_one_more(number, observation)
        if stop + 1 >= len(known.action_of) or observations is not known.observations:
            size = max(len(known.action_of), 2 * stop + 2)
            known = self._known = Known._make(
                [observations, *(np.resize(a, size) for a in known[1:])]
            )
        known.first_pair[number + 1], known.action_of[first:stop] = stop, self._numbered(legal)
        known.probability[first:stop] = np.nan if given is None else given
        if given is not None:
            known.certain[number] = given.index(1) if 1 in given else -1
            last = max(i for i, probability in enumerate(given) if probability)
            known.cumulative[first:stop] = [*accumulate(given[:last]), *[2] * (len(legal) - last)]
        self.index.append(observation, legal)

    def play(self, actor: Actor, job: Job, rng: np.random.Generator) -> Place:
        """Play the job's episodes. The place is short of them if the next was too long."""
        place, (episode, pairs) = Place(), (0, self.index.pairs)
        functions, most_pairs = self._functions, PAIRS_PER_STEP * max(job.limit, MAX_STEPS)
        while True:
            why, place = self._call(actor, job, rng, place)
            if why in (stepping.FINISHED, stepping.TOO_LONG):
                return place
            if why == stepping.NEW_OBSERVATION:
                if place.episode > episode:
                    episode, pairs = place.episode, self.index.pairs
                observation = functions.observe(self._state)
                self.add(observation, legal_actions(functions.actions(observation), observation))
                if self.index.pairs - pairs > most_pairs and not job.timed:
                    raise _too_many_pairs(most_pairs)
            elif why == stepping.NO_ROOM:
                actor.make_room()
            elif why == stepping.BAD_REWARD:
                checks.reward(place.reward, *self.index.index().pair(place.pair))

    def _call(self, actor: Actor, job: Job, rng: Any, place: Place) -> tuple[int, Place]:
        functions = self._functions
        arguments = (
            functions.reset, functions.step, functions.observe, self._actions, self._known,
            actor.compiled(), job, rng, self._budget, place,
        )  # fmt: skip
        if self._loop is None:  # For one type of state, whatever this one looks like in Python.
            kinds = *map(numba.typeof, arguments), functions.state_type
            self._loop = _LOOPS[functions.holds_arrays].compile(kinds)
        began = time.monotonic()
        with deferred_interrupt():
            why, place, self._state = self._loop(*arguments, self._state)
        if why == stepping.OUT_OF_TIME:
            stop_if_abandoned()
            quick = time.monotonic() - began < _SECONDS
            self._budget = self._budget * 4 if quick else max(self._budget // 2, 1)
        return why, place

    def _numbered(self, legal: Actions) -> list[int]:
        if legal is not self._legal:
            if new := [action for action in legal if action not in self._numbers]:
                kind = self._functions.action_type
                expect_fit(new, kind)
                self._numbers.update(
                    {action: i for i, action in enumerate(new, len(self._numbers))}
                )
                self._actions = _container(kind, list(self._numbers))
            self._legal, self._codes = legal, [self._numbers[action] for action in legal]
        return self._codes


def _container(kind: Any, actions: list[Any]) -> Any:
    if isinstance(kind, numba.types.Number | numba.types.Boolean):
        return np.array(actions, str(kind))
    listed = numba.typed.List.empty_list(kind)
    for action in actions:
        listed.append(action)
    return listed


def _too_many_pairs(most: int) -> EndlessEpisodeError:
    return EndlessEpisodeError(
        f"one episode has met over {most:,} new (state, action) pairs and has not ended. Give the "
        "simulator a time limit, observe less of it, or raise max_steps="
    )
