"""A table straight from arrays of transition probabilities and rewards."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mcpure.core import checks
from mcpure.core.checks import SUM_TOLERANCE, brief
from mcpure.core.distribution import checked
from mcpure.core.environment import limit_of_time
from mcpure.core.policy import Uniform
from mcpure.core.record import Flags, Floats, Ints
from mcpure.tabular import graph
from mcpure.tabular.index import Index, offsets
from mcpure.tabular.table import Table

Axes = tuple[str, ...]

_NAMES = ("state", "action", "next")
_BY_ACTION = ("action", "state", "next")
_USUAL: list[Axes] = [
    *[_NAMES, _BY_ACTION, ("state", "next", "action")],
    *[("state", "action"), ("action", "state"), ("state", "next")],
    *[("state",), ("next",), ("action",), ()],
]


class _Outcomes(NamedTuple):
    """The transitions whose probability is not zero."""

    state: Ints
    action: Ints
    next: Ints
    probability: Floats

    def where(self, kept: Any) -> "_Outcomes":
        return _Outcomes(*(column[kept] for column in self))


def from_arrays(
    transitions: Any,
    rewards: Any,
    *,
    start: Any,
    terminal: Any = (),
    legal: Any = None,
    time_limit: int | None = None,
    axes: str | Sequence[str] | None = None,
    reward_axes: str | Sequence[str] | None = None,
    name: str | None = None,
) -> Table:
    """The environment with these probabilities and rewards. States and actions count from 0.

    `transitions` is an array over state, action and next state, or a list of one SciPy sparse
    (state, next) matrix for each action. `rewards` is the same, or has only some of those axes.
    Where a shape fits several orders, name the order: `axes="action state next"`.

    `start` is a state, {state: probability}, an array of probabilities or `mc.uniform`. Entering
    a `terminal` state (numbers, or a mask) ends the episode, as does entering one where every
    action stays put for no reward. `legal` is a (state, action) mask.

    >>> stay, go = [[1, 0, 0], [0, 1, 0], [0, 0, 1]], [[0, 1, 0], [0, 0, 1], [0, 0, 1]]
    >>> from_arrays([stay, go], -1, start=0, terminal=[2], name="corridor")
    Table(corridor: 2 states, 4 outcomes)
    """
    outcomes, sizes, order = _outcomes(transitions, axes)
    states, actions = sizes["state"], sizes["action"]
    ends, allowed = _terminal(terminal, states), _legal(legal, states, actions)
    outcomes = outcomes.where(allowed[outcomes.state, outcomes.action] & ~ends[outcomes.state])
    outcomes = _normalised(outcomes, allowed & ~ends[:, None])
    reward = _rewards(rewards, reward_axes, outcomes, sizes, order)

    eventful = (outcomes.next != outcomes.state) | (reward != 0)
    ends |= allowed.any(axis=1) & (np.bincount(outcomes.state[eventful], minlength=states) == 0)
    initial = _initial(start, ends)
    after = np.where(ends[outcomes.next], -1, outcomes.next)
    reached = graph.reached(initial > 0, outcomes.state, after)
    if (stuck := reached & ~allowed.any(axis=1)).any():
        raise ValueError(
            f"state {stuck.argmax()} has no legal action; if it ends episodes, see terminal="
        )

    kept = reached[outcomes.state]
    outcomes, after, row = outcomes.where(kept), after[kept], np.cumsum(reached) - 1
    counts = np.bincount(outcomes.state * actions + outcomes.action)
    state_of, action_of = np.array(np.nonzero(allowed[reached]), np.uint32)
    return Table(
        name=name or f"from_arrays({states:,} states, {actions:,} actions)",
        index=Index(np.flatnonzero(reached).tolist(), range(actions), state_of, action_of, True),
        observation=np.arange(row[-1] + 1),
        initial=initial[reached],
        first_outcome=offsets(counts[counts > 0]),
        probability=outcomes.probability,
        reward=reward[kept],
        successor=np.where(after < 0, -1, row[after]),
        time_limit=limit_of_time(time_limit),
    )


def _array(name: str, value: Any) -> tuple[Any, tuple[int, ...]]:
    """A NumPy array, a sparse matrix or a list of sparse matrices, and its shape."""
    if sparse.issparse(value):
        return value, value.shape
    listed = isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object)
    if listed and any(map(sparse.issparse, value)):
        matrices = [sparse.coo_array(matrix) for matrix in value]
        if len(shapes := {matrix.shape for matrix in matrices}) > 1:
            raise ValueError(f"the matrices of {name} differ in shape: {sorted(shapes)}")
        return matrices, (len(matrices), *matrices[0].shape)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"the rows of {name} must all have the same length") from error
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of real numbers, not {brief(value)}")
    return array, array.shape


def _order(
    name: str, option: str, given: Any, shape: tuple[int, ...], usual: Iterable[Axes],
    sizes: Mapping[str, int] | None = None,
) -> Axes:  # fmt: skip
    """The order of axes that was given, or else the only usual one that fits the shape."""

    def fits(order: Axes) -> bool:
        if len(order) != len(shape):
            return False
        found = dict(zip(order, shape, strict=True))
        return found.items() <= sizes.items() if sizes else found["state"] == found["next"]

    if given is not None:
        named = tuple(given.replace(",", " ").split() if isinstance(given, str) else given)
        if len({*named} & {*_NAMES}) < len(named):
            raise ValueError(f"{option} lists 'state', 'action' and 'next' in order, not {given!r}")
        usual = [named]
    fitting = [order for order in usual if fits(order)] if sizes or len(shape) == 3 else []
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        options = " or ".join(f"{option}={' '.join(order)!r}" for order in fitting)
        raise ValueError(f"the shape {shape} of {name} can be read in several ways; pass {options}")
    expected = "three axes, of which state and next are equally long"
    if sizes:
        expected = f"axes for {sizes['state']:,} states or {sizes['action']:,} actions"
        if len(shape) == 3:
            expected += f", in the order of the transitions or of {option}="
    told = "" if given is None else f", which does not fit {option}={given!r}"
    raise ValueError(f"{name} has the shape {shape}{told}; expected {expected}")


def _entries(array: Any) -> tuple[tuple[Ints, ...], Floats]:
    """Where an array is not zero, in row-major order, and its values there."""
    if isinstance(array, np.ndarray):
        places = np.nonzero(array)
        return places, array[places].astype(float)
    stacked = sparse.vstack(array) if isinstance(array, list) else array
    matrix = sparse.csr_array(stacked, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    listed = matrix.tocoo()
    rows, columns = listed.row.astype(np.int64), listed.col.astype(np.int64)
    leading = np.divmod(rows, array[0].shape[0]) if isinstance(array, list) else (rows,)
    return (*leading, columns), listed.data


def _outcomes(transitions: Any, axes: Any) -> tuple[_Outcomes, dict[str, int], Axes]:
    if sparse.issparse(transitions):
        raise TypeError("sparse transitions are a list: one (state, next) matrix for each action")
    array, shape = _array("transitions", transitions)
    if 0 in shape:
        raise ValueError(f"transitions has the shape {shape}; expected some states and actions")
    usual = [_BY_ACTION] if isinstance(array, list) else _USUAL
    order = _order("transitions", "axes", axes, shape, usual)
    sizes = dict(zip(order, shape, strict=True))
    places, probability = _entries(array)
    state, action, after = (places[order.index(axis)] for axis in _NAMES)
    by_pair = np.argsort(state * sizes["action"] + action, kind="stable")
    return _Outcomes(state, action, after, probability).where(by_pair), sizes, order


def _normalised(outcomes: _Outcomes, playable: Flags) -> _Outcomes:
    state, action, after, probability = outcomes
    if not (valid := probability >= 0).all():
        i = valid.argmin()
        raise ValueError(
            f"action {action[i]} in state {state[i]} leads to state {after[i]} with the "
            f"probability {probability[i]}; expected a number from 0 to 1"
        )
    totals = np.bincount(state * playable.shape[1] + action, probability, playable.size)
    totals = totals.reshape(playable.shape)
    if (wrong := playable & (np.abs(totals - 1) > SUM_TOLERANCE)).any():
        s, a = np.argwhere(wrong)[0]
        hint = "check axes=" if totals[s, a] else "see terminal= and legal= if there are none"
        raise ValueError(
            f"action {a} in state {s} has probabilities that sum to {totals[s, a]:.9g}; "
            f"expected 1 ({hint})"
        )
    return outcomes._replace(probability=probability / totals[state, action])


def _rewards(
    rewards: Any, axes: Any, outcomes: _Outcomes, sizes: dict[str, int], like: Axes
) -> Floats:
    """By outcome. What the array holds for transitions that cannot happen is never read."""
    array, shape = _array("rewards", rewards)
    usual = [_BY_ACTION] if isinstance(array, list) else [like] if len(shape) == 3 else _USUAL
    order = _order("rewards", "reward_axes", axes, shape, usual, sizes)
    wanted = tuple(getattr(outcomes, axis) for axis in order)
    if isinstance(array, np.ndarray):
        reward: Floats = np.broadcast_to(array[wanted], outcomes.state.shape).astype(float)
    else:
        places, values = _entries(array)
        keys = np.append(np.ravel_multi_index(places, shape), np.iinfo(np.int64).max)
        sought = np.ravel_multi_index(wanted, shape)
        at = np.searchsorted(keys, sought)
        reward = np.where(keys[at] == sought, np.append(values, 0)[at], 0.0)
    if not (valid := np.abs(reward) <= checks.LARGEST_REWARD).all():
        i = valid.argmin()
        checks.reward(float(reward[i]), int(outcomes.state[i]), int(outcomes.action[i]))
    return reward


def _state(name: str, value: Any, states: int) -> int:
    return checks.whole(name, checks.number(name, checks.whole(name, value), 0, states - 1))


def _terminal(terminal: Any, states: int) -> Flags:
    given = np.atleast_1d(list(terminal) if isinstance(terminal, Set) else terminal)
    if given.dtype == np.bool_:
        if given.shape != (states,):
            raise ValueError(f"the terminal mask has the shape {given.shape}; expected ({states},)")
        return given.copy()
    ends = np.zeros(states, np.bool_)
    ends[[_state("a terminal state", state, states) for state in given.tolist()]] = True
    if len(given) == states and given.max() <= 1:
        raise ValueError("terminal= takes state numbers; for a mask, use True and False")
    return ends


def _legal(legal: Any, states: int, actions: int) -> Flags:
    mask = np.ones((states, actions), np.bool_) if legal is None else np.asarray(legal)
    if mask.shape != (states, actions):
        raise ValueError(
            f"legal has the shape {mask.shape}; expected ({states}, {actions}), state by action"
        )
    if not np.isin(mask, (0, 1)).all():
        raise ValueError(f"legal is a mask of True and False, not {brief(legal)}")
    return mask.astype(np.bool_)


def _initial(start: Any, ends: Flags) -> Floats:
    states = len(ends)
    if ends.all():
        raise ValueError("every state is terminal, so no episode can start")
    if isinstance(start, Uniform):
        return np.where(ends, 0.0, 1 / np.count_nonzero(~ends))
    if isinstance(start, Mapping):
        weights = {_state("a start state", state, states): p for state, p in start.items()}
    elif np.ndim(start) == 0:
        weights = {_state("start", start, states): 1.0}
    elif np.shape(start) == (states,):
        weights = dict(enumerate(np.asarray(start).tolist()))
    else:
        raise ValueError(
            f"start has the shape {np.shape(start)}; expected a probability for each of the "
            f"{states:,} states, one state, {{state: probability}} or mc.uniform"
        )
    weights, initial = checked(weights, lambda: "the start distribution"), np.zeros(states)
    initial[list(weights)] = list(weights.values())
    if (ended := ends & (initial > 0)).any():
        raise ValueError(
            f"episodes would start in state {ended.argmax()}, which is terminal; "
            "start=mc.uniform starts in all the others"
        )
    return initial
