"""A spaCy pipeline that turns paragraphs into CoNLL-U."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import spacy
import xxhash
from spacy.language import Language
from spacy.tokens import Doc
from threadpoolctl import threadpool_limits

from worel.corpus.spacy_trees import convert_sentences
from worel.parser.parser import ConlluBatch
from worel.parsing.spacy_optimizations import optimize_pipeline

# Increase it whenever the same pipeline would give other CoNLL-U, as after a change to the conversion to UD.
_OUTPUT_VERSION = 2
# In paragraphs: enough to amortize the cost of each parser step, and few enough to fit the CPU cache.
_BATCH_SIZE = 32
# A pipeline interns every word that it sees. Reloading it after this many bounds its memory.
_MAX_NEW_STRING_COUNT = 500_000
# spaCy's tokenizer takes quadratic time on an unbroken run of punctuation.
_MAX_SYMBOL_RUN_LENGTH = 100
_SYMBOL_RUN = re.compile(rf"(?:[^\w\s]|_){{{_MAX_SYMBOL_RUN_LENGTH}}}(?=\S)")
_HASH_BLOCK_BYTES = 1 << 20


class SpacyPipeline:
    """A loaded and optimized pipeline. It is not thread-safe.

    Attributes:
        fingerprint: A hash of everything that determines the output: settings, tokenizer, rules and weights.

    Raises:
        FileNotFoundError: `model` is neither an installed package nor a directory.
        ValueError: The pipeline has no dependency parser.
    """

    def __init__(self, model: str) -> None:
        nlp = _load_pipeline(model)
        self.fingerprint = _compute_fingerprint(nlp)
        self._nlp = optimize_pipeline(nlp)
        self._max_string_count = len(nlp.vocab.strings) + _MAX_NEW_STRING_COUNT

    @property
    def needs_reload(self) -> bool:
        """Whether the pipeline's string store has outgrown its limit."""
        return len(self._nlp.vocab.strings) > self._max_string_count

    def parse_documents(self, documents: Sequence[Sequence[str]]) -> Iterator[ConlluBatch]:
        """Yield the CoNLL-U of each list of paragraphs. They are parsed together, since short ones batch poorly."""
        paragraph_texts = iter(self._parse_paragraphs(list(chain.from_iterable(documents))))
        for document in documents:
            text = "".join(islice(paragraph_texts, len(document)))
            sentence_count = text.count("\n\n")
            yield ConlluBatch(text.encode(), sentence_count, text.count("\n") - sentence_count)

    def _parse_paragraphs(self, paragraphs: Sequence[str]) -> list[str]:
        # A batch takes as many steps as its longest paragraph, so similar lengths are batched together.
        order = sorted(range(len(paragraphs)), key=lambda index: len(paragraphs[index]))
        texts = (_SYMBOL_RUN.sub(r"\g<0> ", paragraphs[index]) for index in order)
        results = [""] * len(paragraphs)
        with threadpool_limits(1):  # the workers already occupy every core
            for index, doc in zip(order, self._nlp.pipe(texts, batch_size=_BATCH_SIZE), strict=True):
                results[index] = _format_conllu(doc)
        return results


def _load_pipeline(model: str) -> Language:
    try:
        nlp = spacy.load(model)
    except OSError as error:
        if "[E050]" not in str(error):
            raise
        message = f"the model {model!r} is not a saved parser, an installed spaCy pipeline or a pipeline's directory"
        if re.fullmatch(r"\w+", model):
            message += f"; install it with: python -m spacy download {shlex.quote(model)}"
        raise FileNotFoundError(message) from None
    if not nlp("This is a test.").has_annotation("DEP"):
        raise ValueError(f"the spaCy pipeline {model!r} has no dependency parser, only {nlp.pipe_names}")
    return nlp


def _compute_fingerprint(nlp: Language) -> str:
    """Hash the files that `nlp` was loaded from. `Language.to_bytes` would skip a component that has only `to_disk`."""
    digest = xxhash.xxh3_64(repr([_OUTPUT_VERSION, nlp.meta["name"], nlp.meta["version"], nlp.pipe_names]).encode())
    directory = Path(nlp.path)
    for name in ("config.cfg", "tokenizer", "vocab", *nlp.pipe_names):
        for path in [directory / name, *sorted((directory / name).rglob("[!.]*"))]:
            # strings.json lists the words that the pipeline had seen when it was saved.
            if path.is_file() and path.name != "strings.json":
                digest.update(path.relative_to(directory).as_posix().encode())
                with path.open("rb") as file:
                    while block := file.read(_HASH_BLOCK_BYTES):
                        digest.update(block)
    return digest.hexdigest()


def _format_conllu(doc: Doc) -> str:
    lines = []
    for sentence, tokens in convert_sentences(doc):
        tags = sentence.tags or ["_"] * len(sentence)
        rows = zip(sentence, tokens, tags, sentence.heads, sentence.roles, strict=True)
        for token_id, (word, token, tag, head, role) in enumerate(rows, 1):
            lines.append(
                f"{token_id}\t{word}\t{token.lemma_ or '_'}\t{tag}\t{token.tag_ or '_'}\t_\t{head}\t{role}\t_\t_\n"
            )
        lines.append("\n")
    return "".join(lines)
