"""The phrases of an index: from words to rows and back, and filters by role and count."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from worel.phrases.codec import ComposingCodec, ModelComposer, PhraseCodec, Words, get_relation_ids
from worel.phrases.results import Phrase
from worel.phrases.table import PhraseTable
from worel.utils.display import escape_unprintable
from worel.validation import check_integer
from worel.vectors.search import select_top_k
from worel.vectors.word_lookup import WordLookup

Roles = Iterable[str] | str | None


@dataclass(frozen=True, eq=False, repr=False)
class IndexVocabulary:
    """The words of an index.

    Attributes:
        keys: For each row of the vectors, its key in `wv`.
        texts: How a phrase writes each key.
        lemmas: The row of each key's lemma.
        min_count: The count that a word needed.
        lowercase: Whether the model lower-cases its input.
    """

    keys: list[str]
    texts: list[str]
    lemmas: np.ndarray
    min_count: float
    lowercase: bool

    @cached_property
    def lookup(self) -> WordLookup:
        return WordLookup({key: row for row, key in enumerate(self.keys)}, self.lowercase, self.min_count)


@dataclass(frozen=True, eq=False, repr=False)
class PhraseStore:
    """`counts`, `is_head_last` and `norms` (before any tanh) have one item per phrase of `table`."""

    codec: PhraseCodec
    vocabulary: IndexVocabulary
    table: PhraseTable
    counts: np.ndarray
    is_head_last: np.ndarray
    norms: np.ndarray

    def __post_init__(self) -> None:
        self._check_arrays()
        _ = self.table.slot_terms  # so that the first search is as fast as the others

    @cached_property
    def phrase_counts_by_role(self) -> dict[str, int]:
        """The number of phrases that each relation has, in descending order."""
        sizes = np.bincount(self.table.relation_ids)
        relation_ids = select_top_k(sizes, int(np.count_nonzero(sizes)))
        return {self.codec.relation_names[relation_id]: int(sizes[relation_id]) for relation_id in relation_ids}

    @cached_property
    def composer(self) -> ModelComposer | None:
        """The model's own composition, if its family has one."""
        if not isinstance(self.codec, ComposingCodec):
            return None
        return self.codec.create_composer(self.table, self.vocabulary.keys, self.vocabulary.lookup)

    @property
    def is_linear(self) -> bool:
        """Whether every phrase's vector is the sum over its slots, so that `table.compute_linear_dots` is exact."""
        return not self.table.composition.has_tanh and (self.composer is None or self.composer.is_linear)

    def compose_selected(self, selected: np.ndarray) -> np.ndarray:
        """Return the vectors of the phrases at the indices `selected`."""
        table = self.table
        if self.composer is None or self.composer.is_linear:
            return table.compose_selected(selected)
        vectors = map(self.composer.compose_slots, table.relation_ids[selected].tolist(), table.rows[selected])
        return np.fromiter(vectors, np.dtype((np.float32, table.vectors.shape[1:])), len(selected))

    def encode_phrase(self, words: Words, role: str, head: int | None) -> tuple[int, np.ndarray]:
        """Return a phrase's relation id, and the word row of each slot or -1."""
        relation_id, lookup = self.codec.get_relation_id(role), self.vocabulary.lookup
        keys = self.codec.encode_words(words, role, head, lookup)
        if all(key is None for key in keys):
            raise ValueError("a phrase needs at least one word")
        return relation_id, np.array([-1 if key is None else lookup.get_row(key) for key in keys])

    def get_count(self, words: Words, role: str, head: int | None) -> int:
        """Return a phrase's count. An unknown role is a `KeyError`, but an unknown word gives 0."""
        self.codec.get_relation_id(role)
        lookup = self.vocabulary.lookup
        keys = self.codec.encode_words(words, role, head, lookup)
        if any(key is not None and key not in lookup.key_to_index for key in keys):
            return 0
        relation_id, rows = self.encode_phrase(words, role, head)
        candidates = np.flatnonzero(self.table.rows[:, 1] == rows[1])
        is_match = (self.table.relation_ids[candidates] == relation_id) & (self.table.rows[candidates] == rows).all(
            axis=1
        )
        return int(self.counts[candidates[is_match]].sum())

    def select(self, roles: Roles, min_count: int, max_count: int | None) -> np.ndarray:
        """Return the indices of the phrases that have one of `roles`, and a count in this range."""
        min_count = check_integer("min_count", min_count)
        is_selected = self.counts >= min_count
        if max_count is not None:
            is_selected &= self.counts <= check_integer("max_count", max_count, min_count)
        if roles is not None:
            is_requested = np.zeros(len(self.codec.relation_names), bool)
            for relation_id in get_relation_ids(self.codec, roles):
                name = self.codec.relation_names[relation_id]
                if name not in self.phrase_counts_by_role:
                    available = escape_unprintable(", ".join(self.phrase_counts_by_role))
                    raise KeyError(f"the index has no phrase with the role {name!r}; it has {available:.500}")
                is_requested[relation_id] = True
            is_selected &= is_requested.take(self.table.relation_ids)
        return np.flatnonzero(is_selected)

    def select_most_frequent(self, topn: int, roles: Roles, min_count: int, max_count: int | None) -> np.ndarray:
        """Return up to `topn` of the indices that `select` gives, by descending count."""
        selected = self.select(roles, min_count, max_count)
        return selected[select_top_k(self.counts[selected], topn)]

    def get_phrase(self, index: int) -> Phrase:
        """Return the phrase at `index`, as users see it."""
        codec, vocabulary = self.codec, self.vocabulary
        role, is_head_last = codec.relation_names[self.table.relation_ids[index]], self.is_head_last[index]
        rows = {slot: row for slot, row in enumerate(self.table.rows[index].tolist()) if row >= 0}
        slots = [codec.decode_key(vocabulary.keys[row], role, slot, vocabulary.lookup) for slot, row in rows.items()]
        words, head = codec.order_naturally(slots, is_head_last)
        texts, _ = codec.order_naturally([vocabulary.texts[row] for row in rows.values()], is_head_last)
        return Phrase(words, " ".join(texts), role, head, int(self.counts[index]))

    def _check_arrays(self) -> None:
        table, weights, phrase_count = self.table, self.table.composition.weights, len(self.counts)
        vocab_size, vector_size = len(self.vocabulary.lookup.key_to_index), table.vectors.shape[1]
        relation_count, slot_count = len(self.codec.relation_names), self.codec.slot_count
        weights_shape = (relation_count, slot_count, vector_size, vector_size)[: max(weights.ndim, 3)]
        limits = np.finfo(np.float32)
        for name, array, dtype, shape, minimum, maximum in (
            ("vectors", table.vectors, np.float32, (vocab_size, vector_size), limits.min, limits.max),
            ("lemmas", self.vocabulary.lemmas, np.int32, (len(self.vocabulary.keys),), 0, vocab_size - 1),
            ("weights", weights, np.float32, weights_shape, limits.min, limits.max),
            ("kinds", table.relation_ids, np.int16, (phrase_count,), 0, relation_count - 1),
            ("rows", table.rows, np.int32, (phrase_count, slot_count), -1, vocab_size - 1),
            ("counts", self.counts, np.int64, (phrase_count,), 1, np.inf),
            ("head_last", self.is_head_last, np.bool_, (phrase_count,), 0, 1),
            ("lengths", self.norms, np.float32, (phrase_count,), limits.tiny, limits.max),
        ):
            if (array.dtype, array.shape) != (dtype, shape):
                raise ValueError(
                    f"the array {name!r} is {array.dtype} of shape {array.shape}, "
                    f"not {np.dtype(dtype)} of shape {shape}"
                )
            if not minimum <= array.min() <= array.max() <= maximum:
                raise ValueError(f"the array {name!r} has values outside [{minimum}, {maximum}]")
