"""Bins agree with NumPy, for one observation and for a batch."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpure.envs.bins import Bins


@given(st.integers(1, 40), st.floats(-9, 9), st.floats(1e-3, 1e3), st.floats(allow_nan=False))
def test_one_or_many_fall_where_numpy_puts_them(count, low, width, value):
    bins = Bins([count, 2], [low, -1], [low + width, 1])
    edges = np.linspace(low, low + width, count + 1)
    values = np.concatenate([[value], edges, np.nextafter(edges, -np.inf)])
    batch = np.stack([values, -values], axis=1)
    expected = np.stack([np.digitize(values, edges[1:-1]), values <= 0], axis=1).tolist()
    assert bins(batch).tolist() == expected == [list(bins(row)) for row in batch]
    assert pickle.loads(pickle.dumps(bins)) == bins


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Bins([2, 2], [0], [1]), "the same numbers"),
        (lambda: Bins(0, 0, 1), "1 or more"),
        (lambda: Bins(10**9, 0, 1), "at most 100,000"),
        (lambda: Bins(2, 1, 1), "below its high"),
        (lambda: Bins(2, 0, np.inf), "an end of a range"),
        (lambda: Bins(2, 0, 1)([np.nan]), "expects 1 number"),
        (lambda: Bins(2, 0, 1)([[0.5], [np.nan]]), "expects 1 number"),
        (lambda: Bins([2, 2], [0, 0], [1, 1])([1, 2, 3]), "expects 2 numbers"),
    ],
)
def test_what_cannot_be_binned_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_ranges_come_from_the_caller_the_space_or_random_play():
    gym = pytest.importorskip("gymnasium")
    pole = gym.make("CartPole-v1")
    bins = Bins.of(pole, 6, [None, None, (-0.2, 0.2), None])
    assert bins == Bins.of(pole, [6] * 4, [None, None, (-0.2, 0.2), None])
    assert (bins.high[0], bins.high[2]) == (pytest.approx(4.8), 0.2)
    assert 1 < bins.high[3] == -bins.low[3] < 3
    with pytest.raises(ValueError, match="one count of bins or 4, not 2"):
        Bins.of(pole, [3, 3])
    with pytest.raises(TypeError, match="Box"):
        Bins.of(gym.make("Taxi-v4"), 3)
