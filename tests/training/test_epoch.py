"""`run_epoch`: job order, learning-rate schedule, loss accumulation and resumption."""

import threading

import numpy as np
import pytest

from tests.helpers.support import TIMEOUT_SECONDS, StopTrainingError
from worel.exceptions import DivergenceError
from worel.training.epoch import SPAN_LENGTH, EpochStats, compute_thread_count, run_epoch

SPAN_COUNT = 1000
TOKEN_COUNT = SPAN_COUNT * SPAN_LENGTH - 7  # the last span is incomplete


class RecordingWorker:
    """Records the learning rate of each span, by its first token, and trains nothing."""

    def __init__(self):
        self.alphas = {}

    def train(self, starts, span, alphas, seed, stop):
        assert self.alphas.keys().isdisjoint(starts)
        self.alphas |= dict(zip(starts.tolist(), alphas.tolist(), strict=True))
        return 2.0**30 * len(starts) + 1, 2**20 * len(starts), len(starts)


def run_test_epoch(worker, stats, thread_count=1, batch_words=10_000, timeout=np.inf, max_loss=np.inf):
    return run_epoch(
        [worker] * thread_count,
        stats,
        token_count=TOKEN_COUNT,
        batch_words=batch_words,
        alphas=(1, 0),
        random=np.random.default_rng(0),
        poll=lambda: None,
        timeout=timeout,
        max_loss=max_loss,
    )


@pytest.mark.parametrize("thread_count", [1, 4])
def test_epoch_visits_each_span_once_in_shuffled_order(thread_count):
    worker = RecordingWorker()
    assert run_test_epoch(worker, EpochStats(), thread_count)
    assert sorted(worker.alphas) == list(range(0, SPAN_COUNT * SPAN_LENGTH, SPAN_LENGTH))
    assert list(worker.alphas) != sorted(worker.alphas)


def test_learning_rate_decays_linearly():
    worker = RecordingWorker()
    run_test_epoch(worker, EpochStats())
    np.testing.assert_allclose(list(worker.alphas.values()), np.arange(SPAN_COUNT, 0, -1) / SPAN_COUNT)


@pytest.mark.parametrize("thread_count", [1, 4])
def test_loss_and_token_count_are_exact(thread_count):
    stats = EpochStats()
    run_test_epoch(RecordingWorker(), stats, thread_count, batch_words=10 * SPAN_LENGTH)
    assert stats.loss == 2**30 * SPAN_COUNT + SPAN_COUNT // 10  # float32 would lose the second term
    assert stats.token_count == TOKEN_COUNT


def test_epoch_resumes_with_other_thread_count_and_batch_size():
    expected, worker, stats = RecordingWorker(), RecordingWorker(), EpochStats()
    run_test_epoch(expected, EpochStats())
    assert not run_test_epoch(worker, stats, thread_count=3, timeout=0)
    assert not run_test_epoch(worker, stats, batch_words=7, timeout=0)
    assert run_test_epoch(worker, stats, thread_count=2, batch_words=10**9)
    assert worker.alphas == expected.alphas


def test_jobs_after_failed_job_are_not_counted():
    reference, third_job_started, stats = RecordingWorker(), threading.Event(), EpochStats()
    run_test_epoch(reference, EpochStats())
    first_start, _, third_start = list(reference.alphas)[:3]

    class FailingWorker(RecordingWorker):
        def train(self, starts, *arguments):
            if starts[0] == first_start:
                third_job_started.wait(TIMEOUT_SECONDS)
                raise StopTrainingError
            if starts[0] == third_start:
                third_job_started.set()
            return super().train(starts, *arguments)

    with pytest.raises(StopTrainingError):
        run_test_epoch(FailingWorker(), stats, thread_count=2, batch_words=SPAN_LENGTH)
    assert stats == EpochStats()


@pytest.mark.parametrize("thread_count", [1, 4])
@pytest.mark.parametrize("loss", [21.0, np.inf, np.nan])
def test_loss_above_limit_raises_divergence_error(loss, thread_count):
    class DivergingWorker:
        def train(self, *arguments):
            return loss, 2, 2

    with pytest.raises(DivergenceError):
        run_test_epoch(DivergingWorker(), EpochStats(), thread_count, max_loss=10)


@pytest.mark.parametrize(
    ("workers", "token_count", "expected"), [(8, 0, 1), (8, 9_999, 1), (8, 15_000, 3), (8, 10**9, 8), (1, 10**9, 1)]
)
def test_small_corpus_limits_thread_count(workers, token_count, expected):
    assert compute_thread_count(workers, token_count) == expected
