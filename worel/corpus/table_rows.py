"""The rows of CSV and TSV. Some programs quote the cells of TSV as in CSV, and others write them verbatim."""

import csv
from collections.abc import Iterable, Iterator


class RowReader:
    """Iterates over the rows of `lines`, which have no line ends. An invalid or ambiguous row raises `csv.Error`."""

    def __init__(self, lines: Iterable[str], delimiter: str) -> None:
        self._is_tsv = delimiter == "\t"
        self._row_lines: list[str] = []
        self._reader = csv.reader(self._record_lines(lines), delimiter=delimiter, strict=True)

    @property
    def line_number(self) -> int:
        """The number of the last line read."""
        return self._reader.line_num

    def _record_lines(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self._row_lines.append(line)
            yield line + "\n"

    def __iter__(self) -> Iterator[list[str]]:
        return self

    def __next__(self) -> list[str]:
        self._row_lines.clear()
        try:
            row = next(self._reader)
        except csv.Error:
            if self._is_tsv and len(self._row_lines) == 1:  # a verbatim cell starts with a quotation
                return self._row_lines[0].split("\t")
            raise
        is_multiline_tsv = self._is_tsv and len(self._row_lines) > 1 and len(row) > 1
        if is_multiline_tsv and all(line.count("\t") == len(row) - 1 for line in self._row_lines if line):
            first_line_number = self.line_number - len(self._row_lines) + 1
            raise csv.Error(f"the quote in line {first_line_number} joins lines that may be separate rows")
        return row
