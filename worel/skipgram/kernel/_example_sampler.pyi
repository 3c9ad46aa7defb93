import numpy as np

from worel.corpus._corpus_view import CorpusView
from worel.counting._hash_table import KeyTable

class ExampleSampler:
    def __init__(
        self,
        sentences: CorpusView,
        context_table: KeyTable,
        keep_probabilities: np.ndarray,
        window: int,
        shrink_windows: bool,
        includes_single_words: bool,
        phrase_probability: float,
    ) -> None: ...
