"""`PhraseIndex`: exact counts, vectors, search, export and storage."""

import pickle
from collections import Counter
from copy import deepcopy

import numpy as np
import paraphrases
import pytest
from gensim.models import KeyedVectors

from tests.helpers.support import TOPIC_BY_WORD, compute_cosine, parse_tree
from worel import PasModel, PhraseIndex, Sentence, WoRel, find_structures, sentence_from_structures, storage
from worel.phrases._paired_dots import compute_paired_dots

SETTINGS = {"vector_size": 19, "workers": 1, "epochs": 1, "sample": 0}
MODEL_FACTORIES = {
    "default": lambda corpus: WoRel(corpus, **SETTINGS),
    "default-matrix": lambda corpus: WoRel(corpus, composition="matrix", **SETTINGS),
    "gate": lambda corpus: WoRel.paper(corpus, **SETTINGS),
    "matrix": lambda corpus: WoRel.paper(corpus, composition="matrix", **SETTINGS),
    "wadd_l": lambda corpus: PasModel(corpus, composition="wadd_l", **SETTINGS),
    "wadd_nl": lambda corpus: PasModel(corpus, composition="wadd_nl", **SETTINGS),
}
LAW_WORDS = {word for word, topic in TOPIC_BY_WORD.items() if topic == "law"}
QUERY = (["arrest", "suspect"], "obj")


@pytest.fixture(scope="module", params=MODEL_FACTORIES)
def model_and_index(request, sentences):
    model = MODEL_FACTORIES[request.param](sentences[:1500])
    return model, model.phrase_index(sentences[:1500], min_count=2)


@pytest.fixture(scope="module")
def index(trained_model, sentences):
    return trained_model.phrase_index(sentences)


def format_key(phrase):
    """Return the phrase's key in `to_keyed_vectors`."""
    return f"{'_'.join(phrase.words)}/{phrase.role}"


def create_pair(text, role, head, lemmas=None):
    heads, roles = ([0, 1], ["root", role]) if head == 0 else ([2, 0], [role, "root"])
    return Sentence(text.split(), heads, roles, lemmas=lemmas and lemmas.split())


def build_index(corpus, model_class=WoRel):
    return model_class(corpus, min_count=1, **SETTINGS).phrase_index(corpus, min_count=1)


def get_texts(phrases):
    return {phrase.text for phrase in phrases}


# Counts


@pytest.fixture(scope="module")
def arc_counts(sentences):
    """The count of each (words, role, head position) whose dependent is a content word."""
    return Counter(
        ((sentence[min(index, head - 1)], sentence[max(index, head - 1)]), role, int(head - 1 > index))
        for sentence in sentences
        for index, (head, role) in enumerate(zip(sentence.heads, sentence.roles, strict=True))
        if role in ("nsubj", "obj", "obl", "amod", "compound")
    )


@pytest.mark.parametrize("min_count", [1, 7])
def test_index_has_exact_counts_of_content_arcs(trained_model, sentences, arc_counts, min_count, monkeypatch):
    monkeypatch.setattr("worel.corpus.token_ranges.RANGE_TOKENS", 1000)
    monkeypatch.setattr("worel.counting.exact_counts.KEYS_PER_BUCKET", 500)
    monkeypatch.setattr(trained_model, "workers", 3)
    index = trained_model.phrase_index(iter(sentences), min_count)
    expected = {arc: count for arc, count in arc_counts.items() if count >= min_count}
    assert {(phrase.words, phrase.role, phrase.head): phrase.count for phrase in index} == expected


def test_most_common_is_sorted_by_count(index, arc_counts):
    expected = sorted((count for (_, role, _), count in arc_counts.items() if role == "obj"), reverse=True)[:3]
    assert [phrase.count for phrase in index.most_common(3, roles="obj")] == expected


@pytest.mark.parametrize("words", [("bake", "bread"), ("bake", "suspect"), ("bake", "unknown")], ids=" ".join)
def test_count_matches_corpus(index, arc_counts, words):
    assert index.count(words, "obj") == arc_counts[words, "obj", 0]


