"""Dependency relation labels and part-of-speech tags, across the UD v2, UD v1, Stanford and spaCy schemes."""

from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

Code = TypeVar("Code")

# Each UD v2 label, and the labels of the same relation in the other schemes.
EQUIVALENT_LABELS = {
    "obj": ("dobj",),
    "compound": ("nn",),
    "iobj": ("dative",),
    "nmod:poss": ("poss",),
    "acl:relcl": ("rcmod", "relcl"),
    "nsubj:pass": ("nsubjpass",),
    "aux:pass": ("auxpass",),
    "obl:agent": ("agent", "nmod:agent"),
}
_UD_RELATION_NAMES = (
    "acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse dislocated expl fixed "
    "flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum root vocative xcomp"
)
UD_RELATIONS = frozenset(_UD_RELATION_NAMES.split())
# A verb's particle is tagged as a function word, but changes the verb's meaning. "svp" is spaCy's German label.
PARTICLE_LABELS = frozenset({"compound:prt", "prt", "svp"})
# Relations whose dependent is a function word, whatever its tag.
FUNCTION_RELATIONS = frozenset({"punct", "det", "case", "cc", "mark", "aux", "cop", "expl", "clf"})

_UD_LABELS = {label: ud_label for ud_label, labels in EQUIVALENT_LABELS.items() for label in labels}
# Each universal tag, and the Penn Treebank tags that map to it.
_PENN_TAGS = {
    "NOUN": "NN NNS",
    "PROPN": "NNP NNPS",
    "VERB": "VB VBD VBG VBN VBP VBZ",
    "ADJ": "JJ JJR JJS",
    "ADV": "RB RBR RBS WRB",
    "PRON": "PRP PRP$ WP WP$ EX",
    "NUM": "CD",
    "INTJ": "UH",
    "SYM": "$ #",
    "X": "FW LS",
    "ADP": "IN TO RP",
    "AUX": "MD",
    "CCONJ": "CC CONJ",
    "SCONJ": "",
    "DET": "DT PDT WDT",
    "PART": "POS",
    "PUNCT": ". , : `` '' -LRB- -RRB- HYPH NFP",
}
_UNIVERSAL_TAGS = {tag: universal for universal, tags in _PENN_TAGS.items() for tag in (universal, *tags.split())}
FUNCTION_TAGS = frozenset({"ADP", "AUX", "CCONJ", "SCONJ", "DET", "PART", "PUNCT"})
# The prefixes of the function-word tags in STTS, which German treebanks without universal tags use.
_STTS_FUNCTION_PREFIXES = ("APP", "APZR", "ART", "KO", "PTK", "VA", "VM", "$")


def strip_subtype(label: str) -> str:
    """Return the relation without its subtype: "nmod" for "nmod:poss"."""
    return label.partition(":")[0]


def to_ud_label(label: str) -> str:
    """Return the UD v2 label of the same relation, or `label` if it has no other name there."""
    return _UD_LABELS.get(label, label)


def get_equivalent_labels(label: str) -> list[str]:
    """Return the other schemes' labels for the same relation."""
    ud_label = to_ud_label(label)
    return [other for other in (ud_label, *EQUIVALENT_LABELS.get(ud_label, ())) if other != label]


def look_up_label(table: Mapping[str, Code], label: str, default: Code) -> Code:
    """Look up a label of any scheme in a table of UD v2 labels. An unlisted subtype falls back to its relation."""
    ud_label = to_ud_label(label)
    return table.get(ud_label, table.get(to_ud_label(strip_subtype(ud_label)), default))


def invert_table(names_by_code: Mapping[Code, Iterable[str]]) -> dict[str, Code]:
    """Return the code of each name."""
    return {name: code for code, names in names_by_code.items() for name in names}


def to_universal_tag(tag: str) -> str | None:
    """Return the universal tag for a universal or Penn Treebank tag, and None for any other."""
    return _UNIVERSAL_TAGS.get(tag)


def is_function_relation(label: str) -> bool:
    """Whether the dependent of this relation is a function word."""
    return strip_subtype(to_ud_label(label)) in FUNCTION_RELATIONS


def is_function_tag(tag: str) -> bool:
    """Whether this universal, Penn Treebank or STTS tag is that of a function word or of punctuation."""
    return to_universal_tag(tag) in FUNCTION_TAGS or tag.startswith(_STTS_FUNCTION_PREFIXES)


def check_label_scheme(label_counts: Mapping[str, int], model_labels: Collection[str]) -> None:
    """Raise a `ValueError` if most of the arcs in `label_counts` follow another scheme than `model_labels`.

    A UD label that a UD model has merely never seen does not count against it.
    """
    known = {strip_subtype(to_ud_label(label)) for label in model_labels}
    if 2 * len(known & UD_RELATIONS) > len(known):
        known |= UD_RELATIONS
    counts = {label: count for label, count in label_counts.items() if count and label != "punct"}
    foreign = sorted(label for label in counts if strip_subtype(to_ud_label(label)) not in known)
    if model_labels and len(foreign) > 1 and 2 * sum(counts[label] for label in foreign) > sum(counts.values()):
        raise ValueError(
            f"these sentences follow another label scheme than the model: they have roles such as {foreign[:5]}, "
            f"and the model has {list(model_labels)[:5]}. Parse them with the parser that its corpus had"
        )
