import numpy as np

from worel.pas._extractor import StructureExtractor

BATCH_SIZE: int
MAX_BAG_SIZE: int
MAX_TARGETS: int
CONTEXT_GROUP: int
GROUP_COUNT: int
FIRST_PREDICTION_WEIGHT: int
CONTEXT_WEIGHT: int
WEIGHT_ROW_COUNT: int

_Sum = tuple[list[tuple[int, int, float]], bool]
_Prediction = tuple[int, list[int]]
_Batch = tuple[list[int], int, list[_Sum], list[list[_Prediction]]]

class PasBatchBuilder:
    def __init__(
        self,
        extractor: StructureExtractor,
        keep_probabilities: np.ndarray,
        phrase_keys: np.ndarray,
        phrase_rows: np.ndarray,
        *,
        composes: bool,
        has_tanh: bool,
        bag_of_words: bool,
        weights_by_target: bool,
        phrase_probability: float,
        context_count: int,
        window: int,
        shrink_windows: bool,
    ) -> None: ...
    def build_batches(self, start: int, stop: int, seed: int) -> list[_Batch]: ...
