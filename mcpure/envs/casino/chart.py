"""A strategy as players write it: three grids of hands against the dealer's card."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Literal

from attrs import evolve, field, frozen

from mcpure.core.checks import brief, counted
from mcpure.core.estimate import Estimate
from mcpure.core.policy import FixedPolicy
from mcpure.envs.casino.rules import DECLINE, DOUBLE, HIT, INSURE, SPLIT, STICK, SURRENDER, State

Play = tuple[str, ...]
"""Actions in order of preference, such as (DOUBLE, HIT): the first that is legal is taken."""


@frozen(order=True, repr=False, cache_hash=True)
class Cell:
    """A square of a chart. An ace is 1.

    >>> Cell("hard", 16, 10), Cell("pair", 1, 6)
    (hard 16 v 10, A,A v 6)
    """

    grid: Literal["hard", "soft", "pair", "insurance"]
    hand: int
    """The total, or the value of one card of a pair."""
    dealer_card: int

    def __repr__(self) -> str:
        if self.grid == "insurance":
            return "insurance"
        card, up_card = ("A" if value == 1 else value for value in (self.hand, self.dealer_card))
        hand = f"{card},{card}" if self.grid == "pair" else f"{self.grid} {self.hand}"
        return f"{hand} v {up_card}"


INSURANCE = Cell("insurance", 0, 1)


def cell_of(state: State) -> Cell | None:
    """Where a chart decides a state; None if there is no choice to make.

    A pair that may no longer be split is played as its total.
    """
    if len(state.actions) == 1:
        return None
    if INSURE in state.actions:
        return INSURANCE
    if SPLIT in state.actions:
        return Cell("pair", 1 if state.usable_ace else state.player_sum // 2, state.dealer_card)
    return Cell("soft" if state.usable_ace else "hard", state.player_sum, state.dealer_card)


def first_legal(play: Play, actions: tuple[str, ...]) -> str:
    """The action that a play comes to. Failing all, it is to stick, or to decline insurance."""
    return next(action for action in (*play, STICK, DECLINE) if action in actions)


_ON_A_TOTAL = STICK, HIT, DOUBLE, SURRENDER
_GRIDS = {  # The hands that each has, and its actions.
    "hard": (range(4, 22), _ON_A_TOTAL),
    "soft": (range(12, 22), _ON_A_TOTAL),
    "pair": (range(1, 11), (*_ON_A_TOTAL, SPLIT)),
}


def _play(actions: Play | list[str]) -> Play:
    return tuple(actions) if isinstance(actions, list) else actions


def _expect_playable(cell: Cell, play: Play) -> None:
    """A cell that no hand comes to, or an action that is never legal, would silently do nothing."""
    if not isinstance(cell, Cell) or not isinstance(play, tuple):
        raise TypeError(
            "expected a Cell and a tuple of actions, such as (DOUBLE, HIT), "
            f"not {brief(cell)} and {brief(play)}"
        )
    hands, actions = _GRIDS.get(cell.grid, ((), (DECLINE, INSURE)))
    if cell != INSURANCE and not (cell.hand in hands and cell.dealer_card in range(1, 11)):
        raise ValueError(
            f"no chart has the cell {(cell.grid, cell.hand, cell.dealer_card)}. There are 'hard' 4 "
            "to 21, 'soft' 12 to 21 and 'pair' 1 to 10, against 1 to 10; an ace is 1"
        )
    if not play or not all(action in actions for action in play):
        raise ValueError(f"the play for {cell} is {brief(play)}; expected some of {actions}")
    if set(play) <= {DOUBLE, SURRENDER}:
        raise ValueError(
            f"the play for {cell} is {play}, which is not always legal; "
            f"say what to do otherwise, as in {(*play, HIT)}"
        )


@frozen(repr=False)
class Index:
    """A play that replaces the chart's own, at or beyond a true count."""

    cell: Cell
    play: Play = field(converter=_play)
    true_count: int
    above: bool = True
    """Whether the play is made at this count and above, or at this count and below."""
    crossing: Estimate | None = field(default=None, eq=False)
    """If it was learned: the true count, not rounded, at which the two plays are equally good."""
    worth: float = field(default=0.0, eq=False)
    """If it was learned: what it adds to the return of a round, at a flat bet."""

    def __attrs_post_init__(self) -> None:
        _expect_playable(self.cell, self.play)
        if type(self.true_count) is not int:
            raise TypeError(f"an index's true count is an int, not {brief(self.true_count)}")

    def applies(self, true_count: int) -> bool:
        return true_count >= self.true_count if self.above else true_count <= self.true_count

    def __repr__(self) -> str:
        side = "more" if self.above else "less"
        return f"{self.cell}: {' or else '.join(self.play)} at {self.true_count:+d} or {side}"


