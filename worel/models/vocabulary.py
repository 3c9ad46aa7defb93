"""Supports gensim's vocabulary rules: word counts, and a copy of `wv` for them to work on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from gensim.models import KeyedVectors
from gensim.utils import prune_vocab

from worel.vectors.keyed_vectors import get_counts, invalidate_norms

TrimRule = Callable[[str, int, int], int] | None


@dataclass(frozen=True)
class VocabularyCounts:
    """What a model has counted in a corpus.

    Attributes:
        words: The count of each key.
        extend_structure: Adds the rest, such as roles, to the model, once the words have their rows.
    """

    words: dict[str, int]
    extend_structure: Callable[[], None]


class StagedVectors(KeyedVectors):
    """A private copy of a model's `wv`. A vocabulary is built in it, so that queries never see a partial one."""

    @classmethod
    def copy_from(cls, wv: KeyedVectors) -> "StagedVectors":
        """Return a copy that shares only the vectors and the locks, which gensim replaces but never edits."""
        staged = cls(wv.vector_size)
        staged.__dict__.update(vars(wv))
        staged.index_to_key, staged.key_to_index = list(wv.index_to_key), dict(wv.key_to_index)
        staged.expandos = {name: np.array(values) for name, values in wv.expandos.items()}
        return staged

    @classmethod
    def copy_vocabulary(cls, wv: KeyedVectors, vector_size: int) -> "StagedVectors":
        """Return a copy of the keys of `wv` and their attributes, with no vectors."""
        source, staged = cls.copy_from(wv), cls(vector_size)
        staged.index_to_key, staged.key_to_index, staged.expandos = (
            source.index_to_key,
            source.key_to_index,
            source.expandos,
        )
        return staged

    def create_target(self, replaced: KeyedVectors) -> KeyedVectors:
        """Return an empty object to publish a new vocabulary to. It is staged too if the one that it replaces is."""
        return (
            StagedVectors(self.vector_size) if isinstance(replaced, StagedVectors) else KeyedVectors(self.vector_size)
        )

    def publish_to(self, wv: KeyedVectors) -> None:
        """Give `wv` this object's content in one step, which other threads see whole or not at all."""
        self.norms = wv.norms
        if not isinstance(wv, StagedVectors):
            invalidate_norms(self)
        wv.__dict__ = vars(self)

    def prepare_update(self) -> None:
        """Give the counts and the subsampling thresholds the dtypes that gensim's update expects."""
        thresholds = np.asarray(self.expandos.get("sample_int", ()), np.uint32)
        self.expandos |= {"count": get_counts(self), "sample_int": thresholds}

    def set_vecattr(self, key: str, attr: str, val: object) -> None:
        """gensim checks the dtype for every word, which is half the cost of its vocabulary rules."""
        if len(self.expandos.get(attr, ())) != len(self.index_to_key):
            self.allocate_vecattrs([attr], [type(val)])
        self.expandos[attr][self.key_to_index[key]] = val


def prune_counts(counts: dict[str, int], max_size: int | None, token_count: int, trim_rule: TrimRule) -> None:
    """Remove the rarest words from `counts`, in place, until at most `max_size` remain."""
    min_count = 1
    while max_size and len(counts) > max_size and min_count <= token_count:
        min_count += 1 + min_count // 20
        prune_vocab(counts, min_count, trim_rule)


def compute_cumulative_table(wv: KeyedVectors, ns_exponent: float, domain: int) -> np.ndarray:
    """Return gensim's `cum_table`. Its own loop over the words is slow."""
    mass = np.cumsum(np.maximum(get_counts(wv), 1) ** float(ns_exponent))
    return np.round(mass / mass[-1:] * domain).astype(np.uint32)
