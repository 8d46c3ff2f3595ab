"""What replaying a simulator shows: which task it is, and where it may be played."""

import os
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, pairwise, takewhile
from typing import Any, TypeVar

import numpy as np
from attrs import evolve

from mcpure.core.environment import END, TIME_UP, Always, Simulator
from mcpure.core.vector_simulator import VectorSimulator
from mcpure.provenance.fingerprint import REPLAYED, UNRECOGNISED, digest, extended, spelled
from mcpure.provenance.introspection import GENERATORS, GLOBAL_GENERATORS, Walk, reseed, walk

LENGTHS = (8, 32, 128, 512)
"""A replay has one of these numbers of steps: the first, or as many as `SECONDS` more allow."""
SECONDS = 0.5

AnySimulator = Simulator | VectorSimulator
S = TypeVar("S", Simulator, VectorSimulator)

Replay = Callable[[], Iterator[object]]
"""Gives what is seen at each step of random play from a fixed seed."""


def _replay(simulator: AnySimulator, seed: int = 0) -> Iterator[object]:
    if isinstance(simulator, VectorSimulator):
        return _replay_copies(simulator, seed)
    return _replay_one(simulator, seed)


def _replay_copies(simulator: VectorSimulator, seed: int) -> Iterator[object]:
    rng, seen = np.random.default_rng(seed), simulator.reset(seed)
    for _ in range(LENGTHS[1] if simulator.copies >= 64 else LENGTHS[2]):
        if seen.masks is None:
            positions = rng.integers(len(simulator.actions), size=simulator.copies)
        else:
            positions = (rng.random(seen.masks.shape) + seen.masks).argmax(axis=1)
        rewards, terminated, truncated, seen, _ = simulator.step(positions)
        yield digest(rewards, terminated, truncated, seen.keys)


def _replay_one(simulator: Simulator, seed: int) -> Iterator[object]:
    rng, observe = np.random.default_rng(seed), simulator.observe
    choices = np.random.default_rng(seed + 1).integers(1 << 30, size=LENGTHS[-1]).tolist()
    state, steps, fixed = END, 0, isinstance(simulator.actions, Always)
    for choice in choices:
        try:
            if state is END or state is TIME_UP or steps == simulator.time_limit:
                state, steps = simulator.reset(rng), 0
            observation = state if observe is None else observe(state)
            offered = simulator.actions(state)
            # A list made from a set has another order in every process.
            legal = offered if fixed else sorted(offered, key=spelled)
            reward, state = simulator.step(state, legal[choice % len(legal)], rng)
            steps += 1
            yield observation, len(legal), float(reward), 1 if state is END else 0
        except Exception as error:  # Random play may go where the policy never would.
            state = END
            yield type(error).__name__


def timed(steps: Iterator[object]) -> list[object]:
    """As many of a replay's steps as there is time for."""
    taken = list(islice(steps, LENGTHS[0]))  # The clock starts now, as these may have compiled.
    deadline = time.monotonic() + SECONDS
    taken += takewhile(lambda _: time.monotonic() < deadline, steps)
    return taken[: max(length for length in LENGTHS if length <= len(taken))]


def _functions(simulator: AnySimulator) -> tuple[Any, ...]:
    if isinstance(simulator, VectorSimulator):
        return (simulator.parts(),)
    return simulator.reset, simulator.actions, simulator.step, simulator.observe, simulator.start_at


def recognised(replay: Replay, parts: Callable[[], Iterable[object]]) -> str:
    """A digest of what a task does, and of its code and settings for the sake of rare branches."""

    def inspected() -> Walk:
        next(replay())  # So that hidden state is the same, however long the replay was.
        return walk(parts())

    replays, before = _digests(timed(replay())), inspected()
    if not _repeats(replays[:3], replay()):  # One that does not repeat soon shows it.
        return UNRECOGNISED + uuid.uuid4().hex
    after = inspected()  # What has changed, such as a count of calls, is no setting.
    settings = before.digest() if before.notes == after.notes else before.shared_with(after)
    return REPLAYED + ":".join([settings, *replays])


