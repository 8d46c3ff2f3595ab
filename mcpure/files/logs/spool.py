"""A log's steps as numbers in temporary files, from which batches come in bounded memory.

That no episode comes back later is known only at the last row, so a log is read to its end once,
and every fold or loop over it then reads the spool.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mcpure.core.record import Codes, Flags
from mcpure.files.logs.scanning import CUT_SHORT, STARTS, TIMED_OUT, Bytes, fingerprint
from mcpure.files.logs.steps import Pairs, Steps
from mcpure.files.logs.tape import Tape
from mcpure.jit.compiling import kernel
from mcpure.tabular.batch import Batch, Transitions
from mcpure.tabular.factoriser import Factoriser

_BATCH = 1 << 16


@kernel
def _number_episodes(marks: Bytes, bit: int, episode: Codes, flagged: Flags) -> int:
    """Fills in each step's episode, flags those with `bit` on any step, and counts them."""
    count = 0
    for row in range(len(marks)):
        count += marks[row] & STARTS
        episode[row] = count - 1
        if marks[row] & bit:
            flagged[count - 1] = True
    return count


def _episodes(marks: Bytes, bit: int) -> tuple[Codes, Flags]:
    episode, flagged = np.empty(len(marks), np.uint32), np.zeros(len(marks), np.bool_)
    return episode, flagged[: _number_episodes(marks, bit, episode, flagged)]


class Spool:
    """Takes steps that are in order. If rows were moved or left out, it numbers the pairs anew."""

    def __init__(self, chunks: Iterable[Steps], pairs: Pairs, moved: bool) -> None:
        self._tapes = {name: Tape() for name in ("mark", "pair", "reward", "probability")}
        self.episodes, self.any_cut = 0, False
        sums, coder, seen = np.zeros(2, np.uint64), Factoriser(), [np.zeros(0, np.uint32)]
        for steps in chunks:
            marks, pair, chance = steps["mark"], steps["pair"], steps.get("probability")
            self.episodes += int(np.count_nonzero(marks & STARTS))
            self.any_cut |= bool(marks.max(initial=0) & CUT_SHORT)
            chance = np.zeros(0) if chance is None else chance
            fingerprint(
                marks, pair, np.frombuffer(pairs.hashes, "u8"), steps["reward"], chance, sums
            )
            if moved:
                steps["pair"], new = coder(pair.astype(np.uint64))
                seen.append(pair[new])
            for name in self._tapes.keys() & steps.keys():
                self._tapes[name].append(steps[name])
        self._seen = np.concatenate(seen) if moved else np.arange(len(pairs.hashes), dtype="u4")
        self._index = pairs.index(self._seen)
        self.identity = f"log-{self._tapes['mark'].size}-{int(sums[1]):016x}"

    def _blocks(self) -> Iterator[Steps]:
        """Where they are cut depends on the episodes alone, so every format gives the same bits."""
        # Some folds do work for every pair on each batch.
        usual, total = max(_BATCH, len(self._seen)), self._tapes["mark"].size
        start, size = 0, usual
        while start < total:
            count = total - start
            if size < count:  # Up to the last episode that starts within `size`.
                count = (self._tapes["mark"].read(start, size) & STARTS).tobytes().rindex(STARTS)
            if count:
                yield {name: t.read(start, count) for name, t in self._tapes.items() if t.size}
            start, size = start + count, usual if count else 2 * size

    def uncut(self) -> Iterator[Steps]:
        """The steps of the episodes that were not cut short, with pairs numbered as they came."""
        for steps in self._blocks():
            episode, cut = _episodes(steps["mark"], CUT_SHORT)
            kept = np.flatnonzero(~cut[episode])
            steps["pair"] = self._seen[steps["pair"]]
            yield {name: column[kept] for name, column in steps.items()}

    def _batch(self, steps: Steps) -> Batch:
        pair, index = steps["pair"], self._index
        chance = steps["probability"] if "probability" in steps else np.full(len(pair), np.nan)
        kinds = Transitions(pair, index.state_of.take(pair), steps["reward"], chance)
        episode, timed_out = _episodes(steps["mark"], TIMED_OUT)
        return Batch(np.arange(len(pair), dtype=np.uint32), episode, timed_out, kinds, index)

    def batches(self) -> Iterator[Batch]:
        """Each is made while the one before is in use."""
        batches = map(self._batch, self._blocks())
        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(next, batches, None)
            while (batch := coming.result()) is not None:
                coming = thread.submit(next, batches, None)
                yield batch
