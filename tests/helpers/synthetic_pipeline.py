"""A real spaCy pipeline trained on the synthetic grammar, so that no test needs a download."""

from functools import cache

import grammar
import spacy
from spacy.training import Example


@cache
def create_synthetic_pipeline():
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    tok2vec = {
        "@architectures": "spacy.HashEmbedCNN.v2",
        **{"width": 24, "depth": 1, "embed_size": 500, "window_size": 1, "maxout_pieces": 2},
        **{"subword_features": False, "pretrained_vectors": None},
    }
    nlp.add_pipe("morphologizer", config={"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": tok2vec}})
    nlp.add_pipe("parser", config={"min_action_freq": 1, "model": {"tok2vec": tok2vec}})
    examples = [
        Example.from_dict(nlp.make_doc(" ".join(sentence)), _get_gold_annotation(sentence))
        for sentence in grammar.sentences(640)
    ]
    optimizer = nlp.initialize(lambda: examples[:50])
    optimizer.learn_rate = 0.01
    for batch in spacy.util.minibatch(examples, 16):
        nlp.update(batch, sgd=optimizer)
    return nlp


def _get_gold_annotation(sentence):
    return {
        "pos": list(sentence.tags),
        "heads": [head - 1 if head else index for index, head in enumerate(sentence.heads)],
        "deps": [role.replace("root", "ROOT") for role in sentence.roles],
    }
