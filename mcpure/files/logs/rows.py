"""Episodes as the rows of a log, in arrays."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mcpure.core.checks import brief
from mcpure.core.episode import Episode
from mcpure.core.record import Codes
from mcpure.sampling.records import packed
from mcpure.tabular.batch import Source
from mcpure.tabular.index import offsets

Rows = dict[str, NDArray[Any]]

_DTYPES = {
    **dict.fromkeys(("episode", "step", "state", "action"), np.int64),
    "reward": np.float64,
    "probability": np.float64,
    "timed_out": np.bool_,
}
_CHUNK = 1 << 18


def are_episodes(value: object) -> bool:
    """As far as can be told without using any up."""
    others = isinstance(value, str | bytes | Mapping | Episode) or hasattr(value, "columns")
    return isinstance(value, Iterable) and not others


class Labels:
    """Makes a column of states or actions, converting each one in use once for each index."""

    def __init__(self, convert: Callable[[Hashable], Any], dtype: DTypeLike) -> None:
        self._convert, self._listed = convert, tuple[Hashable, ...]()
        self._converted, self._done = np.empty(0, dtype), np.zeros(0, np.bool_)

    def of(self, listed: tuple[Hashable, ...], codes: Codes) -> NDArray[Any]:
        if listed is not self._listed:
            self._listed, self._done = listed, np.zeros(len(listed), np.bool_)
            self._converted = np.empty(len(listed), self._converted.dtype)
        new = np.sort(codes[~self._done[codes]])
        new = new[np.diff(new, prepend=-1) > 0]  # np.unique would hash them, which is far slower.
        self._converted[new] = [self._convert(listed[code]) for code in new.tolist()]
        self._done[new] = True
        return self._converted[codes]


def _by_batch(episodes: Iterable[Episode], states: Labels, actions: Labels) -> Iterator[Rows]:
    first = 0
    for batch in episodes.batches() if isinstance(episodes, Source) else packed(episodes, {}):
        order = np.argsort(batch.episode, kind="stable")
        kind, episode = batch.transition[order], batch.episode[order].astype(np.int64)
        lengths = np.bincount(episode, minlength=len(batch.timed_out))
        if not lengths.all():
            raise ValueError(
                f"episode {first + lengths.argmin()} has no steps, and a log has rows only for "
                "steps; leave such episodes out with filter(len, episodes)"
            )
        pair, step = batch.transitions.pair[kind], np.arange(len(kind)) - offsets(lengths)[episode]
        yield {
            "episode": first + episode,
            "step": step,
            "state": states.of(batch.index.states, batch.index.state_of[pair]),
            "action": actions.of(batch.index.actions, batch.index.action_of[pair]),
            "reward": batch.transitions.reward[kind],
            "probability": batch.transitions.probability[kind],
            "timed_out": batch.timed_out[episode] & (step + 1 == lengths[episode]),
        }
        first += len(lengths)


def joined(pieces: Iterable[Rows]) -> Rows:
    listed = list(pieces)
    return {
        name: np.concatenate([np.zeros(0, dtype), *(piece[name] for piece in listed)])
        for name, dtype in _DTYPES.items()
    }


def rows_of(episodes: Iterable[Episode], states: Labels, actions: Labels) -> Iterator[Rows]:
    """Chunks of rows. The last chunk may be empty."""
    if not are_episodes(episodes):
        raise TypeError(
            "expected episodes from mc.play(...), mc.read_episodes(...) or a list of mc.Episode, "
            f"not {brief(episodes)}; a result is written by mc.to_csv or mc.save"
        )
    pieces, size = [], 0
    for piece in _by_batch(episodes, states, actions):
        pieces.append(piece)
        if (size := size + len(piece["step"])) >= _CHUNK:
            yield joined(pieces)
            pieces, size = [], 0
    yield joined(pieces)


def in_use(rows: Rows) -> set[str]:
    """The optional columns in which these rows have anything to say."""
    says = {"probability": rows["probability"] > 0, "timed_out": rows["timed_out"]}
    return {name for name, anything in says.items() if anything.any()}


def header(optional: set[str]) -> list[str]:
    return ["episode", "step", "state", "action", "reward", *sorted(optional)]
