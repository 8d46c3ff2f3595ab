"""Episodes as the rows of a log, in arrays."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.checks import brief
from mcpure.core.episode import Episode
from mcpure.engine.batch import Batched
from mcpure.engine.index import Numbering, starts
from mcpure.engine.packing import packed

Rows = dict[str, NDArray[Any]]

DTYPES = {
    "episode": np.int64,
    "step": np.int64,
    "pair": np.int64,
    "reward": np.float64,
    "probability": np.float64,
    "timed_out": np.bool_,
}
_CHUNK = 1 << 18


def are_episodes(value: object) -> bool:
    """As far as can be told without using any up."""
    others = isinstance(value, str | bytes | Mapping | Episode) or hasattr(value, "columns")
    return isinstance(value, Iterable) and not others


def _by_batch(episodes: Iterable[Episode], pairs: Numbering) -> Iterator[Rows]:
    first, index, numbers = 0, None, np.zeros(0, np.int64)
    for batch in episodes.batches() if isinstance(episodes, Batched) else packed(episodes, {}):
        if batch.index is not index:
            index, numbers = batch.index, np.full(len(batch.index.state_of), -1)
        order = np.argsort(batch.episode, kind="stable")
        kind, episode = batch.kind[order], batch.episode[order].astype(np.int64)
        lengths = np.bincount(episode, minlength=len(batch.timed_out))
        if not lengths.all():
            raise ValueError(
                f"episode {first + lengths.argmin()} has no steps, and a log has rows only for "
                "steps; leave such episodes out with filter(len, episodes)"
            )
        pair, step = batch.kinds.pair[kind], np.arange(len(kind)) - starts(lengths)[episode]
        for number in np.unique(pair[numbers[pair] < 0]).tolist():
            numbers[number] = pairs[batch.index.pair(number)]
        yield {
            "episode": first + episode,
            "step": step,
            "pair": numbers[pair],
            "reward": batch.kinds.reward[kind],
            "probability": batch.kinds.probability[kind],
            "timed_out": batch.timed_out[episode] & (step + 1 == lengths[episode]),
        }
        first += len(lengths)


def joined(pieces: Iterable[Rows]) -> Rows:
    listed = list(pieces)
    return {
        name: np.concatenate([np.zeros(0, dtype), *(piece[name] for piece in listed)])
        for name, dtype in DTYPES.items()
    }


def rows_of(episodes: Iterable[Episode], pairs: Numbering) -> Iterator[Rows]:
    """Chunks of rows, numbering each (state, action) in `pairs`. The last chunk may be empty."""
    if not are_episodes(episodes):
        raise TypeError(
            "expected episodes from mc.play(...), mc.read_episodes(...) or a list of mc.Episode, "
            f"not {brief(episodes)}; a result is written by mc.to_csv or mc.save"
        )
    pieces, size = [], 0
    for piece in _by_batch(episodes, pairs):
        pieces.append(piece)
        if (size := size + len(piece["pair"])) >= _CHUNK:
            yield joined(pieces)
            pieces, size = [], 0
    yield joined(pieces)


def in_use(rows: Rows) -> set[str]:
    """The optional columns in which these rows have anything to say."""
    says = {"probability": rows["probability"] > 0, "timed_out": rows["timed_out"]}
    return {name for name, anything in says.items() if anything.any()}


def header(optional: set[str]) -> list[str]:
    return ["episode", "step", "state", "action", "reward", *sorted(optional)]
