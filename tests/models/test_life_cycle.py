"""Contract of every model: vocabulary, training, further training, warm starts, callbacks and checkpoints."""

import shutil
from copy import deepcopy

import grammar
import numpy as np
import pytest
from gensim.models import KeyedVectors

import worel
from tests.helpers import loopback
from tests.helpers.support import (
    MODEL_CLASSES,
    NEW_SENTENCES,
    FunctionCallback,
    StopTrainingError,
    assert_models_equal,
    copy_relation_weights,
    copy_weights,
    create_small_model,
    create_untrained_model,
    get_word_counts,
    parse_tree,
    run_script,
    stop_after_epochs,
)
from worel import ConllCorpus, Sentence
from worel.corpus.encoded import EncodedCorpus

# Vocabulary


def test_build_vocab_and_train_equal_constructor(model_class, corpus, model):
    stepwise = create_untrained_model(corpus, model_class)
    stepwise.train(corpus, total_examples=stepwise.corpus_count, epochs=stepwise.epochs)
    assert_models_equal(stepwise, model)


def test_generator_serves_build_vocab_and_first_train(model_class, corpus, model):
    generator = iter(corpus)
    stepwise = create_untrained_model(generator, model_class)
    stepwise.train(generator)
    assert_models_equal(stepwise, model)
    with pytest.raises(ValueError, match="iterator gave no sentences"):
        stepwise.train(generator)


def test_update_adds_words_and_counts(model_class, sentences):
    model = create_untrained_model(sentences[:300], model_class, min_count=3)
    counts = get_word_counts(model)
    model.build_vocab([*NEW_SENTENCES, parse_tree("fresh/2/amod/ADJ zebra/0/root/NOUN")], update=True)
    assert "zebra" not in model.wv
    assert model.wv.get_vecattr("otters", "count") == 3
    assert model.wv.get_vecattr("soup", "count") == counts["soup"] + 3
    assert model.wv.get_vecattr("fresh", "count") == counts["fresh"] + 1  # min_count applies only to new words


@pytest.mark.parametrize("name", ["vectors", "input_vectors", "syn1neg"])
def test_update_keeps_trained_rows(model, name):
    expected = copy_weights(model)[name]
    model.build_vocab(NEW_SENTENCES, update=True)
    np.testing.assert_array_equal(copy_weights(model)[name][: len(expected)], expected)


def test_update_keeps_relation_weights(model):
    expected = copy_relation_weights(model)
    model.build_vocab(NEW_SENTENCES, update=True)
    assert np.isin(expected, copy_relation_weights(model)).all()


def test_words_added_by_update_are_trained(model):
    model.build_vocab(NEW_SENTENCES, update=True)
    row = model.wv.get_index("otters")
    initial_vector = model.input_vectors()[row]
    model.train(NEW_SENTENCES * 20)
    assert np.linalg.norm(model.input_vectors()[row] - initial_vector) > 1e-3


def test_second_build_vocab_resets_model(model_class, corpus, model):
    old_wv, old_vectors = model.wv, model.wv.vectors.copy()
    other_corpus = corpus[::-1] + NEW_SENTENCES
    model.build_vocab(other_corpus)
    assert_models_equal(model, create_untrained_model(other_corpus, model_class))
    assert model.epoch_losses == []
    np.testing.assert_array_equal(old_wv.vectors, old_vectors)


# Changes to the corpus between build_vocab and train


@pytest.mark.parametrize("clock_tick_seconds", [-1, 1000], ids=["old-file", "recent-file"])
def test_modified_file_is_read_again(model_class, corpus, tmp_path, monkeypatch, clock_tick_seconds):
    monkeypatch.setattr("worel.corpus.file_corpus.CLOCK_TICK_SECONDS", clock_tick_seconds)
    path = tmp_path / "corpus.conllu"
    path.write_text(grammar.as_conllu(corpus))
    file_corpus = ConllCorpus(path)
    model, expected = create_untrained_model(file_corpus, model_class), create_untrained_model(corpus, model_class)
    path.write_text(grammar.as_conllu(corpus[::-1]))  # the file size stays the same
    model.train(file_corpus)
    expected.train(corpus[::-1])
    assert_models_equal(model, expected)


