"""The progress bar appears on terminals and in notebooks, and nowhere else."""

import os
import pty
import re
import sys
import termios
import threading
from contextlib import suppress

import pytest

from tests.helpers.support import create_small_model
from worel.utils.progress import create_progress_bar


def capture_terminal_output(monkeypatch, function):
    """Return what `function` writes to standard error when that is a terminal."""
    reader_descriptor, writer_descriptor = pty.openpty()
    termios.tcsetwinsize(writer_descriptor, (24, 120))
    chunks = []

    def read_until_closed():
        with suppress(OSError):  # Linux raises EIO once the terminal is closed
            while chunk := os.read(reader_descriptor, 4096):
                chunks.append(chunk)

    reader = threading.Thread(target=read_until_closed)
    reader.start()
    with open(writer_descriptor, "w", encoding="utf-8") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        function()
    reader.join()
    os.close(reader_descriptor)
    return b"".join(chunks).decode()


def test_progress_bar_shows_speed_and_loss_on_tty(corpus_path, monkeypatch):
    output = capture_terminal_output(monkeypatch, lambda: create_small_model(corpus_file=corpus_path))
    assert re.search(r"reading: \d[\d.]*k tokens", output)
    assert re.search(r"training: 100%.* tokens/s, epoch 2/2, loss \d+\.\d+", output)


def test_progress_false_hides_bar_on_tty(sentences, monkeypatch):
    assert capture_terminal_output(monkeypatch, lambda: create_small_model(sentences[:20], progress=False)) == ""


@pytest.mark.parametrize(
    ("show", "is_notebook", "is_visible"),
    [(None, False, False), (True, False, True), (None, True, True), (False, True, False)],
)
def test_progress_bar_visibility_without_tty(capsys, monkeypatch, show, is_notebook, is_visible):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if is_notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    with create_progress_bar("training", 10, show) as bar:
        bar.update(10)
    output = capsys.readouterr()
    assert output.out == ""
    assert bool(output.err) == is_visible
