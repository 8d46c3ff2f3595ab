"""One pipeline over many seeds."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import attrs
from attrs import evolve, frozen
from toolz import pipe

from mcpure.atomic import writable
from mcpure.core import checks
from mcpure.progress import Progress
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run
from mcpure.sampling.task import task_of
from mcpure.stages.checkpoints import CheckpointFile
from mcpure.stages.resumable import ResumableStage
from mcpure.stages.workers import as_executor, as_workers, in_order
from mcpure.tabular.index import EMPTY_INDEX, Index
from mcpure.tabular.table import Table

Stage = Callable[[Any], Any]


def _takes_a_seed(stage: Any) -> bool:
    return attrs.has(type(stage)) and hasattr(stage, "seed")


def _run(environment: object, stages: tuple[Any, ...], seed: int) -> Any:
    stages = evolve(stages[0], seed=seed), *stages[1:]
    return pipe(environment, *(_with_own_files(stage, seed) for stage in stages))


def _with_own_files(stage: Any, seed: int) -> Any:
    """A stage that writes run.mcpure writes each seed apart, as run.seed0.mcpure and so on."""
    changes = {}
    for each in attrs.fields(type(stage)) if attrs.has(type(stage)) else ():
        value: Any = getattr(stage, each.name, None)
        if each.converter is writable:
            changes[each.name] = _seeded_path(value, seed)
        elif isinstance(value, ResumableStage | CheckpointFile):
            changes[each.name] = _with_own_files(value, seed)
    return evolve(stage, **changes) if changes else stage


def _seeded_path(path: Path, seed: int) -> Path:
    ending = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    return path.with_name(f"{path.name.removesuffix(ending)}.seed{seed}{ending}")


def _with(result: Any, table: Table | None, index: Index) -> Any:
    """A `Run` or a `Prediction` with another table and index."""
    origin = evolve(result.origin, table=table)
    if isinstance(result, Run):
        return evolve(result, origin=origin, index=index)
    now = evolve(result.statistics, index=index)
    if result.resume_point is result.statistics:
        return Prediction(origin, now, now)
    return Prediction(origin, now, result.resume_point and evolve(result.resume_point, index=index))


@frozen
class _Bare:
    """A result on its way back from a worker, less the table that the receiver already has."""

    result: Prediction | Run
    unrolled: bool


def _run_elsewhere(table: Any, stages: tuple[Any, ...], seed: int) -> Any:
    result = _run(table, stages, seed)
    if isinstance(result, Prediction | Run) and (own := result.origin.table) is not None:
        unrolled = own.copies > table.copies
        if own == (table.unrolled() if unrolled else table):
            return _Bare(_with(result, None, EMPTY_INDEX), unrolled)
    return result


@frozen(init=False)
class repeat:
    """The stage that runs `stages` once for each seed, and gives the results as a tuple.

    The first stage is `mc.play`, `mc.control` or `mc.compare`, whose own seed is replaced.
    `seeds` is the seeds, or how many to take from 0 on. End with a stage that picks out what you
    need, to keep less than whole results.

    >>> from mcpure import first_visit, play
    >>> from mcpure.envs.blackjack import Blackjack, stick_at
    >>> len(repeat(play(stick_at(20), episodes=100), first_visit(), seeds=3)(Blackjack()))
    3
    """

    stages: tuple[Stage, ...]
    seeds: tuple[int, ...]
    workers: int | None
    executor: Executor | None

    def __init__(
        self,
        *stages: Stage,
        seeds: int | Iterable[int],
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> None:
        if not stages or not _takes_a_seed(stages[0]) or not all(map(callable, stages)):
            raise TypeError(
                "mc.repeat expects stages that begin with mc.play(...), mc.control(...) or "
                f"mc.compare(...), not {checks.brief(stages)}"
            )
        listed = seeds if isinstance(seeds, Iterable) else range(checks.whole("seeds", seeds))
        numbers = tuple(checks.whole("a seed", seed) for seed in listed)
        if len(set(numbers)) < len(numbers):
            raise ValueError(f"seeds must differ, or runs are copies: {checks.brief(numbers)}")
        self.__attrs_init__(stages, numbers, as_workers(workers), as_executor(executor))

    def __call__(self, environment: Any) -> tuple[Any, ...]:
        prepared = task_of(environment, "mc.repeat")
        task = prepared.environment
        workers = self.workers if prepared.releases_gil or self.executor else 1
        run = _run_elsewhere if self.executor and isinstance(task, Table) else _run
        results, unrolled = [], cache(Table.unrolled)
        each = in_order(partial(run, task, self.stages), self.seeds, workers, self.executor)
        with Progress(len(self.seeds), "runs") as progress, closing(each):
            for result in each:
                if isinstance(result, _Bare) and isinstance(task, Table):
                    table = unrolled(task) if result.unrolled else task
                    result = _with(result.result, table, table.index)
                results.append(result)
                progress.advance(1)
        return tuple(results)
