from worel.corpus._token_buffer import SentenceBuffer, TokenBuffer

LINE_LIMIT: int
COLUMN_LIMIT: int
UNKNOWN_FIRST_ID: int

class Scanner:
    sentence: SentenceBuffer
    line_number: int
    error_line_number: int
    first_word_line: int
    first_id: int
    expected_id: int
    has_forms: bool
    has_roles: bool
    is_between_sentences: bool
    is_comment_line: bool
    def __init__(self, use_lemma: bool, first_id: int) -> None: ...
    def set_columns(self, names: tuple[str, ...], allow_extra_columns: bool) -> None: ...
    def offset_line_numbers(self, previous: Scanner) -> None: ...
    def scan(self, buffer: TokenBuffer, chunk: bytes | memoryview | None = None) -> int: ...
    def get_current_line(self) -> bytes: ...
    def rewind_line(self) -> None: ...
    def drop_sentence(self) -> None: ...
