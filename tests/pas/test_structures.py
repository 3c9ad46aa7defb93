"""Structure extraction from trees, and explicit structures."""

import logging

import conllu
import pytest

from worel import PasModel, Sentence, Structure, find_structures, sentence_from_structures

V1_LABELS = {
    "obj": "dobj",
    "obl": "nmod",
    "obl:agent": "nmod",
    "nsubj:pass": "nsubjpass",
    "aux:pass": "auxpass",
}
PENN_TAGS = {"NOUN": "NNS", "VERB": "VBD", "ADJ": "JJ", "ADP": "IN", "PRON": "PRP", "AUX": "MD", "DET": "DT"}


def parse_tree(text):
    """Parse space-separated "word/TAG/head/role" tokens."""
    words, tags, heads, roles = zip(*(item.split("/") for item in text.split()), strict=True)
    return Sentence(words, map(int, heads), roles, tags)


def format_structures(sentence):
    return sorted(
        " ".join([category, *(word or "-" for word in words)]) for category, words, _ in find_structures(sentence)
    )


PAPER_EXAMPLE = (
    "the/DET/3/det heavy/ADJ/3/amod rain/NOUN/4/nsubj cause/VERB/0/root the/DET/7/det car/NOUN/7/compound "
    "accident/NOUN/4/obj in/ADP/9/case town/NOUN/4/obl"
)
CASES = {
    "the example of Hashimoto et al.": (
        PAPER_EXAMPLE,
        "adj_arg1 heavy rain, noun_arg1 car accident, verb_arg12 rain cause accident, prep_arg12 cause in town",
    ),
    "passive": (
        "cake/NOUN/3/nsubj:pass be/AUX/3/aux:pass eat/VERB/0/root by/ADP/5/case dog/NOUN/3/obl:agent",
        "verb_arg12 dog eat cake",
    ),
    "passive conjuncts without an agent": (
        "car/NOUN/3/nsubj:pass be/AUX/3/aux:pass build/VERB/0/root and/CCONJ/5/cc sell/VERB/3/conj",
        "verb_arg12 - build car, verb_arg12 - sell car, coord_arg12 build sell",
    ),
    "by in an active clause": (
        "he/PRON/2/nsubj sit/VERB/0/root by/ADP/4/case fire/NOUN/2/obl",
        "verb_arg1 he sit, prep_arg12 sit by fire",
    ),
    "participles": (
        "man/NOUN/0/root read/VERB/1/acl book/NOUN/2/obj write/VERB/3/acl by/ADP/6/case poet/NOUN/4/obl",
        "verb_arg12 man read book, verb_arg12 poet write book",
    ),
    "an infinitive on a noun": (
        "plan/NOUN/0/root to/PART/3/mark buy/VERB/1/acl car/NOUN/3/obj",
        "verb_arg12 - buy car",
    ),
    "conjoined nouns": (
        "cat/NOUN/4/nsubj and/CCONJ/3/cc dog/NOUN/1/conj eat/VERB/0/root fish/NOUN/4/obj egg/NOUN/5/conj "
        "meat/NOUN/5/conj",
        "verb_arg12 cat eat fish, verb_arg12 dog eat fish, verb_arg12 cat eat egg, verb_arg12 cat eat meat, "
        "coord_arg12 cat dog, coord_arg12 fish egg, coord_arg12 fish meat",
    ),
    "an object on the first of two verbs": (
        "we/PRON/2/nsubj buy/VERB/0/root and/CCONJ/4/cc sell/VERB/2/conj car/NOUN/2/obj",
        "verb_arg12 we buy car, verb_arg12 we sell car, coord_arg12 buy sell",
    ),
    "an object on the second of two verbs": (
        "we/PRON/2/nsubj buy/VERB/0/root and/CCONJ/4/cc sell/VERB/2/conj car/NOUN/4/obj",
        "verb_arg12 we buy car, verb_arg12 we sell car, coord_arg12 buy sell",
    ),
    "an object that is not shared": (
        "we/PRON/2/nsubj eat/VERB/0/root cake/NOUN/2/obj and/CCONJ/5/cc leave/VERB/2/conj",
        "verb_arg12 we eat cake, verb_arg1 we leave, coord_arg12 eat leave",
    ),
    "conjoined adjectives": (
        "big/ADJ/4/amod and/CCONJ/3/cc red/ADJ/1/conj car/NOUN/0/root",
        "adj_arg1 big car, adj_arg1 red car, coord_arg12 big red",
    ),
    "conjuncts with and without a preposition": (
        "live/VERB/0/root in/ADP/3/case town/NOUN/1/obl city/NOUN/3/conj on/ADP/6/case farm/NOUN/3/conj",
        "prep_arg12 live in town, prep_arg12 live in city, prep_arg12 live on farm, "
        "coord_arg12 town city, coord_arg12 town farm",
    ),
    "subject control": (
        "dog/NOUN/2/nsubj want/VERB/0/root to/PART/4/mark eat/VERB/2/xcomp cake/NOUN/4/obj",
        "verb_arg1 dog want, verb_arg12 dog eat cake",
    ),
    "object control": (
        "we/PRON/2/nsubj ask/VERB/0/root cook/NOUN/2/obj to/PART/5/mark bake/VERB/2/xcomp cake/NOUN/5/obj",
        "verb_arg12 we ask cook, verb_arg12 cook bake cake",
    ),
    "subject relative": (
        "dog/NOUN/0/root that/PRON/3/nsubj eat/VERB/1/acl:relcl cake/NOUN/3/obj",
        "verb_arg12 dog eat cake",
    ),
    "object relative": (
        "cake/NOUN/0/root which/PRON/4/obj dog/NOUN/4/nsubj eat/VERB/1/acl:relcl",
        "verb_arg12 dog eat cake",
    ),
    "bare relative": ("cake/NOUN/0/root dog/NOUN/3/nsubj eat/VERB/1/acl:relcl", "verb_arg12 dog eat cake"),
    "passive relative": (
        "cake/NOUN/0/root that/PRON/4/nsubj:pass be/AUX/4/aux:pass eat/VERB/1/acl:relcl",
        "verb_arg12 - eat cake",
    ),
    "relative after a preposition": (
        "town/NOUN/0/root in/ADP/3/case which/PRON/5/obl we/PRON/5/nsubj live/VERB/1/acl:relcl",
        "verb_arg1 we live, prep_arg12 live in town",
    ),
    "whose": (
        "man/NOUN/0/root whose/PRON/3/nmod:poss dog/NOUN/4/nsubj bark/VERB/1/acl:relcl",
        "verb_arg1 dog bark",
    ),
    "copula and adjective": ("rain/NOUN/3/nsubj be/AUX/3/cop heavy/ADJ/0/root", "adj_arg1 heavy rain"),
    "copula and preposition": (
        "cat/NOUN/4/nsubj be/AUX/4/cop on/ADP/4/case mat/NOUN/0/root",
        "prep_arg12 cat on mat",
    ),
    "a particle and a possessive": (
        "cat/NOUN/3/nmod:poss 's/PART/1/case friend/NOUN/4/nsubj give/VERB/0/root up/ADP/4/compound:prt",
        "verb_arg1 friend give",
    ),
}


