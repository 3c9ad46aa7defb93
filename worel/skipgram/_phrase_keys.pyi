import numpy as np

from worel.corpus._corpus_view import CorpusView
from worel.counting._hash_table import KeyTable

ROW_BITS: int

def extract_phrase_keys(sentences: CorpusView, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]: ...
def sample_contexts(
    sentences: CorpusView,
    start: int,
    stop: int,
    phrase_table: KeyTable,
    keep_probabilities: np.ndarray,
    reservoirs: np.ndarray,
    contexts: np.ndarray,
) -> None: ...
