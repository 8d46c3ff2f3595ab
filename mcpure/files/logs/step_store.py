"""A log's steps as numbers in temporary files, from which batches come in bounded memory.

That no episode comes back later is known only at the last row, so a log is read to its end once,
and every fold or loop over it then reads the store.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mcpure.files.logs.disk_array import DiskArray
from mcpure.files.logs.hashing import fingerprint
from mcpure.files.logs.pairs import Pairs
from mcpure.files.logs.raw_table import Steps
from mcpure.tabular.batch import Batch, Transitions
from mcpure.tabular.factoriser import Factoriser

BATCH_STEPS = 1 << 16
_STORED = ("starts", "timed_out", "pair", "reward", "probability")


class StepStore:
    """Takes steps that are in order. If rows were moved or left out, it numbers the pairs anew."""

    def __init__(self, chunks: Iterable[Steps], pairs: Pairs, moved: bool) -> None:
        self._columns, self.episodes = {name: DiskArray() for name in _STORED}, 0
        sums, renumbered = np.zeros(2, np.uint64), Factoriser()
        for steps in chunks:
            self.episodes += int(np.count_nonzero(steps["starts"]))
            numbers = steps["reward"], steps.get("probability", np.zeros(0))
            hashes = np.frombuffer(pairs.hashes, np.uint64)
            fingerprint(steps["starts"], steps["pair"], hashes, *numbers, sums)
            del hashes  # The array behind it cannot grow while it is in view.
            if moved:
                steps["pair"], _ = renumbered(steps["pair"].astype(np.uint64))
            for name in steps.keys() & _STORED:
                self._columns[name].append(steps[name])
        self.index = pairs.index(renumbered.keys if moved else np.arange(len(pairs.hashes)))
        self.identity = f"log-{self._columns['pair'].size}-{int(sums[1]):016x}"

    def _blocks(self) -> Iterator[Steps]:
        """Where they are cut depends on the episodes alone, so every format gives the same bits."""
        starts = self._columns["starts"]
        usual = max(
            BATCH_STEPS, len(self.index.state_of)
        )  # Some folds go through all pairs each time.
        start, size = 0, usual
        while start < starts.size:
            count = starts.size - start
            if size < count:  # Up to the last episode that starts within `size`.
                count = starts.read(start, size).tobytes().rindex(1)
            if count:
                yield {name: c.read(start, count) for name, c in self._columns.items() if c.size}
            start, size = start + count, usual if count else 2 * size

    def most_states_occur_once(self, share: float) -> bool:
        """Whether at least this share do. In most logs, the first block shows otherwise."""
        counts = np.zeros(len(self.index.states), np.int64)
        for steps in self._blocks():
            counts += np.bincount(self.index.state_of[steps["pair"]], minlength=len(counts))
            if np.mean(counts <= 1) < share:
                return False
        return True

    def _batch(self, steps: Steps) -> Batch:
        pair, episode = steps["pair"], steps["starts"].cumsum(dtype=np.uint32) - np.uint32(1)
        timed_out = np.zeros(episode[-1] + 1, np.bool_)
        if "timed_out" in steps:
            timed_out[episode[steps["timed_out"]]] = True
        probability = steps["probability"] if "probability" in steps else np.full(len(pair), np.nan)
        steps_taken = Transitions(
            pair, self.index.state_of.take(pair), steps["reward"], probability
        )
        numbers = np.arange(len(pair), dtype=np.uint32)
        return Batch(numbers, episode, timed_out, steps_taken, self.index)

    def batches(self) -> Iterator[Batch]:
        """Each is made while the one before is in use."""
        batches = map(self._batch, self._blocks())
        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(next, batches, None)
            while (batch := coming.result()) is not None:
                coming = thread.submit(next, batches, None)
                yield batch
