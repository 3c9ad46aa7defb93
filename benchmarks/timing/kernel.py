"""Compares the kernel's arithmetic throughput with the core's peak."""

import numpy as np

from timing.context import BenchmarkContext
from timing.inputs import MEDIUM_TOKEN_COUNT, CorpusFiles
from timing.measure import Measurement, measure_call
from worel import WoRel

MATRIX_SIZE = 2048
FLOPS_PER_DIMENSION = 6  # a dot product and two updates


def time_kernel(context: BenchmarkContext) -> None:
    """`WoRel.paper`'s training on one core, excluding reading. Only useful operations count: 6 per dimension of each
    context word and negative sample. The measured peak is that of a large float32 matrix product.
    """
    left, right = np.ones((2, MATRIX_SIZE, MATRIX_SIZE), np.float32)
    product_seconds = measure_call(lambda: left @ right, context.repeats)["seconds"]
    peak_gflops = {"measured": 2 * MATRIX_SIZE**3 / product_seconds / 1e9}
    if context.options.peak_gflops:
        peak_gflops["nominal"] = context.options.peak_gflops

    medium, full = context.corpora.medium, context.corpora.full
    rows_per_token = {source: estimate_rows_per_token(source) for source in (medium, full)}
    cases = [("The first million tokens", medium, {"vector_size": size}) for size in context.options.dimensions]
    for name, source, settings in [*cases, ("Full corpus", full, {})]:
        run = context.train_worel("WoRel.paper", source, workers=1, epochs=1, **settings)
        vector_size = WoRel.paper(**settings).vector_size
        flop_count = FLOPS_PER_DIMENSION * vector_size * rows_per_token[source] * run["token_count"]
        gflops = flop_count / run["training_seconds"] / 1e9
        cells = {"GFLOP/s": f"{gflops:.1f}"}
        for peak_name, peak in peak_gflops.items():
            cells[f"Of the {peak_name} peak, {peak:.1f}"] = f"{gflops / peak:.0%}"
        kernel_run = Measurement(seconds=run["training_seconds"], gflops=gflops, peak_gflops=peak_gflops)
        context.report.add_row(f"{name}, {vector_size} dimensions", kernel_run, extra_cells=cells)


def estimate_rows_per_token(source: CorpusFiles) -> float:
    """Return the expected number of context words and negative samples that `WoRel.paper` scores per token.

    Each in-vocabulary word is one example: a phrase with its head, or the word alone if its head is unknown. The window
    is centered on the head, spans in-vocabulary words only, has a radius from 1 to `window`, and excludes the example's
    words. The estimate uses the first `MEDIUM_TOKEN_COUNT` tokens.
    """
    model = WoRel.paper()
    vocabulary = source.compute_word_ranks()
    sentences = source.read_sentences(MEDIUM_TOKEN_COUNT)
    examples = []
    for sentence in sentences:
        token_ids = [token_id for token_id, word in enumerate(sentence, 1) if word in vocabulary]
        id_to_index = {token_id: index for index, token_id in enumerate(token_ids)}
        for token_id, index in id_to_index.items():
            head_index = id_to_index.get(sentence.heads[token_id - 1], index)
            examples.append((index, head_index, len(token_ids)))
    word_indices, head_indices, sentence_lengths = np.array(examples).T
    row_count = 0
    for radius in range(1, model.window + 1):
        context_counts = np.minimum(head_indices, radius) + np.minimum(sentence_lengths - 1 - head_indices, radius)
        is_word_in_window = (word_indices != head_indices) & (abs(word_indices - head_indices) <= radius)
        context_counts[is_word_in_window] -= 1
        row_count += (context_counts[context_counts > 0] + model.negative).sum()
    return float(row_count / model.window / sum(map(len, sentences)))
