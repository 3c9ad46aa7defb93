"""The exception types that several packages raise or catch."""


class EmptyCorpusError(ValueError, RuntimeError):
    """The corpus yields no training example. It is a RuntimeError too, since gensim raises that."""


class CorruptInputError(ValueError):
    """An input stream was opened, but cannot be read to its end."""


class DivergenceError(FloatingPointError):
    """Training diverged. The model keeps its last committed weights."""
