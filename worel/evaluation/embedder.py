"""One interface to any model's vectors for words, phrases and sentences."""

from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
from gensim.models import KeyedVectors

from worel.corpus.sentence import Sentence
from worel.evaluation.datasets import Definition
from worel.evaluation.results import Report
from worel.evaluation.schema import Dataset
from worel.evaluation.table_reader import quote_text
from worel.models.base import TreeModel
from worel.normalization import normalize_word, normalize_words
from worel.relations import get_equivalent_labels, strip_subtype
from worel.validation import check_boolean, check_integer
from worel.vectors.geometry import compute_cosines
from worel.vectors.search import find_nearest_words

UNKNOWN_ROW = -1
TRIPLE_CATEGORY = "verb_arg12"
PAS_CATEGORIES = {"amod": "adj_arg1", "compound": "noun_arg1", "obj": TRIPLE_CATEGORY, "nsubj": "verb_arg1"}


@runtime_checkable
class WordModel(Protocol):
    """A model with word vectors, such as any gensim or worel model."""

    @property
    def wv(self) -> KeyedVectors: ...


Roles: TypeAlias = Container[str]


@runtime_checkable
class RoleModel(Protocol):
    """A model that composes a head and a dependent by their role, such as `WoRel`."""

    @property
    def roles(self) -> Roles: ...

    def phrase(self, words: Sequence[str], role: str | None = None, head: int | None = None) -> np.ndarray: ...


@runtime_checkable
class GrammarModel(RoleModel, Protocol):
    """A model that answers grammatical queries by role, such as `WoRel`."""

    def most_similar_phrase(
        self, words: Sequence[str], role: str, topn: int, head: int | None
    ) -> list[tuple[str, float]]: ...

    def plausibility(self, words: Sequence[str], role: str, head: int | None) -> float: ...

    def score_compositionality(self, words: Sequence[str]) -> float: ...


@runtime_checkable
class CategoryModel(Protocol):
    """A model that composes a predicate and its arguments by their category, such as `PasModel`."""

    @property
    def categories(self) -> Iterable[str]: ...

    def phrase(self, words: Sequence[str], category: str) -> np.ndarray: ...


@runtime_checkable
class CategoryGrammarModel(CategoryModel, Protocol):
    """A model that answers grammatical queries by category, such as `PasModel`."""

    def most_similar_phrase(self, words: Sequence[str], category: str, topn: int) -> list[tuple[str, float]]: ...

    def plausibility(self, words: Sequence[str], category: str) -> float: ...


@runtime_checkable
class SentenceModel(Protocol):
    """A model that encodes dependency trees, such as `WoRel`."""

    @property
    def roles(self) -> Roles: ...

    def encode(self, sentences: Iterable[Sentence]) -> np.ndarray: ...


Model: TypeAlias = KeyedVectors | WordModel


