"""A deck game as a task. It is always dealt card by card: any table is for exact values only."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

from attrs import frozen

from mcpure.core.deck_game import DeckGame
from mcpure.core.environment import Bounds
from mcpure.core.policy import AnyPolicy, FixedPolicy
from mcpure.provenance.fingerprint import digest
from mcpure.sampling.deck.interaction import DeckInteraction
from mcpure.sampling.deck.prepared import Prepared, prepare
from mcpure.sampling.deck.sampler import DeckSampler
from mcpure.sampling.interaction import AnyAgent, Interaction
from mcpure.sampling.task import Sampler, Task, task_of
from mcpure.tabular.automaton import is_built_in
from mcpure.tabular.infinite_deck import DeckTable, NoTableError, table_of
from mcpure.tabular.policy import tabulate_policy
from mcpure.tabular.table import Table


@frozen(eq=False, slots=False)
class DeckTask(Task):
    game: DeckGame[Any]
    prepared: Prepared

    @property
    def environment(self) -> DeckTask:
        return self

    @property
    def name(self) -> str:
        return repr(self.game)[:300]

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.prepared.automaton.digest, *self.prepared.pack)

    @cached_property
    def table(self) -> Table | None:
        with suppress(NoTableError):
            return table_of(self.game, self.prepared.automaton)
        return None

    def return_bounds(self, gamma: float) -> Bounds:
        return self.prepared.automaton.bounds

    def sampler(self, policy: AnyPolicy, episodes: int, max_steps: int | None) -> Sampler:
        if isinstance(policy, FixedPolicy):
            return _remembered_sampler(self, policy)
        return _sampler(self, policy)

    def interaction(self, agent: AnyAgent, seed: int, chosen_starts: bool) -> Interaction:
        if chosen_starts and not self.prepared.pack.infinite:
            raise ValueError(
                f"{self.name} deals from a shoe, whose cards depend on how the round began, so it "
                "cannot start at chosen pairs. Use an infinite deck, or the default learner"
            )
        return DeckInteraction(self.prepared, agent, seed)


def _sampler(task: DeckTask, policy: AnyPolicy) -> DeckSampler:
    probability = task.prepared.probabilities(policy)
    behaviour = None if task.table is None else tabulate_policy(task.table, policy)
    return DeckSampler.of(task.prepared, probability, behaviour)


def _task(game: DeckGame[Any]) -> DeckTask:
    return DeckTask(game, prepare(game))


_remembered_sampler, _remembered_task = lru_cache(maxsize=2)(_sampler), lru_cache(maxsize=2)(_task)


@task_of.register(DeckGame)
def deck_task(game: DeckGame[Any], stage: str = "") -> DeckTask:
    return (_remembered_task if is_built_in(game) else _task)(game)


@task_of.register
def _(task: DeckTask, stage: str) -> Task:
    return task


@task_of.register
def _(table: DeckTable, stage: str) -> Task:
    return deck_task(table.game)