@pytest.mark.parametrize("scheme", ["v2", "v1", "v1 with Penn tags"])
@pytest.mark.parametrize("case", CASES)
def test_find_structures_matches_expected(case, scheme):
    text, expected = CASES[case]
    sentence = parse_tree(text)
    if scheme != "v2":
        sentence.roles = [V1_LABELS.get(role, role) for role in sentence.roles]
    if "Penn" in scheme:
        sentence.tags = [PENN_TAGS.get(tag, "SYM") for tag in sentence.tags]
    assert format_structures(sentence) == sorted(expected.split(", "))


def test_find_structures_accepts_token_list():
    [tokens] = conllu.parse("1\theavy\t_\tADJ\t_\t_\t2\tamod\t_\t_\n2\train\t_\tPROPN\t_\t_\t0\troot\t_\t_\n\n")
    assert find_structures(tokens) == [Structure("adj_arg1", ("heavy", "rain"), ("ADJ", "NOUN"))]


@pytest.mark.parametrize("sentence", [parse_tree("yes/INTJ/0/root"), Sentence([], [], [])])
def test_find_structures_returns_empty_list(sentence):
    assert find_structures(sentence) == []


@pytest.mark.parametrize(
    ("tag", "expected"),
    [("PRP", ["verb_arg1 it run"]), ("PRP$", []), ("WP", []), ("WP$", []), ("EX", []), ("unknown", [])],
)
def test_only_personal_pronouns_fill_slots_with_penn_tags(tag, expected):
    assert format_structures(parse_tree(f"it/{tag}/2/nsubj run/VBZ/0/root")) == expected


