"""Parsing jobs with a spaCy pipeline that is trained here."""

import multiprocessing
import shutil
import sys

import pytest
import spacy

from tests.parsing.support import SENTENCES, list_forms, read_shards, run_job, write_text
from worel import ConllCorpus, WoRel
from worel.corpus.spacy_trees import sentences_of
from worel.parsing import spacy_pipeline
from worel.parsing.spacy_optimizations import optimize_pipeline
from worel.parsing.spacy_pipeline import SpacyPipeline


def test_text_is_parsed_to_ud_conllu(spacy_model, tmp_path):
    result = run_job(write_text(tmp_path / "a.txt", "The dogs sleep\nnear cats ."), tmp_path / "out", spacy_model)
    assert read_shards(tmp_path / "out") == {
        result.shards[0].name: "# newdoc id = a.txt\n"
        "1\tThe\tthe\tDET\tDT\t_\t2\tdet\t_\t_\n"
        "2\tdogs\tdog\tNOUN\tNNS\t_\t3\tnsubj\t_\t_\n"
        "3\tsleep\tsleep\tVERB\tVBP\t_\t0\troot\t_\t_\n"
        "4\tnear\tnear\tADP\tIN\t_\t5\tcase\t_\t_\n"
        "5\tcats\tcat\tNOUN\tNNS\t_\t3\tobl\t_\t_\n"
        "6\t.\t.\tPUNCT\t.\t_\t3\tpunct\t_\t_\n\n"
    }
    assert (result.sentences, result.tokens, result.reused) == (1, 6, 0)


def test_shards_and_docs_give_same_sentences(spacy_model, tmp_path):
    paragraphs = [" ".join(SENTENCES[:3]), SENTENCES[7]]
    run_job(write_text(tmp_path / "a.txt", "\n".join(paragraphs)), tmp_path / "out", spacy_model, shard_size=1)
    expected = [sentence for doc in spacy.load(spacy_model).pipe(paragraphs) for sentence in sentences_of(doc)]
    assert len(expected) == 4
    assert list(ConllCorpus(tmp_path / "out")) == expected


def test_shards_and_docs_train_same_vectors(spacy_model, tmp_path):
    run_job(write_text(tmp_path / "a.txt", "\n".join(SENTENCES)), tmp_path / "out", spacy_model)
    settings = {"vector_size": 8, "min_count": 1, "sample": 0, "workers": 1, "seed": 1}
    shard_model = WoRel(sentences=ConllCorpus(tmp_path / "out"), **settings)
    doc_model = WoRel(sentences=spacy.load(spacy_model).pipe(SENTENCES), **settings)
    assert shard_model.wv.index_to_key == doc_model.wv.index_to_key
    assert (shard_model.wv.vectors == doc_model.wv.vectors).all()


def test_long_punctuation_run_is_split(spacy_model, tmp_path):
    run_job(write_text(tmp_path / "a.txt", "~" * 250), tmp_path / "out", spacy_model)
    assert list_forms(read_shards(tmp_path / "out")) == ["~" * 100, "~" * 100, "~" * 50]


def test_optimization_preserves_annotation(spacy_model):
    def annotate(prepare):
        nlp = spacy.load(spacy_model)
        ruler = nlp.get_pipe("attribute_ruler")
        ruler.add([[{"LOWER": "near"}, {"TAG": "NNS"}]], {"POS": "PROPN", "LEMMA": "place"}, index=-1)
        ruler.add([[{"LOWER": "birds", "DEP": "pobj"}]], {"LEMMA": "fowl"})
        ruler.add([[{"LOWER": {"REGEX": "^do"}, "DEP": "nsubj"}]], {"LEMMA": "hound"})
        ruler.add([[{"LOWER": {"IN": ["goats"]}}]], {"POS": "X"})
        ruler.add([[{"IS_SENT_START": True}]], {"MORPH": "Definite=Def"})
        docs = prepare(nlp).pipe([*SENTENCES, "dogs near The dogs dogs"])
        return [(token.head.i, token.dep_, token.pos_, token.lemma_, str(token.morph)) for doc in docs for token in doc]

    expected = annotate(lambda nlp: nlp)
    assert {"place", "fowl", "hound", "cat"} <= {lemma for _, _, _, lemma, _ in expected}
    assert annotate(optimize_pipeline) == expected


