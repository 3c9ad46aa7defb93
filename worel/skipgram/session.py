"""Lays out a skip-gram model's weights for its kernel, and writes them back."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from gensim.models import KeyedVectors

from worel.corpus._corpus_view import CorpusView
from worel.counting._alias_sampler import AliasSampler
from worel.counting._hash_table import KeyTable
from worel.models.continuation import CorpusExposure
from worel.simd.dispatch import import_kernel
from worel.simd.memory import make_padded_copy
from worel.skipgram.kernel._example_sampler import ExampleSampler
from worel.skipgram.objective import Objective
from worel.skipgram.roles import COMPOSITIONS
from worel.skipgram.structure import SkipGramStructure
from worel.training import rates
from worel.training.epoch import Worker
from worel.training.session import Session
from worel.training.state import TrainingConfig
from worel.vectors.word_tables import WordTables

if TYPE_CHECKING:
    from worel.skipgram.kernel import _kernel_baseline as kernel
else:
    kernel = import_kernel("worel.skipgram.kernel._kernel")

LOCAL_ROW_COUNT = 256  # the most frequent words and dependency contexts, which each thread trains in its own copy
CONTEXTS_PER_TOKEN = 1.5  # about the number of a token's dependency contexts that are neither rare nor subsampled
NEW_OUTPUT_BOOST = 1
MAX_WINDOW = 1 << 16  # longer than any sentence


class SamplingSession(Session[SkipGramStructure]):
    """The working copies of a skip-gram model. `output_vectors` has the words' rows, and then the contexts'."""

    def __init__(
        self,
        wv: KeyedVectors,
        tables: WordTables,
        structure: SkipGramStructure,
        view: CorpusView,
        exposure: CorpusExposure,
        objective: Objective,
        config: TrainingConfig,
    ) -> None:
        padded_size, vocab_size = kernel.get_padded_size(config.vector_size), len(wv)
        super().__init__(wv, tables, config, padded_size, view.size)
        self.view, self.objective, self.roles = view, objective, structure.roles
        contexts = structure.contexts
        self.output_vectors = make_padded_copy(
            padded_size, tables.output_vectors, contexts.vectors, workers=config.workers
        )
        self.role_weights = make_padded_copy(
            padded_size, _transpose(self.roles.weights).reshape(-1, config.vector_size)
        )
        self.check_initial_weights()

        self.window = min(config.window, MAX_WINDOW) if objective.windows else 0
        words_per_window = 0
        if objective.windows:
            words_per_window = self.window + 1 if config.shrink_windows else 2 * self.window
        # Negative samples follow this corpus. Drawn from earlier ones, they would push all its new words the same way.
        is_whole_corpus = np.array_equal(exposure.counts, tables.counts)
        context_counts = contexts.counts if is_whole_corpus else contexts.count_corpus(view, config.workers)
        word_noise = rates.compute_noise_weights(exposure.counts, config.ns_exponent, words_per_window)
        context_weight = CONTEXTS_PER_TOKEN * objective.arc_weight
        context_noise = rates.compute_noise_weights(context_counts, config.ns_exponent, context_weight)
        noise = np.append(word_noise, context_noise)
        self.negative_sampler = AliasSampler(noise if noise.any() else noise + 1)  # without counts it is never used
        # A word that the user has added to `wv` has no count but this corpus's.
        word_counts = np.maximum(tables.counts, exposure.counts).clip(1)
        counts = np.append(word_counts, contexts.counts).astype(np.float64)
        self.keep_probabilities = rates.compute_keep_probabilities(counts, word_counts.sum(), config.sample)
        self.output_rates = rates.compute_row_rates(counts * self.keep_probabilities, objective.rare_boost)
        word_factors = exposure.compute_rate_factors()
        self.output_rates *= np.append(word_factors, word_factors[contexts.word_rows])
        self.input_rates = self.output_rates[:vocab_size] * self.lock_factors * exposure.compute_supplied_factors()
        # A new word's output vector starts at the mean of all, and must catch up with those of the established words.
        boosts = 1 + NEW_OUTPUT_BOOST * (1 - exposure.corpus_fraction) * word_factors**2
        self.output_rates[:vocab_size] = np.minimum(self.output_rates[:vocab_size] * boosts, rates.MAX_RATE_FACTOR)
        rate_exponent = COMPOSITIONS[self.roles.composition].rate_exponent
        self.role_rate = config.vector_size**rate_exponent * exposure.corpus_fraction
        self.context_rows = KeyTable(np.ascontiguousarray(contexts.keys))

    def create_worker(self) -> Worker:
        config, objective, roles = self.config, self.objective, self.roles
        examples = ExampleSampler(
            self.view,
            self.context_rows,
            self.keep_probabilities,
            self.window,
            config.shrink_windows,
            objective.words_alone,
            objective.phrase_share,
        )
        rows_per_role = config.vector_size if roles.is_matrix else 1
        return kernel.Worker(
            examples,
            self.negative_sampler,
            inputs=self.input_vectors,
            contexts=self.output_vectors,
            roles=self.role_weights.reshape(len(roles), rows_per_role * self.role_weights.shape[1]),
            input_rates=self.input_rates,
            context_rates=self.output_rates,
            role_rate=self.role_rate,
            vector_size=config.vector_size,
            composition=roles.composition,
            negative=config.negative,
            scales_negatives=objective.noise_per_context,
            dependency_weight=objective.arc_weight,
            negative_reuse_count=int(objective.noise_reuse),
            local_row_count=LOCAL_ROW_COUNT if self.thread_count > 1 else 0,
            thread_count=self.thread_count,
        )

    def get_weights(self) -> list[np.ndarray]:
        return [self.input_vectors, self.output_vectors, self.role_weights]

    def write_back(
        self, wv: KeyedVectors, tables: WordTables, structure: SkipGramStructure
    ) -> tuple[WordTables, SkipGramStructure]:
        size, vocab_size = self.config.vector_size, len(self.input_vectors)
        tables = tables.commit_training(
            wv,
            self.input_vectors[:, :size],
            self.output_vectors[:vocab_size, :size],
            self.config.workers,
        )
        role_weights = _transpose(self.role_weights[:, :size].reshape(self.roles.weights.shape))
        roles = structure.roles.with_weights(np.ascontiguousarray(role_weights))
        contexts = replace(structure.contexts, vectors=self.output_vectors[vocab_size:, :size])
        return tables, replace(structure, roles=roles, contexts=contexts)


def _transpose(role_weights: np.ndarray) -> np.ndarray:
    """The kernel stores each role's matrix transposed."""
    return role_weights.swapaxes(1, 2) if role_weights.ndim == 3 else role_weights
