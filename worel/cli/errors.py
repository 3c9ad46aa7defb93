"""Reports every failure as one line on standard error and an exit status."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

import click

from worel.utils.display import escape_unprintable

EXIT_FAILURE = 1
EXIT_USAGE = 2
EXIT_INTERRUPTED = 130

_URL_LOCATION_PATTERN = re.compile(r"""://\S*[^\s'").,:;]""")
_KEYWORD_ARGUMENT_PATTERN = re.compile(
    r"""
    (?<!\w)'(?:[^'\\]|\\.)*' | (?<!\w)"(?:[^"\\]|\\.)*"  # quoted user input, which is left unchanged
    | \w\([^()]*\)                                       # a Python call, which is left unchanged
    | (?<=[ (`])(?P<name>\w+)=(?P<value>'[\w.-]+'|(?:True|False|None)\b)?
    """,
    re.VERBOSE,
)


class CliError(click.ClickException):
    """An error whose message is already written for the command line. Its notes are appended to the message."""

    def __init__(self, message: str, exit_status: int = EXIT_FAILURE) -> None:
        super().__init__(message)
        self.exit_code = exit_status  # type: ignore[misc]

    def format_message(self) -> str:
        lines = _append_notes(self.message, self).split("\n")
        return _sanitize_line(" ".join(line.strip() for line in lines))


class SanitizingFormatter(logging.Formatter):
    """Removes URL credentials and control characters from log records, including those of other libraries."""

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(_sanitize_line, super().format(record).split("\n")))


class ErrorHandlingGroup(click.Group):
    """A command group that converts exceptions to `CliError`, unless --verbose asks for the traceback."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with self._translate_errors(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        with self._translate_errors(ctx):
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in workflow order, not alphabetical order

    @contextmanager
    def _translate_errors(self, ctx: click.Context) -> Iterator[None]:
        try:
            yield
        except (CliError, click.exceptions.Exit, click.exceptions.NoArgsIsHelpError, BrokenPipeError):
            raise
        except click.UsageError as error:
            message = f"{error.format_message()} See '{(error.ctx or ctx).command_path} --help'."
            raise CliError(message, EXIT_USAGE) from None
        except KeyboardInterrupt as error:
            raise CliError(_append_notes("interrupted", error), EXIT_INTERRUPTED) from None
        except Exception as error:
            if ctx.params.get("verbose"):
                raise
            message = _append_notes(_describe_error(error), error)
            command = self.commands.get(ctx.invoked_subcommand or "", self)
            raise CliError(rewrite_arguments_as_options(message, command)) from None


def rewrite_arguments_as_options(message: str, command: click.Command) -> str:
    """Rewrite the keyword arguments in a library's `message` as the options of `command`.

    For example, `head=0` becomes `--head 0`, and `overwrite=True` becomes `--overwrite`.
    """
    options = {parameter.name: parameter for parameter in command.params if isinstance(parameter, click.Option)}

    def format_option(match: re.Match[str]) -> str:
        if match["name"] not in options:
            return match[0]
        option, value = options[match["name"]], match["value"]
        flag = max(option.opts, key=len)
        if option.is_flag and value in ("True", "False"):
            return flag if value == "True" else f"no {flag}"
        if value in ("True", "False", "None"):  # an option with a value cannot take these
            return f"--set {match[0]}" if "set" in options else match[0]
        if value is not None:
            return flag + " " + value.strip("'")  # cmd.exe would pass the quotes on
        has_value = re.match(r"[^\s,;)`]", message[match.end() :])
        return f"{flag} " if has_value else flag

    return _KEYWORD_ARGUMENT_PATTERN.sub(format_option, message)


def _append_notes(message: str, error: BaseException) -> str:
    return ". ".join([message, *getattr(error, "__notes__", ())])


def _describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    if isinstance(error, KeyError) and error.args:
        return str(error.args[0])  # str(error) would add quotes
    return str(error) or type(error).__name__


def _sanitize_line(line: str) -> str:
    if "://" in line:
        from worel.utils.sources import get_display_name

        line = _URL_LOCATION_PATTERN.sub(lambda match: get_display_name(match[0]), line)
    return escape_unprintable(line)
