"""The scripts in examples/, including the one that `make demo` runs."""

import hashlib

import demo
import grammar
import numpy as np
import paraphrases
import pytest
import sentence_search

from worel import Sentence

WORD_TOPICS = {word: topic for topic, word_lists in grammar.TOPICS.items() for word in " ".join(word_lists).split()}


def test_synthetic_corpus_is_stable():
    """The expected values of many tests depend on these exact sentences."""
    text = grammar.as_conllu(grammar.sentences(300))
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "0efc0d57f90d9c58"


def test_default_demo_learns_from_wikipedia(capsys):
    demo.main(None)
    _, words, phrases, roles = capsys.readouterr().out.split("\n\n")
    nearest_words = dict(line.split()[:2] for line in words.splitlines()[1:])
    assert nearest_words["three"] in {"two", "four", "five", "six", "seven"}
    assert nearest_words["france"] in {"spain", "britain", "italy", "germany", "portugal", "netherlands", "belgium"}
    assert "write novel (obj)" in phrases
    assert "det" in roles.split()


def test_demo_reads_raw_text(sentences, tmp_path, capsys):
    (tmp_path / "a.txt").write_text("\n".join(" ".join(sentence) for sentence in sentences[:200]))
    demo.main(str(tmp_path))
    assert "(obj)" in capsys.readouterr().out


def test_demo_supports_other_words_and_roles(sentences, tmp_path, capsys):
    relabeled = [
        Sentence([word[::-1] for word in sentence], sentence.heads, [f"{role.upper()}x" for role in sentence.roles])
        for sentence in sentences[:200]
    ]
    (tmp_path / "a.conllu").write_text(grammar.as_conllu(relabeled))
    demo.main(str(tmp_path))
    header, _, phrases, _ = capsys.readouterr().out.split("\n\n")
    assert str(tmp_path) in header
    assert len(phrases.splitlines()) == 7


def test_paraphrases_finds_phrases_of_same_topic(capsys):
    paraphrases.main([])
    result_lines = capsys.readouterr().out.split("\n\n")[1].splitlines()[1:]
    assert {WORD_TOPICS[word] for word in " ".join(result_lines).split() if word in WORD_TOPICS} == {"law"}


def test_sentence_search_ranks_query_sentence_first(capsys):
    sentence_search.main([])
    query, best_match, *_ = capsys.readouterr().out.split("\n\n")[1].splitlines()
    assert best_match == f"  1.00  {query}"


def test_streamed_sentence_search_matches_exhaustive_search(trained_model, sentences):
    (matches,) = sentence_search.search_sentences(trained_model, sentences, sentences[-1:], topn=5)
    vectors = trained_model.encode(sentences)
    expected_cosines = np.sort(vectors @ vectors[-1])[::-1][:5]
    assert [cosine for cosine, _ in matches] == pytest.approx(expected_cosines, abs=1e-5)
