"""Searches the phrases of a corpus by meaning."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import IO, Literal, Self

import numpy as np
from gensim.models import KeyedVectors

from worel import storage
from worel.phrases import serialization
from worel.phrases.codec import ComposedQuery, Words
from worel.phrases.results import Phrase, Phrases
from worel.phrases.search import PhraseSearcher, SearchOptions
from worel.phrases.store import PhraseStore, Roles
from worel.pickling import PickledByPublicName
from worel.relations import to_ud_label
from worel.utils.display import format_html_table
from worel.utils.sources import get_display_name
from worel.validation import check_integer
from worel.vectors.export import make_exportable_keys
from worel.vectors.keyed_vectors import create_keyed_vectors

NOUN_MODIFIER_ROLES = ("amod", "compound")  # "capital punishment" paraphrases "death penalty"


class PhraseIndex(PickledByPublicName):
    """A corpus's phrases with their counts, from `model.phrase_index(corpus)`. It no longer needs the model.

    A phrase's vector is that of `model.phrase`.

    Wherever a method takes `roles`, `min_count` and `max_count`, they filter the phrases that it returns.
    """

    def __init__(self, store: PhraseStore) -> None:
        self._store = store

    def __len__(self) -> int:
        return len(self._store.counts)

    def __iter__(self) -> Iterator[Phrase]:
        return map(self._store.get_phrase, range(len(self)))

    @property
    def roles(self) -> dict[str, int]:
        """The number of phrases that each role or category has, in descending order."""
        return self._store.phrase_counts_by_role

    def search(
        self,
        query: str | Words | np.ndarray,
        role: str | None = None,
        topn: int = 10,
        head: int | None = None,
        *,
        roles: Roles = None,
        min_count: int = 0,
        max_count: int | None = None,
        shared_words: bool | None = None,
        variants: bool = False,
        by_cosine: bool = False,
    ) -> Phrases:
        """Return the collocations nearest to a word, a phrase or a vector, with their cosines.

        Args:
            query: A word, a phrase as for `model.phrase`, or a vector such as a sentence's.
            role: The role of a query of two words. For a `PasModel`'s phrase, its category.
            topn: The number of results.
            head: Which word of such a query is the head.
            roles: The roles of the results. By default, the query's role if the index has it, and otherwise all.
                For this, `amod` and `compound` are one role.
            min_count: The minimum count of a result.
            max_count: The maximum count of a result.
            shared_words: Whether a result may contain a word of the query. By default it may if the query has several
                words, at a lower rank. The query itself is never a result.
            variants: Whether phrases that differ only in inflection or role are distinct. If not, the best
                represents them all, and a word of the query is excluded in all its inflections.
            by_cosine: Whether to rank by the cosine alone. By default, frequent and strongly associated phrases rank
                higher, so the cosines need not descend.

        Raises:
            KeyError: A word or a role is unknown.
            ValueError: The query is malformed.
        """
        topn = min(check_integer("topn", topn), len(self))
        composed = self._compose_query(query, role, head)
        if roles is None and composed.relation_id >= 0:
            name = self._store.codec.relation_names[composed.relation_id]
            labels = NOUN_MODIFIER_ROLES if to_ud_label(name) in NOUN_MODIFIER_ROLES else (to_ud_label(name),)
            roles = [other for other in self.roles if to_ud_label(other) in labels] or None
        selected = self._store.select(roles, min_count, max_count)
        return self._searcher.search(composed, selected, topn, SearchOptions(shared_words, variants, by_cosine))

    def vector(self, words: str | Words, role: str | None = None, head: int | None = None) -> np.ndarray:
        """Return the vector of a word or a phrase, whether or not the corpus has it."""
        return self._compose_query(words, role, head).vector

    def count(self, words: Words, role: str, head: int | None = None) -> int:
        """Return how often the corpus has a phrase, or 0 if it is not in the index."""
        return self._store.get_count(words, role, head)

    def most_common(
        self, topn: int = 10, *, roles: Roles = None, min_count: int = 0, max_count: int | None = None
    ) -> Phrases:
        """Return the `topn` most frequent phrases."""
        indices = self._store.select_most_frequent(check_integer("topn", topn), roles, min_count, max_count)
        return Phrases(map(self._store.get_phrase, indices))

    def to_keyed_vectors(
        self, *, roles: Roles = None, min_count: int = 0, max_count: int | None = None
    ) -> KeyedVectors:
        """Return full vectors and counts, the most frequent first, under keys such as "heavy_rain/amod"."""
        indices = self._store.select_most_frequent(len(self), roles, min_count, max_count)
        keys = make_exportable_keys([f"{phrase.text}/{phrase.role}" for phrase in map(self._store.get_phrase, indices)])
        exported = create_keyed_vectors(keys, self._store.compose_selected(indices))
        exported.expandos["count"] = self._store.counts[indices]
        return exported

    def save(self, fname: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write the index, with its word vectors, to one file, atomically."""
        storage.write(fname, *serialization.serialize_store(self._store))

    @classmethod
    def load(cls, fname: str | os.PathLike[str], mmap: Literal["r", "c"] | None = None) -> Self:
        """Read a saved index. No code in the file is run. With `mmap`, its tables stay on disk.

        Raises:
            ValueError: The file is corrupt, or does not hold an index.
        """
        description, arrays = storage.read(fname, mmap)
        display_name, content_type = get_display_name(fname), description.get("kind")
        if content_type != serialization.CONTENT_TYPE:
            raise ValueError(
                f"{display_name} holds a {content_type!r:.80}, not a PhraseIndex: "
                "make one with model.phrase_index(corpus)"
            )
        with storage.translate_format_errors(display_name):
            return cls(serialization.deserialize_store(description, arrays))

    @cached_property
    def _searcher(self) -> PhraseSearcher:
        return PhraseSearcher(self._store)

    def _compose_query(self, query: str | Words | np.ndarray, role: str | None, head: int | None) -> ComposedQuery:
        store, table, lookup = self._store, self._store.table, self._store.vocabulary.lookup
        is_word = isinstance(query, str) and (lookup.find_row(query) >= 0 or len(query.split()) < 2)
        if (is_word or isinstance(query, np.ndarray)) and (role, head) != (None, None):
            raise ValueError(
                "role and head describe a query of two words, such as 'make payment'. "
                "To choose the roles of the results, pass roles="
            )
        if not isinstance(query, np.ndarray):
            if store.composer is not None:
                return store.composer.compose_query(query, role, head)
            if is_word:
                row = lookup.get_row(str(query))
                return ComposedQuery(table.vectors[row].copy(), -1, np.array([row]))
            if role is None:
                raise ValueError(f"a phrase needs its role, such as {next(iter(self.roles))!r}: {query!r:.80}")
            relation_id, rows = store.encode_phrase(query.split() if isinstance(query, str) else query, role, head)
            return ComposedQuery(table.compose(relation_id, rows), relation_id, rows)
        size = table.vectors.shape[1]
        if query.shape != (size,) or query.dtype.kind not in "fiu":
            raise ValueError(f"expected a vector of {size} numbers, not {query.dtype} of shape {query.shape}")
        if not (np.isfinite(query).all() and query.any()):
            raise ValueError("the query vector has no direction: it is all zeros, or holds NaN or infinity")
        return ComposedQuery((query / np.abs(query).max()).astype(np.float32), -1, np.zeros(0, int))

    def __getstate__(self) -> serialization.JsonObject:
        description, arrays = serialization.serialize_store(self._store)
        return {"format_version": storage.FORMAT_VERSION, "description": description, "arrays": arrays}

    def __setstate__(self, state: serialization.JsonObject) -> None:
        if "_catalogue" in state:
            description, arrays = serialization.convert_legacy_store(state["_catalogue"])
        else:
            storage.check_format_version(state["format_version"], "this pickle")
            description, arrays = state["description"], state["arrays"]
        self._store = serialization.deserialize_store(description, arrays)

    def __repr__(self) -> str:
        return f"PhraseIndex<{len(self):,} phrases, {len(self.roles)} roles>"

    def _repr_html_(self) -> str:
        rows = [(role, f"{phrase_count:,}") for role, phrase_count in self.roles.items()]
        return format_html_table(("role", "phrases"), rows, repr(self))
