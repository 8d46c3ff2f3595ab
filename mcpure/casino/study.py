"""What finding a strategy and finding its indices share: a chart's cells, and trials of plays."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from itertools import permutations

import numpy as np
from attrs import frozen
from toolz import groupby

from mcpure.core.record import Floats, Ints
from mcpure.envs.casino.chart import Cell, Chart, Play, cell_of, first_legal
from mcpure.envs.casino.game import Casino
from mcpure.envs.casino.rules import DOUBLE, HIT, STICK, SURRENDER, State
from mcpure.sampling.deck.prepared import Prepared, prepare
from mcpure.sampling.deck.trials import Guide, Positions, Trials, try_actions
from mcpure.tabular.automaton import DECIDE
from mcpure.tabular.infinite_deck import bet_values, edge_probabilities, optimal_values


@frozen
class Square:
    """The states that one cell decides: their numbers in the automaton, and their actions."""

    states: Ints
    actions: tuple[tuple[str, ...], ...]

    def positions(self, play: Play) -> tuple[int, ...]:
        """By state: where the action that `play` comes to is among its actions."""
        return tuple(legal.index(first_legal(play, legal)) for legal in self.actions)

    def plays(self, values: Floats) -> list[Play]:
        """Every distinct way to play the cell, each in its shortest spelling.

        One that could be illegal under other rules ends with the better, by `values`, of hitting
        and sticking.
        """
        every = list(dict.fromkeys(action for legal in self.actions for action in legal))
        found: dict[tuple[int, ...], Play] = {}
        for order in permutations(every):
            used = {first_legal(order, legal) for legal in self.actions}
            play = tuple(action for action in order if action in used)
            if play[-1] in (DOUBLE, SURRENDER):
                play += max([(STICK,), (HIT,)], key=lambda last: self.total(last, values))
            found.setdefault(self.positions(play), play)
        return list(found.values())

    def total(self, play: Play, values: Floats) -> float:
        """The sum of `values`, by state and position, over what `play` does."""
        return float(values[self.states, self.positions(play)].sum())


@frozen(slots=False)
class Study:
    """A game, ready for trials."""

    game: Casino

    @cached_property
    def prepared(self) -> Prepared:
        return prepare(self.game)

    @cached_property
    def guide(self) -> Guide:
        automaton = self.prepared.automaton
        probability = edge_probabilities(automaton, self.prepared.pack.copies)
        bets = bet_values(automaton, probability)
        return Guide(optimal_values(automaton, probability, bets), bets)

    @cached_property
    def squares(self) -> dict[Cell, Square]:
        index = self.prepared.automaton.index
        states: Iterable[State | None] = index.states  # type: ignore[assignment]
        cells = [state and cell_of(state) for state in states]
        return {
            cell: Square(np.array(numbers), tuple(index.legal[n] for n in numbers))  # type: ignore[misc]
            for cell, numbers in groupby(cells.__getitem__, range(len(cells))).items()
            if cell is not None
        }

    @cached_property
    def infinite_deck_values(self) -> Floats:
        """By state and position: the optimal Q, averaged over the state's nodes."""
        automaton, (rest, bets) = self.prepared.automaton, self.guide
        deciding = automaton.kind == DECIDE
        there, state = automaton.successor[deciding], automaton.label[deciding]
        sums = np.zeros((len(automaton.index.states), there.shape[1]))
        np.add.at(sums, state, rest[there] + bets[there, automaton.bet[deciding]])
        values: Floats = sums / np.bincount(state)[:, None]
        return values[:, : max(map(len, automaton.index.legal))]

    def trials(
        self, chart: Chart, rounds: int, seed: int, then: Chart | None = None
    ) -> Callable[[int], Trials]:
        """By part: try every action at each decision that `chart` meets.

        A trial goes on by the chart `then`, which by default is the same.
        """
        policy = Positions(self.choice(chart), self.choice(then or chart))
        return partial(try_actions, self.prepared, self.guide, policy, rounds, seed)

    def choice(self, chart: Chart) -> Ints:
        """By state of the automaton: the position of the action that `chart` takes."""
        positions = np.zeros(len(self.prepared.automaton.index.states), np.int64)
        for cell, square in self.squares.items():
            positions[square.states] = square.positions(chart.play(cell))
        return positions
