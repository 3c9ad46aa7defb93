"""Contract of every model: SIGINT reaches the caller at any point, and leaves a consistent model."""

import os
import signal
import sys
import threading
import time
from collections import Counter
from copy import deepcopy
from pathlib import Path

import pytest

import worel
from tests.helpers.support import (
    NEW_SENTENCES,
    TIMEOUT_SECONDS,
    FunctionCallback,
    assert_models_equal,
    create_small_model,
    create_untrained_model,
    get_word_counts,
    start_script,
    wait_for_output,
)
from worel import DependencySkipGram, PasModel, WoRel

pytestmark = pytest.mark.usefixtures("default_sigint_handler")

PACKAGE_DIRECTORY = os.path.join(Path(worel.__file__).parent, "")
FAMILY_PACKAGES = {WoRel: "skipgram", DependencySkipGram: "skipgram", PasModel: "pas"}
TRACED_DIRECTORIES = tuple(
    os.path.join(PACKAGE_DIRECTORY, package, "") for package in ("models", "training", "vectors", "skipgram", "pas")
)


def trace_lines(function, interrupt_point=None):
    """Call `function`, and return how often each (filename, line number) of `TRACED_DIRECTORIES` ran.

    SIGINT is raised at `interrupt_point`, a location and its execution count. Lines that run concurrently with worker
    threads are not traced, because the result of interrupting them is not deterministic.
    """
    execution_counts, thread_count = Counter(), threading.active_count()

    def trace_line(frame, event, argument):
        if event == "line" and threading.active_count() <= thread_count:
            location = frame.f_code.co_filename, frame.f_lineno
            execution_counts[location] += 1
            if (location, execution_counts[location]) == interrupt_point:
                sys.settrace(previous_tracer)
                signal.raise_signal(signal.SIGINT)
        return trace_line

    def trace_call(frame, event, argument):
        # An exception in a generator expression that is being finalized would be discarded.
        is_traced = frame.f_code.co_filename.startswith(TRACED_DIRECTORIES) and frame.f_code.co_name != "<genexpr>"
        return trace_line if is_traced else None

    previous_tracer = sys.gettrace()
    sys.settrace(trace_call)
    try:
        function()
    finally:
        sys.settrace(previous_tracer)
    return execution_counts


def generate_interrupted_models(initial_model, operation, packages):
    """For each line that `operation(model)` runs, yield a model that was interrupted at the line's last execution."""
    operation(deepcopy(initial_model))  # runs lazy imports and fills caches
    model = deepcopy(initial_model)
    execution_counts = trace_lines(lambda: operation(model))
    traced_packages = {Path(filename).relative_to(PACKAGE_DIRECTORY).parts[0] for filename, _ in execution_counts}
    assert traced_packages >= {*packages, FAMILY_PACKAGES[type(model)]}
    for interrupt_point in execution_counts.items():
        model = deepcopy(initial_model)
        with pytest.raises(KeyboardInterrupt):
            trace_lines(lambda model=model: operation(model), interrupt_point)
        print("interrupted at", interrupt_point)  # pytest shows this if the caller's assertion fails
        yield model


def test_sigint_at_each_line_of_train_is_resumable(model_class, corpus):
    corpus = corpus[:5]
    expected = create_small_model(corpus, model_class)
    initial_model = create_untrained_model(corpus, model_class)
    for model in generate_interrupted_models(initial_model, lambda model: model.train(corpus), ["models", "training"]):
        model.train(corpus, resume=bool(model.unfinished or model.train_count))
        assert_models_equal(model, expected, 1e-3)
        assert model.epoch_losses == pytest.approx(expected.epoch_losses, rel=1e-4)
        assert model.train_count == 1
        assert not model.unfinished


@pytest.mark.parametrize("update", [False, True])
def test_sigint_at_each_line_of_build_vocab_leaves_old_or_new_model(model_class, corpus, update):
    def build_vocab(model):
        model.build_vocab(NEW_SENTENCES, update=update)

    old_model = create_small_model(corpus[:3], model_class)
    new_model = deepcopy(old_model)
    build_vocab(new_model)
    for model in generate_interrupted_models(old_model, build_vocab, ["models"]):
        expected = new_model if "otters" in model.wv else old_model
        assert_models_equal(model, expected)
        assert model.corpus_count == expected.corpus_count
        assert get_word_counts(model) == get_word_counts(expected)
        if model_class is PasModel:
            assert model.categories == expected.categories
        else:
            assert model.roles.count("obj") == expected.roles.count("obj")


@pytest.mark.parametrize("model_class", [WoRel, PasModel])
def test_sigint_at_each_line_of_warm_start_leaves_old_or_new_model(model_class, corpus):
    old_model = create_small_model(corpus[:3], model_class)
    vectors = create_small_model(corpus[:2]).wv
    new_model = deepcopy(old_model)
    new_model.warm_start(vectors)
    for model in generate_interrupted_models(old_model, lambda model: model.warm_start(vectors), ["models"]):
        is_unchanged = (model.wv.vectors == old_model.wv.vectors).all()
        assert_models_equal(model, old_model if is_unchanged else new_model)


def test_sigint_stops_worker_threads_and_saves_checkpoint(model_class, sentences, tmp_path):
    threads = set(threading.enumerate())

    def interrupt_when_workers_run():
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while len(set(threading.enumerate()) - threads) < 3 and time.monotonic() < deadline:
            time.sleep(0.001)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def start_interrupter(model):
        if len(model.epoch_losses) == 1:
            model.negative = 5000  # the second epoch takes seconds
            interrupter.start()

    interrupter = threading.Thread(target=interrupt_when_workers_run)
    settings = {"workers": 3, "epochs": 10**6, "callbacks": [FunctionCallback(epoch_begin=start_interrupter)]}
    with pytest.raises(KeyboardInterrupt) as raised:
        create_small_model(sentences, model_class, checkpoint=tmp_path / "checkpoint", **settings)
    interrupter.join()
    model = raised.value.model
    assert set(threading.enumerate()) <= threads
    assert model.unfinished
    assert len(model.wv.most_similar("soup")) == 10
    assert_models_equal(worel.load(tmp_path / "checkpoint"), model)


def test_keyboard_interrupt_in_callback_leaves_resumable_checkpoint(model_class, corpus, model, tmp_path):
    callback = FunctionCallback(epoch_end=lambda model: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        create_small_model(corpus, model_class, callbacks=[callback], checkpoint=tmp_path / "checkpoint")
    resumed = model_class.load(tmp_path / "checkpoint")
    assert resumed.unfinished
    resumed.train(corpus, resume=True)
    assert_models_equal(resumed, model, 1e-3)


def test_sigint_stops_blocked_read(corpus_path, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    script = """
        import sys, pytest
        from tests.helpers.support import create_small_model
        from worel import ConllCorpus

        with pytest.raises(KeyboardInterrupt):
            create_small_model(ConllCorpus(sys.argv[1:]), workers=2)
    """
    process = start_script(script, corpus_path, tmp_path / "pipe")
    with open(tmp_path / "pipe", "w"):  # blocks until the reader has opened the pipe
        process.send_signal(signal.SIGINT)
        wait_for_output(process, status=0)
