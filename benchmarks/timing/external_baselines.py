"""The baselines that are external programs. They accept only short paths, so they run in the scratch directory."""

import json
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

import numpy as np
from common import Settings, compute_all_scores
from gensim.models import KeyedVectors

from timing.inputs import CorpusCache, CorpusFiles
from timing.measure import Measurement, measure_program
from worel import DependencySkipGram, Sentence

PSGNSCC_FLAG_NAMES = {"vector_size": "size", "workers": "threads", "epochs": "iter", "min_count": "min-count"}
OUTPUT_NAME = "baseline.bin"


def train_psgnscc(executable: Path, corpora: CorpusCache, settings: Settings, dataset_directory: Path) -> Measurement:
    """Train with gensim's `settings`. The time includes writing the vectors, which the program always does."""
    flags: dict[str, object] = {
        PSGNSCC_FLAG_NAMES.get(name, name): value for name, value in settings.items() if name != "sg"
    }
    flags |= {
        "train": Path(corpora.get_text_path(corpora.full)).name,
        "batch-size": 2 * settings["window"] + 1,
        "C": 8,
        "T": 500_000,
    }
    run, vectors = _run_trainer(executable, corpora.directory, flags)
    return run | Measurement(vocab_size=len(vectors), scores=compute_all_scores(vectors, dataset_directory))


def train_word2vecf(executable: Path, corpora: CorpusCache, workers: int, dataset_directory: Path) -> Measurement:
    """Train one epoch with `DependencySkipGram`'s defaults. Writing the pairs and vocabularies is not timed."""
    model = DependencySkipGram()
    metadata = json.loads((prepare_word2vecf_input(corpora) / "metadata.json").read_text("utf-8"))
    flags = {
        "train": "pairs/pairs",
        "wvocab": "pairs/words",
        "cvocab": "pairs/contexts",
        "threads": workers,
        "size": model.vector_size,
        "negative": model.negative,
        "alpha": model.alpha,
        "iters": 1,
        # word2vecf's threshold is a fraction of the pairs, and worel's is a fraction of the tokens.
        "sample": model.sample * metadata["token_count"] / metadata["pair_count"],
    }
    run, vectors_by_index = _run_trainer(executable, corpora.directory, flags)
    words = metadata["words"]
    vectors = KeyedVectors(model.vector_size)
    vectors.add_vectors(words, vectors_by_index[map(str, range(len(words)))])
    return run | Measurement(vocab_size=len(vectors), scores=compute_all_scores(vectors, dataset_directory))


def prepare_word2vecf_input(corpora: CorpusCache) -> Path:
    """Return the directory of word2vecf's input files, writing them if they are missing."""
    return corpora.get_or_create("pairs", lambda directory: _write_pairs(corpora.full, directory))


def _run_trainer(executable: Path, directory: Path, flags: Mapping[str, object]) -> tuple[Measurement, KeyedVectors]:
    arguments: list[object] = [executable.resolve()]
    for name, value in {**flags, "output": OUTPUT_NAME, "binary": 1, "debug": 0}.items():
        arguments += [f"-{name}", value]
    run = measure_program(arguments, directory)
    vectors = KeyedVectors.load_word2vec_format(directory / OUTPUT_NAME, binary=True, unicode_errors="replace")
    (directory / OUTPUT_NAME).unlink()
    return run, vectors


def _write_pairs(source: CorpusFiles, directory: Path) -> None:
    """Write the model's words and contexts as indices, because word2vecf splits at spaces and truncates long keys."""
    directory.mkdir(exist_ok=True)
    model = DependencySkipGram(vector_size=1, min_count=source.min_count)
    model.build_vocab(source.open_corpus())
    word_to_index, context_to_index = model.wv.key_to_index, model.contexts.key_to_index
    context_counts = [0] * len(context_to_index)
    with open(directory / "pairs", "w") as file:
        for sentence in source.open_corpus():
            for word, context in _extract_pairs(sentence, word_to_index):
                if (context_index := context_to_index.get(context)) is not None:
                    context_counts[context_index] += 1
                    file.write(f"{word_to_index[word]} {context_index}\n")
    word_counts = [int(model.wv.get_vecattr(word, "count")) for word in word_to_index]
    token_count, pair_count = sum(word_counts), sum(context_counts)
    # Words keep their token counts, so that both programs subsample equally. word2vecf uses the sum of these counts as
    # the number of pairs, so a dummy word adds the difference.
    dummy_entry = (-1, max(pair_count - token_count, 0))
    np.savetxt(directory / "words", [dummy_entry, *enumerate(word_counts)], "%d")
    np.savetxt(directory / "contexts", list(enumerate(context_counts)), "%d")
    metadata = {"token_count": token_count, "pair_count": pair_count, "words": list(word_to_index)}
    (directory / "metadata.json").write_text(json.dumps(metadata), "utf-8")


def _extract_pairs(sentence: Sentence, vocabulary: Container[str]) -> Iterator[tuple[str, str]]:
    """Yield (word, context) pairs, with the context keys of `DependencySkipGram.contexts`."""
    arcs = list(zip(sentence.words, sentence.heads, sentence.roles, strict=True))
    prepositions = {head: word for word, head, role in arcs if role == "case"}
    for token_id, (word, head, role) in enumerate(arcs, 1):
        if head and word in vocabulary and (head_word := sentence.words[head - 1]) in vocabulary:
            label = f"prep_{prepositions[token_id]}" if prepositions.get(token_id) in vocabulary else role
            yield head_word, f"{word}/{label}"
            yield word, f"{head_word}/{label}^-1"
