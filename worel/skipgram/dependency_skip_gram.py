"""Skip-gram with dependency contexts (Levy and Goldberg 2014), the baseline of Konkol (2017)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np
from gensim.models import KeyedVectors
from gensim.models.callbacks import CallbackAny2Vec

from worel.corpus.encoded import EncodedCorpus
from worel.corpus.objects import Corpus
from worel.models.base import Path
from worel.models.settings import select_gensim_arguments
from worel.models.vocabulary import TrimRule, VocabularyCounts
from worel.parser.text_corpus import ParserSource
from worel.skipgram.model import SamplingModel
from worel.skipgram.objective import PAPER_OBJECTIVE
from worel.skipgram.session import SamplingSession
from worel.training.state import TrainingConfig
from worel.vectors.keyed_vectors import create_keyed_vectors

OBJECTIVE = replace(
    PAPER_OBJECTIVE, windows=False, arc_weight=1, words_alone=True, phrase_share=0, noise_per_context=True
)


class DependencySkipGram(SamplingModel):
    """Each word predicts its head and its dependents, typed by their role, and no window.

    A preposition replaces the role of the noun that it marks. The positional arguments are gensim's.

    Args:
        sentences: A `TextCorpus`, a `ConllCorpus`, or token lists, strings or parsed sentences.
            If it is given, the model trains at once.
        corpus_file: A file of CoNLL-U, or of one tokenized sentence per line, in place of `sentences`.
        vector_size: The number of dimensions.
        alpha: The initial learning rate.
        window: Must be 5: the contexts come from the tree.
        min_count: Rarer words are ignored.
        max_vocab_size: At most this many of the most frequent words are counted.
        sample: The threshold for subsampling frequent words, or 0 for none.
        seed: With one worker, a seed always gives the same model.
        workers: The number of threads. By default, one per usable core.
        min_alpha: The final learning rate.
        sg: Must be 1: there is no CBOW.
        hs: Must be 0: there is no hierarchical softmax.
        negative: The number of negative samples per true context.
        ns_exponent: Negative samples are drawn in proportion to their counts to this power.
        cbow_mean: Stored only.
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
        shrink_windows: Must be True.
        parser: Parses strings and token lists: `"en"`, a `Parser`, or the path of a saved one. By default, that
            of a `TextCorpus`, and otherwise none.
        progress: Whether to show a progress bar. By default, only on terminals and in notebooks.
        checkpoint: A file to keep the model in while it trains. See `train`.
    """

    MODEL_TYPE = "DependencySkipGram"

    def __init__(
        self,
        sentences: Corpus | None = None,
        corpus_file: Path | None = None,
        vector_size: int = 300,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int | None = None,
        min_alpha: float = 0.0001,
        sg: int = 1,
        hs: int = 0,
        negative: int = 15,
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
        parser: ParserSource = None,
        progress: bool | None = None,
        checkpoint: Path | None = None,
    ) -> None:
        _check_no_window(window, shrink_windows)
        # Its roles only label the contexts: with `phrase_share=0`, no gate is trained.
        super().__init__(select_gensim_arguments(locals()), OBJECTIVE, "gate", parser, progress, checkpoint)

    @property
    def contexts(self) -> KeyedVectors:
        """Vectors for contexts: "star/obj" is having *star* as object, and "sees/obj^-1" being that of *sees*."""
        snapshot = self._get_snapshot()
        contexts = snapshot.structure.contexts
        names = contexts.format_names(snapshot.wv.index_to_key, snapshot.structure.roles.names)
        return create_keyed_vectors(names, np.array(contexts.vectors, order="C"))

    def predict_output_word(self, context_words_list: Sequence[str], topn: int = 10) -> NoReturn:
        """Raise a `NotImplementedError`, since this model predicts no words."""
        raise NotImplementedError("this model predicts dependency contexts, not words: compare wv with model.contexts")

    def _count_vocabulary(self, corpus: EncodedCorpus, min_count: float, update: bool) -> VocabularyCounts:
        corpus.check_parsed(self.MODEL_TYPE)
        return super()._count_vocabulary(corpus, min_count, update)

    def _open_session(self, corpus: EncodedCorpus, config: TrainingConfig) -> SamplingSession:
        corpus.check_parsed(self.MODEL_TYPE)
        _check_no_window(config.window, config.shrink_windows)
        return super()._open_session(corpus, config)


def _check_no_window(window: int, shrink_windows: bool) -> None:
    if (window, shrink_windows) != (5, True):
        raise ValueError("window and shrink_windows have no meaning here: the contexts come from the tree")
