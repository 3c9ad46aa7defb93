"""Contract of every model: an error reaches the caller, and leaves a usable model."""

import os
import signal
import threading
from copy import deepcopy
from types import SimpleNamespace

import numpy as np
import pytest

import worel
from tests.helpers.support import (
    NEW_SENTENCES,
    StopTrainingError,
    assert_models_equal,
    copy_weights,
    create_small_model,
    create_untrained_model,
    get_word_counts,
    parse_tree,
    run_script,
    start_script,
    wait_for_output,
)
from worel import ConllCorpus
from worel.exceptions import DivergenceError
from worel.training import trainer

NOTHING_TO_TRAIN = "nothing to train on|no dependency context|no predicate-argument structure"


@pytest.fixture
def intercept_workers(monkeypatch):
    """Return a function that passes each epoch's list of workers through `transform`."""
    run_epoch = trainer.run_epoch

    def intercept(transform):
        monkeypatch.setattr(
            trainer, "run_epoch", lambda workers, *args, **kwargs: run_epoch(transform(workers), *args, **kwargs)
        )

    return intercept


def raise_error(*arguments):
    raise StopTrainingError


def test_error_in_corpus_iterator_reaches_caller(model_class):
    def generate_sentences():
        yield from NEW_SENTENCES
        raise StopTrainingError

    with pytest.raises(StopTrainingError):
        create_small_model(generate_sentences(), model_class, workers=2)


def test_error_in_reader_thread_reaches_caller(model_class, corpus_path, tmp_path):
    (tmp_path / "bad.conllu").write_text("Plain text\n")
    with pytest.raises(ValueError, match=r"bad\.conllu, line 1"):
        create_small_model(ConllCorpus([corpus_path, tmp_path / "bad.conllu"]), model_class, workers=2)


def test_error_in_worker_stops_other_threads_and_keeps_weights(model_class, sentences, intercept_workers):
    model = create_untrained_model(sentences, model_class, workers=3)
    expected, threads = deepcopy(model), set(threading.enumerate())
    intercept_workers(lambda workers: [*workers[1:], SimpleNamespace(train=raise_error)])
    with pytest.raises(StopTrainingError):
        model.train(sentences, epochs=1000)
    assert set(threading.enumerate()) <= threads
    assert model.train_count == 0
    assert_models_equal(model, expected)


@pytest.mark.parametrize("update", [False, True])
def test_failed_build_vocab_changes_nothing(model, corpus, update):
    def trim_rule(word, count, min_count):
        if word == "soup":
            raise StopTrainingError

    expected, wv = deepcopy(model), model.wv
    with pytest.raises(StopTrainingError):
        model.build_vocab(NEW_SENTENCES, update=update, trim_rule=trim_rule)
    assert model.wv is wv
    assert model.corpus_count == expected.corpus_count
    assert get_word_counts(model) == get_word_counts(expected)
    model.train(corpus)
    expected.train(corpus)
    assert_models_equal(model, expected)


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("alpha", [1e4, 1e30])
def test_divergence_names_alpha_and_keeps_weights(model_class, sentences, intercept_workers, alpha, workers):
    corpus, thread_counts = sentences[:1600], set()
    model = create_untrained_model(corpus, model_class, workers=workers, epochs=1, negative=5)
    expected = deepcopy(model)
    intercept_workers(lambda workers: thread_counts.add(len(workers)) or workers)
    with pytest.raises(DivergenceError, match=r"diverged.*alpha"):
        model.train(corpus, start_alpha=alpha)
    assert thread_counts == {workers}
    assert_models_equal(model, expected)
    model.train(corpus)
    assert all(np.isfinite(weights).all() for weights in copy_weights(model).values())


def test_divergence_keeps_postprocessed_weights(model, corpus):
    expected = deepcopy(model)
    with pytest.raises(FloatingPointError, match="diverged"):
        model.train(corpus, start_alpha=1e9)
    assert_models_equal(model, expected)


def test_large_finite_loss_is_divergence(model_class, corpus, intercept_workers):
    intercept_workers(lambda workers: [SimpleNamespace(train=lambda *arguments: (10_000.0, 1, 1))])
    with pytest.raises(DivergenceError, match=r"diverged.*alpha"):
        create_small_model(corpus, model_class)


