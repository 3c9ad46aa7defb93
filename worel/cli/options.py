"""The options, arguments and checks that several commands share."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar, cast

import click

from worel.cli.errors import CliError

if TYPE_CHECKING:
    from worel.models.base import TreeModel

CommandFunction = TypeVar("CommandFunction", bound=Callable[..., object])
Options = TypeVar("Options", bound=Mapping[str, object])

model_argument = click.argument("model_file", metavar="MODEL", type=click.Path(readable=False))
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the output if it exists.")


class LocalPath(click.Path):
    """An output path. A URL is rejected, because it cannot be checked for write access or for an existing file."""

    def convert(self, value: str | os.PathLike[str], param: click.Parameter | None, ctx: click.Context | None) -> str:
        from worel.utils.filesystem import get_local_path

        path = get_local_path(value)
        if not path:
            self.fail(f"{value!r} is not a local path.", param, ctx)
        return path


def output_option(description: str) -> Callable[[CommandFunction], CommandFunction]:
    """Return the decorator for the required -o option, with `description` as its help."""
    return click.option("-o", "--output", required=True, type=LocalPath(), help=description)


def check_output(path: str, overwrite: bool, inputs: Iterable[str] = ()) -> None:
    """Check that `path` can be written, is none of `inputs`, and replaces a file only if `overwrite` is set."""
    from worel.utils.filesystem import check_writable, is_same_file, resolve_output_path

    real_path = resolve_output_path(path)
    if os.path.isfile(path) and any(is_same_file(path, name) for name in inputs):
        raise CliError(f"{path} is also an input: choose another output")
    check_writable(path)  # first, so that --overwrite is suggested only if it is sufficient
    if real_path is not None and os.path.exists(real_path) and not overwrite:
        raise CliError(f"{path} exists: add --overwrite to replace it, or choose another output")


def open_model(name: str) -> "TreeModel":
    """Load a model for queries, memory-mapped if its file allows that."""
    from worel import load
    from worel.utils.filesystem import is_mappable

    return load(name, mmap="r" if is_mappable(name) else None)


def get_explicit_options(options: Options) -> Options:
    """Return the `options` that are on the command line, so that the library's defaults apply to the others."""
    context = click.get_current_context()
    explicit_options = {
        name: value
        for name, value in options.items()
        if context.get_parameter_source(name) != click.core.ParameterSource.DEFAULT
    }
    return cast(Options, explicit_options)
