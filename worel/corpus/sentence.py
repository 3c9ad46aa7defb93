"""One dependency tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import overload


class Sentence(Sequence[str]):
    """A parsed sentence. It is a sequence of its words, so stock gensim models train on it too.

    The tree is validated when a model reads it. Equality ignores `tags` and `lemmas`.

    Args:
        words: The word forms.
        heads: The position of each word's head, counted from 1. A root has 0.
        roles: The dependency label of each word.
        tags: The part-of-speech tag of each word.
        lemmas: The lemma of each word. The form replaces one that is `""`, `"_"` or `"-"`.

    Raises:
        TypeError: `words` or `roles` is a single string.
        ValueError: The arguments differ in length.
    """

    __slots__ = ("heads", "lemmas", "roles", "tags", "words")

    def __init__(
        self,
        words: Iterable[str],
        heads: Iterable[int],
        roles: Iterable[str],
        tags: Iterable[str] | None = None,
        lemmas: Iterable[str] | None = None,
    ) -> None:
        if isinstance(words, str) or isinstance(roles, str):
            raise TypeError("words and roles must each be a list of strings, not one string")
        self.words = list(words)
        self.heads = list(heads)
        self.roles = list(roles)
        self.tags = None if tags is None else list(tags)
        self.lemmas = None if lemmas is None else list(lemmas)
        for name in ("heads", "roles", "tags", "lemmas"):
            column = getattr(self, name)
            if column is not None and len(column) != len(self.words):
                raise ValueError(f"a sentence of {len(self.words)} words has {len(column)} {name}")

    def subtree(self, index: int) -> "Sentence":
        """Return the word `self[index]`, as the root, with all its descendants.

        Raises:
            IndexError: `index` is out of range.
        """
        root_id = range(1, len(self) + 1)[index]
        dependents = defaultdict(list)
        for word_id, head in enumerate(self.heads, 1):
            if word_id != root_id:
                dependents[head].append(word_id)
        word_ids = [root_id]
        for word_id in word_ids:  # a breadth-first traversal, which extends the list
            word_ids += dependents[word_id]
        word_ids.sort()
        new_ids = {word_id: new_id for new_id, word_id in enumerate(word_ids, 1)}

        def select_values(column: list[str]) -> list[str]:
            return [column[word_id - 1] for word_id in word_ids]

        roles = select_values(self.roles)
        roles[new_ids[root_id] - 1] = "root"
        return Sentence(
            select_values(self.words),
            [new_ids.get(self.heads[word_id - 1], 0) for word_id in word_ids],
            roles,
            None if self.tags is None else select_values(self.tags),
            None if self.lemmas is None else select_values(self.lemmas),
        )

    def __len__(self) -> int:
        return len(self.words)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        return self.words[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sentence):
            return NotImplemented
        return (self.words, self.heads, self.roles) == (other.words, other.heads, other.roles)

    def __repr__(self) -> str:
        return f"Sentence({self.words!r}, {self.heads!r}, {self.roles!r})"
