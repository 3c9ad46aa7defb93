"""The commands that write a model in another form: `export` and `plot`."""

import os

import click

from worel.cli.errors import EXIT_USAGE, CliError
from worel.cli.options import check_output, model_argument, open_model, output_option, overwrite_option

PLOT_DPI = 150


@click.command(short_help="Write the word vectors for other tools.")
@model_argument
@output_option("A file, or a directory for the projector format.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "binary", "projector"]),
    help="A word2vec format, or the TensorBoard projector's.  [default: binary for a .bin file, else text]",
)
@click.option("--limit", type=click.IntRange(1), help="Write only this many of the most frequent words.")
@overwrite_option
def export(model_file: str, output: str, output_format: str | None, limit: int | None, overwrite: bool) -> None:
    """Write the word vectors for other tools. An extension such as .gz selects compression."""
    from worel.utils.filesystem import check_writable_directory, strip_compression_suffix
    from worel.vectors.export import PROJECTOR_FILES, save_projector_format, save_word2vec_format

    if output_format == "projector":
        directory = check_writable_directory(output, PROJECTOR_FILES)
        if os.path.exists(directory):
            for file_name in PROJECTOR_FILES:
                check_output(os.path.join(directory, file_name), overwrite, [model_file])
        save_projector_format(open_model(model_file).wv, directory, limit=limit)
        return
    check_output(output, overwrite, [model_file])
    if output_format is None:
        output_format = "binary" if strip_compression_suffix(output).lower().endswith(".bin") else "text"
    save_word2vec_format(open_model(model_file).wv, output, binary=output_format == "binary", limit=limit)


@click.command(short_help="Plot the roles' gates, their similarities, or the loss.")
@model_argument
@output_option("The image file. Its extension selects the format, such as .png, .svg or .pdf.")
@click.option(
    "--kind",
    "plot_type",
    type=click.Choice(["roles", "similarities", "loss"]),
    default="roles",
    show_default=True,
    help="The roles' gates, the cosines between roles, or the loss in each epoch.",
)
@click.option("--role", "roles", multiple=True, help="A role to plot; can be repeated.  [default: the most frequent]")
@overwrite_option
def plot(model_file: str, output: str, plot_type: str, roles: tuple[str, ...], overwrite: bool) -> None:
    """Plot what a model has learned."""
    from worel import WoRel
    from worel.utils.filesystem import write_atomically

    if roles and plot_type == "loss":
        raise CliError("--role does not apply to --kind loss", EXIT_USAGE)
    image_format = os.path.splitext(output)[1].removeprefix(".")
    if not image_format:
        raise CliError(f"{output} needs a file extension for its format, such as .png, .svg or .pdf", EXIT_USAGE)
    check_output(output, overwrite, [model_file])
    model = open_model(model_file)
    if plot_type == "loss":
        figure = model.plot_loss()
    elif isinstance(model, WoRel):
        plot_roles = model.roles.plot if plot_type == "roles" else model.roles.plot_similarities
        figure = plot_roles(roles) if roles else plot_roles()
    else:
        raise CliError(f"{model_file} holds a {type(model).__name__}, which has no gates: use --kind loss")
    with write_atomically(output) as temporary_path:
        figure.savefig(temporary_path, format=image_format, dpi=PLOT_DPI)
