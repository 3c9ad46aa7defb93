"""Runs the `worel` command, in this process or in a subprocess."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from worel import cli

TIMEOUT_SECONDS = 120


def invoke(command):
    return CliRunner().invoke(cli.worel, shlex.split(command), prog_name="worel", catch_exceptions=False)


def get_output(command):
    """Return the standard output of a command that must succeed."""
    result = invoke(command)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def get_error(command, exit_status=1):
    """Return the one-line error of a command that must fail."""
    result = invoke(command)
    assert result.exit_code == exit_status, result.stderr
    assert result.stdout == ""
    assert result.stderr.startswith("Error: ")
    assert result.stderr.count("\n") == 1
    return result.stderr


def get_subprocess_environment(**variables):
    return os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables


def run_python(arguments, stdout=subprocess.PIPE, **variables):
    """Run Python with the command line `arguments`, and with `variables` added to its environment."""
    return subprocess.run(
        [sys.executable, *shlex.split(arguments)],
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="latin-1",
        env=get_subprocess_environment(**variables),
        timeout=TIMEOUT_SECONDS,
    )


def read_working_directory():
    """Return the content of each file below the working directory, and None for each directory."""
    return {path: path.read_bytes() if path.is_file() else None for path in Path().rglob("*")}
