"""Exports word vectors in the word2vec formats and for the TensorBoard projector."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
import orjson
from gensim.models import KeyedVectors

from worel.utils import filesystem
from worel.utils.filesystem import OutputTarget
from worel.validation import check_integer

logger = logging.getLogger(__name__)

PROJECTOR_FILES = ("vectors.tsv", "metadata.tsv", "projector_config.pbtxt")

_WHITESPACE_PATTERN = re.compile(r"\s")
# A spreadsheet may drop control characters before it looks for the start of a formula.
_FORMULA_START_PATTERN = re.compile(r"[\x00-\x1f\ufeff]*[-+=@].")
_SIGNED_LITERAL_PATTERN = re.compile(r"-+|[-+][0-9.,]+")  # a dash or a signed number


class _ExportedWords(NamedTuple):
    """The words to write, in output order: their rows in `wv.vectors`, their keys and their counts."""

    rows: list[int]
    keys: list[str | int]
    counts: list[int]


def make_exportable_keys(keys: Sequence[object]) -> list[str]:
    """Return `keys` as non-empty strings with "_" for whitespace. A changed key that collides gets more "_"."""
    new_keys = [key if isinstance(key, str) and key.isalnum() else _replace_whitespace(key) for key in keys]
    return _resolve_collisions(keys, new_keys)


def save_word2vec_format(
    wv: KeyedVectors,
    target: OutputTarget,
    fvocab: OutputTarget | None = None,
    binary: bool = False,
    write_header: bool = True,
    *,
    limit: int | None = None,
) -> None:
    """Write `wv` in a word2vec format, atomically, with the most frequent word first.

    Args:
        wv: The vectors. Their keys are written as `make_exportable_keys` returns them.
        target: A path or URL, compressed according to its extension, or an open binary file.
        fvocab: A second output, for each word and its count.
        binary: Whether to write the binary format instead of the text format.
        write_header: Whether the first line gives the number of words and the vector size.
        limit: The maximum number of words.

    Raises:
        ValueError: `fvocab` and `target` are the same file.
        OSError: An output cannot be written.
    """
    if fvocab is not None and _is_same_output(target, fvocab):
        raise ValueError("fvocab is the same file as the output for the vectors: pass two different files")
    words = _select_words(wv, limit)
    keys = make_exportable_keys(words.keys)
    renamed = [(old, new) for old, new in zip(words.keys, keys, strict=True) if str(old) != new]
    if renamed:
        logger.warning("%d words are renamed for the word2vec format, such as %r to %r", len(renamed), *renamed[0])
    vectors = np.asarray(wv.vectors, "<f4")
    with ExitStack() as outputs:  # no file is replaced until both are written
        if fvocab is not None:
            vocabulary_path = outputs.enter_context(filesystem.write_atomically(fvocab))
            with open(vocabulary_path, "w", encoding="utf-8", newline="\n") as vocabulary_file:
                vocabulary_file.writelines(f"{key} {count}\n" for key, count in zip(keys, words.counts, strict=True))
        with open(outputs.enter_context(filesystem.write_atomically(target)), "wb") as file:
            if write_header:
                file.write(f"{len(keys)} {vectors.shape[1]}\n".encode())
            for key, row in zip(keys, words.rows, strict=True):
                values = vectors[row].tobytes() if binary else _format_vector(vectors[row], b" ")
                file.write(key.encode() + b" " + values)


def save_projector_format(wv: KeyedVectors, folder: str | os.PathLike[str], *, limit: int | None = None) -> None:
    """Write `wv` for `tensorboard --logdir` or projector.tensorflow.org, with the most frequent word first.

    Whitespace in a word becomes "_". A word that a spreadsheet would evaluate as a formula, or that starts with
    a double quote, is prefixed with "'".

    Args:
        wv: The vectors, such as `model.wv`.
        folder: The local directory for vectors.tsv, metadata.tsv and projector_config.pbtxt. It is created if needed.
        limit: The maximum number of words.

    Raises:
        ValueError: `folder` is a URL.
        OSError: The directory or one of the files cannot be written.
    """
    directory = filesystem.check_writable_directory(folder, PROJECTOR_FILES)
    words = _select_words(wv, limit)
    keys = make_exportable_keys(words.keys)
    labels = _resolve_collisions(keys, [key if key.isalnum() else _quote_for_spreadsheet(key) for key in keys])
    vectors = np.asarray(wv.vectors)
    vectors_name, metadata_name, _ = PROJECTOR_FILES
    os.makedirs(directory, exist_ok=True)
    with ExitStack() as outputs:  # no file is replaced until all are written
        vectors_path, metadata_path, config_path = [
            outputs.enter_context(filesystem.write_atomically(os.path.join(directory, name)))
            for name in PROJECTOR_FILES
        ]
        with open(vectors_path, "wb") as vectors_file:
            vectors_file.writelines(_format_vector(vectors[row], b"\t") for row in words.rows)
        # Excel detects UTF-8 only by the byte-order mark.
        with open(metadata_path, "w", encoding="utf-8-sig", newline="\n") as metadata_file:
            metadata_file.write("word\tcount\n")
            metadata_file.writelines(f"{label}\t{count}\n" for label, count in zip(labels, words.counts, strict=True))
        with open(config_path, "w", encoding="utf-8") as config_file:
            paths = f'tensor_path: "{vectors_name}" metadata_path: "{metadata_name}"'
            config_file.write(f'embeddings {{ tensor_name: "words" {paths} }}\n')


def _select_words(wv: KeyedVectors, limit: int | None) -> _ExportedWords:
    """Return the `limit` most frequent words in gensim's export order: by descending count, then by row."""
    if limit is not None:
        limit = check_integer("limit", limit, 1)
    counts = np.zeros(len(wv), np.int64)
    stored_counts = wv.expandos.get("count", ())[: len(wv)]  # wv.add_vectors does not extend them
    counts[: len(stored_counts)] = stored_counts
    rows = np.argsort(-counts, kind="stable")[:limit].tolist()
    return _ExportedWords(rows, [wv.index_to_key[row] for row in rows], counts[rows].tolist())


