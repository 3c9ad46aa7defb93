"""What a skip-gram model predicts, and how its vectors are post-processed."""

from dataclasses import dataclass, fields

from worel.pickling import PickledByPublicName
from worel.validation import check_boolean, check_number

FRACTION_FIELDS = ("phrase_share", "rare_boost", "whitening")
MAX_WEIGHT = 100


@dataclass(frozen=True)
class Objective(PickledByPublicName):
    """The training objective. The defaults are those of `WoRel`.

    Attributes:
        windows: Whether the words in the window are predicted.
        arc_weight: The weight of a dependency context, relative to 1 for a word in the window.
        words_alone: Whether every word is also a training example by itself, and not only where it has no head.
        phrase_share: The probability that an arc is trained as a phrase in an epoch.
        noise_per_context: Whether `negative` samples are drawn per true context, and not per example.
        noise_reuse: The number of consecutive minibatches, of four examples each, that share their negative samples.
        rare_boost: A row's learning rate is proportional to its count to the power of minus this.
        lemma_share: The weight with which post-processing adds the mean vector of a word's lemma.
        subword_share: The weight with which it adds the mean input vector of the word's character n-grams.
        whitening: The strength of the whitening in post-processing, from 0 to 1.
        usage: Whether the model keeps statistics of the corpus's lemmas, parts of speech and phrases, for its queries
            and for post-processing.
    """

    windows: bool = True
    arc_weight: float = 2.0
    words_alone: bool = True
    phrase_share: float = 0.3
    noise_per_context: bool = False
    noise_reuse: int = 3
    rare_boost: float = 0.2
    lemma_share: float = 0.5
    subword_share: float = 1.0
    whitening: float = 0.3
    usage: bool = True

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is bool:
                check_boolean(field.name, value)
            else:
                check_number(field.name, value, 0, 1 if field.name in FRACTION_FIELDS else MAX_WEIGHT)
        if not (self.windows or self.arc_weight):
            raise ValueError("with windows=False and arc_weight=0 there is nothing to predict")

    @property
    def has_postprocessing(self) -> bool:
        """Whether the vectors are changed after the last epoch."""
        return bool(self.lemma_share or self.subword_share or self.whitening)


PAPER_OBJECTIVE = Objective(
    arc_weight=0,
    words_alone=False,
    phrase_share=1,
    noise_reuse=1,
    rare_boost=0,
    lemma_share=0,
    subword_share=0,
    whitening=0,
    usage=False,
)
