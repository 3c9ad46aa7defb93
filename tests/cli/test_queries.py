"""The commands that query a model."""

import json
from pathlib import Path

import grammar
import pytest

import worel
from tests.cli.helpers import get_error, get_output
from worel import ConllCorpus, PasModel, Sentence, evaluation

pytestmark = pytest.mark.usefixtures("model_directory")

MODEL_NAMES = ["worel", "dependency", "pas"]


def get_json(command):
    return json.loads(get_output(f"{command} --json"))


def get_neighbours(command):
    return {entry["word"]: entry["cosine"] for entry in get_json(command)["neighbours"]}


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_similar_matches_gensim(name):
    wv = worel.load(name).wv
    assert get_neighbours(f"similar {name} officer") == pytest.approx(dict(wv.most_similar("officer")), abs=1e-5)
    command = f"similar {name} chef song --minus cake -n 3"
    expected = dict(wv.most_similar(["chef", "song"], ["cake"], topn=3))
    assert get_neighbours(command) == pytest.approx(expected, abs=1e-5)
    assert get_output(command).split()[::2] == list(expected)


def test_similar_lowercases_query_for_lowercased_model():
    assert get_json("similar worel POLICE --minus Chef") == get_json("similar worel police --minus chef")


def test_similar_suggests_other_case_for_cased_model():
    assert "but 'police' is" in get_error("similar special POLICE")


def test_lowercased_query_keeps_its_tag(sentences):
    police_as_verb = Sentence(["police", "street"], [0, 1], ["root", "obj"], ["VERB", "NOUN"])
    Path("corpus.conllu").write_text(grammar.as_conllu([*sentences[:300], police_as_verb]))
    PasModel(ConllCorpus("corpus.conllu", lowercase=True), vector_size=12, min_count=1, workers=1).save("tagged")
    assert get_json("similar tagged Police/VERB")["words"] == ["police/VERB"]


def test_similar_infers_unknown_word_with_subwords():
    assert "officer" in get_neighbours("similar worel officers --subwords")


def test_compressed_model_can_be_queried():
    worel.load("worel").save("worel.gz")
    assert get_neighbours("similar worel.gz police") == pytest.approx(get_neighbours("similar worel police"))


@pytest.mark.parametrize(
    ("name", "arguments", "words", "options"),
    [
        ("worel", "police officer", ["police", "officer"], {"role": "compound"}),
        ("worel", "'Police officer' --head 0 -n 2", ["police", "officer"], {"role": "compound", "topn": 2, "head": 0}),
        ("worel", "police officers --subwords", ["police", "officers"], {"role": "compound", "subwords": True}),
        ("pas", "chef bake cake", ["chef", "bake", "cake"], {"role": "verb_arg12"}),
    ],
)
def test_phrase_matches_library(name, arguments, words, options):
    keywords = dict(options)
    role = keywords.pop("role")
    expected = dict(worel.load(name).most_similar_phrase(words, role, **keywords))
    command = f"phrase {name} {arguments} --role {role}"
    assert get_neighbours(command) == pytest.approx(expected, abs=1e-5)
    assert get_json(command)["words"] == words


def test_phrase_finds_role():
    assert get_json("phrase worel 'Bake the bread'") == get_json("phrase worel bake bread --role obj")


@pytest.mark.parametrize(("name", "role"), [("worel", "obj"), ("worel", None), ("pas", "verb_arg12")])
def test_fillers_and_plausibility_match_library(name, role):
    model, option = worel.load(name), f"--role {role}" if role else ""
    entries = get_json(f"fillers {name} 'bake ?' -n 3 {option}")["fillers"]
    expected = dict(model.fillers(["bake", "?"], role, 3))
    assert {entry["word"]: entry["probability"] for entry in entries} == pytest.approx(expected, abs=1e-5)
    score = float(get_output(f"plausibility {name} bake bread {option}"))
    assert score == pytest.approx(model.plausibility(["bake", "bread"], role), abs=1e-3)


def test_compositionality_and_idioms_match_library():
    model = worel.load("worel")
    expected = {"words": ["fresh", "bread"], "role": "amod"}
    expected["compositionality"] = pytest.approx(model.score_compositionality("fresh bread"))
    assert get_json("compositionality worel fresh bread") == expected
    idioms = get_json("idioms worel --role obj --min-count 5 -n 3")["idioms"]
    assert [entry["phrase"] for entry in idioms] == list(dict(model.most_idiomatic(3, roles="obj", min_count=5)))


@pytest.mark.parametrize(
    ("command", "exit_status", "message"),
    [
        ("phrase pas bake cake", 2, "--role verb_arg12"),
        ("fillers worel bake", 1, '"?"'),
        ("plausibility dependency bake cake", 1, "no phrases"),
        ("compositionality worel fresh thief", 1, "too rarely"),
        ("idioms pas", 1, "needs a WoRel"),
    ],
)
def test_invalid_grammar_command_names_cause(command, exit_status, message):
    assert message in get_error(command, exit_status)


def test_phrase_with_ambiguous_head_suggests_working_options():
    command = "phrase special čaj cook --role either"
    message = get_error(command)
    assert "--head 0 if 'čaj'" in message
    assert "--head 1 if 'cook'" in message
    assert get_neighbours(f"{command} --head 0") != get_neighbours(f"{command} --head 1")


def test_evaluate_matches_library():
    Path("pairs.tsv").write_text("chef\tcook\t9\nchef\tfort\t1\nsong\tcake\t2\npie\tcake\t8\nCHEF\tpie\t5\n")
    report = evaluation.evaluate(worel.load("worel"), "pairs.tsv", case_sensitive=True)
    assert get_json("evaluate worel pairs.tsv --case-sensitive") == report.to_dict()
    assert "5/5" in get_output("evaluate worel pairs.tsv")


def test_evaluate_suggests_encoding_option_that_works():
    Path("pairs.tsv").write_text("chef\tcook\t9\nchef\tfort\t1\nsong\tcake\t2\ncafé\tcake\t8\n", "latin-1")
    assert "encoding" in get_error("evaluate worel pairs.tsv")
    assert "3/4" in get_output("evaluate worel pairs.tsv --encoding latin-1")


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_info_json_has_documented_keys(name):
    model, info = worel.load(name), get_json(f"info {name}")
    summary_keys = ["kind", "words", "tokens", "sentences", "unfinished", "training_seconds", "epoch_losses"]
    assert list(info) == [*summary_keys, "settings", "roles"]
    assert info["kind"] == type(model).__name__
    assert info["words"] == len(model.wv)
    assert info["epoch_losses"] == pytest.approx(model.epoch_losses, abs=1e-4)
    assert info["settings"]["vector_size"] == 12


@pytest.mark.parametrize(("name", "role"), [("worel", "compound"), ("pas", "verb_arg12")])
def test_info_lists_roles(name, role):
    counts = {entry["role"]: entry["count"] for entry in get_json(f"info {name}")["roles"]}
    assert [role, str(counts[role])] in [line.split()[:2] for line in get_output(f"info {name}").splitlines()]


def test_info_lists_no_roles_for_dependency_skip_gram():
    assert get_json("info dependency")["roles"] == []
    assert get_output("info dependency").split()[:2] == ["kind", "DependencySkipGram"]
