"""What a chart costs beside basic strategy, and in which cells.

A policy's regret is the sum, over the decisions that it meets, of what each loses if the best
policy plays on from there. So rounds are played by the chart, and each trial goes on by basic
strategy.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import evolve, frozen

from mcpure.casino.chart_file import expect_plain_chart
from mcpure.casino.strategy import basic_strategy
from mcpure.casino.study import Square, Study
from mcpure.core import checks
from mcpure.core.estimate import Estimate
from mcpure.core.record import Floats
from mcpure.envs.casino.chart import Cell, Chart, Play
from mcpure.envs.casino.game import Casino, expect_rules
from mcpure.envs.casino.rules import Rules
from mcpure.progress import Progress
from mcpure.stages.workers import as_workers, in_order
from mcpure.tabular.automaton import DECIDE
from mcpure.tabular.infinite_deck import edge_probabilities

CLOSE = 0.01
"""A call is close if another action loses less than this share of the bet."""
FEWEST_ROUNDS = 100_000
_PARTS = 20
"""Independent runs, whose scatter gives the errors."""


@frozen(repr=False)
class Alternative:
    """A play other than basic strategy's in one cell, and what it loses."""

    cell: Cell
    play: Play
    best: Play
    gap: Estimate
    """On a hand where the two differ. It is NaN if no round came to one."""
    cost: Estimate
    """For each round, given how often the chart comes to such a hand."""

    def __repr__(self) -> str:
        play, best = (" or else ".join(each) for each in (self.play, self.best))
        return f"{self.cell}: {play} loses {self.gap:.2g} to {best}, or {self.cost:.2g} a round"


@frozen(repr=False)
class Judgement:
    """A chart beside basic strategy. With an infinite deck, every figure is exact."""

    chart: Chart
    rules: Rules
    cost: Estimate
    """How much less a round returns than with basic strategy. The mistakes' costs sum to it."""
    mistakes: tuple[Alternative, ...]
    """The chart's plays that are not basic strategy's, the costliest first."""
    close_calls: tuple[Alternative, ...]
    """The second-best plays that lose less than a hundredth of the bet, the closest first."""

    def report_items(self) -> list[Any]:
        from mcpure.casino.page import of_judgement  # Altair is slow to load.

        return of_judgement(self)

    def __repr__(self) -> str:
        mistakes = checks.counted(len(self.mistakes), "mistake")
        return f"Judgement({self.chart!r} on {self.rules!r}: {mistakes}, cost {self.cost})"


def _exactly(value: float) -> Estimate:
    """Its interval is the value alone."""
    return Estimate(value, 0.0, 0, 0, bounds=(value, value))


@frozen
class _Evidence:
    """By part and state. One part alone is exact."""

    visits: Floats
    returns: Floats
    """And then by position."""
    rounds: Floats
    """By part."""

    def ratio(self, above: Floats, over: Floats) -> Estimate:
        """Of two sums, each given by part."""
        parts, total = len(over), float(over.sum())
        if not total:
            return Estimate(math.nan, math.inf, 0, 0)
        mean = float(above.sum()) / total
        if parts == 1:
            return _exactly(mean)
        seen = int(np.count_nonzero(over))
        spread = float(((above - mean * over) ** 2).sum())
        stderr = math.sqrt(spread * seen / (seen - 1)) / total if seen > 1 else math.inf
        return Estimate(mean, stderr, round(total), seen)

    def losses(self, square: Square, play: Play, best: Play) -> tuple[Floats, Floats]:
        """By part: what `play` loses in all, and on how many hands it is not `best`."""
        own, right = np.array(square.positions(play)), np.array(square.positions(best))
        states, own, right = (each[own != right] for each in (square.states, own, right))
        lost = self.returns[:, states, right] - self.returns[:, states, own]
        return lost.sum(axis=1), self.visits[:, states].sum(axis=1)

    def alternative(self, cell: Cell, square: Square, play: Play, best: Play) -> Alternative:
        lost, hands = self.losses(square, play, best)
        return Alternative(cell, play, best, self.ratio(lost, hands), self.ratio(lost, self.rounds))


