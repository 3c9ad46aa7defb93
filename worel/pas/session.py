"""Lays out a `PasModel`'s weights for its kernel, and writes them back."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from gensim.models import KeyedVectors

from worel.corpus._token_buffer import WORD_LIMIT
from worel.counting._alias_sampler import AliasSampler
from worel.models.continuation import CorpusExposure
from worel.pas.categories import TAGS
from worel.pas.kernel._batch_builder import PasBatchBuilder
from worel.pas.objective import PasObjective
from worel.pas.phrase_tokens import map_tokens_to_rows
from worel.pas.structure import PasStructure
from worel.pas.tagged_corpus import TaggedCorpus
from worel.pas.vocabulary import count_tags
from worel.pas.weights import WEIGHT_ROW_COUNT
from worel.simd.dispatch import import_kernel
from worel.simd.memory import make_padded_copy
from worel.training import rates
from worel.training.epoch import Worker
from worel.training.session import Session
from worel.training.state import TrainingConfig
from worel.vectors.word_tables import WordTables

if TYPE_CHECKING:
    from worel.pas.kernel import _kernel_baseline as kernel
else:
    kernel = import_kernel("worel.pas.kernel._kernel")

LOCAL_ROW_COUNT = 32  # the most frequent words, which each thread trains in its own copy
NOISE_RATIO = 5  # under the logistic loss, the total weight of the negative samples relative to the true word


class PasSession(Session[PasStructure]):
    """The working copies of a `PasModel`. `weights` has the weight vectors, and then AdaGrad's sums for them.

    `word_rows` is from `map_words_to_rows`.
    """

    def __init__(
        self,
        wv: KeyedVectors,
        tables: WordTables,
        structure: PasStructure,
        tagged: TaggedCorpus,
        word_rows: np.ndarray,
        exposure: CorpusExposure,
        objective: PasObjective,
        bag_of_words: bool,
        config: TrainingConfig,
    ) -> None:
        padded_size, token_count = kernel.get_padded_size(config.vector_size), len(tagged.corpus.tokens)
        super().__init__(wv, tables, config, padded_size, token_count)
        self.objective, self.bag_of_words, self.initial_weights = objective, bag_of_words, structure.weights
        self.output_vectors = make_padded_copy(padded_size, tables.output_vectors, workers=config.workers)
        self.weights = make_padded_copy(padded_size, structure.weights.table, structure.squared_gradient_sums)
        self.input_gradient_sums, self.output_gradient_sums = (
            np.array(tables.attributes.get(name, np.zeros(len(wv))), np.float32)
            for name in ("input_squares", "output_squares")
        )
        self.check_initial_weights()
        # AdaGrad already slows the words that earlier corpora have trained.
        self.input_rates = self.lock_factors * exposure.compute_supplied_factors()

        tag_counts = count_tags(tagged, word_rows, len(wv))
        counts = tag_counts.sum(axis=1).clip(1)
        self.keep_probabilities = rates.compute_keep_probabilities(counts, token_count, config.sample)
        content_counts = tag_counts[:, : TAGS.index("ADP")].sum(axis=1)
        self.negative_samplers = [
            _create_negative_sampler(column, config.ns_exponent) for column in (*tag_counts.T, content_counts)
        ]
        self.create_extractor = tagged.make_extractor_factory(word_rows, len(wv), objective.categories)
        self.token_keys, self.token_rows = map_tokens_to_rows(structure.phrase_tokens, wv.key_to_index)

    def create_batch_builder(self) -> PasBatchBuilder:
        """Return what turns sentences into training examples, for one thread."""
        objective, composition_type = self.objective, self.initial_weights.composition_type
        return PasBatchBuilder(
            self.create_extractor(),
            self.keep_probabilities,
            self.token_keys,
            self.token_rows,
            composes=composition_type.composes,
            has_tanh=composition_type.has_tanh,
            bag_of_words=self.bag_of_words,
            weights_by_target=objective.weights_by_target,
            phrase_probability=objective.phrase_share,
            context_count=int(objective.contexts),
            window=min(self.config.window, WORD_LIMIT),
            shrink_windows=self.config.shrink_windows,
        )

    def create_worker(self) -> Worker:
        weight_range = math.inf if self.objective.weight_range is None else self.objective.weight_range
        return kernel.Worker(
            self.create_batch_builder(),
            self.negative_samplers,
            inputs=self.input_vectors,
            outputs=self.output_vectors,
            weights=self.weights,
            input_accumulators=self.input_gradient_sums,
            output_accumulators=self.output_gradient_sums,
            input_rates=self.input_rates,
            weight_range=weight_range if self.initial_weights.composition_type.is_weighted else 0,
            vector_size=self.config.vector_size,
            negative=self.config.negative,
            negative_weight=NOISE_RATIO,
            loss=self.objective.loss,
            local_row_count=LOCAL_ROW_COUNT if self.thread_count > 1 else 0,
            thread_count=self.thread_count,
        )

    def get_weights(self) -> list[np.ndarray]:
        return [self.input_vectors, self.output_vectors, self.weights[:WEIGHT_ROW_COUNT]]

    def write_back(
        self, wv: KeyedVectors, tables: WordTables, structure: PasStructure
    ) -> tuple[WordTables, PasStructure]:
        size = self.config.vector_size
        tables = tables.commit_training(
            wv,
            self.input_vectors[:, :size],
            self.output_vectors[:, :size],
            self.config.workers,
        )
        tables = tables.with_attributes(
            input_squares=self.input_gradient_sums, output_squares=self.output_gradient_sums
        )
        weight_table, gradient_sums = np.split(self.weights[:, :size].copy(), 2)
        weights = replace(structure.weights, table=weight_table)
        return tables, replace(structure, weights=weights, squared_gradient_sums=gradient_sums)


def _create_negative_sampler(counts: np.ndarray, exponent: float) -> tuple[AliasSampler, np.ndarray]:
    """Return a sampler and the rows that it draws: those with a count. If none has one, it is never used."""
    rows = np.flatnonzero(counts) if counts.any() else np.zeros(1, np.int64)
    return AliasSampler(rates.compute_noise_weights(counts[rows].clip(1), exponent, 1)), rows
