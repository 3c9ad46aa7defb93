"""`worel parse`."""

import sys
from typing import TYPE_CHECKING, TypedDict, Unpack

import click

from worel.cli.options import get_explicit_options, output_option, quiet_option

if TYPE_CHECKING:
    from worel.corpus.text_reader import LineMode


class ParseOptions(TypedDict, total=False):
    """The options that are arguments of `worel.parsing.parse`."""

    model: str
    workers: int
    scheduler: str
    encoding: str
    lines: "LineMode"
    shard_size: int
    overwrite: bool


@click.command(short_help="Parse text files into CoNLL-U.")
@click.argument("sources", nargs=-1, required=True, type=click.Path(readable=False))
@output_option("The directory for the CoNLL-U shards.")
@click.option(
    "--model",
    metavar="PARSER",
    help="The built-in parser, a saved parser's file, or a spaCy pipeline's name or directory.  [default: en]",
)
@click.option("--workers", type=int, help="The number of local workers.  [default: one per core]")
@click.option("--scheduler", metavar="ADDRESS", help="Parse on this Dask cluster instead.")
@click.option("--encoding", help="The text's encoding.  [default: utf-8]")
@click.option(
    "--lines",
    type=click.Choice(["auto", "paragraphs", "wrapped"]),
    help="Whether a line break ends a paragraph, or is only wrapping.  [default: auto]",
)
@click.option("--shard-size", type=int, help="The number of characters of text per shard.")
@click.option("--overwrite", is_flag=True, help="Delete shards that were made from other text or with another model.")
@quiet_option
def parse(sources: tuple[str, ...], output: str, quiet: bool, **options: Unpack[ParseOptions]) -> None:
    """Parse text into CoNLL-U shards. To resume, repeat the command.

    SOURCES are files, directories, globs or URLs, compressed or not: plain text, WikiExtractor output, JSON Lines,
    numbered sentence lists, or tables with a text column.
    """
    from worel import parsing

    try:
        result = parsing.parse(
            sources, output, progress=sys.stderr.isatty() and not quiet, **get_explicit_options(options)
        )
    except KeyboardInterrupt as error:
        error.add_note("To resume, repeat the command")
        raise
    if not quiet:
        reuse_summary = f", {result.reused:,} of them from an earlier run" if result.reused else ""
        click.echo(
            f"Parsed {result.tokens:,} tokens in {result.sentences:,} sentences. "
            f"{output} has {len(result.shards):,} shard(s){reuse_summary}",
            err=True,
        )
