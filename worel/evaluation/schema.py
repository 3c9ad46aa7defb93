"""Maps the columns of a table to the fields of an item: by heading if there is a header, otherwise by position."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Generic, TypeVar

from worel.evaluation.table_reader import NUMBER, Row, Table, parse_number, quote_text

Item = TypeVar("Item", covariant=True)
Fields = dict[str, str]

MAX_PREAMBLE_ROWS = 10  # titles and the header
MAX_MATCHED_ROWS = 30  # every layout of every schema is tried on this many rows
IGNORED = "_"  # the field of a column that is not read
ANY_COLUMNS = "..."  # ends a positional layout that ignores all further columns
RATING = "rating"
RATER_PREFIX = "rater"  # the fields of single raters' columns, which are averaged if there is no rating column
# One extra number may be the fraction of a rating with an unquoted decimal comma.
MIN_RATER_COUNT = 2
MISSING_VALUES = frozenset({"", "na", "n/a", "#n/a", "nan"})
RATER_HEADING = re.compile(r"(annotator|rater|judge)\d+")
# Marks a row as a header even if it does not name every field.
PARTIAL_HEADER = re.compile(r"\b(word_?\d?|participant)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Dataset(Generic[Item]):
    """The items of one file or directory."""

    source: str  # the path or URL, safe to print
    items: Sequence[Item]
    first_item_text: str

    @property
    def name(self) -> str:
        return PurePath(self.source).name or self.source


@dataclass(frozen=True)
class Layout:
    """The field in each column of one table."""

    columns: tuple[str, ...]
    header: Row | None = None
    ignores_extra_columns: bool = False
    ignores_rater_columns: bool = False

    def ignores(self, extra_cells: Sequence[str]) -> bool:
        """Whether a row may have `extra_cells` after the last column."""
        return self.ignores_extra_columns or (self.ignores_rater_columns and _are_rater_cells(extra_cells))


@dataclass(frozen=True, eq=False)
class Schema(Generic[Item]):
    """A type of dataset.

    Attributes:
        name: The type's name in messages.
        example_row: A valid row, for messages.
        parse_item: Builds an item from the fields of a row, or raises a ValueError.
        positional_layouts: The space-separated fields of each layout that needs no header, in order of preference.
        headings: For each field, its accepted headings in order of preference. The first is the documented one.
        optional_fields: The fields that may be absent or empty.
    """

    name: str
    example_row: str
    parse_item: Callable[[Fields], Item]
    positional_layouts: tuple[str, ...]
    headings: Mapping[str, Sequence[str]] = field(default_factory=dict)
    optional_fields: frozenset[str] = frozenset()

    @property
    def example_header(self) -> str:
        """The headings of the required fields."""
        return ", ".join(names[0] for name, names in self.headings.items() if name not in self.optional_fields)

    def read_dataset(self, table: Table) -> Dataset[Item]:
        """Read every item of `table`.

        Raises:
            ValueError: A row is invalid, or there is none. The message names the line.
        """
        layout = self.detect_layout(table.sample)
        first_line_number = self._find_first_data_line(table, layout)
        header_cells = layout.header.cells if layout.header else None
        items: list[Item] = []
        first_item_text = ""
        for row in table.read_rows():
            # Concatenated files repeat the header.
            if row.line_number < first_line_number or row.cells == header_cells:
                continue
            try:
                items.append(self._parse_row(row, layout))
            except ValueError as error:
                message = f"{error}. Rows of {self.name} look like {self.example_row!r}"
                raise ValueError(f"{table.name}, line {row.line_number}: {message}") from None
            first_item_text = first_item_text or row.text
        if not items:
            raise ValueError(f"{table.name} contains no {self.name}; expected rows like {self.example_row!r}")
        return Dataset(table.name, items, first_item_text)

    def count_matching_rows(self, rows: Sequence[Row]) -> int:
        """Return how many of the first rows are valid items, or `len(rows)` if a header names this schema's fields."""
        layout = self.detect_layout(rows)
        return len(rows) if layout.header else self._count_valid_rows(rows, layout)

    def detect_layout(self, rows: Sequence[Row]) -> Layout:
        """Return the layout that a header names, or else the positional layout that most rows have."""
        layouts = [_build_positional_layout(fields.split(), rows) for fields in self.positional_layouts]
        for row in rows[:MAX_PREAMBLE_ROWS]:
            if columns := self._match_header(row):
                return Layout(columns, header=row, ignores_rater_columns=RATING in columns)
            if any(self._is_valid(row, layout) for layout in layouts):
                break
        return max(layouts, key=lambda layout: self._count_valid_rows(rows, layout))

    def _match_header(self, row: Row) -> tuple[str, ...]:
        """Return the field in each column, or () unless `row` names all required fields."""
        if not self.headings:
            return ()
        # A header that was typed above the data may have another delimiter.
        cells = re.split(r"[,;\s]+", row.cells[0]) if len(row.cells) == 1 else row.cells
        names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
        columns = [IGNORED] * len(names)
        for field_name, headings in self.headings.items():
            keys = (heading.replace("_", "") for heading in headings)
            matches = [names.index(key) for key in keys if key in names]
            if matches:
                columns[matches[0]] = field_name
            elif field_name == RATING and any(map(RATER_HEADING.fullmatch, names)):
                for index, name in enumerate(names):
                    if RATER_HEADING.fullmatch(name):
                        columns[index] = f"{RATER_PREFIX}{index}"
            elif field_name not in self.optional_fields:
                return ()
        return tuple(columns)

    def _find_first_data_line(self, table: Table, layout: Layout) -> int:
        """Return the first line number after the titles and the header."""
        if layout.header:
            return layout.header.line_number + 1
        rows = table.sample[:MAX_PREAMBLE_ROWS]
        has_sections = any(row.section for row in rows)
        for index, row in enumerate(rows):
            if has_sections and not row.section:
                continue
            next_row = rows[min(index + 1, len(rows) - 1)]
            if self._is_valid(row, layout) or _resembles_data(row, next_row):
                if index and not PARTIAL_HEADER.search(rows[index - 1].text):
                    skipped = ", ".join(quote_text(title.text) for title in rows[:index])
                    warnings.warn(f"{table.name}: skipped {skipped} as a title or header", stacklevel=4)
                return row.line_number
        return 0

    def _count_valid_rows(self, rows: Sequence[Row], layout: Layout) -> int:
        return sum(self._is_valid(row, layout) for row in rows[:MAX_MATCHED_ROWS])

    def _is_valid(self, row: Row, layout: Layout) -> bool:
        try:
            self._parse_row(row, layout)
        except ValueError:
            return False
        return True

    def _parse_row(self, row: Row, layout: Layout) -> Item:
        cells, columns = row.cells, layout.columns
        if len(cells) > len(columns) and not layout.ignores(cells[len(columns) :]):
            message = f"expected {len(columns)} columns, but {quote_text(row.text)} has {len(cells)}"
            if self.headings:
                message += f". Extra columns need a header that names every column, including {self.example_header}"
            raise ValueError(message)
        fields = {"section": row.section}
        fields.update(zip(columns, cells))  # noqa: B905  (the keyword argument would double the time of this call)
        if len(cells) < len(columns) or "" in cells:
            for name in columns:
                is_required = name != IGNORED and name not in self.optional_fields
                if is_required and not name.startswith(RATER_PREFIX) and not fields.get(name):
                    raise ValueError(f"{quote_text(row.text)} has no value for {name!r}")
        return self.parse_item(fields)