def test_train_rejects_nan_vectors(model, corpus):
    model.wv.vectors[3, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.train(corpus)


@pytest.mark.parametrize(
    ("sentences", "settings", "message"),
    [
        pytest.param([], {}, "no sentences", id="empty-list"),
        pytest.param(iter([]), {}, "iterator gave no sentences", id="exhausted-iterator"),
        pytest.param(NEW_SENTENCES, {"min_count": 10**6}, "min_count=1,?000,?000", id="high-min-count"),
        pytest.param([parse_tree("Yes/0/root/NOUN")] * 9, {}, NOTHING_TO_TRAIN, id="one-word-sentences"),
        pytest.param([parse_tree("a/0/_/NOUN b/1/_/NOUN")], {}, "parser", id="unparsed"),
    ],
)
def test_corpus_without_examples_is_rejected(model_class, sentences, settings, message):
    with pytest.raises(ValueError, match=message):
        create_small_model(sentences, model_class, **settings)


def test_empty_file_is_named(model_class, tmp_path):
    (tmp_path / "empty.conllu").touch()
    with pytest.raises(ValueError, match=r"no sentences in .*empty\.conllu"):
        create_small_model(ConllCorpus(tmp_path), model_class)


def test_train_on_unknown_words_fails_and_keeps_weights(model):
    expected = deepcopy(model)
    with pytest.raises(ValueError, match=NOTHING_TO_TRAIN):
        model.train([parse_tree("stary/2/amod/ADJ pies/0/root/NOUN")])
    assert_models_equal(model, expected)


def test_full_disk_gives_clear_errors_and_keeps_files(corpus_path, tmp_path):
    script = """
        import resource, sys, grammar, pytest
        from tests.helpers.support import MODEL_CLASSES, NEW_SENTENCES, create_small_model
        from worel import ConllCorpus

        corpus_path, directory = sys.argv[1:]
        models = [create_small_model(grammar.sentences(100), cls, epochs=1) for cls in MODEL_CLASSES]
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
        for model in models:
            with pytest.raises(OSError, match=r"encoded corpus.*TMPDIR"):
                create_small_model(ConllCorpus(corpus_path), type(model))
            for path in (f"{directory}/model", f"{directory}/model.gz"):
                for save in (model.save, model.save_word2vec_format):
                    with pytest.raises(OSError, match=f"cannot write {path}: File too large"):
                        save(path)
            with pytest.raises(OSError, match="cannot write"):
                model.train(NEW_SENTENCES, epochs=3, checkpoint=f"{directory}/model")
            model.train(NEW_SENTENCES, resume=True)
            assert len(model.epoch_losses) == 4, model.epoch_losses
    """
    expected = create_small_model(NEW_SENTENCES)
    paths = [tmp_path / "model", tmp_path / "model.gz"]
    for path in paths:
        expected.save(path)
    run_script(script, corpus_path, tmp_path, TMPDIR=str(tmp_path))
    assert sorted(tmp_path.iterdir()) == paths
    for path in paths:
        assert_models_equal(worel.load(path), expected)


def test_sigkill_during_save_keeps_old_file_and_next_save_cleans_up(corpus_path, tmp_path):
    script = """
        import os, signal, sys
        from tests.helpers.support import create_untrained_model
        from worel import ConllCorpus

        model = create_untrained_model(ConllCorpus(sys.argv[1]))  # its encoded corpus is still open
        os.fsync = lambda descriptor: os.kill(os.getpid(), signal.SIGKILL)
        model.save(sys.argv[2])
    """
    expected, path = create_small_model(NEW_SENTENCES), tmp_path / "model"
    expected.save(path)
    wait_for_output(start_script(script, corpus_path, path, TMPDIR=str(tmp_path)), -signal.SIGKILL)
    assert_models_equal(worel.load(path), expected)
    temporary_paths = set(tmp_path.rglob("*")) - {path}
    assert temporary_paths
    for temporary_path in temporary_paths:
        os.utime(temporary_path, (0, 0))
    expected.save(path)
    assert list(tmp_path.iterdir()) == [path]