def test_pas_index_has_structures_and_verb_object_pairs(sentences):
    expected = Counter()
    for sentence in sentences[:150]:
        for structure in find_structures(sentence):
            expected[structure.words, structure.category] += 1
            if structure.category == "verb_arg12":
                expected[structure.words[1:], structure.category] += 1
    index = build_index(sentences[:150], PasModel)
    assert {(phrase.words, phrase.role): phrase.count for phrase in index} == expected
    assert [(phrase, index.count(*phrase)) for phrase, _ in expected.most_common(30)] == expected.most_common(30)


def test_phrase_has_its_more_frequent_word_order():
    corpus = [create_pair("well known", "advmod", 1)] * 3 + [create_pair("known well", "advmod", 0)]
    corpus += [create_pair("play well", "advmod", 0)] * 2
    expected = {("well known", 1, 4), ("play well", 0, 2)}
    assert {(phrase.text, phrase.head, phrase.count) for phrase in build_index(corpus)} == expected


def test_function_role_is_indexed_on_request(trained_model, sentences):
    index = trained_model.phrase_index(sentences, min_count=1, roles="det")
    assert list(index.roles) == ["det"]
    assert sum(phrase.count for phrase in index) == trained_model.roles.count("det")


# Vectors


def compose_with_model(model, phrase):
    if isinstance(model, PasModel):
        return model.phrase(phrase.words, phrase.role)
    return model.phrase(phrase.words, phrase.role, phrase.head)


def test_index_vectors_are_those_of_model(model_and_index):
    model, index = model_and_index
    phrases = list(index)[::23]
    expected = [compose_with_model(model, phrase) for phrase in phrases]
    vectors = [index.vector(phrase.words, phrase.role, phrase.head) for phrase in phrases]
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
    np.testing.assert_allclose(index.to_keyed_vectors()[map(format_key, phrases)], expected, atol=1e-5)


def test_export_has_every_phrase_and_count(model_and_index):
    _, index = model_and_index
    exported = index.to_keyed_vectors()
    expected = {format_key(phrase): phrase.count for phrase in index}
    assert {key: exported.get_vecattr(key, "count") for key in exported.index_to_key} == expected


def test_exported_keys_stay_distinct_in_word2vec_format(tmp_path):
    corpus = [Sentence(words, [0, 1], ["root", "obj"]) for words in (["a b", "c"], ["a", "b c"], ["a_b", "c"])]
    build_index(corpus).to_keyed_vectors().save_word2vec_format(str(tmp_path / "phrases.txt"))
    assert len(KeyedVectors.load_word2vec_format(str(tmp_path / "phrases.txt")).key_to_index) == 3


def test_index_is_independent_of_later_model_changes(trained_model, sentences):
    model = deepcopy(trained_model)
    index = model.phrase_index(sentences[:500])
    expected = index.search(*QUERY)
    model.roles["obj"][:] = 1
    model.train(sentences[:500], epochs=1)
    model.wv.vectors[:] = 1
    assert index.search(*QUERY) == expected


@pytest.mark.parametrize("vector_size", [1, 16, 37])
def test_paired_dots_match_numpy(vector_size):
    left, right = np.random.default_rng(0).normal(size=(2, 5, vector_size)).astype(np.float32)
    dots = compute_paired_dots(left, np.array([0, 4, -1, 5, 1]), right, np.array([3, 4, 0, 0, 5]))
    np.testing.assert_allclose(dots, [left[0] @ right[3], left[4] @ right[4], 0, 0, 0], atol=1e-5)


# Search


@pytest.mark.parametrize("is_filtered", [False, True])
def test_search_matches_gensim_on_exported_vectors(model_and_index, monkeypatch, is_filtered):
    monkeypatch.setattr("worel.phrases.search.EXTRA_TANH_CANDIDATES", 150)
    monkeypatch.setattr("worel.phrases.search.EXTRA_COMPOSER_CANDIDATES", 300)
    model, index = model_and_index
    assert len(index) > 500  # most phrases are outside the shortlist
    filters = {"roles": list(index.roles)[:2], "min_count": 3, "max_count": 6} if is_filtered else {}
    exported = index.to_keyed_vectors(**filters)
    for query in (model.wv["bread"], *np.random.default_rng(0).normal(size=(3, model.vector_size))):
        results, expected = (
            index.search(query, variants=True, by_cosine=True, **filters),
            exported.similar_by_vector(query),
        )
        np.testing.assert_allclose([phrase.cosine for phrase in results], [cosine for _, cosine in expected], atol=1e-5)
        assert format_key(results[0]) == expected[0][0]


