from collections.abc import Sequence
from typing import Generic, TypeVar, overload

import numpy as np

from worel.corpus._token_buffer import TokenBuffer
from worel.corpus.sentence import Sentence
from worel.parser._words import SentenceSink

_Output = TypeVar("_Output")

class AnnotationNames:
    def __init__(self, tags: Sequence[str], fine_tags: Sequence[str], labels: Sequence[str]) -> None: ...

class SentenceWriter(SentenceSink, Generic[_Output]):
    sentences: list[_Output]
    @overload
    def __init__(self: SentenceWriter[Sentence], names: AnnotationNames) -> None: ...
    @overload
    def __init__(self: SentenceWriter[list[str]], names: None) -> None: ...

class TokenBufferWriter(SentenceSink):
    def __init__(self, names: AnnotationNames | None, tokens: TokenBuffer, unparsed_role: str = "") -> None: ...
    def get_item_ends(self) -> np.ndarray: ...

class ConlluWriter(SentenceSink):
    sentence_count: int
    word_count: int
    def __init__(self, names: AnnotationNames) -> None: ...
    def get_bytes(self) -> bytes: ...
