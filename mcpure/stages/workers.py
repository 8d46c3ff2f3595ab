"""Running tasks on threads or on any executor, with results in a fixed order."""

import os
import threading
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from functools import partial
from itertools import chain
from typing import TypeVar

from mcpure.core.checks import brief, whole
from mcpure.progress import abandoned

J = TypeVar("J")
R = TypeVar("R")

_TRAVELLING = (
    "a simulator, and a policy that a worker has to call, travel by pickle: define their functions "
    "at the top level of a module, or use a Dask executor, which also takes lambdas"
)


def as_workers(workers: float | None) -> int | None:
    return None if workers is None else whole("workers", workers, 1)


def as_executor(executor: Executor | None) -> Executor | None:
    if executor is None or isinstance(executor, Executor):
        return executor
    hint = "; for Dask, pass client.get_executor()" if hasattr(executor, "get_executor") else ""
    raise TypeError(f"executor must be a concurrent.futures.Executor, not {brief(executor)}{hint}")


def _for_this_run(nonce: str, task: Callable[[J], R], job: J) -> R:
    """Dask takes equal jobs for one, so a run would inherit those that Ctrl-C had cancelled."""
    return task(job)


def in_order(
    task: Callable[[J], R], jobs: Iterable[J], workers: int | None, executor: Executor | None
) -> Generator[R, None, None]:
    """`map(task, jobs)`, with at most four jobs in flight for each worker."""
    if executor is None and (workers or 1) == 1:
        yield from map(task, jobs)
        return
    given_up = threading.Event()
    pool = executor or ThreadPoolExecutor(workers, "mcpure", abandoned.set, (given_up,))
    task = partial(_for_this_run, uuid.uuid4().hex, task)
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
        given_up.set()
        for future in futures:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=not futures)