def test_optimization_removes_only_trailing_entity_components():
    nlp = spacy.blank("en")
    for factory in ("entity_ruler", "merge_entities", "ner"):
        nlp.add_pipe(factory)
    assert optimize_pipeline(nlp).pipe_names == ["entity_ruler", "merge_entities"]


def test_pipeline_is_reloaded_when_string_store_grows(spacy_model, tmp_path, monkeypatch):
    loaded_models = []
    load_pipeline = spacy.load
    monkeypatch.setattr(spacy, "load", lambda name: loaded_models.append(name) or load_pipeline(name))
    monkeypatch.setattr(spacy_pipeline, "_MAX_NEW_STRING_COUNT", 100)
    new_words = " ".join(f"new{index}" for index in range(200))
    source = write_text(tmp_path / "a.txt", "\n\n".join([SENTENCES[0], new_words, SENTENCES[0], SENTENCES[0]]))
    run_job(source, tmp_path / "out", spacy_model, shard_size=1)
    assert len(loaded_models) == 2


def change_weights(nlp):
    layer = next(layer for layer in nlp.get_pipe("parser").model.walk() if "W" in layer.param_names)
    layer.set_param("W", layer.get_param("W") * 2)


PIPELINE_CHANGES = {
    "weights": change_weights,
    "tokenizer": lambda nlp: nlp.tokenizer.add_special_case("dogs", [{"ORTH": "dog"}, {"ORTH": "s"}]),
    "attribute rules": lambda nlp: nlp.get_pipe("attribute_ruler").add([[{"LOWER": "dogs"}]], {"LEMMA": "hound"}),
    "lemma table": lambda nlp: nlp.get_pipe("lemmatizer").lookups.get_table("lemma_rules").set("noun", []),
    "norm table": lambda nlp: nlp.vocab.lookups.set_table("lexeme_norm", spacy.lookups.Table(data={"dogs": "cats"})),
    "disabled component": lambda nlp: nlp.disable_pipe("lemmatizer"),
}


@pytest.mark.parametrize("change_pipeline", PIPELINE_CHANGES.values(), ids=PIPELINE_CHANGES)
def test_changed_pipeline_has_other_fingerprint(spacy_model, tmp_path, change_pipeline):
    nlp = spacy.load(spacy_model)
    nlp.to_disk(tmp_path)
    original_fingerprint = SpacyPipeline(str(tmp_path)).fingerprint
    change_pipeline(nlp)
    nlp.to_disk(tmp_path)
    assert SpacyPipeline(str(tmp_path)).fingerprint != original_fingerprint


def test_shards_are_reused_only_with_same_pipeline(spacy_model, tmp_path):
    source = write_text(tmp_path / "a.txt", SENTENCES[0])
    run_job(source, tmp_path / "out", spacy_model)
    shutil.copytree(spacy_model, tmp_path / "copy")
    assert run_job(source, tmp_path / "out", tmp_path / "copy").reused == 1
    nlp = spacy.load(spacy_model)
    PIPELINE_CHANGES["tokenizer"](nlp)
    nlp.tokenizer.to_disk(tmp_path / "copy" / "tokenizer")
    with pytest.raises(FileExistsError, match="another model"):
        run_job(source, tmp_path / "out", tmp_path / "copy")


def test_parse_runs_inside_multiprocessing_pool(spacy_model, tmp_path):
    source = write_text(tmp_path / "a.txt", SENTENCES[0])
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(run_job, (source, tmp_path / "out", spacy_model), {"workers": 2}).tokens == 6


@pytest.mark.parametrize(
    ("model", "error_type", "message"),
    [
        ("xx_absent_sm", FileNotFoundError, r"python -m spacy download xx_absent_sm$"),
        ("blank:en", ValueError, "no dependency parser"),
    ],
)
def test_unusable_pipeline_is_rejected(long_text_path, tmp_path, model, error_type, message):
    with pytest.raises(error_type, match=message):
        run_job(long_text_path, tmp_path, model)


def test_missing_spacy_names_extra(long_text_path, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(ImportError, match=r"pip install 'worel\[spacy\]'"):
        run_job(long_text_path, tmp_path, "en_core_web_sm")
