"""Builds a parser's description and arrays from treebanks: its classes, its vocabulary and its three models."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from worel.parser._words import compute_word_features, fold_text
from worel.parser.language import LanguageProfile
from worel.parser.model import MODEL_TYPE, MODEL_VERSION, ROOT_LABEL, Description
from worel.parser.network_training import (
    CLASS_COUNT,
    ENCODER_WORD_SLOTS,
    RESERVED_WORD_IDS,
    TrainingSet,
    get_slot_sizes,
    quantize_tables,
    train_network,
    trainer_kernel,
)
from worel.parser.rule_training import Example, learn_casings, learn_edits
from worel.parser.segmentation_training import learn_boundaries, learn_multiword_tokens
from worel.parser.treebank import Entry, Treebank

DEFAULT_EPOCHS = 20
DEFAULT_TRAINED_WORDS = 5_400_000  # a larger treebank gets fewer epochs
MIN_WORD_COUNT = 2
WORD_DROPOUT = 2.0  # a word that occurs this often is presented as unknown half of the time
MIN_PRETRAINING_LEMMA_COUNT = 3
# Times the cube of a count: a convention of the treebank outvotes the pretraining corpus, but one mistake does not.
TREEBANK_LEMMA_WEIGHT = 20
FALLBACK_LABEL = "dep"

TagClass = tuple[str, str]  # a tag and a fine tag


class Inventory:
    """The tag classes and labels of a treebank. Rare ones are merged into more general ones."""

    def __init__(self, treebank: Treebank) -> None:
        tag_counts: Counter[TagClass] = Counter()
        for entry, count in zip(treebank.entries, count_entries(treebank), strict=True):
            tag_counts[entry.tag, entry.fine_tag] += count
        # Each tag keeps its most frequent fine tag, which also stands for its rare ones.
        self._default_classes: dict[str, TagClass] = {}
        for tag_class, _ in tag_counts.most_common():
            self._default_classes.setdefault(tag_class[0], tag_class)
        ranked = dict.fromkeys([*self._default_classes.values(), *dict(tag_counts.most_common())])
        self.tag_classes: list[TagClass] = [("_", "_"), *list(ranked)[: CLASS_COUNT - 1]]
        self._tag_ids = {tag_class: index for index, tag_class in enumerate(self.tag_classes) if index}

        is_dependent = np.asarray(treebank.heads) > 0
        label_counts = np.bincount(np.asarray(treebank.label_ids)[is_dependent], minlength=len(treebank.labels))
        labels = [treebank.labels[index] for index in np.argsort(-label_counts, kind="stable") if label_counts[index]]
        labels = [label for label in labels if label.lower() != ROOT_LABEL]
        self.labels = [ROOT_LABEL, *(labels[: CLASS_COUNT - 1] or [FALLBACK_LABEL])]
        self._label_ids = {label: index for index, label in enumerate(self.labels)}

    def get_tag_id(self, entry: Entry) -> int:
        """Return the class of a word, or 0 if the treebank lacks its tag."""
        default_id = self._tag_ids.get(self._default_classes.get(entry.tag, ("", "")), 0)
        return self._tag_ids.get((entry.tag, entry.fine_tag), default_id)

    def has_tag_class(self, entry: Entry) -> bool:
        return (entry.tag, entry.fine_tag) in self._tag_ids

    def get_label_id(self, label: str) -> int:
        """Return the class of a label or else of its relation without the subtype, or 0 if there is neither."""
        return self._label_ids.get(label, self._label_ids.get(label.partition(":")[0], 0))


def count_entries(treebank: Treebank) -> list[int]:
    return np.bincount(treebank.entry_ids, minlength=len(treebank.entries)).tolist()


def count_words(treebank: Treebank) -> Counter[str]:
    """Count the forms without regard to case."""
    counts: Counter[str] = Counter()
    for entry, count in zip(treebank.entries, count_entries(treebank), strict=True):
        counts[fold_text(entry.form)] += count
    return counts


def select_vocabulary(counts: Counter[str], weights: Mapping[str, int]) -> tuple[list[str], dict[int, int]]:
    """Return one word for each of the hashes with the highest weight, and the count of every hash."""
    hash_counts: Counter[int] = Counter()
    hash_weights: Counter[int] = Counter()
    words: dict[int, str] = {}
    for word, word_hash in zip(counts, compute_word_features(list(counts))["hash"].tolist(), strict=True):
        hash_counts[word_hash] += counts[word]
        hash_weights[word_hash] += weights[word]
        words.setdefault(word_hash, word)
    ranked = [word_hash for word_hash, _ in hash_weights.most_common() if hash_counts[word_hash] >= MIN_WORD_COUNT]
    return [words[word_hash] for word_hash in ranked[: max(ENCODER_WORD_SLOTS) - RESERVED_WORD_IDS]], hash_counts


def create_training_set(
    treebanks: Sequence[Treebank], inventory: Inventory, vocabulary: list[str], hash_counts: Mapping[int, int]
) -> TrainingSet:
    """Join the treebank and the pretraining trees in the arrays of the training kernel."""
    form_ids: dict[str, int] = {}
    parts = []
    for treebank in treebanks:
        entry_ids = np.asarray(treebank.entry_ids)
        words = np.empty(len(entry_ids), trainer_kernel.GOLD_WORD)
        entry_forms = [form_ids.setdefault(entry.form, len(form_ids)) for entry in treebank.entries]
        words["form"] = np.array(entry_forms, np.int32)[entry_ids]
        words["tag"] = np.array([inventory.get_tag_id(entry) for entry in treebank.entries], np.uint8)[entry_ids]
        label_classes = np.array([inventory.get_label_id(label) for label in treebank.labels], np.uint8)
        words["label"] = label_classes[np.asarray(treebank.label_ids)]
        words["head"] = np.asarray(treebank.heads) - 1
        parts.append(words)
    forms = np.zeros(len(form_ids), trainer_kernel.FORM)
    forms["features"][:, 0] = compute_word_features(list(form_ids))
    forms["features"][:, 1] = compute_word_features([form.lower() for form in form_ids])
    vocabulary_hashes = compute_word_features(vocabulary)["hash"].tolist()
    word_ids = {word_hash: index for index, word_hash in enumerate(vocabulary_hashes, RESERVED_WORD_IDS)}
    form_hashes = forms["features"]["hash"][:, 0].tolist()
    forms["word_id"] = [word_ids.get(word_hash, 0) for word_hash in form_hashes]
    forms["dropout"] = [WORD_DROPOUT / (WORD_DROPOUT + hash_counts.get(word_hash, 0)) for word_hash in form_hashes]
    lengths = np.concatenate([[0], *(treebank.sentence_lengths for treebank in treebanks)])
    return TrainingSet(
        forms,
        np.concatenate(parts),
        np.cumsum(lengths, dtype=np.int64),
        len(treebanks[0].sentence_lengths),
        len(inventory.tag_classes),
        len(inventory.labels),
    )


def collect_lemma_examples(treebank: Treebank, pretraining: Treebank | None, inventory: Inventory) -> list[Example]:
    examples = [
        Example(entry.form, inventory.get_tag_id(entry), entry.lemma, TREEBANK_LEMMA_WEIGHT * count**3)
        for entry, count in zip(treebank.entries, count_entries(treebank), strict=True)
    ]
    if pretraining is not None:
        examples += [
            Example(entry.form, inventory.get_tag_id(entry), entry.lemma, count)
            for entry, count in zip(pretraining.entries, count_entries(pretraining), strict=True)
            if count >= MIN_PRETRAINING_LEMMA_COUNT and inventory.has_tag_class(entry)
        ]
    return examples


def train_model(
    treebank: Treebank, pretraining: Treebank | None, epochs: int | None, seed: int, progress: bool | None
) -> tuple[Description, dict[str, np.ndarray]]:
    """Return the description and the arrays of a new parser. See `Parser.train`."""
    random = np.random.default_rng(seed)
    epochs = epochs or min(max(DEFAULT_TRAINED_WORDS // len(treebank.heads), 1), DEFAULT_EPOCHS)
    inventory = Inventory(treebank)
    treebank_counts = count_words(treebank)
    counts = treebank_counts + count_words(pretraining) if pretraining else treebank_counts
    # A word's rank follows how often training presents it.
    weights = {word: count + (epochs - 1) * treebank_counts[word] for word, count in counts.items()}
    vocabulary, hash_counts = select_vocabulary(counts, weights)
    language = LanguageProfile.from_counts(vocabulary, counts)

    treebanks = [treebank, pretraining] if pretraining else [treebank]
    slot_sizes = get_slot_sizes(len(vocabulary))
    data = create_training_set(treebanks, inventory, vocabulary, hash_counts)
    arrays = quantize_tables(train_network(data, slot_sizes, epochs, random, progress))

    pretraining_paragraphs = pretraining.paragraphs if pretraining else []
    arrays["boundary_weights"] = learn_boundaries(treebank.paragraphs, pretraining_paragraphs, random)
    multiword_rules = learn_multiword_tokens(treebank.paragraphs, pretraining_paragraphs)
    arrays["multiword_keys"], arrays["multiword_values"], multiword_edits = multiword_rules
    lemma_examples = collect_lemma_examples(treebank, pretraining, inventory)
    arrays["lemma_keys"], arrays["lemma_values"], lemma_edits = learn_edits(lemma_examples)
    arrays["casing_keys"], arrays["casing_values"] = learn_casings(lemma_examples)

    description = Description(
        kind=MODEL_TYPE,
        version=MODEL_VERSION,
        tags=[tag for tag, _ in inventory.tag_classes],
        fine_tags=["_" if "=" in fine_tag else fine_tag for _, fine_tag in inventory.tag_classes],  # FEATS are no XPOS
        labels=inventory.labels,
        vocabulary=vocabulary,
        common_share=language.common_share,
        known_share=language.known_share,
        encoder_slot_sizes=slot_sizes[0],
        parser_slot_sizes=slot_sizes[1],
        lemma_edits=lemma_edits,
        multiword_edits=multiword_edits,
    )
    return description, arrays
