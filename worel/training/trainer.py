"""One call of `train`: its epochs, callbacks, checkpoints and progress reports."""

import logging
import math
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Generic

import numpy as np

from worel.corpus.token_ranges import release_pages
from worel.exceptions import DivergenceError, EmptyCorpusError
from worel.training.epoch import EpochStats, Worker, run_epoch
from worel.training.session import Session, Structure
from worel.training.state import TrainingConfig, TrainingState
from worel.utils.progress import create_progress_bar
from worel.utils.threads import defer_sigint

logger = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 1800.0  # the interval within an epoch; the end of each epoch is saved too
# Untrained vectors have a loss of a few units per context and negative sample. A run that exceeds this may stay
# finite, but its vectors are useless.
MAX_LOSS_PER_TARGET = 10


@dataclass(frozen=True)
class Progress:
    """What a model records when it commits a session.

    Attributes:
        state: Where the run stands.
        completed_epochs: The epochs that have ended since the last commit.
        alpha: The current learning rate.
        seconds: The time since the last commit.
    """

    state: TrainingState
    completed_epochs: list[EpochStats]
    alpha: float
    seconds: float


@dataclass(frozen=True)
class TrainingHooks(Generic[Structure]):
    """All that a `Trainer` knows of a model.

    Attributes:
        get_config: Validates and returns the current settings.
        open_session: Copies the weights for training.
        commit_session: Takes the trained weights back.
        postprocess: Runs after each commit, so that the model never shows raw vectors. Its argument says
            whether the user is waiting after Ctrl-C.
        complete_run: Records the end of the run, given the seconds since the last commit.
        notify: Calls the callbacks' method of this name. None if there are no callbacks.
        save_checkpoint: None if there is no checkpoint.
    """

    get_config: Callable[[], TrainingConfig]
    open_session: Callable[[TrainingConfig], Session[Structure]]
    commit_session: Callable[[Session[Structure], Progress], None]
    postprocess: Callable[[bool], None]
    complete_run: Callable[[float], None]
    notify: Callable[[str], None] | None
    save_checkpoint: Callable[[], None] | None


