"""Builds the training batches of PasModel. A batch is a computation graph: word vectors, weighted sums, and targets.

Phrases, bags of words and predictions are all weighted sums, so the kernel is independent of the composition function.
"""

cimport cython
from libc.stdint cimport int64_t

from worel.corpus.token cimport MAX_WORDS
from worel.counting._alias_sampler cimport draw_bernoulli, draw_integer
from worel.counting._hash_table cimport find_slot
from worel.pas._extractor cimport ADJ, ADP, BY, COORD_ARG12, NOUN, NOUN_ARG1, VERB, VERB_ARG12, make_phrase_key
from worel.simd.allocation cimport allocate


cdef inline bint contains_token(const ExtractedStructure* structure, int token) noexcept nogil:
    return (structure.tokens[0] == token) | (structure.tokens[1] == token) | (structure.tokens[2] == token)


cdef inline bint is_predicate_slot(int category_id, int slot) noexcept nogil:
    cdef int predicate_slot = 0 if category_id <= NOUN_ARG1 else 1
    return category_id != COORD_ARG12 and slot == predicate_slot


cdef inline int get_tag_group(int tag) noexcept nogil:
    """Return the prediction group of a target word. Pronouns are grouped with nouns."""
    if tag <= ADP:
        return tag
    return ADP if tag == BY else NOUN


