"""Reads a delimited text file as rows of cells, detecting its delimiter and index column."""

import csv
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from worel.utils.sources import get_display_name, read_lines

File = str | os.PathLike[str]

# The delimiter and the schema are detected from this many lines, so that a wrong file is rejected quickly.
SAMPLE_LINE_COUNT = 200
MAX_QUOTED_LENGTH = 80
DELIMITERS = "\t;,|"
WHITESPACE = " "
# No dataset has ratings in the thousands, so a comma can only be a decimal separator.
NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
# "#word" is not a comment: it may be a hashtag.
COMMENT = re.compile(r'"?#(?!\w)')


@dataclass(slots=True)
class Row:
    line_number: int
    cells: list[str]
    section: str  # from the last ": name" line above the row

    @property
    def text(self) -> str:
        return " ".join(self.cells)


class Table:
    """A file that is read once: a sample on construction, and the remainder in `read_rows`.

    Args:
        file: A path or URL.
        encoding: The text encoding.
        min_column_count: The delimiter is the first that splits most sample lines into this many cells.

    Attributes:
        name: The file's name for messages, without credentials or control characters.
        sample: The first rows.
        comments: The first comment lines.
    """

    def __init__(self, file: File, encoding: str, min_column_count: int = 3) -> None:
        self.name = get_display_name(file)
        self.comments: list[str] = []
        self._section = ""
        self._lines = self._read_data_lines(file, encoding)
        sample_lines = list(islice(self._lines, SAMPLE_LINE_COUNT))
        self._delimiter = self._detect_delimiter(sample_lines, min_column_count)
        sample_cells = [self._split_line(*line, self._delimiter) for line in sample_lines]
        self._has_index_column = _has_index_column(sample_cells, min_column_count)
        self.sample = list(self._parse_lines(iter(sample_lines)))

    def read_rows(self) -> Iterator[Row]:
        """Return all non-empty rows, without comments, section lines and the index column. Call it once."""
        return chain(self.sample, self._parse_lines(self._lines))

    def _read_data_lines(self, file: File, encoding: str) -> Iterator[tuple[int, str]]:
        for line_number, text in read_lines(file, encoding):
            if "#" in text and COMMENT.match(text):
                if len(self.comments) < SAMPLE_LINE_COUNT:
                    self.comments.append(text)
            elif text.strip():
                yield line_number, text

    def _parse_lines(self, lines: Iterator[tuple[int, str]]) -> Iterator[Row]:
        for line_number, text in lines:
            cells = self._split_line(line_number, text, self._delimiter)
            if self._has_index_column:
                cells = cells[1:]
            if not cells:
                continue
            if cells[0].startswith(":") and not NUMBER.fullmatch(cells[-1]):
                self._section = " ".join(cells).removeprefix(":").strip()
            else:
                yield Row(line_number, cells, self._section)

    def _detect_delimiter(self, lines: list[tuple[int, str]], min_column_count: int) -> str:
        for delimiter in DELIMITERS:
            rows = (self._split_line(*line, delimiter) for line in lines)
            column_counts = [len(cells) for cells in rows if cells and not cells[0].startswith(":")]
            if 2 * sum(count >= min_column_count for count in column_counts) >= len(column_counts):
                return delimiter
        return WHITESPACE

    def _split_line(self, line_number: int, text: str, delimiter: str) -> list[str]:
        """Return the stripped cells of a line, without trailing empty cells."""
        if '"' in text:
            raw_cells = self._split_quoted_line(line_number, text, delimiter)
        elif delimiter == WHITESPACE:
            return text.split()
        else:
            raw_cells = text.split(delimiter)
        cells = list(map(str.strip, raw_cells))
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def _split_quoted_line(self, line_number: int, text: str, delimiter: str) -> list[str]:
        if delimiter == WHITESPACE:
            text = " ".join(text.split())
        try:
            return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise ValueError(f"{self.name}, line {line_number}: cannot split the line into cells: {error}") from error


def quote_text(text: str) -> str:
    """Return the start of `text`, quoted and escaped for an error message."""
    if len(text) > MAX_QUOTED_LENGTH:
        text = text[:MAX_QUOTED_LENGTH] + "..."
    return repr(text)


def parse_number(text: str) -> float:
    """Parse a finite decimal number, with a decimal point or a decimal comma."""
    if not NUMBER.fullmatch(text):
        raise ValueError(f"the rating {quote_text(text)} is not a number")
    return float(text.replace(",", ".").replace("−", "-"))


def _has_index_column(rows: list[list[str]], min_column_count: int) -> bool:
    """Whether the first column is empty, or numbers the rows as pandas and R do."""
    first_cells = [cells[0] for cells in rows if len(cells) > min_column_count]
    if not first_cells:
        return False
    if not any(first_cells):
        return True
    numbers = [float(cell) for cell in first_cells if cell.isdecimal()]
    is_increasing = numbers == sorted(set(numbers))
    # One cell may be the column's heading.
    return is_increasing and len(numbers) >= max(len(first_cells) - 1, 2)
