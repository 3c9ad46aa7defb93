"""Separates prose from structure: reads the common formats of text corpora, and rejects other structured data."""

import csv
import html
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from worel.corpus.table_rows import RowReader
from worel.utils.filesystem import strip_compression_suffix
from worel.utils.sources import open_source

TEXT_SUFFIXES = (".txt", ".jsonl", ".ndjson")
TEXT_FIELD = "text"
MAX_RECORD_LENGTH = 1 << 26  # characters in a line of a format that has one record per line

_SAMPLE_LENGTH = 1 << 15
_SAMPLE_LINE_COUNT = 100
_MIN_MATCH_FRACTION = 0.8  # of the sampled lines, for a file to have a format

_WIKIEXTRACTOR_FILE_NAME = re.compile(r"wiki_\d+")
_COLLECTION_HEADER = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:<doc\s|\{(?=")[^\n]*"text"\s*:\s*")')
_DOCUMENT_START = re.compile(r"<doc[ >]")
_XML_START = re.compile(r"<(?:\?xml|!doctype|!--|html\b)|<([a-z][\w:.-]*)(?:\s+[\w:.-]+=|/?>)", re.IGNORECASE)
_MARKUP_START = re.compile(r"<(?:\?xml|!doctype|html\b|doc\s+\w+=)", re.IGNORECASE)
_JSON_OBJECT_LINE = re.compile(r'\s*\{\s*".*')
# Also matches the repr of a Python list or dict.
_JSON_START = re.compile(r"""(?:\[\s*){0,4}\{\s*(["']).*?\1\s*:|(?:\[\s*){1,4}(["']).*?\2\s*(?:,|\]\s*(?:[,\]\[]|$))""")
_BRACKETED_TREE_START = re.compile(r"\(\s*(?:ROOT|TOP|S)?\s*\([A-Z][A-Z\d=-]*\s+\(")
_DOCUMENT_SIGNATURES = {"%PDF-": "a PDF document", "{\\rtf": "an RTF document"}
_PARSED_LINE = re.compile(
    r"(?=.*[^\W\d])(?:"  # a line of only numbers is a sequence of IDs, such as a walk in a graph
    r"\d[\d.-]*\t(?:[^\t]*\t){3,}(?:\d+|_)\t.*"  # CoNLL-U, CoNLL-X, CoNLL-2009 and CoreNLP
    r"|\d[\d.-]*(?: +\S+){5} +(?:\d+|_)(?: +\S+){3}"  # CoNLL-U whose tabs have become spaces
    r"|(?:[^\t]+\t){3}\d+\t\d+\t\S+)"  # pukWaC
)
_TAGGED_LINE = re.compile(r"\S+(?: \S+){0,2} (?:O|[BI]-[A-Za-z]+)")  # CoNLL-2003
_VERTICAL_LINE = re.compile(r"\S+(?:\t\S+)+")
_TATOEBA_LINE = re.compile(r"\d+\t(?:[a-z]{3,4}|\\N)\t(?!\d*(?:\t|$))([^\t]*)(?:\t[^\t]*){0,3}")
_LEIPZIG_LINE = re.compile(r"\d+\t([^\t]*)\t*")
_LIST_ITEM = re.compile(r"(?:[^\w\s\"]|\(?\w{1,3}[.)]) ?\t")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3}(?![\d,]\d))")
_COMMENT_PREFIXES = ("#", "//", "```")  # between records
_DELIMITERS = "\t,;|"
_TABLE_SUFFIXES = (".csv", ".tsv")

# WikiExtractor's document tags, and the tags that are left in its output and in text from the web.
_DOCUMENT_TAG = re.compile(r"^\W?\s*<doc(?: +[\w-]+=.*)?>\s*$|</doc>")
_TAG_PATTERN = r"""</?(?:{})(?: +[\w-]+ ?= ?(?:"[^"<>\n]*"|'[^'<>\n]*'|[^\s"'<>]+))* ?/?>"""
_SEPARATING_TAG = re.compile(
    _TAG_PATTERN.format(
        "blockquote|body|br|center|div|h[1-6]|head|hr|html|img|li|noinclude|ol|onlyinclude|p|poem|ref|references"
        "|section|table|td|templatestyles|th|tr|ul"
    ),
    re.IGNORECASE,
)
_INLINE_TAG = re.compile(_TAG_PATTERN.format("a|b|chem|code|em|font|i|math|nowiki|small|span|strong|sub|sup|u"))
_CHARACTER_REFERENCE = re.compile(r"&(?:amp;)?(#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z][a-zA-Z\d]{1,30});")