@cython.final
cdef class PasBatchBuilder:
    """One thread's batch builder.

    Args:
        extractor: This thread's structure extractor.
        keep_probabilities: float32 (vocab_size,) probabilities that subsampling retains each word.
        phrase_keys: int64 (phrase_count,) keys of the phrases that have their own vector.
        phrase_rows: int32 (phrase_count,) rows of those vectors.
        composes: Whether phrase vectors are composed from their words.
        has_tanh: Whether the composition function ends in tanh.
        bag_of_words: Whether the mean of the sentence's other nouns and verbs is an input to each slot prediction.
        weights_by_target: Whether the prediction weights depend on the target slot.
        phrase_probability: The probability that a word is replaced by a phrase that it heads.
        context_count: The number of context words drawn per structure.
        window: The maximum distance of a context word, in retained content words.
        shrink_windows: Whether each draw's window size is drawn uniformly from [1, window].

    Raises:
        ValueError: If an array has the wrong length, or a value is out of range.
    """

    def __cinit__(
        self, StructureExtractor extractor not None, const float[::1] keep_probabilities not None, phrase_keys,
        phrase_rows, *, bint composes, bint has_tanh, bint bag_of_words, bint weights_by_target,
        float phrase_probability, int context_count, int window, bint shrink_windows,
    ):
        if keep_probabilities.shape[0] != extractor.row_count:
            raise ValueError(
                f"keep_probabilities has {keep_probabilities.shape[0]} entries, expected {extractor.row_count}"
            )
        if len(phrase_keys) != len(phrase_rows):
            raise ValueError(f"phrase_keys has {len(phrase_keys)} entries, but phrase_rows has {len(phrase_rows)}")
        if (phrase_keys < 0).any():
            raise ValueError(f"phrase_keys must be non-negative, got {phrase_keys.min()}")
        invalid_rows = phrase_rows[(phrase_rows < 0) | (phrase_rows >= extractor.row_count)]
        if len(invalid_rows):
            raise ValueError(f"phrase_rows must be in [0, {extractor.row_count}), got {invalid_rows[0]}")
        if not 0 <= context_count <= MAX_TARGETS:
            raise ValueError(f"context_count must be in [0, {<int>MAX_TARGETS}], got {context_count}")
        if not 1 <= window <= MAX_WORDS:
            raise ValueError(f"window must be in [1, {<int>MAX_WORDS}], got {window}")
        self.extractor, self.keep_probabilities = extractor, keep_probabilities
        self.phrase_table, self.phrase_rows = KeyTable(phrase_keys), phrase_rows
        self.composes, self.has_tanh = composes, has_tanh
        self.has_bag, self.weights_by_target = bag_of_words, weights_by_target
        self.phrase_probability = phrase_probability
        self.context_count, self.window, self.shrink_windows = context_count, window, shrink_windows
        self.buffers = []
        self.token_states = <TokenState*>allocate(self.buffers, MAX_WORDS, sizeof(TokenState))
        self.content_tokens = <int32_t*>allocate(self.buffers, MAX_WORDS, sizeof(int32_t))

    def build_batches(self, Py_ssize_t start, Py_ssize_t stop, uint64_t seed):
        """Return the batches of the sentences that start in [start, stop), as Python objects.

        Each is (leaf rows, node id of the first sum, sums, prediction groups). A sum is (terms, has_tanh), a term is
        (source, weight, scale), and a prediction is (sum_index, target rows).
        """
        cdef Batch* batch = &self.batch
        cdef Prediction* prediction
        batches = []
        self.random_state = seed
        self.start_span(start, stop)
        while self.build_next():
            leaves = [row for row in batch.leaves[:batch.leaf_count]]
            terms = [(term.source, term.weight, term.scale) for term in batch.terms[:batch.term_count]]
            sums = [(terms[node.term_start:node.term_end], node.has_tanh) for node in batch.sums[:batch.sum_count]]
            groups = [[] for _ in range(GROUP_COUNT)]
            for group in range(GROUP_COUNT):
                for i in range(batch.prediction_counts[group]):
                    prediction = &batch.predictions[group][i]
                    targets = [row for row in prediction.targets[:prediction.target_count]]
                    groups[group].append((prediction.sum_index, targets))
            batches.append((leaves, MAX_LEAVES, sums, groups))
        return batches

    cdef void start_span(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        self.next_token = self.extractor.sentences.find_sentence_start(start)
        self.stop = min(stop, self.extractor.sentences.size)
        self.next_structure = self.extractor.structure_count = self.retained_count = 0

    cdef bint build_next(self) noexcept nogil:
        """Fill `batch` from the span's next structures, and return whether there were any."""
        cdef Batch* batch = &self.batch
        cdef int group
        cdef bint is_sentence_in_batch = False
        batch.structure_count = batch.leaf_count = batch.sum_count = batch.term_count = 0
        for group in range(GROUP_COUNT):
            batch.prediction_counts[group] = 0
        while batch.structure_count < BATCH_SIZE:
            if self.next_structure == self.extractor.structure_count:
                if self.next_token >= self.stop:
                    break
                self.read_sentence()
                is_sentence_in_batch = False
                continue
            if not is_sentence_in_batch:
                self.add_sentence_to_batch()
                is_sentence_in_batch = True
            self.add_slot_predictions(&self.extractor.structures[self.next_structure])
            if self.context_count:
                self.add_context_prediction(&self.extractor.structures[self.next_structure])
            self.next_structure += 1
            batch.structure_count += 1
        return batch.structure_count > 0

    cdef void read_sentence(self) noexcept nogil:
        """Subsample the next sentence's tokens, and reservoir-sample for each one of the phrases that it heads."""
        cdef int token, i, row
        cdef bint is_retained
        cdef TokenState* state
        cdef const ExtractedStructure* structure
        self.next_token += self.extractor.read_sentence(self.next_token)
        self.next_structure = self.content_count = 0
        for token in range(self.extractor.token_count):
            row = self.extractor.nodes[token].row
            is_retained = row >= 0 and draw_bernoulli(&self.random_state, self.keep_probabilities[row])
            self.token_states[token] = TokenState(-1, -1, 0, self.content_count, is_retained, False)
            self.retained_count += is_retained
            self.content_tokens[self.content_count] = token
            self.content_count += is_retained & (self.extractor.nodes[token].tag <= ADJ)  # branchless append
        for i in range(self.extractor.structure_count):
            structure = &self.extractor.structures[i]
            if structure.category_id <= VERB_ARG12 and structure.tokens[1] >= 0:
                state = &self.token_states[structure.tokens[1]]
                state.phrase_count += 1
                if state.phrase_count == 1 or draw_integer(&self.random_state, state.phrase_count) == 0:
                    state.phrase = i

    cdef void add_sentence_to_batch(self) noexcept nogil:
        """Add the sum of the bag of words. In a long sentence, the bag is a window around the next structure."""
        cdef int token, bag_start = 0
        cdef Term terms[MAX_BAG_SIZE]
        if self.next_structure:  # the sentence began in an earlier batch
            for token in range(self.extractor.token_count):
                self.token_states[token].leaf, self.token_states[token].is_in_bag = -1, False
        self.bag_size = 0
        if not self.has_bag:
            return
        if self.content_count > MAX_BAG_SIZE:
            token = max(self.extractor.structures[self.next_structure].tokens[1], 0)
            bag_start = self.token_states[token].content_index - MAX_BAG_SIZE // 4
            bag_start = max(0, min(bag_start, self.content_count - MAX_BAG_SIZE))
        for token in self.content_tokens[bag_start:min(bag_start + MAX_BAG_SIZE, self.content_count)]:
            if self.extractor.nodes[token].tag <= VERB:
                terms[self.bag_size] = Term(self.get_or_add_leaf(token), -1, 1)
                self.token_states[token].is_in_bag = True
                self.bag_size += 1
        self.bag_node = self.add_sum(terms, self.bag_size, False)

    cdef inline int get_row(self, int token) noexcept nogil:
        return self.extractor.nodes[token].row if token >= 0 else -1

    cdef inline int add_leaf(self, int row) noexcept nogil:
        self.batch.leaves[self.batch.leaf_count] = row
        self.batch.leaf_count += 1
        return self.batch.leaf_count - 1

    cdef inline int get_or_add_leaf(self, int token) noexcept nogil:
        if self.token_states[token].leaf < 0:
            self.token_states[token].leaf = self.add_leaf(self.get_row(token))
        return self.token_states[token].leaf

    cdef inline int add_sum(self, const Term* terms, int term_count, bint has_tanh) noexcept nogil:
        """Return the node id of the new sum, or -1 if it has no terms."""
        cdef Batch* batch = &self.batch
        cdef int i
        if term_count == 0:
            return -1
        for i in range(term_count):
            batch.terms[batch.term_count + i] = terms[i]
        batch.sums[batch.sum_count] = Sum(batch.term_count, batch.term_count + term_count, has_tanh)
        batch.term_count += term_count
        batch.sum_count += 1
        return MAX_LEAVES + batch.sum_count - 1

    cdef inline Prediction* add_prediction(self, int group, const Term* terms, int term_count) noexcept nogil:
        cdef Prediction* prediction = &self.batch.predictions[group][self.batch.prediction_counts[group]]
        self.batch.prediction_counts[group] += 1
        prediction.sum_index = self.add_sum(terms, term_count, True) - MAX_LEAVES
        return prediction

    cdef int add_phrase(self, const ExtractedStructure* structure, bint is_weighted) noexcept nogil:
        """Return the node id of the phrase's own vector or of its composition, at random if it has both; or -1."""
        cdef int slot, weight, category_id = structure.category_id, phrase_id = 0, term_count = 0
        cdef int first = self.get_row(structure.tokens[0])
        cdef int second = self.get_row(structure.tokens[1])
        cdef int third = self.get_row(structure.tokens[2])
        cdef int64_t subjectless_key
        cdef Term terms[SLOT_COUNT]
        if self.phrase_table.size and not (self.composes and draw_bernoulli(&self.random_state, 0.5)):
            phrase_id = find_slot(self.phrase_table, make_phrase_key(category_id, first, second, third)).value
            if category_id == VERB_ARG12 and (not phrase_id or draw_bernoulli(&self.random_state, 0.5)):
                subjectless_key = make_phrase_key(category_id, -1, second, third)
                phrase_id = find_slot(self.phrase_table, subjectless_key).value or phrase_id
        if phrase_id:
            return self.add_leaf(self.phrase_rows[phrase_id - 1])
        if not self.composes or second < 0 or (first < 0 and third < 0):
            return -1
        for slot in range(SLOT_COUNT):
            if self.get_row(structure.tokens[slot]) >= 0:
                weight = category_id * SLOT_COUNT + slot if is_weighted else -1
                terms[term_count] = Term(self.get_or_add_leaf(structure.tokens[slot]), weight, 1)
                term_count += 1
        return self.add_sum(terms, term_count, self.has_tanh)

    cdef inline int add_argument(self, const ExtractedStructure* structure, int slot) noexcept nogil:
        """Return the node id of a slot's word, or of a phrase that it heads and that contains no other slot's word."""
        cdef int token = structure.tokens[slot], node = -1, other_slot, other_token
        cdef const ExtractedStructure* phrase
        if self.token_states[token].phrase >= 0 and not is_predicate_slot(structure.category_id, slot):
            phrase = &self.extractor.structures[self.token_states[token].phrase]
            for other_slot in range(SLOT_COUNT):
                other_token = structure.tokens[other_slot]
                if other_slot != slot and other_token >= 0 and contains_token(phrase, other_token):
                    return self.get_or_add_leaf(token)
            if draw_bernoulli(&self.random_state, self.phrase_probability):
                node = self.add_phrase(phrase, True)
        return node if node >= 0 else self.get_or_add_leaf(token)

    cdef inline int add_bag_mean(self, const ExtractedStructure* structure) noexcept nogil:
        """Return the node id of the mean of the bag's words outside `structure`, or -1 if there are none."""
        cdef Term terms[1 + SLOT_COUNT]  # the bag's sum, then the words to subtract from it
        cdef int slot, token, i, excluded_count = 0
        for slot in range(SLOT_COUNT):
            token = structure.tokens[slot]
            if token >= 0 and self.token_states[token].is_in_bag:
                excluded_count += 1
                terms[excluded_count].source = self.token_states[token].leaf
        if self.bag_size <= excluded_count:
            return -1
        terms[0] = Term(self.bag_node, -1, <float>1 / (self.bag_size - excluded_count))
        for i in range(1, 1 + excluded_count):
            terms[i].weight, terms[i].scale = -1, -terms[0].scale
        return self.add_sum(terms, 1 + excluded_count, False)

    cdef void add_slot_predictions(self, const ExtractedStructure* structure) noexcept nogil:
        """Predict each retained word of `structure` from the other slots and the bag of words."""
        cdef int target_slot, slot, term_count, weight_set, first_weight, group
        cdef int in_vocabulary_mask = 0, retained_mask = 0  # one bit per slot
        cdef int sources[SLOT_COUNT + 1]  # node ids or -1: the slots, then the bag of words
        cdef Term terms[SLOT_COUNT]
        cdef Prediction* prediction
        for slot in range(SLOT_COUNT):
            if self.get_row(structure.tokens[slot]) >= 0:
                in_vocabulary_mask |= 1 << slot
                retained_mask |= self.token_states[structure.tokens[slot]].is_retained << slot
        cdef bint has_two_words = in_vocabulary_mask & (in_vocabulary_mask - 1)
        if not retained_mask or not has_two_words:
            return
        for slot in range(SLOT_COUNT):
            sources[slot] = -1
            if in_vocabulary_mask >> slot & 1 and retained_mask != 1 << slot:  # the only target is never a source
                sources[slot] = self.add_argument(structure, slot)
        sources[SLOT_COUNT] = self.add_bag_mean(structure) if self.bag_size else -1
        for target_slot in range(SLOT_COUNT):
            if not retained_mask >> target_slot & 1:
                continue
            weight_set = structure.category_id * SLOT_COUNT + (target_slot if self.weights_by_target else 0)
            first_weight = FIRST_PREDICTION_WEIGHT + weight_set * (SLOT_COUNT + 1)
            term_count = 0
            for slot in range(SLOT_COUNT + 1):
                if slot != target_slot and sources[slot] >= 0:
                    terms[term_count] = Term(sources[slot], first_weight + slot, 1)
                    term_count += 1
            group = get_tag_group(self.extractor.nodes[structure.tokens[target_slot]].tag)
            prediction = self.add_prediction(group, terms, term_count)
            prediction.target_count = 1
            prediction.targets[0] = self.get_row(structure.tokens[target_slot])

    cdef void add_context_prediction(self, const ExtractedStructure* structure) noexcept nogil:
        """Predict nearby content words from one random word of `structure`, or from its phrase."""
        cdef int32_t targets[MAX_TARGETS]
        cdef int i, window, window_start, context, source = -1, target_count = 0
        cdef Py_ssize_t window_end
        cdef int slot_count = 3 if structure.tokens[2] >= 0 else 2
        cdef int token = structure.tokens[draw_integer(&self.random_state, slot_count)]
        cdef bint is_source_word
        cdef Prediction* prediction
        cdef Term term
        if token < 0 or not self.token_states[token].is_retained or self.extractor.nodes[token].tag > ADJ:
            return
        cdef int center = self.token_states[token].content_index
        cdef bint uses_phrase = draw_bernoulli(&self.random_state, self.phrase_probability)
        for i in range(self.context_count):
            window = 1 + draw_integer(&self.random_state, self.window) if self.shrink_windows else self.window
            window_start = max(center - window, 0)
            window_end = min(<Py_ssize_t>center + window + 1, self.content_count)
            context = self.content_tokens[window_start + draw_integer(&self.random_state, window_end - window_start)]
            is_source_word = contains_token(structure, context) if uses_phrase else context == token
            if not is_source_word:
                targets[target_count] = self.get_row(context)
                target_count += 1
        if target_count == 0:
            return
        if uses_phrase:
            # Unweighted: every word predicts the topic, so this objective would equalize the composition weights.
            source = self.add_phrase(structure, False)
        term = Term(source if source >= 0 else self.get_or_add_leaf(token), CONTEXT_WEIGHT, 1)
        prediction = self.add_prediction(CONTEXT_GROUP, &term, 1)
        prediction.target_count = target_count
        for i in range(target_count):
            prediction.targets[i] = targets[i]
