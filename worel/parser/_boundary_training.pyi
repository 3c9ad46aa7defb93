from collections.abc import Container

import numpy as np

class BoundaryTrainer:
    weights: np.ndarray
    def __init__(self, learning_rate: float) -> None: ...
    def train_tokens(self, paragraph: str, token_starts: Container[int]) -> float: ...
    def train_sentences(
        self,
        forms: list[str],
        sentence_starts: Container[int],
        spaces_after: list[bool] | None = None,
        is_unpunctuated: bool = False,
    ) -> float: ...
