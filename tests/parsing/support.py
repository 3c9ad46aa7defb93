"""Helpers for the tests of parsing jobs."""

import gzip
import itertools
import subprocess
import sys
import time
from contextlib import contextmanager

import conllu

from worel.parsing import parse

NOUNS = ["dogs", "cats", "birds", "goats"]
SENTENCES = [f"The {subject} sleep near {noun} ." for subject, noun in itertools.product(NOUNS, NOUNS)]
SHARD_SIZE = 3000
TIMEOUT_SECONDS = 120


def run_job(source, output_directory, model, **options):
    options = {"workers": 1, "shard_size": SHARD_SIZE, "progress": False} | options
    return parse(source, output_directory, model, **options)


def read_shards(directory):
    """Return the text of each file in `directory` that is not hidden, by name."""
    return {path.name: gzip.decompress(path.read_bytes()).decode() for path in sorted(directory.glob("[!.]*"))}


def list_forms(shards):
    return [token["form"] for tree in conllu.parse("".join(shards.values())) for token in tree]


def write_text(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextmanager
def start_python(code, *arguments):
    """Yield a process that runs `code`, and kill it afterwards."""
    with subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)]) as process:
        try:
            yield process
        finally:
            process.kill()