class Embedder:
    """Maps a dataset's words to a model's keys, and composes their vectors.

    Keys that normalize to the same string are variants of one word, and the most frequent variant represents it.

    Args:
        model: The model to evaluate.
        added: Whether to sum word vectors instead of using the model's composition.
        case_sensitive: Whether keys that differ in case are different words.
        restrict_vocab: How many of the most frequent keys to use, or None for all.

    Raises:
        TypeError: `model` has no word vectors.
        ValueError: An option is invalid.
    """

    def __init__(
        self, model: Model, *, added: bool = False, case_sensitive: bool = False, restrict_vocab: int | None = None
    ) -> None:
        check_boolean("added", added)
        check_boolean("case_sensitive", case_sensitive)
        if restrict_vocab is not None:
            restrict_vocab = check_integer("restrict_vocab", restrict_vocab, minimum=1)
        wv = model.wv if isinstance(model, WordModel) and not isinstance(model, KeyedVectors) else model
        if not isinstance(wv, KeyedVectors):
            raise TypeError(f"model must be KeyedVectors or a model with .wv, not {type(model).__name__}")
        self.wv: KeyedVectors = wv
        self.field = (model.field if isinstance(model, TreeModel) else None) or "form"

        composer = None if added else model
        self._role_model = composer if isinstance(composer, RoleModel) else None
        self._category_model = composer if isinstance(composer, CategoryModel) else None
        self._sentence_model = composer if isinstance(composer, SentenceModel) else None
        self._grammar_model = composer if isinstance(composer, GrammarModel) else None
        self._category_grammar_model = composer if isinstance(composer, CategoryGrammarModel) else None
        self._compositionality_model = model if isinstance(model, GrammarModel) else None
        self._lowercase = not case_sensitive
        self._restrict_vocab = restrict_vocab

    @property
    def phrase_label(self) -> str:
        """The `Score.vectors` of phrase tasks."""
        return "added" if self._role_model is None and self._category_model is None else "composed"

    @property
    def sentence_label(self) -> str:
        """The `Score.vectors` of sentence similarity."""
        return "added" if self._sentence_model is None else "composed"

    @property
    def clause_label(self) -> str:
        """The `Score.vectors` of relative clauses."""
        return self.phrase_label if self._sentence_model is None else "composed"

    @property
    def paraphrase_label(self) -> str:
        """The `Score.vectors` of paraphrases."""
        return "added" if self._grammar_model is None and self._category_grammar_model is None else "composed"

    @property
    def plausibility_label(self) -> str:
        """The `Score.vectors` of selectional preferences."""
        return "words" if self.paraphrase_label == "added" else "composed"

    @cached_property
    def canonical_rows(self) -> np.ndarray:
        """For each row of the vocabulary, the row of that word's most frequent variant (int64)."""
        return np.fromiter(map(self._word_to_row.__getitem__, self._normalized_keys), np.int64)

    def normalize_word(self, word: str) -> str:
        """Return the string that all variants of `word` share."""
        return normalize_word(word, lowercase=self._lowercase)

    def find_row(self, word: str) -> int:
        """Return the row of the word's most frequent variant, or `UNKNOWN_ROW`."""
        return self._word_to_row.get(self.normalize_word(word), UNKNOWN_ROW)

    def has_words(self, words: Iterable[str]) -> bool:
        """Whether all `words` are in the vocabulary."""
        return all(self.find_row(word) != UNKNOWN_ROW for word in words)

    def check_coverage(self, report: Report, dataset: Dataset[object]) -> Report:
        """Return `report`, or raise a ValueError if it covers no item."""
        if any(score.covered for score in report):
            return report
        vocabulary = f"{len(self._normalized_keys):,} words"
        if len(self._normalized_keys) < len(self.wv):
            vocabulary += f", limited by restrict_vocab={self._restrict_vocab}"
        if not self._lowercase:
            vocabulary += ", matched with case_sensitive=True"
        raise ValueError(
            f"{dataset.source}: the model's vocabulary ({vocabulary}) covers none of the {len(dataset.items):,} items. "
            f"The first item is {quote_text(dataset.first_item_text)}"
        )

    def embed_word(self, word: str) -> np.ndarray:
        """Return the vector of an in-vocabulary word."""
        return self.wv.vectors[self._word_to_row[self.normalize_word(word)]]

    def embed_phrase(self, words: Sequence[str], role: str, head: int | None) -> np.ndarray:
        """Return the vector of two in-vocabulary words in natural order, joined by a UD role."""
        if self._role_model is not None:
            model_role = _resolve_role(role, self._role_model.roles)
            return self._role_model.phrase(self._find_keys(words), model_role, head=head)
        if self._category_model is not None:
            return self._category_model.phrase(self._find_keys(words), PAS_CATEGORIES.get(role, role))
        return self._sum_vectors(words)

    def embed_triple(self, words: Sequence[str]) -> np.ndarray:
        """Return the vector of an in-vocabulary subject, verb and object."""
        if self._role_model is not None:
            roles = self._role_model.roles
            tree = Sentence(self._find_keys(words), [2, 0, 2], ["nsubj", "root", _resolve_role("obj", roles)])
            return self._role_model.phrase(tree)
        if self._category_model is not None:
            return self._category_model.phrase(self._find_keys(words), TRIPLE_CATEGORY)
        return self._sum_vectors(words)

    def embed_clauses(self, definitions: Sequence[Definition]) -> np.ndarray:
        """Return one row for each noun with its relative clause."""
        if self._sentence_model is not None:
            return self.embed_sentences([_build_clause_tree(definition) for definition in definitions])
        return np.array([self.embed_triple(_build_clause_triple(definition)) for definition in definitions])

    def embed_sentences(self, sentences: Sequence[Sentence]) -> np.ndarray:
        """Return one row for each sentence. Case is meaningful in running text, so an exact key is preferred."""
        key_to_index = self.wv.key_to_index
        distinct_words = {word for sentence in sentences for word in sentence.words}
        word_to_key = {word: self._find_exact_key(word) for word in distinct_words}
        sentence_keys = [[word_to_key[word] for word in sentence.words] for sentence in sentences]
        if self._sentence_model is None:
            sentence_rows = ([key_to_index[key] for key in keys if key in key_to_index] for keys in sentence_keys)
            return np.array([self.wv.vectors[rows].sum(axis=0) for rows in sentence_rows])

        distinct_roles = {role for sentence in sentences for role in sentence.roles}
        model_roles = {role: _resolve_role(role, self._sentence_model.roles) for role in distinct_roles}
        trees = [
            Sentence(keys, sentence.heads, [model_roles[role] for role in sentence.roles])
            for keys, sentence in zip(sentence_keys, sentences, strict=True)
        ]
        return np.asarray(self._sentence_model.encode(trees))

    def find_paraphrases(self, words: Sequence[str], role: str, head: int | None, topn: int) -> list[str]:
        """Return the model's `topn` one-word answers for two in-vocabulary words, the best first."""
        keys = self._find_keys(words)
        if self._grammar_model is not None:
            model_role = _resolve_role(role, self._grammar_model.roles)
            answers = self._grammar_model.most_similar_phrase(keys, model_role, topn, head)
        elif self._category_grammar_model is not None:
            answers = self._category_grammar_model.most_similar_phrase(keys, PAS_CATEGORIES.get(role, role), topn)
        else:
            answers = find_nearest_words(self.wv, self._sum_vectors(words), topn, keys)
        return [str(word) for word, _ in answers]

    def compute_plausibility(self, role: str, head: str, dependent: str) -> float:
        """Return the model's score for two in-vocabulary words in a UD role, or else their cosine."""
        keys = self._find_keys((head, dependent))
        if self._grammar_model is not None:
            return self._grammar_model.plausibility(keys, _resolve_role(role, self._grammar_model.roles), 0)
        if self._category_grammar_model is not None:
            natural_keys = keys if role == "obj" else keys[::-1]
            return self._category_grammar_model.plausibility(natural_keys, PAS_CATEGORIES.get(role, role))
        return float(compute_cosines([self.embed_word(head)], [self.embed_word(dependent)])[0])

    def compute_compositionality(self, words: Sequence[str]) -> float | None:
        """Return the model's score for a phrase, or None if its corpus lacks the phrase."""
        if self._compositionality_model is None:
            raise ValueError("compositionality ratings need a model with score_compositionality, such as a WoRel")
        if not self.has_words(words):
            return None
        try:
            return self._compositionality_model.score_compositionality(self._find_keys(words))
        except KeyError:
            return None

    @cached_property
    def _normalized_keys(self) -> list[str]:
        keys = list(map(str, self.wv.index_to_key[: self._restrict_vocab]))
        return list(normalize_words(keys, lowercase=self._lowercase))

    @cached_property
    def _word_to_row(self) -> dict[str, int]:
        # In reverse, so that the most frequent variant overwrites the others, as in gensim.
        keys = self._normalized_keys
        return dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))

    @cached_property
    def _has_normalized_keys(self) -> bool:
        return self._normalized_keys == self.wv.index_to_key[: len(self._normalized_keys)]

    def _sum_vectors(self, words: Iterable[str]) -> np.ndarray:
        return np.sum([self.embed_word(word) for word in words], axis=0)

    def _find_keys(self, words: Iterable[str]) -> list[str]:
        return [self._find_key(word) for word in words]

    def _find_key(self, word: str) -> str:
        row = self.find_row(word)
        if row != UNKNOWN_ROW:
            return self.wv.index_to_key[row]
        # A model with subwords can use an unknown word, if it has the case of the training corpus.
        return self.normalize_word(word) if self._has_normalized_keys else word

    def _find_exact_key(self, word: str) -> str:
        for spelling in (word, normalize_word(word)):
            if spelling in self.wv.key_to_index:
                return spelling
        return self._find_key(word)


def _resolve_role(role: str, model_roles: Roles) -> str:
    """Return the model's label for `role`. A role that the model lacks is returned unchanged."""
    labels = [role, *get_equivalent_labels(role)]
    if role == "acl:relcl":  # some treebanks have no subtypes
        labels.append(strip_subtype(role))
    return next((label for label in labels if label in model_roles), role)


def _build_clause_triple(definition: Definition) -> tuple[str, str, str]:
    _, noun, verb, argument, noun_is_subject = definition
    return (noun, verb, argument) if noun_is_subject else (argument, verb, noun)


def _build_clause_tree(definition: Definition) -> Sentence:
    _, noun, verb, argument, noun_is_subject = definition
    if noun_is_subject:
        return Sentence([noun, "that", verb, argument], [0, 3, 1, 3], ["root", "nsubj", "acl:relcl", "obj"])
    return Sentence([noun, "that", argument, verb], [0, 4, 4, 1], ["root", "obj", "nsubj", "acl:relcl"])
