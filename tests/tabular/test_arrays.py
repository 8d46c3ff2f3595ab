import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import mcpure as mc


def random_task(seed, states=5, actions=3):
    """Arrays by (state, action, next). The last state can follow any pair."""
    rng = np.random.default_rng(seed)
    p = rng.random((states, actions, states)) * (rng.random((states, actions, states)) < 0.4)
    p[..., -1] += 0.1
    return p / p.sum(axis=2, keepdims=True), rng.integers(-2, 3, p.shape).astype(float)


P, R = random_task(0)


def table(p=P, r=R, **options):
    return mc.from_arrays(p, r, **{"start": mc.uniform, "terminal": [4], **options})


def by_action(array):
    return [sparse.csr_array(matrix) for matrix in array.swapaxes(0, 1)]


@settings(deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([None, 3]))
def test_arrays_give_the_values_of_the_same_task_written_as_functions(seed, time_limit):
    p, r = random_task(seed)
    legal = np.random.default_rng(seed).random((5, 3)) < 0.6
    legal[:, 1] = True

    def step(s, a):
        return mc.Distribution(
            ((r[s, a, n], mc.END if n == 4 else n), p[s, a, n]) for n in range(5)
        )

    model = mc.Model(1, lambda s: np.flatnonzero(legal[s]).tolist(), step, time_limit=time_limit)
    built = table(p, r, start=1, legal=legal, time_limit=time_limit)
    found, expected = (mc.exact.evaluate(each, mc.uniform) for each in (built, model))
    assert dict(found.q) == pytest.approx(dict(expected.q))


def test_sampling_agrees_with_the_exact_value():
    sampled = mc.first_visit()(mc.play(mc.uniform, episodes=50_000)(table())).episode_return
    exact = mc.exact.evaluate(table(), mc.uniform).episode_return
    assert abs(sampled.mean - exact) < 4 * sampled.stderr


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_any_named_order_of_axes_gives_the_same_table(order):
    axes = [("state", "action", "next")[axis] for axis in order]
    p, r = P.transpose(order), R.transpose(order)
    assert table(p, r, axes=axes) == table(p, r, axes=", ".join(axes)) == table()


def test_sparse_matrices_give_the_same_table():
    assert table(by_action(P), by_action(R)) == table(by_action(P), R.swapaxes(0, 1)) == table()
    assert table(P, by_action(0 * R)) == table(P, 0)


def test_repeated_and_zero_entries_of_a_sparse_matrix_are_summed_in_a_copy():
    matrix = sparse.csr_array(([0.5, 0.0, 0.5, 1.0], [1, 0, 1, 1], [0, 3, 4]), shape=(2, 2))
    assert dict(mc.from_arrays([matrix], 2, start=0, terminal=1).step(0, 0)) == {(2, mc.END): 1}
    assert matrix.nnz == 4


def test_rewards_may_have_fewer_axes():
    def full(r):
        return table(P, np.broadcast_to(r, P.shape))

    pairs, each = R[..., 0], np.arange(5.0)
    assert table(P, pairs) == table(P, pairs.T) == full(pairs[..., None])
    assert table(P, sparse.csr_array(pairs)) == full(pairs[..., None])
    assert table(P, each, reward_axes="state") == full(each[:, None, None])
    assert table(P, each, reward_axes="next") == full(each)


def test_an_ambiguous_shape_is_never_guessed():
    p, r = random_task(0, 5, 5)
    with pytest.raises(ValueError, match="axes='state action next' or axes='action state next'"):
        table(p, r)
    with pytest.raises(ValueError, match="reward_axes='state action' or"):
        table(by_action(p), r[..., 0])
    with pytest.raises(ValueError, match="reward_axes='state' or reward_axes='next'"):
        table(P, np.arange(5))


def test_a_state_that_absorbs_for_no_reward_is_terminal():
    p, r = P.copy(), R.copy()
    p[4], r[4] = np.eye(5)[4], 0
    assert table(p, r, terminal=()) == table(terminal=np.arange(5) == 4) == table(terminal={4})
    r[4, 0, 4] = 1
    assert 4 in table(p, r, terminal=()).index.states


def test_every_way_to_give_a_start():
    assert table(start=2) == table(start={2: 1}) == table(start=np.eye(5)[2])
    assert table(start=[0.25] * 4 + [0]) == table(start=mc.uniform)


def test_what_cannot_happen_is_not_read():
    legal = np.arange(15).reshape(5, 3) != 0
    p, r = P.copy(), np.where(P > 0, R, np.nan)
    p[0, 0], p[4], r[0, 0] = np.nan, 0, -np.inf
    assert table(p, r, legal=legal) == table(legal=legal)


def edited(array, place, value):
    array = array.copy()
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": edited(P, (2, 1), 0.1)}, "action 1 in state 2 has probabilities that sum to 0.5"),
        ({"p": edited(P, (2, 1), 0)}, "action 1 in state 2 .*see terminal= and legal="),
        ({"p": edited(P, (2, 1, 3), -1)}, "action 1 in state 2 leads to state 3"),
        ({"p": edited(P, (2, 1, 3), np.nan)}, "action 1 in state 2 .* nan"),
        ({"r": edited(R, (2, 1, 4), np.inf)}, "reward for action 1 in state 2 is inf"),
        ({"legal": edited(np.ones((5, 3)), 2, 0)}, "state 2 has no legal action"),
        ({"legal": np.ones((3, 5))}, r"expected \(5, 3\)"),
        ({"p": P[0]}, "expected three axes"),
        ({"p": P[:0]}, "expected some states"),
        ({"p": [[[1]], [[1, 0]]]}, "same length"),
        ({"p": {0: {0: []}}}, "array of real numbers"),
        ({"p": sparse.eye(5)}, "one .* matrix for each action"),
        ({"p": [sparse.eye(5), sparse.eye(4)]}, "differ in shape"),
        ({"r": np.ones((5, 4))}, "5 states or 3 actions"),
        ({"axes": "action state next"}, "does not fit axes="),
        ({"axes": "sas"}, "lists 'state', 'action' and 'next'"),
        ({"start": 4}, "state 4, which is terminal"),
        ({"start": 5}, "start must be from 0 to 4"),
        ({"start": [0, 1]}, "a probability for each"),
        ({"start": {0: 0.5}}, "sum to 0.5"),
        ({"terminal": [-1]}, "a terminal state must be"),
        ({"terminal": [0, 0, 0, 0, 1]}, "use True and False"),
        ({"terminal": range(5)}, "every state is terminal"),
    ],
)
def test_a_bad_definition_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        table(**options)


def test_sparse_input_takes_memory_in_proportion_to_its_entries():
    states = 200_000
    forward = sparse.eye(states, k=1, format="csr")
    tracemalloc.start()
    chain = mc.from_arrays([forward] * 2, [forward, -forward], start=0, terminal=[states - 1])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert chain.rows == states - 1
    assert peak < 500 * len(chain.reward)