ErrorHandler = Callable[[str], None]

_EXTRACT_REMEDY = "write its text to a plain text file"
_JSON_LINES_REMEDY = f'write one JSON object per line, with the text in its "{TEXT_FIELD}" field'


def is_document_collection(path: str) -> bool:
    """Return whether a file without one of `TEXT_SUFFIXES` is WikiExtractor output or JSON Lines with text."""
    stem, suffix = os.path.splitext(os.path.basename(strip_compression_suffix(path)))
    if suffix.lower() not in ("", ".json"):
        return False
    if _WIKIEXTRACTOR_FILE_NAME.fullmatch(stem):
        return True
    try:
        with open_source(path) as stream:
            return _COLLECTION_HEADER.match(stream.read(_SAMPLE_LENGTH)) is not None
    except ValueError:  # an archive, or compressed data without its extension
        return False


def extract_prose(chunks: Iterator[str], display_name: str, on_invalid: ErrorHandler) -> tuple[Iterator[str], bool]:
    """Detect the format of a source from its first lines, and select its prose.

    Args:
        chunks: The decoded source, in pieces with arbitrary boundaries.
        display_name: The source's name, for its file extension and for error messages.
        on_invalid: Is called with the error message for a malformed record, which is skipped if it returns.

    Returns:
        The prose, in pieces with arbitrary boundaries, and whether the format has one paragraph per line.

    Raises:
        ValueError: The source is structured data that has no known text field.
    """
    head = ""
    while len(head) <= _SAMPLE_LENGTH and (chunk := next(chunks, None)) is not None:
        head += chunk
    head = head.lstrip("\ufeff")
    chunks = chain([head], chunks)
    sample = head[:_SAMPLE_LENGTH].lstrip()
    lines = sample.split("\n")
    if len(head) > _SAMPLE_LENGTH and len(lines) > 1:
        lines.pop()  # it is incomplete
    lines = list(islice(filter(str.strip, lines), _SAMPLE_LINE_COUNT))
    if not lines:
        return chunks, False

    record_lines = [line for line in lines if not line.startswith(_COMMENT_PREFIXES)]
    if _JSON_OBJECT_LINE.match(lines[0]) or _match_most_lines(_JSON_OBJECT_LINE, record_lines):
        return _join_records(_read_json_lines(chunks, display_name, on_invalid)), False
    _reject_annotated_text(lines, display_name)
    if _DOCUMENT_START.match(sample):
        return chunks, "title=" in lines[0]
    _reject_documents(sample, display_name)
    delimiter = _detect_header_delimiter(lines[0])
    for pattern in (_TATOEBA_LINE, _LEIPZIG_LINE):
        if delimiter is None and _match_most_lines(pattern, record_lines, min_fraction=0.5):
            return _join_records(_read_numbered_sentences(chunks, pattern, display_name, on_invalid)), True
    if delimiter := delimiter or _detect_row_delimiter(lines, display_name):
        return _join_records(_read_table(chunks, delimiter, display_name, on_invalid)), False
    return chunks, False


def check_tokenized_text(head: str, display_name: str) -> None:
    """Reject a file of tokenized sentences whose first characters, `head`, are unmistakably structured data.

    The test is narrower than that of `extract_prose`, since tags, brackets, numbers and tabs are valid in such a file.

    Raises:
        ValueError: The file is JSON, WikiExtractor output, a table, or a document such as HTML or PDF.
    """
    sample = head[:_SAMPLE_LENGTH].lstrip("\ufeff").lstrip()
    first_line = sample.partition("\n")[0]
    is_json = sample[1:2] != " " and _JSON_START.match(sample)  # a tokenizer puts a space after a bracket
    is_table = _has_table_suffix(display_name) and _detect_header_delimiter(first_line)
    if is_json or is_table or _MARKUP_START.match(sample) or sample.startswith(tuple(_DOCUMENT_SIGNATURES)):
        raise ValueError(
            f"{display_name} is structured data, but corpus_file needs one tokenized sentence per line. For JSON "
            f"Lines, WikiExtractor output or a table, pass sentences=TextCorpus(path); otherwise {_EXTRACT_REMEDY}"
        )


def remove_markup(line: str) -> str:
    """Decode the HTML character references in `line`, and remove `<doc>` tags and common HTML tags."""
    if "&" in line:
        line = _CHARACTER_REFERENCE.sub(_decode_character_reference, line)
    if "<" in line and "doc" in line:
        line = _DOCUMENT_TAG.sub(" ", line)
    if "<" in line:
        line = _INLINE_TAG.sub("", _SEPARATING_TAG.sub(" ", line))
    return line


