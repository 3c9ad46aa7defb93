from collections.abc import Iterable, Sequence

import numpy as np

from worel.parser._rules import EditTable
from worel.parser._words import SentenceSink

class SegmentationModel:
    def __init__(self, weights: np.ndarray, multiword_edits: EditTable) -> None: ...

class Segmenter:
    def __init__(self, model: SegmentationModel | None, sink: SentenceSink) -> None: ...
    def add_items(self, items: Iterable[str | Sequence[str]]) -> None: ...
