"""WoRel (Konkol 2017), and our additions to it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from gensim.models.callbacks import CallbackAny2Vec

from worel.corpus.objects import Corpus, ParsedItem, SentenceLike, convert_to_sentences, has_trees
from worel.corpus.sentence import Sentence
from worel.models.base import Path
from worel.models.settings import select_gensim_arguments
from worel.models.snapshot import Snapshot
from worel.models.vocabulary import TrimRule
from worel.parser.text_corpus import ParserSource, get_analyzer
from worel.phrases.index import PhraseIndex
from worel.phrases.store import Roles
from worel.skipgram.model import SamplingModel
from worel.skipgram.objective import PAPER_OBJECTIVE, Objective
from worel.skipgram.phrase_index import build_phrase_index
from worel.skipgram.queries.reader import PhraseTree, Query
from worel.skipgram.queries.service import PhraseQueries
from worel.skipgram.sentence_encoder.encoder import SentenceEncoder
from worel.skipgram.sentence_encoder.weights import DEFAULT_CONFIG, EncoderConfig
from worel.skipgram.structure import SkipGramStructure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


HOW_TO_SET_PARSER = 'for English, set model.parser = "en"'
PAPER_SETTINGS: dict[str, Any] = {
    "objective": PAPER_OBJECTIVE,
    "vector_size": 300,
    "window": 10,
    "negative": 10,
    "alpha": 0.025,
    "sample": 0,
    "max_final_vocab": 300_000,
    "epochs": 5,  # the paper does not say; this is gensim's default
}
QUICK_SETTINGS: dict[str, Any] = {"epochs": 1, "negative": 12}


class WoRel(SamplingModel):
    """Learns vectors for words, and for the grammatical roles that join them.

    The positional arguments are gensim's.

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
        negative: The number of negative samples per example.
        ns_exponent: Negative samples are drawn in proportion to their counts to this power.
        cbow_mean: Whether `predict_output_word` averages its input words, or sums them.
        hashfxn: Stored only, as in gensim.
        epochs: The number of passes. By default 5, and up to 40 for a small corpus.
        null_word: Must be 0.
        trim_rule: Decides which words are retained, as in gensim.
        sorted_vocab: Whether the words are sorted by descending count.
        batch_words: The maximum number of tokens in a thread's job.
        compute_loss: Stored only. The loss is always computed.
        callbacks: gensim callbacks for the training that the constructor runs.
        comment: Any text, which is saved with the model.
        max_final_vocab: Raises `min_count` until at most this many words remain.
        shrink_windows: Whether each window's size is drawn from 1 to `window`.
        composition: What a role learns: a `"gate"` with a weight per dimension, a `"scalar"` or a `"matrix"`.
        objective: What is predicted, and how the vectors are post-processed.
        parser: Parses strings and token lists: `"en"`, a `Parser`, or the path of a saved one. By default, that
            of a `TextCorpus`, and otherwise none.
        progress: Whether to show a progress bar. By default, only on terminals and in notebooks.
        checkpoint: A file to keep the model in while it trains. See `train`.
    """

    MODEL_TYPE = "WoRel"

    def __init__(
        self,
        sentences: Corpus | None = None,
        corpus_file: Path | None = None,
        vector_size: int = 300,
        alpha: float = 0.03,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-4,
        seed: int = 1,
        workers: int | None = None,
        min_alpha: float = 0.0001,
        sg: int = 1,
        hs: int = 0,
        negative: int = 24,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[str], int] = hash,
        epochs: int | None = None,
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
        composition: str = "gate",
        objective: Objective = Objective(),
        parser: ParserSource = None,
        progress: bool | None = None,
        checkpoint: Path | None = None,
    ) -> None:
        super().__init__(select_gensim_arguments(locals()), objective, composition, parser, progress, checkpoint)

    @classmethod
    def paper(cls, sentences: Corpus | None = None, **settings: Any) -> Self:
        """Return a model with the paper's objective and settings. `settings` are arguments of the constructor."""
        return cls(sentences, **PAPER_SETTINGS | settings)

    @classmethod
    def quick(cls, sentences: Corpus | None = None, **settings: Any) -> Self:
        """Return the default model with one epoch, which is enough from about ten million tokens."""
        return cls(sentences, **QUICK_SETTINGS | settings)

    def word_vector(self, word: str, subwords: bool = False) -> np.ndarray:
        """Return the row of `wv` for `word`, after `normalize_query`.

        Args:
            word: The word.
            subwords: Whether an unknown word gets a vector from its character n-grams.

        Raises:
            KeyError: The word is unknown, and with `subwords` shares no n-gram with the vocabulary either.
        """
        return self._get_snapshot().get_word_vector(word, subwords)

    def phrase(
        self, words: Query, role: str | None = None, head: int | None = None, *, subwords: bool = False
    ) -> np.ndarray:
        """Return the vector of a phrase, in the same space as the words.

        Args:
            words: A string such as `"high blood pressure"`, a list of tokens in their natural order, or a `Sentence`.
            role: For two words, the dependent's role, such as `"compound"` or `"obj"`. By default, the model finds
                the roles, and leaves out function words.
            head: With `role`, which word is the head, 0 or 1. By default, the one on the role's usual side.
            subwords: Whether an unknown word gets a vector from its character n-grams.

        Raises:
            KeyError: A word or the role is unknown.
            ValueError: The phrase is empty or malformed, or `head` is needed since the role has no usual side.
        """
        queries, tree, word_vectors = self._read_phrase(words, role, head, subwords)
        return queries.get_composer().compose_tree(tree.rows, word_vectors, tree.arcs)

    def parse_phrase(self, words: Query) -> Sentence:
        """Return the content words of a query without a `role`, with the heads and roles that `phrase` gives them."""
        tree = self._get_queries(self._get_snapshot()).reader.read(words, None, None)
        heads, roles = [0] * len(tree.words), ["root"] * len(tree.words)
        for role, head, dependent in tree.arcs:
            heads[dependent], roles[dependent] = head + 1, self.roles.names[role]
        return Sentence(tree.words, heads, roles)

    def most_similar_phrase(
        self, words: Query, role: str | None = None, topn: int = 10, head: int | None = None, *, subwords: bool = False
    ) -> list[tuple[str, float]]:
        """Return the `topn` words that can best stand for a `phrase` of one word or more, with their cosines.

        The words are lemmas of the phrase's part of speech, other than the phrase's own. Their order also favours
        frequent words, so the cosines need not descend. With `Objective(usage=False)`, they are simply the nearest.
        """
        queries, tree, word_vectors = self._read_phrase(words, role, head, subwords)
        return queries.find_paraphrases(tree, word_vectors, topn)

    def fillers(
        self, words: Query, role: str | None = None, topn: int = 10, head: int | None = None, *, subwords: bool = False
    ) -> list[tuple[str, float]]:
        """Return the `topn` likeliest lemmas for the "?" of `["eat", "?"]` or `"heavy ?"`, with their probabilities.

        The other arguments are as for `phrase`. Pronouns are left out.

        Raises:
            KeyError: The word or the role is unknown.
            ValueError: The query is not a word and a "?", or the model has no phrase statistics.
        """
        snapshot = self._get_snapshot()
        queries = self._get_queries(snapshot)
        queries.reader.check_statistics("fillers")
        word, role_row, is_head = queries.reader.read_slot(words, role, head)
        word_vector = np.ascontiguousarray(snapshot.get_word_vector(word, subwords), np.float32)
        return queries.find_fillers(word, word_vector, role_row, is_head, topn)

    def plausibility(self, words: Query, role: str | None = None, head: int | None = None) -> float:
        """Return how well the words of a `phrase` fit together, whether or not the corpus has it. Higher is better.

        Scores are comparable within one model and role. A longer phrase gets the mean score of its arcs.

        Raises:
            KeyError: A word or the role is unknown.
            ValueError: The phrase has fewer than two words, or the model has no roles.
        """
        with self._lock:  # a commit changes `wv` and the tables together
            return self._get_queries(self._get_snapshot()).compute_plausibility(words, role, head)

    def score_compositionality(self, words: Query, role: str | None = None, head: int | None = None) -> float:
        """Return how literally the corpus uses a `phrase`. Most scores are from 0, for an idiom, to 1.

        A longer phrase gets the lowest score of its arcs.

        Raises:
            KeyError: The corpus lacks the phrase, one of its words, or the role.
            ValueError: The model has no phrase statistics.
        """
        return self._get_queries(self._get_snapshot()).score_compositionality(words, role, head)

    def most_idiomatic(self, topn: int = 10, *, roles: Roles = None, min_count: int = 20) -> list[tuple[str, float]]:
        """Return the corpus's `topn` collocations with the lowest `score_compositionality`, as lemmas, with that score.

        Args:
            topn: The number of phrases.
            roles: One role or several. By default `amod`, `compound` and `obj`.
            min_count: The count that a phrase needs. The scores of rare phrases are noisy.

        Raises:
            KeyError: A role is unknown.
            ValueError: The model has no phrase statistics.
        """
        return self._get_queries(self._get_snapshot()).find_idioms(topn, roles, min_count)

    def phrase_index(self, sentences: Corpus, min_count: int = 3, roles: Roles = None) -> PhraseIndex:
        """Return an index of the phrases in a corpus.

        Args:
            sentences: The corpus.
            min_count: The count that a phrase needs.
            roles: The roles to index. Function words and punctuation are left out, unless one of these is their
                role, such as `det`.

        Raises:
            ValueError: No phrase occurs `min_count` times.
        """
        snapshot = self._get_snapshot()
        reader = self._get_queries(snapshot).reader
        return build_phrase_index(
            snapshot, reader, lambda: self.read_corpus(sentences), min_count, roles, int(self.workers)
        )

    def encode(self, sentences: Corpus) -> np.ndarray:
        """Return one row of unit norm per sentence, in order, in the same space as the words.

        Args:
            sentences: Whatever training takes, or subtrees from `Sentence.subtree`. Strings and token lists are
                parsed with the model's `parser`, if it has one. A string, a spaCy Doc or a Span gives
                one row, however many sentences it holds. An empty sentence gives zeros.

        Raises:
            ValueError: A sentence is malformed, or its labels follow another scheme than the model's roles.
        """
        return self.create_encoder(sentences=sentences).encode(sentences)

    def encode_batches(self, sentences: Corpus) -> Iterator[np.ndarray]:
        """Yield the rows of `encode`, a few thousand at a time, for a corpus whose vectors do not fit in memory."""
        return self.create_encoder(sentences=sentences).encode_batches(sentences)

    def word_shares(self, sentence: SentenceLike) -> np.ndarray:
        """Return each word's contribution to the sentence's vector. The contributions sum to 1."""
        return self.create_encoder().compute_word_shares(sentence)

    def create_encoder(self, config: EncoderConfig = DEFAULT_CONFIG, sentences: Corpus = ()) -> SentenceEncoder:
        """Return what one call of `encode` uses for `sentences`. Another `config` turns steps off, for an ablation."""
        analyzer = get_analyzer(self._create_reader().select_parser(sentences))
        return SentenceEncoder(self._get_snapshot_with_counts(), self.field, analyzer, int(self.workers), config)

    def plot_tree(self, sentence: SentenceLike, *, ax: "Axes | None" = None) -> "Figure":
        """Plot a sentence's tree with its `word_shares`, on `ax` or in a new figure."""
        from worel.plots import plot_tree

        if has_trees(sentence):
            trees = list(convert_to_sentences(cast(ParsedItem, sentence)))
        elif self.parser is None:
            raise ValueError(f"plot_tree needs a parsed sentence, since the model has no parser: {HOW_TO_SET_PARSER}")
        elif isinstance(sentence, str):
            trees = self.parser.parse(sentence)
        else:
            trees = [self.parser.parse_tokens(cast(Sequence[str], sentence))]
        if len(trees) != 1:
            raise ValueError(f"a plot shows one sentence, not {len(trees)}: pass them one at a time, as from doc.sents")
        (tree,) = trees
        return plot_tree(tree.words, tree.heads, tree.roles, self.word_shares(tree), ax)

    def _get_queries(self, snapshot: Snapshot[SkipGramStructure]) -> PhraseQueries:
        return snapshot.get_cached(PhraseQueries, self.objective.usage, self.parser, self.field)

    def _read_phrase(
        self, words: Query, role: str | None, head: int | None, subwords: bool
    ) -> tuple[PhraseQueries, PhraseTree, list[np.ndarray]]:
        """Return the queries, the phrase's tree, and its words' vectors, all from one snapshot."""
        snapshot = self._get_snapshot()
        queries = self._get_queries(snapshot)
        tree = queries.reader.read(words, role, head)
        vectors = np.asarray(snapshot.wv.vectors)  # a memmap is slow to index
        word_vectors = [
            vectors[row] if row >= 0 else snapshot.get_word_vector(word, subwords)
            for word, row in zip(tree.words, tree.rows, strict=True)
        ]
        return queries, tree, [np.ascontiguousarray(vector, np.float32) for vector in word_vectors]

    def _describe_family(self) -> tuple[dict[str, object], list[dict[str, object]]]:
        return asdict(self.objective) | {"composition": self.composition}, self.roles.describe()
