"""Models take what gensim takes, and strings, and remember how to read them."""

import copy
import gzip
import pickle
import tracemalloc
from collections import Counter
from itertools import chain

import grammar
import numpy as np
import pytest
from gensim.models import Word2Vec
from gensim.models.phrases import Phrases
from gensim.models.word2vec import LineSentence, PathLineSentences, Text8Corpus

import worel
from tests.helpers.loopback import serve_directory
from tests.helpers.support import assert_models_equal, create_small_model, create_untrained_model, get_word_counts
from tests.helpers.texts import read_english_paragraphs, write_paragraphs
from worel import ConllCorpus, DependencySkipGram, Parser, PasModel, TextCorpus, WoRel
from worel.corpus import objects
from worel.corpus.line_corpus import MAX_PIECE_LENGTH, LineCorpus
from worel.parser.tokenizer import Tokenizer

TOKEN_LISTS = [sentence.words for sentence in grammar.sentences(100)]
TEXT = "".join(" ".join(tokens) + "\n" for tokens in TOKEN_LISTS)
ENGLISH = read_english_paragraphs()[:20]


def reuse_one_list(token_lists):
    reused = []
    for tokens in token_lists:
        reused[:] = tokens
        yield reused


CONTAINERS = {
    "tuples": lambda: tuple(map(tuple, TOKEN_LISTS)),
    "string arrays": lambda: [np.array(tokens) for tokens in TOKEN_LISTS],
    "object arrays": lambda: np.array([np.array(tokens, object) for tokens in TOKEN_LISTS], object),
    "NumPy strings": lambda: [list(np.array(tokens)) for tokens in TOKEN_LISTS],
    "generator": lambda: (tokens for tokens in TOKEN_LISTS),
    "iterators": lambda: map(iter, TOKEN_LISTS),
    "reused list": lambda: reuse_one_list(TOKEN_LISTS),
    "strings": TEXT.splitlines,
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(objects, "BATCH_CHARACTERS", 1000)


@pytest.fixture(scope="module")
def token_model():
    return create_small_model(TOKEN_LISTS)


@pytest.fixture(scope="module")
def custom_parser(sentences):
    return Parser.train(sentences[:200], epochs=1)


@pytest.fixture
def line_file(tmp_path):
    return write_paragraphs(tmp_path / "tokens.txt", [TEXT])


@pytest.fixture
def text_path(tmp_path):
    return write_paragraphs(tmp_path / "news.txt", ENGLISH)


@pytest.mark.parametrize("name", CONTAINERS)
def test_container_does_not_change_model_or_encoding(name, token_model):
    assert_models_equal(create_small_model(CONTAINERS[name]()), token_model)
    np.testing.assert_array_equal(token_model.encode(CONTAINERS[name]()), token_model.encode(TOKEN_LISTS))


@pytest.mark.parametrize("name", CONTAINERS)
def test_one_corpus_object_serves_build_vocab_and_train(name):
    expected, model = (create_untrained_model(TOKEN_LISTS[:10]) for _ in range(2))
    for trained, corpus in ((expected, TOKEN_LISTS), (model, CONTAINERS[name]())):
        trained.build_vocab(corpus, update=True)
        trained.train(corpus)
    assert_models_equal(model, expected)


@pytest.mark.parametrize(
    "create_corpus",
    [
        LineSentence,
        lambda path: Text8Corpus(path, max_sentence_length=400),
        lambda path: PathLineSentences(path.parent),
        lambda path: Phrases(TOKEN_LISTS, min_count=1, threshold=1)[TOKEN_LISTS],
        lambda path: Phrases(TOKEN_LISTS, min_count=1, threshold=1).freeze()[LineSentence(path)],
    ],
    ids=["LineSentence", "Text8Corpus", "PathLineSentences", "Phrases", "FrozenPhrases"],
)
@pytest.mark.parametrize("parser", [None, "en"])
def test_gensim_corpus_gives_gensim_vocabulary(create_corpus, parser, line_file):
    corpus = create_corpus(line_file)
    model, expected = create_small_model(corpus, parser=parser), Word2Vec(min_count=1)
    expected.build_vocab(corpus)
    assert get_word_counts(model) == get_word_counts(expected)
    assert model.corpus_count == expected.corpus_count
    assert model.corpus_total_words == expected.corpus_total_words
    assert len(model.encode(corpus)) == expected.corpus_count


@pytest.mark.parametrize("parser", [None, "en"])
def test_empty_lists_count_and_blank_tokens_are_masked(parser):
    corpus = [[], ["otters", "", "float", " "], [], [""]]
    model = create_small_model(corpus, parser=parser)
    assert set(model.wv.index_to_key) == {"otters", "float"}
    assert model.corpus_count == 4
    assert model.encode([*corpus, ""]).any(axis=1).tolist() == [False, True, False, False, False]


@pytest.mark.parametrize("parser", [None, "en"])
@pytest.mark.parametrize("item", [["otters", "\ud83d", "float"], "otters \ud83d float"])
def test_lone_surrogate_becomes_replacement_character(item, parser, tmp_path):
    model = create_small_model([item], parser=parser)
    model.save(tmp_path / "model")
    assert set(worel.load(tmp_path / "model").wv.index_to_key) == {"otters", "\ufffd", "float"}
    assert model.encode([item]).any()


@pytest.mark.parametrize("convert", [list, np.array])
def test_integer_tokens_stay_integers(convert, tmp_path):
    create_small_model([convert([10, 20, -30]), convert([20, 10])]).save(tmp_path / "model")
    model = worel.load(tmp_path / "model")
    assert get_word_counts(model) == {10: 2, 20: 2, -30: 1}
    assert model.train([[10, 20]], epochs=1) == (2, 2)


class Table(list):
    """Has what identifies a pandas DataFrame, which iterates over its column names."""

    columns = dtypes = ()


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ("a.txt", r"TextCorpus\(path\)"),
        (Table(["id", "text"]), "pass one column"),
        ({"first": ["a", "b"]}, r"pass its values\(\)"),
        ([["a"], float("nan")], "sentence 2: expected a string.* not float"),
        ([b"a b"], "sentence 1: .* not bytes"),
        ([{"a", "b"}], "sentence 1: the tokens of a set have no order"),
        ([[("a", "DET")]], "sentence 1: a token must be a string or an integer, not tuple"),
    ],
)
def test_invalid_corpus_is_rejected(corpus, message, token_model):
    with pytest.raises(TypeError, match=message):
        create_small_model(corpus)
    with pytest.raises(TypeError, match=None if isinstance(corpus, str) else message):
        token_model.encode(corpus)


