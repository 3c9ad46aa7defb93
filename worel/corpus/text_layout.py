"""Finds hard-wrapped lines and sentence ends in raw text, without a parser."""

import re
from itertools import pairwise

# The range of line widths of hard-wrapped text, in characters.
_MIN_WRAP_WIDTH = 30
_MIN_UNSPACED_WRAP_WIDTH = 10
_MAX_WRAP_WIDTH = 200
# A line is full if the next word would extend it beyond this fraction of the longest line. The fraction is below 1
# because the lines of a proportional font differ in length.
_FULL_LINE_FRACTION = 0.85
_MAX_VERSE_LINE_COUNT = 20

_SENTENCE_END_PATTERN = r"""(?:[.!?…؟।]["'”’»)\]_]*(?=\s|$)|[。！？][」』”’）]*)"""
_SENTENCE_END = re.compile(_SENTENCE_END_PATTERN)
_FINAL_SENTENCE_END = re.compile(_SENTENCE_END_PATTERN + "$")
_CUT_PATTERNS = (re.compile(f".+{_SENTENCE_END_PATTERN}(?=.)", re.DOTALL), re.compile(r".+\s", re.DOTALL))
# Scripts without spaces between words: Thai, Lao, Myanmar, Khmer, kana, Han, and their punctuation.
_UNSPACED_CHARACTER = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af]"
)


def find_cut_index(text: str) -> int:
    """Return the index after the last sentence end in `text`, or else after its last space, or else its length."""
    for pattern in _CUT_PATTERNS:
        if match := pattern.match(text):
            return match.end()
    return len(text)


def is_hard_wrapped(lines: list[str]) -> bool:
    """Return whether two or more non-empty `lines` are one paragraph, and not messages, titles or list items."""
    width = max(map(len, lines))
    if width > _MAX_WRAP_WIDTH:
        return False
    # The line breaks that do not follow a sentence end, each as the lines before and after it.
    inner_breaks = [pair for pair in pairwise(lines) if not _ends_sentence(pair[0])]
    min_break_count = (len(lines) - 1) / 2
    if len(inner_breaks) < min_break_count:
        return False

    starts_in_lower_case = lines[0][0].islower()
    if not starts_in_lower_case and len(lines) <= _MAX_VERSE_LINE_COUNT and _ends_sentence(lines[-1]):
        # Verse, and other complete sentences on lines of any length.
        continuation_count = sum(next_line[0].islower() for _, next_line in inner_breaks)
        if continuation_count >= max(min_break_count, 0.75 * len(inner_breaks)):
            return True

    # Messages and titles seldom end in punctuation.
    is_punctuated = _ends_sentence(lines[-1]) or lines[-1].endswith((":", ",", ";", "--", "—"))
    if not is_punctuated and (starts_in_lower_case or not any(map(_SENTENCE_END.search, lines))):
        return False
    full_line_count = sum(_is_full_line(line, next_line, width) for line, next_line in inner_breaks)
    return full_line_count >= (0.9 if starts_in_lower_case else 0.7) * len(inner_breaks)


def join_wrapped_lines(lines: list[str]) -> str:
    """Join non-empty `lines` with spaces, except after a word's hyphen and in a script without spaces."""
    parts = [lines[0]]
    for line, next_line in pairwise(lines):
        ends_in_hyphen = line[-1] == "-" and line[-2:-1].isalnum()
        if not ends_in_hyphen and not _is_unspaced_break(line, next_line):
            parts.append(" ")
        parts.append(next_line)
    return "".join(parts)


def _ends_sentence(line: str) -> bool:
    return _FINAL_SENTENCE_END.search(line[-8:]) is not None


def _is_unspaced_break(line: str, next_line: str) -> bool:
    """Return whether both lines have a script without spaces, and one has it at the line break."""
    return all(map(_UNSPACED_CHARACTER.search, (line[-1] + next_line[0], line, next_line)))


def _is_full_line(line: str, next_line: str, width: int) -> bool:
    """Return whether wrapping at `width` characters explains the line break between `line` and `next_line`."""
    if _is_unspaced_break(line, next_line):
        return width >= _MIN_UNSPACED_WRAP_WIDTH and len(line) + 1 > _FULL_LINE_FRACTION * width
    next_word = next_line.partition(" ")[0]
    return width >= _MIN_WRAP_WIDTH and len(line) + 1 + len(next_word) > _FULL_LINE_FRACTION * width
