import numpy as np

ADJACENCY_ROW: int

class CorpusView:
    tokens: np.ndarray
    size: int
    word_count: int
    role_count: int
    def __init__(
        self,
        tokens: np.ndarray,
        word_rows: np.ndarray,
        role_rows: np.ndarray,
        word_count: int,
        role_count: int,
        marker_role: int = -1,
    ) -> None: ...
