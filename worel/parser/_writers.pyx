"""The last stage of the pipeline: sentences as Python objects, as tokens of a `TokenBuffer`, or as CoNLL-U."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy

from worel.corpus._string_table cimport Text
from worel.corpus._token_buffer cimport SentenceBuffer, TokenBuffer, add_word
from worel.parser._words cimport SentenceSink, Word, get_utf8

import numpy as np

from worel.corpus.sentence import Sentence

cdef enum:
    NAME_COUNT = 256  # every value of `Word.tag` and `Word.label`
    MAX_FIXED_LINE_BYTES = 64


cdef struct Bytes:
    char* data
    size_t length, capacity


cdef char* reserve_bytes(Bytes* output, size_t count) except NULL nogil:
    """Return the end of `output`, with room for `count` more bytes."""
    cdef size_t capacity = 2 * (output.length + count)
    cdef char* data
    if output.length + count > output.capacity:
        data = <char*>realloc(output.data, capacity)
        if data == NULL:
            with gil:
                raise MemoryError
        output.data, output.capacity = data, capacity
    return output.data + output.length


cdef inline str decode_text(Text text):
    return PyUnicode_DecodeUTF8(text.start, text.length, NULL)


@cython.final
cdef class AnnotationNames:
    """The UPOS and XPOS names of the tags, and the names of the labels."""

    cdef tuple tags, fine_tags, labels
    cdef Text tag_texts[NAME_COUNT]
    cdef Text fine_tag_texts[NAME_COUNT]
    cdef Text label_texts[NAME_COUNT]

    def __cinit__(self, tags, fine_tags, labels):
        self.tags, self.fine_tags, self.labels = [
            (*names, *["_"] * (NAME_COUNT - len(names))) for names in (tags, fine_tags, labels)
        ]
        cdef int index
        for index in range(NAME_COUNT):
            self.tag_texts[index] = get_utf8(self.tags[index])
            self.fine_tag_texts[index] = get_utf8(self.fine_tags[index])
            self.label_texts[index] = get_utf8(self.labels[index])


@cython.final
cdef class SentenceWriter(SentenceSink):
    """Appends a `Sentence` to `sentences`, or a list of words if `names` is None."""

    cdef AnnotationNames names
    cdef readonly list sentences

    def __cinit__(self, AnnotationNames names):
        self.names, self.sentences = names, []

    cdef int add_sentence(self, Word* words, int count) except -1 nogil:
        with gil:
            self.sentences.append(self.create_sentence(words, count))
        return 0

    cdef object create_sentence(self, const Word* words, int count):
        cdef int index
        cdef list forms = [decode_text(words[index].form) for index in range(count)]
        if self.names is None:
            return forms
        lemmas = [
            forms[index] if words[index].lemma.start == words[index].form.start else decode_text(words[index].lemma)
            for index in range(count)
        ]
        heads = [words[index].head + 1 for index in range(count)]
        roles = [self.names.labels[words[index].label] for index in range(count)]
        tags = [self.names.tags[words[index].tag] for index in range(count)]
        return Sentence(forms, heads, roles, tags, lemmas)


@cython.final
cdef class TokenBufferWriter(SentenceSink):
    """Adds sentences to `tokens`. If `names` is None, each word is a root with the role `unparsed_role`."""

    cdef AnnotationNames names
    cdef TokenBuffer tokens
    cdef SentenceBuffer sentence
    cdef str unparsed_role
    cdef Text unparsed_role_text
    cdef bint has_trees
    cdef Bytes item_ends

    def __cinit__(self, AnnotationNames names, TokenBuffer tokens not None, str unparsed_role not None=""):
        self.names, self.tokens, self.sentence = names, tokens, SentenceBuffer()
        self.has_trees = names is not None
        self.unparsed_role, self.unparsed_role_text = unparsed_role, get_utf8(unparsed_role)

    def __dealloc__(self):
        free(self.item_ends.data)

    cdef int add_sentence(self, Word* words, int count) except -1 nogil:
        cdef Text empty = Text("", 0), tag, role
        cdef const Word* word
        cdef int index
        self.sentence.clear()
        for index in range(count):
            word = words + index
            if self.has_trees:
                tag, role = self.names.tag_texts[word.tag], self.names.label_texts[word.label]
                if tag.length == 1 and tag.start[0] == c"_":  # a missing tag, as in a CoNLL-U file
                    tag = empty
                add_word(self.sentence, word.form, word.lemma, tag, word.head + 1, role, 0, False)
            else:
                add_word(self.sentence, word.form, empty, empty, 0, self.unparsed_role_text, 0, False)
        if self.tokens.add(self.sentence):
            with gil:
                raise ValueError("the token buffer rejected a parsed sentence: it holds too many distinct roles")
        return 0

    cdef int end_item(self) except -1 nogil:
        (<int64_t*>reserve_bytes(&self.item_ends, sizeof(int64_t)))[0] = self.tokens.token_count
        self.item_ends.length += sizeof(int64_t)
        return 0

    def get_item_ends(self):
        """Return the number of tokens in the buffer after each item: int64, shape (item count,)."""
        return np.frombuffer(PyBytes_FromStringAndSize(self.item_ends.data, self.item_ends.length), np.int64)


cdef inline char* write_text(char* output, Text text) noexcept nogil:
    memcpy(output, text.start, text.length)
    return output + text.length


cdef inline char* write_field(char* output, Text text) noexcept nogil:
    output[0] = c"\t"
    return write_text(output + 1, text if text.length else Text("_", 1))


cdef inline char* write_number(char* output, int number) noexcept nogil:
    if number >= 10:
        output = write_number(output, number // 10)
    output[0] = c"0" + number % 10
    return output + 1


cdef inline char* write_line_end(char* output, bint has_space_after) noexcept nogil:
    """Write the DEPS and MISC columns."""
    return write_text(output, Text("\t_\t_\n", 5) if has_space_after else Text("\t_\tSpaceAfter=No\n", 17))


@cython.final
cdef class ConlluWriter(SentenceSink):
    """Formats the sentences of paragraphs, with range lines for multiword tokens and `SpaceAfter=No`."""

    cdef AnnotationNames names
    cdef Bytes output
    cdef bint is_inside_paragraph
    cdef readonly Py_ssize_t sentence_count, word_count

    def __cinit__(self, AnnotationNames names not None):
        self.names = names

    def __dealloc__(self):
        free(self.output.data)

    cdef int add_sentence(self, Word* words, int count) except -1 nogil:
        cdef int index
        cdef char* end
        if not self.is_inside_paragraph:
            end = write_text(reserve_bytes(&self.output, MAX_FIXED_LINE_BYTES), Text("# newpar\n", 9))
            self.output.length = end - self.output.data
            self.is_inside_paragraph = True
        for index in range(count):
            if words[index].token_words > 1:
                self.write_range(words + index, index + 1)
            self.write_word(words + index, index + 1)
        reserve_bytes(&self.output, 1)[0] = c"\n"
        self.output.length += 1
        self.sentence_count += 1
        self.word_count += count
        return 0

    cdef int write_range(self, const Word* word, int number) except -1 nogil:
        cdef char* end = write_number(reserve_bytes(&self.output, word.token.length + MAX_FIXED_LINE_BYTES), number)
        end[0] = c"-"
        end = write_field(write_number(end + 1, number + word.token_words - 1), word.token)
        end = write_text(end, Text("\t_\t_\t_\t_\t_\t_", 12))
        self.output.length = write_line_end(end, word[word.token_words - 1].has_space_after) - self.output.data
        return 0

    cdef int write_word(self, const Word* word, int number) except -1 nogil:
        cdef Text tag = self.names.tag_texts[word.tag], fine_tag = self.names.fine_tag_texts[word.tag]
        cdef Text label = self.names.label_texts[word.label]
        cdef size_t length = word.form.length + word.lemma.length + tag.length + fine_tag.length + label.length
        cdef char* end = write_number(reserve_bytes(&self.output, length + MAX_FIXED_LINE_BYTES), number)
        end = write_field(write_field(write_field(write_field(end, word.form), word.lemma), tag), fine_tag)
        end = write_field(write_number(write_text(end, Text("\t_\t", 3)), word.head + 1), label)
        self.output.length = write_line_end(end, word.has_space_after or word.token_words != 1) - self.output.data
        return 0

    cdef int end_item(self) except -1 nogil:
        self.is_inside_paragraph = False
        return 0

    def get_bytes(self):
        return PyBytes_FromStringAndSize(self.output.data, self.output.length)
