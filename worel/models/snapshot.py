"""The consistent, read-only view of a model that every query works on."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, Protocol, Self, TypeVar, TypeVarTuple, cast

import numpy as np
from gensim.models import KeyedVectors

from worel.vectors.keyed_vectors import copy_shallow
from worel.vectors.subword_index import SubwordIndex
from worel.vectors.word_lookup import WordLookup
from worel.vectors.word_tables import WordTables


class ModelStructure(Protocol):
    """What a model family learns besides its word tables. It is replaced, never modified."""

    @property
    def has_relations(self) -> bool:
        """Whether the model has seen a corpus with trees."""

    def reset_weights(self) -> Self:
        """Return a copy without what training has learned."""

    def remap_rows(self, row_mapping: np.ndarray, vocab_size: int) -> Self:
        """Return a copy for a vocabulary in which row i has become `row_mapping[i]`, or -1 if it was removed."""


Structure = TypeVar("Structure", bound=ModelStructure)
Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")


def align_state(wv: KeyedVectors, tables: WordTables, structure: Structure) -> tuple[WordTables, Structure]:
    """Return `tables` and `structure` in the row order of `wv`. See `WordTables.align_to_vocabulary`."""
    tables, row_mapping = tables.align_to_vocabulary(wv)
    if row_mapping is not None:
        structure = structure.remap_rows(row_mapping, len(wv))
    return tables, structure


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot(Generic[Structure]):
    """A model's state at one moment, aligned to its `wv`. It shares the arrays, so it is cheap.

    A vocabulary update replaces the model's arrays and leaves these intact. Training adds to `wv.vectors` in place,
    so a concurrent query may read some rows from before a commit and some from after it.

    Attributes:
        wv: A shallow copy of the model's `wv`.
        tables: The word tables.
        structure: The model family's other weights.
        lookup: Maps words to rows.
        sources: The model's objects that it was made from. It is current while they are.
    """

    wv: KeyedVectors
    tables: WordTables
    structure: Structure
    lookup: WordLookup
    sources: tuple[object, ...]
    cache: dict[Hashable, object] = field(default_factory=dict)

    @classmethod
    def create(
        cls,
        wv: KeyedVectors,
        tables: WordTables,
        structure: Structure,
        create_lookup: Callable[[KeyedVectors], WordLookup],
    ) -> Self:
        """Return a snapshot of these objects, none of which is changed."""
        sources = _list_sources(wv, tables, structure)
        wv = copy_shallow(wv)
        tables, structure = align_state(wv, tables, structure)
        return cls(wv, tables, structure, create_lookup(wv), sources)

    def is_current(self, wv: KeyedVectors, tables: WordTables, structure: Structure, lowercase: bool) -> bool:
        """Whether a new snapshot of these objects would be the same. This takes constant time."""
        sources = _list_sources(wv, tables, structure)
        is_same = all(old is new for old, new in zip(self.sources, sources, strict=True))
        return is_same and len(wv) == len(self.tables.keys) and lowercase == self.lookup.lowercase

    def get_word_vector(self, word: str, subwords: bool = False) -> np.ndarray:
        """Return a read-only row of `wv`, or with `subwords` a vector from an unknown word's character n-grams."""
        if not subwords or self.lookup.find_row(word) >= 0:
            vector = self.wv.vectors[self.lookup.get_row(word)]
            vector.setflags(write=False)
            return vector
        (vector,) = self.subwords.infer_vectors([self.lookup.normalize(word)], self.wv.vectors)
        if not vector.any():
            raise KeyError(f"the word {word!r} is not in the vocabulary, and shares no subword with it")
        return vector

    def get_cached(self, compute: Callable[[Self, *Arguments], Value], *arguments: *Arguments) -> Value:
        """Return `compute(self, *arguments)`, computed once. It must not depend on the values in `wv.vectors`."""
        key = (compute, *arguments)
        if key not in self.cache:
            self.cache[key] = compute(self, *arguments)
        return cast(Value, self.cache[key])

    @cached_property
    def subwords(self) -> SubwordIndex:
        return SubwordIndex(list(self.wv.index_to_key))


def _list_sources(wv: KeyedVectors, tables: WordTables, structure: ModelStructure) -> tuple[object, ...]:
    return tables, structure, wv.index_to_key, wv.key_to_index, wv.vectors, wv.expandos.get("count")
