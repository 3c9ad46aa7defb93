from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from worel.parser._words import SentenceSink

LEVEL_COUNT: int
FORM_BYTE_LIMIT: int
APPENDED_BYTE_LIMIT: int

class LemmaCasing(IntEnum):
    KEEP = ...
    TO_LOWER = ...
    CAPITALIZE = ...

class EditTable:
    def __init__(self, keys: np.ndarray, values: np.ndarray, edits: Iterable[tuple[int, str]]) -> None: ...

class LemmaRules:
    def __init__(self, edits: EditTable, casing_keys: np.ndarray, casings: np.ndarray) -> None: ...

class Lemmatizer(SentenceSink):
    def __init__(self, rules: LemmaRules, sink: SentenceSink) -> None: ...

def compute_rule_keys(word_features: np.ndarray, contexts: np.ndarray, is_casing: bool = False) -> np.ndarray: ...
