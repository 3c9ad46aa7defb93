"""Thread helpers: results, exceptions and SIGINT reach the caller, and no thread outlives the call."""

import signal
import threading
import time
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tests.helpers.support import TIMEOUT_SECONDS
from worel.utils.threads import (
    DaemonAwareExecutor,
    defer_sigint,
    limit_blas_threads,
    map_ordered,
    run_on_row_blocks,
    run_parallel,
    run_threads,
)


@pytest.fixture(autouse=True)
def check_no_thread_is_left():
    threads = set(threading.enumerate())
    yield
    for thread in set(threading.enumerate()) - threads:
        thread.join(5)
        assert not thread.is_alive()


def wait_until_stopped(stop):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not stop[0] and time.monotonic() < deadline:
        time.sleep(0.001)
    return bool(stop[0])


def test_executor_returns_results_and_exceptions():
    with DaemonAwareExecutor(2) as executor:
        quotient, error = executor.submit(divmod, 7, 2), executor.submit(int, "x", base=2)
    assert quotient.result() == (3, 1)
    assert isinstance(error.exception(), ValueError)


def test_executor_limits_thread_count():
    with DaemonAwareExecutor(2) as executor:
        futures = [executor.submit(threading.current_thread) for _ in range(50)]
    assert len({future.result() for future in futures}) <= 2


def test_executor_shutdown_cancels_queued_tasks():
    started, release, executor = threading.Event(), threading.Event(), DaemonAwareExecutor(1)
    running = executor.submit(lambda: started.set() or release.wait(TIMEOUT_SECONDS))
    queued = executor.submit(print)
    started.wait(TIMEOUT_SECONDS)
    executor.shutdown(wait=False, cancel_futures=True)
    release.set()
    assert running.result(TIMEOUT_SECONDS)
    assert queued.cancelled()


@pytest.mark.parametrize("daemon", [False, True])
def test_threads_inherit_daemon_flag(daemon):
    flags = []
    thread = threading.Thread(
        target=run_threads, args=(lambda stop: flags.append(threading.current_thread().daemon), 2), daemon=daemon
    )
    thread.start()
    thread.join()
    assert flags == [daemon, daemon]


def test_run_threads_runs_concurrently():
    barrier, ranks = threading.Barrier(3), []
    run_threads(lambda stop: ranks.append(barrier.wait(TIMEOUT_SECONDS)), 3)
    assert sorted(ranks) == [0, 1, 2]


def test_exception_in_one_thread_stops_others():
    barrier, stopped = threading.Barrier(3), []

    def work(stop):
        if barrier.wait(TIMEOUT_SECONDS) == 0:
            raise OSError("injected")
        stopped.append(wait_until_stopped(stop))

    with pytest.raises(OSError, match="injected"):
        run_threads(work, 3)
    assert stopped == [True, True]


@pytest.mark.usefixtures("default_sigint_handler")
def test_sigint_stops_threads():
    stopped = []
    with pytest.raises(KeyboardInterrupt):
        run_threads(
            lambda stop: stopped.append(wait_until_stopped(stop)), 2, poll=lambda: signal.raise_signal(signal.SIGINT)
        )
    assert stopped == [True, True]


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("item_count", [0, 1, 100])
def test_run_parallel_visits_each_item_once(workers, item_count):
    visited = []
    run_parallel(visited.append, range(item_count), workers)
    assert sorted(visited) == list(range(item_count))


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("shape", [(0, 4), (10, 0), (10, 3), (10, 50), (25,)], ids=str)
def test_row_blocks_cover_each_row_once(shape, workers, monkeypatch):
    monkeypatch.setattr("worel.utils.threads.BLOCK_ELEMENT_COUNT", 10)
    rows = []
    run_on_row_blocks(lambda block: rows.extend(range(block.start, block.stop)), np.zeros(shape), workers)
    assert sorted(rows) == list(range(shape[0]))


@pytest.mark.parametrize("workers", [1, 3])
def test_map_ordered_preserves_order(workers):
    def return_after_delay(index):
        time.sleep(0.002 * (-index % 3))
        return index

    assert list(map_ordered((partial(return_after_delay, index) for index in range(12)), workers)) == list(range(12))


def test_map_ordered_advances_jobs_lazily_on_calling_thread():
    producer_threads = []

    def generate_jobs():
        for _ in range(100):
            producer_threads.append(threading.current_thread())
            yield int

    results = map_ordered(generate_jobs(), 3)
    assert [next(results), next(results)] == [0, 0]
    results.close()
    assert len(producer_threads) <= 2 + 3
    assert set(producer_threads) == {threading.current_thread()}


@pytest.mark.parametrize("workers", [1, 3])
def test_map_ordered_raises_at_position_of_failed_job(workers):
    results = map_ordered((partial(int, text) for text in "12x4"), workers)
    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(ValueError, match="'x'"):
        next(results)


def test_blas_thread_limit_is_restored():
    def get_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        expected = get_thread_counts()
        with limit_blas_threads():
            assert min(get_thread_counts(), default=1) == 1
        assert get_thread_counts() == expected


@pytest.mark.usefixtures("default_sigint_handler")
def test_defer_sigint_raises_after_outermost_block():
    completed = []
    with pytest.raises(KeyboardInterrupt), defer_sigint():
        with defer_sigint():
            signal.raise_signal(signal.SIGINT)
            completed.append("inner")
        completed.append("outer")
    assert completed == ["inner", "outer"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_defer_sigint_works_off_main_thread():
    def run_block():
        with defer_sigint():
            return "completed"

    with DaemonAwareExecutor(1) as executor:
        assert executor.submit(run_block).result() == "completed"
