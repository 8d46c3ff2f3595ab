"""Episodes as the rows of a log, in arrays."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcpure.core.checks import brief
from mcpure.core.episode import Episode
from mcpure.core.record import Codes, Ints
from mcpure.files.logs.raw_table import joined
from mcpure.sampling.records import as_source
from mcpure.tabular.factoriser import by_appearance
from mcpure.tabular.index import Numbering, offsets

Rows = dict[str, NDArray[Any]]

_NO_ROWS: Rows = {
    **dict.fromkeys(("episode", "step", "state", "action"), np.zeros(0, np.int64)),
    **dict.fromkeys(("reward", "probability"), np.zeros(0)),
    "timed_out": np.zeros(0, np.bool_),
}
_CHUNK = 1 << 18


def are_episodes(value: object) -> bool:
    """As far as can be told without using any up."""
    others = isinstance(value, str | bytes | Mapping | Episode) or hasattr(value, "columns")
    return isinstance(value, Iterable) and not others


class Labels:
    """Numbers the states or actions in use across batches, whose indexes may differ."""

    def __init__(self) -> None:
        self.numbers = Numbering()
        self._listed, self._number_of = tuple[Hashable, ...](), np.zeros(0, np.int64)

    def of(self, listed: tuple[Hashable, ...], codes: Codes) -> Ints:
        if listed is not self._listed:
            self._listed, self._number_of = listed, np.full(len(listed), -1)
        new, _ = by_appearance(codes[self._number_of[codes] < 0])
        self._number_of[new] = [self.numbers[listed[code]] for code in new.tolist()]
        return self._number_of[codes]


def _by_batch(episodes: Iterable[Episode], states: Labels, actions: Labels) -> Iterator[Rows]:
    first = 0
    for batch in as_source(episodes, "mc.write_episodes").batches():
        order = np.argsort(batch.episode, kind="stable")
        transition, episode = batch.transition[order], batch.episode[order].astype(np.int64)
        lengths = np.bincount(episode, minlength=len(batch.timed_out))
        if not lengths.all():
            raise ValueError(
                f"episode {first + lengths.argmin()} has no steps, and a log has rows only for "
                "steps; leave such episodes out with filter(len, episodes)"
            )
        pair, step = (
            batch.transitions.pair[transition],
            np.arange(len(order)) - offsets(lengths)[episode],
        )
        yield {
            "episode": first + episode,
            "step": step,
            "state": states.of(batch.index.states, batch.index.state_of[pair]),
            "action": actions.of(batch.index.actions, batch.index.action_of[pair]),
            "reward": batch.transitions.reward[transition],
            "probability": batch.transitions.probability[transition],
            "timed_out": batch.timed_out[episode] & (step + 1 == lengths[episode]),
        }
        first += len(lengths)


def rows_of(episodes: Iterable[Episode], states: Labels, actions: Labels) -> Iterator[Rows]:
    """Chunks of rows, with states and actions by number. The last chunk may be empty."""
    if not are_episodes(episodes):
        raise TypeError(
            "expected episodes from mc.play(...), mc.read_episodes(...) or a list of mc.Episode, "
            f"not {brief(episodes)}; a result is written by mc.to_csv or mc.save"
        )
    pieces, size = [_NO_ROWS], 0
    for piece in _by_batch(episodes, states, actions):
        pieces.append(piece)
        if (size := size + len(piece["step"])) >= _CHUNK:
            yield joined(pieces)
            pieces, size = [_NO_ROWS], 0
    yield joined(pieces)


def in_use(rows: Rows) -> set[str]:
    """The optional columns in which these rows have anything to say."""
    says = {"probability": rows["probability"] > 0, "timed_out": rows["timed_out"]}
    return {name for name, anything in says.items() if anything.any()}


def header(optional: set[str]) -> list[str]:
    return ["episode", "step", "state", "action", "reward", *sorted(optional)]
