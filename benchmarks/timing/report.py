"""Prints each result row, and appends it to a JSON Lines file."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from inspect import cleandoc
from pathlib import Path

from common import MarkdownTable

from timing.measure import Measurement

RowKey = tuple[str, str]  # the section and the row's name
Rows = dict[RowKey, Measurement]

CACHED_SUFFIX = " (earlier run)"
# Each unit's symbol, its length in seconds, and the shortest duration that uses it.
TIME_UNITS = (("h", 3600, 7200), ("s", 1, 1), ("ms", 1e-3, 1e-3), ("µs", 1e-6, 0))


class Report:
    def __init__(self, path: Path) -> None:
        path.touch()
        self._path = path
        self._section = ""
        self._table = MarkdownTable("Operation")
        self._notes: list[str] = []

    @contextmanager
    def open_section(self, name: str, description: str) -> Iterator[None]:
        self._section = name
        self._table = MarkdownTable("Operation")
        self._notes = []
        print(f"\n## {name.capitalize()}\n\n{cleandoc(description)}\n", flush=True)
        yield
        for note in self._notes:
            print(f"\n{note}")

    def add_note(self, note: str) -> None:
        """Add a paragraph below the section's table."""
        self._notes.append(note)

    def add_row(
        self,
        name: str,
        run: Measurement,
        baselines: Mapping[str, Measurement] | None = None,
        extra_cells: Mapping[str, object] | None = None,
    ) -> None:
        """Print and store a row. The first row of a section defines its columns."""
        baseline_seconds = {
            _label_run(label, baseline): baseline["seconds"] for label, baseline in (baselines or {}).items()
        }
        record = {"section": self._section, "name": name, **run, "baseline_seconds": baseline_seconds}
        with open(self._path, "a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)
        cells = {
            "Time": format_duration(run["seconds"]),
            "Peak MB": f"{run['peak_bytes'] / 1e6:,.0f}" if "peak_bytes" in run else "",
            "Baseline": "; ".join(baseline_seconds),
            "Baseline time": "; ".join(map(format_duration, baseline_seconds.values())),
            "Speed-up": "; ".join(format_ratio(seconds / run["seconds"]) for seconds in baseline_seconds.values()),
        }
        self._table.add_row(_label_run(name, run), {**cells, **(extra_cells or {})})

    def load_latest_rows(self) -> Rows:
        rows = map(json.loads, self._path.read_text("utf-8").splitlines())
        return {(row["section"], row["name"]): row for row in rows}


def format_duration(seconds: float) -> str:
    symbol, unit_seconds, _ = next(unit for unit in TIME_UNITS if seconds >= unit[2])
    return f"{_format_number(seconds / unit_seconds)} {symbol}"


def format_ratio(value: float) -> str:
    return f"{_format_number(value)}x"


def _format_number(value: float) -> str:
    """Format a value of at least 1 with three or more significant digits."""
    if value < 10:
        return f"{value:.2f}"
    if value < 100:
        return f"{value:.1f}"
    return f"{value:,.0f}"


def _label_run(name: str, run: Measurement) -> str:
    return name + CACHED_SUFFIX if run.get("is_cached") else name
