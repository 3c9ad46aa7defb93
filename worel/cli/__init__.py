"""The `worel` command. Each subcommand imports the library only when it runs, so that `--help` starts quickly."""

import gc
import io
import logging
import sys

import click

from worel import __version__
from worel.cli.errors import ErrorHandlingGroup, SanitizingFormatter
from worel.cli.export import export, plot
from worel.cli.parse import parse
from worel.cli.queries import compositionality, evaluate, fillers, idioms, info, phrase, plausibility, similar
from worel.cli.train import train
from worel.cli.train_parser import train_parser


@click.group(
    cls=ErrorHandlingGroup,
    commands=[
        parse,
        train_parser,
        train,
        similar,
        phrase,
        fillers,
        plausibility,
        compositionality,
        idioms,
        evaluate,
        export,
        plot,
        info,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.option("-v", "--verbose", is_flag=True, help="Log each step, and show an error's traceback.")
@click.version_option(__version__)
def worel(verbose: bool) -> None:
    """Vectors for words and for the grammatical roles that join them.

    \b
    worel parse texts/ -o parsed/
    worel train parsed/ --lowercase -o model.worel
    worel phrase model.worel police officer
    """
    handler = logging.StreamHandler()
    handler.setFormatter(SanitizingFormatter("%(levelname)s: %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.INFO if verbose else logging.WARNING)


def main() -> None:
    """Run the `worel` command as a process."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a word that the output encoding lacks
    # Importing gensim creates many objects and no garbage. Collections during the import and at exit only cost time.
    gc.set_threshold(200_000)
    try:
        worel(prog_name="worel")
    finally:
        gc.freeze()
