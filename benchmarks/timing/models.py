"""Measures whole training calls of worel's and gensim's models, each in a new process."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import Settings, compute_all_scores
from gensim.models import Word2Vec

from timing.inputs import CorpusFiles
from timing.measure import Measurement, measure_in_subprocess
from worel import ConllCorpus, DependencySkipGram, PasModel, WoRel

WOREL_MODELS: dict[str, Callable[..., Word2Vec]] = {
    "WoRel.paper": WoRel.paper,
    "WoRel": WoRel,
    "WoRel.quick": WoRel.quick,
    "DependencySkipGram": DependencySkipGram,
    "PasModel": PasModel,
}


def open_model_corpus(model_name: str, source: CorpusFiles) -> ConllCorpus:
    return source.open_corpus("lemma" if model_name == "PasModel" else "form")


def measure_worel_training(
    model_name: str,
    source: CorpusFiles,
    settings: Settings,
    *,
    dataset_directory: Path | None = None,
    output_path: Path | None = None,
    repeats: int = 1,
) -> Measurement:
    train = partial(WOREL_MODELS[model_name], open_model_corpus(model_name, source), **settings)
    describe = partial(_save_and_describe, dataset_directory, output_path)
    return measure_in_subprocess(train, describe, blas_threads=int(settings["workers"]), repeats=repeats)


def measure_gensim_training(
    text_path: str, settings: Settings, *, dataset_directory: Path | None, output_path: Path | None, repeats: int
) -> Measurement:
    """gensim reads plain text through `corpus_file`, which is its fastest input."""
    train = partial(Word2Vec, corpus_file=text_path, **settings)
    return measure_in_subprocess(train, partial(_save_and_describe, dataset_directory, output_path), repeats=repeats)


def _save_and_describe(dataset_directory: Path | None, output_path: Path | None, model: Word2Vec) -> Measurement:
    if output_path and type(model) is Word2Vec:
        model.wv.save_word2vec_format(output_path, binary=True)
    elif output_path:
        model.save(output_path)
    return {
        "token_count": int(model.corpus_total_words),
        "vocab_size": len(model.wv),
        "training_seconds": model.total_train_time,
        "scores": compute_all_scores(model, dataset_directory) if dataset_directory else {},
    }