def _decode_character_reference(match: re.Match[str]) -> str:
    decoded = html.unescape(f"&{match[1]};")
    if len(decoded) <= 2:
        return decoded
    # Not a reference, as in "AT&T;". html.unescape would decode a prefix, as in "&notes;".
    return match[0].replace("&amp;", "&")


def _match_most_lines(pattern: re.Pattern[str], lines: list[str], min_fraction: float = _MIN_MATCH_FRACTION) -> bool:
    match_count = sum(pattern.fullmatch(line) is not None for line in lines)
    return match_count > min_fraction * len(lines)


def has_parsed_layout(lines: list[str]) -> bool:
    """Return whether the first non-blank `lines` of a file are those of CoNLL-U or a related format."""
    if lines and lines[0].startswith(("# global.columns", "# sent_id =", "# newdoc", "# text =")):
        return True
    token_lines = [line for line in lines if not line.startswith(("#", "<"))]
    return _match_most_lines(_PARSED_LINE, token_lines, min_fraction=0.5)


def _reject_annotated_text(lines: list[str], display_name: str) -> None:
    token_lines = [line for line in lines if not line.startswith(("#", "<"))]
    if has_parsed_layout(lines):
        raise ValueError(
            f"{display_name} is already parsed: it has one token per line, with columns. "
            "Read it with ConllCorpus, or pass it to `worel train`"
        )
    is_vertical = lines[0].startswith("<") and _match_most_lines(_VERTICAL_LINE, token_lines)
    if is_vertical or _match_most_lines(_TAGGED_LINE, token_lines):
        raise ValueError(f"{display_name} has one tagged token per line and is not plain text; {_EXTRACT_REMEDY}")


def _reject_documents(sample: str, display_name: str) -> None:
    description = next((name for prefix, name in _DOCUMENT_SIGNATURES.items() if sample.startswith(prefix)), None)
    # A start tag without an end tag is a word, as "<unk>" is in corpora for language models.
    if (match := _XML_START.match(sample)) and (not match[1] or match[0].endswith("=") or "</" in sample):
        description = "HTML or XML"
    elif _JSON_START.match(sample):
        raise ValueError(f"{display_name} is JSON or similar data, but not JSON Lines; {_JSON_LINES_REMEDY}")
    elif _BRACKETED_TREE_START.match(sample):
        description = "a file of constituency trees"
    if description:
        raise ValueError(f"{display_name} is {description} and not plain text; {_EXTRACT_REMEDY}")


