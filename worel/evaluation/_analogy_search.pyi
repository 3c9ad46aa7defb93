import numpy as np

def update_predictions(
    positive_terms: np.ndarray,
    negative_terms: np.ndarray,
    candidate_rows: np.ndarray,
    query_indices: np.ndarray,
    query_rows: np.ndarray,
    active_questions: np.ndarray,
    best_scores: np.ndarray,
    predictions: np.ndarray,
) -> None: ...
