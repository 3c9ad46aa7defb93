"""Composes dependency trees into sentence vectors. The _composer_*.pyx files compile it once per instruction set."""

cimport cython
from libc.math cimport cosf, sinf
from libc.stdint cimport int8_t, int32_t, int64_t
from libc.string cimport memset

import numpy as np

from worel.corpus._corpus_view cimport CorpusView, Word
from worel.corpus.token cimport MAX_WORDS
from worel.simd.allocation cimport allocate
from worel.simd.unaligned cimport PREFETCH_DISTANCE, add_scaled, compute_norm, dot, prefetch_row

include "nodes.pxi"


@cython.final
cdef class Composer:
    """The state that all batches share. It is thread-safe.

    Args:
        vectors: float32 (vocab_size, vector_size) word vectors.
        rotation_angle: The angle, in radians, by which agents are rotated. Patients are rotated by its negative.
        overlap_exponent: A token's weight is multiplied by its soft count in the sentence, to the power of minus this.
    """

    cdef VectorTable table
    cdef float rotation_angle, overlap_exponent

    def __cinit__(self, vectors, float rotation_angle, float overlap_exponent):
        self.table = VectorTable(vectors)
        self.rotation_angle, self.overlap_exponent = rotation_angle, overlap_exponent

    def compose(
        self, tokens, const int64_t[::1] ends, lemmas, weights, extra_rows, extra_vectors, role_weights,
        clause_functions,
    ):
        """Compose one vector per text. A text is a sequence of trees.

        Args:
            tokens: (token_count,) encoded tokens.
            ends: int64 (text_count,) token offset at which each text ends.
            lemmas: int32 (token_count,) rows of `vectors`, or -1.
            weights: float32 (token_count,) token weights.
            extra_rows: int32 (token_count,) rows of `extra_vectors` that replace the lemma's vector, or -1.
            extra_vectors: float32 (extra_count, vector_size) vectors.
            role_weights: float32 (role_count,) weight multipliers.
            clause_functions: int8 (role_count,) `ClauseFunction` of each role.

        Returns:
            float32 (text_count, vector_size) unit vectors, and the float32 (token_count,) norm of each token's
            contribution before normalization.

        Raises:
            ValueError: If the shapes disagree, or a token has no vector.
        """
        cdef TreeReader reader = TreeReader(
            self.table, tokens, lemmas, weights, extra_rows, extra_vectors, role_weights, clause_functions
        )
        cdef Py_ssize_t text_index, i, node_count, start = 0, size = self.table.vector_size
        cdef float[:, ::1] text_vectors = np.zeros((ends.shape[0], size), np.float32)
        cdef float[::1] contributions = np.zeros(len(tokens), np.float32)
        cdef float[::1] scratch = np.empty(2 * size, np.float32)
        cdef Node* nodes = reader.nodes
        cdef float* total
        cdef float scale
        with nogil:
            for text_index in range(ends.shape[0]):
                total = &text_vectors[text_index, 0]
                while start < min(ends[text_index], contributions.shape[0]):
                    node_count = reader.read_tree(start, &scratch[0])
                    self.discount_overlap(nodes, node_count, &scratch[0])
                    self.add_nodes(nodes, node_count, &scratch[0], total)
                    for i in range(node_count):
                        contributions[start + i] += nodes[i].weight * nodes[i].norm
                    start += node_count
                scale = 1 / compute_norm(total, size)
                for i in range(size):
                    total[i] *= scale
        return np.asarray(text_vectors), np.asarray(contributions)

    cdef void discount_overlap(self, Node* nodes, Py_ssize_t node_count, const float* direction_sum) noexcept nogil:
        """Multiply each weight by soft_count ** -overlap_exponent, where soft_count sums the node's cosines."""
        cdef Py_ssize_t i
        cdef float soft_count
        for i in range(node_count):
            soft_count = max(dot(direction_sum, nodes[i].vector, self.table.vector_size) / nodes[i].norm, <float>1)
            nodes[i].weight *= soft_count ** -self.overlap_exponent

    cdef void add_nodes(self, const Node* nodes, Py_ssize_t node_count, float* scratch, float* total) noexcept nogil:
        """Add the weighted vectors to `total`. `scratch` is (2, vector_size).

        Agents are rotated by +rotation_angle and patients by -rotation_angle, in each plane (i, i + vector_size // 2).
        """
        cdef Py_ssize_t i, size = self.table.vector_size, half_size = size // 2
        cdef float* agent_sum = scratch + <int>AGENT * size
        cdef float* patient_sum = scratch + <int>PATIENT * size
        cdef float* target
        cdef float cosine = cosf(self.rotation_angle), sine = sinf(self.rotation_angle)
        memset(scratch, 0, 2 * size * sizeof(float))
        for i in range(node_count):
            target = total if nodes[i].argument_type == NON_ARGUMENT else scratch + nodes[i].argument_type * size
            add_scaled(target, nodes[i].weight, nodes[i].vector, size)
        add_scaled(total, cosine, agent_sum, size)
        add_scaled(total, cosine, patient_sum, size)
        add_scaled(agent_sum, -1, patient_sum, size)
        add_scaled(total, sine, agent_sum + half_size, half_size)
        add_scaled(total + half_size, -sine, agent_sum, half_size)


