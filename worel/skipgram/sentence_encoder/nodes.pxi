# The nodes of a dependency tree, and the table of their vectors.

cpdef enum ClauseFunction:
    # The function of a role in its clause.
    AGENT = 0
    PATIENT = 1
    MODIFIER = 2  # inherits its head's argument type
    OTHER = 3

cdef enum:
    # An argument type is AGENT, PATIENT or one of these.
    NON_ARGUMENT = 2
    UNRESOLVED = -1

cdef struct Node:
    const float* vector
    float norm, weight
    int32_t lemma, clause_function, argument_type
    int32_t head  # a token index, or -1


cdef void resolve_argument_types(Node* nodes, Py_ssize_t node_count) noexcept nogil:
    """Set each node's argument type from `head` and `clause_function`."""
    cdef Py_ssize_t i, ancestor, descendant
    for i in range(node_count):
        if nodes[i].clause_function == MODIFIER:
            nodes[i].argument_type = UNRESOLVED
        else:
            nodes[i].argument_type = min(nodes[i].clause_function, <int>NON_ARGUMENT)
    for i in range(node_count - 1, -1, -1):
        # Path compression: each node is resolved once, so the total time is linear.
        ancestor = descendant = i
        while nodes[ancestor].argument_type == UNRESOLVED:
            ancestor = nodes[ancestor].head
        while descendant != ancestor:
            nodes[descendant].argument_type = nodes[ancestor].argument_type
            descendant = nodes[descendant].head


@cython.final
cdef class VectorTable:
    """float32 (vocab_size, vector_size) vectors with cached norms. Thread-safe: racing threads write the same norm."""

    cdef const float[:, ::1] vectors
    cdef float[::1] norms  # 0 until first use
    cdef Py_ssize_t vector_size

    def __cinit__(self, vectors):
        self.vectors = vectors
        self.vector_size = vectors.shape[1]
        self.norms = np.zeros(len(vectors), np.float32)

    cdef inline const float* get_vector(self, Py_ssize_t row) noexcept nogil:
        return &self.vectors[row, 0]

    cdef inline float get_norm(self, Py_ssize_t row) noexcept nogil:
        if not self.norms[row]:
            self.norms[row] = compute_norm(self.get_vector(row), self.vector_size)
        return self.norms[row]
