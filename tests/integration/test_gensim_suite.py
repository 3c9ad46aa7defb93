"""Runs gensim's own `Word2Vec` tests, imported from its wheel, against `WoRel` and on their own corpora."""

from types import SimpleNamespace

import pytest
from gensim.models import word2vec
from gensim.test import test_word2vec as gensim_tests

from worel import WoRel

# The omitted tests cover CBOW, hierarchical softmax, gensim's pickles, log messages, approximate pruning and
# threads, or expect errors for calls that work here, such as `train` without `epochs`.
TEST_NAMES = """
    build_vocab_from_freq total_word_count max_final_vocab online_learning online_learning_after_save
    online_learning_from_file online_learning_after_save_from_file sg_neg_online persistence
    persistence_from_file persistence_with_constructor_rule rule_with_min_count rule lambda_rule
    persistence_word2vec_format too_short_binary_word2vec_format too_short_text_word2vec_format
    persistence_word2vec_format_non_binary persistence_word2vec_format_with_vocab
    persistence_keyed_vectors_format_with_vocab large_mmap training_sg_negative locking
    evaluate_word_analogies evaluate_word_pairs evaluate_word_pairs_from_file sg_neg sg_neg_fromfile
    sg_fixedwindowsize sg_fixedwindowsize_fromfile cosmul similarities similar_by r_n_g
    sentences_should_not_be_a_generator load_on_class_error reset_from compute_training_loss negative_ns_exp
"""
FAST_DEFAULTS = {"vector_size": 16, "alpha": 0.01, "sample": 0, "epochs": 2, "negative": 5}
# Several tests ask for these in passing. WoRel rejects them, which tests/models/test_gensim_api.py checks.
UNSUPPORTED_SETTINGS = {("sg", 0), ("hs", 1), ("negative", 0)}


class SmallWoRel(WoRel):
    """Differs from `WoRel` only in its constructor, which has `FAST_DEFAULTS` and drops `UNSUPPORTED_SETTINGS`."""

    def __init__(self, sentences=None, **settings):
        supported = {name: value for name, value in settings.items() if (name, value) not in UNSUPPORTED_SETTINGS}
        super().__init__(sentences, **FAST_DEFAULTS | supported | {"workers": 1})  # so that results are repeatable


@pytest.mark.filterwarnings("ignore::DeprecationWarning:gensim")
@pytest.mark.parametrize("name", TEST_NAMES.split())
def test_gensim_test_passes(name, monkeypatch, tmp_path):
    monkeypatch.setattr(gensim_tests, "word2vec", SimpleNamespace(**vars(word2vec) | {"Word2Vec": SmallWoRel}))
    monkeypatch.setattr(gensim_tests, "get_tmpfile", lambda file_name: str(tmp_path / file_name))
    getattr(gensim_tests.TestWord2VecModel(), f"test_{name}")()
