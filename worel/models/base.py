"""The base class of all models: gensim's `Word2Vec` interface over dependency trees."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from threading import RLock
from typing import IO, TYPE_CHECKING, ClassVar, Generic, Literal, NoReturn, Self

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec

from worel import storage
from worel.corpus.encoded import EncodedCorpus
from worel.corpus.objects import Corpus
from worel.exceptions import EmptyCorpusError
from worel.models import continuation, migration, serialization, train_arguments
from worel.models.continuation import CorpusExposure
from worel.models.corpus_reader import CorpusReader
from worel.models.description import DESCRIBED_SETTINGS, ModelDescription
from worel.models.serialization import Arrays, JsonObject, ModelContents
from worel.models.settings import create_training_config, drop_unset, get_default_workers, validate_settings
from worel.models.snapshot import Snapshot, Structure
from worel.models.trained_state import TrainedState
from worel.models.vocabulary import StagedVectors, TrimRule, VocabularyCounts, compute_cumulative_table, prune_counts
from worel.parser.parser import Parser
from worel.parser.text_corpus import ParserSource, resolve_parser
from worel.pickling import PickledByPublicName
from worel.simd.dispatch import instruction_set
from worel.training.session import Session
from worel.training.state import TrainingConfig, TrainingState
from worel.training.trainer import Progress, Trainer, TrainingHooks
from worel.utils.display import format_html_table
from worel.utils.filesystem import check_writable
from worel.utils.sources import get_display_name
from worel.vectors import export, keyed_vectors
from worel.vectors.geometry import compute_norms
from worel.vectors.search import find_nearest_words
from worel.vectors.word_lookup import WordLookup
from worel.vectors.word_tables import Rows, WordTables

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)

Path = str | os.PathLike[str]


class TreeModel(PickledByPublicName, Word2Vec, ABC, Generic[Structure]):
    """What all models share. Queries are safe on any number of threads, also while one thread trains the model.

    Attributes:
        wv: The word vectors, a plain `KeyedVectors`. It may be edited, sorted, extended or replaced.
        epoch_losses: The mean loss per example, for each epoch trained so far.
        automatic_epochs: What `epochs=None` last stood for. While `epochs` equals it, `build_vocab` chooses again.
        lowercase: Whether the vocabulary is lower-cased. If so, all later input is lower-cased too.
        field: The CoNLL-U column that the words came from, or None if the corpus did not say.
    """

    MODEL_TYPE: ClassVar[str]  # the public class that a saved file names
    WV_INCLUDES_OUTPUT: ClassVar[bool]  # see WordTables

    wv: KeyedVectors
    epochs: int | None
    raw_vocab: dict[str, int]
    compute_loss: bool

    def __init__(
        self,
        arguments: dict[str, object],
        structure: Structure,
        parser: ParserSource,
        progress: bool | None,
        checkpoint: Path | None,
    ) -> None:
        if arguments["workers"] is None:
            arguments["workers"] = get_default_workers()
        validate_settings({"progress": progress})
        settings: JsonObject = validate_settings(arguments)
        sentences, corpus_file = settings.pop("sentences"), settings.pop("corpus_file")
        self.progress, self.lowercase = progress, False
        self.field: str | None = None
        self.epoch_losses: list[float] = []
        self.automatic_epochs: int | None = None
        tables = WordTables.create(KeyedVectors(settings["vector_size"]), self.WV_INCLUDES_OUTPUT)
        self._trained_state = TrainedState(tables, structure)
        self.parser = parser
        self._clear_corpus_cache()
        if sentences is None and corpus_file is None:
            if checkpoint is not None:
                raise ValueError("without a corpus the constructor does not train: pass checkpoint= to train")
            super().__init__(**settings)
            return
        trim_rule, callbacks = settings.pop("trim_rule"), settings.pop("callbacks")
        super().__init__(**settings)
        if checkpoint is not None:
            check_writable(checkpoint, allow_url=False)
        corpus = self._read_corpus(sentences, corpus_file, is_new_vocabulary=True)
        self.build_vocab(corpus, trim_rule=trim_rule)
        try:
            self.train(corpus, callbacks=callbacks, checkpoint=checkpoint)
        except BaseException as error:
            vars(error).setdefault("model", self)  # the caller has no other reference to it
            raise

    # What a model family implements

    @abstractmethod
    def _create_structure(self, template: Word2Vec | None = None) -> Structure:
        """Return an untrained structure, with the counts of `template` if that is of the same family."""

    @abstractmethod
    def _count_vocabulary(self, corpus: EncodedCorpus, min_count: float, update: bool) -> VocabularyCounts:
        """Count the keys of `corpus`. Those rarer than `min_count` may be omitted."""

    @abstractmethod
    def _choose_epochs(self, token_count: int) -> int:
        """Return what `epochs=None` means for a corpus of this size."""

    @abstractmethod
    def _open_session(self, corpus: EncodedCorpus, config: TrainingConfig) -> Session[Structure]:
        """Copy the weights for training. The tables are aligned, and the lock is held."""

    @abstractmethod
    def _count_rows(self, corpus: EncodedCorpus) -> np.ndarray:
        """Return the count in `corpus` of each row of `wv`."""

    @abstractmethod
    def _add_statistics(self, corpus: EncodedCorpus) -> Structure:
        """Return the structure with what queries need from a corpus that has not been trained on before."""

    @abstractmethod
    def _postprocess_vectors(self, structure: Structure, counts: np.ndarray, is_interrupted: bool) -> np.ndarray | None:
        """Return the post-processed `wv.vectors`, given each word's count in training, or None to keep the raw ones."""

    @abstractmethod
    def _estimate_extra_memory(self, table_bytes: int) -> dict[str, int]:
        """Return bytes by purpose, where a table with one vector per word takes `table_bytes`."""

    @abstractmethod
    def _describe_family(self) -> tuple[dict[str, object], list[dict[str, object]]]:
        """Return the family's `settings` and `roles` for a `ModelDescription`."""

    @abstractmethod
    def _serialize_family(self) -> tuple[JsonObject, Arrays]:
        """Return the objective and the structure as JSON values and arrays."""

    @abstractmethod
    def _deserialize_family(self, values: JsonObject, arrays: Arrays) -> None:
        """Validate and assign the result of `_serialize_family`."""

    # State

    @property
    def _lock(self) -> "RLock":
        return self._trained_state.lock

    @property
    def _tables(self) -> WordTables:
        return self._trained_state.tables

    @_tables.setter
    def _tables(self, tables: WordTables) -> None:
        self._trained_state.tables = tables

    @property
    def _structure(self) -> Structure:
        return self._trained_state.structure

    @_structure.setter
    def _structure(self, structure: Structure) -> None:
        self._trained_state.structure = structure

    def _clear_corpus_cache(self) -> None:
        self._corpus_cache: EncodedCorpus | None = None  # kept from build_vocab for the train that follows

    def _align_tables(self) -> None:
        self._trained_state.align(self.wv, self.vector_size)

    def _get_snapshot(self) -> Snapshot[Structure]:
        """Return the state for a query to read."""
        snapshot = self._trained_state.find_snapshot(self.wv, self.lowercase)
        if snapshot is not None:
            return snapshot
        with self._lock:
            return self._trained_state.create_snapshot(self.wv, self._create_lookup)

    def _get_snapshot_with_counts(self) -> Snapshot[Structure]:
        """Return the state for a query that reads the counts. Detecting in-place edits to them takes linear time."""
        snapshot = self._get_snapshot()
        if np.array_equal(snapshot.wv.expandos.get("count"), snapshot.tables.counts):
            return snapshot  # `get_counts` would copy them
        if not np.array_equal(keyed_vectors.get_counts(snapshot.wv), snapshot.tables.counts):
            self._trained_state.discard_snapshot()
        return self._get_snapshot()

    def _create_lookup(self, wv: KeyedVectors) -> WordLookup:
        # `max_final_vocab` may have raised the count that a word needed.
        min_count = vars(self).get("effective_min_count", self.min_count)
        return WordLookup(wv.key_to_index, self.lowercase, min_count)

    @contextmanager
    def _stage_vocabulary(self, dry_run: bool = False) -> Iterator[Self]:
        """Yield a copy of the model to build a vocabulary in. It replaces the model's state only on success."""
        staged = copy(self)
        staged.wv = staged_wv = StagedVectors.copy_from(self.wv)
        staged.raw_vocab = copy(self.raw_vocab)
        yield staged
        if dry_run:
            return
        with self._trained_state.modify():
            # An update keeps the `wv` object, which users may hold. A new vocabulary gets a new one.
            wv = self.wv if staged.wv is staged_wv else staged.wv.create_target(self.wv)
            staged.wv.publish_to(wv)
            self._trained_state.assign(staged._trained_state)
            self.__dict__.update(vars(staged), wv=wv, _trained_state=self._trained_state)

    @property
    def syn1neg(self) -> np.ndarray:
        """The output vectors, with one row per word of `wv`."""
        if not (len(self.wv) or self._tables.keys):
            raise AttributeError("there is no syn1neg before build_vocab")
        with self._lock:
            return self._trained_state.expose_output_vectors(self.wv, self._get_snapshot())

    @syn1neg.setter
    def syn1neg(self, output_vectors: np.ndarray) -> None:
        with self._lock:
            self._trained_state.set_output_vectors(self.wv, output_vectors)

    @property
    def parser(self) -> Parser | None:
        """Parses strings and token lists. With None, they are only tokenized.

        It is None for a model of a `ConllCorpus`, unless one is passed to the constructor or assigned here, as in
        `model.parser = "en"`.
        """
        return self._parser

    @parser.setter
    def parser(self, source: ParserSource) -> None:
        self._parser = self._requested_parser = resolve_parser(source)

    # Queries

    def normalize_query(self, word: str) -> str:
        """Return the key of `wv` that stands for `word`, after the normalization that the corpus had.

        Every query applies this. An unknown word is returned in its normalized spelling.
        """
        return self._get_snapshot().lookup.normalize(word)

    def word_vector(self, word: str) -> np.ndarray:
        """Return the row of `wv` for `word`, after `normalize_query`.

        Raises:
            KeyError: The word is not in the vocabulary.
        """
        return self._get_snapshot().get_word_vector(self.normalize_query(word))

    def input_vectors(self, rows: Rows = slice(None)) -> np.ndarray:
        """Return a copy of the vectors that training updates against `syn1neg`, for these `rows` of `wv`."""
        with self._lock:  # a commit changes `wv` and the tables together
            snapshot = self._get_snapshot()
            return snapshot.tables.get_input_vectors(snapshot.wv, rows)

    def _find_nearest_words(self, vector: np.ndarray, topn: int, excluded: Iterable[str]) -> list[tuple[str, float]]:
        with self._lock:
            if not keyed_vectors.has_norms(self.wv):
                self.wv.norms = compute_norms(self.wv.vectors)
            wv = copy(self.wv)
        return find_nearest_words(wv, vector, topn, excluded)

    def describe(self) -> ModelDescription:
        """Return the model's size, settings, and roles or categories."""
        summary = {
            "kind": self.MODEL_TYPE,
            "words": len(self.wv),
            "tokens": self.corpus_total_words,
            "sentences": self.corpus_count,
            "unfinished": self.unfinished,
            "training_seconds": round(self.total_train_time, 1),
            "epoch_losses": [round(loss, 4) for loss in self.epoch_losses],
        }
        settings, roles = self._describe_family()
        return ModelDescription(summary, {name: getattr(self, name) for name in DESCRIBED_SETTINGS} | settings, roles)

    def plot_loss(self, *, ax: "Axes | None" = None) -> "Figure":
        """Plot `epoch_losses`, on `ax` or in a new figure."""
        from worel.plots import plot_loss

        return plot_loss(self.epoch_losses, ax)

    def estimate_memory(self, vocab_size: int | None = None, report: dict[str, int] | None = None) -> dict[str, int]:
        """Return gensim's estimate in bytes, with the model's own tables and the working copies of training."""
        report = super().estimate_memory(vocab_size, report)
        del report["total"]
        report |= self._estimate_extra_memory(report["vectors"])
        report["total"] = sum(report.values())
        return report

    # Vocabulary

    def build_vocab(
        self,
        corpus_iterable: Corpus | EncodedCorpus | None = None,
        corpus_file: Path | None = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule = None,
        *,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> None:
        """Count words and roles. If it fails, the model is unchanged.

        Args:
            corpus_iterable: The sentences.
            corpus_file: A file of CoNLL-U, or of one tokenized sentence per line, in place of `corpus_iterable`.
            update: Whether to extend the vocabulary. Otherwise the model starts from scratch, in a new `wv`.
            progress_per: The number of sentences between log messages.
            keep_raw_vocab: Whether to keep the counts of all words in `raw_vocab`.
            trim_rule: Decides which words are retained, as in gensim.
            min_count: Overrides the model's `min_count`.
            sample: Overrides the model's `sample`.
            dry_run: Whether to only log the statistics.

        Raises:
            ValueError: The corpus is malformed, or no word reaches `min_count`.
        """
        validate_settings(vars(self) | drop_unset({"min_count": min_count, "sample": sample}))
        corpus = self._read_corpus(corpus_iterable, corpus_file, not update, progress_per)
        with self._stage_vocabulary(dry_run) as staged:
            needs_all_counts = update or keep_raw_vocab or trim_rule or self.max_vocab_size
            threshold = 1 if needs_all_counts else max(min_count or self.min_count, 1)
            counts = staged._count_corpus(corpus, threshold, trim_rule, update)
            staged._adopt_options(corpus, is_new_vocabulary=not update)
            staged.prepare_vocab(update, keep_raw_vocab, trim_rule, min_count, sample, dry_run)
            if not dry_run:
                staged.prepare_weights(update)
                counts.extend_structure()
        self.add_lifecycle_event("build_vocab", update=update, trim_rule=str(trim_rule))

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[str, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule = None,
        update: bool = False,
    ) -> None:
        """Take the words from the counts in `word_freq`. The roles then come from the corpus given to `train`.

        `corpus_count` is the number of sentences, and the other arguments are as for `build_vocab`.
        """
        validate_settings(vars(self))
        with self._stage_vocabulary() as staged:
            staged.corpus_count = corpus_count or 0
            if not update:
                staged.corpus_total_words, staged.lowercase, staged.field = 0, False, None
            staged.raw_vocab = {word: int(count) for word, count in word_freq.items() if count >= 1}
            staged.prepare_vocab(update, keep_raw_vocab, trim_rule)
            staged.prepare_weights(update)

    def scan_vocab(
        self,
        corpus_iterable: Corpus | None = None,
        corpus_file: Path | None = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule = None,
    ) -> tuple[int, int]:
        """Count the corpus into `raw_vocab`, and return its numbers of tokens and of sentences."""
        is_new_vocabulary = not len(self.wv)
        corpus = self._read_corpus(corpus_iterable, corpus_file, is_new_vocabulary, progress_per, workers)
        self._count_corpus(corpus, 1, trim_rule, update=False)
        self._adopt_options(corpus, is_new_vocabulary)
        return len(corpus.tokens), corpus.sentence_count

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Apply gensim's vocabulary rules to `raw_vocab`, and return its report. See `build_vocab`."""
        if update and not len(self.wv):
            raise RuntimeError("there is no vocabulary to update: call build_vocab without update=True first")
        with self._stage_vocabulary(dry_run) as staged:
            if update:
                staged._align_tables()
                staged.wv.prepare_update()
            else:
                staged.wv = StagedVectors(self.vector_size)
            report = Word2Vec.prepare_vocab(staged, update, keep_raw_vocab, trim_rule, min_count, sample, dry_run)
            if not (len(staged.wv) or dry_run):
                raise EmptyCorpusError(
                    f"the vocabulary is empty: no word reaches min_count={staged.effective_min_count}. "
                    "Lower min_count, or use more text"
                )
        return dict(report)

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        """Fill gensim's `cum_table`. Training does not use it."""
        self.cum_table = compute_cumulative_table(self.wv, self.ns_exponent, domain)

    def init_weights(self) -> None:
        """Reset every weight to its untrained value, and keep the vocabulary."""
        vectors = self._generate_vectors()
        with self._trained_state.modify():
            self.layer1_size = self.wv.vector_size = self.vector_size
            self.wv.vectors, self.wv.vectors_lockf = vectors, np.ones(1, np.float32)
            self.wv.resize_vectors(seed=self.seed)
            tables = WordTables.create(self.wv, self.WV_INCLUDES_OUTPUT)
            self._trained_state.assign(TrainedState(tables, self._create_structure()))
            self.epoch_losses = []
        self._update_automatic_epochs(self.corpus_total_words)

    def update_weights(self) -> None:
        """Give the words that were added to the vocabulary their rows."""
        with self._trained_state.modify():
            is_new = np.arange(len(self.wv)) >= len(self.wv.vectors)
            self.wv.resize_vectors(seed=self.seed)
            self._align_tables()
            if is_new.any():
                self.wv.vectors[is_new] *= self._get_initial_scale()
                self._tables = continuation.initialize_new_rows(self.wv, self._tables, is_new)
        # More text never means more epochs: many passes over a small addition would undo what was learned.
        self._update_automatic_epochs(self.corpus_total_words, max_epochs=self.epochs)

    def reset_from(self, other_model: Word2Vec) -> None:
        """Start from scratch with a copy of the vocabulary of `other_model`."""
        with self._stage_vocabulary() as staged:
            staged.wv = StagedVectors.copy_vocabulary(other_model.wv, self.vector_size)
            staged.corpus_count, staged.corpus_total_words = other_model.corpus_count, other_model.corpus_total_words
            staged.lowercase, staged.field = False, None
            if isinstance(other_model, TreeModel):
                staged.lowercase, staged.field = other_model.lowercase, other_model.field
                staged._parser = self._requested_parser or other_model.parser
            staged.make_cum_table()
            staged.init_weights()
            staged._structure = staged._create_structure(other_model)

    def warm_start(self, vectors: KeyedVectors, freeze: bool = False) -> int:
        """Start from `vectors` for the words that they share with the vocabulary.

        Args:
            vectors: Any word vectors of the model's `vector_size`.
            freeze: Whether training leaves the shared words' vectors exactly as they are.

        Returns:
            The number of shared words.

        Raises:
            RuntimeError: There is no vocabulary yet.
            ValueError: `vectors` has another size, or no word of the vocabulary.
        """
        if not len(self.wv):
            raise RuntimeError("call build_vocab before warm_start")
        if not isinstance(vectors, KeyedVectors):
            raise TypeError(f"warm_start takes KeyedVectors, such as model.wv, not {type(vectors).__name__}")
        if vectors.vector_size != self.vector_size:
            raise ValueError(f"these vectors have {vectors.vector_size} dimensions: set vector_size to that")
        self._align_tables()
        index = self._create_lookup(vectors).corpus_index
        source_rows = np.array([index.get(key, -1) for key in self._translate_keys(index)])
        self._trained_state.supply_vectors(self.wv, vectors, source_rows, freeze, self._generate_vectors)
        return int(np.count_nonzero(source_rows >= 0))

    def _generate_vectors(self) -> np.ndarray:
        vectors = keyed_vectors.generate_random_vectors((len(self.wv), self.vector_size), self.seed, self.workers)
        vectors *= self._get_initial_scale()
        return vectors

    def _get_initial_scale(self) -> float:
        """Return the factor on gensim's random initial vectors."""
        return 1

    def _translate_keys(self, other_index: Mapping[str, int]) -> list[str]:
        """Return, for each row of `wv`, the key under which another vocabulary would have its word."""
        return list(self.wv.index_to_key)

    def _count_corpus(
        self, corpus: EncodedCorpus, min_count: float, trim_rule: TrimRule, update: bool
    ) -> VocabularyCounts:
        counts = self._count_vocabulary(corpus, min_count, update)
        self.raw_vocab = counts.words
        if update:
            for word, key in self._create_lookup(self.wv).unnormalized_keys.items():
                if word in self.raw_vocab:
                    self.raw_vocab[key] = self.raw_vocab.pop(word)
        prune_counts(self.raw_vocab, self.max_vocab_size, len(corpus.tokens), trim_rule)
        self.corpus_count, self.corpus_total_words = corpus.sentence_count, len(corpus.tokens)
        return counts

    # Reading

    def _create_reader(self, is_new_vocabulary: bool = False) -> CorpusReader:
        if is_new_vocabulary:
            parser = self._requested_parser
            return CorpusReader(parser, parser is None, None, False, int(self.workers), self.progress)
        # A model that was trained on trees from elsewhere has no parser yet, and may take that of a TextCorpus.
        defers_to_corpus = self.parser is None and self._structure.has_relations
        return CorpusReader(self.parser, defers_to_corpus, self.field, self.lowercase, int(self.workers), self.progress)

    def _read_corpus(
        self,
        sentences: Corpus | EncodedCorpus | None,
        corpus_file: Path | None,
        is_new_vocabulary: bool,
        progress_per: int = 10_000,
        workers: int | None = None,
    ) -> EncodedCorpus:
        """Encode a corpus for `build_vocab` or `train`, or reuse the one that was encoded last."""
        reader = replace(self._create_reader(is_new_vocabulary), workers=int(workers or self.workers))
        if corpus_file is not None and sentences is None:
            sentences = replace(reader, field=self.field).open_file(corpus_file)
        elif sentences is None or corpus_file is not None:
            raise TypeError("pass either sentences (corpus_iterable) or corpus_file, and not both")
        if self._corpus_cache is None or not reader.can_reuse(self._corpus_cache, sentences):
            self._corpus_cache = None  # frees its disk space first
            self._corpus_cache = reader.encode(sentences, progress_per)
        corpus = reader.apply_casing(self._corpus_cache)
        is_losing_capitals = corpus.lowercase and not (is_new_vocabulary or self.lowercase)
        if is_losing_capitals and any(str(key) != str(key).lower() for key in self.wv.index_to_key):
            logger.warning("the corpus is lower-cased, so the model's words with capitals will not be trained")
        return corpus

    def read_corpus(self, sentences: Corpus | EncodedCorpus) -> EncodedCorpus:
        """Read a corpus once, with the model's parser, field and casing. Every method that takes a corpus
        accepts the result, except `encode`.
        """
        reader = self._create_reader(is_new_vocabulary=not len(self.wv))
        return reader.apply_casing(reader.encode(sentences))

    def _adopt_options(self, corpus: EncodedCorpus, is_new_vocabulary: bool) -> None:
        """Remember how `corpus` was read, for all later input."""
        parser = corpus.analyzer if isinstance(corpus.analyzer, Parser) else None
        if is_new_vocabulary:
            self.lowercase, self.field, self._parser = corpus.lowercase, corpus.field, parser or self._requested_parser
        elif self._parser is None:
            self._parser = parser

    # Training

    def train(
        self,
        corpus_iterable: Corpus | EncodedCorpus | None = None,
        corpus_file: Path | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool | None = None,
        callbacks: Iterable[CallbackAny2Vec] = (),
        *,
        checkpoint: Path | None = None,
        resume: bool = False,
    ) -> tuple[int, int]:
        """Train on a corpus. Every argument except the corpus is optional.

        Args:
            corpus_iterable: The sentences.
            corpus_file: A file of CoNLL-U, or of one tokenized sentence per line, in place of `corpus_iterable`.
            total_examples: The expected number of sentences. A mismatch logs a warning.
            total_words: The expected number of tokens. A mismatch logs a warning.
            epochs: The number of passes, which replaces the model's `epochs`.
            start_alpha: The first learning rate of this call. By default, `alpha`.
            end_alpha: The last learning rate of this call. By default, `min_alpha`.
            word_count: Must be 0. Use `resume`.
            queue_factor: Must be 2. There is no job queue.
            report_delay: The seconds between log messages.
            compute_loss: Stored only. The loss is always computed.
            callbacks: gensim callbacks.
            checkpoint: A local file to save the model in after each epoch, every half hour, and on Ctrl-C.
            resume: Whether to continue the run that this model was in when it was saved or interrupted.

        Returns:
            The number of words that subsampling retained, and the number of tokens read.

        Raises:
            RuntimeError: There is no vocabulary yet.
            ValueError: A setting is invalid, or the corpus is malformed or has nothing to train on.
            FloatingPointError: Training diverged.
        """
        train_arguments.check_unused_arguments(word_count, queue_factor)
        validate_settings(vars(self) | drop_unset({"epochs": epochs, "compute_loss": compute_loss}))
        train_arguments.check_schedule(epochs, start_alpha, end_alpha, resume)
        if not len(self.wv):
            raise RuntimeError("there is no vocabulary yet: call build_vocab before train")
        if resume and not self.unfinished:
            if not self.epoch_losses:
                raise ValueError("there is nothing to resume: this model has not started training")
            logger.warning("there is nothing to resume: this model's last run is complete")
            return 0, 0
        callbacks = train_arguments.validate_callbacks(callbacks)
        if checkpoint is not None:
            check_writable(checkpoint, allow_url=False)
        self._align_tables()

        corpus = self._read_corpus(corpus_iterable, corpus_file, is_new_vocabulary=False)
        self._adopt_options(corpus, is_new_vocabulary=False)
        train_arguments.warn_if_different("total_words", total_words, len(corpus.tokens))
        train_arguments.warn_if_different("total_examples", total_examples, corpus.sentence_count)
        state = self._trained_state.unfinished_run
        if resume and state is not None:
            state.check_corpus_size(len(corpus.tokens), corpus.sentence_count)
            if state.epoch == state.epochs:  # only post-processing remains, so no session will notice edits
                self._trained_state.register_edits(self.wv, self._generate_vectors)
        else:
            if not (epochs or self.epochs):
                self._update_automatic_epochs(len(corpus.tokens))
            self.epochs = int(epochs or self.epochs or 1)
            state = TrainingState(self.epochs, start_alpha, end_alpha, len(corpus.tokens), corpus.sentence_count)
        if compute_loss is not None:
            self.compute_loss = compute_loss
        if not state.trained_token_count:
            self.running_training_loss = 0.0

        message = f"training {self} on {state.token_count} tokens, with {self.workers} workers ({instruction_set()})"
        self.add_lifecycle_event("train", msg=message)
        hooks = self._create_training_hooks(corpus, callbacks, checkpoint)
        trainer = Trainer(hooks, corpus.tokens, state, progress=self.progress, report_delay=report_delay)
        effective_word_count, token_count = trainer.train()
        self._clear_corpus_cache()
        self.add_lifecycle_event(
            "train", msg=f"trained on {token_count} tokens ({effective_word_count} effective words)"
        )
        return effective_word_count, token_count

    @property
    def unfinished(self) -> bool:
        """Whether the last run stopped early, so that `train(corpus, resume=True)` has work to do."""
        return self._trained_state.unfinished_run is not None

    def _create_training_hooks(
        self, corpus: EncodedCorpus, callbacks: list[CallbackAny2Vec], checkpoint: Path | None
    ) -> TrainingHooks[Structure]:
        def open_session(config: TrainingConfig) -> Session[Structure]:
            with self._lock:
                self._align_tables()
                self._trained_state.register_edits(self.wv, self._generate_vectors)
                return self._open_session(corpus, config)

        def notify(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event)(self)

        return TrainingHooks(
            get_config=lambda: create_training_config(vars(self)),
            open_session=open_session,
            commit_session=self._commit_session,
            postprocess=partial(self._postprocess, corpus),
            complete_run=self._complete_run,
            notify=notify if callbacks else None,
            save_checkpoint=None if checkpoint is None else partial(self.save, checkpoint),
        )

    def _commit_session(self, session: Session[Structure], progress: Progress) -> None:
        with self._trained_state.modify():
            self._tables, self._structure = session.commit(self.wv, self._tables, self._structure)
            self._trained_state.unfinished_run, self.min_alpha_yet_reached = progress.state, progress.alpha
            self.epoch_losses = self.epoch_losses + [stats.mean_loss for stats in progress.completed_epochs]
            self.running_training_loss += sum(stats.loss for stats in progress.completed_epochs)
            self.total_train_time += progress.seconds

    def _postprocess(self, corpus: EncodedCorpus, is_interrupted: bool) -> None:
        self._align_tables()
        exposure, vectors = self._measure_exposure(corpus), None
        structure = self._add_statistics(corpus) if exposure.is_new else self._structure
        if self._tables.input_transform is None:  # otherwise the supplied vectors define the space
            vectors = self._postprocess_vectors(structure, exposure.total_counts, is_interrupted)
        self._trained_state.commit_postprocessing(self.wv, exposure, structure, vectors, int(self.workers))

    def _measure_exposure(self, corpus: EncodedCorpus) -> CorpusExposure:
        return self._trained_state.measure_exposure(self._count_rows(corpus))

    def _complete_run(self, seconds: float) -> None:
        with self._lock:
            self._trained_state.unfinished_run = None
            self.train_count += 1
            self.total_train_time += seconds

    def _update_automatic_epochs(self, token_count: int, max_epochs: int | None = None) -> None:
        """Choose `epochs`, unless the user has. If the corpus size is not known yet, `train` chooses."""
        if self.epochs in (None, self.automatic_epochs):
            candidates = [self._choose_epochs(token_count) if token_count else None, max_epochs]
            self.epochs = self.automatic_epochs = min(filter(None, candidates), default=None)

    # Files

    def save(
        self,
        fname_or_handle: Path | IO[bytes],
        separately: object = None,
        sep_limit: object = None,
        **unsupported: object,
    ) -> None:
        """Write the model to one file, atomically.

        Args:
            fname_or_handle: A path, a URL or an open binary file.
            separately: Ignored. Every array can be memory-mapped.
            sep_limit: Ignored.
            **unsupported: gensim's pickle options, which raise a `TypeError`.
        """
        if unsupported:
            raise TypeError(f"save does not take {', '.join(unsupported)}: it writes the whole model, with no pickle")
        self.add_lifecycle_event("saving", fname_or_handle=serialization.get_file_name(fname_or_handle))
        with self._lock:  # a commit on another thread would change `wv.vectors` during the write
            serialization.check_keys(self.wv)
            attributes = serialization.select_storable_attributes(vars(self), self._is_reserved)
            storage.write(fname_or_handle, *self._serialize(attributes))

    @classmethod
    def load(cls, fname: Path, mmap: Literal["r", "c"] | None = None) -> Self:
        """Read a saved model. No code in the file is run.

        Args:
            fname: A path or URL, compressed or not.
            mmap: Leave the tables on disk: `"r"` is read-only, and `"c"` copies on write.

        Raises:
            ValueError: The file is corrupt, or does not hold a model of this class.
        """
        return cls.from_file_contents(*storage.read(fname, mmap), fname)

    @classmethod
    def from_file_contents(cls, description: JsonObject, arrays: Arrays, fname: Path) -> Self:
        """Return the model that `worel.storage.read` has read from `fname`."""
        display_name = get_display_name(fname)
        serialization.check_model_type(description, cls.MODEL_TYPE, display_name)
        model = cls()  # type: ignore[call-arg]
        with storage.translate_format_errors(display_name):
            model._deserialize(description, arrays)
            serialization.check_keys(model.wv)
        if isinstance(model.workers, int | float):
            model.workers = min(model.workers, get_default_workers())  # it may come from a larger machine
        model.add_lifecycle_event("loaded", fname=serialization.get_file_name(fname))
        return model

    def save_word2vec_format(
        self, fname: Path, fvocab: Path | None = None, binary: bool = False, write_header: bool = True
    ) -> None:
        """Write `wv` for other tools. Whitespace in a word becomes "_", and no two words merge.

        Args:
            fname: The path or URL for the vectors.
            fvocab: A path or URL for the words' counts.
            binary: Whether to write word2vec's binary format.
            write_header: Whether to start with the numbers of words and dimensions.
        """
        with self._lock:
            keyed_vectors.check_keyed_vectors(self.wv, self.vector_size)
            export.save_word2vec_format(self._get_snapshot().wv, fname, fvocab, binary, write_header)

    def _is_reserved(self, name: str) -> bool:
        return hasattr(type(self), name)

    def _serialize(self, attributes: JsonObject) -> tuple[JsonObject, Arrays]:
        serialization.check_essential_attributes(vars(self))
        self._align_tables()
        family_values, family_arrays = self._serialize_family()
        contents = ModelContents(
            self.MODEL_TYPE,
            attributes,
            self.wv,
            self._tables.to_arrays(),
            family_values,
            family_arrays,
            self._trained_state.unfinished_run,
            self.parser,
            self._tables.input_transform,
            self._trained_state.corpus_digests,
        )
        return serialization.serialize_contents(contents)

    def _deserialize(self, description: JsonObject, arrays: Arrays) -> None:
        contents = serialization.deserialize_contents(description, arrays)
        self.__dict__.update(serialization.rename_reserved_attributes(contents.attributes, self._is_reserved))
        self.wv, self.parser = contents.wv, contents.parser
        tables = migration.load_tables(contents, self.WV_INCLUDES_OUTPUT)
        self._trained_state = TrainedState(tables, self._structure, contents.corpus_digests, contents.training_state)
        self._align_tables()
        self.make_cum_table()
        self._deserialize_family(contents.family_values, contents.family_arrays)

    # Pickling and copying

    def __getstate__(self) -> JsonObject:
        """Return the contents of a model file, and the attributes that only a pickle can hold."""
        internal_names = vars(self._create_default_instance())
        with self._lock:
            attributes, unmanaged = serialization.split_pickled_attributes(
                vars(self), internal_names, self._is_reserved
            )
            description, arrays = self._serialize(attributes)
        return serialization.create_pickle_state(description, arrays, unmanaged, self.wv)

    def __setstate__(self, state: JsonObject) -> None:
        if "_row_tables" in state:
            state = migration.convert_model_state(state, self.MODEL_TYPE)
        storage.check_format_version(state["format_version"], "this pickle")
        self.__dict__.update(vars(self._create_default_instance()))
        self._deserialize(state["description"], state["arrays"])
        self.__dict__.update(state["attributes"])
        self.wv.__dict__.update(state["wv_attributes"])

    def _create_default_instance(self) -> "TreeModel[Structure]":
        """A user's subclass may have a constructor that needs arguments, so this calls the library's."""
        return next(cls for cls in type(self).__mro__ if "MODEL_TYPE" in vars(cls))(workers=1)

    def __copy__(self) -> Self:
        duplicate = object.__new__(type(self))
        duplicate.__dict__.update(vars(self), _trained_state=copy(self._trained_state))
        return duplicate

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        with self._lock:
            duplicate = memo[id(self)] = copy(self)
            duplicate._clear_corpus_cache()
            for shared in (self._parser, self._requested_parser):
                memo[id(shared)] = shared
            duplicate.__dict__.update(deepcopy(vars(duplicate), memo))
        return duplicate

    # gensim methods that have no meaning here

    def score(self, *args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError("score needs hierarchical softmax, and only negative sampling is implemented")

    def create_binary_tree(self) -> NoReturn:
        raise NotImplementedError("the tree is for hierarchical softmax, and only negative sampling is implemented")

    def add_null_word(self) -> NoReturn:
        raise NotImplementedError("the null word is padding for Doc2Vec, and no model here would train it")

    def __repr__(self) -> str:
        return str(Word2Vec.__str__(self))

    def _repr_html_(self) -> str:
        return format_html_table((type(self).__name__, ""), self.describe().list_highlights())