def _digests(steps: list[object]) -> list[str]:
    return [digest(*steps[a:b])[:12] for a, b in pairwise((0, *LENGTHS)) if b <= len(steps)]


def _repeats(digests: list[str], steps: Iterator[object]) -> bool:
    return digests == _digests(list(islice(steps, LENGTHS[len(digests) - 1])))


def _identity(simulator: AnySimulator) -> str:
    if simulator.identity is not None:
        return simulator.identity
    with exclusive(simulator):
        return recognised(partial(_replay, simulator), partial(_functions, simulator))


def identified(simulator: S) -> S:
    """With its `identity` filled in if it can be recognised, to save replaying it for each run."""
    found = _identity(simulator)
    return simulator if found.startswith(UNRECOGNISED) else evolve(simulator, identity=found)


def simulator_fingerprint(simulator: AnySimulator) -> str:
    """Compare these with `same_task`, and add to one with `extended`."""
    found, settings = _identity(simulator), (simulator.name, getattr(simulator, "time_limit", None))
    if found.startswith((REPLAYED, UNRECOGNISED)):
        return extended(found, *settings)
    return digest(*settings, found)  # The user's own word, which holds from release to release.


@contextmanager
def exclusive(simulator: AnySimulator) -> Iterator[int]:
    """Hold this while episodes are in play, because a simulator may have hidden state.

    It gives the number of this turn, which tells whether anybody has had one since the last.
    """
    turns, lock = simulator.turns, simulator.turns.lock
    with lock.mutex:
        if turns.cleared_in != os.getpid():
            _part_from_other_copies(simulator)
            turns.cleared_in = os.getpid()
        if nested := lock.in_play:
            _expect_no_hidden_state(simulator)
        lock.in_play, lock.taken = True, lock.taken + 1
        try:
            yield lock.taken
        finally:
            lock.in_play = nested


def _expect_no_hidden_state(simulator: AnySimulator) -> None:
    alone = timed(_replay(simulator))
    mixed = zip(alone, _replay(simulator), _replay(simulator, seed=2), strict=False)
    if any(spelled(one) != spelled(other) for one, other, _ in mixed):
        raise ValueError(
            f"{simulator} keeps hidden state, so it cannot be played in the middle of one of its "
            "own episodes. Make a second simulator, with state of its own, for the inner run"
        )


def _part_from_other_copies(simulator: AnySimulator) -> None:
    """Every worker's copy starts out alike, so give this one's generators a seed of their own.

    Whatever else keeps it from repeating would be shared with the other copies, and is refused.
    """
    met = walk(_functions(simulator)).met
    beyond_reach = {*map(id, GLOBAL_GENERATORS), *map(id, walk(filter(_is_sent_whole, met)).met)}
    generators = [v for v in met if isinstance(v, GENERATORS) and id(v) not in beyond_reach]
    if os.getpid() != simulator.turns.maker:
        generators += GLOBAL_GENERATORS

    def seeded(seed: int | None) -> Iterator[object]:
        rng = np.random.default_rng(seed)
        for generator in generators:
            reseed(generator, rng)
        return _replay(simulator)

    repeats = _repeats(_digests(timed(seeded(0))), seeded(0))
    seeded(None)
    if not repeats:
        raise ValueError(
            f"{simulator} does not play the same episodes from the same seed, so its copies on "
            "workers would not be independent. Draw only from the generator that it is given, and "
            "carry nothing from one episode to the next; or play it here, without executor="
        )


def _is_sent_whole(value: object) -> bool:
    """A class that cannot be imported, such as a script's on Dask, is reset by every new job."""
    if not isinstance(value, type) or value.__module__ == "builtins":
        return False
    return getattr(sys.modules.get(value.__module__), value.__name__, None) is not value
