"""What a phrase index returns, and how it is shown."""

from dataclasses import dataclass

from worel.utils.display import format_html_table, format_text_table


@dataclass(frozen=True)
class Phrase:
    """A phrase of the corpus.

    Attributes:
        words: In their natural order. For a WoRel, that is the order in which the corpus has them more often.
            A PasModel's word has its tag, as in "travel/VERB", where a query would need it.
        text: The words without tags, joined by spaces.
        role: The dependent's role, or a PasModel's category.
        head: Which of the two words is the head. None for a PasModel.
        count: How often the corpus has it.
        cosine: With the query, if it was found by a search.
    """

    words: tuple[str, ...]
    text: str
    role: str
    head: int | None
    count: int
    cosine: float | None = None


class Phrases(list[Phrase]):
    """A list that prints as a table."""

    def __repr__(self) -> str:
        return format_text_table(*self._create_table())

    def _repr_html_(self) -> str:
        return format_html_table(*self._create_table())

    def _create_table(self) -> tuple[list[str], list[list[str]]]:
        rows = []
        for phrase in self:
            cosine = "" if phrase.cosine is None else f"{phrase.cosine:.3f}"
            rows.append([phrase.text, phrase.role, f"{phrase.count:,}", cosine])
        has_cosines = any(phrase.cosine is not None for phrase in self)
        return ["phrase", "role", "count", "cosine" if has_cosines else ""], rows
