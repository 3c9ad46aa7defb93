"""Parses CoNLL-U bytes into trees without the GIL. It returns an error code for `FileReader` to handle."""

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcmp, memcpy, memmove, memset

from worel.corpus._string_table cimport Text, reserve
from worel.corpus._token_buffer cimport (
    ParseErrorCode, SentenceBuffer, TokenBuffer, add_word, is_missing_lemma, is_root_label,
)

include "simd_scan.pxi"

cdef enum:
    MAX_LINE_BYTES = 1 << 20
    MAX_COLUMNS = 255
    ABSENT_COLUMN = MAX_COLUMNS + BLOCK_BYTES + 1  # the index of a column that is always empty
    NOT_A_NUMBER = -1
    NOT_A_WORD = -2  # the ID of a multiword range or an empty node
    UNKNOWN_ID = -3

LINE_LIMIT = MAX_LINE_BYTES
COLUMN_LIMIT = MAX_COLUMNS
UNKNOWN_FIRST_ID = UNKNOWN_ID


cdef inline Text strip_spaces(Text text) noexcept nogil:
    while text.length and (text.start[text.length - 1] == c" " or text.start[text.length - 1] == c"\t"):
        text.length -= 1
    while text.length and text.start[0] == c" ":
        text = Text(text.start + 1, text.length - 1)
    return text


cdef inline bint starts_with(Text text, const char* prefix, size_t length) noexcept nogil:
    return text.length >= length and memcmp(text.start, prefix, length) == 0


cdef inline bint is_unset(Text text) noexcept nogil:
    """Return whether `text` is empty or "_", without a branch."""
    return text.length <= (text.start[0] == c"_")


cdef int64_t parse_number(Text text) noexcept nogil:
    cdef int64_t value = 0
    cdef size_t i
    if not 0 < text.length < 18:
        return NOT_A_NUMBER
    for i in range(text.length):
        if not c"0" <= text.start[i] <= c"9":
            return NOT_A_NUMBER
        value = 10 * value + text.start[i] - c"0"
    return value


cdef inline int64_t parse_short_number(Text text) noexcept nogil:
    """Parse one or two digits, as nearly every ID and HEAD has, without a branch on the length."""
    if text.length - 1 > 1:
        return NOT_A_NUMBER
    cdef unsigned char first = text.start[0] - c"0", last = text.start[text.length - 1] - c"0"
    return <int64_t>(text.length - 1) * 10 * first + last if first < 10 and last < 10 else NOT_A_NUMBER


cdef int64_t parse_word_id(Text text) noexcept nogil:
    """Parse "4", the range "3-4", the empty node "3.1", or TIGER's "12_4", which is word 4 of sentence 12."""
    cdef size_t i
    cdef int64_t suffix, word_id = parse_number(text)
    if word_id >= 0:
        return word_id
    for i in range(text.length):
        if text.start[i] == c"-" or text.start[i] == c"." or text.start[i] == c"_":
            suffix = parse_number(Text(text.start + i + 1, text.length - i - 1))
            # The suffix is never 0: "3.0" is a word ID that a spreadsheet has formatted as a decimal.
            if parse_number(Text(text.start, i)) < 0 or suffix < 1:
                return NOT_A_NUMBER
            return suffix if text.start[i] == c"_" else NOT_A_WORD
    return NOT_A_NUMBER


cdef bint contains_word_line(Text comment) noexcept nogil:
    """A file whose lines end in CR alone looks like one comment."""
    return memchr(comment.start, c"\r", comment.length) and memchr(comment.start, c"\t", comment.length)


cdef bint is_markup_tag(Text text) noexcept nogil:
    """Return whether `text` is one XML tag, such as `<doc id="1">`, and not an element with content."""
    cdef size_t i
    if text.length < 3 or text.start[0] != c"<" or text.start[text.length - 1] != c">":
        return False
    for i in range(1, text.length - 1):
        if text.start[i] == c"\t" or (text.start[i] == c"<" and text.start[i + 1] == c"/"):
            return False
    return True