def test_unchanged_file_is_read_once_for_build_vocab_and_train(model_class, corpus_path, monkeypatch):
    monkeypatch.setattr("worel.corpus.file_corpus.CLOCK_TICK_SECONDS", -1)
    model = create_untrained_model(ConllCorpus(corpus_path), model_class, epochs=1, negative=1)
    monkeypatch.setattr(EncodedCorpus, "__init__", lambda *args, **kwargs: pytest.fail("the file was read again"))
    _, token_count = model.train(ConllCorpus(corpus_path))
    assert token_count == model.corpus_total_words


class RestartingIterator:
    def __init__(self, items):
        self.items = items

    def __iter__(self):
        self.remaining = iter(self.items)
        return self

    def __next__(self):
        return next(self.remaining)


@pytest.mark.parametrize("wrap", [lambda items: items, RestartingIterator], ids=["list", "restarting-iterator"])
def test_modified_iterable_is_read_again(model_class, corpus, wrap):
    items = list(corpus)
    iterable = wrap(items)
    model = create_untrained_model(iterable, model_class)
    del items[10:]
    _, token_count = model.train(iterable, epochs=1)
    assert token_count == sum(map(len, items))


# Case


def convert_to_uppercase(sentences):
    return [Sentence(map(str.upper, sentence), sentence.heads, sentence.roles, sentence.tags) for sentence in sentences]


@pytest.fixture
def lowercased_corpus(corpus, tmp_path):
    path = tmp_path / "uppercase.conllu"
    path.write_text(grammar.as_conllu(convert_to_uppercase(corpus)))
    return ConllCorpus(path, lowercase=True)


def test_lowercase_model_lowercases_later_corpora(model_class, corpus, lowercased_corpus):
    model, expected = (
        create_untrained_model(lowercased_corpus, model_class),
        create_untrained_model(corpus, model_class),
    )
    model.build_vocab(convert_to_uppercase(corpus), update=True)
    expected.build_vocab(corpus, update=True)
    assert model.lowercase
    assert get_word_counts(model) == get_word_counts(expected)
    assert model.train(convert_to_uppercase(corpus)) == expected.train(corpus)


def test_cased_model_warns_about_lowercased_corpus(model_class, corpus, lowercased_corpus, caplog):
    model = create_untrained_model(corpus + convert_to_uppercase(corpus), model_class)
    model.train(lowercased_corpus)
    assert not model.lowercase
    assert "will not be trained" in caplog.text


# Warm starts and locks


def test_frozen_warm_start_trains_only_other_weights(model_class, corpus):
    source = create_small_model(corpus, model_class, seed=9).wv
    pretrained = KeyedVectors(source.vector_size)
    pretrained.add_vectors(source.index_to_key[:0:-1], source.vectors[:0:-1].astype(np.float64))
    model = create_untrained_model(corpus, model_class)
    assert model.warm_start(pretrained, freeze=True) == len(pretrained)
    unfrozen_word, unfrozen_vector = source.index_to_key[0], model.wv.vectors[0].copy()
    model.build_vocab(NEW_SENTENCES, update=True)
    model.wv.sort_by_descending_frequency()
    relation_weights = copy_relation_weights(model)
    model.train(corpus + NEW_SENTENCES, callbacks=[FunctionCallback()])
    np.testing.assert_array_equal(model.wv[pretrained.index_to_key], pretrained.vectors)
    assert (model.wv[unfrozen_word] != unfrozen_vector).all()
    assert not np.allclose(copy_relation_weights(model), relation_weights, atol=1e-4)


def test_unfrozen_warm_start_copies_vectors_and_trains_them(model_class, corpus):
    pretrained = create_small_model(corpus, model_class, seed=9).wv
    model = create_untrained_model(corpus, model_class)
    model.warm_start(pretrained)
    np.testing.assert_array_equal(model.wv.vectors, pretrained.vectors)
    model.train(corpus)
    assert (model.wv.vectors != pretrained.vectors).any(axis=1).all()


@pytest.mark.parametrize(("vector_size", "message"), [(5, "vector_size"), (12, "no word")])
def test_warm_start_rejects_incompatible_vectors(model, vector_size, message):
    with pytest.raises(ValueError, match=message):
        model.warm_start(KeyedVectors(vector_size))


