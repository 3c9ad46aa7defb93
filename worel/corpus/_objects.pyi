from collections.abc import Callable, Iterable, Iterator

import numpy as np
from conllu import TokenList

from worel.corpus._token_buffer import SentenceBuffer, TokenBuffer
from worel.corpus.sentence import Sentence

def add_sentence(buffer: TokenBuffer, sentence_buffer: SentenceBuffer, sentence: Sentence, use_lemma: bool) -> None: ...
def convert_token_list(tokens: TokenList) -> Sentence: ...
def decode_sentences(
    tokens: np.ndarray, entries: list[tuple[str, str, str]], role_labels: list[str]
) -> Iterator[Sentence]: ...
def copy_tokens(tokens: Iterable[object], convert_token: Callable[[object], str]) -> list[str]: ...
