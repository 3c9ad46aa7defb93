"""The whole job, with real processes and a real Dask cluster."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import conllu
import psutil
import pytest
import spacy
from distributed import Client

from tests.helpers.loopback import serve_directory
from tests.parsing.support import (
    SENTENCES,
    SHARD_SIZE,
    TIMEOUT_SECONDS,
    list_forms,
    read_shards,
    run_job,
    start_python,
    wait_until,
    write_text,
)
from worel import ConllCorpus
from worel.parsing.output_directory import lock_output_directory

DASK_NODE_SCRIPT = """
import asyncio, logging, sys
from functools import partial
from distributed import Scheduler, Worker

async def run_node(node_type, scheduler_file):
    loopback = dict(host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0")
    create_node = Scheduler if node_type == "scheduler" else partial(Worker, nthreads=1)
    async with create_node(scheduler_file=scheduler_file, **loopback) as node:
        await node.finished()

logging.disable(logging.ERROR)
asyncio.run(run_node(*sys.argv[1:]))
"""


@pytest.fixture(scope="module", params=["custom_parser_path", "spacy_model"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def source_path(model, long_text_path, tmp_path_factory):
    """Enough text that a job with `model` is still running when a test interrupts it."""
    repeat_count = 1 if model.is_dir() else 8
    return write_text(tmp_path_factory.mktemp("source") / "a.txt", long_text_path.read_text() * repeat_count)


@pytest.fixture(scope="module")
def expected_shards(model, source_path, tmp_path_factory):
    """The shards of an uninterrupted job with one worker."""
    directory = tmp_path_factory.mktemp("expected")
    run_job(source_path, directory, model)
    return read_shards(directory)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A client of a scheduler with two workers, and the workers' processes by address."""
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path))
    scheduler_file = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        stack.enter_context(start_python(DASK_NODE_SCRIPT, "scheduler", scheduler_file))
        workers = [stack.enter_context(start_python(DASK_NODE_SCRIPT, "worker", scheduler_file)) for _ in range(2)]
        wait_until(scheduler_file.exists)
        client = stack.enter_context(Client(scheduler_file=str(scheduler_file), set_as_default=False))
        client.wait_for_workers(2, timeout=TIMEOUT_SECONDS)
        pid_to_process = {process.pid: process for process in workers}
        yield client, {address: pid_to_process[pid] for address, pid in client.run(os.getpid).items()}


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_shards_contain_every_word_once_in_order(source_path, expected_shards):
    assert len(expected_shards) > 30
    assert list_forms(expected_shards) == source_path.read_text().split()


def test_progress_bar_counts_shards(custom_parser, tmp_path, capsys):
    run_job(write_text(tmp_path / "a.txt", SENTENCES[0]), tmp_path / "out", custom_parser, progress=True)
    assert "1/1" in capsys.readouterr().err


def test_unusual_text_gives_valid_conllu(model, tmp_path):
    texts = ["", " \n\t\n", "The\tdogs \u2028 sleep\x0b\x85 .\r\n\r\n# _ 1", "dogs " * 5000, "x" * 30_000]
    for index, text in enumerate(texts):
        write_text(tmp_path / f"{index}.txt", text)
    run_job(tmp_path, tmp_path / "out", model)
    shards = read_shards(tmp_path / "out")
    assert "".join(list_forms(shards)) == "".join("".join(texts).split())
    assert [word for sentence in ConllCorpus(tmp_path / "out") for word in sentence] == list_forms(shards)
    for tree in conllu.parse("".join(shards.values())):
        assert [token["id"] for token in tree] == list(range(1, len(tree) + 1))
        assert [token["head"] for token in tree].count(0) == 1


def test_killed_job_resumes_without_loss_or_duplicates(model, source_path, expected_shards, tmp_path):
    code = (
        "import sys; from worel.parsing import parse; "
        f"parse(*sys.argv[1:], workers=2, shard_size={SHARD_SIZE}, progress=False)"
    )
    with start_python(code, source_path, tmp_path, model) as job:
        wait_until(lambda: len(list(tmp_path.glob("part-*"))) >= 3)
        children = psutil.Process(job.pid).children(recursive=True)
    assert bool(children) == model.is_dir()  # only a spaCy pipeline runs in processes
    wait_until(lambda: not any(map(is_running, children)))
    modification_times = {path: path.stat().st_mtime_ns for path in tmp_path.glob("part-*")}
    assert len(modification_times) < len(expected_shards)

    assert run_job(source_path, tmp_path, model).reused == len(modification_times)
    assert {path: path.stat().st_mtime_ns for path in modification_times} == modification_times
    assert read_shards(tmp_path) == expected_shards
    assert {path.name for path in tmp_path.glob(".*")} <= {".lock"}