def _entries(
    plays: Mapping[Cell, Play] | Iterable[tuple[Cell, Play]],
) -> tuple[tuple[Cell, Play], ...]:
    entries = {cell: _play(play) for cell, play in dict(plays).items()}
    for cell, play in entries.items():
        _expect_playable(cell, play)
    return tuple(sorted(entries.items()))


@frozen(repr=False, slots=False)
class Chart(FixedPolicy):
    """A policy for any rules, given as {cell: play}.

    Unless a cell says otherwise, insurance is declined, a pair is played as its total, and the two
    totals that only pairs make, hard 4 and soft 12, are hit.

    >>> chart = Chart({Cell("hard", 11, 6): ("double", "hit")})
    >>> chart(State(11, 6, False, False, ("stick", "hit")))
    'hit'
    """

    entries: tuple[tuple[Cell, Play], ...] = field(converter=_entries)
    indices: tuple[Index, ...] = field(default=(), converter=tuple[Index, ...])
    """Where several of a cell's apply, the one for the farthest count is played."""
    name: str = field(default="", eq=False, kw_only=True)

    @property
    def plays(self) -> Mapping[Cell, Play]:
        return MappingProxyType(self._plays)

    @cached_property
    def _plays(self) -> dict[Cell, Play]:
        return {INSURANCE: (DECLINE,)} | dict(self.entries)

    @cached_property
    def _indices(self) -> dict[Cell, list[Index]]:
        by_cell: dict[Cell, list[Index]] = {}
        for index in sorted(self.indices, key=lambda i: -i.true_count if i.above else i.true_count):
            by_cell.setdefault(index.cell, []).append(index)
        return by_cell

    def with_indices(self, indices: Iterable[Index]) -> Chart:
        """This chart, for a player who counts."""
        listed = tuple(indices)
        return evolve(self, indices=listed, name=f"{self!r} with {len(listed)} indices")

    def play(self, cell: Cell, true_count: int | None = None) -> Play:
        """What the chart says in a cell."""
        for index in self._indices.get(cell, ()):
            if true_count is None:
                raise ValueError(
                    "a chart with indices needs a true count: play it on "
                    "casino.Casino(rules, casino.HI_LO), or on a game with your own count"
                )
            if index.applies(true_count):
                return index.play
        if cell in self._plays:
            return self._plays[cell]
        if cell.grid == "pair":
            total = ("soft", 12) if cell.hand == 1 else ("hard", 2 * cell.hand)
            return self.play(Cell(*total, cell.dealer_card), true_count)  # type: ignore[arg-type]
        if (cell.grid, cell.hand) in (("hard", 4), ("soft", 12)):
            return (HIT,)
        raise ValueError(f"the chart has no play for {cell}")

    def __call__(self, state: State) -> str:
        if not isinstance(state, tuple) or len(state) != len(State._fields):
            raise TypeError(f"a chart plays casino.Casino(...), which has no state {brief(state)}")
        state = State(*state)  # A log gives plain tuples.
        cell = cell_of(state)
        if cell is None:
            return state.actions[0]
        return first_legal(self.play(cell, state.true_count), state.actions)

    def __repr__(self) -> str:
        return self.name or f"Chart({counted(len(self.entries), 'cell')})"