def _exact(study: Study, chart: Chart) -> _Evidence:
    """What the trials of one round come to on average, with an infinite deck."""
    automaton, (rest, bets) = study.prepared.automaton, study.guide
    deciding = automaton.kind == DECIDE
    state, there = automaton.label[deciding], automaton.successor[deciding]
    probability = edge_probabilities(automaton, study.prepared.pack.copies)
    probability[deciding] = np.eye(there.shape[1])[study.choice(chart)[state]]
    reach = np.zeros(automaton.nodes + 1)
    reach[0] = 1
    for nodes in automaton.levels[:0:-1]:
        np.add.at(reach, automaton.successor[nodes], reach[nodes, None] * probability[nodes])
    weight = reach[:-1][deciding]
    returns = np.zeros((len(automaton.index.states), there.shape[1]))
    np.add.at(
        returns, state, weight[:, None] * (rest[there] + bets[there, automaton.bet[deciding]])
    )
    visits = np.asarray(np.bincount(state, weight), float)
    return _Evidence(visits[None], returns[None], np.ones(1))


def _sampled(
    study: Study, chart: Chart, best: Chart, each: int, seed: int, workers: int | None
) -> _Evidence:
    # Basic strategy was chosen on the first few parts of seed 0, whose luck would flatter it.
    numbers, parts = range(_PARTS, 2 * _PARTS), []
    with Progress(each * _PARTS) as progress:
        for part in in_order(study.trials(chart, each, seed, then=best), numbers, workers, None):
            parts.append(part)
            progress.advance(each)
    visits, returns, _ = map(np.array, zip(*parts, strict=True))
    return _Evidence(visits, returns, np.full(_PARTS, float(each)))


def _close_calls(study: Study, evidence: _Evidence, best: Chart) -> Iterator[Alternative]:
    for cell, square in study.squares.items():
        right = best.play(cell)
        rivals = (play for play in square.plays(study.infinite_deck_values) if play[0] != right[0])
        tried = (evidence.alternative(cell, square, play, right) for play in rivals)
        # A gap whose error is as large as that says nothing about how close the call is.
        if close := [each for each in tried if each.gap < CLOSE and each.gap.stderr < CLOSE / 2]:
            yield min(close, key=lambda each: each.gap.mean)


def judge(
    chart: Chart,
    rules: Rules = Rules(),
    *,
    rounds: int = 2_000_000,
    seed: int = 0,
    workers: int | None = None,
) -> Judgement:
    """What a chart costs under these rules beside basic strategy, cell by cell.

    It is exact for an infinite deck. For a shoe, the chart plays so many `rounds`, each from a
    fresh shoe as for basic strategy, and at each decision every action is tried on the same cards.
    """
    expect_plain_chart(chart, "judge")
    expect_rules(rules)
    each = checks.whole("rounds", rounds, FEWEST_ROUNDS) // _PARTS
    seed, workers = checks.as_seed(seed), as_workers(workers)
    study = Study(Casino(evolve(rules, cut=0)))
    plays = {cell: chart.play(cell) for cell in study.squares}
    best = basic_strategy(rules)
    if rules.decks is None:
        evidence = _exact(study, chart)
    else:
        evidence = _sampled(study, chart, best, each, seed, workers)
    mistakes, lost = [], np.zeros_like(evidence.rounds)
    for cell, square in study.squares.items():
        play, right = plays[cell], best.play(cell)
        if square.positions(play) != square.positions(right):
            mistakes.append(evidence.alternative(cell, square, play, right))
            lost += evidence.losses(square, play, right)[0]
    return Judgement(
        chart,
        rules,
        evidence.ratio(lost, evidence.rounds) if mistakes else _exactly(0.0),
        tuple(sorted(mistakes, key=lambda each: -each.cost.mean)),
        tuple(sorted(_close_calls(study, evidence, best), key=lambda each: each.gap.mean)),
    )
