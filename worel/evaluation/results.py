"""Evaluation results, and their display as text, HTML and JSON."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from worel.utils.display import escape_unprintable, format_html_table, format_text_table

JsonValue = str | int | float | None

HEADINGS = ("set", "part", "metric", "vectors", "score", "95% interval", "coverage")


@dataclass(frozen=True)
class Score:
    """One metric on one part of a dataset.

    Attributes:
        dataset: The file's name.
        part: `"all"`, a section or a phrase type.
        metric: The metric's name, such as `"Spearman"`.
        vectors: `"words"`, `"added"` or `"composed"`.
        value: The metric's value, or NaN if too few items are covered.
        low: The lower bound of the 95% confidence interval, or NaN.
        high: The upper bound of the 95% confidence interval, or NaN.
        covered: The number of items whose words are in the vocabulary.
        total: The number of items.
    """

    dataset: str
    part: str
    metric: str
    vectors: str
    value: float
    low: float
    high: float
    covered: int
    total: int

    @property
    def coverage(self) -> float:
        """The fraction of the items whose words are in the vocabulary."""
        return self.covered / self.total

    def to_dict(self) -> dict[str, JsonValue]:
        """Return the fields and `coverage`, with None for NaN, which JSON lacks."""
        fields: dict[str, JsonValue] = {**asdict(self), "coverage": self.coverage}
        for name, value in fields.items():
            if isinstance(value, float) and math.isnan(value):
                fields[name] = None
        return fields


@dataclass(frozen=True, repr=False)
class Report:
    """A sequence of `Score`s that prints as a table. `+` concatenates reports."""

    scores: tuple[Score, ...]

    def __iter__(self) -> Iterator[Score]:
        return iter(self.scores)

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: int) -> Score:
        return self.scores[index]

    def __add__(self, other: "Report") -> "Report":
        return Report(self.scores + other.scores)

    def find(self, **fields: str) -> Score:
        """Select one score, as in `report.find(part="semantic")`.

        Args:
            fields: Values of `dataset`, `part`, `metric` or `vectors`.

        Returns:
            The only score with all these values.

        Raises:
            KeyError: No score matches, or several do.
        """
        matches = [score for score in self if all(getattr(score, name) == value for name, value in fields.items())]
        if len(matches) != 1:
            choices = [(score.dataset, score.part, score.metric, score.vectors) for score in matches or self]
            raise KeyError(f"{len(matches)} scores match {fields}; (dataset, part, metric, vectors): {choices}")
        return matches[0]

    def to_dict(self) -> dict[str, list[dict[str, JsonValue]]]:
        """Return `{"scores": [...]}`, which `json.dumps` accepts."""
        return {"scores": [score.to_dict() for score in self]}

    def __repr__(self) -> str:
        return format_text_table(HEADINGS, map(_format_cells, self))

    def _repr_html_(self) -> str:
        return format_html_table(HEADINGS, map(_format_cells, self))


def _format_cells(score: Score) -> tuple[str, ...]:
    labels = map(escape_unprintable, (score.dataset, score.part, score.metric, score.vectors))
    value = "n/a" if math.isnan(score.value) else f"{score.value:.3f}"
    interval = "n/a" if math.isnan(score.low) else f"{score.low:.3f} to {score.high:.3f}"
    coverage = f"{score.covered}/{score.total} ({score.covered * 100 // score.total}%)"
    return (*labels, value, interval, coverage)