def _split_lines(chunks: Iterable[str], display_name: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, from 1."""
    line_number = 1
    parts: list[str] = []
    length = 0
    for chunk in chain(chunks, ["\n"]):
        *lines, tail = chunk.split("\n")
        if lines:
            lines[0] = "".join([*parts, lines[0]])
            yield from enumerate(lines, line_number)
            line_number += len(lines)
            parts, length = [], 0
        parts.append(tail)
        length += len(tail)
        if length > MAX_RECORD_LENGTH:
            raise ValueError(
                f"{display_name}, line {line_number}: the record is longer than the limit of "
                f"{MAX_RECORD_LENGTH:,} characters"
            )


def _join_records(texts: Iterable[str]) -> Iterator[str]:
    """Yield `texts`, each followed by a blank line, in batches: a chunk per short record would be slow."""
    batch: list[str] = []
    length = 0
    for text in texts:
        batch.append(text)
        length += len(text) + 2
        if length >= _SAMPLE_LENGTH:
            yield _translate_newlines("\n\n".join([*batch, ""]))
            batch, length = [], 0
    yield _translate_newlines("\n\n".join(batch))


def _translate_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _read_json_lines(chunks: Iterable[str], display_name: str, on_invalid: ErrorHandler) -> Iterator[str]:
    for line_number, line in _split_lines(chunks, display_name):
        line = line.strip("\ufeff\x1a \t")
        if not line or line.startswith(_COMMENT_PREFIXES):
            continue
        try:
            text = _parse_json_record(line)
        except ValueError as error:
            on_invalid(f"{display_name}, line {line_number}: {error}")
            continue
        if text is not None:
            yield text


def _parse_json_record(line: str) -> str | None:
    try:
        record = json.loads(line)  # orjson rejects NaN and lone surrogates, which Python writes
    except (ValueError, RecursionError) as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else type(error).__name__
        raise ValueError(f"not a complete JSON value ({cause}); {_JSON_LINES_REMEDY}") from None
    if not isinstance(record, dict) or TEXT_FIELD not in record:
        contents = f"the fields {list(record)[:10]!r:.200}" if isinstance(record, dict) else "no fields"
        raise ValueError(f'the JSON record has {contents}; put its text in a "{TEXT_FIELD}" field')
    text = record[TEXT_FIELD]
    if text is not None and not isinstance(text, str):
        raise ValueError(f'the "{TEXT_FIELD}" field must be a string, not {type(text).__name__}')
    return text


def _read_numbered_sentences(
    chunks: Iterable[str], pattern: re.Pattern[str], display_name: str, on_invalid: ErrorHandler
) -> Iterator[str]:
    for line_number, line in _split_lines(chunks, display_name):
        line = line.lstrip("\ufeff")
        if match := pattern.fullmatch(line):
            yield match[1]
        elif line.startswith(_COMMENT_PREFIXES):
            continue
        elif "\t" not in line.strip():
            yield line
        else:
            on_invalid(
                f"{display_name}, line {line_number}: the file is a numbered sentence list, but this line does "
                "not have the tab-separated columns of the others; correct or remove the line"
            )


def _detect_header_delimiter(line: str) -> str | None:
    """Return the column delimiter if `line` is the header row of a table with a text column, or else None."""
    for delimiter in _DELIMITERS:
        header = next(csv.reader([line], delimiter=delimiter))
        if len(header) > 1 and _find_text_column(header) is not None and not header[1].startswith(" "):
            return delimiter
    return None


def _detect_row_delimiter(lines: list[str], display_name: str) -> str | None:
    """Return the column delimiter if `lines` are the first rows of a table, or else None."""
    for delimiter in _DELIMITERS:
        if _has_constant_column_count(lines, delimiter):
            return delimiter
    if _has_table_suffix(display_name):
        return max(",\t;|", key=lines[0].count)
    return None


def _has_table_suffix(display_name: str) -> bool:
    return strip_compression_suffix(display_name).lower().endswith(_TABLE_SUFFIXES)


def _has_constant_column_count(lines: list[str], delimiter: str) -> bool:
    if delimiter == "\t":
        rows = [[] if _LIST_ITEM.match(line) else line.strip().split("\t") for line in lines]
        min_row_count = 2
    else:
        rows = list(csv.reader((_THOUSANDS_SEPARATOR.sub("", line) for line in lines), delimiter=delimiter))
        # In prose, a space or the end of the line follows the punctuation.
        rows = [row if any(row[1:]) and not any(cell.startswith(" ") for cell in row[1:]) else [] for row in rows]
        min_row_count = 3
    column_counts = [len(row) for row in rows]
    column_count = max(column_counts, key=column_counts.count)
    row_count = column_counts.count(column_count)
    return column_count > 1 and row_count >= max(min_row_count, _MIN_MATCH_FRACTION * len(rows))


def _find_text_column(header: list[str]) -> int | None:
    names = [name.strip().lower() for name in header]
    return names.index(TEXT_FIELD) if TEXT_FIELD in names else None


def _read_table(chunks: Iterable[str], delimiter: str, display_name: str, on_invalid: ErrorHandler) -> Iterator[str]:
    reader = RowReader((line for _, line in _split_lines(chunks, display_name)), delimiter)
    rows = (row for row in reader if "".join(row).strip())

    def describe_error(cause: object) -> str:
        return (
            f"{display_name}, line {reader.line_number}: cannot read this row of the table ({cause}); "
            f"correct the row, or {_EXTRACT_REMEDY}"
        )

    try:
        header = next(rows, [])
        text_column = _find_text_column(header)
        if text_column is None:
            raise ValueError(
                f"{display_name} is a table of {delimiter!r}-separated columns, and its first row, "
                f"{header[:10]!r:.200}, has no column name {TEXT_FIELD!r}. Name the column to read {TEXT_FIELD!r} "
                f"in a header row, or {_EXTRACT_REMEDY}"
            )
        for row in rows:
            if len(row) <= text_column or any(map(str.strip, row[len(header) :])):
                on_invalid(describe_error(f"the row has {len(row)} columns, but the header has {len(header)}"))
            elif row != header:  # concatenated tables repeat it
                yield row[text_column]
    except csv.Error as error:  # after a quoting error, the start of the next row is unknown
        raise ValueError(describe_error(error)) from None
