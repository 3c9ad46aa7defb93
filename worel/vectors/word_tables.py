"""The per-word tables that a model keeps besides `wv`, and the invariant that relates them to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from gensim.models import KeyedVectors
from scipy.sparse import csr_array

from worel.simd.memory import make_padded_copy
from worel.utils.threads import run_on_row_blocks
from worel.vectors.keyed_vectors import get_counts, get_locks, invalidate_norms, make_vectors_writable
from worel.vectors.warm_start import INPUT_NORM, InputTransform

Rows = list[int] | np.ndarray | slice

MAX_INPUT_NORM = 3 * INPUT_NORM  # a larger input vector saturates its scores, and derails the output vectors

# The array names in a saved file.
_OUTPUT_VECTORS, _OFFSET, _WITHHELD = "syn1neg", "offset", "withheld"


@dataclass(frozen=True, eq=False, repr=False)
class WordTables:
    """Owns the invariant `wv.vectors + withheld = input vectors + output_vectors + offset`.

    After a warm start the right side is `input_transform.invert(input vectors) + offset`. The input vectors are not
    stored but derived, so a user's edits to `wv` carry into the next training run. An instance is never modified: each
    method returns a new one. Methods that change `wv` say so.

    Attributes:
        keys: The word of each row. Users may sort, extend or replace `wv`: see `align_to_vocabulary`.
        counts: Each word's count when the tables were last aligned.
        output_vectors: gensim's `syn1neg`. float32, of shape (words, dimensions).
        wv_includes_output: Whether `output_vectors` is a term of the invariant.
        offset: What post-processing has added. None is zero.
        withheld: The updates that `wv.vectors_lockf` has kept out of `wv`. None is zero.
        attributes: One-dimensional arrays by name: those of the properties below, and a model family's own.
        input_transform: The state of a warm start, or None.
        locks: `wv.vectors_lockf` when the tables were last aligned: the array itself, and a copy of its values.
    """

    keys: list[str]
    counts: np.ndarray
    output_vectors: np.ndarray
    wv_includes_output: bool
    offset: np.ndarray | None = None
    withheld: np.ndarray | None = None
    attributes: Mapping[str, np.ndarray] = field(default_factory=dict)
    input_transform: InputTransform | None = None
    locks: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def create(cls, wv: KeyedVectors, wv_includes_output: bool) -> Self:
        """Return the tables of an untrained model."""
        output_vectors = np.zeros((len(wv), wv.vector_size), np.float32)
        return cls(list(wv.index_to_key), get_counts(wv), output_vectors, wv_includes_output).record_checksums(wv)

    @property
    def trained_counts(self) -> np.ndarray:
        """Each word's count in the distinct corpora that the model has been trained on."""
        return self._get_attribute("trained_counts", np.int64)

    @property
    def cohorts(self) -> np.ndarray:
        """Groups the words that a later corpus has added. It is 0 for the others."""
        return self._get_attribute("cohort", np.int32)

    @property
    def is_supplied(self) -> np.ndarray:
        """Whether the user has supplied or edited each word's vector. Post-processing leaves such a row alone."""
        return self._get_attribute("is_supplied", np.bool_)

    def _get_attribute(self, name: str, dtype: type[np.generic]) -> np.ndarray:
        return np.asarray(self.attributes[name], dtype) if name in self.attributes else np.zeros(len(self.keys), dtype)

    # Serialization

    @classmethod
    def from_arrays(
        cls,
        wv: KeyedVectors,
        arrays: Mapping[str, np.ndarray],
        wv_includes_output: bool,
        input_transform: InputTransform | None,
    ) -> Self:
        """Return the tables that `to_arrays` describes, for the keys of `wv`."""
        for name, array in arrays.items():
            if len(array) != len(wv):
                raise ValueError(f"the table {name!r} has {len(array)} rows for {len(wv)} words")
        attributes = dict(arrays)
        output_vectors = attributes.pop(_OUTPUT_VECTORS)
        if output_vectors.dtype != np.float32 or output_vectors.ndim != 2:
            raise ValueError(f"syn1neg is {output_vectors.dtype} of shape {output_vectors.shape}, not a float32 matrix")
        offset, withheld = attributes.pop(_OFFSET, None), attributes.pop(_WITHHELD, None)
        keys, counts = list(wv.index_to_key), get_counts(wv)
        return cls(keys, counts, output_vectors, wv_includes_output, offset, withheld, attributes, input_transform)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return every table by its name in a saved file."""
        matrices = {_OUTPUT_VECTORS: self.output_vectors, _OFFSET: self.offset, _WITHHELD: self.withheld}
        return {name: table for name, table in matrices.items() if table is not None} | dict(self.attributes)

    def check_shapes(self, vector_size: int) -> None:
        """Raise a `ValueError` unless each table has `vector_size` columns, or is an attribute."""
        for name, table in self.to_arrays().items():
            expected = (len(self.keys),) if name in self.attributes else (len(self.keys), vector_size)
            if table.shape != expected:
                raise ValueError(f"{name} has the shape {table.shape}, not {expected}; a new size needs build_vocab")

    # Alignment with wv

    def align_to_vocabulary(self, wv: KeyedVectors) -> tuple[Self, np.ndarray | None]:
        """Return the tables in the row order of `wv`, and each old row's new index (-1 if it was removed).

        The row mapping is None if no row has changed. A new word's rows are zero. This also reassigns
        `wv.vectors_lockf` if gensim has moved the rows without it, and the counts of a `wv` that has no real ones.
        """
        tables, row_mapping = self, None
        if self.keys != wv.index_to_key:
            rows = {key: row for row, key in enumerate(wv.index_to_key)}
            row_mapping = np.array([rows.get(key, -1) for key in self.keys], np.int64)
            moved = {name: _move_rows(table, row_mapping, len(wv)) for name, table in self.to_arrays().items()}
            if not self.keys:  # the vector size may have changed too
                moved = {_OUTPUT_VECTORS: np.zeros((len(wv), wv.vector_size), np.float32)}
            tables = self.from_arrays(wv, moved, self.wv_includes_output, self.input_transform)
            self._move_locks(wv, row_mapping)
        if self.counts.any() and not _has_real_counts(wv):
            wv.expandos["count"] = self.counts if row_mapping is None else _move_rows(self.counts, row_mapping, len(wv))
        locks = getattr(wv, "vectors_lockf", None)
        seen_locks = None if locks is None else (locks, np.array(locks))
        return replace(tables, counts=get_counts(wv), locks=seen_locks), row_mapping

    def _move_locks(self, wv: KeyedVectors, row_mapping: np.ndarray) -> None:
        """Locks that the user has assigned or edited since the last alignment are already in the new order."""
        if self.locks is None or len(row_mapping) <= 1:
            return
        array, values = self.locks
        is_unchanged = array is getattr(wv, "vectors_lockf", None) and np.array_equal(array, values)
        if is_unchanged and values.shape == row_mapping.shape:
            wv.vectors_lockf = _move_rows(values.astype(np.float32), row_mapping, len(wv), fill_value=1)

    def record_checksums(self, wv: KeyedVectors, rows: Rows = slice(None)) -> Self:
        """Return tables for which these `rows` of `wv`, as they are now, count as the model's own work."""
        checksums = self._get_attribute("checksum", np.uint32).copy()
        checksums[rows] = _compute_checksums(wv.vectors[rows])
        return self.with_attributes(checksum=checksums)

    def find_edited_rows(self, wv: KeyedVectors) -> np.ndarray:
        """Return, for each row, whether it has changed since `record_checksums`."""
        return _compute_checksums(wv.vectors) != self._get_attribute("checksum", np.uint32)

    def with_attributes(self, **attributes: np.ndarray) -> Self:
        """Return the tables with these `attributes` added or replaced."""
        return replace(self, attributes={**self.attributes, **attributes})

    def with_output_vectors(self, output_vectors: np.ndarray) -> Self:
        """Return the tables with other `output_vectors`. `wv` is unchanged, so the input vectors compensate."""
        expected = self.output_vectors.shape
        if np.shape(output_vectors) != expected:
            raise ValueError(f"syn1neg must have the shape {expected}, not {np.shape(output_vectors)}")
        return replace(self, output_vectors=np.asarray(output_vectors, np.float32))

    def fill_new_rows(self, wv: KeyedVectors, rows: np.ndarray, weights: csr_array) -> Self:
        """Set rows that no query can see yet to mixtures of the others, in `wv` and in the tables, in place.

        `weights` has the shape (len(rows), words).
        """
        if not len(rows):  # the arrays have not been copied then, and may be read-only
            return self
        for table in (wv.vectors, *(table for table in self.to_arrays().values() if table.ndim == 2)):
            table[rows] = weights @ table
        return self.record_checksums(wv, rows)

    # The invariant

    def get_input_vectors(self, wv: KeyedVectors, rows: Rows = slice(None)) -> np.ndarray:
        """Return a copy of the input vectors of these `rows`."""
        return self._convert_to_inputs(np.array(wv.vectors[rows]), rows)

    def limit_input_norms(self, wv: KeyedVectors, rows: np.ndarray) -> Self:
        """Return tables in which these `rows` have input vectors of a trainable norm. The offset takes the excess."""
        inputs = self.get_input_vectors(wv, rows).astype(np.float64)
        norms = np.linalg.norm(inputs, axis=1)
        is_large = norms > MAX_INPUT_NORM
        if not is_large.any():
            return self
        excess = inputs[is_large] * (1 - INPUT_NORM / norms[is_large, None])
        offset = np.zeros(wv.vectors.shape, np.float32) if self.offset is None else np.array(self.offset)
        offset[rows[is_large]] += excess if self.input_transform is None else excess / self.input_transform.scale
        return replace(self, offset=offset)

    def get_raw_vectors(self, wv: KeyedVectors, rows: Rows, columns: slice = slice(None)) -> np.ndarray:
        """Return a copy of a block of `wv.vectors` as it would be without post-processing and locks."""
        return self._remove_adjustments(np.array(wv.vectors[rows, columns], np.float32), (rows, columns))

    def make_padded_input_vectors(self, wv: KeyedVectors, padded_size: int, workers: int) -> np.ndarray:
        """Return all input vectors, aligned and with rows of `padded_size`, as the kernels need them."""
        padded = make_padded_copy(padded_size, wv.vectors, workers=workers)
        vectors = padded[:, : wv.vectors.shape[1]]
        run_on_row_blocks(lambda rows: self._convert_to_inputs(vectors[rows], rows), vectors, workers)
        return padded

    def commit_training(
        self, wv: KeyedVectors, input_vectors: np.ndarray, output_vectors: np.ndarray, workers: int
    ) -> Self:
        """Update `wv.vectors` in place to match the trained vectors, and return the new tables.

        `input_vectors` is overwritten, so that memory does not peak here.
        """
        vectors = make_vectors_writable(wv)

        def convert_to_delta(rows: slice) -> None:
            delta = input_vectors[rows]
            delta -= self.get_input_vectors(wv, rows)  # exactly 0 in a row that was not trained
            if self.input_transform is not None:
                delta /= self.input_transform.scale
            elif self.wv_includes_output:
                delta += output_vectors[rows] - self.output_vectors[rows]

        run_on_row_blocks(convert_to_delta, vectors, workers)
        return replace(self, output_vectors=output_vectors)._apply_delta(wv, input_vectors, workers)

    def commit_postprocessing(self, wv: KeyedVectors, vectors: np.ndarray, workers: int) -> Self:
        """Replace the rows of `wv` that the user has not supplied by `vectors`, which is reused as the new offset."""
        delta = vectors
        delta -= wv.vectors
        if self.withheld is not None:
            delta -= self.withheld
        delta[self.is_supplied] = 0
        tables = self._apply_delta(wv, delta, workers)
        if self.offset is not None:
            delta += self.offset
        return replace(tables, offset=delta)

    def _apply_delta(self, wv: KeyedVectors, delta: np.ndarray, workers: int) -> Self:
        """Add `delta` to `wv` as far as the locks allow.

        A lock between 0 and 1 scales a row's update here and not in the kernel, where a lower learning rate would
        only make the row take longer to move as far.
        """
        vectors, scales, withheld = make_vectors_writable(wv), np.minimum(get_locks(wv), 1)[:, None], self.withheld
        if (scales < 1).any():
            withheld = delta * (1 - scales) if withheld is None else withheld + delta * (1 - scales)
        run_on_row_blocks(
            lambda rows: np.add(vectors[rows], delta[rows] * scales[rows], out=vectors[rows]), vectors, workers
        )
        invalidate_norms(wv)
        return replace(self, withheld=withheld).record_checksums(wv)

    def _remove_adjustments(self, vectors: np.ndarray, index: Rows | tuple[Rows, slice]) -> np.ndarray:
        if self.offset is not None:
            vectors -= self.offset[index]
        if self.withheld is not None:
            vectors += self.withheld[index]
        return vectors

    def _convert_to_inputs(self, vectors: np.ndarray, rows: Rows) -> np.ndarray:
        """Turn these `rows` of `wv.vectors` into their input vectors, in place."""
        if self.input_transform is not None:
            return self.input_transform.apply(self._remove_adjustments(vectors, rows))
        if self.wv_includes_output:  # first, so that files from worel 0.1 round as they did
            vectors -= self.output_vectors[rows]
        return self._remove_adjustments(vectors, rows)


