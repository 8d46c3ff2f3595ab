"""Off-policy folding by importance sampling (Sutton & Barto, sections 5.5, 5.8 and 5.9).

With ρ = π(a|s) / b(a|s), one backward pass gives each step a value and a weight for Q, which
take the action as given, and for V, which correct it too:

    ordinary, weighted   value Q = V = r + γ V′        weight Q = weight V′, weight V = ρ weight Q
    per-decision         value Q = r + γ V′, V = ρ Q
    doubly robust        value Q = r + γ V′, V = v̂(s) + ρ (Q − q̂(s, a))
    discounting-aware    weight Q = 1 − γ + γ weight V′, and V′ counts by its share of that
"""

import math
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen

from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.record import Codes, Floats, Ints, Record, array_field
from mcpure.engine.batch import Batch
from mcpure.engine.compile import inlined, kernel
from mcpure.engine.moments import Moments, add, add_series, add_weighted, in_range
from mcpure.engine.scratch import scratch
from mcpure.engine.tally import Tally
from mcpure.engine.visits import fill_returns, first_visits

ESTIMATORS = ("weighted", "ordinary", "per_decision", "doubly_robust", "discounting_aware")


class Samples(NamedTuple):
    """A value, and a weight × 2^scale, for each step or episode."""

    value: Floats
    weight: Floats
    scale: Floats


def _samples(name: str, size: int) -> Samples:
    return Samples(*(scratch(name + part, size, np.float64) for part in Samples._fields))


@kernel
def _weigh(
    kind: Codes, episode: Codes, ratio: Floats, later: Samples, q: Samples, v: Samples
) -> None:
    for j in range(len(kind) - 1, -1, -1):
        e = episode[j]
        q.weight[j], q.scale[j] = later.weight[e], later.scale[e]
        weight, scale = in_range(later.weight[e] * ratio[kind[j]], later.scale[e])
        v.weight[j] = later.weight[e] = weight
        v.scale[j] = later.scale[e] = scale


@kernel
def _correct_each_decision(
    kind: Codes, episode: Codes, reward: Floats, ratio: Floats, q_hat: Floats, v_hat: Floats,
    gamma: float, later: Floats, q: Floats, v: Floats,
) -> None:  # fmt: skip
    for j in range(len(kind) - 1, -1, -1):
        k, e = kind[j], episode[j]
        q[j] = reward[k] + gamma * later[e]
        v[j] = later[e] = v_hat[k] + ratio[k] * (q[j] - q_hat[k])


@kernel
def _weigh_each_horizon(
    kind: Codes, episode: Codes, reward: Floats, ratio: Floats, gamma: float, later: Samples,
    q: Samples, v: Samples,
) -> None:  # fmt: skip
    for j in range(len(kind) - 1, -1, -1):
        k, e = kind[j], episode[j]
        scale = max(later.scale[e], 0.0) if later.weight[e] and gamma else 0.0
        going_on = gamma * later.weight[e] * math.exp2(min(later.scale[e] - scale, 0.0))
        q.weight[j], q.scale[j] = (1 - gamma) * math.exp2(-scale) + going_on, scale
        q.value[j] = later.value[e] = reward[k] + going_on / q.weight[j] * later.value[e]
        weight, scale = in_range(q.weight[j] * ratio[k], scale)
        v.weight[j] = later.weight[e] = weight
        v.scale[j] = later.scale[e] = scale


@inlined
def _product(samples: Samples, j: Any) -> Any:
    value = samples.value[j] * samples.weight[j]
    return value * math.exp2(samples.scale[j]) if samples.scale[j] and value else value


@kernel
def _add_weighted(cells: Moments, cell_of: Codes, kind: Codes, of: Samples, steps: Codes) -> None:
    for j in steps:
        add_weighted(cells[cell_of[kind[j]]], of.value[j], of.weight[j], of.scale[j], 1.0)


