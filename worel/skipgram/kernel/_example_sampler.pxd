from libc.stdint cimport int32_t, uint64_t

from worel.corpus._corpus_view cimport CorpusView, Word
from worel.counting._hash_table cimport KeyTable

cdef enum:
    MAX_SPAN_TOKENS = 4096        # the size of the token range in which a span's sentences start
    MAX_DEPENDENCY_CONTEXTS = 64  # per word. Without a limit, a star-shaped tree would take quadratic time

cdef struct Example:
    # A single word, or a head with one dependent. `head`, `dependent` and the window index `retained_rows`.
    int32_t head
    int32_t dependent      # equal to `head` for a single word
    int32_t role           # -1 for a single word
    int32_t window_start   # the window is [window_start, window_end), without `head` and `dependent`
    int32_t window_end
    int32_t context_start  # the dependency contexts are context_rows[context_start:context_end]; a phrase has none
    int32_t context_end

cdef struct TreeNode:
    int32_t retained_index   # in `retained_rows`, or -1 for an out-of-vocabulary or subsampled word
    int32_t first_dependent  # token indices in the sentence, or -1
    int32_t next_sibling

cdef class ExampleSampler:
    cdef CorpusView sentences
    cdef KeyTable context_table
    cdef const float[::1] keep_probabilities
    cdef Py_ssize_t max_word_lookup_row, max_context_lookup_row  # see `find_max_lookup_row`
    cdef int window
    cdef bint shrink_windows, includes_single_words
    cdef float phrase_probability
    cdef Word* words
    cdef TreeNode* nodes
    cdef int32_t* retained_rows  # the span's words, after subsampling
    cdef int32_t* context_rows   # the span's dependency contexts, after subsampling
    cdef Example* examples
    cdef Py_ssize_t retained_count, context_count, example_count
    cdef list buffers
    cdef char padding[64]  # one cache line: prevents false sharing with the next thread's object

    cdef void sample_span(self, Py_ssize_t start, Py_ssize_t stop, uint64_t* random_state) noexcept nogil
    cdef void add_sentence(self, Py_ssize_t length, uint64_t* random_state) noexcept nogil
    cdef void add_dependency_context(
        self, const Word* dependent, Py_ssize_t context_index, bint context_is_head, uint64_t* random_state
    ) noexcept nogil
    cdef void add_example(self, Example example, uint64_t* random_state) noexcept nogil
