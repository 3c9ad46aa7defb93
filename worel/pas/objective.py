"""What a `PasModel` predicts, and from what."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from worel.pas.categories import CATEGORIES
from worel.pas.kernel._batch_builder import MAX_TARGETS
from worel.pickling import PickledByPublicName
from worel.validation import check_boolean, check_choice, check_integer, check_number

# The values for a file or a pickle from worel 0.1, which lacks these fields.
LEGACY_DEFAULTS = {"conjunct_share": 0.0, "verb_gate": 0.0}


@dataclass(frozen=True)
class PasObjective(PickledByPublicName):
    """The settings in which the default model differs from that of Hashimoto et al. (2014).

    Attributes:
        categories: The structures to train on.
        loss: The original `"hinge"` loss, or word2vec's `"logistic"` one.
        weights_by_target: Whether a slot has separate weights for each other slot that it helps to predict.
        phrase_share: The probability that a word which heads a phrase is replaced by the phrase.
        contexts: The number of nouns, verbs and adjectives within `window` that a phrase or a word also predicts.
        weight_range: The maximum distance of a composition weight from 1, or None for no limit. A slot's mean
            weight may move a third as far.
        polish: Whether `wv` is post-processed, or holds the input vectors as trained.
        conjunct_share: In post-processing, the weight of the nouns that a noun is coordinated with, relative to 1
            for its own input vector.
        verb_gate: In queries under `"wadd_nl"`, the log ratio of a `verb_arg12`'s argument weights to its verb
            weight, per unit of the verb's score given the arguments. With 0, queries compose as training does.
    """

    categories: tuple[str, ...] = tuple(CATEGORIES)
    loss: str = "logistic"
    weights_by_target: bool = True
    phrase_share: float = 0.5
    contexts: int = 6
    weight_range: float | None = 0.5
    polish: bool = True
    conjunct_share: float = 0.5
    verb_gate: float = 0.15

    def __post_init__(self) -> None:
        if not self.categories or not set(self.categories) <= CATEGORIES.keys():
            raise ValueError(f"categories must be a list of some of {tuple(CATEGORIES)}, not {self.categories!r}")
        object.__setattr__(self, "categories", tuple(name for name in CATEGORIES if name in self.categories))
        check_choice("loss", self.loss, ("hinge", "logistic"))
        check_boolean("weights_by_target", self.weights_by_target)
        check_boolean("polish", self.polish)
        check_number("phrase_share", self.phrase_share, 0, 1)
        check_integer("contexts", self.contexts, 0, int(MAX_TARGETS))
        if self.weight_range is not None:
            check_number("weight_range", self.weight_range, 0)
        check_number("conjunct_share", self.conjunct_share, 0)
        check_number("verb_gate", self.verb_gate, 0)

    def serialize(self) -> dict[str, object]:
        """Return the JSON values for a saved file. Fields that have their `LEGACY_DEFAULTS` value are omitted."""
        return {name: value for name, value in asdict(self).items() if (name, value) not in LEGACY_DEFAULTS.items()}

    def __setstate__(self, state: Mapping[str, object]) -> None:
        vars(self).update({**LEGACY_DEFAULTS, **state})


PAPER_OBJECTIVE = PasObjective(
    categories=("adj_arg1", "noun_arg1", "verb_arg12", "prep_arg12"),
    loss="hinge",
    weights_by_target=False,
    phrase_share=1,
    contexts=0,
    weight_range=None,
    polish=False,
    conjunct_share=0,
    verb_gate=0,
)