class Trainer(Generic[Structure]):
    """Runs the remaining epochs of `state` on the encoded `tokens`."""

    def __init__(
        self,
        hooks: TrainingHooks[Structure],
        tokens: np.ndarray,
        state: TrainingState,
        *,
        progress: bool | None,
        report_delay: float,
    ) -> None:
        self._hooks, self._tokens, self._state = hooks, tokens, deepcopy(state)
        self._progress, self._report_delay = progress, report_delay
        self._config = hooks.get_config()
        self._session: Session[Structure] | None = None
        self._workers: list[Worker] = []
        self._uncommitted_epochs: list[EpochStats] = []
        self._is_checkpoint_current = True
        self._needs_postprocessing = state.epoch == state.epochs
        # A resumed epoch's totals include what an earlier call has trained.
        self._word_count, self._token_count = -state.stats.word_count, -state.stats.token_count
        self._last_report_time = self._last_commit_time = time.perf_counter()

    def train(self) -> tuple[int, int]:
        """Return the number of words trained on, and the number of tokens read."""
        self._notify("on_train_begin")
        try:
            self._train_epochs()
        except DivergenceError:
            epoch = min(self._state.epoch + 1, self._state.epochs)
            raise DivergenceError(
                f"training diverged in epoch {epoch} with start_alpha={self._state.compute_alpha(0, self._config):g}; "
                "the model keeps the last committed weights. Reduce alpha"
            ) from None
        self._notify("on_train_end")
        return self._word_count, self._token_count

    def _train_epochs(self) -> None:
        state = self._state
        total = state.epochs * state.token_count
        try:
            with create_progress_bar("training", total, self._progress, initial=state.trained_token_count) as self._bar:
                if state.epoch == state.epochs:  # an earlier call was interrupted during post-processing
                    self._complete_run()
                while state.epoch < state.epochs:
                    self._train_epoch()
        except KeyboardInterrupt:
            self._commit(is_interrupted=True)
            self._save_checkpoint()
            raise

    def _train_epoch(self) -> None:
        state = self._state
        if not state.stats.span_count:
            self._notify("on_epoch_begin")
        while not self._train_until_checkpoint():
            self._commit()
            self._save_checkpoint()
        stats = state.stats
        is_last_epoch = state.epoch + 1 == state.epochs
        if is_last_epoch and not state.example_count + stats.example_count:
            raise EmptyCorpusError(
                "the corpus gave nothing to train on: no sentence has two words that are in the vocabulary "
                f"(min_count={self._config.min_count}) and survive subsampling (sample={self._config.sample})"
            )
        with defer_sigint():
            self._word_count += stats.word_count
            self._token_count += stats.token_count
            self._uncommitted_epochs.append(stats)
            state.example_count += stats.example_count
            state.epoch, state.stats = state.epoch + 1, EpochStats()
        logger.info("epoch %d of %d: mean loss %.4f", state.epoch, state.epochs, stats.mean_loss)
        if is_last_epoch:
            self._complete_run()
        elif self._hooks.notify or self._hooks.save_checkpoint:
            self._commit()
            self._save_checkpoint()
        self._notify("on_epoch_end")

    def _train_until_checkpoint(self) -> bool:
        """Return whether the epoch is complete."""
        state = self._state
        if self._session is None:
            self._config = self._hooks.get_config()
            self._session = self._hooks.open_session(self._config)
            self._workers = [self._session.create_worker() for _ in range(self._session.thread_count)]
        config = self._config
        return run_epoch(
            self._workers,
            state.stats,
            token_count=state.token_count,
            batch_words=config.batch_words,
            alphas=(state.compute_alpha(state.epoch, config), state.compute_alpha(state.epoch + 1, config)),
            random=np.random.default_rng([config.seed, config.train_count, state.epoch]),
            poll=self._poll,
            timeout=CHECKPOINT_SECONDS if self._hooks.save_checkpoint else math.inf,
            max_loss=MAX_LOSS_PER_TARGET * float(config.window + config.negative),
        )

    def _commit(self, is_interrupted: bool = False) -> None:
        """Give the model the trained weights, if a session is open, and post-process them."""
        if self._session is not None:
            self._commit_session()
        if self._needs_postprocessing:
            self._hooks.postprocess(is_interrupted)
            self._needs_postprocessing = False

    def _commit_session(self) -> None:
        state = self._state
        with defer_sigint():
            session, self._session, self._workers = self._session, None, []
            assert session is not None
            alpha = state.compute_alpha(state.trained_token_count / state.token_count, self._config)
            progress = Progress(deepcopy(state), self._uncommitted_epochs, alpha, self._restart_timer())
            self._hooks.commit_session(session, progress)
            self._uncommitted_epochs, self._is_checkpoint_current, self._needs_postprocessing = [], False, True

    def _complete_run(self) -> None:
        self._commit()
        with defer_sigint():
            self._hooks.complete_run(self._restart_timer())
            self._is_checkpoint_current = False
        self._save_checkpoint()

    def _restart_timer(self) -> float:
        """Return the seconds since the previous call."""
        previous_time, self._last_commit_time = self._last_commit_time, time.perf_counter()
        return self._last_commit_time - previous_time

    def _save_checkpoint(self) -> None:
        if self._hooks.save_checkpoint and not self._is_checkpoint_current:
            self._hooks.save_checkpoint()
            self._is_checkpoint_current = True

    def _notify(self, event: str) -> None:
        if self._hooks.notify:
            self._hooks.notify(event)

    def _poll(self) -> None:
        release_pages(self._tokens)
        self._report_progress()

    def _report_progress(self) -> None:
        state, stats = self._state, self._state.stats
        status = f"epoch {state.epoch + 1}/{state.epochs}, loss {stats.mean_loss:.3f}"
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update(state.trained_token_count - self._bar.n)
        if time.perf_counter() - self._last_report_time >= self._report_delay:
            self._last_report_time = time.perf_counter()
            logger.info("%s, %.1f%% of its tokens", status, 100 * stats.token_count / state.token_count)
