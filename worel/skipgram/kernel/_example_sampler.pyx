"""Samples the training examples and their contexts from a span of the corpus. It accesses no weights."""

from worel.corpus.token cimport MAX_WORDS
from worel.counting._alias_sampler cimport draw_bernoulli, draw_integer
from worel.counting._hash_table cimport find_slot, prefetch_slot
from worel.simd.allocation cimport allocate
from worel.skipgram._context_keys cimport make_context_key


cdef Py_ssize_t find_max_lookup_row(const float[::1] keep_probabilities) noexcept:
    """Return the first row of the trailing run of probabilities >= 1, or else the last row.

    Clamping a row to it gives the same subsampling decision, and avoids a cache miss for rare rows.
    """
    cdef Py_ssize_t row = keep_probabilities.shape[0] - 1
    while row > 0 and keep_probabilities[row] >= 1 and keep_probabilities[row - 1] >= 1:
        row -= 1
    return row


cdef class ExampleSampler:
    """One thread's example sampler. Examples are sorted by head, so consecutive ones share most of their contexts.

    Args:
        sentences: The corpus.
        context_table: The keys of the dependency contexts, in row order.
        keep_probabilities: float32 (vocab_size + context_table.size,) probabilities that subsampling
            retains each word, and then each dependency context.
        window: The maximum distance of a context word from the head, in retained words.
        shrink_windows: Whether each example's window size is drawn uniformly from [1, window].
        includes_single_words: Whether every word is also a single-word example. Otherwise only words
            with no retained head are.
        phrase_probability: The probability that a head-dependent pair becomes an example.

    Raises:
        ValueError: If `keep_probabilities` has the wrong length, or `window` is negative.
    """

    def __cinit__(
        self, CorpusView sentences not None, KeyTable context_table not None,
        const float[::1] keep_probabilities not None, int window, bint shrink_windows, bint includes_single_words,
        float phrase_probability,
    ):
        if keep_probabilities.shape[0] != sentences.word_count + context_table.size:
            raise ValueError(
                f"keep_probabilities has {keep_probabilities.shape[0]} entries, "
                f"expected {sentences.word_count} words + {context_table.size} dependency contexts"
            )
        if window < 0:
            raise ValueError(f"window must be non-negative, got {window}")
        self.sentences, self.context_table, self.keep_probabilities = sentences, context_table, keep_probabilities
        self.window, self.shrink_windows = min(window, <int>MAX_WORDS), shrink_windows
        self.includes_single_words, self.phrase_probability = includes_single_words, phrase_probability
        self.max_word_lookup_row = find_max_lookup_row(keep_probabilities[: sentences.word_count])
        self.max_context_lookup_row = find_max_lookup_row(keep_probabilities)
        # A token gives at most two dependency contexts (one at each end of its arc) and two examples.
        cdef Py_ssize_t max_token_count = MAX_SPAN_TOKENS + MAX_WORDS
        self.buffers = []
        self.words = <Word*>allocate(self.buffers, MAX_WORDS, sizeof(Word))
        self.nodes = <TreeNode*>allocate(self.buffers, MAX_WORDS, sizeof(TreeNode))
        self.retained_rows = <int32_t*>allocate(self.buffers, max_token_count, sizeof(int32_t))
        self.context_rows = <int32_t*>allocate(self.buffers, 2 * max_token_count, sizeof(int32_t))
        self.examples = <Example*>allocate(self.buffers, 2 * max_token_count, sizeof(Example))

    cdef void sample_span(self, Py_ssize_t start, Py_ssize_t stop, uint64_t* random_state) noexcept nogil:
        """Replace the examples by those of the sentences that start in the token range [start, stop)."""
        cdef Py_ssize_t length
        self.retained_count = self.context_count = self.example_count = 0
        stop = min(stop, start + MAX_SPAN_TOKENS, self.sentences.size)
        start = self.sentences.find_sentence_start(start)
        while start < stop:
            length = self.sentences.read(start, self.words)
            self.add_sentence(length, random_state)
            start += length

    cdef void add_sentence(self, Py_ssize_t length, uint64_t* random_state) noexcept nogil:
        """Subsample words[:length], and append their examples."""
        cdef Word* words = self.words
        cdef TreeNode* nodes = self.nodes
        cdef Py_ssize_t i, row, head, dependent
        cdef Py_ssize_t role_count = self.sentences.role_count  # a higher row is adjacency, which forms no phrase
        cdef Example example
        if self.context_table.size:
            for i in range(length):
                if words[i].head >= 0:
                    prefetch_slot(self.context_table, make_context_key(&words[i], words[words[i].head].row, True))
                    prefetch_slot(self.context_table, make_context_key(&words[i], words[i].row, False))

        example.window_start = self.retained_count
        for i in range(length):
            nodes[i] = TreeNode(-1, -1, -1)
            row = words[i].row
            if row >= 0 and draw_bernoulli(random_state, self.keep_probabilities[min(row, self.max_word_lookup_row)]):
                nodes[i].retained_index = self.retained_count
                self.retained_rows[self.retained_count] = row
                self.retained_count += 1
        example.window_end = self.retained_count

        for i in reversed(range(length)):
            if words[i].role < 0:
                words[i].head = -1
            head = words[i].head
            if head >= 0:
                nodes[i].next_sibling = nodes[head].first_dependent
                nodes[head].first_dependent = i

        for i in range(length):
            if nodes[i].retained_index < 0:
                continue
            head = words[i].head
            example.context_start = self.context_count
            if self.context_table.size:
                if head >= 0:
                    self.add_dependency_context(&words[i], head, True, random_state)
                dependent = nodes[i].first_dependent
                while dependent >= 0 and self.context_count - example.context_start < MAX_DEPENDENCY_CONTEXTS:
                    self.add_dependency_context(&words[dependent], dependent, False, random_state)
                    dependent = nodes[dependent].next_sibling
            example.context_end = self.context_count

            example.head = example.dependent = nodes[i].retained_index
            example.role = -1
            if self.includes_single_words or head < 0 or nodes[head].retained_index < 0 or words[i].role >= role_count:
                self.add_example(example, random_state)

            if self.phrase_probability > 0:
                example.context_start = example.context_end
                dependent = nodes[i].first_dependent
                while dependent >= 0:
                    if (
                        nodes[dependent].retained_index >= 0 and words[dependent].role < role_count
                        and draw_bernoulli(random_state, self.phrase_probability)
                    ):
                        example.dependent, example.role = nodes[dependent].retained_index, words[dependent].role
                        self.add_example(example, random_state)
                    dependent = nodes[dependent].next_sibling

    cdef void add_dependency_context(
        self, const Word* dependent, Py_ssize_t context_index, bint context_is_head, uint64_t* random_state
    ) noexcept nogil:
        """Append the context words[context_index] across the arc of `dependent`, unless it is unknown or subsampled."""
        cdef int32_t word_row = self.words[context_index].row
        if word_row < 0:
            return
        cdef int32_t context_id = find_slot(
            self.context_table, make_context_key(dependent, word_row, context_is_head)
        ).value
        cdef Py_ssize_t row = self.sentences.word_count + context_id - 1
        if not context_id or row >= self.keep_probabilities.shape[0]:
            return
        if draw_bernoulli(random_state, self.keep_probabilities[min(row, self.max_context_lookup_row)]):
            self.context_rows[self.context_count] = row
            self.context_count += 1

    cdef void add_example(self, Example example, uint64_t* random_state) noexcept nogil:
        """Narrow the window of `example` from the whole sentence, and append it if it has any context."""
        cdef int window = self.window
        if self.shrink_windows and window:
            window = 1 + draw_integer(random_state, window)
        example.window_start = max(example.window_start, example.head - window)
        example.window_end = min(example.window_end, example.head + window + 1)
        cdef bint has_dependent_in_window = (
            example.role >= 0 and example.window_start <= example.dependent < example.window_end
        )
        cdef int excluded_count = 2 if has_dependent_in_window else 1
        if example.window_end - example.window_start > excluded_count or example.context_end > example.context_start:
            self.examples[self.example_count] = example
            self.example_count += 1
