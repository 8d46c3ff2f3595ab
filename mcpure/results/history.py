"""How a control run went, in bounded space."""

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from mcpure.core import checks
from mcpure.core.record import Floats, Ints, Record, array_field
from mcpure.results.curve import Curve


@frozen(repr=False)
class Outcomes:
    """The shares of returns above, at and below zero among some episodes, and their mean."""

    win: float
    draw: float
    loss: float
    mean: float
    episodes: int

    def __repr__(self) -> str:
        return (
            f"Outcomes(win={self.win:.3f}, draw={self.draw:.3f}, loss={self.loss:.3f}, "
            f"mean={self.mean:.4g}, episodes={self.episodes:,})"
        )


@frozen(repr=False)
class History(Record):
    """Returns as they were played, exploration included, in at most about 1,000 bins.

    Windows are rounded to whole bins. Abandoned episodes have no return, and are left out.
    """

    ends: Ints = array_field(np.int64)
    """By bin: the episodes played by its end."""
    totals: Floats = array_field(np.float64)
    """By bin: the sum of the returns, and the numbers of wins, draws and losses."""
    recent: Floats = array_field(np.float64)
    """The last returns, up to 10,000 of them."""
    checkpoints: Ints = array_field(np.int64)
    """The numbers of episodes at which the greedy policy was noted: 10, 20, 50, 100, ..."""
    greedy: NDArray[np.int32] = array_field(np.int32)
    """By checkpoint and state: the position of the greedy action, or −1 if none had been tried."""
    scores: Floats | None = array_field(np.float64, default=None)
    """By bin: the sum of the rewards with no discount, and the number of steps."""

    @property
    def has_scores(self) -> bool:
        """Not so in files of version 0.1.0, or where discounting was what ended the episodes."""
        return self.scores is not None

    def _windows(self, by_bin: Floats, window: float, last: Ints) -> Floats:
        """Sums over about `window` episodes, ending with each of the bins `last`."""
        edges = np.append(0, self.ends)
        start = self.ends[last] - checks.whole("window", window, 1)
        first = np.minimum(np.abs(edges - start[:, None]).argmin(axis=1), last)
        return np.array([by_bin[a : b + 1].sum(axis=0) for a, b in zip(first, last, strict=True)])

    def _sums(self, of: str) -> Floats:
        if of not in ("return", "score", "length"):
            raise ValueError(f'of= is "return", "score" or "length", not {checks.brief(of)}')
        if of == "return":
            return self.totals[:, 0]
        if self.scores is None:
            raise ValueError(f"this run's history has returns only, and no {of}s")
        return self.scores[:, 0 if of == "score" else 1]

    def learning_curve(self, window: int | None = None, of: str = "return") -> Curve:
        """The moving average of the "return", of the undiscounted "score", or of the "length".

        By default the window is a hundredth of the run.
        """
        by_bin = np.column_stack([self._sums(of), self.totals[:, 1:].sum(axis=1)])
        if not len(self.ends):
            return Curve(self.ends, self.recent)
        window = max(int(self.ends[-1]) // 100, 1) if window is None else window
        full = np.flatnonzero(self.ends >= min(checks.whole("window", window, 1), self.ends[-1]))
        sums, counts = self._windows(by_bin, window, full).T
        return Curve(self.ends[full][counts > 0], sums[counts > 0] / counts[counts > 0])

    def outcomes(self, window: int | None = None) -> Outcomes:
        """Wins, draws and losses in the final `window` episodes; by default the last tenth."""
        sums = np.zeros(4)
        if len(self.ends):
            window = max(int(self.ends[-1]) // 10, 1) if window is None else window
            sums = self._windows(self.totals, window, np.array([len(self.ends) - 1]))[0]
        episodes = int(sums[1:].sum())
        if not episodes:
            raise ValueError("no episode ended in that window, so there are no outcomes")
        mean, win, draw, loss = (sums / episodes).tolist()
        return Outcomes(win, draw, loss, mean, episodes)

    def __repr__(self) -> str:
        return f"History({len(self.ends):,} bins, {len(self.checkpoints)} checkpoints)"
