"""Arrays and lists mean the same as the dicts that spell them out."""

import numpy as np
import pytest
from oracle import simulator_of
from worlds import corridor

import mcpure as mc
from mcpure import END

ROWS = [[0.25, 0.75], [0.5, 0.5], [0.0, 1.0]]
SOFT = {cell: {-1: left, 1: right} for cell, (left, right) in enumerate(ROWS)}


def worth(model, policy):
    return mc.exact.evaluate(model, policy).episode_return


@pytest.mark.parametrize(
    ("policy", "spelled_out"),
    [
        (np.array([1, -1, 1]), {0: 1, 1: -1, 2: 1}),
        (np.ones(3), lambda cell: 1),
        ([1, -1, 1], {0: 1, 1: -1, 2: 1}),
        (np.array(ROWS, np.float32), SOFT),
        (ROWS, SOFT),
        (dict(enumerate(np.array(ROWS))), SOFT),
        (lambda cell: ROWS[cell], SOFT),
        (lambda cell: np.array(ROWS[cell]), SOFT),
    ],
)
def test_a_form_plays_as_its_dict(policy, spelled_out):
    assert worth(corridor(3), policy) == worth(corridor(3), spelled_out)
    for task in (corridor(3), simulator_of(corridor(3))):
        one, other = (list(mc.play(each, episodes=20)(task)) for each in (policy, spelled_out))
        assert one == other


def test_a_tuple_state_takes_an_axis_for_each_part():
    model = mc.Model((1, True), [2, 0], lambda state, action: {(action, END): 1})
    assert worth(model, np.array([[0, 0], [0, 2]])) == 2
    assert worth(model, np.tile([0.25, 0, 0.75], (2, 2, 1))) == 1.5


def test_a_later_edit_changes_nothing():
    stage = mc.play(array := np.ones(3, int), episodes=20)
    before = list(stage(corridor(3)))
    array[1] = -1
    assert list(stage(corridor(3))) == before


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (np.ones(2), "no place for state 2"),
        (np.ones((3, 2, 2)), "no place for state 0"),
        (np.ones((3, 2)), "sum to 2"),
        (np.ones((3, 3)) / 3, "list of length 3"),
        (np.zeros(3), "illegal action"),
    ],
)
def test_an_array_that_does_not_fit_is_refused(policy, message):
    with pytest.raises(ValueError, match=message):
        worth(corridor(3), policy)
