"""Validated access to the fields of a gensim `KeyedVectors`, which users may edit or replace at any time."""

import threading
from copy import copy

import numpy as np
from gensim.models import KeyedVectors

from worel.utils.threads import run_on_row_blocks
from worel.vectors.geometry import compute_norms


def create_keyed_vectors(keys: list[str], vectors: np.ndarray) -> KeyedVectors:
    """Return a `KeyedVectors` around `vectors` itself. `add_vectors` would copy it."""
    wv = KeyedVectors(vectors.shape[1])
    wv.vectors, wv.index_to_key = vectors, keys
    wv.key_to_index = {key: row for row, key in enumerate(keys)}
    return wv


def copy_shallow(wv: KeyedVectors) -> KeyedVectors:
    """Return a copy whose attributes and `expandos` entries can be reassigned. It shares the arrays and keys."""
    duplicate = copy(wv)
    duplicate.expandos = dict(duplicate.expandos)
    return duplicate


def check_keyed_vectors(wv: KeyedVectors, vector_size: int) -> None:
    """Raise a `ValueError` unless the keys and the vectors of `wv` agree with each other."""
    expected_shape = (len(wv.index_to_key), vector_size)
    if np.shape(wv.vectors) != expected_shape:
        raise ValueError(f"wv.vectors has the shape {np.shape(wv.vectors)}, but the model needs {expected_shape}")
    rows = list(map(wv.key_to_index.get, wv.index_to_key))
    if rows != list(range(len(wv.key_to_index))):
        raise ValueError("wv.key_to_index and wv.index_to_key disagree, or a word has two rows")


def get_counts(wv: KeyedVectors) -> np.ndarray:
    """Return a copy of each word's count, which is 0 for a word that the user added to `wv`."""
    counts = np.asarray(wv.expandos.get("count", ()), np.int64)[: len(wv)]
    return np.append(counts, np.zeros(len(wv) - len(counts), np.int64))


def get_locks(wv: KeyedVectors) -> np.ndarray:
    """Return `wv.vectors_lockf` with one factor per word."""
    locks = np.asarray(getattr(wv, "vectors_lockf", [1]), np.float32)
    if locks.shape not in ((1,), (len(wv),)) or not (np.isfinite(locks) & (locks >= 0)).all():
        raise ValueError(
            f"wv.vectors_lockf needs one finite factor of at least 0, or one for each of the {len(wv)} words; "
            f"it has the shape {locks.shape}"
        )
    return np.broadcast_to(locks, len(wv))


def make_vectors_writable(wv: KeyedVectors) -> np.ndarray:
    """Return `wv.vectors` as a writable float32 array. It is copied only if necessary, since users may share it."""
    vectors = wv.vectors
    if type(vectors) is not np.ndarray or vectors.dtype != np.float32 or not vectors.flags.writeable:
        wv.vectors = np.array(vectors, np.float32, order="C")
    return wv.vectors


def has_norms(wv: KeyedVectors) -> bool:
    """Whether `wv.norms` is cached. gensim does not extend it when vectors are added."""
    return wv.norms is not None and len(wv.norms) == len(wv.vectors)


def invalidate_norms(wv: KeyedVectors) -> None:
    """Discard the cached norms after `wv.vectors` has changed."""
    if wv.norms is not None and threading.active_count() > 1:
        # gensim reads `norms` after testing it for None, so a query on another thread needs valid ones throughout.
        wv.norms = compute_norms(wv.vectors)
    else:
        wv.norms = None


def generate_random_vectors(shape: tuple[int, int], seed: int, workers: int) -> np.ndarray:
    """Return the initial vectors that gensim generates for this seed, computed on `workers` threads."""
    vectors = np.empty(shape, np.float32)

    def fill_block(rows: slice) -> None:
        draw_count, remainder = divmod(rows.start * shape[1], 2)  # one 64-bit draw gives two float32 values
        generator = np.random.Generator(np.random.PCG64(int(seed)).advance(draw_count))
        generator.random(remainder, np.float32)
        block = generator.random(dtype=np.float32, out=vectors[rows])
        block -= 0.5
        block /= shape[1] / 2

    run_on_row_blocks(fill_block, vectors, workers)
    return vectors