def _resolve_collisions(keys: Sequence[object], new_keys: list[str]) -> list[str]:
    """Append "_" to each of `new_keys` that differs from its key, until it is unique. Modifies `new_keys`."""
    if new_keys == keys:
        return new_keys
    used_keys = {new_key for key, new_key in zip(keys, new_keys, strict=True) if key == new_key}
    for index, key in enumerate(keys):
        if key != new_keys[index]:
            while new_keys[index] in used_keys:
                new_keys[index] += "_"
            used_keys.add(new_keys[index])
    return new_keys


def _replace_whitespace(key: object) -> str:
    return _WHITESPACE_PATTERN.sub("_", str(key)) or "_"


def _quote_for_spreadsheet(word: str) -> str:
    is_formula = _FORMULA_START_PATTERN.match(word) and not _SIGNED_LITERAL_PATTERN.fullmatch(word)
    # A leading double quote opens a field that can hide a formula, or absorb all the following rows.
    if is_formula or word.startswith('"'):
        return f"'{word}"
    return word


def _is_same_output(first: OutputTarget, second: OutputTarget) -> bool:
    if isinstance(first, str | os.PathLike) and isinstance(second, str | os.PathLike):
        return filesystem.is_same_file(first, second)
    return first is second


def _format_vector(vector: np.ndarray, separator: bytes) -> bytes:
    """Return a line with the shortest round-trip text of each float32. orjson is several times faster than `repr`."""
    json_array = orjson.dumps(np.ascontiguousarray(vector, np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    # JSON has no NaN or infinity. And readers that parse to float64 first round one float32's shortest text wrongly.
    if b"null" in json_array or b"7.038531e-26" in json_array:
        return separator.join(b"%.9g" % value for value in vector) + b"\n"
    return json_array[1:-1].replace(b",", separator) + b"\n"
