"""Reads text sources as paragraphs for a parser: unwrapped, normalized, single-spaced and of bounded length.

One thread reads for all parsing workers. So the text is processed in blocks, and a regular expression runs only
where a faster array or string operation has shown that it can match.
"""

import codecs
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Literal, get_args

import numpy as np

from worel.corpus.text_formats import TEXT_SUFFIXES, extract_prose, is_document_collection, remove_markup
from worel.corpus.text_layout import find_cut_index, is_hard_wrapped, join_wrapped_lines
from worel.normalization import normalize_text
from worel.utils.sources import MARK_INVALID_BYTES, Source, check_utf16, get_display_name, open_source, resolve_sources
from worel.validation import check_choice

LineMode = Literal["auto", "paragraphs", "wrapped"]

# In characters. It bounds a parser's memory, and keeps every sentence far below the corpus reader's limits.
MAX_PARAGRAPH_LENGTH = 10_000
_BLOCK_SIZE = 1 << 15

_INVALID_BYTE_MARK = b"\xff".decode("ascii", MARK_INVALID_BYTES)
_SKIPPED_BYTE_MARK = "\ufdd1"  # a noncharacter, which cleaning preserves
# A word that a soft hyphen divides between two lines. The group is its second part.
_DIVIDED_WORD = re.compile(r"\xad\n(\w\S*)[ \n]?")
# ANSI colour codes, control characters other than whitespace, and the lone surrogates that JSON can express.
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f-\x9f\ud800-\udfff]")
_HYPHEN_DASH = re.compile(r"-{2,}")
# Tokenizers split at an em dash between letters, but not at one that touches other punctuation.
_EM_DASH_AT_PUNCTUATION = re.compile(r"""—(?:(?<=[,;:.!?'"’”]—)|(?=['"‘“]))(?!—)(?<!——)""")
_UNDERSCORE_EMPHASIS = re.compile(r"_(?<!\w_)([^\W_][^_]*)(?<! )_(?!\w)")


def resolve_text_sources(source: Source) -> list[str]:
    """List the text files that `source` names.

    Args:
        source: A path, URL, glob or directory, or an iterable of them. A directory contributes its `.txt` and
            JSON Lines files and its WikiExtractor output, at any depth, compressed or not.

    Returns:
        Absolute paths and URLs, each for `read_paragraphs`.

    Raises:
        OSError: A name matches no text file.
    """
    return resolve_sources(source, TEXT_SUFFIXES, is_included=is_document_collection)


def check_text_options(encoding: str, lines: str) -> None:
    """Raise a `ValueError` unless `read_paragraphs` accepts `encoding` and `lines`."""
    check_choice("lines", lines, get_args(LineMode))
    try:
        "a".encode(encoding)
    except (LookupError, TypeError):
        raise ValueError(f"encoding must be the name of a text encoding, such as 'utf-8', not {encoding!r}") from None


def read_paragraphs(
    name: str, encoding: str = "utf-8", lines: LineMode = "auto", on_invalid: Callable[[str], None] | None = None
) -> Iterator[str]:
    """Stream the paragraphs of one text source, in bounded memory.

    Args:
        name: A path or URL of plain text, WikiExtractor output, JSON Lines, a numbered sentence list, or a table
            with a `text` column.
        encoding: The text encoding.
        lines: "paragraphs" if a line break ends a paragraph, "wrapped" if only a blank line does, or "auto" to
            decide for each run of non-blank lines.
        on_invalid: If it is given, a paragraph with invalid bytes or a malformed record is skipped, and this is
            called with the error message.

    Yields:
        Non-empty strings of at most `MAX_PARAGRAPH_LENGTH` characters, whose only whitespace is single spaces.

    Raises:
        ValueError: The source is not in `encoding`, is malformed, or is structured data of another format.
        OSError: The source cannot be opened.
        CorruptInputError: The source is corrupt or truncated.
    """
    check_text_options(encoding, lines)
    display_name = get_display_name(name)
    chunks = decode_source(name, encoding, is_strict=on_invalid is None)
    chunks, has_paragraph_per_line = extract_prose(chunks, display_name, on_invalid or _raise_error)
    if lines == "auto" and has_paragraph_per_line:
        lines = "paragraphs"
    for block in _split_into_blocks(chunks):
        cleaned_lines = _clean_lines(block)
        for paragraph in filter(None, cleaned_lines) if lines == "paragraphs" else _unwrap(cleaned_lines, lines):
            paragraph = _normalize_punctuation(paragraph)
            if on_invalid is not None and (index := paragraph.find(_SKIPPED_BYTE_MARK)) >= 0:
                on_invalid(f"{display_name}: not {encoding} text after {paragraph[max(index - 40, 0) : index]!r}")
            elif len(paragraph) <= MAX_PARAGRAPH_LENGTH:
                yield paragraph
            else:
                yield from _split_long_paragraph(paragraph)


def _raise_error(message: str) -> None:
    raise ValueError(message) from None


