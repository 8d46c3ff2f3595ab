"""The large linear solver, held to a direct solution on graphs of every shape."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg

from mcpure.tabular import fixed_point as solver

SIDE = 50
SIZE = SIDE * SIDE
ROW = np.arange(SIZE)


def graph(shape, rng):
    """Each row's next rows, and their probabilities."""
    anywhere = rng.integers(SIZE, size=(3, SIZE))
    nearby = ROW // 500 * 500 + anywhere % 500
    around = [ROW + 1, ROW + SIDE, ROW - 1, ROW - SIDE]
    sticking = 1 - 10 ** -rng.uniform(0, 4, SIZE)
    return {
        "mixed": (anywhere, [0.5, 0.3, 0.2]),
        "clusters": ([*nearby, anywhere[0]], [0.4, 0.3, 0.299, 0.001]),
        "sticky": ([ROW, *anywhere[:2]], [sticking, (1 - sticking) / 2, (1 - sticking) / 2]),
        "chain": ([ROW + 1, ROW - 1], [0.5, 0.5]),
        "ring": ([(ROW * 7 + 1) % SIZE], [1.0]),
        "drift": (around, [0.45, 0.45, 0.05, 0.05]),
        "diffusion": (around, [0.25] * 4),
    }[shape]


def forbid_factoring(monkeypatch):
    def only_small(system, **options):
        assert system.shape[0] < SIZE
        return splu(system, **options)

    splu = linalg.splu
    monkeypatch.setattr(linalg, "splu", only_small)


def chain(shape, ending, rng):
    after, probabilities = graph(shape, rng)
    entries = np.concatenate([np.broadcast_to(each, SIZE) for each in probabilities]) * (1 - ending)
    ends = np.tile(ROW, len(probabilities)), np.clip(np.concatenate(after), 0, SIZE - 1)
    return sparse.csr_matrix((entries, ends), shape=(SIZE, SIZE))


@pytest.mark.parametrize("ending", [0.1, 1e-5])
@pytest.mark.parametrize("scale", [1e-200, 1e70])
@pytest.mark.parametrize(
    "shape", ["mixed", "clusters", "sticky", "chain", "ring", "drift", "diffusion"]
)
def test_it_agrees_with_factoring(shape, scale, ending):
    rng = np.random.default_rng(0)
    forward, constant = chain(shape, ending, rng), rng.normal(1, 1, SIZE) * scale
    for matrix in (forward, forward.T):
        expected = linalg.spsolve((sparse.identity(SIZE) - matrix).tocsc(), constant)
        # A residual of 1e-14 adds up over an episode's 1 / ending steps.
        slack = 1e-13 / ending * abs(expected).max()
        for guess in (None, expected * rng.normal(size=SIZE)):
            assert abs(solver.fixed_point(matrix, constant, guess) - expected).max() <= slack


@pytest.mark.parametrize("ending", [0.1, 1e-5])
@pytest.mark.parametrize("shape", ["mixed", "clusters", "sticky"])
def test_well_mixed_graphs_are_never_factored(shape, ending, monkeypatch):
    """Their factors are dense."""
    forbid_factoring(monkeypatch)
    forward = chain(shape, ending, np.random.default_rng(0))
    values = solver.fixed_point(forward, np.ones(SIZE))
    visits = solver.fixed_point(forward.T, 1.0 * (ROW == 0))
    assert [values[0], visits.sum()] == pytest.approx([1 / ending] * 2, rel=1e-6)


@pytest.mark.parametrize("shape", ["mixed", "drift", "diffusion", "chain"])
def test_one_huge_value_blurs_no_other(shape):
    matrix, constant = chain(shape, 0.3, np.random.default_rng(0)), 1 + 1e40 * (ROW == SIZE - 1)
    expected = constant
    for _ in range(600):  # Sums of positive terms alone, so each is right to its own last digits.
        expected = constant + matrix @ expected
    assert solver.fixed_point(matrix, constant) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("clusters", [20, 250])
def test_weakly_joined_clusters_are_never_factored(clusters, monkeypatch):
    forbid_factoring(monkeypatch)
    rng, size = np.random.default_rng(0), SIZE // clusters
    anywhere = rng.integers(SIZE, size=(4, SIZE))
    after = np.concatenate([*(ROW // size * size + anywhere[1:] % size), anywhere[0]])
    entries = np.repeat([0.5, 0.3, 0.1999, 0.0001], SIZE) * (1 - 1e-6)
    matrix, constant = sparse.csr_matrix((entries, (np.tile(ROW, 4), after))), 1.0 + ROW // size
    values = solver.fixed_point(matrix, constant)
    assert constant + matrix @ values == pytest.approx(values, rel=1e-13)
    assert solver.fixed_point(matrix.T, 1.0 * (ROW == 0)) @ constant == pytest.approx(values[0])


def test_slow_but_steady_progress_is_not_given_up_for_factoring(monkeypatch):
    forbid_factoring(monkeypatch)
    rng, rows = np.random.default_rng(0), np.arange(10_000)
    ends = (
        np.tile(rows, 3),
        np.concatenate([rows ^ 1, *rng.integers(len(rows), size=(2, len(rows)))]),
    )
    matrix = sparse.csr_matrix((np.repeat([0.999, 0.0005, 0.0005], len(rows)) * (1 - 1e-5), ends))
    assert solver.fixed_point(matrix, rng.random(len(rows))) == pytest.approx(0.5e5, rel=0.05)
