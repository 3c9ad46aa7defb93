import itertools

import grammar
import pytest
import spacy
from spacy.lookups import Lookups
from spacy.training import Example

from tests.parsing.support import SENTENCES
from worel import Parser


@pytest.fixture(scope="package")
def custom_parser():
    """A parser trained on the synthetic grammar."""
    return Parser.train(grammar.sentences(300), epochs=2, progress=False)


@pytest.fixture(scope="package")
def custom_parser_path(custom_parser, tmp_path_factory):
    path = tmp_path_factory.mktemp("parser") / "custom.parser"
    custom_parser.save(path)
    return path


@pytest.fixture(scope="package")
def spacy_model(tmp_path_factory):
    """The directory of a pipeline trained on one sentence pattern in spaCy's English scheme."""
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    tok2vec = {
        "@architectures": "spacy.HashEmbedCNN.v2",
        **{"width": 16, "depth": 1, "embed_size": 100, "window_size": 1, "maxout_pieces": 2},
        **{"subword_features": True, "pretrained_vectors": None},
    }
    nlp.add_pipe("tagger", config={"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": tok2vec}})
    nlp.add_pipe("parser", config={"min_action_freq": 1, "model": {"tok2vec": tok2vec}})
    gold = {
        "tags": ["DT", "NNS", "VBP", "IN", "NNS", "."] * 2,
        "heads": [1, 2, 2, 2, 3, 2, 7, 8, 8, 8, 9, 8],
        "deps": ["det", "nsubj", "ROOT", "prep", "pobj", "punct"] * 2,
    }
    examples = [Example.from_dict(nlp.make_doc(" ".join(pair)), gold) for pair in itertools.pairwise(SENTENCES)]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    for _ in range(25):
        nlp.update(examples, sgd=optimizer)
    ruler = nlp.add_pipe("attribute_ruler")
    for tag, pos in {"DT": "DET", "NNS": "NOUN", "VBP": "VERB", "IN": "ADP", ".": "PUNCT"}.items():
        ruler.add([[{"TAG": tag}]], {"POS": pos})
    lookups = Lookups()
    lookups.add_table("lemma_rules", {"noun": [["ts", ""], ["s", ""]]})
    lookups.add_table("lemma_index", {"noun": ["cat", "goat"]})
    nlp.add_pipe("lemmatizer").initialize(lookups=lookups)
    directory = tmp_path_factory.mktemp("model")
    nlp.to_disk(directory)
    return directory


@pytest.fixture(scope="package")
def long_text_path(tmp_path_factory):
    """A file of numbered paragraphs, so that a lost, duplicated or reordered one is detected."""
    path = tmp_path_factory.mktemp("text") / "long.txt"
    path.write_text("".join(f"{' '.join(SENTENCES[: 1 + index % 5])} Number {index} .\n" for index in range(1200)))
    return path