def decode_source(name: str, encoding: str, is_strict: bool = True) -> Iterator[str]:
    """Yield the text in chunks of arbitrary boundaries, with LF as the only line terminator."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(MARK_INVALID_BYTES), translate=True)
    line_number = 1
    with open_source(name) as stream:
        check_utf16(stream.peek(4), encoding, get_display_name(name))
        is_final = False
        while not is_final:
            data = stream.read(_BLOCK_SIZE)
            is_final = not data
            chunk = decoder.decode(data, is_final)
            if b"\0" in data:
                chunk = chunk.replace("\0", _INVALID_BYTE_MARK)
            if not is_strict:
                chunk = chunk.replace(_INVALID_BYTE_MARK, _SKIPPED_BYTE_MARK)
            elif (index := chunk.find(_INVALID_BYTE_MARK)) >= 0:
                line_number += chunk.count("\n", 0, index)
                raise ValueError(
                    f"{get_display_name(name)}, line {line_number}: not {encoding} text (an invalid byte or a NUL); "
                    "specify the file's encoding, such as cp1252 or utf-16-le, or convert the file to UTF-8"
                )
            line_number += chunk.count("\n")
            yield chunk


def _split_into_blocks(chunks: Iterable[str]) -> Iterator[str]:
    """Regroup `chunks` into blocks of bounded size that end at a paragraph boundary wherever there is one."""
    pending = ""
    for chunk in chunks:
        pending += chunk
        start = 0
        while len(pending) - start >= 2 * _BLOCK_SIZE:
            end = start + _find_block_end(pending[start : start + 2 * _BLOCK_SIZE])
            yield pending[start:end]
            start = end
        pending = pending[start:]
    yield pending


def _find_block_end(text: str) -> int:
    for boundary in ("\n\n", ".\n", "\n"):
        if (index := text.rfind(boundary, _BLOCK_SIZE // 2)) >= 0:
            return index + len(boundary)
    start = len(text) - MAX_PARAGRAPH_LENGTH
    return start + find_cut_index(text[start:])


def _clean_lines(block: str) -> list[str]:
    """Return the normalized, single-spaced lines of `block` without their markup, including the blank ones."""
    if "\xad" in block:
        block = _DIVIDED_WORD.sub(r"\1\n", block)
    lines = block.split("\n")
    for index in _find_lines_to_clean(block):
        line = remove_markup(lines[index])
        if not line.isprintable():
            line = _CONTROL.sub(" ", line)
        line = normalize_text(line)
        is_single_spaced = "  " not in line and line.isprintable()  # the space is the only printable whitespace
        lines[index] = line.strip() if is_single_spaced else " ".join(line.split())
    return lines


def _find_lines_to_clean(block: str) -> list[int]:
    """Return the indices of the lines that have a special character, or a leading, trailing or repeated space."""
    code_units = np.frombuffer(f"\n{block}\n".encode("utf-16-le", "surrogatepass"), "<u2")
    is_separator = code_units <= ord(" ")
    is_candidate = (code_units > ord("~")) | (code_units < ord(" "))
    is_candidate |= (code_units == ord("<")) | (code_units == ord("&"))
    is_candidate[1:-1] |= is_separator[1:-1] & (is_separator[:-2] | is_separator[2:])
    offsets = np.flatnonzero(is_candidate)
    candidates = code_units[offsets]
    line_indices = np.cumsum(candidates == ord("\n")) - 1
    return list(dict.fromkeys(line_indices[_build_special_character_table()[candidates]].tolist()))


@cache
def _build_special_character_table() -> np.ndarray:
    """Return a boolean for each UTF-16 code unit, which is false only if cleaning never changes it."""
    # These are marks, controls, invisible characters, surrogates and whitespace.
    table = np.array([unicodedata.category(chr(code))[0] in "MCZ" for code in range(1 << 16)])
    table |= [not unicodedata.is_normalized("NFKC", chr(code)) for code in range(1 << 16)]
    table[0x1100:0x1200] = True  # Hangul jamo compose into syllables
    table[[ord("<"), ord("&")]] = True
    table[ord("\n")] = False
    return table


def _unwrap(lines: list[str], mode: LineMode) -> list[str]:
    """Return the paragraphs of `lines`. Each hard-wrapped run of non-blank lines becomes one."""
    paragraphs = []
    lines = [*lines, ""]
    start = 0
    while start < len(lines):
        end = lines.index("", start)
        run = lines[start:end]
        if len(run) > 1 and (mode == "wrapped" or is_hard_wrapped(run)):
            paragraphs.append(join_wrapped_lines(run))
        else:
            paragraphs += run
        start = end + 1
    return paragraphs


def _normalize_punctuation(paragraph: str) -> str:
    """Separate dashes from their neighbours, and remove the underscores that mark _emphasis_."""
    if "-" in paragraph and "--" in paragraph:
        words = (word if "://" in word else _HYPHEN_DASH.sub(r" \g<0> ", word) for word in paragraph.split())
        paragraph = " ".join(" ".join(words).split())
    if "—" in paragraph:
        paragraph, count = _EM_DASH_AT_PUNCTUATION.subn(" — ", paragraph)
        if count:
            paragraph = " ".join(paragraph.split())
    if "_" in paragraph:
        paragraph = _UNDERSCORE_EMPHASIS.sub(r"\1", paragraph)
    return paragraph


def _split_long_paragraph(paragraph: str) -> Iterator[str]:
    start = 0
    while start < len(paragraph):
        piece = paragraph[start : start + MAX_PARAGRAPH_LENGTH]
        if start + MAX_PARAGRAPH_LENGTH < len(paragraph):
            piece = piece[: find_cut_index(piece)]
        start += len(piece)
        yield piece.strip()
