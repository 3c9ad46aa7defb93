"""Times whole training calls. worel's times include reading CoNLL-U; the baselines get preprocessed input."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from common import PAPER_GENSIM, TUNED_GENSIM, Settings

from timing import external_baselines
from timing.context import BenchmarkContext
from timing.measure import Measurement, estimate_serial_seconds, measure_interleaved
from timing.models import measure_worel_training

GENSIM_DEFAULTS: Settings = {"vector_size": 100, "window": 5, "negative": 5, "sample": 1e-3, "epochs": 5}
TENFOLD_RUN_NAMES = ("once", "ten times", "large vocabulary")


def prepare_inputs(context: BenchmarkContext) -> None:
    """Writes the derived corpora that are not in the scratch directory yet."""
    corpora = context.corpora
    sources = [corpora.concatenated, *map(corpora.get_compressed, ("gz", "xz")), corpora.large_vocabulary]
    text_paths = [corpora.get_text_path(source) for source in (corpora.small, corpora.medium, corpora.full)]
    if context.options.word2vecf:
        external_baselines.prepare_word2vecf_input(corpora)
    print(f"{sum(len(source.files) for source in sources) + len(text_paths)} files are ready.")


def time_paper_settings(context: BenchmarkContext) -> None:
    """One epoch of the full corpus at the paper's settings: 300 dimensions, window 10, negative 10, no subsampling.
    All models have two workers. The serial fraction is the part of the CPU time during which the other core was idle.
    """
    source = context.corpora.full
    baselines = _add_baseline_row(context, "gensim", context.train_gensim(source, **PAPER_GENSIM))
    if executable := context.options.psgnscc:
        settings = PAPER_GENSIM | {"workers": 2}
        train = partial(
            external_baselines.train_psgnscc, executable, context.corpora, settings, context.dataset_directory
        )
        baselines |= _add_baseline_row(context, "pSGNScc", context.train_baseline("pSGNScc", source, settings, train))
    else:
        context.report.add_note("pSGNScc is skipped: --psgnscc is not set.")
    _add_model_row(context, "WoRel.paper", context.train_worel("WoRel.paper", source, epochs=1), baselines)


def time_thread_scaling(context: BenchmarkContext) -> None:
    """`WoRel.paper` for one epoch of the full corpus: medians of interleaved runs. Two processes with one worker each
    share no state, so their time per run is the upper bound on what this machine's second core can add.
    """

    def measure_training(workers: int) -> Measurement:
        return measure_worel_training("WoRel.paper", context.corpora.full, {"workers": workers, "epochs": 1})

    def measure_two_processes() -> Measurement:
        with ThreadPoolExecutor(2) as executor:
            runs_per_second = sum(1 / run["seconds"] for run in executor.map(measure_training, (1, 1)))
        return {"seconds": 1 / runs_per_second}

    measures = [partial(measure_training, 1), partial(measure_training, 2), measure_two_processes]
    one_worker, two_workers, two_processes = measure_interleaved(measures, context.repeats)
    context.report.add_row("One worker", one_worker)
    context.report.add_row("Two workers", two_workers, {"one worker": one_worker})
    context.report.add_row("Two processes", two_processes, {"one worker": one_worker})


def time_gensim_settings(context: BenchmarkContext) -> None:
    """The full corpus with two workers, at gensim's default sizes:
    100 dimensions, window 5, negative 5, sample 1e-3 and 5 epochs, as skip-gram.
    """
    source = context.corpora.full
    baselines = _add_baseline_row(context, "gensim", context.train_gensim(source, sg=1, **GENSIM_DEFAULTS))
    for model_name in ("WoRel.paper", "WoRel"):
        _add_model_row(context, model_name, context.train_worel(model_name, source, **GENSIM_DEFAULTS), baselines)


def time_dependency_skip_gram(context: BenchmarkContext) -> None:
    """One epoch of the full corpus with two workers, and the same words, contexts, sizes and subsampling."""
    source = context.corpora.full
    baselines = {}
    if executable := context.options.word2vecf:
        train = partial(external_baselines.train_word2vecf, executable, context.corpora, 2, context.dataset_directory)
        baselines = _add_baseline_row(context, "word2vecf", context.train_baseline("word2vecf", source, {}, train))
    else:
        context.report.add_note("word2vecf is skipped: --word2vecf is not set.")
    run = context.train_worel("DependencySkipGram", source, epochs=1)
    _add_model_row(context, "DependencySkipGram", run, baselines)


def time_default_settings(context: BenchmarkContext) -> None:
    """Each model at its defaults, on the full corpus with two workers. `PasModel` reads lemmas.
    Tuned gensim is skip-gram with 300 dimensions, window 5, negative 5, sample 1e-4 and 5 epochs.
    """
    source = context.corpora.full
    vectors_path = context.scratch_directory / "skip-gram-5.bin"  # the name that `tables.py --keep` reuses
    gensim_run = context.train_gensim(source, output_path=vectors_path, **TUNED_GENSIM)
    baselines = _add_baseline_row(context, "tuned gensim", gensim_run)
    for model_name in ("WoRel", "WoRel.quick", "PasModel"):
        _add_model_row(context, model_name, context.train_worel(model_name, source), baselines)


def time_small_corpus(context: BenchmarkContext) -> None:
    """20,000 tokens of the treebank: the fastest of several runs, excluding imports.
    Equal settings are gensim's default sizes.
    """
    source = context.corpora.small
    for workers in (1, 2):
        baselines = {"gensim, sg=1": context.train_gensim(source, workers, sg=1)}
        for model_name in ("WoRel.paper", "WoRel"):
            run = context.train_worel(model_name, source, workers, **GENSIM_DEFAULTS)
            context.report.add_row(f"{model_name}, equal settings, workers={workers}", run, baselines)
        baselines["gensim's defaults"] = context.train_gensim(source, workers)
        for model_name in ("WoRel", "DependencySkipGram", "PasModel"):
            run = context.train_worel(model_name, source, workers)
            context.report.add_row(f"{model_name}, default settings, workers={workers}", run, baselines)


def time_settings_grid(context: BenchmarkContext) -> None:
    """One epoch of the first million tokens, with gensim's default window, negative and sample."""
    source = context.corpora.medium
    for vector_size in context.options.dimensions:
        settings = GENSIM_DEFAULTS | {"vector_size": vector_size, "epochs": 1}
        for model_name in ("WoRel.paper", "WoRel", "DependencySkipGram", "PasModel"):
            one_worker_seconds = context.train_worel(model_name, source, 1, **settings)["seconds"]
            for workers in (1, 2):
                run = context.train_worel(model_name, source, workers, **settings)
                baselines = {"gensim": context.train_gensim(source, workers, sg=1, **settings)}
                speedup = f"{one_worker_seconds / run['seconds']:.2f}x" if workers > 1 else ""
                name = f"{model_name}, {vector_size} dimensions, workers={workers}"
                context.report.add_row(name, run, baselines, {"Against one worker": speedup})


