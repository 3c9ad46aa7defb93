"""`worel train`."""

import dataclasses
import inspect
import json
import os
import signal
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, TypedDict, cast

import click

import worel
from worel.cli.errors import EXIT_USAGE, CliError
from worel.cli.options import (
    LocalPath,
    check_output,
    get_explicit_options,
    output_option,
    overwrite_option,
    quiet_option,
)

if TYPE_CHECKING:
    from worel.corpus.file_corpus import FileCorpus
    from worel.corpus.text_reader import LineMode
    from worel.models.base import TreeModel

Options = dict[str, object]


class CorpusOptions(TypedDict, total=False):
    """The options that are arguments of both `ConllCorpus` and `TextCorpus`."""

    field: str
    lowercase: bool
    encoding: str
    on_error: str


MODEL_CLASS_NAMES = {"worel": "WoRel", "dependency": "DependencySkipGram", "pas": "PasModel"}
CORPUS_OPTION_NAMES = tuple(CorpusOptions.__annotations__)
# A model does not remember these, so each run has its own.
INPUT_OPTION_NAMES = ("encoding", "on_error", "lines")
# The settings that may differ from those of the model that --from names.
MUTABLE_SETTINGS = frozenset(
    {"epochs", "alpha", "min_alpha", "min_count", "max_vocab_size", "max_final_vocab", "sample", "negative"}
    | {"ns_exponent", "window", "shrink_windows", "batch_words", "seed", "workers", "comment", "parser"}
)
PYTHON_LITERALS = {"True": True, "False": False, "None": None, "none": None}
# The user attribute that saves a run's options in its checkpoint, so that --resume reads the corpus in the same way.
OPTIONS_ATTRIBUTE = "command_options"


def _parse_settings(ctx: click.Context, param: click.Parameter, assignments: tuple[str, ...]) -> Options:
    """Parse each NAME=VALUE of --set. A value is a Python literal such as None, or JSON, or else a string."""
    settings: Options = {}
    for assignment in assignments:
        name, separator, text = assignment.partition("=")
        if not name or not separator:
            raise click.BadParameter(f"{assignment!r} is not NAME=VALUE.")
        try:
            settings[name] = json.loads(text)
        except ValueError:
            settings[name] = PYTHON_LITERALS.get(text, text)
    return settings