def parse_rating(fields: Fields) -> float:
    """Return the value of the rating column, or else the mean of the raters' columns."""
    if RATING in fields:
        return parse_number(fields[RATING])
    cells = [cell for name, cell in fields.items() if name.startswith(RATER_PREFIX)]
    ratings = [parse_number(cell) for cell in cells if cell.lower() not in MISSING_VALUES]
    if not ratings:
        raise ValueError("every rater's cell is empty")
    return sum(ratings) / len(ratings)


def _build_positional_layout(columns: list[str], rows: Sequence[Row]) -> Layout:
    if columns[-1] == ANY_COLUMNS:
        return Layout(tuple(columns[:-1]), ignores_extra_columns=True)
    has_raters = columns[-1] == RATING and _has_mean_and_rater_columns(rows, len(columns) - 1)
    return Layout(tuple(columns), ignores_rater_columns=has_raters)


def _has_mean_and_rater_columns(rows: Sequence[Row], mean_index: int) -> bool:
    """Whether the column at `mean_index` is the only one with fractions, as a mean of integer ratings is."""
    has_fractional_mean = False
    for row in rows:
        if len(row.cells) <= mean_index + MIN_RATER_COUNT:
            continue
        for index, cell in enumerate(row.cells[mean_index:], mean_index):
            if NUMBER.fullmatch(cell) and not parse_number(cell).is_integer():
                if index != mean_index:
                    return False
                has_fractional_mean = True
    return has_fractional_mean


def _resembles_data(row: Row, next_row: Row) -> bool:
    """Whether an invalid row at the top of a table is malformed data, and not a title or header."""
    if PARTIAL_HEADER.search(row.text):
        return False
    last_cell = row.cells[-1].lower()
    ends_in_value = last_cell in MISSING_VALUES or any(map(str.isdigit, last_cell))
    return bool(row.section) or (ends_in_value and len(row.cells) == len(next_row.cells))


def _are_rater_cells(cells: Sequence[str]) -> bool:
    are_numeric = all(NUMBER.fullmatch(cell) or cell.lower() in MISSING_VALUES for cell in cells)
    return are_numeric and len(cells) >= MIN_RATER_COUNT
