"""How an index reads and writes the phrases of one model family."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from worel.phrases.table import PhraseTable
from worel.vectors.word_lookup import WordLookup

Words = Sequence[str | None]


class PhraseCodec(Protocol):
    """Converts between words in their natural order and a relation's slots. A relation is a role or a category."""

    slot_count: ClassVar[int]

    @property
    def relation_names(self) -> list[str]:
        """The name of each relation id."""

    def get_relation_id(self, role: str) -> int:
        """Return the relation's id, or raise a `KeyError`."""

    def encode_words(self, words: Words, role: str, head: int | None, lookup: WordLookup) -> list[str | None]:
        """Return the vocabulary key for each slot, or None for an empty slot."""

    def decode_key(self, key: str, role: str, slot: int, lookup: WordLookup) -> str:
        """Return the word that `encode_words` turns into `key`, in this slot."""

    def get_content_slots(self, role: str) -> list[int]:
        """Return the slots that hold content words."""

    def order_naturally(self, slots: Sequence[str], is_head_last: bool) -> tuple[tuple[str, ...], int | None]:
        """Return the slots' words in their natural order, and the index of the head if there is one."""

    def serialize(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        """Return the JSON values and the arrays for a saved file."""

    @classmethod
    def deserialize(cls, values: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        """Return the codec that `serialize` describes."""


class ComposedQuery(NamedTuple):
    """A query's vector, its relation id (-1 unless it is one phrase), and the word rows of its slots or words."""

    vector: np.ndarray
    relation_id: int
    rows: np.ndarray


class ModelComposer(Protocol):
    """Gives an index the vectors of its model's `phrase`, where those are more than the sum over the slots."""

    @property
    def is_linear(self) -> bool:
        """Whether `compose_slots` is only the sum over the slots after all."""

    def compose_slots(self, relation_id: int, rows: np.ndarray) -> np.ndarray:
        """Return the vector of one phrase, given the word row of each slot."""

    def compare_contexts(self, query: ComposedQuery, relation_ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the cosine between the words around `query` and those around each phrase, or 0 if none are known."""

    def compose_query(self, words: str | Words, role: str | None, head: int | None) -> ComposedQuery:
        """Read a query as the model's `phrase` does."""


@runtime_checkable
class ComposingCodec(Protocol):
    """A `PhraseCodec` that also has a `ModelComposer`."""

    def create_composer(self, table: PhraseTable, keys: list[str], lookup: WordLookup) -> ModelComposer:
        """Return the composer for an index's table and vocabulary."""


def get_relation_ids(codec: PhraseCodec, roles: Iterable[str] | str) -> list[int]:
    """Return the id of one relation or of several, as a list."""
    return [codec.get_relation_id(role) for role in ([roles] if isinstance(roles, str) else roles)]
