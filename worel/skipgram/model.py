"""The base class of the models that train by skip-gram with negative sampling."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
from gensim.models import Word2Vec
from scipy.special import softmax

from worel.corpus._corpus_view import CorpusView
from worel.corpus.encoded import EncodedCorpus
from worel.exceptions import EmptyCorpusError
from worel.models.base import Path, TreeModel
from worel.models.serialization import Arrays, JsonObject
from worel.models.vocabulary import VocabularyCounts
from worel.parser.text_corpus import ParserSource
from worel.skipgram.objective import Objective
from worel.skipgram.postprocessing import postprocess_vectors
from worel.skipgram.predicate_contrast import PredicateContrast
from worel.skipgram.roles import RoleVectors
from worel.skipgram.session import SamplingSession
from worel.skipgram.structure import SkipGramStructure
from worel.training.state import TrainingConfig
from worel.validation import check_integer
from worel.vectors.search import select_top_k

logger = logging.getLogger(__name__)

INITIAL_NORM = 0.4  # of a new vector. With gensim's, which is a tenth of this, the first epoch learns less
MAX_INTERRUPTED_WHITENING_SIZE = 1000  # whitening takes cubic time, which is too long to wait for after Ctrl-C


class SamplingModel(TreeModel[SkipGramStructure]):
    """Trains words, roles and dependency contexts as its `objective` says."""

    WV_INCLUDES_OUTPUT = True

    def __init__(
        self,
        arguments: dict[str, object],
        objective: Objective,
        composition: str,
        parser: ParserSource,
        progress: bool | None,
        checkpoint: Path | None,
    ) -> None:
        if not isinstance(objective, Objective):
            raise TypeError(f"objective must be a worel.Objective, not {objective!r}")
        self.objective = objective
        super().__init__(arguments, SkipGramStructure.create_empty(0, composition), parser, progress, checkpoint)

    @property
    def roles(self) -> RoleVectors:
        """The roles' gates."""
        return self._structure.roles

    @roles.setter
    def roles(self, roles: RoleVectors) -> None:
        with self._trained_state.modify():
            self._structure = replace(self._structure, roles=roles)

    @property
    def composition(self) -> str:
        """What each role learns: `"gate"`, `"scalar"` or `"matrix"`."""
        return self.roles.composition

    def predict_output_word(self, context_words_list: Sequence[str], topn: int = 10) -> list[tuple[str, float]] | None:
        """Return the `topn` words that are most likely near these, with their probabilities.

        The result is None if every word of `context_words_list` is unknown.
        """
        with self._lock:  # a commit changes `wv` and the tables together
            snapshot = self._get_snapshot()
            wv = snapshot.wv
            keys = (snapshot.lookup.normalize(word) if isinstance(word, str) else word for word in context_words_list)
            rows = [wv.get_index(key) for key in keys if key in wv]
            input_vectors = snapshot.tables.get_input_vectors(wv, rows)
        if not rows:
            logger.warning("none of the words is in the vocabulary")
            return None
        hidden = input_vectors.mean(axis=0) if self.cbow_mean else input_vectors.sum(axis=0)
        probabilities = softmax(snapshot.tables.output_vectors @ hidden)
        best_rows = select_top_k(probabilities, check_integer("topn", topn))
        return [(wv.index_to_key[row], float(probabilities[row])) for row in best_rows]

    def _get_initial_scale(self) -> float:
        return float(INITIAL_NORM * (3 * self.vector_size) ** 0.5)

    def _create_structure(self, template: Word2Vec | None = None) -> SkipGramStructure:
        structure = SkipGramStructure.create_empty(self.vector_size, self.composition)
        if not isinstance(template, SamplingModel):
            return structure
        direction_counts = dict(zip(template.roles.names, template.roles.sides, strict=True))
        return replace(structure, roles=structure.roles.add_roles(direction_counts))

    def _count_vocabulary(self, corpus: EncodedCorpus, min_count: float, update: bool) -> VocabularyCounts:
        def extend_structure() -> None:
            self._add_roles(corpus, counts_known_roles=True)
            self._add_contexts(corpus)

        # All words are counted, so that the totals in gensim's report are right.
        return VocabularyCounts(corpus.count_words(), extend_structure)

    def _add_roles(self, corpus: EncodedCorpus, counts_known_roles: bool) -> None:
        structure = self._structure if len(self.roles) else self._create_structure()
        self._structure = structure.add_roles(corpus, counts_known_roles)

    def _add_contexts(self, corpus: EncodedCorpus) -> None:
        if self.objective.arc_weight:
            view = self._create_view(corpus, self._map_entries_to_rows(corpus))
            self._structure = self._structure.add_contexts(view, self.min_count, int(self.workers))

    def _map_entries_to_rows(self, corpus: EncodedCorpus) -> np.ndarray:
        return corpus.map_entries_to_rows(self._create_lookup(self.wv).corpus_index)

    def _create_view(self, corpus: EncodedCorpus, word_rows: np.ndarray) -> CorpusView:
        return self._structure.create_view(corpus, word_rows, len(self.wv))

    def _choose_epochs(self, token_count: int) -> int:
        """Return 5 from two million tokens. A smaller corpus needs more passes, and can afford them."""
        return int(np.clip(round(5 * (2e6 / token_count) ** 0.4), 5, 40))

    def _open_session(self, corpus: EncodedCorpus, config: TrainingConfig) -> SamplingSession:
        self._add_roles(corpus, counts_known_roles=False)
        if not len(self._structure.contexts):
            self._add_contexts(corpus)
        if not (self.objective.windows or len(self._structure.contexts)):
            raise EmptyCorpusError(f"no dependency context occurs min_count={self.min_count} times")
        self._structure.check(len(self.wv), config.vector_size)
        view = self._create_view(corpus, self._map_entries_to_rows(corpus))
        exposure = self._measure_exposure(corpus)
        return SamplingSession(self.wv, self._tables, self._structure, view, exposure, self.objective, config)

    def _count_rows(self, corpus: EncodedCorpus) -> np.ndarray:
        return np.bincount(self._map_entries_to_rows(corpus) + 1, corpus.entry_counts, len(self.wv) + 1)[1:]

    def _add_statistics(self, corpus: EncodedCorpus) -> SkipGramStructure:
        if not (self.objective.usage or self.objective.lemma_share):
            return self._structure
        index = self._create_lookup(self.wv).corpus_index
        return self._structure.add_statistics(corpus, index, self._tables, int(self.workers), self.objective.usage)

    def _postprocess_vectors(
        self, structure: SkipGramStructure, counts: np.ndarray, is_interrupted: bool
    ) -> np.ndarray | None:
        wv, objective = self.wv, self.objective
        if not objective.has_postprocessing:
            return None
        if is_interrupted and self.vector_size > MAX_INTERRUPTED_WHITENING_SIZE:
            objective = replace(objective, whitening=0)
        return postprocess_vectors(
            partial(self._tables.get_raw_vectors, wv),
            self._tables.output_vectors,
            wv.index_to_key,
            counts,
            structure.lemmas.to_matrix(len(wv)),
            PredicateContrast.create(structure.phrases, structure.roles.names, len(wv)),
            objective,
            int(self.workers),
        )

    def _estimate_extra_memory(self, table_bytes: int) -> dict[str, int]:
        context_bytes = self._structure.contexts.vectors.nbytes
        return {
            "roles": self.roles.weights.nbytes,
            "arcs": context_bytes,
            "offset": table_bytes if self.objective.has_postprocessing else 0,
            "training": 2 * table_bytes + context_bytes,
        }

    def _describe_family(self) -> tuple[dict[str, object], list[dict[str, object]]]:
        return asdict(self.objective), []

    def _serialize_family(self) -> tuple[JsonObject, Arrays]:
        self._structure.check(len(self.wv), self.vector_size)
        values, arrays = self._structure.serialize()
        return {"objective": asdict(self.objective), **values}, arrays

    def _deserialize_family(self, values: JsonObject, arrays: Arrays) -> None:
        self.objective = Objective(**values["objective"])
        self._structure = SkipGramStructure.deserialize(values, arrays, len(self.wv), self.vector_size)
