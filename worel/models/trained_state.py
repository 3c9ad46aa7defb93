"""What a model has learned besides `wv`, and the lock that keeps the two consistent."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Generic, Self

import numpy as np
from gensim.models import KeyedVectors

from worel.exceptions import DivergenceError
from worel.models import continuation
from worel.models.continuation import CorpusExposure
from worel.models.snapshot import Snapshot, Structure, align_state
from worel.simd.memory import is_finite_and_bounded
from worel.training.state import TrainingState
from worel.utils.threads import defer_sigint
from worel.vectors import keyed_vectors
from worel.vectors.word_lookup import WordLookup
from worel.vectors.word_tables import WordTables


@dataclass(eq=False, repr=False)
class TrainedState(Generic[Structure]):
    """The attributes are immutable values, which are replaced inside `modify`.

    Users may replace `wv` at any time, so it is an argument of the methods and not an attribute.

    Attributes:
        tables: The per-word tables.
        structure: The model family's other weights.
        corpus_digests: Identify the corpora that the model has been trained on.
        unfinished_run: The progress of a run that stopped early.
        lock: Held while `wv`, the tables and the structure disagree.
    """

    tables: WordTables
    structure: Structure
    corpus_digests: tuple[str, ...] = ()
    unfinished_run: TrainingState | None = None
    lock: threading.RLock = field(default_factory=threading.RLock, init=False)
    _snapshot: Snapshot[Structure] | None = field(default=None, init=False)

    def __copy__(self) -> Self:
        return replace(self)  # with a lock of its own

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        values = self.tables, self.structure, self.corpus_digests, self.unfinished_run
        return type(self)(*deepcopy(values, memo))

    @contextmanager
    def modify(self) -> Iterator[None]:
        """Keep queries and SIGINT out of a block that changes the state."""
        with defer_sigint(), self.lock:
            self.discard_snapshot()  # it would keep the old tables in memory
            yield

    def assign(self, other: Self) -> None:
        """Take the values of `other`, and keep the lock."""
        with self.modify():
            self.tables, self.structure = other.tables, other.structure
            self.corpus_digests, self.unfinished_run = other.corpus_digests, other.unfinished_run

    # Alignment with wv

    def align(self, wv: KeyedVectors, vector_size: int) -> None:
        """Validate `wv`, and reorder the tables to match it. Only methods that write may call this."""
        keyed_vectors.check_keyed_vectors(wv, vector_size)
        with self.modify():
            self.tables, self.structure = align_state(wv, self.tables, self.structure)
        keyed_vectors.get_locks(wv)  # validated only now, since the alignment extends them to new words
        if len(wv):
            self.tables.check_shapes(vector_size)

    def find_snapshot(self, wv: KeyedVectors, lowercase: bool) -> Snapshot[Structure] | None:
        """Return the cached snapshot if it is current. This needs no lock."""
        snapshot = self._snapshot
        if snapshot is not None and snapshot.is_current(wv, self.tables, self.structure, lowercase):
            return snapshot
        return None

    def create_snapshot(
        self, wv: KeyedVectors, create_lookup: Callable[[KeyedVectors], WordLookup]
    ) -> Snapshot[Structure]:
        """Return and cache a new snapshot. The caller has held the lock since it read `wv` from the model."""
        self._snapshot = snapshot = Snapshot.create(wv, self.tables, self.structure, create_lookup)
        return snapshot

    def discard_snapshot(self) -> None:
        self._snapshot = None

    def expose_output_vectors(self, wv: KeyedVectors, snapshot: Snapshot[Structure]) -> np.ndarray:
        """Return the contiguous output vectors of the current `snapshot`, so that edits to them reach the model."""
        output_vectors = snapshot.tables.output_vectors
        if output_vectors is self.tables.output_vectors and output_vectors.flags.c_contiguous:
            return output_vectors
        output_vectors = np.ascontiguousarray(output_vectors)  # training leaves the rows padded
        if all(key in wv.key_to_index for key in self.tables.keys):  # reading must not drop the rows of removed words
            self.set_output_vectors(wv, output_vectors)
        return output_vectors

    def set_output_vectors(self, wv: KeyedVectors, output_vectors: np.ndarray) -> None:
        """Replace the output vectors by ones in the row order of `wv`."""
        with self.modify():
            wv_copy = keyed_vectors.copy_shallow(wv)  # reading `syn1neg` must not write counts into the user's `wv`
            tables, structure = align_state(wv_copy, self.tables, self.structure)
            self.tables, self.structure = tables.with_output_vectors(output_vectors), structure
            if hasattr(wv_copy, "vectors_lockf"):
                wv.vectors_lockf = wv_copy.vectors_lockf

    # Vectors from the user. The tables must be aligned, and `generate_vectors` returns random rows for `wv`.

    def supply_vectors(
        self,
        wv: KeyedVectors,
        source: KeyedVectors,
        source_rows: np.ndarray,
        freeze: bool,
        generate_vectors: Callable[[], np.ndarray],
    ) -> None:
        """Copy row `source_rows[i]` of `source` to row i of `wv`, where it is not -1."""
        is_shared = source_rows >= 0
        if not is_shared.any():
            raise ValueError("these vectors share no word with the vocabulary; check that the case is the same")
        shared_vectors = source.vectors[source_rows[is_shared]]
        if not np.isfinite(shared_vectors).all():
            raise ValueError("these vectors hold NaN or infinite values")
        with self.modify():
            keyed_vectors.make_vectors_writable(wv)[is_shared] = shared_vectors
            keyed_vectors.invalidate_norms(wv)
            if freeze:
                wv.vectors_lockf = np.where(is_shared, np.float32(0), keyed_vectors.get_locks(wv))
            self.align(wv, source.vector_size)  # so that the locks follow their words from now on
            is_supplied = is_shared | self.tables.find_edited_rows(wv)
            is_trained = self.tables.trained_counts > 0
            if self.tables.input_transform is None:  # several small sets add up to a warm start
                is_supplied |= self.tables.is_supplied & ~is_trained
            if not continuation.is_warm_start(self.tables, is_supplied):
                self._mark_supplied(wv, is_supplied)
                self.tables = self.tables.limit_input_norms(wv, np.flatnonzero(is_shared))
                return
            # As on a new model, a row that training has changed starts again, unless it is locked.
            is_retained = np.where(is_trained, keyed_vectors.get_locks(wv) == 0, self.tables.is_supplied)
            self._restart(wv, is_supplied | is_retained, generate_vectors())

    def register_edits(self, wv: KeyedVectors, generate_vectors: Callable[[], np.ndarray]) -> None:
        """Treat the rows that the user has written into `wv` as `supply_vectors` treats its own."""
        is_edited = self.tables.find_edited_rows(wv)
        if not is_edited.any():
            return
        with self.modify():
            if self.unfinished_run is None and continuation.is_warm_start(self.tables, is_edited):
                # The rows that were trained but not edited must not be reset.
                is_retained = self.tables.is_supplied | (self.tables.trained_counts > 0)
                self._restart(wv, is_edited | is_retained, generate_vectors())
            else:
                self._mark_supplied(wv, is_edited)
                if self.tables.input_transform is not None:  # its scale was fitted to other vectors
                    self.tables = self.tables.limit_input_norms(wv, np.flatnonzero(is_edited))

    def _mark_supplied(self, wv: KeyedVectors, is_supplied: np.ndarray) -> None:
        self.tables = self.tables.with_attributes(is_supplied=self.tables.is_supplied | is_supplied).record_checksums(
            wv
        )

    def _restart(self, wv: KeyedVectors, is_supplied: np.ndarray, random_vectors: np.ndarray) -> None:
        is_trained = self.tables.trained_counts.any() or self.unfinished_run is not None
        tables = self.tables.with_attributes(is_supplied=is_supplied)
        self.tables = continuation.start_from_supplied(wv, tables, random_vectors)
        if is_trained:  # otherwise any gates are the user's own
            self.structure = self.structure.reset_weights()
        self.corpus_digests, self.unfinished_run = (), None

    # Training

    def measure_exposure(self, row_counts: np.ndarray) -> CorpusExposure:
        """Relate a corpus, given its count of each row of `wv`, to the earlier ones."""
        return CorpusExposure(row_counts.astype(np.int64), self.tables, self.corpus_digests)

    def commit_postprocessing(
        self, wv: KeyedVectors, exposure: CorpusExposure, structure: Structure, vectors: np.ndarray | None, workers: int
    ) -> None:
        """Record a corpus, its `structure` and the post-processed `vectors` in one step, so that it counts once.

        Raises:
            DivergenceError: A value of `vectors` is not finite, or is huge. Nothing has been changed.
        """
        if vectors is not None and not is_finite_and_bounded(vectors, workers):
            raise DivergenceError
        cohorts = exposure.assign_cohorts()
        if vectors is not None:
            continuation.centre_cohorts(vectors, cohorts)
        with self.modify():
            tables = self.tables.with_attributes(trained_counts=exposure.total_counts, cohort=cohorts)
            if vectors is not None:
                tables = tables.commit_postprocessing(wv, vectors, workers)
            self.tables, self.structure, self.corpus_digests = tables, structure, exposure.list_digests()