def test_search_applies_role_and_count_filters(index):
    results = index.search(np.ones(24), topn=10**6, roles=["obj", "amod"], min_count=20, max_count=30, variants=True)
    expected = [phrase for phrase in index if phrase.role in ("obj", "amod") and 20 <= phrase.count <= 30]
    assert len(expected) > 10
    assert sorted(map(format_key, results)) == sorted(map(format_key, expected))


def test_phrase_query_finds_same_role_and_topic_in_other_words(index):
    results = index.search(*QUERY, topn=5, shared_words=False)
    assert [phrase.role for phrase in results] == ["obj"] * 5
    assert {word for phrase in results for word in phrase.words} <= LAW_WORDS - {"arrest", "suspect"}


def test_word_query_finds_same_topic_in_other_words(index):
    results = index.search("thief")
    assert len(results) == 10
    assert {word for phrase in results for word in phrase.words} <= LAW_WORDS - {"thief"}


def test_string_query_equals_words_with_their_role(index):
    assert index.search("arrest the suspect") == index.search(*QUERY)


def test_longer_query_has_vector_of_model(trained_model, index):
    query = "the chef will bake a fresh cake"
    np.testing.assert_allclose(index.vector(query), trained_model.phrase(query), atol=1e-6)
    assert {TOPIC_BY_WORD[word] for phrase in index.search(query) for word in phrase.words} == {"food"}


def test_result_has_cosine_of_model(trained_model, index):
    (result,) = index.search(*QUERY, topn=1)
    expected = compute_cosine(trained_model.phrase(*QUERY), trained_model.phrase(result.words, result.role))
    assert result.cosine == pytest.approx(expected, abs=1e-5)


def test_default_search_ranks_shared_words_lower(index):
    def get_mean_rank(results):
        return np.mean([rank for rank, phrase in enumerate(results) if "suspect" in phrase.words])

    default_rank = get_mean_rank(index.search(*QUERY, topn=999))
    assert default_rank > get_mean_rank(index.search(*QUERY, topn=999, shared_words=True))


def test_noun_phrase_query_finds_adjectives_and_compounds(index):
    assert {phrase.role for phrase in index.search("police officer", topn=999)} == {"amod", "compound"}


@pytest.mark.parametrize(
    ("lower", "higher"),
    [
        pytest.param(("a b", "obj", 1), ("c d", "obj", 30), id="count"),
        pytest.param(("a b", "conj", 5), ("c d", "obj", 5), id="fragment"),
        pytest.param(("such b", "amod", 5), ("c d", "amod", 5), id="association"),
    ],
)
def test_collocation_outranks_phrase_with_equal_cosine(lower, higher):
    corpus = [create_pair(text, role, 0) for text, role, count in (lower, higher) for _ in range(count)]
    corpus += [create_pair(f"such noun{number}", "amod", 0) for number in range(50)]
    model = WoRel.paper(corpus, min_count=1, **SETTINGS)
    model.wv.vectors[:] = 1
    texts = [phrase.text for phrase in model.phrase_index(corpus, 1).search(model.wv["d"], topn=99)]
    assert texts.index(higher[0]) < texts.index(lower[0])


def test_search_omits_punctuation():
    corpus = [create_pair("give -", "compound:prt", 0), create_pair("give up", "compound:prt", 0)]
    assert get_texts(build_index([*corpus, create_pair("eat cake", "obj", 0)]).search("cake")) == {"give up"}


def test_roles_argument_widens_phrase_query(index):
    assert len({phrase.role for phrase in index.search(*QUERY, topn=50, roles=index.roles)}) > 1


def test_shared_words_excludes_only_query_phrase(index):
    results = index.search(*QUERY, topn=10**12, shared_words=True)
    assert len(results) == index.roles["obj"] - 1
    assert "arrest suspect" not in get_texts(results)


@pytest.mark.parametrize("settings", [{"topn": 0}, {"min_count": 10**6}], ids=str)
def test_search_can_return_nothing(index, settings):
    assert index.search("thief", **settings) == []