@kernel
def _add_plain(
    cells: Moments, cell_of: Codes, kind: Codes, of: Samples, steps: Codes, multiply: bool
) -> bool:
    """Returns whether every value was small enough."""
    fits = True
    for j in steps:
        value = _product(of, j) if multiply else of.value[j]
        fits &= abs(value) <= 1e10 * LARGEST_REWARD
        add(cells[cell_of[kind[j]]], value)
    return fits


@kernel
def _add_weighted_series(whole: Moments, of: Samples, marks: Ints, trace: Moments) -> None:
    i = 0
    for j in range(len(of.value)):
        add_weighted(whole[0], of.value[j], of.weight[j], of.scale[j], 1.0)
        if i < len(marks) and marks[i] == j + 1:
            trace[i] = whole[0]
            i += 1


@kernel
def _multiply(samples: Samples) -> None:
    for j in range(len(samples.value)):
        samples.value[j] = _product(samples, j)


_EVERY_STEP = np.arange(1 << 17, dtype=np.uint32)


@frozen(eq=False)
class Reweighted(Record):
    """First-visit estimates for a target policy. The arrays are by kind of step."""

    gamma: float
    estimator: str
    ratio: Floats = array_field(np.float64)
    q_hat: Floats = array_field(np.float64)
    v_hat: Floats = array_field(np.float64)

    @property
    def layers(self) -> int:
        return layers_for(self.estimator)

    def _backward(self, batch: Batch) -> tuple[Samples, Samples, Samples]:
        kind, episode, reward, gamma = batch.kind, batch.episode, batch.kinds.reward, self.gamma
        whole = _samples("whole_", len(batch.timed_out))
        q, v = _samples("q_", len(kind)), _samples("v_", len(kind))
        whole.value.fill(0), whole.weight.fill(1), whole.scale.fill(0)  # type: ignore[func-returns-value]
        if self.estimator == "discounting_aware" and gamma < 1:
            _weigh_each_horizon(kind, episode, reward, self.ratio, gamma, whole, q, v)
            return whole, v._replace(value=q.value), q
        _weigh(kind, episode, self.ratio, whole, q, v)
        if self.estimator in ("per_decision", "doubly_robust"):
            guesses = self.ratio, self.q_hat, self.v_hat
            _correct_each_decision(
                kind, episode, reward, *guesses, gamma, whole.value, q.value, v.value
            )
            return whole, v, q
        fill_returns(kind, episode, reward, gamma, whole.value, q.value)
        return whole, v._replace(value=q.value), q

    def add(self, tally: Tally, batch: Batch) -> None:
        whole, v, q = self._backward(batch)
        kind, kinds, ordinary = batch.kind, batch.kinds, self.estimator == "ordinary"
        tally.unsettled = self.layers == 2
        sides = zip((tally.v, tally.q), (kinds.state, kinds.pair), tally.seen, (v, q), strict=True)
        for cells, cell_of, seen, samples in sides:
            if batch.repeats:
                steps = first_visits(batch, cell_of, seen, tally.episodes)
            elif len(steps := _EVERY_STEP[: len(kind)]) < len(kind):
                steps = np.arange(len(kind), dtype=np.uint32)
            _add_weighted(cells[-1], cell_of, kind, samples, steps)
            if tally.unsettled and not _add_plain(
                cells[0], cell_of, kind, samples, steps, ordinary
            ):
                raise OverflowError(
                    f"the importance weights of a long episode overflow the {self.estimator!r} "
                    'estimator, whose variance is then hopeless anyway; use estimator="weighted"'
                )
        marks, trace = tally.marks(batch)
        _add_weighted_series(tally.whole[-1], whole, marks, trace[-1])
        if tally.unsettled:
            if ordinary:
                _multiply(whole)
            add_series(tally.whole[0], whole.value, marks, trace[0])


def layers_for(estimator: str) -> int:
    """An estimator that averages plainly needs a second layer for its weights."""
    return 1 if estimator in ("weighted", "discounting_aware") else 2