def _parse_composition(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    return None if text in ("none", "None") else text


@click.command(short_help="Train a model on raw text or CoNLL-U.")
@click.argument("sources", nargs=-1, required=True, type=click.Path(readable=False))
@output_option("The model file.")
@click.option(
    "--model", type=click.Choice(list(MODEL_CLASS_NAMES)), help="WoRel (default), DependencySkipGram or PasModel."
)
@click.option(
    "--from",
    "base_model",
    metavar="MODEL",
    type=click.Path(readable=False),
    help="Extend this model's vocabulary and continue to train it, with its field, casing and parser.",
)
@click.option("--preset", type=click.Choice(["quick", "paper"]), help="One epoch, or the paper's settings.")
@click.option(
    "--parser",
    metavar="en|PATH|none",
    help="The built-in parser, a saved one, or none to only tokenize.  [default: en for raw text]",
)
@click.option(
    "--lines",
    type=click.Choice(["auto", "paragraphs", "wrapped"]),
    help="Whether a line break in raw text ends a paragraph, or is only wrapping.  [default: auto]",
)
@click.option("--lowercase", is_flag=True, help="Lower-case the words.")
@click.option(
    "--field",
    type=click.Choice(["form", "lemma"]),
    help="Whether the words are forms or lemmas.  [default: form; for pas, lemma]",
)
@click.option("--encoding", help="The corpus's text encoding.  [default: utf-8]")
@click.option("--on-error", type=click.Choice(["raise", "skip"]), help="Stop at invalid input (default), or skip it.")
@click.option("--vector-size", type=int, help="The number of dimensions.")
@click.option("--epochs", type=int, help="The number of passes over the corpus.")
@click.option("--min-count", type=int, help="The minimum count of a word in the vocabulary.")
@click.option("--max-final-vocab", type=int, help="The maximum vocabulary size.")
@click.option("--window", type=int, help="The maximum context size on each side.")
@click.option("--negative", type=int, help="The number of negative samples.")
@click.option("--alpha", type=float, help="The initial learning rate.")
@click.option("--sample", type=float, help="The threshold for subsampling frequent words.")
@click.option(
    "--composition",
    callback=_parse_composition,
    help="For worel: gate, scalar, matrix. For pas: add_l, add_nl, wadd_l, wadd_nl, none.",
)
@click.option("--seed", type=int, help="The random seed. With one worker, training is deterministic.")
@click.option(
    "--set",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_parse_settings,
    help="Any other argument of the model or field of its objective, as in --set whitening=0.",
)
@click.option("--workers", type=click.IntRange(1, 1024), help="The number of threads.  [default: one per core]")
@click.option("--checkpoint", type=LocalPath(), help="The checkpoint file.  [default: OUTPUT.checkpoint]")
@click.option("--resume", is_flag=True, help="Resume from the checkpoint, with its settings.")
@overwrite_option
@quiet_option
def train(
    sources: tuple[str, ...],
    output: str,
    base_model: str | None,
    workers: int | None,
    checkpoint: str | None,
    resume: bool,
    overwrite: bool,
    quiet: bool,
    **options: object,
) -> None:
    """Train a model. Omitted settings have the model's own defaults.

    SOURCES are files, directories, globs or URLs, compressed or not, of either raw text or CoNLL-U. A directory that
    has CoNLL-U files is read as CoNLL-U. So is a pipe, unless --parser or --lines is given.
    """
    from worel.corpus.format_detection import is_parsed_source
    from worel.corpus.language_check import LanguageError
    from worel.corpus.text_reader import resolve_text_sources
    from worel.utils.sources import get_display_name

    options = _collect_options(options)
    checkpoint_path = checkpoint or f"{output}.checkpoint"
    is_parsed = is_parsed_source(sources)
    input_files = worel.ConllCorpus(sources).files if is_parsed else resolve_text_sources(sources)
    _check_regular_file(output)
    check_output(output, overwrite, input_files)
    _check_checkpoint(checkpoint_path, output, resume, [*input_files, base_model] if base_model else input_files)
    if base_model is not None:
        options["from"] = os.path.basename(get_display_name(base_model))  # a model file holds no local path

    if resume:
        model = _load_checkpoint(checkpoint_path, options)
    else:
        model = _create_model(options) if base_model is None else _load_base_model(base_model, options)
    model.workers = workers or model.workers
    model.progress = False if quiet else None
    file_corpus = _open_corpus(input_files, is_parsed, model, resume)

    previous_seconds = 0 if resume else model.total_train_time
    install_signal_handlers()
    try:
        corpus = model.read_corpus(file_corpus)  # once, because an input may be a pipe
        if resume:
            model.train(corpus, checkpoint=checkpoint_path, resume=True)
        else:
            model.build_vocab(corpus, update=base_model is not None)
            model.train(
                corpus, epochs=cast("int | None", _get_settings(options).get("epochs")), checkpoint=checkpoint_path
            )
        check_output(output, overwrite)  # another process may have created it during training
        model.save(output)
    except LanguageError as error:
        raise CliError(str(error).replace("parser=None", "--parser none")) from None
    except (KeyboardInterrupt, OSError, CliError) as error:
        if os.path.exists(checkpoint_path) and (model.unfinished or model.train_count):
            error.add_note(f"The run is saved in {checkpoint_path}: add --resume to continue it")
        raise
    if checkpoint is None:
        os.remove(checkpoint_path)
    if not quiet:
        seconds = model.total_train_time - previous_seconds
        click.echo(f"Wrote {output}: {model}, {model.epochs} epoch(s) in {seconds:.1f} s", err=True)


def install_signal_handlers() -> None:
    """Until the command ends, handle SIGTERM, which job schedulers send, like Ctrl-C, which saves a checkpoint."""
    handlers = {
        signal.SIGINT: signal.default_int_handler,  # a shell script starts background jobs with SIGINT ignored
        signal.SIGTERM: lambda signal_number, frame: signal.raise_signal(signal.SIGINT),
    }
    for signal_number, handler in handlers.items():
        previous_handler = signal.signal(signal_number, handler)
        click.get_current_context().call_on_close(partial(signal.signal, signal_number, previous_handler))


def _collect_options(options: Options) -> Options:
    """Return the explicit `options`, with the parser loaded."""
    from worel.parser.text_corpus import ParserSource, resolve_parser

    options = get_explicit_options(options)
    settings = cast(Options, options.get("set", {}))
    if "parser" in settings:
        options["parser"] = settings.pop("parser")
    if "parser" in options:
        source = cast(ParserSource, options["parser"])
        options["parser"] = resolve_parser(None if source in ("none", "None") else source)
    return options


def _open_corpus(files: list[str], is_parsed: bool | None, model: "TreeModel", resume: bool) -> "FileCorpus":
    """Return the corpus of `files`, with the options that are recorded in `model`."""
    options = getattr(model, OPTIONS_ATTRIBUTE)
    corpus_options = cast(CorpusOptions, _select_options(options, CORPUS_OPTION_NAMES))
    if is_parsed is None:
        is_parsed = "parser" not in options and "lines" not in options
    if is_parsed:
        if "lines" in options:
            raise CliError("--lines applies only to raw text, but the sources are CoNLL-U: omit it", EXIT_USAGE)
        return worel.ConllCorpus(files, **corpus_options)
    parser = model.parser if resume or "parser" in options else model.parser or "en"
    if parser is None and not isinstance(model, worel.WoRel):
        raise CliError(f"--model {options['model']} needs dependency trees: pass --parser en or a saved parser's path")
    return worel.TextCorpus(files, parser, lines=cast("LineMode", options.get("lines", "auto")), **corpus_options)


def _check_regular_file(path: str) -> None:
    from worel.utils.filesystem import resolve_output_path

    if resolve_output_path(path) is None:
        raise CliError(f"{path} is not a regular file: choose another path")


def _check_checkpoint(checkpoint_path: str, output: str, resume: bool, inputs: list[str]) -> None:
    from worel.utils.filesystem import is_same_file

    _check_regular_file(checkpoint_path)
    if is_same_file(checkpoint_path, output):
        raise CliError("--checkpoint and --output must be different files", EXIT_USAGE)
    check_output(checkpoint_path, overwrite=True, inputs=inputs)
    if resume and not os.path.exists(checkpoint_path):
        raise CliError(f"there is no checkpoint at {checkpoint_path}: omit --resume to start a new run")
    # Even with --overwrite, which may be there only because an interrupted command was repeated.
    if os.path.exists(checkpoint_path) and not resume:
        raise CliError(f"{checkpoint_path} exists: add --resume to continue its run, or delete it to start a new one")


def _create_model(options: Options) -> "TreeModel":
    """Create an untrained model from the explicit `options`, and record them in it."""
    from worel.vectors.word_lookup import format_suggestions

    model_name = str(options.get("model", "worel"))
    model_class = getattr(worel, MODEL_CLASS_NAMES[model_name])
    factory = _get_model_factory(model_name, options.get("preset"))
    settings = _get_settings(options)

    argument_names = inspect.signature(model_class).parameters.keys() - {"sentences", "corpus_file"}
    objective = factory().objective
    objective_names = dataclasses.asdict(objective).keys() if "objective" in argument_names else set()
    valid_names = argument_names | objective_names
    if unknown_names := settings.keys() - valid_names:
        name = min(unknown_names)
        suggestions = format_suggestions(name, valid_names)
        raise CliError(f"--model {model_name} has no setting {name!r}{suggestions}", EXIT_USAGE)
    if objective_changes := _select_options(settings, objective_names):
        settings["objective"] = dataclasses.replace(objective, **objective_changes)

    model = factory(**_select_options(settings, argument_names))
    _record_options(model, options)
    return model


def _load_base_model(name: str, options: Options) -> "TreeModel":
    """Load the model that --from names, apply the explicit `options` to it, and record them in it."""
    model = worel.load(name)
    settings = _get_settings(options)
    changes = _select_options(settings, MUTABLE_SETTINGS)
    current_values = dataclasses.asdict(model.objective) | _get_default_options(model)
    for setting, value in (_select_options(options, ("model", "preset", "field", "lowercase")) | settings).items():
        if setting not in changes and not _is_equal(value, current_values.get(setting, getattr(model, setting, ...))):
            option = _format_option(setting) if setting in options else f"--set {setting}"
            raise CliError(f"{option} cannot be changed in a trained model: omit it, or omit --from", EXIT_USAGE)
    model_class: Callable[..., TreeModel] = type(model)
    model_class(**changes)  # validates the values before the corpus is read
    for setting, value in changes.items():
        setattr(model, setting, value)
    _record_options(model, options)
    return model


def _get_model_factory(model_name: str, preset: object) -> Callable[..., "TreeModel"]:
    factories: dict[tuple[str, object], Callable[..., TreeModel]] = {
        ("worel", None): worel.WoRel,
        ("worel", "quick"): worel.WoRel.quick,
        ("worel", "paper"): worel.WoRel.paper,
        ("dependency", None): worel.DependencySkipGram,
        ("pas", None): worel.PasModel,
        ("pas", "paper"): worel.PasModel.paper,
    }
    if (model_name, preset) not in factories:
        raise CliError(f"--model {model_name} has no preset {preset!r}", EXIT_USAGE)
    return factories[model_name, preset]


def _load_checkpoint(checkpoint_path: str, options: Options) -> "TreeModel":
    """Load a checkpoint, and check that the explicit `options` equal those of its run."""
    model = worel.load(checkpoint_path)
    # A checkpoint from Python does not record how its files were read, so the command line gives that.
    fallback_options = _get_default_options(model) | _select_options(options, INPUT_OPTION_NAMES)
    saved_options = getattr(model, OPTIONS_ATTRIBUTE, fallback_options)
    setattr(model, OPTIONS_ATTRIBUTE, saved_options)
    for name, value in options.items():
        saved_value = model.parser if name == "parser" else saved_options.get(name, getattr(model, name, None))
        if not _is_equal(value, saved_value):
            raise CliError(f"{_format_option(name)} differs from its value in {checkpoint_path}: omit it to resume")
    return model


def _record_options(model: "TreeModel", options: Options) -> None:
    recorded_options = _get_default_options(model) | options
    if "parser" in options:  # the model holds the parser itself
        recorded_options["parser"] = repr(options["parser"])
    setattr(model, OPTIONS_ATTRIBUTE, recorded_options)


def _get_settings(options: Options) -> Options:
    """Return the `options` that are arguments of the model or fields of its objective."""
    names = options.keys() - {"model", "preset", "set", "from", *CORPUS_OPTION_NAMES, *INPUT_OPTION_NAMES}
    return _select_options(options, names) | cast(Options, options.get("set", {}))


def _is_equal(value: object, other: object) -> bool:
    if isinstance(value, worel.Parser) and isinstance(other, worel.Parser):
        return value.fingerprint == other.fingerprint
    return value == other


def _format_option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _get_default_options(model: "TreeModel") -> Options:
    model_name = next(name for name, class_name in MODEL_CLASS_NAMES.items() if class_name == type(model).__name__)
    default_field = "lemma" if isinstance(model, worel.PasModel) and not len(model.wv) else "form"
    return {"model": model_name, "field": model.field or default_field}


def _select_options(options: Mapping[str, object], names: Iterable[str]) -> Options:
    return {name: options[name] for name in names if name in options}
