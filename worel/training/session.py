"""The base class of training sessions, which hold the working copies that a kernel trains."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np
from gensim.models import KeyedVectors

from worel.exceptions import DivergenceError
from worel.simd.memory import is_finite_and_bounded
from worel.training.epoch import Worker, compute_thread_count
from worel.training.state import TrainingConfig
from worel.vectors.word_tables import WordTables, get_learning_rate_factors

Structure = TypeVar("Structure")


class Session(ABC, Generic[Structure]):
    """Padded, aligned copies of a model's weights. The model is unchanged until `commit`.

    `Structure` is the type of a model family's weights other than its word tables.
    """

    def __init__(
        self, wv: KeyedVectors, tables: WordTables, config: TrainingConfig, padded_size: int, token_count: int
    ) -> None:
        self.config = config
        self.thread_count = compute_thread_count(config.workers, token_count)
        self.input_vectors = tables.make_padded_input_vectors(wv, padded_size, config.workers)
        self.lock_factors = get_learning_rate_factors(wv)

    @abstractmethod
    def create_worker(self) -> Worker:
        """Return the kernel for one thread."""

    @abstractmethod
    def get_weights(self) -> list[np.ndarray]:
        """Return every array that must stay finite."""

    @abstractmethod
    def write_back(self, wv: KeyedVectors, tables: WordTables, structure: Structure) -> tuple[WordTables, Structure]:
        """Do the work of `commit`, on weights that have been checked."""

    def check_initial_weights(self) -> None:
        """Raise a `ValueError` if the model's weights cannot be trained."""
        if not self._has_finite_weights():
            raise ValueError("wv, syn1neg or the composition weights hold NaN, infinite or huge values")

    def commit(self, wv: KeyedVectors, tables: WordTables, structure: Structure) -> tuple[WordTables, Structure]:
        """Update `wv.vectors` in place, and return the model's new tables and structure. This ends the session.

        Raises:
            DivergenceError: A weight is not finite, or is huge. Nothing has been changed.
        """
        if not self._has_finite_weights():
            raise DivergenceError
        return self.write_back(wv, tables, structure)

    def _has_finite_weights(self) -> bool:
        return all(is_finite_and_bounded(weights, self.config.workers) for weights in self.get_weights())
