"""Times corpus reading and vocabulary building."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

import conllu
import smart_open
from gensim.models import Word2Vec

from timing.context import BenchmarkContext
from timing.inputs import limit_tokens
from timing.measure import Measurement, measure_call, measure_in_subprocess, measure_interleaved
from timing.models import WOREL_MODELS, open_model_corpus
from worel import ConllCorpus, Sentence, WoRel

if TYPE_CHECKING:
    from spacy.tokens import Doc

SAMPLE_TOKEN_COUNT = 200_000


def time_reading(context: BenchmarkContext) -> None:
    """Reading and counting words (`scan_vocab`). The medium corpus is the first million tokens of the full corpus.
    The `conllu` package reads 200,000 tokens of the same file on one core, and its time is scaled to the input.
    The times for files are medians of interleaved runs.
    """
    _time_files(context)
    _time_objects(context)


def time_build_vocab(context: BenchmarkContext) -> None:
    """`build_vocab` on the full corpus at 300 dimensions, including reading. gensim reads plain text on one core."""
    source = context.corpora.full
    text_path = context.corpora.get_text_path(source)
    gensim_run = measure_in_subprocess(partial(_build_vocab, Word2Vec, corpus_file=text_path))
    for model_name in ("WoRel.paper", "WoRel", "DependencySkipGram", "PasModel"):
        for workers in (1, 2):
            create_model = partial(WOREL_MODELS[model_name], workers=workers)
            build = partial(_build_vocab, create_model, corpus_iterable=open_model_corpus(model_name, source))
            run = measure_in_subprocess(build, blas_threads=workers)
            context.report.add_row(f"{model_name}, workers={workers}", run, {"gensim": gensim_run})


def _time_files(context: BenchmarkContext) -> None:
    corpora = context.corpora
    file_lists = {
        "Treebank": corpora.small.files,
        "Full corpus": corpora.full.files,
        "Full corpus as one file": corpora.concatenated.files,
    }
    for extension in ("gz", "xz"):
        files = corpora.get_compressed(extension).files
        file_lists[f"Medium corpus as .{extension}"] = files
        file_lists[f"Medium corpus as .{extension}, listed twice"] = files * 2
    for name, files in file_lists.items():
        corpus = ConllCorpus(files, lowercase=True)
        calls = [partial(_count_with_conllu, files[0]), *(partial(_scan_vocab, corpus, workers) for workers in (1, 2))]
        measures = [partial(measure_in_subprocess, call, _describe_token_count, repeats=2) for call in calls]
        conllu_run, *runs = measure_interleaved(measures, context.repeats)
        for workers, run in enumerate(runs, 1):
            _add_row(context, f"{name}, workers={workers}", run, "conllu", conllu_run)


def _time_objects(context: BenchmarkContext) -> None:
    source = context.corpora.medium
    run = measure_call(lambda: deque(source.open_corpus(), maxlen=0), context.repeats)
    run["token_count"] = sum(map(len, source.open_corpus()))
    conllu_run = measure_in_subprocess(partial(_count_with_conllu, source.files[0]), _describe_token_count)
    _add_row(context, "Iterating over the medium corpus", run, "conllu", conllu_run)

    sentences = source.read_sentences(SAMPLE_TOKEN_COUNT)
    word_lists = [sentence.words for sentence in sentences]
    gensim_run = measure_call(lambda: Word2Vec().scan_vocab(word_lists), context.repeats)
    gensim_run["token_count"] = sum(map(len, sentences))
    for name, objects in (
        ("Sentence", sentences),
        ("conllu.TokenList", _read_token_lists(source.files[0])),
        ("spaCy Doc", _convert_to_docs(sentences)),
    ):
        run = measure_call(partial(_scan_vocab, objects, 1), context.repeats)
        run["token_count"] = gensim_run["token_count"]
        _add_row(context, f"A list of {name}", run, "gensim, words only", gensim_run)


def _add_row(context: BenchmarkContext, name: str, run: Measurement, baseline: str, baseline_run: Measurement) -> None:
    """Add a row, with the baseline's time scaled to the same number of tokens."""
    scaled_run = Measurement(seconds=baseline_run["seconds"] * run["token_count"] / baseline_run["token_count"])
    cells = {"Million tokens per second": f"{run['token_count'] / run['seconds'] / 1e6:.2f}"}
    context.report.add_row(name, run, {baseline: scaled_run}, cells)


def _scan_vocab(sentences: Iterable[object], workers: int) -> int:
    token_count, _ = WoRel.paper(workers=workers).scan_vocab(sentences)
    return token_count


def _build_vocab(create_model: Callable[..., Word2Vec], **corpus_argument: object) -> None:
    create_model(vector_size=300).build_vocab(**corpus_argument)


def _describe_token_count(token_count: int) -> Measurement:
    return {"token_count": int(token_count)}


def _count_with_conllu(path: str) -> int:
    with smart_open.open(path, encoding="utf-8") as file:
        sentences = limit_tokens(conllu.parse_incr(file), SAMPLE_TOKEN_COUNT)
        return Counter(token["form"].lower() for sentence in sentences for token in sentence).total()


def _read_token_lists(path: str) -> list[conllu.TokenList]:
    with open(path, encoding="utf-8") as file:
        return list(limit_tokens(conllu.parse_incr(file), SAMPLE_TOKEN_COUNT))


def _convert_to_docs(sentences: list[Sentence]) -> list["Doc"]:
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

    vocab = Vocab()
    docs = []
    for sentence in sentences:
        # In spaCy, heads count from 0 and a root is its own head.
        heads = [head - 1 if head else index for index, head in enumerate(sentence.heads)]
        docs.append(Doc(vocab, sentence.words, heads=heads, deps=sentence.roles))
    return docs
