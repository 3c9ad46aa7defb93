"""Contract of every model: queries are read-only and thread-safe, and training works on any thread."""

import io
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import pytest
import safetensors.numpy

import worel
from tests.helpers.queries import run_queries
from tests.helpers.support import (
    MODEL_CLASSES,
    TIMEOUT_SECONDS,
    FunctionCallback,
    assert_models_equal,
    create_small_model,
    get_word_counts,
    parse_tree,
    run_script,
)

QUERY_THREAD_COUNT = 3


@pytest.fixture
def sample(corpus):
    """A few sentences for the queries that read a corpus."""
    return [*corpus[:5], parse_tree("serve/0/root/VERB soup/1/obj/NOUN")]


def serialize(model):
    """Return the arrays of the model's file, which include its description."""
    model.lifecycle_events = None  # saving would add an event
    file = io.BytesIO()
    model.save(file)
    return safetensors.numpy.load(file.getvalue())


def select_words(wv, sample):
    """Return a `KeyedVectors` with synthetic counts, which has only the words of `sample`, in another order."""
    return wv.vectors_for_all(sorted({word for sentence in sample for word in sentence if word in wv}))


# Queries are read-only


def test_queries_do_not_change_saved_state(model, sample):
    expected = serialize(model)
    run_queries(model, sample)
    model.describe()
    model.estimate_memory()
    np.testing.assert_equal(serialize(model), expected)


def test_queries_on_smaller_wv_do_not_discard_trained_state(model, sample):
    expected, original_wv = serialize(model), model.wv
    expected_results = run_queries(model, sample)
    model.wv = select_words(original_wv, sample)
    run_queries(model, sample)
    model.wv = original_wv
    np.testing.assert_equal(run_queries(model, sample), expected_results)
    np.testing.assert_equal(serialize(model), expected)


def test_queries_do_not_write_counts_into_replaced_wv(model, sample):
    model.wv = model.wv.vectors_for_all(model.wv.index_to_key[::-1])
    expected = deepcopy(model.wv.expandos)
    run_queries(model, sample)
    np.testing.assert_equal(model.wv.expandos, expected)


@pytest.mark.parametrize("method", ["build_vocab", "train", "save"])
def test_writing_methods_restore_counts_in_replaced_wv(model, corpus, sample, tmp_path, method):
    expected = get_word_counts(model)["soup"]
    model.wv = select_words(model.wv, sample)
    if method == "build_vocab":
        model.build_vocab([parse_tree("fresh/2/amod/ADJ pie/0/root/NOUN")], update=True)
    else:
        getattr(model, method)(corpus if method == "train" else tmp_path / "model")
    assert model.wv.get_vecattr("soup", "count") == expected


# Queries on other threads


@contextmanager
def query_concurrently(query):
    """Call `query` repeatedly on several threads while the block runs, and raise any exception from them."""
    stop, started = threading.Event(), threading.Barrier(QUERY_THREAD_COUNT + 1)

    def query_until_stopped():
        started.wait(TIMEOUT_SECONDS)
        query()
        while not stop.is_set():
            query()

    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(QUERY_THREAD_COUNT) as executor:
        futures = [executor.submit(query_until_stopped) for _ in range(QUERY_THREAD_COUNT)]
        try:
            started.wait(TIMEOUT_SECONDS)
            yield
        finally:
            stop.set()
            sys.setswitchinterval(switch_interval)
    for future in futures:
        future.result()


def test_concurrent_queries_equal_serial_queries(model, sample):
    expected = run_queries(deepcopy(model), sample)
    with query_concurrently(lambda: np.testing.assert_equal(run_queries(model, sample), expected)):
        np.testing.assert_equal(run_queries(model, sample), expected)


def test_queries_during_training_do_not_change_result(model, corpus, sample):
    expected = deepcopy(model)
    settings = {"epochs": 5, "callbacks": [FunctionCallback()]}  # a callback forces a commit after each epoch
    expected.train(corpus, **settings)
    with query_concurrently(lambda: run_queries(model, sample)):
        model.train(corpus, **settings)
    assert_models_equal(model, expected)


