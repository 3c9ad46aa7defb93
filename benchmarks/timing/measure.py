"""Measures the time and peak memory of a call or a program."""

import math
import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypedDict, TypeVar

from threadpoolctl import threadpool_limits

Result = TypeVar("Result")
Call = Callable[[], object]

MAX_REPEAT_SECONDS = 2.0  # no repetition starts after this total
MIN_LOOP_SECONDS = 0.005  # a faster call is timed in a loop
# Imported once by the fork server, so that no measurement includes an import. The package imports its models lazily.
PRELOADED_MODULES = ["conllu", "joblib", "worel.evaluation", "worel.loading"]

# On Linux a child inherits the peak memory of its parent, so children are forked from a small server process.
_FORK_SERVER = multiprocessing.get_context("forkserver")
_FORK_SERVER.set_forkserver_preload(PRELOADED_MODULES)


class Measurement(TypedDict, total=False):
    """What is known about one run. It is stored as JSON."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    token_count: int
    vocab_size: int
    phrase_count: int
    training_seconds: float
    scores: dict[str, float]
    gflops: float
    peak_gflops: dict[str, float]
    baseline_seconds: dict[str, float]
    is_cached: bool  # taken from an earlier run of the benchmark


def measure_call(call: Call, repeats: int) -> Measurement:
    """Return the minimum time of a call in this process."""

    def time_loop(call_count: int) -> Measurement:
        start = time.perf_counter()
        for _ in range(call_count):
            call()
        return {"seconds": (time.perf_counter() - start) / call_count}

    first_run = time_loop(1)
    if first_run["seconds"] > MAX_REPEAT_SECONDS or repeats == 1:
        return first_run
    call_count = math.ceil(MIN_LOOP_SECONDS / first_run["seconds"])
    return select_fastest_run(lambda: time_loop(call_count), repeats)


def measure_in_subprocess(
    call: Callable[[], Result],
    describe_result: Callable[[Result], Measurement] | None = None,
    *,
    blas_threads: int = 1,
    repeats: int = 1,
) -> Measurement:
    """Measure a call in a new process, excluding imports. `peak_bytes` is that process's maximum resident set size.

    `describe_result` is called with the call's result after the measurement, and returns further fields.
    """
    return _run_in_child(_measure_call_and_memory, call, describe_result, blas_threads, repeats)


def measure_program(arguments: Sequence[object], working_directory: Path) -> Measurement:
    """Measure a whole program. `peak_bytes` is absent if the parent's higher peak masks it."""
    return _run_in_child(_measure_program, [str(argument) for argument in arguments], working_directory)


def select_fastest_run(measure: Callable[[], Measurement], repeats: int) -> Measurement:
    runs = [measure()]
    while len(runs) < repeats and sum(map(_get_seconds, runs)) < MAX_REPEAT_SECONDS:
        runs.append(measure())
    return min(runs, key=_get_seconds)


def measure_interleaved(measures: Sequence[Callable[[], Measurement]], round_count: int) -> list[Measurement]:
    """Return the median run of each measure. The runs are interleaved, because a shared machine's speed drifts."""
    rounds = [[measure() for measure in measures] for _ in range(round_count)]
    return [sorted(runs, key=_get_seconds)[round_count // 2] for runs in zip(*rounds, strict=True)]


def estimate_serial_seconds(run: Measurement) -> float:
    """Return the time for which a run with two workers used only one core.

    With s serial and p parallel seconds of work, the wall time is s + p/2 and the CPU time is s + p. I/O waits count
    as serial. The estimate omits what only slows many cores: lock contention (including the GIL), contention for
    shared rows, and memory bandwidth.
    """
    return min(max(2 * run["seconds"] - run["cpu_seconds"], 0), run["cpu_seconds"])


def _get_seconds(run: Measurement) -> float:
    return run["seconds"]


def _run_in_child(function: Callable[..., Measurement], *arguments: object) -> Measurement:
    with ProcessPoolExecutor(1, _FORK_SERVER) as executor:
        return executor.submit(function, *arguments).result()


def _measure_call_and_memory(
    call: Callable[[], Result],
    describe_result: Callable[[Result], Measurement] | None,
    blas_threads: int,
    repeats: int,
) -> Measurement:
    first_outcome: list[tuple[Result, int]] = []  # the first call's result, and the peak memory after it

    def measure_once() -> Measurement:
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        result = call()
        run = Measurement(seconds=time.perf_counter() - wall_start, cpu_seconds=time.process_time() - cpu_start)
        if not first_outcome:
            first_outcome.append((result, _get_peak_bytes(resource.RUSAGE_SELF)))
        return run

    with threadpool_limits(blas_threads):
        run = select_fastest_run(measure_once, repeats)
        result, run["peak_bytes"] = first_outcome[0]
        if describe_result is not None:
            run.update(describe_result(result))
        return run


def _measure_program(arguments: list[str], working_directory: Path) -> Measurement:
    start = time.perf_counter()
    process = subprocess.run(arguments, cwd=working_directory, capture_output=True, text=True, errors="replace")
    run = Measurement(seconds=time.perf_counter() - start)
    if process.returncode:
        output = process.stderr or process.stdout
        raise RuntimeError(f"{' '.join(arguments)} exited with status {process.returncode}: {output}")
    peak_bytes = _get_peak_bytes(resource.RUSAGE_CHILDREN)
    if peak_bytes > _get_peak_bytes(resource.RUSAGE_SELF):
        run["peak_bytes"] = peak_bytes
    return run


def _get_peak_bytes(target: int) -> int:
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(target).ru_maxrss * unit_bytes