def time_tenfold_corpus(context: BenchmarkContext) -> None:
    """One epoch with two workers. "Ten times" lists the files ten times, with ten times the `min_count`, so that the
    vocabulary is equal. "Large vocabulary" is ten copies with different rare words, for a vocabulary of 300,000.
    """
    sources = (context.corpora.full, context.corpora.tenfold, context.corpora.large_vocabulary)
    for model_name in context.options.tenfold:
        for run_name, source in zip(TENFOLD_RUN_NAMES, sources, strict=True):
            _add_model_row(context, f"{model_name}, {run_name}", context.train_worel(model_name, source, epochs=1))


def _add_baseline_row(context: BenchmarkContext, name: str, run: Measurement) -> dict[str, Measurement]:
    """Add the baseline's row, and return it as the `baselines` argument for later rows."""
    context.report.add_row(name, run, extra_cells=_format_training_cells(run, serial_fraction=""))
    return {name: run}


def _add_model_row(
    context: BenchmarkContext, name: str, run: Measurement, baselines: dict[str, Measurement] | None = None
) -> None:
    serial_fraction = f"{estimate_serial_seconds(run) / run['cpu_seconds']:.1%}"
    context.report.add_row(name, run, baselines, _format_training_cells(run, serial_fraction))


def _format_training_cells(run: Measurement, serial_fraction: str) -> dict[str, object]:
    return {"Serial fraction": serial_fraction, "Words": f"{run['vocab_size']:,}", **run["scores"]}
