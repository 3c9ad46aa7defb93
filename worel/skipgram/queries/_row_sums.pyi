import numpy as np

def compute_row_cosines(vectors: np.ndarray, rows: np.ndarray, query: np.ndarray) -> np.ndarray: ...
def add_softmax_mean(
    total: np.ndarray,
    scale: float,
    vectors: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    reference: np.ndarray,
    excluded_row: int,
    other_excluded_row: int,
) -> None: ...
def compute_mean_direction(
    vectors: np.ndarray, rows: np.ndarray, excluded_row: int, other_excluded_row: int
) -> tuple[np.ndarray, int]: ...