@cython.final
cdef class TreeReader:
    """Reads the arguments of one `Composer.compose` call into `nodes`, one tree at a time."""

    cdef VectorTable table
    cdef CorpusView sentences
    cdef const float[:, ::1] extra_vectors
    cdef const float[::1] weights, role_weights
    cdef const int32_t[::1] lemmas, extra_rows
    cdef const int8_t[::1] clause_functions
    cdef Word* words
    cdef Node* nodes
    cdef list buffers

    def __cinit__(
        self, VectorTable table not None, tokens, lemmas, weights, extra_rows, extra_vectors, role_weights,
        clause_functions,
    ):
        role_count = len(clause_functions)
        if not len(tokens) == len(lemmas) == len(weights) == len(extra_rows):
            raise ValueError(
                "tokens, lemmas, weights and extra_rows must have the same length, "
                f"got {len(tokens)}, {len(lemmas)}, {len(weights)} and {len(extra_rows)}"
            )
        if len(role_weights) != role_count:
            raise ValueError(f"role_weights has {len(role_weights)} entries, expected {role_count}")
        if extra_vectors.shape[1] != table.vector_size:
            raise ValueError(f"extra_vectors has {extra_vectors.shape[1]} columns, expected {table.vector_size}")
        is_out_of_range = (lemmas >= table.vectors.shape[0]) | (extra_rows >= len(extra_vectors))
        has_no_vector = is_out_of_range | ((lemmas < 0) & (extra_rows < 0))
        if has_no_vector.any():
            index = has_no_vector.argmax()
            raise ValueError(f"token {index} has no vector: lemma row {lemmas[index]}, extra row {extra_rows[index]}")
        self.table = table
        self.sentences = CorpusView(tokens, [], np.arange(role_count), 0, role_count)
        self.lemmas, self.weights = lemmas, weights
        self.extra_rows, self.extra_vectors = extra_rows, extra_vectors
        self.role_weights, self.clause_functions = role_weights, clause_functions
        cdef Py_ssize_t capacity = min(len(tokens) + 1, MAX_WORDS)
        self.buffers = []
        self.words = <Word*>allocate(self.buffers, capacity, sizeof(Word))
        self.nodes = <Node*>allocate(self.buffers, capacity, sizeof(Node))

    cdef inline const float* get_vector(self, Py_ssize_t token_index) noexcept nogil:
        cdef Py_ssize_t extra_row = self.extra_rows[token_index]
        return self.table.get_vector(self.lemmas[token_index]) if extra_row < 0 else &self.extra_vectors[extra_row, 0]

    cdef Py_ssize_t read_tree(self, Py_ssize_t start, float* direction_sum) noexcept nogil:
        """Fill `nodes` from the tree at token offset `start`, and return its length.

        `direction_sum`, (vector_size,), receives the sum of the unit vectors of the tokens with a nonzero weight.
        """
        cdef Py_ssize_t token_index, size = self.table.vector_size, node_count = self.sentences.read(start, self.words)
        cdef Node* node
        cdef Word word
        memset(direction_sum, 0, size * sizeof(float))
        for token_index in range(start, start + node_count):
            if token_index + PREFETCH_DISTANCE < self.lemmas.shape[0]:
                prefetch_row(self.get_vector(token_index + PREFETCH_DISTANCE), size)
            node, word = &self.nodes[token_index - start], self.words[token_index - start]
            node.vector = self.get_vector(token_index)
            node.lemma, node.weight = self.lemmas[token_index], self.weights[token_index]
            if self.extra_rows[token_index] < 0:
                node.norm = self.table.get_norm(node.lemma)
            else:
                node.norm = compute_norm(node.vector, size)
            if node.weight:
                add_scaled(direction_sum, 1 / node.norm, node.vector, size)
            node.head, node.clause_function = word.head, OTHER
            if word.head >= 0 and word.role >= 0:
                node.clause_function = self.clause_functions[word.role]
                node.weight *= self.role_weights[word.role]
        resolve_argument_types(self.nodes, node_count)
        return node_count