@pytest.mark.parametrize(("tag", "expected"), [("TO", ["prep_arg12 run up hill"]), ("RP", [])])
def test_penn_particle_is_not_preposition(tag, expected):
    assert format_structures(parse_tree(f"run/VB/0/root up/{tag}/3/case hill/NN/1/obl:npmod")) == expected


def test_structure_count_is_linear_in_conjunct_count():
    nouns = " ".join(f"n{i}/NOUN/2/conj" for i in range(1000))
    verbs = " ".join(f"v{i}/VERB/1/conj" for i in range(1000))
    sentence = parse_tree(f"run/VERB/0/root dog/NOUN/1/nsubj {nouns} {verbs}")
    assert 2000 < len(find_structures(sentence)) < 10 * len(sentence)
    assert PasModel([sentence], min_count=1, vector_size=8, epochs=1, sample=0).epoch_losses[0] > 0


@pytest.mark.parametrize("case", CASES)
def test_explicit_structures_round_trip(case):
    structures = find_structures(parse_tree(CASES[case][0]))
    assert find_structures(sentence_from_structures(structures)) == structures


def test_explicit_structures_share_tokens_only_across_structures():
    structures = [Structure("adj_arg1", ["bad", "people"]), ("verb_arg12", ["people", "kill", "people"])]
    sentence = sentence_from_structures(structures)
    assert sentence.words.count("people") == 2
    assert format_structures(sentence) == ["adj_arg1 bad people", "verb_arg12 people kill people"]


@pytest.mark.parametrize(
    ("structure", "error", "message"),
    [
        (("adverb", ["a", "b"]), KeyError, "no category 'adverb'"),
        (("adj_arg1", ["a"]), ValueError, "takes 2 words"),
        (("adj_arg1", "ab"), TypeError, "list of strings"),
        (("adj_arg1", ["a", None]), ValueError, "two words or more"),
        (("adj_arg1", ["a", "b"], ["JJ", "NN"]), ValueError, "one of the tags"),
        ("adj_arg1", TypeError, "list of worel.Structure"),
    ],
)
def test_sentence_from_structures_rejects_invalid_structure(structure, error, message):
    with pytest.raises(error, match=message):
        sentence_from_structures([structure])


@pytest.mark.parametrize(("tags", "message"), [(None, "has none"), (["AA", "N1"], "has only AA, N1")])
def test_training_reports_missing_tags(tags, message):
    with pytest.raises(ValueError, match=f"part-of-speech tags.*{message}"):
        PasModel([Sentence(["heavy", "rain"], [2, 0], ["amod", "root"], tags)] * 5)


def test_find_structures_reports_missing_tags():
    with pytest.raises(ValueError, match=r"part-of-speech tags.*has none"):
        find_structures(Sentence(["heavy", "rain"], [2, 0], ["amod", "root"]))


def test_missing_labels_are_reported(caplog):
    with pytest.raises(ValueError, match=r"adj_arg1 needs an ADJ that is the amod.*labels are Atr, Pred"):
        PasModel([parse_tree("heavy/ADJ/2/Atr rain/NOUN/0/Pred")] * 5)
    with caplog.at_level(logging.WARNING):
        model = PasModel([parse_tree("heavy/ADJ/2/amod rain/NOUN/0/root")] * 5, sample=0)
    assert "noun_arg1 needs a NOUN that is the compound" in caplog.text
    assert model.categories == {"adj_arg1": 5}
    with pytest.raises(KeyError, match="not trained on 'noun_arg1'"):
        model.phrase(["rain", "rain"], "noun_arg1")
