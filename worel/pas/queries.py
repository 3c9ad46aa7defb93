"""The queries of a `PasModel`, on one snapshot of it. The model's methods document them."""

import numpy as np
from scipy.special import softmax

from worel.models.snapshot import Snapshot
from worel.pas.categories import CATEGORIES, TAGS, fill_slots
from worel.pas.objective import PasObjective
from worel.pas.phrase_index import create_codec
from worel.pas.pronouns import get_pronoun_mask
from worel.pas.structure import PasStructure
from worel.pas.verb_gate import GATED_CATEGORY, create_composition
from worel.pas.vocabulary import get_tag_ids
from worel.phrases.codec import Words
from worel.phrases.table import PhraseTable
from worel.validation import check_integer
from worel.vectors.composition import SlotComposition
from worel.vectors.search import select_top_k


class PasQueries:
    """A phrase is an array with a row of `wv` for each slot of its category, or -1 for an empty slot."""

    def __init__(self, snapshot: Snapshot[PasStructure], objective: PasObjective, ns_exponent: float) -> None:
        self._snapshot, self._objective, self._ns_exponent = snapshot, objective, ns_exponent
        self._codec = snapshot.get_cached(create_codec)
        self._wv, self._tables, self._weights = snapshot.wv, snapshot.tables, snapshot.structure.weights

    def get_slot_rows(self, words: Words, category: str) -> np.ndarray:
        self._codec.get_relation_id(category)
        lookup = self._snapshot.lookup
        keys = self._codec.encode_words(words, category, None, lookup)[: len(CATEGORIES[category].slots)]
        try:
            rows = np.array([-1 if key is None else lookup.get_row(key) for key in keys])
        except KeyError as error:
            raise KeyError(f"{error.args[0]} (only nouns, verbs, adjectives and prepositions count)") from None
        if rows.max() < 0:
            raise ValueError("a phrase needs at least one word")
        return rows

    def get_keys(self, rows: np.ndarray) -> list[str]:
        return [self._wv.index_to_key[row] for row in rows.tolist() if row >= 0]

    def compose(self, rows: np.ndarray, category: str) -> np.ndarray:
        category_id = self._codec.get_relation_id(category)
        return self._create_composition(category).compose(
            category_id, self._wv.vectors, self._validate_rows(rows, category)
        )

    def find_nearest_phrases(
        self, words: Words, category: str, topn: int, candidates: np.ndarray | None, min_count: int
    ) -> list[tuple[list[str], float]]:
        topn, rows = check_integer("topn", topn), self.get_slot_rows(words, category)
        if candidates is None:
            candidates = self._list_single_substitutions(rows)
        else:
            candidates = np.unique(self._validate_rows(candidates, category).reshape(-1, len(rows)), axis=0)
        is_frequent = np.append(self._tables.counts >= min_count, True)  # the last is for empty slots
        candidates = candidates[(candidates != rows).any(axis=1) & is_frequent[candidates].all(axis=1)]
        category_ids = np.full(len(candidates), self._codec.get_relation_id(category))
        table = PhraseTable(self._wv.vectors, self._create_composition(category), category_ids, candidates)
        cosines = table.compute_cosines(self.compose(rows, category), np.arange(len(candidates)))
        return [
            (self._decode(candidates[index], category), float(cosines[index])) for index in select_top_k(cosines, topn)
        ]

    def find_fillers(self, words: Words, category: str, topn: int) -> list[tuple[str, float]]:
        topn = check_integer("topn", topn)
        self._codec.get_relation_id(category)
        words = fill_slots(words, category)
        if words.count("?") != 1:
            raise ValueError(f'mark one slot with "?", as in ["rain", "?", "accident"], not {words!r}')
        target_slot = words.index("?")
        rows = self.get_slot_rows([None if word == "?" else word for word in words], category)
        candidates = self._select_rows_by_tag(TAGS.index(CATEGORIES[category].tags[target_slot]) + 1)
        candidates = candidates[~self._snapshot.get_cached(_get_pronoun_mask)[candidates]]
        if not len(candidates):
            return []
        # A score is a log ratio to the negative-sampling distribution, so adding that gives a log probability.
        scores = (self._tables.output_vectors @ self._predict(rows, category, target_slot))[candidates]
        probabilities = softmax(scores + self._ns_exponent * np.log(self._tables.counts[candidates].clip(1)))
        return [
            (self._decode_row(candidates[index], category, target_slot), float(probabilities[index]))
            for index in select_top_k(probabilities, topn)
        ]

    def compute_plausibility(self, words: Words, category: str) -> float:
        rows = self.get_slot_rows(words, category)
        filled_slots = np.flatnonzero(rows >= 0).tolist()
        if len(filled_slots) < 2:
            raise ValueError("plausibility needs at least two words")
        output_vectors = self._tables.output_vectors
        return float(
            np.mean([output_vectors[rows[slot]] @ self._predict(rows, category, slot) for slot in filled_slots])
        )

    def _create_composition(self, category: str) -> SlotComposition:
        if category != GATED_CATEGORY:
            return self._weights.slot_composition
        return create_composition(self._snapshot, self._objective)

    def _predict(self, rows: np.ndarray, category: str, target_slot: int) -> np.ndarray:
        slots = np.arange(len(rows))
        given_slots = np.where((slots == target_slot) | (rows < 0), -1, slots)
        input_vectors = self._tables.get_input_vectors(self._wv, rows)
        return self._weights.predict(
            input_vectors, given_slots, category, target_slot if self._objective.weights_by_target else 0
        )

    def _validate_rows(self, rows: np.ndarray, category: str) -> np.ndarray:
        rows, slot_count = np.asarray(rows), len(CATEGORIES[category].slots)
        has_right_type = rows.dtype.kind == "i" and rows.shape[-1:] == (slot_count,)
        if not has_right_type or ((rows < -1) | (rows >= len(self._wv))).any():
            raise ValueError(f"a {category} phrase needs {slot_count} integers, each a row of wv or -1")
        return rows

    def _decode(self, rows: np.ndarray, category: str) -> list[str]:
        return [self._decode_row(row, category, slot) for slot, row in enumerate(rows.tolist()) if row >= 0]

    def _decode_row(self, row: int, category: str, slot: int) -> str:
        return self._codec.decode_key(self._wv.index_to_key[row], category, slot, self._snapshot.lookup)

    def _select_rows_by_tag(self, tag_id: int) -> np.ndarray:
        return np.flatnonzero(get_tag_ids(self._tables) == tag_id)

    def _list_single_substitutions(self, rows: np.ndarray) -> np.ndarray:
        """Return the phrases in which one word is replaced by another of the same part of speech."""
        blocks = []
        for slot in np.flatnonzero(rows >= 0):
            substitutes = self._select_rows_by_tag(get_tag_ids(self._tables)[rows[slot]])
            block = np.tile(rows, (len(substitutes), 1))
            block[:, slot] = substitutes
            blocks.append(block)
        return np.vstack(blocks)


def _get_pronoun_mask(snapshot: Snapshot[PasStructure]) -> np.ndarray:
    return get_pronoun_mask(snapshot.tables)
