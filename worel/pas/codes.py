"""Maps a corpus's tags and relation labels to the `Tag` and `Label` codes that the extraction rules read."""

import numpy as np

from worel.pas._extractor import Label, Tag
from worel.pas.structure_sentences import EXPLICIT_ROLES
from worel.relations import invert_table, look_up_label, to_universal_tag

UNIVERSAL_TAGS_BY_CODE = {
    Tag.NOUN: ("NOUN", "PROPN"),
    Tag.VERB: ("VERB",),
    Tag.ADJ: ("ADJ",),
    Tag.ADP: ("ADP",),
    Tag.PRON: ("PRON",),
}
# Penn Treebank tags that fill no slot, although their universal tag does: particles, possessive and wh-pronouns,
# and existential "there".
EXCLUDED_PENN_TAGS = frozenset({"RP", "PRP$", "WP", "WP$", "EX"})
# UD v2 labels. A subtype that is not listed has the code of its relation.
UD_LABELS_BY_CODE = {
    Label.AMOD: ("amod",),
    Label.COMPOUND: ("compound",),
    Label.SUBJECT: ("nsubj",),
    Label.PASSIVE_SUBJECT: ("nsubj:pass",),
    Label.PASSIVE_AUX: ("aux:pass",),
    Label.OBJECT: ("obj",),
    Label.AGENT: ("obl:agent",),
    Label.OBLIQUE: ("obl", "nmod"),
    Label.CASE: ("case",),
    Label.CONJ: ("conj",),
    Label.XCOMP: ("xcomp",),
    Label.CCOMP: ("ccomp",),
    Label.ADVCL: ("advcl",),
    Label.ACL: ("acl",),
    Label.RELCL: ("acl:relcl",),
    Label.MARK: ("mark",),
}
# Parsed corpora seldom have the morphological features that mark these, so they are identified by English word form.
RELATIVE_WORDS = ("who", "whom", "whose", "which", "that", "where", "when", "why")
AGENT_MARKER = "by"
LABEL_COUNT = Label.EXPLICIT + len(EXPLICIT_ROLES)

_TAG_CODES: dict[str, int] = dict(invert_table(UNIVERSAL_TAGS_BY_CODE))
_WORD_CODES = dict.fromkeys(RELATIVE_WORDS, Tag.RELATIVE) | {AGENT_MARKER: Tag.BY, "": Tag.OTHER}
_LABEL_CODES: dict[str, int] = dict(invert_table(UD_LABELS_BY_CODE))
_LABEL_CODES.update({role: Label.EXPLICIT + index for index, role in enumerate(EXPLICIT_ROLES)})


def encode_tags(texts: list[str], text_ids: np.ndarray, tag_names: list[str], tag_ids: np.ndarray) -> np.ndarray:
    """Return the `Tag` of each corpus entry, whose text is `texts[text_ids[i]]` and tag is `tag_names[tag_ids[i]]`."""
    codes = np.array([_encode_tag(name) for name in tag_names])[tag_ids]
    word_codes = np.array([_WORD_CODES.get(text.strip().lower(), -1) for text in texts])[text_ids]
    codes[(word_codes == Tag.RELATIVE) & (codes > Tag.ADP)] = Tag.RELATIVE
    codes[(word_codes == Tag.BY) & (codes == Tag.ADP)] = Tag.BY
    codes[word_codes == Tag.OTHER] = Tag.OTHER
    return codes


def _encode_tag(tag_name: str) -> int:
    universal_tag = to_universal_tag(tag_name)
    if universal_tag is None or tag_name in EXCLUDED_PENN_TAGS:
        return Tag.OTHER
    return _TAG_CODES.get(universal_tag, Tag.OTHER)


def encode_labels(roles: list[str]) -> np.ndarray:
    """Return the `Label` of each role, or -1 if no rule uses it."""
    return np.array([look_up_label(_LABEL_CODES, role, -1) for role in roles])
