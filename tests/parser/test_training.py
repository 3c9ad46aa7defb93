"""`Parser.train`, and saving what it learned."""

import pickle
import random

import grammar
import pytest

from worel import ConllCorpus, Parser, Sentence, storage
from worel.parser.spacing import guess_spaces

VERB_STEMS = ["cant", "mir", "lav", "llam", "pint", "salt"]


def format_sentence(stem, noun, spacing):
    """Return a sentence with a contraction, a clitic, an abbreviation and a hyphen that stays inside its token."""
    no_space = "SpaceAfter=No" if spacing == "misc" else "_"
    rows = [
        ("1", "Quiere", "querer", "VERB", "0", "root", "_"),
        ("2-3", f"{stem}arlo", "_", "_", "_", "_", "_"),
        ("2", f"{stem}ar", f"{stem}ar", "VERB", "1", "xcomp", "_"),
        ("3", "lo", "él", "PRON", "2", "obj", "_"),
        ("4-5", "del", "_", "_", "_", "_", "_"),
        ("4", "de", "de", "ADP", "7", "case", "_"),
        ("5", "el", "el", "DET", "7", "det", "_"),
        ("6", "sr.", "señor", "NOUN", "7", "compound", "_"),
        ("7", f"ex-{noun}s", f"ex-{noun}", "NOUN", "2", "obl", no_space),
        ("8", ".", ".", "PUNCT", "1", "punct", "_"),
    ]
    comment = f"# text = Quiere {stem}arlo del sr. ex-{noun}s.\n" if spacing == "text" else ""
    lines = ["\t".join([*row[:4], "_", "_", *row[4:6], "_", row[6]]) + "\n" for row in rows]
    return comment + "".join(lines) + "\n"


@pytest.mark.parametrize("spacing", ["text", "misc", "none"])
def test_tokens_multiword_tokens_and_lemmas_are_learned(tmp_path, spacing):
    rng = random.Random(0)
    blocks = [format_sentence(rng.choice(VERB_STEMS), rng.choice(["gato", "juez", "rey"]), spacing) for _ in range(100)]
    (tmp_path / "es.conllu").write_text("".join(blocks), "utf-8")
    parser = Parser.train(ConllCorpus(tmp_path / "es.conllu", lowercase=True), epochs=3)
    first, second = parser.parse("Quiere tocarlo del sr. ex-pumas. Quiere mirarlo del sr. ex-gatos.")
    assert first.words == ["Quiere", "tocar", "lo", "de", "el", "sr.", "ex-pumas", "."]
    assert first.lemmas == ["querer", "tocar", "él", "de", "el", "señor", "ex-puma", "."]
    assert second.heads == [0, 1, 2, 7, 7, 7, 2, 1]


def test_clitics_are_learned_without_range_lines():
    sentences = [
        Sentence([name, "'s", "dog", "ca", "n't", "."], [3, 1, 4, 0, 4, 4], ["nmod", "case", "nsubj", "root", "a", "b"])
        for name in ("Ann", "Bob", "Eve", "Tom")
    ]
    (sentence,) = Parser.train(sentences * 10, epochs=1).parse("Zed's dog can't.")
    assert sentence.words == ["Zed", "'s", "dog", "ca", "n't", "."]


def test_guess_spaces_restores_common_typography():
    forms = ["He", "said", ",", '"', "no", '"', "(", "well", "-", "known", ")", "."]
    pieces = [form + " " * has_space for form, has_space in zip(forms, guess_spaces(forms), strict=True)]
    assert "".join(pieces) == 'He said, "no" (well-known). '


def test_trained_parser_generalizes(small_parser):
    held_out = list(grammar.sentences(100, seed=7))
    assert sum(small_parser.parse_tokens(sentence) == sentence for sentence in held_out) >= 95


def test_seed_decides_the_parser(sentences):
    first, second, third = (Parser.train(sentences[:20], epochs=1, seed=seed).fingerprint for seed in (1, 1, 2))
    assert first == second
    assert first != third