def test_inflected_variants_count_as_one_phrase():
    corpus = [create_pair(f"pay tax{number}", "obj", 0, "pay tax0") for number in range(60)]
    corpus += [create_pair(text, "obj", 0, "make payment") for text in ("make payment", "made payments")]
    corpus += [create_pair("tax0 pay", "nsubj:pass", 1), create_pair("eat cake", "obj", 0)]
    index = build_index(corpus)
    results = index.search(index.vector(["pay", "tax0"], "obj"), topn=3)
    assert sorted(min(phrase.words)[:2] for phrase in results) == ["ca", "ma", "pa"]
    assert len(index.search(["make", "payment"], "obj", shared_words=True)) == 2
    assert len(index.search("payments", topn=99)) == 2
    assert len(index.search("payments", topn=99, variants=True)) == len(index) - 1


def test_pas_search_excludes_homographs_but_not_shared_prepositions():
    corpus = [parse_tree("heavy/2/amod/ADJ rain/0/root/NOUN")] * 3 + [
        parse_tree("rain/0/root/VERB fire/1/obj/NOUN"),
        parse_tree("go/0/root/VERB to/3/case/ADP school/1/obl/NOUN"),
        parse_tree("walk/0/root/VERB to/3/case/ADP work/1/obl/NOUN"),
    ]
    model = PasModel(corpus, min_count=1, **SETTINGS)
    index = model.phrase_index(corpus, 1)
    assert "rain/VERB" in model.wv
    assert index.count(["rain", "fire"], "verb_arg12") == 1
    assert get_texts(index.search("school")) == {"heavy rain", "rain fire", "walk to work"}
    assert get_texts(index.search("rain")) == {"go to school", "walk to work"}
    assert get_texts(index.search(["go", "to", "school"], "prep_arg12")) == {"walk to work"}


def test_pas_phrase_words_are_valid_queries_for_any_part_of_speech(tmp_path):
    tags = ["NOUN"] * 3 + ["VERB"] * 2
    corpus = [parse_tree(f"travel/0/root/{tag} to/3/case/ADP york/1/obl/NOUN") for tag in tags]
    # The verb "cut" has the plain key, and fills a slot in which the query "cut" means the adjective.
    corpus += [
        sentence_from_structures([("adj_arg1", ["cut", "meat"], [tag, "NOUN"])]) for tag in ("VERB", "VERB", "ADJ")
    ]
    model = PasModel(corpus, min_count=1, **SETTINGS)
    model.phrase_index(corpus, 1).save(tmp_path / "index")
    index = PhraseIndex.load(tmp_path / "index")
    assert {(phrase.words, phrase.text, phrase.count) for phrase in index} == {
        (("travel", "to", "york"), "travel to york", 3),
        (("travel/VERB", "to", "york"), "travel to york", 2),
        (("cut/VERB", "meat"), "cut meat", 2),
        (("cut", "meat"), "cut meat", 1),
    }
    for phrase in index:
        query = phrase.words, phrase.role
        assert index.count(*query) == phrase.count
        np.testing.assert_allclose(index.vector(*query), model.phrase(*query), atol=1e-6)
    candidates = model.structure_rows(corpus)["prep_arg12"]
    [(words, _)] = model.nearest_phrases(["travel", "to", "york"], "prep_arg12", among=candidates)
    assert words == ["travel/VERB", "to", "york"]
    assert dict(model.fillers(["?", "to", "york"], "prep_arg12")).keys() == {"travel/VERB", "cut"}


# Errors


@pytest.mark.parametrize(
    ("query", "settings", "error", "message"),
    [
        ("Bread", {}, KeyError, r"'Bread'.*'bread'.*case"),
        ("bake bred", {}, KeyError, "Did you mean 'bread'"),
        (["bake", "bred"], {"role": "obj"}, KeyError, "Did you mean 'bread'"),
        (["bake", "bread"], {"role": "dobj"}, KeyError, r"'dobj'.*'obj'"),
        (["bake", "bread"], {"head": 0}, ValueError, "needs a role"),
        (["bake", None], {"role": "obj"}, TypeError, "must be a string"),
        ("bread", {"role": "obj"}, ValueError, "roles="),
        ("bread", {"roles": ["dobj"]}, KeyError, r"'dobj'.*'obj'"),
        ("bread", {"roles": "det"}, KeyError, "no phrase with the role 'det'"),
        ("bread", {"topn": -1}, ValueError, "topn"),
        ("bread", {"min_count": 5, "max_count": 4}, ValueError, "max_count"),
        (np.ones(3), {}, ValueError, "24"),
        (np.zeros(24), {}, ValueError, "no direction"),
        (np.full(24, np.nan), {}, ValueError, "no direction"),
    ],
)
def test_invalid_query_names_cause(index, query, settings, error, message):
    with pytest.raises(error, match=message):
        index.search(query, **settings)