def test_blank_line_in_string_ends_sentence():
    text = "A short title\n\nOtters stack pebbles"
    model = create_small_model([text], parser="en")
    assert model.corpus_count == 2
    assert len(model.encode([text, "pebbles"])) == 2


# corpus_file


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TEXT.encode()),
        ("a.gz", gzip.compress(TEXT.encode())),
        ("windows", TEXT.replace("\n", " \r\n\r\n").encode("utf-8-sig")),
        ("tabs", TEXT.replace(" ", "\t").strip().encode()),
    ],
    ids=["plain", "gzip", "windows", "tabs"],
)
def test_corpus_file_equals_token_lists(name, content, token_model, tmp_path):
    (tmp_path / name).write_bytes(content)
    model = create_small_model(corpus_file=tmp_path / name)
    assert_models_equal(model, token_model)
    assert model.corpus_count == len(TOKEN_LISTS)


def test_corpus_file_can_be_url(line_file, token_model):
    with serve_directory(line_file.parent) as url:
        assert_models_equal(create_small_model(corpus_file=f"{url}/{line_file.name}"), token_model)


def test_corpus_file_serves_update_and_train(line_file):
    model = create_small_model([["otters", "float"]])
    model.build_vocab(corpus_file=line_file, update=True)
    assert model.train(corpus_file=line_file, epochs=1)[1] == len(TEXT.split())
    assert set(model.wv.index_to_key) == {"otters", "float", *TEXT.split()}


def test_long_line_is_read_whole_in_bounded_memory(tmp_path):
    text = TEXT.replace("\n", " é ") * 300
    corpus = LineCorpus(write_paragraphs(tmp_path / "a.txt", [text]), Tokenizer())
    tracemalloc.start()
    try:
        counts = Counter(chain.from_iterable(corpus.read_items()))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert counts == Counter(text.split())
    assert peak_bytes < 50 * MAX_PIECE_LENGTH


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a b\n" + b"x" * 3 * MAX_PIECE_LENGTH, "line 2: a token is longer"),
        (b" \n", r"no sentences in <corpus_file '.*a\.txt'>"),
        (b"a b\ncaf\xe9\n", "line 2: not utf-8.*convert the file to UTF-8"),
        (TEXT.encode("utf-16-le"), "line 1: not utf-8"),
        ((TEXT * 3 + grammar.as_conllu(grammar.sentences(9))).encode(), "line 30.: this line is CoNLL-U"),
        (grammar.as_conllu(grammar.sentences(9)).replace("\t", " ").encode(), "separated by spaces"),
        (grammar.as_conllu(grammar.sentences(9)).encode() + b"1\tOtters\tott", "3 columns instead of 10"),
    ],
    ids=["long token", "empty", "Latin-1", "UTF-16", "text and CoNLL-U", "CoNLL-U with spaces", "truncated CoNLL-U"],
)
def test_invalid_corpus_file_is_rejected(content, message, tmp_path):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        create_small_model(corpus_file=tmp_path / "a.txt")


def test_conllu_corpus_file_has_trees_under_any_name(corpus, tmp_path):
    path = write_paragraphs(tmp_path / "a.txt", [grammar.as_conllu(corpus)])
    assert_models_equal(create_small_model(corpus_file=path), create_small_model(ConllCorpus(path)))


# Parsers


