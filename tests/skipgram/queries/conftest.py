import pytest

from tests.helpers.support import parse_tree
from worel import Sentence, WoRel

# Each tree with its count. A word's lemma is in LEMMAS, or is the word itself.
TREES = {
    "he/2/nsubj/PRON give/0/root/VERB up/2/compound:prt/ADP soup/2/obj/NOUN": 20,
    "chef/2/nsubj/NOUN taste/0/root/VERB it/2/obj/PRON": 200,
    "the/2/det/DET cakes/3/nsubj/NOUN tasted/0/root/VERB 755th/5/amod/ADJ pies/3/obj/NOUN": 30,
    "cost/0/root/NOUN of/3/case/ADP bread/1/nmod/NOUN": 20,
    "well/3/advmod/ADV -/3/punct/PUNCT known/4/amod/ADJ chef/0/root/NOUN 's/4/case/PART": 20,
    "judge/2/nsubj/NOUN make/0/root/VERB decision/2/obj/NOUN": 20,
    "judge/2/nsubj/NOUN decide/0/root/VERB": 20,
    "warm/2/amod/ADJ ball/0/root/NOUN symphony/0/root/NOUN melody/0/root/NOUN pianist/0/root/NOUN": 25,
}
LEMMAS = {"cakes": "cake", "pies": "pie", "tasted": "taste"}


@pytest.fixture(scope="package")
def corpus(sentences):
    """The synthetic sentences, and some with inflections, pronouns, a particle, a derivation and an idiom."""
    trees = [parse_tree(text) for text, count in TREES.items() for _ in range(count)]
    extra = [
        Sentence(tree, tree.heads, tree.roles, tree.tags, [LEMMAS.get(word, word) for word in tree]) for tree in trees
    ]
    return extra + sentences


@pytest.fixture(scope="package")
def model(corpus):
    """Tests must not modify it."""
    return WoRel(corpus, vector_size=24, workers=1, epochs=5)


@pytest.fixture(scope="package")
def untagged_model(corpus):
    untagged = [Sentence(tree, tree.heads, tree.roles, lemmas=tree.lemmas) for tree in corpus]
    return WoRel(untagged, vector_size=24, workers=1, epochs=5)


@pytest.fixture(scope="package")
def token_model(corpus):
    return WoRel([list(tree) for tree in corpus], vector_size=24, workers=1, epochs=5)


@pytest.fixture(scope="package")
def paper_model(corpus):
    return WoRel.paper(corpus, vector_size=24, workers=1, epochs=1)