def test_dask_job_survives_killed_worker(model, source_path, expected_shards, cluster, tmp_path):
    client, workers = cluster
    address, process = workers.popitem()
    directory = tmp_path / "out"
    with ThreadPoolExecutor(1) as executor:
        job = executor.submit(run_job, source_path, directory, model, workers=None, scheduler=client.scheduler.address)
        wait_until(lambda: job.done() or (any(directory.glob("part-*")) and client.processing()[address]))
        process.kill()
        assert len(list(directory.glob("part-*"))) < len(expected_shards)
        assert job.result(timeout=TIMEOUT_SECONDS).tokens == len(source_path.read_text().split())
    assert len(client.nthreads()) == 1
    assert read_shards(directory) == expected_shards


def test_dask_worker_with_other_pipeline_is_detected(spacy_model, long_text_path, cluster, tmp_path):
    client, workers = cluster
    for index, address in enumerate(workers):  # each worker finds its own directory under one relative name
        (tmp_path / f"worker{index}").mkdir()
        shutil.copytree(spacy_model, tmp_path / f"worker{index}" / "my_pipeline")
        client.run(os.chdir, str(tmp_path / f"worker{index}"), workers=[address])
    nlp = spacy.load(spacy_model)
    nlp.tokenizer.add_special_case("dogs", [{"ORTH": "dog"}, {"ORTH": "s"}])
    nlp.to_disk(tmp_path / "worker1" / "my_pipeline")
    with pytest.raises(ValueError, match="Install the same versions of the model"):
        run_job(long_text_path, tmp_path / "out", "my_pipeline", workers=None, scheduler=client.scheduler.address)


def test_stale_shards_are_deleted_only_with_overwrite(model, tmp_path):
    source = write_text(tmp_path / "a.txt", "\n".join(SENTENCES[:3]))
    directory = tmp_path / "out"
    run_job(source, directory, model, shard_size=1)
    original_shards = read_shards(directory)
    write_text(source, "\n".join([SENTENCES[0], SENTENCES[5]]))
    with pytest.raises(FileExistsError, match=r"2 shard.*other text.*overwrite=True"):
        run_job(source, directory, model, shard_size=1)
    assert read_shards(directory) == original_shards

    other_file = write_text(directory / "notes.conllu.gz", "")
    assert run_job(source, directory, model, shard_size=1, overwrite=True).reused == 1
    assert other_file.exists()
    assert list_forms(read_shards(directory)) == source.read_text().split()


def test_locked_output_directory_is_rejected(custom_parser, long_text_path, tmp_path):
    with lock_output_directory(tmp_path), pytest.raises(FileExistsError, match="another job is parsing"):
        run_job(long_text_path, tmp_path, custom_parser)


def test_invalid_text_is_reported_before_parsing(custom_parser, long_text_path, tmp_path):
    (tmp_path / "bad.txt").write_bytes(b"fine\ncaf\xe9\n")
    with pytest.raises(ValueError, match=r"bad.txt, line 2"):
        run_job([long_text_path, tmp_path / "bad.txt"], tmp_path / "out", custom_parser)
    assert read_shards(tmp_path / "out") == {}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_pipe_is_rejected(custom_parser, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="reads its source twice"):
        run_job(tmp_path / "pipe", tmp_path / "out", custom_parser)


def test_url_secrets_are_not_in_shards_or_errors(custom_parser, tmp_path):
    write_text(tmp_path / "a.txt", SENTENCES[0])
    write_text(tmp_path / "empty.txt", "\n")
    with serve_directory(tmp_path) as url:
        template = url.replace("://", "://user:SECRET@") + "/{}?signature=SECRET"
        run_job(template.format("a.txt"), tmp_path / "out", custom_parser)
        with pytest.raises(ValueError, match=rf"no text to parse in 1 file\(s\), such as {url}/empty.txt$"):
            run_job(template.format("empty.txt"), tmp_path / "out", custom_parser)
    (shard,) = read_shards(tmp_path / "out").values()
    assert shard.startswith("# newdoc id = a.txt\n")


def test_url_output_is_rejected_before_any_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serve_directory(tmp_path) as url, pytest.raises(ValueError, match="must be a local path"):
        run_job("absent.txt", f"{url}/parsed", "absent_model")
    assert list(tmp_path.iterdir()) == []


def test_file_as_output_is_rejected(custom_parser, long_text_path):
    with pytest.raises(NotADirectoryError, match="is not a directory"):
        run_job(long_text_path, long_text_path, custom_parser)


@pytest.mark.parametrize(
    "options",
    [
        {"workers": 0},
        {"shard_size": 0},
        {"lines": "x"},
        {"encoding": "x"},
        {"overwrite": "no"},
        {"scheduler": "unused"},
    ],
)
def test_invalid_argument_is_named(options, long_text_path, tmp_path):
    with pytest.raises(ValueError, match=next(iter(options))):
        run_job(long_text_path, tmp_path, "unused", **options)
