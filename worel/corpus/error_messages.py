"""Error messages for malformed trees and CoNLL-U lines."""

import codecs
from collections.abc import Sequence

from worel.corpus._scanner import LINE_LIMIT
from worel.corpus._token_buffer import ROLE_LIMIT, WORD_LIMIT, ParseErrorCode, SentenceBuffer

HOW_TO_PARSE = "read raw text with TextCorpus, or parse it first with `worel parse texts/ -o parsed/`"
HOW_TO_GET_TREES = (
    'for English, pass parser="en" to the model or the TextCorpus; '
    "for another language, pass a parser from Parser.train"
)
LONG_LINE = f"the line is longer than the limit of {LINE_LIMIT:,} bytes; CoNLL-U has one word per line, ended by LF"
TREE_ERRORS = (
    ParseErrorCode.HEAD_OUTSIDE,
    ParseErrorCode.CYCLE,
    ParseErrorCode.TOO_MANY_WORDS,
    ParseErrorCode.TOO_MANY_ROLES,
)
CONLL_2009_COLUMNS = "ID FORM LEMMA PLEMMA XPOS PPOS FEAT PFEAT HEAD PHEAD DEPREL PDEPREL FILLPRED PRED APRED"
WACKY_COLUMNS = "FORM LEMMA XPOS ID HEAD DEPREL"


def describe_tree(error_code: ParseErrorCode, sentence: SentenceBuffer, first_id: int = 1) -> str:
    """Describe one of `TREE_ERRORS`. `first_id` is the ID of the first word in the input, 0 or 1."""
    word_id = sentence.error_index + first_id
    head = sentence.error_head - 1 + first_id
    if error_code == ParseErrorCode.HEAD_OUTSIDE:
        convention = "heads count from 1, and 0 is a root" if first_id else "IDs and heads count from 0 in this file"
        return f"HEAD {head} of word {word_id} is outside the sentence ({convention})"
    if error_code == ParseErrorCode.CYCLE:
        return f"word {word_id} has HEAD {head}, which leads back to word {word_id}: a cycle"
    if error_code == ParseErrorCode.TOO_MANY_WORDS:
        return f"the sentence is longer than the limit of {WORD_LIMIT:,} words"
    return f"more than the limit of {ROLE_LIMIT:,} different roles; does the DEPREL column contain other data?"


def describe_encoding(line: bytes, encoding: str) -> str:
    """Describe a line that is not valid in `encoding`."""
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return f"not {encoding}: it starts with a UTF-16 byte-order mark; pass encoding='utf-16'"
    excerpt = line[:60].decode("utf-8", "backslashreplace")
    return f"bytes that are not {encoding} in {excerpt!r}; name the file's encoding with encoding="


def describe_line(
    error_code: ParseErrorCode, line: str, columns: Sequence[str], expected_id: int, first_id: int
) -> str:
    """Describe a line with a wrong ID, HEAD or number of columns. `columns` is empty if the layout is unknown."""
    cells = dict(zip(columns, line.split("\t"), strict=False))
    if error_code == ParseErrorCode.ID:
        if cells["ID"].strip().upper() == "ID":
            return "a header row; delete it, or name the columns in a comment that starts with '# global.columns ='"
        return f"ID {cells['ID'][:20]!r} where {expected_id} was expected; IDs run from {first_id}, with no gaps"
    if error_code == ParseErrorCode.ROOT_WITH_HEAD:
        return (
            "IDs run from 0, so a root must be its own HEAD; "
            "if the lines with ID 0 are artificial root nodes, delete them"
        )
    if error_code == ParseErrorCode.HEAD:
        return _describe_head(cells, first_id)
    return _describe_columns(line, columns)


def _describe_head(cells: dict[str, str], first_id: int) -> str:
    head = cells["HEAD"]
    if cells["ID"].strip() == "0" and "root" in cells["FORM"].lower():
        return f"ID 0 is the artificial root node {cells['FORM'][:20]!r}; delete the lines with ID 0"
    if head.strip() not in ("_", ""):
        return f"HEAD is {head[:20]!r}, but must be {'0 or ' if first_id else ''}the ID of a word"
    if cells.get("PHEAD", "").isdigit():
        return (
            f"HEAD is {head!r}; to read the predicted trees, swap HEAD with PHEAD and DEPREL with PDEPREL "
            "in global.columns"
        )
    return f"HEAD is {head!r}: the text has not been dependency-parsed; {HOW_TO_PARSE}"


def _describe_columns(line: str, columns: Sequence[str]) -> str:
    cells = line.split("\t")
    if "\0" in line:
        return "NUL bytes: a binary file, or UTF-16 (pass encoding='utf-16-le' or 'utf-16-be')"
    if "\r" in line:
        return "lines end in CR alone; save the file with LF or CRLF line ends"
    if len(cells) == 1:
        if separator_name := _find_other_separator(line):
            return f"no tabs: the columns are separated by {separator_name}, and CoNLL-U needs tabs"
        if line.lstrip().startswith(("<", "{", "[")) and not columns:
            return f"no tabs in {line[:40]!r}: this is XML or JSON, not CoNLL-U; export the trees as CoNLL-U"
        if not columns:
            return f"no tabs in {line[:40]!r}: this is plain text, not CoNLL-U; {HOW_TO_PARSE}"
    if columns:
        cause = "the line is truncated" if len(cells) < len(columns) else "does a word contain a tab?"
        return f"{len(cells)} columns instead of {len(columns)}: {cause}"
    return f"{len(cells)} columns, where CoNLL-U has 10 and CoreNLP 7; {_suggest_layout(cells)}"


def _find_other_separator(line: str) -> str | None:
    for separator, separator_name in ((None, "spaces"), (",", "commas"), (";", "semicolons")):
        cells = line.split(separator)
        if len(cells) >= 7 and cells[0].isdigit() and any(cell.isdigit() for cell in cells[1:]):
            return separator_name
    return None


def _suggest_layout(cells: list[str]) -> str:
    if len(cells) >= 14:
        return f"if this is CoNLL-2009, add the first line '# global.columns = {CONLL_2009_COLUMNS}'"
    if len(cells) == 6 and cells[3].isdigit() and cells[4].isdigit():
        return f"if this is a WaCky vertical file, add the first line '# global.columns = {WACKY_COLUMNS}'"
    if sum(cell.isdigit() for cell in cells) < 2:
        return f"this line lacks an ID or a HEAD. If the text has no dependency trees, {HOW_TO_PARSE}"
    return (
        f"add a first line that starts with '# global.columns =' and names all {len(cells)} columns in order, "
        "including ID, FORM, HEAD and DEPREL"
    )