@pytest.mark.parametrize("list_length", [20, 10_000])
def test_parser_keeps_lowercased_tokens(list_length):
    tokens = [token for token in " ".join(read_english_paragraphs()).lower().split() if token.isalpha()]
    corpus = [tokens[start : start + list_length] for start in range(0, len(tokens), list_length)]
    model = create_small_model(corpus, parser="en")
    assert get_word_counts(model) == Counter(tokens)
    assert model.corpus_count == len(corpus)
    assert {"det", "nsubj", "obj", "amod"} <= set(model.roles.names)


@pytest.mark.parametrize("parser", [None, "en"])
def test_mixed_corpus_does_not_depend_on_workers(parser, corpus):
    mixed = [*corpus[:30], *TOKEN_LISTS, corpus[30], *ENGLISH, *corpus[31:], TOKEN_LISTS[0]]
    expected, encoded = (WoRel(parser=parser, workers=workers).read_corpus(mixed) for workers in (1, 4))
    np.testing.assert_array_equal(encoded.tokens, expected.tokens)
    assert encoded.count_words() == expected.count_words()
    model = create_small_model(mixed, parser=parser)
    assert "obj" in model.roles.names
    assert "<unparsed>" not in model.roles.names
    np.testing.assert_allclose(model.encode(mixed)[[0, 30]], model.encode([mixed[0], mixed[30]]), atol=1e-6)


def copy_through_file(model, path):
    model.save(path)
    return worel.load(path)


@pytest.mark.parametrize(
    "copy_model",
    [copy_through_file, lambda model, _: pickle.loads(pickle.dumps(model)), lambda model, _: copy.deepcopy(model)],
    ids=["file", "pickle", "deepcopy"],
)
def test_custom_parser_is_stored_in_model(model_class, copy_model, custom_parser, tmp_path):
    custom_parser.save(tmp_path / "custom.parser")
    model = create_small_model(TOKEN_LISTS, model_class, parser=tmp_path / "custom.parser")
    (tmp_path / "custom.parser").unlink()
    duplicate = copy_model(model, tmp_path / "model")
    assert duplicate.parser.fingerprint == custom_parser.fingerprint
    model.train(TOKEN_LISTS)
    duplicate.train(TOKEN_LISTS)
    assert_models_equal(duplicate, model, tolerance=1e-5)


def test_model_remembers_parser_field_and_casing(text_path, tmp_path):
    model = copy_through_file(create_small_model(TextCorpus(text_path, field="lemma", lowercase=True)), tmp_path / "m")
    assert model.parser is Parser.load("en")
    assert (tmp_path / "m").stat().st_size < 2**21
    model.build_vocab(["Anna stacked the pebbles."], update=True)
    assert {"anna", "stack", "pebble"} <= set(model.wv.index_to_key)
    text = "The police arrested two men."
    np.testing.assert_allclose(model.encode([text]), model.encode(model.parser.parse(text)), atol=1e-6)


def test_model_of_treebank_tokenizes_strings(corpus_path):
    model = create_small_model(ConllCorpus(corpus_path), epochs=1)
    assert model.parser is None
    np.testing.assert_array_equal(model.encode(["bake bread."]), model.encode([["bake", "bread", "."]]))


def test_model_of_treebank_adopts_parser_of_text_corpus(corpus, text_path):
    model = create_small_model(corpus)
    model.build_vocab(TextCorpus(text_path), update=True)
    assert model.parser is Parser.load("en")


def test_model_of_token_lists_does_not_adopt_parser(text_path):
    model = create_small_model(TOKEN_LISTS)
    model.build_vocab(TextCorpus(text_path), update=True)
    assert model.parser is None
    assert len(model.roles) == 0


def test_new_vocabulary_forgets_parser_of_earlier_corpus(text_path):
    model = create_small_model(TextCorpus(text_path, lowercase=True))
    model.build_vocab([["Otters", "float"]])
    assert model.parser is None
    assert "Otters" in model.wv


@pytest.mark.parametrize(
    "query",
    [
        lambda model: model.phrase(["bake", "bread"], "obj"),
        lambda model: model.most_similar_phrase(["bake", "bread"], "obj"),
        lambda model: model.roles.head_share("obj"),
        lambda model: model.phrase_index(TOKEN_LISTS, min_count=1),
    ],
)
def test_role_query_without_roles_names_working_remedy(query, token_model):
    with pytest.raises((KeyError, ValueError), match='parser="en"'):
        query(token_model)
    assert query(create_small_model(TOKEN_LISTS, parser="en")) is not None


@pytest.mark.parametrize("model_class", [DependencySkipGram, PasModel])
def test_model_that_needs_trees_names_working_remedy(model_class, corpus):
    with pytest.raises(ValueError, match=r'needs dependency trees.*parser="en"'):
        create_small_model(TOKEN_LISTS, model_class)
    with pytest.raises(ValueError, match="some sentences of the corpus have none"):
        create_small_model(corpus, model_class).train([*corpus, TOKEN_LISTS[0]])
    assert create_small_model(TOKEN_LISTS, model_class, parser="en").train_count == 1
