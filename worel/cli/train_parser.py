"""`worel train-parser`."""

import time

import click

import worel
from worel.cli.options import check_output, output_option, overwrite_option, quiet_option


@click.command("train-parser", short_help="Train a parser on CoNLL-U.")
@click.argument("sources", nargs=-1, required=True, type=click.Path(readable=False))
@output_option("The parser file.")
@click.option(
    "--pretrain",
    "pretraining_sources",
    metavar="SOURCE",
    multiple=True,
    type=click.Path(readable=False),
    help="More CoNLL-U, such as another parser's output, to train on once before SOURCES. It can be repeated.",
)
@click.option(
    "--epochs",
    type=click.IntRange(1),
    help="The number of passes over SOURCES.  [default: 20, and fewer for a large corpus]",
)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True, help="The random seed.")
@click.option("--encoding", default="utf-8", show_default=True, help="The corpus's text encoding.")
@click.option(
    "--on-error",
    type=click.Choice(["raise", "skip"]),
    default="raise",
    help="Stop at an invalid sentence (default), or skip it.",
)
@overwrite_option
@quiet_option
def train_parser(
    sources: tuple[str, ...],
    output: str,
    pretraining_sources: tuple[str, ...],
    epochs: int | None,
    seed: int,
    encoding: str,
    on_error: str,
    overwrite: bool,
    quiet: bool,
) -> None:
    """Train a tokenizer, tagger, lemmatizer and dependency parser, for `worel parse --model`.

    SOURCES are CoNLL-U files, directories, globs or URLs, compressed or not: a Universal Dependencies treebank, or
    a slower parser's output.
    """
    corpus = worel.ConllCorpus(sources, encoding=encoding, on_error=on_error)
    input_files = list(corpus.files)
    pretraining_corpus = None
    if pretraining_sources:
        pretraining_corpus = worel.ConllCorpus(pretraining_sources, encoding=encoding, on_error=on_error)
        input_files += pretraining_corpus.files
    check_output(output, overwrite, input_files)

    start_time = time.perf_counter()
    parser = worel.Parser.train(
        corpus, pretraining_sentences=pretraining_corpus, epochs=epochs, seed=seed, progress=False if quiet else None
    )
    training_seconds = time.perf_counter() - start_time
    check_output(output, overwrite)  # another process may have created it during training
    parser.save(output)
    if not quiet:
        click.echo(f"Wrote {output}: a parser, trained in {training_seconds:.1f} s", err=True)
