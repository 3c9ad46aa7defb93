"""Raw text for the tests of `TextCorpus` and of the built-in parser's language check."""

from functools import cache
from pathlib import Path

from gensim.test.utils import datapath

SPANISH = (
    "Las nutrias viven cerca de los ríos y pasan buena parte del día buscando peces entre las piedras. Cuando llega "
    "el invierno, construyen madrigueras profundas donde crían a sus cachorros durante varios meses. Los vecinos del "
    "pueblo cuentan que antes había muchas más, porque el agua bajaba limpia desde la montaña. Ahora varias escuelas "
    "organizan paseos para observarlas sin molestar, y los niños dibujan después todo lo que han visto. Nadie sabe "
    "todavía cuántas quedan, aunque los biólogos esperan terminar pronto un recuento completo de toda la comarca."
)


@cache
def read_english_paragraphs():
    """Return 60 news articles from gensim's test data, with about 12,000 tokens."""
    lines = Path(datapath("lee_background.cor")).read_text("utf-8").splitlines()
    return tuple(" ".join(line.split()) for line in lines[:60])


def write_paragraphs(path, paragraphs):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n\n".join(paragraphs), "utf-8")
    return path
