"""The rules that extract predicate-argument structures from a dependency tree.

A structure array is int32 (n, 4): the category id, then the row of each slot's word, or -1 for an empty slot.
"""

cimport cython
from libc.string cimport memcpy

import numpy as np

from worel.corpus.token cimport MAX_WORDS
from worel.simd.allocation cimport allocate

cdef enum:
    MAX_DEPTH = 8  # conjuncts or controlling verbs followed from one token, so that time is linear in sentence length
    MAX_STRUCTURES_PER_TOKEN = 4 * MAX_DEPTH + 2
    COLUMN_COUNT = 1 + SLOT_COUNT
    TAG_MASK = (1 << TAG_BITS) - 1


@cython.final
cdef class StructureExtractor:
    """One thread's extractor.

    Args:
        sentences: The corpus. Its word rows are (row + 1) << TAG_BITS | Tag, and its roles are `Label` values.
        category_ids: The categories to extract.
    """

    def __cinit__(self, CorpusView sentences not None, category_ids):
        self.sentences = sentences
        self.row_count = (sentences.word_count - 1) >> TAG_BITS
        for category_id in category_ids:
            if 0 <= category_id < CATEGORY_COUNT:
                self.category_mask |= 1 << category_id
        self.buffers = []
        self.words = <Word*>allocate(self.buffers, MAX_WORDS, sizeof(Word))
        self.nodes = <Node*>allocate(self.buffers, MAX_WORDS, sizeof(Node))
        self.structures = <ExtractedStructure*>allocate(
            self.buffers, MAX_WORDS * MAX_STRUCTURES_PER_TOKEN, sizeof(ExtractedStructure)
        )

    def count_structures(self, Py_ssize_t start, Py_ssize_t stop):
        """Return int64 (CATEGORY_COUNT,) structure counts for the sentences that start in [start, stop)."""
        cdef Py_ssize_t i
        cdef int64_t[::1] counts = np.zeros(CATEGORY_COUNT, np.int64)
        with nogil:
            start = self.sentences.find_sentence_start(start)
            while start < min(stop, self.sentences.size):
                start += self.read_sentence(start)
                for i in range(self.structure_count):
                    counts[self.structures[i].category_id] += 1
        return np.asarray(counts)

    def extract_structures(self, Py_ssize_t start, Py_ssize_t stop):
        """Return the int32 (n, 4) in-vocabulary structures of the sentences that start in [start, stop)."""
        cdef Py_ssize_t result_count = 0, i, slot, token
        cdef bint is_in_vocabulary
        start, stop = self.sentences.find_sentence_start(start), min(stop, self.sentences.size)
        cdef int32_t[:, ::1] result = np.empty((max(stop - start, 0) // 2 + 1, COLUMN_COUNT), np.int32)
        with nogil:
            while start < stop:
                start += self.read_sentence(start)
                if result_count + self.structure_count > result.shape[0]:
                    with gil:
                        result = np.resize(result, (2 * (result_count + self.structure_count), COLUMN_COUNT))
                for i in range(self.structure_count):
                    result[result_count, 0] = self.structures[i].category_id
                    is_in_vocabulary = True
                    for slot in range(SLOT_COUNT):
                        token = self.structures[i].tokens[slot]
                        result[result_count, 1 + slot] = self.nodes[token].row if token >= 0 else -1
                        is_in_vocabulary &= token < 0 or self.nodes[token].row >= 0
                    result_count += is_in_vocabulary  # branchless append
        return np.asarray(result)[:result_count]

    cdef Py_ssize_t read_sentence(self, Py_ssize_t start) noexcept nogil:
        """Fill `nodes` and `structures` from the sentence at token offset `start`, and return its length."""
        cdef int token, head, tag, role
        self.token_count = self.sentences.read(start, self.words)
        self.structure_count = 0
        self.link_dependents()
        if self.words[self.token_count - 1].role >= EXPLICIT:
            self.extract_explicit()
            return self.token_count
        for token in range(self.token_count):
            tag = self.nodes[token].tag
            if tag == OTHER:
                continue
            head, role = self.words[token].head, self.words[token].role
            if tag == VERB and role != AMOD:
                self.extract_verb(token)
            elif tag == ADJ or tag == VERB:
                self.extract_adjective(token)
            elif role == COMPOUND and tag == NOUN and head >= 0 and self.nodes[head].tag == NOUN:
                self.add_structure(NOUN_ARG1, token, head, -1)
            if self.nodes[token].marker >= 0:
                self.extract_preposition(token)
            if role == CONJ and tag <= ADJ and head >= 0 and self.nodes[head].tag == tag:
                self.add_structure(COORD_ARG12, head, token, -1)
        return self.token_count

    cdef void link_dependents(self) noexcept nogil:
        """Initialize `nodes`, and record in each node its relevant dependents and its voice."""
        cdef int token, role, code
        cdef Node* node
        cdef Node* head
        for token in range(self.token_count):
            code = self.words[token].row if self.words[token].row >= 0 else OTHER
            self.nodes[token] = Node((code >> TAG_BITS) - 1, -1, -1, -1, -1, -1, code & TAG_MASK, 0, 0, 0, 0)
        for token in range(self.token_count - 1, -1, -1):  # in reverse, so that the leftmost dependent is recorded
            if self.words[token].head < 0:
                continue
            node, head, role = &self.nodes[token], &self.nodes[self.words[token].head], self.words[token].role
            head.has_relative |= node.tag == RELATIVE or (node.tag == ADP and role == OBLIQUE)  # "he lives in"
            if role < SUBJECT:
                continue
            if role == SUBJECT or role == PASSIVE_SUBJECT:
                head.subject = token
            elif role == OBJECT:
                head.object = token
            elif role == AGENT:
                head.agent = token
            elif role == CASE and (node.tag == ADP or node.tag == BY):
                head.marker = token
            elif role == CONJ and token > self.words[token].head and node.next_conjunct < 0:
                node.next_conjunct, head.next_conjunct = head.next_conjunct, token
            elif role == CONJ and token > self.words[token].head:  # each conjunct depends on the previous one
                head.next_conjunct = token
            head.is_passive |= role == PASSIVE_SUBJECT or role == PASSIVE_AUX
            head.has_clause |= role == XCOMP or role == CCOMP
            head.has_mark |= role == MARK
        for token in range(self.token_count):
            if self.words[token].head < 0:
                continue
            node, head, role = &self.nodes[token], &self.nodes[self.words[token].head], self.words[token].role
            if role == CONJ and node.subject < 0 and node.object < 0 and not node.has_clause:
                node.is_passive |= head.is_passive  # "was built and sold"
            # UD v1 has no label for an agent. A verb that modifies a noun may be passive with no auxiliary.
            if role == OBLIQUE and node.marker >= 0 and self.nodes[node.marker].tag == BY and head.agent < 0:
                if head.is_passive or (self.words[self.words[token].head].role == ACL and head.object < 0):
                    head.agent = token

    cdef void add_structure(self, int category_id, int first, int second, int third) noexcept nogil:
        """Append a structure of three token indices, if its category is selected."""
        cdef ExtractedStructure* structure = &self.structures[self.structure_count]
        structure.category_id = category_id
        structure.tokens[0], structure.tokens[1], structure.tokens[2] = first, second, third
        self.structure_count += self.category_mask >> category_id & 1  # branchless append

    cdef void add_with_conjuncts(self, int category_id, int first, int second, int third) noexcept nogil:
        """Add a structure whose predicate is `second`, and a copy for each conjunct of a nominal argument."""
        cdef int is_third, conjunct, depth
        self.add_structure(category_id, first, second, third)
        for is_third in range(2):
            if category_id == PREP_ARG12 and not is_third:  # a preposition modifies only one conjunct
                continue
            conjunct = third if is_third else first
            for depth in range(MAX_DEPTH):
                conjunct = self.nodes[conjunct].next_conjunct if conjunct >= 0 else -1
                if conjunct < 0:
                    break
                # A conjunct with a preposition has its own structure, and one with a subject is a clause.
                if self.nodes[conjunct].marker >= 0 or self.nodes[conjunct].subject >= 0:
                    continue
                if self.resolve_noun(conjunct, -1) < 0:
                    continue
                if is_third:
                    self.add_structure(category_id, first, second, conjunct)
                else:
                    self.add_structure(category_id, conjunct, second, third)

    cdef int resolve_noun(self, int token, int clause) noexcept nogil:
        """Return the noun or pronoun that `token` refers to, or -1. A relative pronoun is resolved through `clause`."""
        cdef int role
        if token >= 0 and clause >= 0 and self.nodes[token].tag == RELATIVE:
            if self.words[clause].role == CONJ and self.words[clause].head >= 0:
                clause = self.words[clause].head
            role = self.words[clause].role
            token = self.words[clause].head if role == RELCL or role == ACL else -1
        return token if token >= 0 and (self.nodes[token].tag == NOUN or self.nodes[token].tag == PRON) else -1

    cdef int resolve_subject(self, int token) noexcept nogil:
        """Return the surface subject of a verb or adjective, or -1. It may be inherited from an ancestor."""
        cdef int depth, head, role
        for depth in range(MAX_DEPTH):
            head, role = self.words[token].head, self.words[token].role
            if self.nodes[token].subject >= 0:
                return self.resolve_noun(self.nodes[token].subject, token)
            if head < 0:
                break
            if role == RELCL or (role == ACL and not self.nodes[token].has_mark):  # but not "a plan to leave"
                return self.resolve_noun(head, -1)
            if role == XCOMP and self.nodes[head].object >= 0:  # "asked him to leave"
                return self.resolve_noun(self.nodes[head].object, head)
            if role != CONJ and role != XCOMP and role != ADVCL:
                break
            token = head
        return -1

    cdef void extract_verb(self, int token) noexcept nogil:
        cdef Node* verb = &self.nodes[token]
        cdef int head = self.words[token].head, role = self.words[token].role, next_conjunct = verb.next_conjunct
        cdef int subject = self.resolve_subject(token), direct_object = self.resolve_noun(verb.object, token)
        if verb.is_passive or verb.agent >= 0:
            if verb.object < 0:
                direct_object = subject
            subject = self.resolve_noun(verb.agent, token)
        elif verb.object < 0 and not verb.has_clause and head >= 0 and role == RELCL:
            if verb.subject >= 0 and not (verb.has_relative or self.nodes[verb.subject].has_relative):
                direct_object = self.resolve_noun(head, -1)  # "the book she wrote"
        elif verb.object < 0 and head >= 0 and role == CONJ and self.nodes[head].object > token:
            # "buy and sell cars", with the object attached to the first verb or, below, to the second
            direct_object = self.resolve_noun(self.nodes[head].object, head)
        elif verb.object < 0 and next_conjunct == token + 2 and self.nodes[next_conjunct].subject < 0:
            direct_object = self.resolve_noun(self.nodes[next_conjunct].object, next_conjunct)
        if direct_object >= 0:
            self.add_with_conjuncts(VERB_ARG12, subject, token, direct_object)
        elif subject >= 0 and verb.object < 0 and role != ACL:  # a bare participle's voice is unknown
            self.add_with_conjuncts(VERB_ARG1, subject, token, -1)

    cdef void extract_adjective(self, int token) noexcept nogil:
        cdef int first = token, noun
        if self.words[token].role == CONJ and self.words[token].head >= 0 and self.nodes[token].subject < 0:
            first = self.words[token].head
        noun = self.words[first].head if self.words[first].role == AMOD else self.resolve_subject(token)
        if noun >= 0 and self.nodes[noun].tag == NOUN:
            self.add_structure(ADJ_ARG1, token, noun, -1)

    cdef void extract_preposition(self, int token) noexcept nogil:
        cdef int first = token, head, noun
        if self.words[token].role == CONJ and self.words[token].head >= 0 and self.nodes[token].subject < 0:
            first = self.words[token].head  # "in Paris and in Rome"
        head = self.words[first].head
        noun = self.resolve_noun(token, head)
        if self.nodes[first].subject >= 0:  # "the cat is on the mat"
            head = self.resolve_subject(first)
        elif head < 0 or self.words[first].role != OBLIQUE or self.nodes[head].agent == first:
            return
        if noun >= 0 and head >= 0 and (self.nodes[head].tag <= ADJ or self.nodes[head].tag == PRON):
            self.add_with_conjuncts(PREP_ARG12, head, self.nodes[token].marker, noun)

    cdef void extract_explicit(self) noexcept nogil:
        """Read explicit structures. Each is SLOT_COUNT consecutive tokens, whose heads are its words."""
        cdef int token, code
        cdef const Word* slots
        for token in range(self.token_count - SLOT_COUNT + 1):
            slots = &self.words[token]
            code = slots[0].role - EXPLICIT
            if 0 <= code < SLOT_COUNT * CATEGORY_COUNT and code % SLOT_COUNT == 0:
                self.add_structure(code // SLOT_COUNT, slots[0].head, slots[1].head, slots[2].head)


def add_subjectless_phrases(const int32_t[:, ::1] structures not None):
    """Return the int32 (n, 4) `structures`, with a subjectless copy after each `verb_arg12` that has a subject."""
    check_column_count(structures)
    cdef Py_ssize_t i, result_count = 0
    cdef int32_t[:, ::1] result = np.empty((2 * structures.shape[0], COLUMN_COUNT), np.int32)
    with nogil:
        for i in range(structures.shape[0]):
            memcpy(&result[result_count, 0], &structures[i, 0], COLUMN_COUNT * sizeof(int32_t))
            memcpy(&result[result_count + 1, 0], &structures[i, 0], COLUMN_COUNT * sizeof(int32_t))
            result[result_count + 1, 1] = -1
            result_count += 1 + (structures[i, 0] == VERB_ARG12 and structures[i, 1] >= 0)  # branchless append
    return np.asarray(result)[:result_count]


def join_phrase_keys(const int32_t[:, ::1] structures not None):
    """Pack int32 (n, 4) `structures` into int64 (n,) keys. A key is -1 if a row does not fit in KEY_ROW_BITS."""
    check_column_count(structures)
    cdef Py_ssize_t i
    cdef int64_t[::1] keys = np.empty(structures.shape[0], np.int64)
    with nogil:
        for i in range(keys.shape[0]):
            keys[i] = make_phrase_key(structures[i, 0], structures[i, 1], structures[i, 2], structures[i, 3])
    return np.asarray(keys)


def split_phrase_keys(keys):
    """Unpack int64 (n,) keys into int64 (n, 4) structures. It is the inverse of `join_phrase_keys`."""
    row_mask = (1 << KEY_ROW_BITS) - 1
    category_ids = keys >> (KEY_ROW_BITS * SLOT_COUNT)
    rows = [((keys >> (KEY_ROW_BITS * field)) & row_mask) - 1 for field in (2, 1, 0)]
    return np.column_stack([category_ids, *rows])


cdef check_column_count(const int32_t[:, ::1] structures):
    if structures.shape[1] != COLUMN_COUNT:
        raise ValueError(f"structures has {structures.shape[1]} columns, expected {<int>COLUMN_COUNT}")
