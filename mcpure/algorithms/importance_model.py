"""A model with a behaviour and a target on it, against which importance weights are checked."""

from typing import Any, NamedTuple

import numpy as np

from mcpure.algorithms.counted_model import endless
from mcpure.core.record import Floats, Ints
from mcpure.statistics.counts import Counts
from mcpure.tabular.policy import TabularPolicy

_SURPRISING = 5  # An untried action is no accident if the target would have taken it so often.


class Chain(NamedTuple):
    """A model with both policies. Rows have choices, and choices have outcomes."""

    initial: Floats
    row_of: Ints
    target: Floats
    """By choice: π, or 0 if it was never tried."""
    gain: Floats
    """By choice: π² / b."""
    rarity: Floats
    """By choice: the share of a typical step's variance to add for outcomes not yet seen."""
    first_outcome: Ints
    probability: Floats
    reward: Floats
    noise: Floats
    """By outcome: the variance of the reward."""
    successor: Ints
    untried: Floats
    """By row: the target's probability of the actions that were never tried."""
    untried_gain: Floats
    lost: Floats
    """By row: the same probability, where it is too much for chance to explain."""
    frequency: Floats
    """By outcome: its share of the steps seen."""


def chain_of_table(behaviour: TabularPolicy, target: Floats) -> Chain:
    table, taken = behaviour.table, behaviour.probability > 0
    gain = np.divide(target**2, behaviour.probability, out=np.zeros(len(taken)), where=taken)
    by_row, by_outcome = np.zeros(table.rows), np.zeros(len(table.reward))
    return _writable(
        table.initial, table.row_of, target * taken, gain, np.zeros(len(gain)), table.first_outcome,
        table.probability, table.reward, by_outcome, table.successor, by_row, by_row, by_row,
        by_outcome,
    )  # fmt: skip


def chain_of_counts(counts: Counts) -> Chain:
    tries, visits = np.maximum(counts.tries, 1), counts.per_state(counts.tries)
    target = np.nan_to_num(counts.target) * (counts.tries > 0)
    untried = counts.rest(target)
    # The mean of 1 / b over the state's visits. If b varies, the tries favour the higher ones.
    mean_inverse = counts.inverse_square / np.maximum(counts.inverse, 1)
    # What was never tried has at most the probability left over, and hardly over 1 / visits.
    left_over, rare = counts.rest(counts.behaviour / tries), 1 / np.maximum(visits, 1)
    untried_gain = untried**2 / np.where(left_over > 0, np.minimum(left_over, rare), rare)
    return _writable(
        counts.starts / counts.starts.sum(), counts.index.state_of.astype(np.int64), target,
        target**2 * mean_inverse, 1 / tries**2, counts.first_transition,
        counts.probabilities(counts.count), counts.reward, counts.scatter / counts.count,
        np.maximum(counts.next_state, -1), untried, untried_gain,
        untried * (untried * visits >= _SURPRISING), counts.count / counts.count.sum(),
    )  # fmt: skip


def _writable(*arrays: Any) -> Chain:
    """So that one compiled kernel serves every chain."""
    return Chain(*map(np.array, arrays))


def without_traps(chain: Chain) -> Chain:
    """Where the target would never end an episode, nothing is known of it."""
    choice = np.repeat(np.arange(len(chain.target)), np.diff(chain.first_outcome))
    taken = (chain.target[choice] > 0) & (chain.probability > 0)
    trapped = endless(chain.untried > 0, chain.row_of[choice[taken]], chain.successor[taken])
    free = ~trapped[chain.row_of]
    untried, untried_gain, lost = (
        np.where(trapped, 1.0, each) for each in (chain.untried, chain.untried_gain, chain.lost)
    )
    return chain._replace(
        target=chain.target * free, gain=chain.gain * free, untried=untried,
        untried_gain=untried_gain, lost=lost,
    )  # fmt: skip