def get_learning_rate_factors(wv: KeyedVectors) -> np.ndarray:
    """Return each row's factor on the learning rate. A kernel sees only the locks of 0 and those above 1."""
    locks = get_locks(wv)
    return np.where(locks > 0, np.maximum(locks, 1), 0)


def _compute_checksums(vectors: np.ndarray) -> np.ndarray:
    """Hash each row's bit patterns with integer arithmetic, which gives the same result on every processor."""
    bits = np.ascontiguousarray(vectors, np.float32).view(np.uint32)
    multipliers = np.random.PCG64(0).random_raw(bits.shape[-1]) | np.uint64(1)
    return (np.einsum("ij,j->i", bits, multipliers) >> np.uint64(32)).astype(np.uint32)


def _has_real_counts(wv: KeyedVectors) -> bool:
    """`load_word2vec_format` makes up the counts n, n - 1, ..., and only `build_vocab` sets `sample_int`."""
    counts = get_counts(wv)
    is_synthetic = "sample_int" not in wv.expandos and (np.diff(counts) == -1).all()
    return bool(counts.any()) and not is_synthetic


def _move_rows(table: np.ndarray, row_mapping: np.ndarray, row_count: int, fill_value: int = 0) -> np.ndarray:
    moved = np.full((row_count, *table.shape[1:]), fill_value, table.dtype)
    is_retained = row_mapping >= 0
    moved[row_mapping[is_retained]] = table[is_retained]
    return moved
