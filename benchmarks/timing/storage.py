"""Times saving, loading, export and import."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from gensim.models import KeyedVectors, Word2Vec

import worel
from timing.context import BenchmarkContext
from timing.measure import measure_in_subprocess
from worel import WoRel
from worel.vectors.export import save_projector_format

TEXT_VOCAB_SIZE = 10_000


def time_storage(context: BenchmarkContext) -> None:
    """The default models of the full corpus, through the page cache. gensim's model has the same words but only two
    tables, so it is smaller. Text formats have the first 10,000 words.
    """
    with TemporaryDirectory(dir=context.scratch_directory) as directory:
        for model_name in ("WoRel", "PasModel"):
            _time_save_and_load(context, model_name, Path(directory))
        _time_export_and_import(context, WoRel.load(context.get_or_train_model("WoRel")), Path(directory))


def copy_word_vectors(
    model: Word2Vec, vocab_size: int | None = None, model_class: type[Word2Vec] = Word2Vec
) -> Word2Vec:
    """Return an untrained `model_class` with the first `vocab_size` words of `model` and their vectors."""
    counts = {word: int(model.wv.get_vecattr(word, "count")) for word in model.wv.index_to_key[:vocab_size]}
    copy = model_class(vector_size=model.vector_size, min_count=0)
    copy.build_vocab_from_freq(counts)
    copy.wv.vectors[:] = model.wv[copy.wv.index_to_key]
    return copy


def _time_save_and_load(context: BenchmarkContext, model_name: str, directory: Path) -> None:
    model = worel.load(context.get_or_train_model(model_name))
    worel_path, gensim_path = directory / "worel", str(directory / "gensim")
    baselines = {"gensim": partial(copy_word_vectors(model).save, gensim_path)}
    context.compare_calls(f"{model_name}.save", partial(model.save, worel_path), baselines)
    for name, mmap in (("load", None), ("load with mmap", "r")):
        run = measure_in_subprocess(partial(worel.load, worel_path, mmap=mmap), repeats=context.repeats)
        gensim_run = measure_in_subprocess(partial(Word2Vec.load, gensim_path, mmap=mmap), repeats=context.repeats)
        context.report.add_row(f"{model_name}.{name}", run, {"gensim": gensim_run})


def _time_export_and_import(context: BenchmarkContext, model: WoRel, directory: Path) -> None:
    small_model = copy_word_vectors(model, TEXT_VOCAB_SIZE, WoRel)
    for name, source_model, binary in (("binary", model, True), ("text", small_model, False)):
        worel_path, gensim_path = str(directory / f"worel-{name}"), str(directory / f"gensim-{name}")
        # The method of the base class, whatever `wv` overrides.
        gensim_export = partial(KeyedVectors.save_word2vec_format, source_model.wv, gensim_path, binary=binary)
        export = partial(source_model.save_word2vec_format, worel_path, binary=binary)
        context.compare_calls(f"Export, {name}", export, {"gensim": gensim_export})
        load = partial(KeyedVectors.load_word2vec_format, worel_path, binary=binary)
        context.compare_calls(f"Import, {name} (gensim's code)", load)

    gensim_export = partial(KeyedVectors.save_word2vec_format, small_model.wv, str(directory / "gensim-text"))
    export = partial(save_projector_format, small_model.wv, directory)
    context.compare_calls("Export, projector", export, {"gensim, text": gensim_export})
    warm_start = partial(copy_word_vectors(model, model_class=WoRel).warm_start, model.wv)
    context.compare_calls("warm_start, all words", warm_start)