cdef bint is_sentence_tag(Text tag) noexcept nogil:
    return starts_with(tag, "<s>", 3) or starts_with(tag, "<s ", 3) or starts_with(tag, "</s>", 4)


cdef bint is_utf8(Text text) noexcept with gil:
    try:
        text.start[:text.length].decode("utf-8")
    except UnicodeDecodeError:
        return False
    return True


@cython.final
cdef class Scanner:
    """Parses one file from chunks that may be split at any byte.

    `first_id` is the ID of each sentence's first word, 0 or 1. If it is UNKNOWN_FIRST_ID, the first sentence sets it.
    """

    cdef readonly SentenceBuffer sentence
    cdef bint use_lemma, allow_extra_columns, is_skipping, has_invalid_utf8
    cdef size_t column_count
    cdef size_t id_column, form_column, lemma_column, upos_column, xpos_column, head_column, role_column
    # The unread input, with BLOCK_BYTES of padding on either side. Complete lines end at `lines_end`.
    cdef char* text
    cdef size_t capacity, position, lines_end, end
    # The current line: its offset in `text`, its number of columns, and the offset of each column in the line.
    cdef size_t line_position
    cdef Text line
    cdef size_t line_column_count
    cdef size_t column_starts[ABSENT_COLUMN + 2]
    cdef int64_t previous_id
    cdef readonly int64_t line_number, error_line_number, first_word_line, first_id, expected_id
    cdef readonly bint has_forms, has_roles

    def __cinit__(self, bint use_lemma, int64_t first_id):
        self.sentence = SentenceBuffer()
        self.use_lemma = use_lemma
        self.first_id = first_id
        self.previous_id = UNKNOWN_ID
        self.line = Text("", 0)
        self.position = self.line_position = self.lines_end = self.end = BLOCK_BYTES
        self.column_starts[ABSENT_COLUMN + 1] = 1

    def __dealloc__(self):
        free(self.text)

    def set_columns(self, tuple names not None, bint allow_extra_columns):
        """Set the column names. A column that `names` lacks reads as empty."""
        if len(names) > MAX_COLUMNS:
            raise ValueError(f"{len(names)} columns are more than the limit of {MAX_COLUMNS}")
        self.column_count = len(names)
        self.allow_extra_columns = allow_extra_columns
        (
            self.id_column, self.form_column, self.lemma_column, self.upos_column,
            self.xpos_column, self.head_column, self.role_column,
        ) = [
            names.index(name) if name in names else ABSENT_COLUMN
            for name in ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "HEAD", "DEPREL")
        ]

    @property
    def is_between_sentences(self):
        return self.position == self.end and not self.sentence.entries.size and not self.is_skipping

    @property
    def is_comment_line(self):
        return self.is_comment(strip_spaces(self.line))

    def offset_line_numbers(self, Scanner previous not None):
        """Continue the line numbers and the column flags of `previous`, which stopped between sentences."""
        cdef size_t i
        for i in range(self.sentence.entries.size):
            self.sentence.line_numbers[i] += previous.line_number
        if previous.first_word_line or not self.first_word_line:
            self.first_word_line = previous.first_word_line
        else:
            self.first_word_line += previous.line_number
        self.line_number += previous.line_number
        self.has_forms |= previous.has_forms
        self.has_roles |= previous.has_roles

    def scan(self, TokenBuffer buffer not None, const unsigned char[::1] chunk=None):
        """Append sentences to `buffer` up to the next error, and return its ParseErrorCode.

        The result is 0 when all complete lines have been read. Only then may the next call pass a `chunk`.
        """
        cdef int error_code = ParseErrorCode.NONE
        with nogil:
            if chunk is not None and chunk.shape[0]:
                self.append_chunk(<const char*>&chunk[0], chunk.shape[0])
            while self.position < self.lines_end and not error_code:
                self.split_line()
                error_code = self.parse_line(buffer)
            buffer.intern_entries()
        if not error_code and self.end - self.position > MAX_LINE_BYTES:
            self.error_line_number = self.line_number + 1
            return ParseErrorCode.LONG_LINE
        return error_code

    def get_current_line(self):
        return self.line.start[:self.line.length]

    def rewind_line(self):
        """Make the next `scan` start with the current line."""
        self.unread_line()

    def drop_sentence(self):
        """Discard the sentence that contains the current line, including its remaining lines."""
        self.sentence.clear()
        self.is_skipping = True

    cdef int append_chunk(self, const char* chunk, size_t length) except -1 nogil:
        cdef size_t unread_length = self.end - self.position, complete_length = length
        self.line = Text("", 0)
        self.text = <char*>reserve(self.text, &self.capacity, unread_length + length + 2 * BLOCK_BYTES, 1)
        memmove(self.text + BLOCK_BYTES, self.text + self.position, unread_length)
        memcpy(self.text + BLOCK_BYTES + unread_length, chunk, length)
        self.position = self.line_position = self.lines_end = BLOCK_BYTES
        self.end = BLOCK_BYTES + unread_length + length
        memset(self.text, 0, BLOCK_BYTES)
        memset(self.text + self.end, 0, BLOCK_BYTES)
        while complete_length and chunk[complete_length - 1] != c"\n":
            complete_length -= 1
        if complete_length:
            self.lines_end += unread_length + complete_length
        self.has_invalid_utf8 = not are_lines_utf8(self.text + BLOCK_BYTES, self.lines_end - BLOCK_BYTES)
        return 0

    cdef inline void split_line(self) noexcept nogil:
        """Advance to the next line, and find its tabs and its end in one pass."""
        cdef const char* line = self.text + self.position
        cdef size_t offset = 0, column_count = 1
        cdef uint64_t tab_mask, newline_mask
        while True:
            tab_mask, newline_mask = match_byte(c"\t", line + offset), match_byte(c"\n", line + offset)
            tab_mask &= (newline_mask - 1) & ~newline_mask if column_count <= MAX_COLUMNS else 0
            while tab_mask:
                self.column_starts[column_count] = offset + count_trailing_zeros(tab_mask) + 1
                column_count += 1
                tab_mask &= tab_mask - 1
            if newline_mask:
                break
            offset += BLOCK_BYTES
        self.line = Text(line, offset + count_trailing_zeros(newline_mask))
        self.line_column_count = column_count
        self.column_starts[0] = 0
        self.line_position = self.position
        self.position += self.line.length + 1
        self.line_number += 1
        self.error_line_number = self.line_number

    cdef void unread_line(self) noexcept nogil:
        if self.position != self.line_position:
            self.line_number -= 1
            self.position = self.line_position

    cdef int end_sentence(self, TokenBuffer buffer) except -1 nogil:
        cdef int error_code = buffer.add(self.sentence)
        self.sentence.clear()
        self.is_skipping = False
        self.previous_id = UNKNOWN_ID
        if error_code:
            self.error_line_number = self.sentence.line_numbers[self.sentence.error_index]
            self.unread_line()  # the line that ended this sentence may start the next
        return error_code

    cdef inline Text get_column(self, const char* line, size_t index) noexcept nogil:
        return Text(line + self.column_starts[index], self.column_starts[index + 1] - self.column_starts[index] - 1)

    cdef inline bint is_comment(self, Text content) noexcept nogil:
        if not starts_with(content, "#", 1):
            return False
        # Where the first column is not ID, a word can start with "#".
        return self.id_column == 0 or self.line_column_count != self.column_count

    cdef inline int parse_line(self, TokenBuffer buffer) except -1 nogil:
        cdef const char* line = self.line.start
        cdef Text content = self.line
        if content.length > MAX_LINE_BYTES:
            return ParseErrorCode.LONG_LINE
        # Nearly every line starts with a digit and has nothing to strip.
        if not (c"0" <= line[0] <= c"9" and <unsigned char>line[content.length - 1] > c" "):
            while self.line.length and line[self.line.length - 1] == c"\r":
                self.line.length -= 1
            while starts_with(self.line, "\xef\xbb\xbf", 3):
                self.line = Text(self.line.start + 3, self.line.length - 3)
                self.column_starts[0] += 3
            content = strip_spaces(self.line)
            if content.length == 0:
                return self.end_sentence(buffer)
            if self.is_comment(content):
                return self.parse_comment(content)
            if is_markup_tag(content):
                return self.end_sentence(buffer) if is_sentence_tag(content) else ParseErrorCode.NONE
        self.column_starts[self.line_column_count] = self.column_starts[0] + self.line.length + 1
        return self.parse_word(buffer, line, content.start + content.length - line)

    cdef int parse_comment(self, Text comment) noexcept nogil:
        if self.has_invalid_utf8 and not is_utf8(comment):
            return ParseErrorCode.ENCODING
        if contains_word_line(comment):
            return ParseErrorCode.COLUMNS
        if starts_with(strip_spaces(Text(comment.start + 1, comment.length - 1)), "global.columns", 14):
            return ParseErrorCode.LAYOUT
        return ParseErrorCode.NONE

    cdef inline bint has_valid_column_count(self, size_t content_end) noexcept nogil:
        if not 0 < self.column_count <= self.line_column_count <= MAX_COLUMNS:
            return False
        # Spreadsheets append empty columns.
        return self.column_starts[self.column_count] > content_end or self.allow_extra_columns

    cdef inline bint starts_sentence(self, int64_t word_id) noexcept nogil:
        if word_id == 1:
            # After ID 0 it is the second word of a sentence, which must be skipped whole.
            return self.first_id != 0 and self.previous_id != 0
        return word_id == 0 and self.first_id != 1

    cdef inline int parse_word(self, TokenBuffer buffer, const char* line, size_t content_end) except -1 nogil:
        cdef int64_t word_id = NOT_A_NUMBER, head
        cdef int error_code
        if self.id_column < self.line_column_count:
            word_id = parse_short_number(self.get_column(line, self.id_column))
            if word_id < 0:
                word_id = parse_word_id(strip_spaces(self.get_column(line, self.id_column)))
        if word_id <= 1 and self.starts_sentence(word_id):
            error_code = self.end_sentence(buffer)
            if error_code:
                return error_code
            if self.column_count:
                self.first_id = word_id
        self.previous_id = word_id
        if self.is_skipping:
            return ParseErrorCode.NONE
        if self.has_invalid_utf8 and not is_utf8(self.line):
            return ParseErrorCode.ENCODING
        if not self.has_valid_column_count(content_end):
            return ParseErrorCode.COLUMNS
        if word_id == NOT_A_WORD:
            return ParseErrorCode.NONE
        cdef bint is_zero_based = self.first_id == 0
        self.expected_id = self.sentence.entries.size + (0 if is_zero_based else 1)
        if word_id != self.expected_id:
            return ParseErrorCode.ID
        head = parse_short_number(self.get_column(line, self.head_column))
        if head < 0:
            head = parse_number(strip_spaces(self.get_column(line, self.head_column)))
            if head < 0:
                return ParseErrorCode.HEAD

        cdef Text word = self.get_column(line, self.form_column), lemma = self.get_column(line, self.lemma_column)
        cdef Text tag = self.get_column(line, self.upos_column), role = self.get_column(line, self.role_column)
        if (role.start[0] == c" ") | ((role.start + role.length - 1)[0] == c" "):
            role = strip_spaces(role)
        if is_zero_based:
            if head != word_id and is_root_label(role):
                return ParseErrorCode.ROOT_WITH_HEAD
            head += 1  # `add_word` gives a self-headed root HEAD 0
        if is_missing_lemma(lemma):
            lemma.length = 0
        elif self.use_lemma:
            word = lemma
        if is_unset(tag):
            tag = self.get_column(line, self.xpos_column)
        if not (self.has_forms and self.has_roles):
            self.has_forms |= not is_unset(word)
            self.has_roles |= not is_unset(role)
            self.first_word_line = self.first_word_line or self.line_number
        return add_word(self.sentence, word, lemma, tag, head, role, self.line_number, True)
