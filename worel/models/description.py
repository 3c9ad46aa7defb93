"""What `TreeModel.describe` returns."""

from dataclasses import dataclass
from typing import cast

# The attributes that every model lists as its settings.
DESCRIBED_SETTINGS = (
    "vector_size",
    "epochs",
    "window",
    "negative",
    "alpha",
    "sample",
    "min_count",
    "seed",
    "lowercase",
)


@dataclass(frozen=True)
class ModelDescription:
    """A model's size and settings, as JSON values.

    Attributes:
        summary: The class, the sizes of the vocabulary and the corpus, and the training so far.
        settings: The main settings, and the fields of the objective.
        roles: One entry for each role or category, with its name under `"role"` and its `"count"`.
    """

    summary: dict[str, object]
    settings: dict[str, object]
    roles: list[dict[str, object]]

    def list_highlights(self) -> list[tuple[str, object]]:
        """Return the labelled values that a notebook shows for the model."""
        losses = cast(list[float], self.summary["epoch_losses"])
        highlights = {
            "words": f"{self.summary['words']:,}",
            "dimensions": self.settings["vector_size"],
            "roles": len(self.roles),
            "composition": self.settings.get("composition"),
            "tokens in the corpus": f"{self.summary['tokens']:,}",
            "epochs trained": f"{len(losses)} (stopped early)" if self.summary["unfinished"] else str(len(losses)),
            "last mean loss": f"{losses[-1]:.4f}" if losses else None,
        }
        return [(label, value) for label, value in highlights.items() if value]
