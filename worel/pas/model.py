"""PAS-LBLM and PAS-CLBLM (Hashimoto, Stenetorp, Miwa and Tsuruoka 2014)."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any, NoReturn, Self

import numpy as np
from gensim.models import Word2Vec
from gensim.models.callbacks import CallbackAny2Vec
from scipy.sparse import csr_array

from worel.corpus.encoded import EncodedCorpus
from worel.corpus.objects import Corpus
from worel.models.base import Path, TreeModel
from worel.models.serialization import Arrays, JsonObject
from worel.models.settings import select_gensim_arguments
from worel.models.vocabulary import TrimRule, VocabularyCounts
from worel.parser.text_corpus import ParserSource
from worel.pas import vocabulary
from worel.pas.categories import CATEGORIES, CATEGORY_IDS, TAGS
from worel.pas.conjuncts import compute_conjunct_weights, count_conjuncts
from worel.pas.keys import get_tagged_key, normalize_key, split_key
from worel.pas.objective import LEGACY_DEFAULTS, PAPER_OBJECTIVE, PasObjective
from worel.pas.phrase_index import build_phrase_index
from worel.pas.phrase_tokens import PhraseTokens, add_frequent_phrases
from worel.pas.postprocessing import postprocess_vectors
from worel.pas.pronouns import get_pronoun_mask, mark_pronouns
from worel.pas.queries import PasQueries
from worel.pas.session import PasSession
from worel.pas.structure import PasStructure, count_categories
from worel.pas.tagged_corpus import TaggedCorpus
from worel.pas.weights import WEIGHT_ROW_COUNT, PasWeights
from worel.phrases.codec import Words
from worel.phrases.index import PhraseIndex
from worel.phrases.store import Roles
from worel.training.state import TrainingConfig
from worel.validation import check_boolean, check_integer

PAPER_SETTINGS: dict[str, Any] = {
    "objective": PAPER_OBJECTIVE,
    "vector_size": 50,
    "negative": 1,
    "alpha": 0.05,
    "sample": 0,
    "epochs": 5,  # not published; this is gensim's default
}


class PasModel(TreeModel[PasStructure]):
    """Learns word vectors, and how to compose them, by predicting words in predicate-argument structures.

    A word's rarer parts of speech have keys of their own in `wv`, such as "rain/VERB". The positional arguments are
    gensim's.

    Args:
        sentences: A `TextCorpus`, a `ConllCorpus`, or token lists, strings or parsed sentences.
            If it is given, the model trains at once.
        corpus_file: A file of CoNLL-U, or of one tokenized sentence per line, in place of `sentences`.
        vector_size: The number of dimensions.
        alpha: The initial learning rate.
        window: The maximum distance to a context word.
        min_count: Rarer words are ignored.
        max_vocab_size: At most this many of the most frequent words are counted.
        sample: The threshold for subsampling frequent words, or 0 for none.
        seed: With one worker, a seed always gives the same model.
        workers: The number of threads. By default, one per usable core.
        min_alpha: The final learning rate.
        sg: Must be 1: there is no CBOW.
        hs: Must be 0: there is no hierarchical softmax.
        negative: The number of negative samples.
        ns_exponent: Negative samples are drawn in proportion to their counts to this power.
        cbow_mean: Stored only.
        hashfxn: Stored only, as in gensim.
        epochs: The number of passes.
        null_word: Must be 0.
        trim_rule: Decides which words are retained, as in gensim.
        sorted_vocab: Whether the words are sorted by descending count.
        batch_words: The maximum number of tokens in a thread's job.
        compute_loss: Stored only. The loss is always computed.
        callbacks: gensim callbacks for the training that the constructor runs.
        comment: Any text, which is saved with the model.
        max_final_vocab: Raises `min_count` until at most this many words remain.
        shrink_windows: Whether each window's size is drawn from 1 to `window`.
        composition: `"add_l"`, `"add_nl"`, `"wadd_l"` or `"wadd_nl"`. With None, words are never composed
            in training (PAS-LBLM), and `phrase` adds them.
        bag_of_words: Whether the sentence's other nouns and verbs help to predict a slot.
        phrase_min_count: A phrase that occurs this often is a key of `wv`, such as "heavy_rain".
        objective: What is predicted, and with which loss.
        parser: Parses strings and token lists: `"en"`, a `Parser`, or the path of a saved one. By default, that
            of a `TextCorpus`, and otherwise none.
        progress: Whether to show a progress bar. By default, only on terminals and in notebooks.
        checkpoint: A file to keep the model in while it trains. See `train`.
    """

    MODEL_TYPE = "PasModel"
    WV_INCLUDES_OUTPUT = False

    def __init__(
        self,
        sentences: Corpus | None = None,
        corpus_file: Path | None = None,
        vector_size: int = 256,
        alpha: float = 0.07,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-4,
        seed: int = 1,
        workers: int | None = None,
        min_alpha: float = 0.0001,
        sg: int = 1,
        hs: int = 0,
        negative: int = 10,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[str], int] = hash,
        epochs: int | None = 3,
        null_word: int = 0,
        trim_rule: TrimRule = None,
        sorted_vocab: int = 1,
        batch_words: int = 10_000,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        composition: str | None = "wadd_nl",
        bag_of_words: bool = True,
        phrase_min_count: int | None = None,
        objective: PasObjective = PasObjective(),
        parser: ParserSource = None,
        progress: bool | None = None,
        checkpoint: Path | None = None,
    ) -> None:
        self.bag_of_words, self.phrase_min_count, self.objective = bag_of_words, phrase_min_count, objective
        self._check_settings()
        structure = PasStructure.create_untrained(0, composition)
        super().__init__(select_gensim_arguments(locals()), structure, parser, progress, checkpoint)

    @classmethod
    def paper(cls, sentences: Corpus | None = None, **settings: Any) -> Self:
        """Return a model with the published objective and settings. `settings` are arguments of the constructor."""
        settings = PAPER_SETTINGS | settings
        settings.setdefault("min_alpha", settings["alpha"])  # AdaGrad alone shrinks the steps
        return cls(sentences, **settings)

    @property
    def composition(self) -> str | None:
        """The composition function."""
        return self.weights.composition

    @property
    def weights(self) -> PasWeights:
        """The weight vectors of composition and prediction."""
        return self._structure.weights

    @property
    def categories(self) -> dict[str, int]:
        """The number of structures of each category in the corpus."""
        return self._structure.categories

    @property
    def phrase_tokens(self) -> PhraseTokens:
        """Each phrase token's category, and the keys of its words."""
        return self._structure.phrase_tokens

    # Queries

    def normalize_query(self, word: str) -> str:
        """Return the key of `wv` that stands for `word`. A tag, as in "rain/VERB", is left as it is."""
        return normalize_key(self._get_snapshot().lookup, word)

    def phrase(self, words: Words, category: str) -> np.ndarray:
        """Return the composed vector of two or three words in natural order, such as `["heavy", "rain"]`.

        The category gives each word's part of speech. Two words of a `verb_arg12` are a verb and its object.

        Raises:
            KeyError: A word or the category is unknown.
        """
        queries = self._create_queries()
        return queries.compose(queries.get_slot_rows(words, category), category)

    def rows_of(self, words: Words, category: str) -> np.ndarray:
        """Return the row of `wv` for each slot of the category, or -1 where the word is None."""
        return self._create_queries().get_slot_rows(words, category)

    def compose(self, rows: np.ndarray, category: str) -> np.ndarray:
        """Return the vectors of many phrases. The last axis of `rows` is as `rows_of` returns it."""
        return self._create_queries().compose(rows, category)

    def structure_rows(self, sentences: Corpus | EncodedCorpus) -> dict[str, np.ndarray]:
        """Return, for each category, a corpus's structures whose words are all known, as `compose` takes them."""
        snapshot, tagged = self._get_snapshot(), TaggedCorpus(self.read_corpus(sentences), int(self.workers))
        tagged.check_tags()
        categories = snapshot.structure.categories
        structures = tagged.extract_structures(
            vocabulary.map_words_to_rows(tagged, snapshot.lookup.corpus_index), categories
        )
        category_ids, slot_rows = structures[:, 0], structures[:, 1:]
        return {
            name: slot_rows[category_ids == CATEGORY_IDS[name], : len(CATEGORIES[name].slots)] for name in categories
        }

    def most_similar_phrase(self, words: Words, category: str, topn: int = 10) -> list[tuple[str, float]]:
        """Return the `topn` keys of `wv` nearest to a `phrase`, with their cosines. Its own words are left out."""
        queries = self._create_queries()
        rows = queries.get_slot_rows(words, category)
        return self._find_nearest_words(queries.compose(rows, category), topn, queries.get_keys(rows))

    def nearest_phrases(
        self, words: Words, category: str, topn: int = 10, among: np.ndarray | None = None, min_count: int = 0
    ) -> list[tuple[list[str], float]]:
        """Return the composed phrases of the same category that are nearest to a `phrase`, with their cosines.

        Args:
            words: The phrase's words.
            category: Its category.
            topn: The number of results.
            among: The candidates, as from `structure_rows`. By default, the phrases that differ in one word.
            min_count: Candidates with a rarer word are left out.
        """
        return self._create_queries(reads_counts=True).find_nearest_phrases(words, category, topn, among, min_count)

    def phrase_index(self, sentences: Corpus, min_count: int = 3, roles: Roles = None) -> PhraseIndex:
        """Return an index of the structures that a corpus has at least `min_count` times. `roles` are categories."""
        return build_phrase_index(
            self._get_snapshot(),
            self.objective,
            lambda: self.read_corpus(sentences),
            min_count,
            roles,
            int(self.workers),
        )

    def weight_norms(self) -> dict[str, dict[str, float]]:
        """Return, for each category and slot, the L2 norm of its composition weights."""
        norms = np.linalg.norm(self.weights.for_composition, axis=-1).tolist()
        return {
            name: dict(zip(CATEGORIES[name].slots, norms[CATEGORY_IDS[name]], strict=False)) for name in self.categories
        }

    def fillers(self, words: Words, category: str, topn: int = 10) -> list[tuple[str, float]]:
        """Return the `topn` most likely words for the "?" of `["rain", "?", "accident"]`, with their probabilities.

        Pronouns are omitted. With the hinge loss, scores are not log odds, so the probabilities only rank the words.
        """
        return self._create_queries(reads_counts=True).find_fillers(words, category, topn)

    def plausibility(self, words: Words, category: str) -> float:
        """Return how well the words fit together: the mean score of each, given the others. Higher is better."""
        return self._create_queries().compute_plausibility(words, category)

    def predict_output_word(self, *args: object, **kwargs: object) -> NoReturn:
        """Raise a `NotImplementedError`. Use `fillers`."""
        raise NotImplementedError('this model predicts slots: use fillers(["rain", "?", "accident"], "verb_arg12")')

    def _create_queries(self, reads_counts: bool = False) -> PasQueries:
        snapshot = self._get_snapshot_with_counts() if reads_counts else self._get_snapshot()
        return PasQueries(snapshot, self.objective, self.ns_exponent)

    # Vocabulary

    def update_weights(self) -> None:
        """Give new keys their rows. "rain/VERB" starts as a copy of "rain", which has stood for it so far."""
        first_new_row = len(self.wv.vectors)
        super().update_weights()
        new_keys = enumerate(self.wv.index_to_key[first_new_row:], first_new_row)
        plain_rows = {row: self.wv.key_to_index.get(split_key(key)[0], row) for row, key in new_keys}
        targets = [row for row, plain_row in plain_rows.items() if plain_row < first_new_row]
        sources = [plain_rows[row] for row in targets]
        selection = csr_array(
            (np.ones(len(targets), np.float32), (range(len(targets)), sources)), (len(targets), len(self.wv))
        )
        self._tables = self._tables.fill_new_rows(self.wv, np.array(targets, int), selection)
        is_supplied = self._tables.is_supplied.copy()
        is_supplied[targets] = is_supplied[sources]
        self._tables = self._tables.with_attributes(is_supplied=is_supplied)
        if np.shape(getattr(self.wv, "vectors_lockf", ())) == (len(self.wv),):
            self.wv.vectors_lockf[targets] = self.wv.vectors_lockf[sources]

    def reset_from(self, other_model: Word2Vec) -> None:
        """Start from scratch with a copy of the vocabulary of `other_model`."""
        attributes = {}
        if isinstance(other_model, PasModel):
            attributes = {"tag": other_model.get_tag_ids(), "is_pronoun": other_model.get_pronoun_mask()}
        super().reset_from(other_model)
        self._tables = self._tables.with_attributes(**attributes)

    def get_tag_ids(self) -> np.ndarray:
        """Return each row's part of speech: 1 to 4 for NOUN, VERB, ADJ and ADP, or 0 if no corpus has had the word."""
        return vocabulary.get_tag_ids(self._get_snapshot().tables).copy()

    def get_pronoun_mask(self) -> np.ndarray:
        """Return whether each row of `wv` is a pronoun."""
        return get_pronoun_mask(self._get_snapshot().tables).copy()

    def _translate_keys(self, other_index: Mapping[str, int]) -> list[str]:
        keys = zip(map(split_key, self.wv.index_to_key), vocabulary.get_tag_names(self._tables), strict=True)
        return [get_tagged_key(other_index, word, explicit_tag or tag) for (word, explicit_tag), tag in keys]

    def _create_structure(self, template: Word2Vec | None = None) -> PasStructure:
        structure = PasStructure.create_untrained(self.vector_size, self.composition)
        if not isinstance(template, PasModel):
            return structure
        return replace(structure, categories=dict(template.categories), phrase_tokens=dict(template.phrase_tokens))

    def _count_vocabulary(self, corpus: EncodedCorpus, min_count: float, update: bool) -> VocabularyCounts:
        tagged, categories = self._tag_corpus(corpus), self.objective.categories
        count_categories(tagged, categories)
        existing_tags: dict[str, str] = {}
        if update:
            tables = self._get_snapshot().tables
            existing_tags = dict(zip(tables.keys, vocabulary.get_tag_names(tables), strict=True))
        counts = vocabulary.count_keys(tagged, existing_tags, self.min_count, min_count)
        tokens: PhraseTokens = {}
        if self.phrase_min_count is not None:
            existing_tokens = self.phrase_tokens if update else {}
            tokens = add_frequent_phrases(
                counts, tagged, categories, int(self.phrase_min_count), existing_tags, existing_tokens
            )

        def extend_structure() -> None:
            self._add_corpus(tagged, counts_known_categories=True)
            retained_tokens = {name: token for name, token in tokens.items() if name in self.wv}
            self._structure = replace(self._structure, phrase_tokens=self.phrase_tokens | retained_tokens)

        return VocabularyCounts(counts, extend_structure)

    def _add_corpus(self, tagged: TaggedCorpus, counts_known_categories: bool) -> np.ndarray:
        """Record the corpus's categories and tags, and return its `map_words_to_rows`."""
        self._structure = self._structure.add_categories(tagged, self.objective.categories, counts_known_categories)
        word_rows = vocabulary.map_words_to_rows(tagged, self._create_lookup(self.wv).corpus_index)
        tables = mark_pronouns(self._tables, tagged, word_rows)
        self._tables = vocabulary.assign_missing_tags(tables, vocabulary.count_tags(tagged, word_rows, len(self.wv)))
        return word_rows

    def _clear_corpus_cache(self) -> None:
        super()._clear_corpus_cache()
        self._tagged_corpus_cache: TaggedCorpus | None = None

    def _tag_corpus(self, corpus: EncodedCorpus) -> TaggedCorpus:
        if self._tagged_corpus_cache is None or self._tagged_corpus_cache.corpus is not corpus:
            self._tagged_corpus_cache = TaggedCorpus(corpus, int(self.workers))
        return self._tagged_corpus_cache

    # Training

    def _check_settings(self) -> None:
        if not isinstance(self.objective, PasObjective):
            raise TypeError(f"objective must be a worel.PasObjective, not {self.objective!r}")
        check_boolean("bag_of_words", self.bag_of_words)
        if self.phrase_min_count is not None:
            check_integer("phrase_min_count", self.phrase_min_count, 1, 2**30)

    def _check_state(self) -> None:
        self._check_settings()
        if len(self.wv):
            self._structure.check(self.vector_size)

    def _choose_epochs(self, token_count: int) -> int:
        return 5

    def _open_session(self, corpus: EncodedCorpus, config: TrainingConfig) -> PasSession:
        self._check_state()
        tagged = self._tag_corpus(corpus)
        word_rows = self._add_corpus(tagged, counts_known_categories=False)
        return PasSession(
            self.wv,
            self._tables,
            self._structure,
            tagged,
            word_rows,
            self._measure_exposure(corpus),
            self.objective,
            self.bag_of_words,
            config,
        )

    def _count_rows(self, corpus: EncodedCorpus) -> np.ndarray:
        tagged = self._tag_corpus(corpus)
        word_rows = vocabulary.map_words_to_rows(tagged, self._create_lookup(self.wv).corpus_index)
        return vocabulary.count_tags(tagged, word_rows, len(self.wv)).sum(axis=1)

    def _add_statistics(self, corpus: EncodedCorpus) -> PasStructure:
        if not (self.objective.polish and self.objective.conjunct_share):
            return self._structure
        tagged = self._tag_corpus(corpus)
        word_rows = vocabulary.map_words_to_rows(tagged, self._create_lookup(self.wv).corpus_index)
        is_noun = vocabulary.get_tag_ids(self._tables) == TAGS.index("NOUN") + 1
        return self._structure.add_conjuncts(count_conjuncts(tagged, word_rows, is_noun))

    def _postprocess_vectors(
        self, structure: PasStructure, counts: np.ndarray, is_interrupted: bool
    ) -> np.ndarray | None:
        if not self.objective.polish:
            return None
        wv, tables = self.wv, self._tables
        tag_ids = vocabulary.get_tag_ids(tables).copy()
        for name, (category, _) in self.phrase_tokens.items():
            if name in wv.key_to_index:  # a phrase is centred as its head is
                tag_ids[wv.key_to_index[name]] = TAGS.index(CATEGORIES[category].tags[1]) + 1
        return postprocess_vectors(
            tables.get_input_vectors(wv),
            tables.output_vectors,
            tag_ids,
            tables.counts,
            compute_conjunct_weights(structure.conjuncts, len(wv)),
            self.objective.conjunct_share,
            int(self.workers),
        )

    def _estimate_extra_memory(self, table_bytes: int) -> dict[str, int]:
        return {
            "weights": 2 * WEIGHT_ROW_COUNT * self.vector_size * np.dtype(np.float32).itemsize,
            "offset": table_bytes if self.objective.polish else 0,
            "training": 2 * table_bytes,
        }

    def _describe_family(self) -> tuple[dict[str, object], list[dict[str, object]]]:
        roles: list[dict[str, object]] = [{"role": name, "count": count} for name, count in self.categories.items()]
        return asdict(self.objective) | {"composition": self.composition}, roles

    def _serialize_family(self) -> tuple[JsonObject, Arrays]:
        self._check_state()
        values, arrays = self._structure.serialize()
        return {"objective": self.objective.serialize(), **values}, arrays

    def _deserialize_family(self, values: JsonObject, arrays: Arrays) -> None:
        self.objective = PasObjective(**LEGACY_DEFAULTS | values["objective"])
        self._structure = PasStructure.deserialize(values, arrays, len(self.wv))
        if (max_tag_id := vocabulary.get_tag_ids(self._tables).max(initial=0)) > len(TAGS):
            raise ValueError(f"a word has the tag id {max_tag_id}, but there are {len(TAGS)} tags")
        self._check_state()
