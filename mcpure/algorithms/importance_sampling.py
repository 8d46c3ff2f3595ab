"""Off-policy folding by importance sampling (Sutton & Barto, sections 5.5, 5.8 and 5.9).

With ρ = π(a|s) / b(a|s), one backward pass gives each step a value and a weight for Q, which
take the action as given, and for V, which correct it too:

    ordinary, weighted   value Q = V = r + γ V′        weight Q = weight V′, weight V = ρ weight Q
    per-decision         value Q = r + γ V′, V = ρ Q
    doubly robust        value Q = r + γ V′, V = v̂(s) + ρ (Q − q̂(s, a))
    discounting-aware    weight Q = 1 − γ + γ weight V′, and V′ counts by its share of that
"""

import numpy as np
from attrs import frozen

from mcpure.algorithms.fold import AveragingFold
from mcpure.core.checks import LARGEST_REWARD
from mcpure.core.record import Codes, Floats, Record, array_field
from mcpure.jit.compiling import kernel
from mcpure.statistics.accumulator import Accumulator
from mcpure.statistics.convergence import add_weighted_series
from mcpure.statistics.moments import (
    Moments,
    Samples,
    add,
    add_weighted,
    copies_of,
    in_range,
)
from mcpure.tabular.batch import Batch
from mcpure.tabular.returns import fill_returns, first_visits, in_sequence

ESTIMATORS = ("weighted", "ordinary", "per_decision", "doubly_robust", "discounting_aware")


def _samples(size: int) -> Samples:
    return Samples(*np.empty((3, size)))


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
        going_on = gamma * later.weight[e] * 2.0 ** min(later.scale[e] - scale, 0.0)
        q.weight[j], q.scale[j] = (1 - gamma) * 2.0**-scale + going_on, scale
        q.value[j] = later.value[e] = reward[k] + going_on / q.weight[j] * later.value[e]
        weight, scale = in_range(q.weight[j] * ratio[k], scale)
        v.weight[j] = later.weight[e] = weight
        v.scale[j] = later.scale[e] = scale


@kernel
def _multiply(samples: Samples, out: Floats) -> None:
    for j in range(len(out)):
        out[j] = samples.value[j] * samples.weight[j]
        if samples.scale[j]:
            out[j] *= 2.0 ** min(samples.scale[j], 1023.0)


@kernel
def _add_steps(
    cells: Moments, cell_of: Codes, kind: Codes, episode: Codes, steps: Codes, of: Samples,
    plain: Floats | None, copies: Codes | None,
) -> None:  # fmt: skip
    """Weighted samples into the last layer of `cells`, and any `plain` ones into the first."""
    for j in steps:
        cell, times = cell_of[kind[j]], copies_of(copies, episode[j])
        add_weighted(cells[-1, cell], of.value[j], of.weight[j], of.scale[j], 1.0, times)
        if plain is not None:
            add(cells[0, cell], plain[j], times)


@frozen(eq=False)
class Reweighted(Record, AveragingFold):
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
        kind, episode, reward, gamma = (
            batch.transition,
            batch.episode,
            batch.transitions.reward,
            self.gamma,
        )
        whole = _samples(batch.listed)
        q, v = _samples(len(kind)), _samples(len(kind))
        whole.value.fill(0), whole.weight.fill(1), whole.scale.fill(0)  # type: ignore[func-returns-value]
        if reach_of(self.estimator, gamma) == 1:
            _weigh(kind, episode, self.ratio, whole, q, v)
        else:
            _weigh_each_horizon(kind, episode, reward, self.ratio, gamma, whole, q, v)
            if self.estimator == "discounting_aware":
                return whole, v._replace(value=q.value), q
            whole.value.fill(0)
        if self.estimator in ("per_decision", "doubly_robust"):
            guesses = self.ratio, self.q_hat, self.v_hat
            _correct_each_decision(
                kind, episode, reward, *guesses, gamma, whole.value, q.value, v.value
            )
            return whole, v, q
        fill_returns(kind, episode, reward, gamma, whole.value, q.value)
        return whole, v._replace(value=q.value), q

    def _plain(self, samples: Samples) -> Floats | None:
        """The values to average without weights, if that is what this estimator does."""
        if self.layers == 1:
            return None
        values = samples.value
        if self.estimator == "ordinary":
            _multiply(samples, values := np.empty(len(values)))
        if not max(values.max(initial=0), -values.min(initial=0)) <= 1e10 * LARGEST_REWARD:
            raise OverflowError(
                f"the importance weights of a long episode overflow the {self.estimator!r} "
                'estimator, whose variance is then hopeless anyway; use estimator="weighted"'
            )
        return values

    def step(self, accumulator: Accumulator, batch: Batch) -> Accumulator:
        if batch.group is not None:
            raise ValueError("importance sampling needs episodes that are independent")
        cells = accumulator.cells_for(batch)
        if batch.repeats:
            batch, _ = in_sequence(batch)
        whole, v, q = self._backward(batch)
        kind, played = batch.transition, batch.played
        cells.unweighted = self.layers == 2
        for values, samples in zip(cells.v_and_q(batch, on_policy=False), (v, q), strict=True):
            steps = first_visits(batch, values.cell_of, values.last_seen)
            steps = np.arange(len(kind), dtype=np.uint32) if steps is None else steps
            plain = self._plain(samples)
            _add_steps(
                values.moments, values.cell_of, kind, batch.episode, steps, samples, plain,
                batch.copies,
            )  # fmt: skip
        checkpoints, history = cells.checkpoints(batch)
        add_weighted_series(cells.episode_return[-1], whole, played, checkpoints, history[-1], None)
        if (plain := self._plain(whole)) is not None:
            cells.add_episode_returns(batch, plain)
        return accumulator


def reach_of(estimator: str, gamma: float) -> float:
    """The discount on an estimator's weights: two of them use the whole episode's, whatever γ."""
    return 1.0 if estimator in ("ordinary", "weighted") else gamma


def layers_for(estimator: str) -> int:
    """An estimator that averages plainly needs a second layer for its weights."""
    return 1 if estimator in ("weighted", "discounting_aware") else 2
