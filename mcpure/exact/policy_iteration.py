"""Policy iteration among the policies that end."""

from functools import partial

import numpy as np

from mcpure.core.checks import brief
from mcpure.core.environment import EndlessEpisodeError
from mcpure.core.record import Codes, Flags, Floats, Ints
from mcpure.exact.lookahead import TIE, Lookahead
from mcpure.jit.compiling import kernel
from mcpure.tabular import graph
from mcpure.tabular.argmax import argmax_by_group
from mcpure.tabular.bellman import chain_of
from mcpure.tabular.chain import Chain, too_long_to_compute
from mcpure.tabular.fixed_point import NEGLIGIBLE, unsigned
from mcpure.tabular.policy import TabularPolicy
from mcpure.tabular.table import Table

_SWEEPS = 8
_RARE = 1e-8
_NO_END = "use a gamma below 1, mc.discounted(gamma) or a time limit"


@kernel
def _sweep(
    first_choice: Ints, reward: Floats, first: Codes, column: Codes, weight: Floats, order: Ints,
    gamma: float, margin: Floats, v: Floats, chosen: Ints,
) -> bool:  # fmt: skip
    """Improve rows in place, so that news crosses the table in one pass; say if a choice changed.

    Only a strict gain changes a choice, which keeps a policy that ends from coming to loop.
    """
    changed = False
    for row in order:
        value, best = v[row], chosen[row]
        for choice in range(np.uint64(first_choice[row]), np.uint64(first_choice[row + 1])):
            later = 0.0
            for j in range(first[choice], first[choice + np.uint64(1)]):
                later += weight[j] * v[column[j]]
            q = reward[choice] + gamma * later
            if q > value + margin[row]:
                value, best = q, np.int64(choice)
        changed |= best != chosen[row]
        v[row], chosen[row] = value, best
    return changed


def _heading_for_the_end(table: Table, gamma: float) -> tuple[Ints, Floats]:
    """A policy that surely ends wherever one can, and each row's fewest steps to do so."""
    safe = np.ones(len(table.row_of), np.bool_)
    while True:
        steps = graph.distances(*graph.backward(table.rows, *table.edges(safe)))
        after = np.append(steps, -1)[table.successor]
        still = safe & (table.per_choice(np.isinf(after)) == 0)
        if gamma < 1 or (still == safe).all():
            break
        safe = still
    nearer = after < steps[table.row_of[table.choice_of]]
    progress = table.per_choice(nearer)
    return argmax_by_group(progress * safe, table.first_choice), steps


def _sizes(table: Table, chain: Chain, probability: Floats, v: Floats) -> Floats:
    """By row: what the policy would be worth if every reward counted as positive."""
    rewards = table.reward[(probability > 0)[table.choice_of]]
    sizes = np.abs(v)
    if rewards.min() < 0 < rewards.max():
        absolute = table.per_row(probability * table.per_choice(np.abs(table.reward)))
        sizes = chain.values(absolute, sizes, digits=4)
    floor: float = NEGLIGIBLE / TIE * np.abs(rewards).max()
    return sizes + floor


def _first_state(table: Table, rows: Flags) -> str:
    return brief(table.state(int(rows.argmax())))


def policy_iteration(lookahead: Lookahead) -> tuple[Floats, Floats, Ints]:
    """By row: the best value, its size, and a choice that attains it.

    It first goes by the rounding of the largest value, and at the last by each row's own.
    """
    table, gamma = lookahead.table, lookahead.gamma
    chosen, steps = _heading_for_the_end(table, gamma)
    defined = np.isfinite(steps) | (gamma < 1)
    if (trapped := ~defined & (table.initial > 0)).any():
        raise EndlessEpisodeError(
            f"no policy is sure to end an episode from state {_first_state(table, trapped)}, "
            f"so there is no return at gamma=1; {_NO_END}"
        )
    # Nearest the end first, then farthest from the start first: rewards may lie either way.
    orders = np.argsort(steps, kind="stable")[: defined.sum()], np.flatnonzero(defined)[::-1].copy()
    sweep = partial(_sweep, table.first_choice, lookahead.reward, *unsigned(lookahead.leads))
    guess, sweeps = None, _SWEEPS if table.rows < 1000 else 8 * _SWEEPS
    finely = False
    while True:
        probability = np.bincount(chosen[defined], minlength=len(table.row_of)).astype(float)
        may_loop = gamma == 1 and table.repeats
        if may_loop and (looping := TabularPolicy(table, probability).endless & defined).any():
            raise EndlessEpisodeError(
                "a policy can earn without limit by never ending, from state "
                f"{_first_state(table, looping)}; {_NO_END}"
            )
        chain = chain_of(table, probability, gamma)
        guess = chain.values(table.expected_reward[chosen] * defined, guess, rough=not finely)
        if np.isnan(guess).any():
            raise too_long_to_compute()
        if finely:
            margin = TIE * (sizes := _sizes(table, chain, probability, guess))
        else:
            noise = np.abs(lookahead.q(guess)[chosen] - guess)[defined].max()
            margin = np.full(table.rows, max(4 * noise, TIE / 100 * np.abs(guess).max()))
        v = np.where(defined, guess, -np.inf)
        if not sweep(orders[0], gamma, margin, better := v.copy(), chosen):
            if finely:
                return v, sizes, chosen
            finely = True
            continue
        for turn in range(1, sweeps):
            if not sweep(orders[turn % 2], gamma, margin, better, chosen):
                break
        else:
            sweeps *= 2
        guess = np.where(defined, better, 0)


def expect_no_hidden_gain(table: Table, gamma: float, v: Floats, tied: Flags, chosen: Ints) -> None:
    """Refuse if going round a loop of `tied` choices, until something rare happens, might pay.

    Each round gains too little to be told from a tie, but all of them together may gain much.
    """
    rare = table.probability < _RARE
    if gamma < 1 - _RARE or not rare.any():
        return
    here, there = table.edges()
    looping = tied & np.isfinite(v)[table.row_of] & (table.per_choice(here != there) >= _RARE)
    while True:  # Drop the choices that can leave their loop in a common way.
        common = looping[table.choice_of] & ~rare
        inner = common & (there >= 0)
        loop = np.append(graph.components(table.rows, here[inner], there[inner]), -1)
        leaves = table.per_choice(common & (loop[here] != loop[there])) > 0
        if not leaves.any():
            break
        looping &= ~leaves
    with np.errstate(invalid="ignore"):
        gains = table.reward + np.append(v, 0)[there] - v[here] > TIE * np.abs(v[here])
    untried = looping.copy()
    untried[chosen] = False
    hopeful = table.per_row(looping & (table.per_choice(rare & gains) > 0)) > 0
    if (hidden := hopeful & np.isin(loop[:-1], loop[table.row_of[untried]])).any():
        raise ValueError(
            f"the best action in state {_first_state(table, hidden)} cannot be told: it may pay "
            f"to go round a loop until an outcome of probability below {_RARE:g} comes, and each "
            f"round gains less than rounding hides. Make that outcome likelier, or {_NO_END}"
        )