def test_warm_start_rejects_model_argument(model):
    with pytest.raises(TypeError, match=r"model\.wv"):
        model.warm_start(model)


def test_warm_start_requires_vocabulary(model_class, model):
    with pytest.raises(RuntimeError, match="build_vocab"):
        create_small_model(cls=model_class).warm_start(model.wv)


# Callbacks


def test_callbacks_run_in_order(model_class, corpus):
    events = []
    names = ["train_begin", "epoch_begin", "epoch_end", "train_end"]
    recorder = FunctionCallback(**{name: lambda model, name=name: events.append(name) for name in names})
    create_small_model(corpus, model_class, epochs=3, callbacks=[recorder])
    assert events == ["train_begin", *["epoch_begin", "epoch_end"] * 3, "train_end"]


def test_callbacks_see_current_vectors_and_norms(model_class, corpus):
    snapshots = []

    def check_similarities(model):
        normalized = model.wv.vectors / np.linalg.norm(model.wv.vectors, axis=1, keepdims=True)
        np.testing.assert_allclose(model.wv.most_similar(0, topn=None), normalized @ normalized[0], atol=1e-5)
        snapshots.append(model.wv.vectors.copy())

    model = create_small_model(
        corpus, model_class, epochs=3, callbacks=[FunctionCallback(epoch_end=check_similarities)]
    )
    assert (snapshots[0] != snapshots[1]).any()
    np.testing.assert_array_equal(snapshots[2], model.wv.vectors)
    assert_models_equal(model, create_small_model(corpus, model_class, epochs=3), 1e-3)


def test_callback_can_change_alpha_and_vectors(model_class, corpus):
    def modify_model(model):
        model.alpha = 1e-20
        model.wv.vectors[0] = 0.25

    model = create_untrained_model(corpus, model_class, epochs=3)
    with pytest.raises(StopTrainingError):
        model.train(corpus, callbacks=[FunctionCallback(epoch_begin=modify_model), stop_after_epochs(1)])
    np.testing.assert_allclose(model.wv.vectors[0], 0.25, atol=1e-6)


def test_setting_assigned_by_callback_is_validated(model, corpus):
    with pytest.raises(ValueError, match="window"):
        model.train(corpus, callbacks=[FunctionCallback(epoch_end=lambda model: setattr(model, "window", 0))])


def test_plain_function_is_rejected_as_callback(model_class, corpus):
    with pytest.raises(TypeError, match="CallbackAny2Vec"):
        create_small_model(corpus, model_class, callbacks=[print])


# Checkpoints


