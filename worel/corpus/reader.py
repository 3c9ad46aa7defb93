"""Runs the scanner over one file: sets the column layout, and raises or skips errors."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from worel.corpus import error_messages
from worel.corpus._scanner import COLUMN_LIMIT, UNKNOWN_FIRST_ID, Scanner
from worel.corpus._token_buffer import ParseErrorCode, TokenBuffer
from worel.corpus.chunks import Chunk
from worel.exceptions import CorruptInputError
from worel.utils.sources import get_display_name

COLUMNS_BY_COUNT = {
    10: ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"),
    7: ("ID", "FORM", "LEMMA", "XPOS", "NER", "HEAD", "DEPREL"),
}
REQUIRED_COLUMNS = ("ID", "FORM", "HEAD", "DEPREL")
REPEATED_COLUMNS = ("APRED", "APREDS")  # CoNLL-2009 ends with one such column per predicate of the sentence
MAX_REPORTED_ERRORS = 5
MAX_LINES_WITHOUT_REQUIRED_COLUMNS = 1_000_000

_UNSKIPPABLE_ERRORS = (ParseErrorCode.LONG_LINE, ParseErrorCode.TOO_MANY_ROLES)
_END_OF_SENTENCE_ERRORS = (ParseErrorCode.HEAD_OUTSIDE, ParseErrorCode.CYCLE)


class Layout(NamedTuple):
    """The state of a file that determines how its later lines are read."""

    columns: tuple[str, ...]
    first_id: int  # the ID of a sentence's first word: 0 or 1


UNKNOWN_LAYOUT = Layout((), UNKNOWN_FIRST_ID)
CONLLU_LAYOUT = Layout(COLUMNS_BY_COUNT[10], 1)


class FileReader:
    """Reads one file, or one partition of it. With `skip_errors`, it drops and counts malformed sentences."""

    def __init__(self, name: str, layout: Layout, *, use_lemma: bool, encoding: str, skip_errors: bool) -> None:
        self.scanner = Scanner(use_lemma, layout.first_id)
        self._display_name = get_display_name(name)
        self._encoding = encoding
        self._skip_errors = skip_errors
        self._skipped_count = 0
        self._skipped_errors: list[tuple[int, str]] = []  # line number and cause
        self._columns: tuple[str, ...] = ()
        if layout.columns:
            self._set_columns(layout.columns)

    @property
    def layout(self) -> Layout:
        return Layout(self._columns, self.scanner.first_id)

    @property
    def is_between_sentences(self) -> bool:
        return self.scanner.is_between_sentences

    @property
    def has_required_columns(self) -> bool:
        """Whether a FORM and a DEPREL other than `_` have occurred."""
        return self.scanner.has_forms and self.scanner.has_roles

    def scan(self, chunks: Iterable[Chunk], buffer: TokenBuffer) -> Iterator[None]:
        """Append the sentences in `chunks` to `buffer`, and yield after each chunk."""
        try:
            for chunk in chunks:
                error_code = self.scanner.scan(buffer, chunk)
                while error_code:
                    self._handle_error(ParseErrorCode(error_code), self.scanner.get_current_line())
                    error_code = self.scanner.scan(buffer)
                self.check_required_columns(is_end_of_file=False)
                yield
        except CorruptInputError as error:
            cause = str(error).removeprefix(f"{self._display_name}: ")
            raise CorruptInputError(self._format_error(self.scanner.line_number + 1, cause)) from error

    def offset_line_numbers(self, previous_reader: "FileReader") -> None:
        """Offset this reader's line numbers by the line count of `previous_reader`, which read the preceding text."""
        offset = previous_reader.scanner.line_number
        self._skipped_errors = [(offset + line_number, cause) for line_number, cause in self._skipped_errors]
        self.scanner.offset_line_numbers(previous_reader.scanner)

    def take_skipped(self) -> tuple[int, list[str]]:
        """Return the number of sentences skipped since the last call, and the first error messages."""
        skipped_count = self._skipped_count
        messages = [self._format_error(line_number, cause) for line_number, cause in self._skipped_errors]
        self._skipped_count, self._skipped_errors = 0, []
        return skipped_count, messages

    def check_required_columns(self, is_end_of_file: bool) -> None:
        """Reject a well-formed file in which every FORM or every DEPREL is `_`."""
        first_line = self.scanner.first_word_line
        if not first_line or self.has_required_columns:
            return
        if is_end_of_file or self.scanner.line_number > first_line + MAX_LINES_WITHOUT_REQUIRED_COLUMNS:
            if self.scanner.has_forms:
                cause = f"every DEPREL is '_': no parser has run; {error_messages.HOW_TO_PARSE}"
            else:
                cause = "every FORM is '_': this treebank is distributed without its text"
            raise ValueError(self._format_error(first_line, cause))

    def _handle_error(self, error_code: ParseErrorCode, raw_line: bytes) -> None:
        line = raw_line.decode("utf-8", "replace")
        if error_code == ParseErrorCode.LAYOUT:
            if "=" in line:
                self._set_columns(tuple(line.partition("=")[2].upper().split()))
        elif error_code == ParseErrorCode.COLUMNS and not self._columns and (columns := _infer_columns(line)):
            self._set_columns(columns)
            self.scanner.rewind_line()
        elif not self._skip_errors or error_code in _UNSKIPPABLE_ERRORS:
            cause = self._describe_error(error_code, raw_line)
            raise ValueError(self._format_error(self.scanner.error_line_number, cause))
        elif error_code != ParseErrorCode.ENCODING or not self.scanner.is_comment_line:
            self._skip_sentence(error_code, raw_line)

    def _skip_sentence(self, error_code: ParseErrorCode, raw_line: bytes) -> None:
        self._skipped_count += 1
        if len(self._skipped_errors) < MAX_REPORTED_ERRORS:
            self._skipped_errors.append((self.scanner.error_line_number, self._describe_error(error_code, raw_line)))
        if error_code not in _END_OF_SENTENCE_ERRORS:
            self.scanner.drop_sentence()

    def _describe_error(self, error_code: ParseErrorCode, raw_line: bytes) -> str:
        first_id = 0 if self.scanner.first_id == 0 else 1
        if error_code in error_messages.TREE_ERRORS:
            return error_messages.describe_tree(error_code, self.scanner.sentence, first_id)
        if error_code == ParseErrorCode.LONG_LINE:
            return error_messages.LONG_LINE
        if error_code == ParseErrorCode.ENCODING:
            return error_messages.describe_encoding(raw_line, self._encoding.upper())
        line = raw_line.decode("utf-8", "replace")
        return error_messages.describe_line(error_code, line, self._columns, self.scanner.expected_id, first_id)

    def _set_columns(self, columns: tuple[str, ...]) -> None:
        line_number = self.scanner.line_number
        if missing := [column for column in REQUIRED_COLUMNS if column not in columns]:
            raise ValueError(self._format_error(line_number, f"global.columns has no {' or '.join(missing)}"))
        if len(columns) > COLUMN_LIMIT:
            raise ValueError(self._format_error(line_number, f"more than the limit of {COLUMN_LIMIT} columns"))
        self._columns = columns
        if columns[-1] in REPEATED_COLUMNS:
            self.scanner.set_columns(columns[:-1], allow_extra_columns=True)
        else:
            self.scanner.set_columns(columns, allow_extra_columns=False)

    def _format_error(self, line_number: int, cause: str) -> str:
        return f"{self._display_name}, line {line_number}: {cause}"


def _infer_columns(line: str) -> tuple[str, ...] | None:
    """Return the standard layout that has as many columns as `line`, with or without its trailing empty ones."""
    if "\0" in line:
        return None
    return COLUMNS_BY_COUNT.get(line.count("\t") + 1) or COLUMNS_BY_COUNT.get(line.rstrip(" \t").count("\t") + 1)