def test_treebank_decides_labels_after_pretraining(sentences):
    pretraining = [
        Sentence(sentence, sentence.heads, ["other"] * len(sentence), sentence.tags) for sentence in sentences
    ]
    parser = Parser.train(sentences[:100], pretraining_sentences=pretraining[100:400], epochs=4)
    assert parser.parse_tokens(sentences[200]) == sentences[200]


def test_only_the_root_is_labelled_root():
    parser = Parser.train([Sentence(["a", "b", "c"], [0, 1, 0], ["ROOT"] * 3)] * 5, epochs=1)
    assert sorted(parser.parse_tokens(["a", "b", "c"]).roles) == ["dep", "dep", "root"]


def test_conjunct_never_precedes_its_head():
    sentences = [Sentence(["a", "b"], [2, 0], ["conj", "root"])] * 20 + [Sentence(["c", "b"], [2, 0], ["amod", "root"])]
    assert Parser.train(sentences, epochs=3).parse_tokens(["a", "b"]).roles == ["amod", "root"]


def test_more_than_63_labels_and_tags_are_merged():
    sentences = [Sentence(["a", "b"], [0, 1], ["root", f"r{index}"], ["X", f"T{index}"]) for index in range(300)]
    assert Parser.train(sentences, epochs=3).parse_tokens(["a", "b"]).heads == [0, 1]


def test_skipped_sentence_does_not_hide_later_annotation(tmp_path):
    bad_sentence = b"1\t\xff\t_\t_\t_\t_\t0\troot\t_\t_\n\n"
    (tmp_path / "a.conllu").write_bytes((format_sentence("mir", "rey", "misc").encode() + bad_sentence) * 20)
    parser = Parser.train(ConllCorpus(tmp_path / "a.conllu", on_error="skip"), epochs=1)
    assert parser.parse("del")[0].words == ["de", "el"]


@pytest.mark.parametrize(
    ("sentences", "options", "error", "message"),
    [
        ([], {}, ValueError, "no sentence"),
        ("a.conllu", {}, TypeError, r"ConllCorpus\(path\)"),
        ([["a", "b"]], {}, TypeError, "sentence 1"),
        ([Sentence(["a"], [2], ["root"])], {}, ValueError, "sentence 1"),
        ([Sentence(["a", "b"], [2, 1], ["dep", "dep"])], {}, ValueError, "sentence 1.*cycle"),
        ([Sentence(["a"], [0], ["root"])], {"epochs": 0}, ValueError, "epochs must be"),
    ],
)
def test_bad_training_input_is_rejected(sentences, options, error, message):
    with pytest.raises(error, match=message):
        Parser.train(sentences, **options)


def save_and_load(parser, path):
    parser.save(path)
    return Parser.load(path)


@pytest.mark.parametrize(
    "copy_parser",
    [
        save_and_load,
        lambda parser, _: pickle.loads(pickle.dumps(parser)),
        lambda parser, _: Parser.from_state(*parser.get_state()),
    ],
    ids=["file", "pickle", "state"],
)
def test_copy_is_identical(small_parser, sentences, tmp_path, copy_parser):
    copy = copy_parser(small_parser, tmp_path / "a.parser")
    assert copy.fingerprint == small_parser.fingerprint
    assert copy.parse_tokens(sentences[-1]) == small_parser.parse_tokens(sentences[-1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "WoRel"}, "is not a parser"),
        ({"version": 2}, "upgrade worel"),
        ({"labels": ["root", "root"]}, "label 0, and no other"),
        ({"labels": ["root", "a\tb"]}, "contains a tab"),
        ({"parser_slot_sizes": [1] * 24}, "expected a contiguous int8 array"),
        ({"lemma_edits": [[0, "x" * 65]]}, "appends more than 64 bytes"),
    ],
)
def test_invalid_file_is_rejected(small_parser, tmp_path, changes, message):
    description, arrays = small_parser.get_state()
    storage.write(tmp_path / "a.parser", description | changes, arrays)
    with pytest.raises(ValueError, match=rf"a\.parser.*{message}"):
        Parser.load(tmp_path / "a.parser")


def test_unknown_name_is_rejected():
    with pytest.raises(FileNotFoundError, match=r"'es' is neither a file nor built in \(en\)"):
        Parser.load("es")
