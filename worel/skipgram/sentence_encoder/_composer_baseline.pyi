# The interface of every `_composer_*` module in this package.

from enum import IntEnum

import numpy as np

class ClauseFunction(IntEnum):
    AGENT = ...
    PATIENT = ...
    MODIFIER = ...
    OTHER = ...

class Composer:
    def __init__(self, vectors: np.ndarray, rotation_angle: float, overlap_exponent: float) -> None: ...
    def compose(
        self,
        tokens: np.ndarray,
        ends: np.ndarray,
        lemmas: np.ndarray,
        weights: np.ndarray,
        extra_rows: np.ndarray,
        extra_vectors: np.ndarray,
        role_weights: np.ndarray,
        clause_functions: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]: ...