@pytest.mark.parametrize(
    ("text", "min_count", "message"),
    [
        ("bake bread", 1000, "Lower min_count"),
        ("unknown words", 1, "no phrase"),
        ("bake bread", 0, "min_count must be"),
    ],
)
def test_empty_index_names_cause(trained_model, text, min_count, message):
    with pytest.raises(ValueError, match=message):
        trained_model.phrase_index([create_pair(text, "obj", 0)], min_count)


@pytest.mark.parametrize("model_class", [WoRel, PasModel])
def test_phrase_index_requires_vocabulary(model_class, sentences):
    with pytest.raises(RuntimeError, match="train"):
        model_class().phrase_index(sentences)


def test_phrase_index_rejects_nan_vectors(trained_model, sentences):
    model = deepcopy(trained_model)
    model.wv.vectors[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.phrase_index(sentences[:100])


# Storage


@pytest.mark.parametrize("method", ["file", "mmap", "pickle"])
def test_stored_index_gives_same_results(model_and_index, tmp_path, method):
    _, index = model_and_index
    if method == "pickle":
        loaded = pickle.loads(pickle.dumps(index))
    else:
        index.save(tmp_path / "index")
        loaded = PhraseIndex.load(tmp_path / "index", "r" if method == "mmap" else None)
    [query] = index.most_common(1)
    assert list(loaded) == list(index)
    assert loaded.search(query.words, query.role) == index.search(query.words, query.role)


def test_index_and_model_files_are_not_interchangeable(index, trained_model, tmp_path):
    deepcopy(trained_model).save(tmp_path / "model")
    index.save(tmp_path / "index")
    with pytest.raises(ValueError, match=r"WoRel.*not a PhraseIndex"):
        PhraseIndex.load(tmp_path / "model")
    with pytest.raises(ValueError, match=r"use PhraseIndex\.load"):
        WoRel.load(tmp_path / "index")


CORRUPTIONS = {
    "truncate": lambda array: array[:-1],
    "offset": lambda array: array + 1000,
    "zero": lambda array: 0 * array,
    "nan": lambda array: np.nan * array,
}
INDEX_ARRAYS = ["vectors", "weights", "kinds", "rows", "counts", "head_last", "lengths", "lemmas"]


@pytest.mark.parametrize(
    ("name", "corruption"),
    [
        *[
            (name, "truncate")
            for name in [
                *INDEX_ARRAYS,
                "roles/weights",
                "roles/sides",
                "usage/keys",
                "usage/class_counts",
                "word_counts",
            ]
        ],
        *[(name, "offset") for name in ("rows", "kinds", "lemmas")],
        ("lengths", "zero"),
        ("vectors", "nan"),
    ],
)
def test_inconsistent_index_file_is_rejected(index, tmp_path, name, corruption):
    index.save(tmp_path / "index")
    description, arrays = storage.read(tmp_path / "index")
    storage.write(tmp_path / "index", description, arrays | {name: CORRUPTIONS[corruption](arrays[name])})
    with pytest.raises(ValueError, match="corrupt"):
        PhraseIndex.load(tmp_path / "index")


# Display


def test_results_escape_markup():
    index = build_index([create_pair("<script> $x$", "<b>", 0), create_pair("eat cake", "obj", 0)])
    results = index.search("cake")
    assert "<script> $x$" in repr(results)
    assert f"{results[0].cosine:.3f}" in repr(results)
    assert "&lt;script&gt; $x$" in results._repr_html_()
    assert "&lt;b&gt;" in index._repr_html_()
    assert "<b>" not in results._repr_html_() + index._repr_html_()


@pytest.mark.parametrize("uses_files", [False, True])
def test_paraphrases_example(uses_files, trained_model, corpus_path, tmp_path, capsys):
    deepcopy(trained_model).save(tmp_path / "model")
    paraphrases.main(["--model", str(tmp_path / "model"), "--corpus", str(corpus_path)] if uses_files else [])
    rows = capsys.readouterr().out.split("\n\n")[1].splitlines()[2:]
    assert len(rows) == 5
    assert {word for row in rows for word in row.split()[:2]} <= LAW_WORDS - {"arrest", "suspect"}