def test_queries_during_vocabulary_update_do_not_change_result(model, sample, tmp_path):
    def update_vocabulary(model):
        for step in range(8):
            trees = [f"adjective{step}-{index}/2/amod/ADJ noun{step}-{index}/0/root/NOUN" for index in range(20)]
            model.build_vocab(map(parse_tree, [*trees, f"soup/0/root/NOUN hot/1/role{step}/ADJ"]), update=True)

    expected = deepcopy(model)
    update_vocabulary(expected)
    with query_concurrently(lambda: run_queries(model, sample)):
        update_vocabulary(model)
    model.save(tmp_path / "model")
    assert_models_equal(worel.load(tmp_path / "model"), expected)
    np.testing.assert_equal(run_queries(model, sample), run_queries(expected, sample))


def test_query_at_each_line_of_vocabulary_update_sees_consistent_model(model):
    """A deterministic interleaving: a query that reads the model's tables runs between any two lines of the update."""
    expected_vector, queried_lines = model.input_vectors([3])[0], set()

    def query():
        np.testing.assert_array_equal(model.input_vectors()[3], expected_vector)
        assert len(model.syn1neg) >= initial_size

    def trace(frame, event, argument):
        location = frame.f_code.co_filename, frame.f_lineno
        if not location[0].startswith(worel.__path__[0]):
            return None
        if location not in queried_lines and all(future.done() for future in futures):
            queried_lines.add(location)
            futures.append(executor.submit(query))
            wait(futures[-1:], timeout=0.02)  # the query may have to wait for the update's lock
        return trace

    initial_size, futures, previous_tracer = len(model.wv), [], sys.gettrace()
    with ThreadPoolExecutor(1) as executor:
        sys.settrace(trace)
        try:
            model.build_vocab([parse_tree("tiny/2/amod/ADJ otters/0/root/NOUN")], update=True)
        finally:
            sys.settrace(previous_tracer)
    assert [future.exception() for future in futures] == [None] * len(futures)
    assert len(futures) > 20
    assert len(model.syn1neg) == initial_size + 2


# Training on other threads


def test_training_finishes_after_main_thread_has_returned(corpus_path, tmp_path):
    script = """
        import sys, threading
        import worel

        def train_models():
            threading.main_thread().join()
            for name in sys.argv[3:]:
                corpus = worel.ConllCorpus(sys.argv[1])
                model = getattr(worel, name)(corpus, vector_size=8, negative=2, epochs=2, workers=3)
                model.save(f"{sys.argv[2]}/{name}")

        threading.Thread(target=train_models).start()
    """
    names = [cls.__name__ for cls in MODEL_CLASSES]
    run_script(script, corpus_path, tmp_path, *names)
    assert [len(worel.load(tmp_path / name).epoch_losses) for name in names] == [2, 2, 2]


def test_training_on_daemon_threads_does_not_keep_process_alive(corpus_path):
    script = """
        import sys, threading, time
        from tests.helpers.support import MODEL_CLASSES, FunctionCallback, create_untrained_model
        from worel import ConllCorpus

        corpus, started = ConllCorpus(sys.argv[1]), threading.Semaphore(0)
        for cls in MODEL_CLASSES:
            model = create_untrained_model(corpus, cls, workers=2, epochs=10**9, negative=2000)
            callbacks = [FunctionCallback(epoch_begin=lambda model: started.release())]
            threading.Thread(target=model.train, args=[corpus], kwargs={"callbacks": callbacks}, daemon=True).start()
            started.acquire()
        while threading.active_count() < 1 + 3 * len(MODEL_CLASSES):
            time.sleep(0.001)
        print("workers are running")
    """
    assert run_script(script, corpus_path) == "workers are running\n"


def test_models_train_independently_on_concurrent_threads(model_class, corpus, model):
    with ThreadPoolExecutor(3) as executor:
        models = list(executor.map(create_small_model, [corpus] * 3, [model_class] * 3))
    for concurrent_model in models:
        assert_models_equal(concurrent_model, model)
