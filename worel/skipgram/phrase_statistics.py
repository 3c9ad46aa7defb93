"""What a corpus says about particular phrases, beyond the vectors of their two words."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from worel.corpus._corpus_view import CorpusView
from worel.corpus.encoded import EncodedCorpus
from worel.relations import is_function_relation, strip_subtype
from worel.skipgram._phrase_keys import ROW_BITS
from worel.skipgram.phrase_counts import ROW_MASK, collect_phrases, create_key_extractor, join_keys, split_keys
from worel.skipgram.word_classes import CLASS_COUNT, count_word_classes


@dataclass(frozen=True, eq=False)
class PhraseStatistics:
    """The frequent phrases, by lemma. It holds rows and no vectors, so it is small and follows edits to `wv`.

    Attributes:
        lemmas: For each row of `wv`, the row of its lemma.
        keys: The phrases, sorted. See `split_keys`.
        counts: Each phrase's count.
        starts: Phrase i occurred near the words `contexts[starts[i]:starts[i + 1]]`.
        contexts: Rows of `wv`, or -1 for a word that has been removed.
        class_counts: float32 (len(lemmas), CLASS_COUNT): how often each word has each `WordClass`. It has no rows in
            a file from worel 0.1.
    """

    lemmas: np.ndarray
    keys: np.ndarray
    counts: np.ndarray
    starts: np.ndarray
    contexts: np.ndarray
    class_counts: np.ndarray = field(default_factory=lambda: np.zeros((0, CLASS_COUNT), np.float32))

    @classmethod
    def create_empty(cls) -> Self:
        empty = np.zeros(0, np.int64)
        return cls(empty, empty, empty, np.zeros(1, np.int64), empty.astype(np.int32))

    @classmethod
    def deserialize(cls, arrays: Mapping[str, np.ndarray], vocab_size: int, role_count: int) -> Self:
        """Validate and convert the result of `serialize`, which `arrays` may lack."""
        if "usage/keys" not in arrays:
            return cls.create_empty()
        names = [item.name for item in fields(cls) if item.name != "class_counts" or "usage/class_counts" in arrays]
        statistics = cls(**{name: np.asarray(arrays[f"usage/{name}"]) for name in names})  # a memmap is slow to index
        statistics.check_rows(vocab_size)
        keys = statistics.keys
        if len(keys) and not (keys[0] >= 0 and (keys[1:] > keys[:-1]).all() and split_keys(keys[-1])[0] < role_count):
            raise ValueError(f"phrase keys are not ascending keys of {role_count} roles")
        if statistics.lemmas.min(initial=0) < 0 or statistics.counts.min(initial=0) < 0:
            raise ValueError("a lemma row or a phrase count is negative")
        return statistics

    def serialize(self) -> dict[str, np.ndarray]:
        """Return the arrays for a saved file."""
        return {f"usage/{item.name}": getattr(self, item.name) for item in fields(self)}

    def add_corpus(
        self,
        corpus: EncodedCorpus,
        word_rows: np.ndarray,
        lemma_rows: np.ndarray,
        role_index: Mapping[str, int],
        word_counts: np.ndarray,
        workers: int,
    ) -> Self:
        """Return a copy with the phrases of `corpus` added.

        Args:
            corpus: The corpus.
            word_rows: The row of each of its entries, or -1.
            lemma_rows: For each word, the row of the lemma that stands for it, so that a query needs no lemmatizer.
            role_index: The row of each role.
            word_counts: The count of each word.
            workers: The number of threads.
        """
        lemmas = lemma_rows
        entry_lemmas = np.where(word_rows < 0, -1, lemmas[word_rows])
        # A phrase with a function word means what its head does, so it needs no statistics.
        content_roles = {role: row for role, row in role_index.items() if not is_function_relation(role)}
        role_rows = np.array([content_roles.get(role, -1) for role in corpus.roles])
        view = CorpusView(corpus.tokens, entry_lemmas, role_rows, len(lemmas), len(role_index))
        extract_keys = create_key_extractor(corpus, entry_lemmas, content_roles, len(lemmas))
        lemma_counts = np.bincount(lemmas, word_counts, len(lemmas)).clip(1)
        class_counts = count_word_classes(corpus, word_rows, len(lemmas))
        class_counts[: len(self.class_counts)] += self.class_counts
        phrases = collect_phrases(view, extract_keys, lemma_counts, workers)
        return self._merge(type(self)(lemmas, *phrases, class_counts))

    def count_conjuncts(self, role_names: list[str], vocab_size: int) -> csr_array:
        """Return how often two lemmas are coordinated, in either order: float32 (vocab_size, vocab_size)."""
        role, head, dependent = split_keys(self.keys)
        is_conjunct = np.isin(role, [row for row, name in enumerate(role_names) if strip_subtype(name) == "conj"])
        is_conjunct &= head != dependent
        cells = self.counts[is_conjunct].astype(np.float32), (head[is_conjunct], dependent[is_conjunct])
        counts = csr_array(cells, (vocab_size, vocab_size))
        return csr_array(counts + counts.T)

    def find_role(self, role: int) -> slice:
        """Return the indices of a role's phrases."""
        return slice(*self.keys.searchsorted(join_keys(np.array([role, role + 1]), 0, 0)).tolist())

    def find_phrase(self, role: int, head: int, dependent: int) -> int:
        """Return the index of the phrase with this role and these lemmas, or -1."""
        if not (0 <= head <= ROW_MASK and 0 <= dependent <= ROW_MASK):
            return -1
        key = (role << ROW_BITS | head) << ROW_BITS | dependent  # `join_keys` takes ten times as long
        index = int(self.keys.searchsorted(key))
        return index if index < len(self.keys) and self.keys.item(index) == key else -1

    def get_contexts(self, phrase: int) -> np.ndarray:
        """Return the int32 rows of the words around the phrase with this index. The index -1 has none."""
        start, stop = self.starts[phrase : phrase + 2].tolist() if phrase >= 0 else (0, 0)
        return self.contexts[start:stop].astype(np.int32, copy=False)

    def remap_rows(self, row_mapping: np.ndarray, vocab_size: int) -> Self:
        """Return a copy for a vocabulary in which row i has become `row_mapping[i]`, or -1 if it was removed."""
        if not len(self.lemmas) or (row_mapping == np.arange(len(row_mapping))).all():
            return self
        role, head, dependent = split_keys(self.keys)
        head, dependent = row_mapping[head], row_mapping[dependent]
        word_rows, lemma_rows = row_mapping[: len(self.lemmas)], row_mapping[self.lemmas]
        is_linked = (word_rows >= 0) & (lemma_rows >= 0)
        lemmas = np.arange(vocab_size)
        lemmas[word_rows[is_linked]] = lemma_rows[is_linked]
        contexts = np.append(row_mapping, -1).astype(np.int32)[self.contexts]
        keys = join_keys(role, head, dependent)
        retained = np.flatnonzero((head | dependent) >> ROW_BITS == 0)
        class_counts = np.zeros((vocab_size, CLASS_COUNT), np.float32)
        old_rows = np.flatnonzero(row_mapping[: len(self.class_counts)] >= 0)
        class_counts[row_mapping[old_rows]] = self.class_counts[old_rows]
        remapped = replace(self, lemmas=lemmas, keys=keys, contexts=contexts, class_counts=class_counts)
        return remapped.take(retained[np.argsort(keys[retained])])

    def take(self, indices: np.ndarray) -> Self:
        """Return the phrases at `indices`, in that order."""
        sizes = np.diff(self.starts)[indices]
        starts = np.append(0, np.cumsum(sizes))
        offsets = np.repeat(self.starts[indices] - starts[:-1], sizes) + np.arange(starts[-1])
        keys, counts = self.keys[indices], self.counts[indices]
        return replace(self, keys=keys, counts=counts, starts=starts, contexts=self.contexts[offsets])

    def check_rows(self, vocab_size: int) -> None:
        """Raise a `ValueError` unless the arrays agree with each other and with the vocabulary."""
        for name in ("lemmas", "keys", "counts", "starts", "contexts"):
            array = getattr(self, name)
            if array.ndim != 1 or array.dtype.kind != "i":
                raise ValueError(f"phrase {name} are {array.dtype} of shape {array.shape}, not a vector of integers")
        if not len(self.keys) == len(self.counts) == len(self.starts) - 1:
            raise ValueError(f"{len(self.keys)} phrases have {len(self.counts)} counts and {len(self.starts)} starts")
        class_counts = self.class_counts
        if class_counts.dtype != np.float32 or class_counts.shape not in (
            (0, CLASS_COUNT),
            (len(self.lemmas), CLASS_COUNT),
        ):
            expected = f"float32 of shape {(len(self.lemmas), CLASS_COUNT)}"
            raise ValueError(f"class counts are {class_counts.dtype} of shape {class_counts.shape}, not {expected}")
        if not (np.isfinite(class_counts) & (class_counts >= 0)).all():
            raise ValueError("a class count is negative or not finite")
        if len(self.lemmas) > vocab_size:
            raise ValueError(f"phrase statistics have {len(self.lemmas)} lemmas, but vocab_size is {vocab_size}")
        for rows in (self.lemmas, self.contexts, *split_keys(self.keys)[1:]):
            for row in (rows.min(initial=-1), rows.max(initial=-1)):
                if not -1 <= row < vocab_size:
                    raise ValueError(f"phrase statistics refer to row {row}, but vocab_size is {vocab_size}")
        if (np.diff(self.starts, prepend=0, append=len(self.contexts)) < 0).any():
            raise ValueError(f"phrase starts do not ascend from 0 to {len(self.contexts)}")

    def _merge(self, newer: Self) -> Self:
        """Return both sets of phrases, under the lemmas of `newer`.

        The counts of equal phrases are summed, and the contexts are those of the most frequent record.
        """
        if not len(self.keys):
            return newer
        role, head, dependent = split_keys(self.keys)
        # A row that was its own lemma may since have been linked to another.
        relinked = np.where(
            self.lemmas == np.arange(len(self.lemmas)), newer.lemmas[: len(self.lemmas)], np.arange(len(self.lemmas))
        )
        combined = type(self)(
            newer.lemmas,
            np.append(join_keys(role, relinked[head], relinked[dependent]), newer.keys),
            np.append(self.counts, newer.counts),
            np.append(self.starts[:-1], newer.starts + self.starts[-1]),
            np.append(self.contexts, newer.contexts),
            newer.class_counts,
        )
        order = np.lexsort((-combined.counts, combined.keys))
        run_starts = np.flatnonzero(np.diff(combined.keys[order], prepend=-1))
        return replace(combined.take(order[run_starts]), counts=np.add.reduceat(combined.counts[order], run_starts))