def test_every_checkpoint_resumes_to_same_model(model_class, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("worel.training.trainer.CHECKPOINT_SECONDS", 0)
    checkpoint_paths, save = [], model_class.save

    def save_and_copy(model, path):
        save(model, path)
        checkpoint_paths.append(shutil.copy(path, tmp_path / str(len(checkpoint_paths))))

    with monkeypatch.context() as patch:
        patch.setattr(model_class, "save", save_and_copy)
        expected = create_untrained_model(corpus, model_class)
        expected.train(corpus, start_alpha=0.03, end_alpha=0.01, checkpoint=tmp_path / "checkpoint")
    assert len(checkpoint_paths) > 2 * expected.epochs
    for path in checkpoint_paths:
        model = model_class.load(path)
        assert model.unfinished == (path != checkpoint_paths[-1])
        model.train(corpus, resume=True)
        assert_models_equal(model, expected, 1e-3)
        assert model.epoch_losses == pytest.approx(expected.epoch_losses, rel=1e-4)
        assert model.get_latest_training_loss() == pytest.approx(expected.get_latest_training_loss(), rel=1e-4)
        assert model.train_count == 1
        assert model.min_alpha_yet_reached == pytest.approx(0.01)


@pytest.fixture
def unfinished_model(model_class, corpus):
    """A model that a callback stopped after the first of three epochs."""
    with pytest.raises(StopTrainingError) as raised:
        create_small_model(corpus, model_class, epochs=3, callbacks=[stop_after_epochs(1)])
    return raised.value.model


def test_run_stopped_by_callback_resumes(model_class, corpus, unfinished_model):
    assert unfinished_model.unfinished
    assert unfinished_model.min_alpha_yet_reached == pytest.approx(0.014)
    _, token_count = unfinished_model.train(corpus, resume=True)
    assert token_count == 2 * sum(map(len, corpus))
    assert_models_equal(unfinished_model, create_small_model(corpus, model_class, epochs=3), 1e-3)


def test_resume_rejects_other_corpus(corpus, unfinished_model):
    with pytest.raises(ValueError, match="cannot resume"):
        unfinished_model.train(corpus[1:], resume=True)


@pytest.mark.parametrize("name", ["epochs", "start_alpha", "end_alpha"])
def test_resume_rejects_new_schedule(corpus, unfinished_model, name):
    with pytest.raises(ValueError, match=name):
        unfinished_model.train(corpus, resume=True, **{name: 1})


def test_build_vocab_discards_unfinished_run(corpus, unfinished_model):
    unfinished_model.build_vocab(corpus)
    with pytest.raises(ValueError, match="nothing to resume"):
        unfinished_model.train(corpus, resume=True)


def test_resume_of_complete_run_changes_nothing(corpus, model):
    expected = deepcopy(model)
    assert model.train(corpus, resume=True) == (0, 0)
    assert_models_equal(model, expected)


def test_unwritable_checkpoint_is_rejected_before_reading(model_class, tmp_path):
    generator = iter(NEW_SENTENCES)
    with pytest.raises(FileNotFoundError, match="cannot write"):
        create_small_model(generator, model_class, checkpoint=tmp_path / "missing" / "model")
    assert list(generator) == NEW_SENTENCES


@pytest.mark.parametrize("method", ["constructor", "train"])
def test_checkpoint_url_is_rejected_before_reading(model_class, model, tmp_path, monkeypatch, method):
    monkeypatch.chdir(tmp_path)
    generator = iter(NEW_SENTENCES)
    train = model.train if method == "train" else model_class
    with (
        loopback.serve_directory(tmp_path) as url,
        pytest.raises((ValueError, OSError), match=r"cannot write.*(URL|local)"),
    ):
        train(generator, checkpoint=f"{url}/model")
    assert list(generator) == NEW_SENTENCES
    assert list(tmp_path.iterdir()) == []


def test_checkpoint_without_corpus_is_rejected(model_class, tmp_path):
    with pytest.raises(ValueError, match="checkpoint"):
        create_small_model(cls=model_class, checkpoint=tmp_path / "model")


# Determinism and threads


def test_one_worker_is_deterministic_across_processes(corpus, tmp_path):
    script = """
        import sys, grammar
        from tests.helpers.support import MODEL_CLASSES, create_small_model

        for cls in MODEL_CLASSES:
            model = create_small_model(grammar.sentences(100), cls, sample=1e-2, seed=5)
            model.save(f"{sys.argv[1]}/{cls.__name__}")
    """
    run_script(script, tmp_path, PYTHONHASHSEED="random")
    for cls in MODEL_CLASSES:
        assert_models_equal(worel.load(tmp_path / cls.__name__), create_small_model(corpus, cls, sample=1e-2, seed=5))


def test_other_seed_gives_other_vectors(model_class, corpus, model):
    assert (create_small_model(corpus, model_class, seed=6).wv.vectors != model.wv.vectors).all()


def test_loss_decreases_independently_of_workers(model_class, sentences):
    serial, parallel = (
        create_small_model(sentences, model_class, epochs=3, workers=workers).epoch_losses for workers in (1, 4)
    )
    assert len(serial) == 3
    assert 0 < serial[2] < 0.98 * serial[0]
    assert parallel[2] == pytest.approx(serial[2], rel=0.1)  # the first epoch's loss depends on thread scheduling


def test_row_blocks_do_not_change_result(model, corpus, monkeypatch):
    blockwise = deepcopy(model)
    model.train(corpus)
    monkeypatch.setattr("worel.utils.threads.BLOCK_ELEMENT_COUNT", 100)
    blockwise.workers = 3
    blockwise.train(corpus)
    assert_models_equal(blockwise, model, 1e-4)
