"""Runs work on threads, so that exceptions and SIGINT reach the caller and no thread outlives the call."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, Future, wait
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import islice
from queue import Empty, SimpleQueue
from types import FrameType
from typing import ParamSpec, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

POLL_SECONDS = 0.1
BLOCK_ELEMENT_COUNT = 1 << 20

Item = TypeVar("Item")
Parameters = ParamSpec("Parameters")

# The BLAS thread limit is process-wide, so overlapping blocks would restore the wrong value.
_blas_lock = threading.RLock()


class DaemonAwareExecutor(Executor):
    """A thread pool whose threads inherit the daemon flag of the thread that submits to it.

    `ThreadPoolExecutor` rejects tasks once the main thread has returned, and joins its threads at exit even if a
    daemon thread started them.
    """

    def __init__(self, thread_count: int) -> None:
        self._thread_count = max(thread_count, 1)
        self._threads: list[threading.Thread] = []
        self._queue: SimpleQueue[tuple[Future, Callable[[], object]] | None] = SimpleQueue()

    def submit(
        self, fn: Callable[Parameters, Item], /, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Future[Item]:
        future: Future[Item] = Future()
        self._queue.put((future, partial(fn, *args, **kwargs)))
        if len(self._threads) < self._thread_count:
            thread = threading.Thread(target=self._run_tasks, name=f"worel_{len(self._threads)}")
            with defer_sigint():  # an unlisted thread would never be told to stop
                thread.start()
                self._threads.append(thread)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with suppress(Empty):
            while cancel_futures and (task := self._queue.get_nowait()):
                task[0].cancel()
        self._queue.put(None)
        if wait:
            for thread in self._threads:
                thread.join()

    def _run_tasks(self) -> None:
        while task := self._queue.get():
            _run_task(*task)
            del task  # an idle thread must not keep the last result in memory
        self._queue.put(None)  # stops the next thread


def count_usable_cores() -> int:
    """Return the number of cores that the affinity mask and the container quota allow."""
    from joblib import cpu_count

    return cpu_count()


def run_threads(work: Callable[[np.ndarray], None], thread_count: int, poll: Callable[[], None] = lambda: None) -> None:
    """Call `work(stop)` on `thread_count` threads, and `poll` periodically on the calling thread.

    `stop` is a one-byte array, so that kernels can read it too. `work` must return soon after it is set.
    """
    stop = np.zeros(1, np.uint8)
    with DaemonAwareExecutor(thread_count) as executor:
        try:
            running = {executor.submit(work, stop) for _ in range(thread_count)}
            while running:
                done, running = wait(running, POLL_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                poll()
        finally:
            stop[0] = 1


def run_parallel(task: Callable[[Item], object], items: Sequence[Item], workers: int) -> None:
    """Call `task` for each item, on up to `workers` threads. SIGINT waits for the calls that have started."""
    thread_count = min(int(workers), len(items))
    if thread_count <= 1:
        for item in items:
            task(item)
        return
    remaining = iter(items)

    def run_items(stop: np.ndarray) -> None:
        for item in remaining:
            task(item)
            if stop[0]:
                return

    run_threads(run_items, thread_count)


def run_on_row_blocks(task: Callable[[slice], object], table: np.ndarray, workers: int) -> None:
    """Call `task` with slices that cover the rows of `table`. NumPy releases the GIL for blocks of this size."""
    step = max(BLOCK_ELEMENT_COUNT // max(table[:1].size, 1), 1)
    blocks = [slice(start, min(start + step, len(table))) for start in range(0, len(table), step)]
    run_parallel(task, blocks, workers)


def map_ordered(jobs: Iterator[Callable[[], Item]], workers: int) -> Iterator[Item]:
    """Yield each job's result, in order. `jobs` is advanced on the calling thread, since it may run user code."""
    # The first job runs inline, so that a short call starts no thread.
    for job in islice(jobs, 1 if workers > 1 else None):
        yield job()
    # No executor spans a yield: its idle threads would keep the process alive if the generator were abandoned.
    running: deque[Future[Item]] = deque()
    try:
        for job in jobs:
            executor = DaemonAwareExecutor(1)
            try:
                running.append(executor.submit(job))
            finally:
                executor.shutdown(wait=False)
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        wait(running)


def run_interruptibly(compute: Callable[[], Item]) -> Item:
    """Return `compute()`, whose long BLAS or LAPACK calls would otherwise delay SIGINT.

    After SIGINT it finishes on a daemon thread and its result is discarded, so it must have no side effect.
    """
    future: Future[Item] = Future()
    with limit_blas_threads():
        thread = threading.Thread(target=_run_task, args=(future, compute), name="worel_blas", daemon=True)
        thread.start()
        while thread.is_alive():
            thread.join(POLL_SECONDS)
    return future.result()


def _run_task(future: Future[Item], function: Callable[[], Item]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. Its threads ignore `workers` and busy-wait, which is very slow on a loaded machine."""
    with _blas_lock, _get_threadpool_controller().limit(limits=1, user_api="blas"):
        yield


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def defer_sigint() -> Iterator[None]:
    """Defer SIGINT until the end of a short block that must run to completion."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield  # no KeyboardInterrupt can be raised here
        return
    deferred: list[tuple[int, FrameType | None]] = []
    signal.signal(signal.SIGINT, lambda number, frame: deferred.append((number, frame)))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if deferred:
            handler(*deferred[0])
