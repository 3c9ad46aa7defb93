"""The settings and the progress of a training run."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from worel.training.epoch import EpochStats
from worel.validation import check_integer, check_number

# The key in a saved file of each count in `EpochStats`.
_COUNT_KEYS = {"example_count": "examples", "word_count": "words", "token_count": "tokens", "span_count": "spans"}
_MAX_COUNT = 2**62


@dataclass(frozen=True)
class TrainingConfig:
    """A model's gensim settings, validated. They are read again after callbacks, which may change them."""

    vector_size: int
    window: int
    shrink_windows: bool
    negative: int
    ns_exponent: float
    sample: float | None
    min_count: float
    alpha: float
    min_alpha: float
    batch_words: int
    workers: int
    seed: int
    train_count: int


@dataclass
class TrainingState:
    """The progress of a run. A model keeps it until the run is complete, so that the run can be resumed.

    Attributes:
        epochs: The number of epochs in the run.
        start_alpha: None follows the model's `alpha`, which callbacks may change.
        end_alpha: None follows the model's `min_alpha`.
        token_count: The corpus size in tokens.
        sentence_count: The corpus size in sentences.
        epoch: The number of completed epochs.
        example_count: The examples in the completed epochs.
        stats: The totals of the current epoch.
    """

    epochs: int
    start_alpha: float | None
    end_alpha: float | None
    token_count: int
    sentence_count: int
    epoch: int = 0
    example_count: int = 0
    stats: EpochStats = field(default_factory=EpochStats)

    @property
    def trained_token_count(self) -> int:
        return self.epoch * self.token_count + self.stats.token_count

    def compute_alpha(self, completed_epochs: float, config: TrainingConfig) -> float:
        """Return the learning rate after `completed_epochs`, which may be fractional."""
        start = config.alpha if self.start_alpha is None else self.start_alpha
        end = min(start, config.min_alpha) if self.end_alpha is None else self.end_alpha
        return float(start + (end - start) * completed_epochs / self.epochs)

    def check_corpus_size(self, token_count: int, sentence_count: int) -> None:
        """Raise a `ValueError` unless the run was started on a corpus of this size."""
        if (token_count, sentence_count) != (self.token_count, self.sentence_count):
            raise ValueError(
                f"cannot resume on another corpus: it had {self.token_count} tokens in {self.sentence_count} "
                f"sentences, not {token_count} in {sentence_count}"
            )

    def to_json(self) -> dict[str, object]:
        """Return the `schedule` entry of a saved file."""
        counts = {key: getattr(self.stats, name) for name, key in _COUNT_KEYS.items()}
        return {
            "epochs": self.epochs,
            "start_alpha": self.start_alpha,
            "end_alpha": self.end_alpha,
            "corpus": [self.token_count, self.sentence_count],
            "epoch": self.epoch,
            "examples": self.example_count,
            "tally": {"loss": self.stats.loss, **counts},
        }

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        """Validate and convert the result of `to_json`."""

        def read_count(name: str, value: int, minimum: int = 0) -> int:
            return check_integer(f"schedule {name}", operator.index(value), minimum, _MAX_COUNT)

        def read_alpha(name: str) -> float | None:
            return None if values[name] is None else check_number(name, values[name], 0)

        counts = {name: read_count(key, values["tally"][key]) for name, key in _COUNT_KEYS.items()}
        epoch = read_count("epoch", values["epoch"])
        token_count, sentence_count = (read_count("corpus size", size) for size in values["corpus"])
        return cls(
            epochs=read_count("epochs", values["epochs"], minimum=max(epoch, 1)),
            start_alpha=read_alpha("start_alpha"),
            end_alpha=read_alpha("end_alpha"),
            token_count=token_count,
            sentence_count=sentence_count,
            epoch=epoch,
            example_count=read_count("examples", values["examples"]),
            stats=EpochStats(check_number("schedule loss", values["tally"]["loss"], 0), **counts),
        )
