"""Local threads, local processes and Dask clusters behind one interface."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar, cast

from worel.utils.sources import get_display_name
from worel.utils.threads import DaemonAwareExecutor

logger = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")

_PENDING_TASKS_PER_WORKER = 2
_RESUME_ADVICE = "Finished shards are kept: run the same job again to resume."


def _get_argument(argument: object) -> object:
    return argument


@dataclass(frozen=True)
class WorkerPool:
    """An executor for a job's tasks.

    Attributes:
        executor: Runs the tasks.
        count_workers: Returns the current number of workers, which varies in a cluster.
        share_argument: Returns a task argument that stands for its own, and is sent to each worker only once.
    """

    executor: Executor
    count_workers: Callable[[], int]
    share_argument: Callable[[object], object] = _get_argument

    def map_unordered(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield each `function(shared, item)` as it completes, consuming only enough `items` to occupy the workers."""
        reference = cast(Shared, self.share_argument(shared))
        pending: set[Future[Result]] = set()

        def collect_results(max_pending_count: int) -> Iterator[Result]:
            while len(pending) > max_pending_count:
                for future in wait(pending, return_when=FIRST_COMPLETED).done:
                    pending.remove(future)
                    yield future.result()

        for item in items:
            pending.add(self.executor.submit(function, reference, item))
            yield from collect_results(_PENDING_TASKS_PER_WORKER * self.count_workers())
        yield from collect_results(0)


@contextmanager
def open_thread_pool(thread_count: int) -> Iterator[WorkerPool]:
    """Yield a pool of threads, for tasks that release the GIL."""
    executor = DaemonAwareExecutor(thread_count)
    try:
        yield WorkerPool(executor, lambda: thread_count)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def open_process_pool(process_count: int) -> Iterator[WorkerPool]:
    """Yield a pool of processes, or of one thread if one process suffices or this one cannot have children."""
    # The workers of a multiprocessing.Pool are daemons.
    if process_count == 1 or multiprocessing.current_process().daemon:
        with open_thread_pool(1) as pool:
            yield pool
        return
    # Forking a process that has threads can deadlock, and the children would inherit the directory lock.
    context = multiprocessing.get_context("spawn")
    executor = ProcessPoolExecutor(process_count, context, initializer=_initialize_worker_process)
    try:
        yield WorkerPool(executor, lambda: process_count)
    except BrokenProcessPool as error:
        raise RuntimeError(
            "a parsing process terminated unexpectedly. Either it ran out of memory (reduce workers), or the "
            f'calling script lacks an `if __name__ == "__main__":` guard. {_RESUME_ADVICE}'
        ) from error
    finally:
        executor.shutdown(cancel_futures=True)


def _initialize_worker_process() -> None:
    """Make this process exit without a traceback on SIGINT, and when its parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def open_dask_pool(scheduler: str) -> Iterator[WorkerPool]:
    """Yield a cluster's workers. Dask reschedules a dead worker's tasks, and delivers each result once."""
    from distributed import Client, KilledWorker

    display_name = get_display_name(scheduler)
    with Client(scheduler, set_as_default=False) as client:

        def count_threads() -> int:
            return sum(client.nthreads().values())

        if not count_threads():
            logger.warning("waiting for a worker to join the Dask scheduler at %s", display_name)
        # Unlike scattered data, the result of a task is recomputed if the workers that hold it die.
        share_argument = partial(client.submit, _get_argument, pure=False)
        try:
            yield WorkerPool(client.get_executor(pure=False), count_threads, share_argument)
        except (KilledWorker, CancelledError) as error:
            raise RuntimeError(
                f"the Dask cluster at {display_name} failed to parse a shard ({error!r}). {_RESUME_ADVICE}"
            ) from error
