"""One epoch of any model: job order, learning rate schedule, threads, loss and divergence."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from worel.exceptions import DivergenceError
from worel.utils.threads import run_threads

# An epoch replays the corpus as shuffled spans of this many tokens. Shorter spans mix topics no better.
SPAN_LENGTH = 500
MIN_TOKENS_PER_THREAD = 5000  # with fewer, threads would mostly overwrite each other's updates


class Worker(Protocol):
    """One thread's training kernel."""

    def train(
        self, starts: np.ndarray, span_length: int, alphas: np.ndarray, seed: int, stop: np.ndarray, /
    ) -> tuple[float, int, int]:
        """Train on the sentences that start in each span. Return the loss, the example count and the word count."""


@dataclass
class EpochStats:
    """An epoch's running totals. The loss is a 64-bit float, so it does not saturate.

    Attributes:
        word_count: The words that subsampling has retained.
        span_count: How far the epoch has advanced in its shuffled order.
    """

    loss: float = 0.0
    example_count: int = 0
    word_count: int = 0
    token_count: int = 0
    span_count: int = 0

    @property
    def mean_loss(self) -> float:
        return self.loss / max(self.example_count, 1)

    def add(self, other: "EpochStats") -> None:
        self.loss += other.loss
        self.example_count += other.example_count
        self.word_count += other.word_count
        self.token_count += other.token_count
        self.span_count += other.span_count


def compute_thread_count(workers: int, token_count: int) -> int:
    """Return the number of training threads for a corpus of `token_count` tokens."""
    return max(1, min(int(workers), token_count // MIN_TOKENS_PER_THREAD))


def run_epoch(
    workers: Sequence[Worker],
    stats: EpochStats,
    *,
    token_count: int,
    batch_words: int,
    alphas: tuple[float, float],
    random: np.random.Generator,
    poll: Callable[[], None],
    timeout: float,
    max_loss: float,
) -> bool:
    """Train one epoch, or continue the one that `stats` describes, with a thread per worker.

    Args:
        workers: The kernels.
        stats: The epoch's totals so far, which are updated in place.
        token_count: The corpus size.
        batch_words: The maximum number of tokens per job.
        alphas: The learning rate at the start and at the end of the epoch.
        random: Determines the span order and the kernels' seeds.
        poll: Called periodically on the calling thread.
        timeout: Seconds after which no further job is started.
        max_loss: A job with a higher mean loss has diverged.

    Returns:
        Whether the epoch is complete.
    """
    # The spans depend on the corpus alone, so a run can resume with other workers or another batch size.
    span_length = max(1, min(SPAN_LENGTH, token_count // 100))  # a tiny corpus still needs shuffling and decay
    starts = random.permutation(-(-token_count // span_length)) * span_length
    span_alphas = np.interp(np.arange(len(starts)), (0, len(starts)), alphas)
    short_span_index, missing_token_count = int(starts.argmax()), -token_count % span_length
    # Threads see each other's updates to frequent rows once per job, so more threads need shorter jobs.
    min_jobs_per_thread = min(max(len(workers), 2) ** 2, 256)
    spans_per_job = max(1, min(batch_words // span_length, len(starts) // (min_jobs_per_thread * len(workers))))
    job_starts = iter(range(stats.span_count, len(starts), spans_per_job))
    seed = int(random.integers(2**62))
    idle_workers, lock = list(workers), threading.Lock()
    out_of_order: dict[int, EpochStats] = {}  # finished jobs that wait for an earlier one, by their first span
    deadline = time.monotonic() + timeout

    def run_jobs(stop: np.ndarray) -> None:
        worker = idle_workers.pop()
        # A thread holds the GIL between two kernel calls, so this loop does no NumPy arithmetic.
        for first in job_starts:
            spans = slice(first, first + spans_per_job)
            job = starts[spans]
            loss, example_count, word_count = worker.train(job, span_length, span_alphas[spans], seed + first, stop)
            if stop[0]:
                return
            if not loss <= max_loss * example_count:  # NaN fails this test too
                raise DivergenceError
            job_token_count = len(job) * span_length
            if first <= short_span_index < first + len(job):
                job_token_count -= missing_token_count
            with lock:
                out_of_order[first] = EpochStats(loss, example_count, word_count, job_token_count, len(job))
                while stats.span_count in out_of_order:  # in order, so that a resumed run skips nothing
                    stats.add(out_of_order.pop(stats.span_count))
            if time.monotonic() > deadline:
                return

    run_threads(run_jobs, len(workers), poll)
    return stats.span_count >= len(starts)
