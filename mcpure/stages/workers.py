"""Running tasks on threads or on any executor, with results in a fixed order."""

import os
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from itertools import chain
from typing import Any, TypeVar

from attrs import field

from mcpure.core.checks import brief

J = TypeVar("J")
R = TypeVar("R")

_own = threading.local()

_TRAVELLING = (
    "a simulator, and a policy that a worker has to call, travel by pickle: define their functions "
    "at the top level of a module, or use a Dask executor, which also takes lambdas"
)


def expect_executor(_: object, __: object, executor: object) -> None:
    """An attrs validator."""
    if executor is not None and not isinstance(executor, Executor):
        hint = "; for Dask, pass client.get_executor()" * hasattr(executor, "get_executor")
        raise TypeError(
            f"executor must be a concurrent.futures.Executor, not {brief(executor)}{hint}"
        )


def executor_field() -> Any:
    return field(default=None, validator=expect_executor)


def stop_if_abandoned() -> None:
    """On one of our own threads, end a task whose result nobody waits for, as after Ctrl-C."""
    if hasattr(_own, "abandoned") and _own.abandoned.is_set():
        raise CancelledError


def in_order(
    task: Callable[[J], R], jobs: Iterable[J], workers: int | None, executor: Executor | None
) -> Generator[R, None, None]:
    """`map(task, jobs)`, with at most four jobs in flight for each worker."""
    if executor is None and (workers or 1) == 1:
        yield from map(task, jobs)
        return
    abandoned = threading.Event()
    pool = executor or ThreadPoolExecutor(
        workers, "mcpure", setattr, (_own, "abandoned", abandoned)
    )
    most = 4 * (workers or max(os.cpu_count() or 1, 8))
    waiting: deque[J] = deque()
    futures: deque[Future[R]] = deque()
    remaining = iter(jobs)

    def oldest() -> R:
        while not futures[0].done():
            # Waking for every short job would take a core from a worker, so let a few pile up.
            ahead = futures[len(futures) // 2]
            wait([futures[0] if ahead.done() else ahead], timeout=0.05)
        error = futures[0].exception()
        if executor is not None and "pickle" in str(error):
            error.add_note(_TRAVELLING)  # type: ignore[union-attr]
        result = futures[0].result()
        waiting.popleft()
        futures.popleft()
        return result

    try:
        for job in remaining:
            waiting.append(job)
            futures.append(pool.submit(task, job))
            if len(futures) >= most:
                yield oldest()
        while futures:
            yield oldest()
    except BrokenExecutor as error:
        warnings.warn(f"the executor broke, so the rest runs here: {error}", stacklevel=2)
        yield from map(task, chain(waiting, remaining))
    finally:
        abandoned.set()
        for future in futures:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=not futures)
